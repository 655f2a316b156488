"""A column of ratings or amounts, written in any of the usual ways."""

import math
import re
import unicodedata
from dataclasses import dataclass, field

import numpy as np
import polars as pl
from numpy.typing import NDArray

from alsoliked.files.columns.interning import Fault, Growing, Interner, renumber
from alsoliked.files.formats.table import MARKS, Table, as_strings
from alsoliked.kernels.arrays import Array

BLANK_WORDS = ("", "na", "n/a", "#n/a", "null", "none", "\\n", "<na>")
YES_NO = {"yes": 1.0, "y": 1.0, "t": 1.0, "no": 0.0, "n": 0.0, "f": 0.0}

_GROUPING = re.compile(r"(?<=\d)[ '\u2019](?=\d{3}(?!\d))")
_CURRENCY = (
    r"(?:(?:US|CA|AU|NZ|[ACR])?\$|[€£¥₹₩₽₺₪฿]|kr\.?|zł|Kč|USD|EUR|GBP|JPY|CHF|CAD|AUD|NZD|SEK|NOK"
    r"|DKK|PLN|CZK|INR|BRL|MXN|CNY|ZAR)?"
)
_SIGNED = re.compile(rf"'?([-+\u2212]?)\s*{_CURRENCY}\s*(.*?)\s*{_CURRENCY}(-?)", re.DOTALL)
_DURATION = re.compile(r"(?:(\d+):)?(\d+):(\d\d(?:\.\d+)?)")
_FORMS = {
    "point": re.compile(r"(\d+|[1-9]\d{0,2}(,\d\d\d?)*,\d{3}|(?=\.\d))(\.\d*)?([eE][-+]?\d+)?"),
    "comma": re.compile(r"(\d+|[1-9]\d{0,2}(\.\d{3})+|(?=,\d))(,\d*)?([eE][-+]?\d+)?"),
}
_FEW = 10_000
_LARGEST = float(np.finfo(np.float32).max)


def readings(text: str) -> dict[str, float]:
    """What the text is worth under each decimal mark that it fits."""
    text = unicodedata.normalize("NFKC", text) if len(text) < 100 else text
    if text.lower() in ("true", "false"):
        return dict.fromkeys(_FORMS, float(text.lower() == "true"))
    bracketed = text.startswith("(") and text.endswith(")")
    if len(text) > 100 or not (signed := _SIGNED.fullmatch(text[1:-1] if bracketed else text)):
        return {}
    sign = -1 if bracketed or signed[3] or signed[1] not in "+" else 1
    digits = _GROUPING.sub("", signed[2])
    plain = {"point": digits.replace(",", ""), "comma": digits.replace(".", "").replace(",", ".")}
    return {mark: sign * float(plain[mark]) for mark in _FORMS if _FORMS[mark].fullmatch(digits)}


def looks_numeric(text: str) -> bool:
    return bool(readings(text)) or text.lower().lstrip("-") in ("nan", "inf", "infinity")


@dataclass
class _Leftovers:
    """The values that a plain cast does not settle."""

    interner: Interner = field(default_factory=Interner)
    texts: list[str] = field(default_factory=list)
    rows: Growing = field(default_factory=lambda: Growing(np.uint32))
    codes: Growing = field(default_factory=lambda: Growing(np.int32))


class Numbers:
    """`1,234` and `1.234` are settled by the column's other values, or are refused.

    `role` is what the numbers are. With `precise` they have 64 bits, as money needs.
    """

    def __init__(self, role: str, mark: str | None, table: Table, precise: bool = False) -> None:
        self._role, self._mark = role, mark
        # Where commas do not separate, they may be the decimal mark and points group thousands.
        self._usual_mark = None if table.form.get("separator") in ("semicolon", "tab") else "point"
        self._grouped = role != "rating"
        self._dtype = pl.Float64 if precise else pl.Float32
        self._numbers = Growing(np.float64 if precise else np.float32)
        self._leftovers = _Leftovers()
        self._marks_seen: set[str] = set()
        self._whole_seen = False
        # Ratings and quantities repeat. While few differ, the numbers start with each just once,
        # and the first rows are kept as places among those.
        self._few = None if precise else Interner()
        self._places, self._distinct = Growing(np.int32), 0

    def add(self, values: pl.Series) -> None:
        if not (values.dtype.is_numeric() or values.dtype == pl.Boolean):
            values = as_strings(values)
        if values.dtype != pl.String or self._distinct > _FEW:
            self._few = None
        if self._few is not None:
            places, values = self._few.add(values)
            self._places.add(places)
            self._distinct += len(values)
        if len(values):
            self._add_each(values)

    def _add_each(self, values: pl.Series) -> None:
        numbers, odd = self._cast(values)
        if odd.any():
            left = self._leftovers
            codes, new = left.interner.add(values if odd.all() else values.filter(odd))
            left.texts += new.cast(pl.String).str.strip_chars().str.strip_chars(MARKS).to_list()
            left.rows.add(odd.arg_true().to_numpy() + np.uint32(self._numbers.length))
            left.codes.add(codes)
        self._numbers.add(numbers)

    def _cast(self, values: pl.Series) -> tuple[Array, pl.Series]:
        """The numbers, and which of the values a plain cast does not settle."""
        numbers = values.cast(self._dtype, strict=False)
        odd = ~numbers.is_finite().fill_null(False)
        if values.dtype == pl.String:
            if self._mark == "comma":
                odd |= values.str.contains(".", literal=True)
            elif self._mark is None and "point" not in self._marks_seen:
                dotted = values.str.contains(".", literal=True) & ~odd
                self._whole_seen = self._whole_seen or (~dotted & ~odd).any()
                if dotted.any():
                    unsure = values.str.contains(r"^[-+]?[1-9][0-9]{0,2}\.[0-9]{3}$")
                    odd |= unsure
                    if (dotted & ~unsure).any():
                        self._marks_seen.add("point")
        return numbers.fill_null(math.nan).to_numpy(), odd & values.is_not_null()

    def finish(self, nan_is_blank: bool) -> list[Fault]:
        self.values: Array = self._numbers.array
        faults, places = self._settle_leftovers(nan_is_blank), self._places.array
        if not len(places):
            return faults
        faults = [self._in_rows(fault, places) for fault in faults]
        distinct, rest = np.split(self.values, [self._distinct])
        first = renumber(places, distinct.view(np.int32)).view(np.float32)
        self.values = np.concatenate([first, rest]) if len(rest) else first
        return faults

    def _in_rows(self, fault: Fault, places: NDArray[np.int32]) -> Fault:
        entries = np.full(self._numbers.length, -1)
        entries[fault.rows] = np.arange(len(fault.rows))
        entries = np.concatenate([entries[places], entries[self._distinct :]])
        rows = np.flatnonzero(entries >= 0)
        return Fault(rows, fault.values.gather(entries[rows]), fault.complaint, fault.fix)

    def _settle_leftovers(self, nan_is_blank: bool) -> list[Fault]:
        left, self._leftovers = self._leftovers, _Leftovers()
        if not left.texts:
            return []
        found = [readings(text) for text in left.texts]
        marks = self._marks_seen.union(*(each for each in found if len(each) == 1))
        mark = self._mark or (marks.pop() if len(marks) == 1 else None)
        blank = (*BLANK_WORDS, "nan") if nan_is_blank else BLANK_WORDS
        settled = [
            math.nan if text.lower() in blank else self._settle(text, each, mark)
            for text, each in zip(left.texts, found, strict=True)
        ]
        rows, codes = left.rows.array, left.codes.array
        numbers = [math.nan if isinstance(each, str) else each for each in settled]
        self.values[rows] = np.array(numbers)[codes]
        faults = []
        for complaint in sorted({each for each in settled if isinstance(each, str)}):
            failing = np.array([each == complaint for each in settled])[codes]
            fix = "Pass --decimal-mark point or comma." if complaint == _AMBIGUOUS else None
            texts = pl.Series(left.texts).gather(codes[failing])
            faults.append(Fault(rows[failing], texts, complaint, fix))
        return faults

    def _settle(self, text: str, found: dict[str, float], mark: str | None) -> float | str:
        """The number, or what is wrong with it."""
        if self._mark is not None:
            found = {each: value for each, value in found.items() if each == self._mark}
        values = set(found.values())
        if self._role.startswith(("rating", "outcome")) and text.lower() in YES_NO:
            return YES_NO[text.lower()]
        if self._role == "amount" and (spent := _DURATION.fullmatch(text)):
            return int(spent[1] or 0) * 3600 + int(spent[2]) * 60 + float(spent[3])
        if not values:
            return "is not a finite number" if looks_numeric(text) else "is not a number"
        if len(values) > 1:
            # Nothing that writes 2 for two would write 1.200 for one and a fifth.
            if mark is None and "." in text and not (self._whole_seen and text.endswith("0")):
                mark = self._usual_mark
            if mark is None and self._role in ("price", "revenue", "order_total"):
                # Money seldom has a third decimal.
                mark = "comma" if "." in text else "point"
            if mark is None and self._grouped:
                return _AMBIGUOUS
            values = {found[mark] if mark and self._grouped else min(values, key=abs)}
        return value if abs(value := values.pop()) <= _LARGEST else "is not a finite number"


_AMBIGUOUS = "could have a decimal mark or a thousands separator"
