"""Read a file of people: an id, and fields such as a country."""

from typing import Any, NamedTuple

from alsoliked.data.fields import Fields
from alsoliked.data.ids import Ids
from alsoliked.errors import InputError
from alsoliked.files.options import DEFAULTS, ReadOptions


class People(NamedTuple):
    users: Ids
    fields: list[Fields]
    """For each of `users`, in order."""


def read_people(source: Any, options: ReadOptions = DEFAULTS) -> People:
    """Read any source that a catalogue can come from, or a list of them. A later one wins.

    The id is in the column that `user_column` names, where there is one, or is found by its name.
    """
    if isinstance(source, People):
        return source
    from alsoliked.files.catalog.fields import as_dicts
    from alsoliked.files.catalog.merging import merged_fields, united
    from alsoliked.files.catalog.records import KeyedTable
    from alsoliked.files.columns.lookup import candidates, listed
    from alsoliked.files.formats.opening import open_tables
    from alsoliked.files.vocabulary import PEOPLE_NAMES

    shared = ("user_column", "skip_bad_rows", "encoding", "decimal_mark", "date_order")
    options = ReadOptions(**{name: getattr(options, name) for name in shared})
    parts = []
    with open_tables(source, PEOPLE_NAMES, options) as tables:
        for table in filter(lambda table: table.columns, tables):
            found = [column for column in table.columns if column == options.user_column]
            found = found or candidates("catalog_item", table.columns, PEOPLE_NAMES)
            if len(found) != 1:
                raise InputError(
                    f"{table.name}: cannot tell which column is the user, among: "
                    f"{listed(found or table.columns)}. Give it a header, and call that column "
                    "user_id or what --user-column says."
                )
            columns = [column for column in table.columns if column != found[0]]
            rows = KeyedTable(table, found[0], columns, options)
            users, numbers = rows.keep("user")
            parts.append(People(users, as_dicts(rows.fields(numbers, columns, {}))))
    users, places = united([part.users for part in parts])
    if not len(users):
        raise InputError("There are no rows in the file of users.")
    return People(users, merged_fields(len(users), places, [part.fields for part in parts]))
