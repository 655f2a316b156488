"""Python values of any type as a column."""

import datetime
import enum
from collections.abc import Iterable, Mapping, Sequence
from numbers import Integral
from operator import itemgetter
from types import NoneType
from typing import Any

import numpy as np
import polars as pl

from alsoliked.files.formats.table import LIST_MARK, NAN_TEXT

LISTS = (list, tuple, set, frozenset, np.ndarray)


def is_wrapped(value: Mapping[Any, Any]) -> bool:
    return len(value) == 1 and str(next(iter(value))).startswith("$")


def _scalar(value: Any) -> Any:
    """A value of Python's own types, from NumPy's or from MongoDB's extended JSON."""
    if isinstance(value, enum.Enum):
        return value.value
    if isinstance(value, np.datetime64):
        return value.astype("datetime64[us]").item()
    if isinstance(value, np.generic):
        return value.item()
    if not (isinstance(value, Mapping) and is_wrapped(value)):
        return value
    ((kind, inner),) = value.items()
    try:
        if kind in ("$numberLong", "$numberInt"):
            return int(inner)
        if kind in ("$numberDouble", "$numberDecimal"):
            return float(inner)
        if kind == "$date" and not isinstance(inner, str):
            return datetime.datetime(1970, 1, 1) + datetime.timedelta(milliseconds=_scalar(inner))
    except (ValueError, TypeError, OverflowError):
        return str(inner)
    if kind in ("$binary", "$timestamp") and isinstance(inner, Mapping):
        return next(iter(inner.values()), None)
    return inner


def text_of(value: Any) -> str | None:
    if value is None or isinstance(value, str):
        return value
    value = _scalar(value)
    if isinstance(value, float) and value.is_integer() and abs(value) < 2**53:
        return str(int(value))
    if isinstance(value, bytes | memoryview):
        return value.hex()
    if isinstance(value, (Mapping, *LISTS)):
        return LIST_MARK + str(value)[:100]
    # Missing values as NumPy and pandas write them.
    if type(value).__name__ in ("NAType", "NaTType", "NoneType"):
        return None
    return NAN_TEXT if isinstance(value, float) and value != value else str(value)


def series_of(values: Sequence[Any]) -> pl.Series:
    """Integers or floats if all are, else text. Nothing is rounded on the way."""
    kinds = set(map(type, values)) - {NoneType}
    if not kinds <= {str, int, float}:
        values = list(map(_scalar, values))
        kinds = set(map(type, values)) - {NoneType}
    try:
        if kinds <= {str}:
            return pl.Series(values, dtype=pl.String)
        if bool not in kinds and all(issubclass(kind, Integral) for kind in kinds):
            return pl.Series(values, dtype=pl.Int64)
        if kinds <= {int, float}:
            numbers = pl.Series(values, dtype=pl.Float64, strict=False)
            if int not in kinds or not (numbers.drop_nans().abs() >= 2**53).any():
                return numbers
    except (OverflowError, TypeError, UnicodeError):
        pass
    texts = (
        text and text.encode(errors="backslashreplace").decode() for text in map(text_of, values)
    )
    return pl.Series(list(texts), dtype=pl.String)


def frame_of(rows: Sequence[Any], columns: list[str], wanted: Iterable[str]) -> pl.DataFrame:
    """From rows that each have a value for all of `columns`."""
    places = {column: at for at, column in enumerate(columns)}
    return pl.DataFrame(
        {column: series_of(list(map(itemgetter(places[column]), rows))) for column in wanted}
    )
