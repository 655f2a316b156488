"""Read a catalogue: titles, categories, tags, text, availability, groups and fields."""

import re
from typing import Any

from alsoliked.data.catalog import Catalog
from alsoliked.data.ids import Ids
from alsoliked.data.options import changed
from alsoliked.errors import InputError
from alsoliked.files.options import DEFAULTS, ReadOptions

_OWN_OPTIONS = ("separator", "sheet", "query")


def read_catalog(
    source: Any, options: ReadOptions = DEFAULTS, may_be_empty: bool = False
) -> Catalog:
    """Read any source that events can come from, or a list of them.

    An item may have many rows and be in many sources. Its categories and tags add up; for the
    rest, a later source wins.
    """
    if isinstance(source, Catalog):
        return source
    from alsoliked.files.catalog.entries import entries_of
    from alsoliked.files.catalog.merging import merged
    from alsoliked.files.formats.opening import open_tables
    from alsoliked.files.vocabulary import CATALOG_NAMES

    own = {name: getattr(options, f"catalog_{name}") for name in _OWN_OPTIONS}
    options = changed(options, baskets=False, header=None, **own)
    unmet = {
        role: name
        for role in CATALOG_NAMES
        if (name := getattr(options, f"{role}_column")) and name.lower() != "none"
    }
    try:
        with open_tables(source, CATALOG_NAMES, options) as tables:
            parts = [entries_of(table, options, unmet) for table in tables if table.columns]
    except InputError as error:
        message = re.sub(rf"--({'|'.join(_OWN_OPTIONS)})\b", r"--catalog-\1", str(error))
        raise InputError(message) from None
    if not (parts := [part for part in parts if len(part.items)]):
        if may_be_empty:
            return Catalog(Ids([]), [])
        raise InputError("There are no rows in the catalogue.")
    for role, name in unmet.items():
        raise InputError(
            f'The catalogue has no column "{name}" for --{role.replace("_", "-")}-column.'
        )
    return merged(parts)
