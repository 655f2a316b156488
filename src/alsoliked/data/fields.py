"""The typed fields of an item or a person: numbers, text, dates, flags and lists."""

import datetime
import math
import re
import unicodedata
from collections.abc import Iterable, Mapping
from decimal import Decimal
from numbers import Integral, Real
from typing import Any, TypeAlias

import numpy as np

from alsoliked.data.ids import clean_id
from alsoliked.errors import InputError

Fields: TypeAlias = dict[str, Any]
"""A value is a bool, int, float, str, list of str, date, or datetime in UTC. None is left out."""

MAX_NAME_LENGTH = 200
_UNSTORABLE = re.compile("[\0\ud800-\udfff]")


def checked_fields(given: object) -> Fields:
    """A program's fields in the types above. A missing value is None, which removes a field."""
    if not isinstance(given, Mapping):
        raise InputError(f"Fields are a dict of names and values, not a {type(given).__name__}.")
    fields = {}
    for name, value in given.items():
        if not isinstance(name, str) or not 0 < len(name.strip()) <= MAX_NAME_LENGTH:
            raise InputError(
                f"A field's name is text of 1 to {MAX_NAME_LENGTH} characters, not {name!r:.50}."
            )
        try:
            fields[_text(name)] = _checked(value)
        except InputError as error:
            raise InputError(f"The field {name!r:.50} {error}") from None
    return fields


def _checked(value: Any) -> Any:
    if isinstance(value, np.datetime64):
        value = (value if value.dtype == "datetime64[D]" else value.astype("datetime64[us]")).item()
    if isinstance(value, bool | np.bool_):
        return bool(value)
    if isinstance(value, str):
        return _text(value) or None
    if isinstance(value, Iterable) and not isinstance(value, Mapping | bytes):
        parts = sorted(value, key=str) if isinstance(value, set | frozenset) else list(value)
        if any(isinstance(part, Iterable) and not isinstance(part, str) for part in parts):
            raise InputError("holds a list or a dict within a list. Give a flat list.")
        return [text for part in parts if (text := _text(clean_id(part)))] or None
    # NaN and NaT are unequal to themselves; pandas's NA refuses to say.
    if value is None or type(value).__name__ == "NAType" or value != value:
        return None
    if isinstance(value, Integral) and abs(int(value)) < 2**63:
        return int(value)
    if isinstance(value, Real | Decimal):
        if isinstance(value, Integral) or math.isinf(value):
            raise InputError("is too large a number. If it is an id, give it as text.")
        return float(value)
    if isinstance(value, datetime.datetime):
        utc = value.astimezone(datetime.UTC) if value.tzinfo else value
        return datetime.datetime.combine(utc.date(), utc.time(), datetime.UTC)
    if isinstance(value, datetime.date):
        return value
    raise InputError(
        f"is a {type(value).__name__}. Give a number, text, a date, true or false, or a list."
    )


def _text(text: str) -> str:
    if _UNSTORABLE.search(text):
        raise InputError("holds a NUL or a broken character.")
    return unicodedata.normalize("NFC", text.strip())


def date_names(fields: Fields) -> tuple[str, ...]:
    """JSON has no dates, so the names of those fields are kept beside it."""
    return tuple(name for name, value in fields.items() if isinstance(value, datetime.date))


def restore_dates(fields: Fields, names: Iterable[str]) -> None:
    """Turn these fields back into dates, where JSON has left them as text."""
    for name in names:
        if isinstance(text := fields.get(name), str):
            fields[name] = (datetime.datetime if "T" in text else datetime.date).fromisoformat(text)
