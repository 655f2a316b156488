"""Comparing a column with given values, each read as whatever kind the column holds."""

import datetime
import math
from bisect import bisect_right
from collections.abc import Sequence
from contextlib import suppress
from typing import Any

from alsoliked.data.columns import DATE, NUMBER, TEXT, Column, Key, key_of
from alsoliked.data.fields import checked_fields
from alsoliked.data.ids import clean_id
from alsoliked.kernels.arrays import Mask

_FLAGS = {"true": 1, "false": 0}
KIND_NAMES = {NUMBER: "numbers", DATE: "dates", TEXT: "text"}


class Mismatch(Exception):
    """Its argument is a value of no kind that the column holds."""


def compared(column: Column, sign: str, values: Sequence[Any]) -> Mask:
    """The items for which the comparison holds with any of the values. `sign` is not `!=`."""
    ranges = []
    for value in values:
        readings = {kind: read_as(kind, value) for kind in column.kinds}
        # Only text has a place in the order of text: "9" comes after "10".
        if sign != "=" and not isinstance(value, str):
            readings.pop(TEXT, None)
        found = [(kind, read) for kind, read in readings.items() if read is not None]
        if column.kinds and not found:
            raise Mismatch(value)
        ranges += [_codes(column, sign, *each) for each in (found if sign == "=" else found[:1])]
    return column.having(ranges)


def read_as(kind: int, value: Any) -> Any:
    """The value as one of this kind, or None. Flags and queries give everything as text."""
    if kind == TEXT:
        return str(value).lower() if isinstance(value, bool) else clean_id(value)
    if not isinstance(value, str):
        return value if isinstance(value, datetime.date) == (kind == DATE) else None
    if kind == NUMBER and value.lower() in _FLAGS:
        return _FLAGS[value.lower()]
    for read in (int, _finite) if kind == NUMBER else (datetime.date.fromisoformat, _moment):
        with suppress(ValueError, OverflowError):
            return read(value)
    return None


def _finite(text: str) -> float | None:
    return number if math.isfinite(number := float(text)) else None


def _moment(text: str) -> Any:
    return checked_fields({"time": datetime.datetime.fromisoformat(text)})["time"]


def _codes(column: Column, sign: str, kind: int, value: Any) -> range:
    key: Key = key_of(value)
    first, whole = column.first_from(key), column.kinds[kind]
    # A date without a time stands for all of its day.
    if type(value) is datetime.date:
        after = column.first_from((DATE, key[1] + 1))
    else:
        after = bisect_right(column.keys, key) + 1
    start = {"=": first, ">=": first, ">": after}.get(sign, whole.start)
    return range(start, {"=": after, "<=": after, "<": first}.get(sign, whole.stop))
