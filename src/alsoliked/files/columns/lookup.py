"""Finding the column for a role, by option or by name."""

import re
from collections.abc import Iterable, Sequence

from alsoliked.data.ids import without_point_zero
from alsoliked.errors import InputError, suggestion
from alsoliked.files.columns.samples import grouped, is_shared
from alsoliked.files.escapes import printable, quoted
from alsoliked.files.formats.table import Table
from alsoliked.files.options import ReadOptions
from alsoliked.files.vocabulary import (
    EVENT_NAMES,
    ID_ENDINGS,
    LINE_NUMBER,
    OTHER_IDS,
    TITLE,
    TYPE_NOTE,
    Vocabulary,
    plain_name,
)
from alsoliked.notices import notice

Roles = dict[str, str]
"""The column for each role."""
Chosen = dict[str, str | None]
"""The same, with None for a role that no column is to play."""

_ENDS_IN_ID = re.compile(r"(?i:\w[_ -]ids?)$|[a-z](Id|ID)s?$")


def flag(role: str) -> str:
    return f"--{role.replace('_', '-')}-column"


def listed(names: Iterable[str]) -> str:
    shown = [printable(name[:40]) for name in names]
    return ", ".join(shown[:30]) + (", ..." if len(shown) > 30 else "")


def numbered(role: str, columns: Iterable[str]) -> Roles:
    """For a role that several columns play: "status", "status 2" and so on."""
    return {f"{role} {n}".removesuffix(" 1"): column for n, column in enumerate(columns, 1)}


def given_columns(
    table: Table, roles: Iterable[str], options: ReadOptions, must_exist: bool = True
) -> Chosen:
    """The roles that options settle."""
    given: Chosen = {}
    for role in roles:
        name = getattr(options, f"{role}_column", None)
        if name is None:
            continue
        name = table.aliases.get(name, name)
        alike = [column for column in table.columns if plain_name(column) == plain_name(name)]
        if name in table.columns:
            given[role] = name
        elif len(alike) == 1:
            given[role] = alike[0]
        elif name.isdecimal() and 1 <= int(name) <= len(table.columns):
            given[role] = table.columns[int(name) - 1]
        elif name.lower() in ("none", ""):
            given[role] = None
        elif must_exist:
            hint = suggestion(name, map(printable, table.columns))
            if not table.named:
                hint = f"It has no header, so give a position from 1 to {len(table.columns)}."
            raise InputError(f"{table.name} has no column {quoted(name)} for {flag(role)}. {hint}")
    return given


def named(columns: Iterable[str], names: frozenset[str]) -> list[str]:
    """The columns with one of these names. `user.id` and `reviews.user` both count."""

    def spellings(parts: list[str]) -> set[str]:
        return {plain_name("".join(parts[-count:])) for count in (1, 2, len(parts))}

    return [column for column in columns if spellings(column.split(".")) & names]


def candidates(role: str, columns: Sequence[str], vocabulary: Vocabulary) -> list[str]:
    """The columns with the surest name for a role."""
    for tier in vocabulary[role]:
        if found := named(columns, tier):
            # `product` gives way to `product_id`.
            names = {plain_name(column) for column in found}
            return [
                column
                for column in found
                if not any(plain_name(column) + ending in names for ending in ID_ENDINGS)
            ]
    return []


def unknown_ids(columns: Iterable[str]) -> list[str]:
    """The columns such as `tutorial_id`, whose names do not say what they are the ids of."""
    known = OTHER_IDS.union(*(tier for tiers in EVENT_NAMES.values() for tier in tiers))
    ids = [name for name in columns if _ENDS_IN_ID.search(TYPE_NOTE.sub("", name))]
    return [column for column in ids if not named([column], known)]


def item_names(columns: Iterable[str], item: str) -> list[str]:
    """The columns beside an item's id that may name it. A page's title or a buyer's name do not."""
    beside = [name for name in columns if name.rpartition(".")[0] == item.rpartition(".")[0]]
    return named(beside, TITLE[0]) or named(beside, TITLE[2])


def surest_items(table: Table, found: list[str]) -> list[str]:
    """A bare `Item` gives way to a SKU, and a SKU to an id if the two tell the same items apart.

    The values decide only whether to ask, so that each night's export has the same ids.
    """
    skus = [column for column in found if "sku" in plain_name(column)]
    others = [column for column in found if column not in skus]
    if len(skus) != 1 or len(others) != 1:
        return found
    (sku,), (other,) = skus, others
    if named(others, TITLE[2]):
        return skus
    differ = is_shared(table, sku, other) or is_shared(table, other, sku)
    lacks_some = any("" in ids for ids in grouped(table, other, sku))
    if differ or lacks_some or not plain_name(other).endswith("id"):
        return found
    notice(
        f"{table.name}: Took {listed(others)} as the item. For {listed(skus)}, pass {flag('item')}."
    )
    return others


def only_one(table: Table, role: str, found: Sequence[str]) -> str | None:
    if len(found) > 1 and role.endswith("item"):
        found = [column for column in found if not _numbers_lines(table, column)] or found
    if len(found) > 1:
        raise InputError(
            f"{table.name}: more than one column could be the {role.split('_')[-1]}: "
            f"{listed(found)}. Choose with {flag(role)}."
        )
    return found[0] if found else None


def _numbers_lines(table: Table, column: str) -> bool:
    """Whether a column such as `Item #` counts 1, 2, 3 within each order, in all the first rows."""
    orders = candidates("basket", table.columns, EVENT_NAMES)
    if plain_name(column) not in LINE_NUMBER or not orders:
        return False
    groups = grouped(table, column, orders[0])
    counted = [
        all(without_point_zero(text) in ("", str(line)) for line, text in enumerate(group, 1))
        for group in groups
    ]
    # The last may be a totals row.
    return bool(groups) and all(counted[:-1] or counted)
