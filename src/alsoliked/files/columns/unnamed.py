"""The roles of columns that have no header."""

import re
import time

from alsoliked.data.event_types import DEFAULT_WEIGHTS, meaning_of
from alsoliked.errors import InputError
from alsoliked.files.columns.lookup import Chosen
from alsoliked.files.columns.numbers import looks_numeric
from alsoliked.files.columns.samples import filled, holds, holds_dates, kind_of, mostly
from alsoliked.files.columns.times import CLOCK
from alsoliked.files.formats.table import Table
from alsoliked.notices import notice

SMALL_NUMBER = re.compile(r"(\d|10)([.,]\d+)?")
_FRACTION = re.compile(r"-?\d+\.\d*[1-9]\d*")
_DAY = re.compile(r"20[0-3]\d(0[1-9]|1[0-2])(0[1-9]|[12]\d|3[01])")
_NUMBER = re.compile(r"-?\d+(\.\d+)?")
# An ASIN, an ISBN, or an id that says what it is.
_ITEM_ID = re.compile(
    r"B0[0-9A-Z]{8}|97[89]\d{10}|(?i:item|sku|prod|product|movie|book|tt)[-_ ]?\d+"
)
# An Amazon reviewer, an email address, or an id that says what it is.
_USER_ID = re.compile(r"A(?=.*\d)[0-9A-Z]{11,27}|\S+@\S+\.\w+|(?i:u|user|cust|customer)[-_ ]?\d+")
_YEAR_1995, _YEAR = 788_918_400, 31_557_600


def by_position(table: Table, chosen: Chosen, ids_only: bool) -> None:
    """User, item, then rating and time, or else event type, amount and time.

    A column whose values can only be times, types or ratings is no id, wherever it stands.
    """
    free = [column for column in table.columns if column not in chosen.values()]
    wanted = [role for role in ("user", "item") if role not in chosen]
    ids = list(free)
    for at in range(len(wanted)):
        while len(ids) > len(wanted) and (role := _other_role(table, ids[at], ids)):
            column = ids.pop(at)
            if role != "value" and not ids_only:
                chosen.setdefault(role, column)
    ids = ids[: len(wanted)]
    if len(ids) == 2 and _looks_of(table, *ids[::-1]) and not _looks_of(table, *ids):
        ids.reverse()
        notice(
            f"Took {table.label(ids[1])} of {table.name} as items and {table.label(ids[0])} as "
            "users, going by their ids. If not, pass --user-column and --item-column."
        )
    chosen.update(zip(wanted, ids, strict=False))
    if not ids_only:
        _after_ids(table, chosen)


def _other_role(table: Table, column: str, columns: list[str]) -> str | None:
    if holds_dates(table, column):
        return "time"
    if holds(table, column, CLOCK.fullmatch):
        return "clock"
    if holds(table, column, _is_type):
        return "type"
    if holds(table, column, _NUMBER.fullmatch):
        texts = filled(table, column)
        others = [other for other in columns if other != column and _may_be_id(table, other)]
        # A first column of eight digits is as likely to hold membership numbers.
        are_days = column != table.columns[0] and all(map(_DAY.fullmatch, texts))
        if (are_days or all(map(_is_recent, texts))) and len(others) > 1:
            return "time"
        if 4 * sum(bool(_FRACTION.fullmatch(text)) for text in texts) > len(texts):
            # Ids such as 10.5 do exist, but then a rating or an amount tends to follow.
            return "value" if sum(_may_be_id(table, other) for other in columns) > 2 else None
    return None


def _may_be_id(table: Table, column: str) -> bool:
    tests = (SMALL_NUMBER.fullmatch, _is_type, _is_recent)
    is_first = column == table.columns[0]
    return is_first or not (
        any(holds(table, column, t) for t in tests) or holds_dates(table, column)
    )


def _is_type(text: str) -> bool:
    return meaning_of(text.lower()) in DEFAULT_WEIGHTS


def _is_recent(text: str) -> bool:
    """As seconds or milliseconds since 1970."""
    text = text.partition(".")[0]
    if not (text.isascii() and text.isdigit() and text[0] != "0" and len(text) in (9, 10, 12, 13)):
        return False
    return _YEAR_1995 < int(text[:-3] if len(text) > 10 else text) < time.time() + _YEAR


def _looks_of(table: Table, user: str, item: str) -> bool:
    """Whether either column's values are shaped like ids of its kind."""
    return mostly(table, user, _USER_ID.fullmatch) or mostly(table, item, _ITEM_ID.fullmatch)


def _after_ids(table: Table, chosen: Chosen) -> None:
    ids = [chosen.get(role) for role in ("user", "item")]
    rest = [column for column in table.columns if column not in ids]
    # Fractions that come before an id are coordinates or the like, if there are two.
    early = table.columns[: max((table.columns.index(name) for name in ids if name), default=0)]
    passed = [column for column in rest if column in early and column not in chosen.values()]
    passed = passed if len(passed) > 1 else []
    if (dated := chosen.get("time")) in rest[:1]:
        rest.remove(dated)
    for position, column in enumerate(rest, 3):
        if column in chosen.values() or column in passed:
            continue
        kind, valued = kind_of(table, column), bool({"rating", "amount", "value"} & chosen.keys())
        if kind == "words" and position == 3 and any(map(looks_numeric, filled(table, column))):
            kind = "numbers"
        if kind == "words" and position == 3 and "type" not in chosen:
            chosen["type"] = column
        elif kind == "dates" or (kind == "epochs" and (valued or "type" in chosen)):
            chosen.setdefault("time", column)
            # The time may come before the rating or the type.
            if position == 3:
                return _after_ids(table, chosen) if chosen["time"] == column else None
        elif kind != "words" and not valued and position == 3 + (chosen.get("type") is not None):
            chosen["value"] = column
        elif kind == "numbers" and position == 4 and len(set(filled(table, column))) > 1:
            if set(filled(table, column)) == {"0", "5"} and "time" not in chosen:
                raise InputError(
                    f"{table.name}: column 4 holds only 0 and 5, as if ratings such as 3,5 had "
                    "been split at the comma. Put them in quotes, or pass --time-column."
                )
            chosen.setdefault("time", column)
    return None
