"""Which column plays which role."""

import re
from collections import Counter
from collections.abc import Iterable, Sequence

import polars as pl

from alsoliked.errors import InputError, suggestion
from alsoliked.files.columns.numbers import BLANK_WORDS, looks_numeric
from alsoliked.files.columns.times import CLOCK, looks_like_a_date
from alsoliked.files.escapes import TOTAL, printable, quoted
from alsoliked.files.formats.headers import FIGURE
from alsoliked.files.formats.table import Table, as_strings
from alsoliked.files.options import ReadOptions
from alsoliked.files.vocabulary import (
    EVENT_NAMES,
    ID_ENDINGS,
    LINE_NUMBER,
    STATUS,
    Vocabulary,
    plain_name,
    shopify_order_columns,
)

# Above this, an unnamed number is more likely a time (1973 onwards) than an amount.
_EPOCH_FROM = 1e8

_SMALL_NUMBER = re.compile(r"(\d|10)([.,]\d+)?")
_ITEM_IDS = {"item": EVENT_NAMES["item"][:2]}

Roles = dict[str, str]


def flag(role: str) -> str:
    return f"--{role.replace('_', '-')}-column"


def listed(names: Iterable[str]) -> str:
    shown = [printable(name[:40]) for name in names]
    return ", ".join(shown[:30]) + (", ..." if len(shown) > 30 else "")


def given_columns(
    table: Table, roles: Iterable[str], options: ReadOptions, must_exist: bool = True
) -> dict[str, str | None]:
    """The roles that options settle. None is a role that no column is to play."""
    given: dict[str, str | None] = {}
    for role in roles:
        name = getattr(options, f"{role}_column", None)
        if name is None:
            continue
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


def candidates(role: str, columns: Sequence[str], vocabulary: Vocabulary) -> list[str]:
    """The columns with the surest name for a role. `user.id` and `reviews.user` both count."""
    spellings = {}
    for column in columns:
        parts = column.split(".")
        spellings[column] = {plain_name("".join(parts[-count:])) for count in (1, 2, len(parts))}
    for tier in vocabulary[role]:
        if found := [column for column in columns if spellings[column] & tier]:
            # `product` gives way to `product_id`.
            names = {plain_name(column) for column in found}
            return [
                column
                for column in found
                if not any(plain_name(column) + ending in names for ending in ID_ENDINGS)
            ]
    return []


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
    lines = Counter[str]()
    columns = (as_strings(table.peek(name)).fill_null("") for name in (orders[0], column))
    for order, number in zip(*(each.str.strip_chars() for each in columns), strict=False):
        if order and not re.search(TOTAL, order):
            lines[order] += 1
            if number and number.removesuffix(".0") != str(lines[order]):
                return False
    return bool(lines)


def filled(table: Table, column: str) -> list[str]:
    """The first values of a column that are not blank, as text."""
    texts = as_strings(table.peek(column).drop_nulls().head(200)).str.strip_chars().to_list()
    return [text for text in texts if text.lower() not in BLANK_WORDS]


def kind_of(table: Table, column: str) -> str:
    """What most of a column's first values are: numbers, epochs, dates, words, or blank."""
    texts = filled(table, column)
    if not texts:
        return "blank"
    if 2 * sum(map(looks_like_a_date, texts)) >= len(texts):
        return "dates"
    if 2 * sum(looks_numeric(text) or bool(FIGURE.fullmatch(text)) for text in texts) < len(texts):
        return "words"
    large = pl.Series(texts).cast(pl.Float64, strict=False) >= _EPOCH_FROM
    return "epochs" if 2 * large.sum() > len(texts) else "numbers"


def event_columns(table: Table, options: ReadOptions, ids_only: bool = False) -> Roles:
    """Besides the roles of `EVENT_NAMES`, "clock" is a time of day kept apart from its date.

    There are also those that `Statuses` reads.
    """
    roles = ["user", "item"] if ids_only else list(EVENT_NAMES)
    chosen = given_columns(table, roles, options)
    if not table.named:
        if "item" not in chosen:
            _refuse_grid(table)
        _by_position(table, chosen, ids_only)
    else:
        _by_name(table, chosen, roles)
    found = {role: column for role, column in chosen.items() if column is not None}
    for role in ("user", "item"):
        if role not in found and (role == "item" or "basket" not in found):
            _refuse_grid(table)
            raise _missing(table, role)
    if found.get("user") == found["item"]:
        raise InputError(f"{table.name}: {found['item']} cannot be both the user and the item.")
    return found if ids_only else found | _status_columns(table, found, options)


def _status_columns(table: Table, roles: Roles, options: ReadOptions) -> Roles:
    # Beside ratings, a plain `status` is as likely to be the film's.
    names = STATUS if "rating" in roles and "basket" not in roles else STATUS | {"status"}
    lists = (table.lists.get(roles.get(role, ""), "") for role in ("user", "item"))
    levels = _levels("status", *lists)

    def is_status(column: str) -> bool:
        # Of an order or its line: `order.status` and `lines.status`, but not `customer.status`.
        level = table.lists.get(column, "")
        return level in levels and plain_name(column.removeprefix(level)) in names

    if given := given_columns(table, ["status"], options):
        found = list(filter(None, given.values()))
    else:
        found = [name for name in table.columns if name not in roles.values() and is_status(name)]
    statuses = {f"status {n}".removesuffix(" 1"): column for n, column in enumerate(found, 1)}
    return statuses and statuses | {"order": roles.get("basket") or roles["user"]}


def _refuse_grid(table: Table) -> None:
    """A column of ratings for each item would otherwise pass for items called 1 to 5."""

    def holds_ratings(column: str) -> bool:
        return all(_SMALL_NUMBER.fullmatch(text) for text in filled(table, column)[1:])

    if len(table.columns) >= 5 and all(map(holds_ratings, table.columns[1:50])):
        raise InputError(
            f"{table.name} seems to have a column for each item. Unpivot it into rows of user, "
            "item and rating; or, if one column holds the items, name it with --item-column."
        )


def _missing(table: Table, role: str) -> InputError:
    if len(table.columns) == 1:
        hint = " If it has more, pass --separator; if each line is a basket, pass --baskets."
        return InputError(
            f"{table.name} has one column, and a user and an item need two."
            + hint * table.sheet_like
        )
    headless = ", or pass --no-header if that is data" if table.sheet_like and table.named else ""
    return InputError(
        f"{table.name}: cannot tell which column is the {role}, among: {listed(table.columns)}. "
        f"Name it with {flag(role)}{headless}."
    )


def _by_name(table: Table, chosen: dict[str, str | None], roles: list[str]) -> None:
    of_order = shopify_order_columns(table.columns)
    if "name" in of_order and "basket" in roles and of_order["name"] not in chosen.values():
        chosen.setdefault("basket", of_order["name"])

    def free() -> list[str]:
        taken = {*chosen.values(), *of_order.values()}
        return [column for column in table.columns if column not in taken]

    def depth(column: str | None) -> str:
        return table.lists.get(column or "", "")

    for role in roles:
        if role in chosen:
            continue
        found = []
        if role in ("user", "item"):
            found = candidates(role, free(), EVENT_NAMES)
            other = chosen.get("item" if role == "user" else "user")
            own = [column for column in free() if column in ("_id", "id")]
            sure = candidates(role, free(), {role: EVENT_NAMES[role][:1]})
            if depth(other) and own and not sure:
                # A document that holds a list of reviews is itself the item.
                found = own[:1]
            elif role == "item" and "id" in own and not candidates(role, free(), _ITEM_IDS):
                # Beside a title, a bare id may be the item's or the row's.
                found = [*found, "id"] if found else found
        else:
            for level in _levels(role, depth(chosen.get("user")), depth(chosen.get("item"))):
                near = [column for column in free() if depth(column) == level]
                found = found or candidates(role, near, EVENT_NAMES)
        if role == "time":
            clocks = [column for column in found if _is_clock(table, column)]
            found = [column for column in found if column not in clocks]
            if len(found) == len(clocks) == 1:
                chosen["clock"] = clocks[0]
        elif role == "id":
            found = [column for column in found[:1] if column != "_id" and "." not in column]
            found = [] if depth(chosen.get("user")) or depth(chosen.get("item")) else found
        elif role == "value":
            if chosen.get("amount") or (chosen.get("rating") and not chosen.get("type")):
                continue
            nameless = [column for column in free()[-1:] if column == "3"]
            found = found or [column for column in nameless if kind_of(table, column) == "numbers"]
            only_one(table, "rating", found)
        if column := only_one(table, role, found):
            chosen[role] = column


def _levels(role: str, user_list: str, item_list: str) -> list[str]:
    """The lists whose fields describe an event, innermost first; "" is the document itself."""
    inner = max(user_list, item_list, key=len)
    if inner == user_list or role in ("rating", "amount", "value"):
        # A film's own rating, date and type say nothing of one review.
        return [inner]
    parts = inner.split(".")
    return [".".join(parts[:count]) for count in range(len(parts), -1, -1)]


def _is_clock(table: Table, column: str) -> bool:
    texts = filled(table, column)
    return bool(texts) and all(map(CLOCK.fullmatch, texts))


def _by_position(table: Table, chosen: dict[str, str | None], ids_only: bool) -> None:
    """User, item, then rating and time, or else event type, amount and time."""
    free = [column for column in table.columns if column not in chosen.values()]
    for role in ("user", "item"):
        if role not in chosen and free:
            chosen[role] = free.pop(0)
    if ids_only:
        return
    for column in free:
        position, kind = table.columns.index(column) + 1, kind_of(table, column)
        valued = bool({"rating", "amount", "value"} & chosen.keys())
        if kind == "words" and position == 3 and any(map(looks_numeric, filled(table, column))):
            kind = "numbers"
        if kind == "words" and position == 3 and "type" not in chosen:
            chosen["type"] = column
        elif kind == "dates" or (kind == "epochs" and (valued or "type" in chosen)):
            chosen.setdefault("time", column)
        elif kind != "words" and not valued and position == 3 + (chosen.get("type") is not None):
            chosen["value"] = column
        elif kind == "numbers" and position == 4 and len(set(filled(table, column))) > 1:
            if set(filled(table, column)) == {"0", "5"} and "time" not in chosen:
                raise InputError(
                    f"{table.name}: column 4 holds only 0 and 5, as if ratings such as 3,5 had "
                    "been split at the comma. Put them in quotes, or pass --time-column."
                )
            chosen.setdefault("time", column)
