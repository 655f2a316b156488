"""A column of ids or event types. Each distinct value is cleaned and checked once."""

import math
import re

import numpy as np
import polars as pl
from numpy.typing import NDArray

from alsoliked.data.ids import MAX_ID_LENGTH, WHOLE_FLOAT, WHOLE_NUMBER, Ids, clean_id
from alsoliked.files.columns.interning import Fault, Growing, Interner, renumber
from alsoliked.files.columns.ordering import sorted_ids
from alsoliked.files.escapes import ESCAPED, NULL_WORD, ROUNDED, SHEET_ERROR
from alsoliked.files.formats.table import (
    INEXACT_MARK,
    INFINITE_MARK,
    LIST_MARK,
    MARKS,
    NAN_TEXT,
    as_strings,
)
from alsoliked.kernels.arrays import Mask

# What Google Analytics writes for a blank.
_NOT_SET = "(not set)"
# One pass shows that most ids need no cleaning, and hold none of the marks below.
_PLAIN = "^[0-9A-Za-z](?:[ -~]*[!-~])?$"
_LOST_DIGITS = "has lost digits, as a long id does when it is stored as a decimal number"
_COMPLAINTS = {
    f"^{LIST_MARK}": "is a list or an object, not one value",
    f"^{INEXACT_MARK}": _LOST_DIGITS,
    f"^{INFINITE_MARK}": "is infinite",
}
_SHEET_COMPLAINTS = {ROUNDED: _LOST_DIGITS, SHEET_ERROR: "is a spreadsheet error"}


def as_text(values: pl.Series, sheet_like: bool) -> pl.Series:
    """Trimmed text, with "" for a missing value."""
    if values.dtype.is_float():
        exact = 2.0 ** (24 if values.dtype == pl.Float32 else 53)
        return pl.Series([_float_text(value, exact) for value in values], dtype=pl.String)
    texts = as_strings(values).fill_null("").str.strip_chars()
    if sheet_like and texts.str.contains("^['=]").any():
        # `="007"` is how exports keep a spreadsheet from dropping the zeros.
        texts = texts.str.replace('^="([^"]*)"$', "$1").str.replace(ESCAPED, "$1")
    return texts.set((texts == NAN_TEXT) | (texts == _NOT_SET), "")


def _float_text(value: float | None, exact: float) -> str:
    if value is None or math.isnan(value):
        return ""
    if abs(value) >= exact:
        return f"{INFINITE_MARK if math.isinf(value) else INEXACT_MARK}{value}"
    return str(int(value) if value.is_integer() else value)


def stands_for_null(texts: pl.Series) -> pl.Series:
    """Which are words such as NULL among numbers. Among words, those are ids like any other."""
    words = texts.str.contains(NULL_WORD)
    if not words.any():
        return words
    others = texts.filter(~words & (texts != ""))
    # Beside codes such as 007, NA may well be one more.
    coded = (texts == "NA").any() and others.str.contains("^0[0-9]").any()
    return words & (len(others) > 0 and not coded and others.str.contains(WHOLE_NUMBER).all())


class Labels:
    """With `exact`, no id is respelt. `add` reports values that match `doubted` as blank."""

    def __init__(self, sheet_like: bool, exact: bool = False, doubted: str | None = None) -> None:
        self._sheet_like, self._exact, self._doubted = sheet_like, exact, doubted
        self._interner = Interner()
        self._distinct = [pl.Series([], dtype=pl.String)]
        self._escaped = [pl.Series([], dtype=pl.Boolean)]
        self._codes = Growing(np.int32)
        self._blank_codes: list[int] = []
        self._integer = self._is_plain = True
        self.blanked: set[str] = set()

    def add(self, values: pl.Series) -> Mask | None:
        """Take a batch. Returns which values are blank, if any may be."""
        if values.dtype == pl.Object:
            values = as_strings(values)
        codes, new = self._interner.add(values)
        self._codes.add(codes)
        if len(new):
            self._add_distinct(new)
        return np.isin(codes, self._blank_codes, kind="sort") if self._blank_codes else None

    def _add_distinct(self, new: pl.Series) -> None:
        texts, escaped = as_strings(new), pl.Series(np.zeros(len(new), bool))
        if new.dtype.is_float() or not texts.str.contains(_PLAIN).all(ignore_nulls=False):
            self._is_plain = False
            escaped = texts.str.starts_with("'").fill_null(False) & self._sheet_like
            texts = as_text(new, self._sheet_like)
        self._distinct.append(texts)
        self._escaped.append(escaped)
        doubted = texts.str.contains(self._doubted) if self._doubted else texts == ""
        blank = np.flatnonzero(doubted.to_numpy())
        self._blank_codes += (blank + (self._interner.count - len(new))).tolist()
        self._integer &= new.dtype.is_numeric() or (texts == "").all()

    def finish(self) -> list[Fault]:
        self.codes = self._codes.array
        self.texts = texts = pl.concat(self._distinct, rechunk=True)
        doubted, complaints = texts, {} if self._is_plain else _COMPLAINTS
        self.escaped = pl.concat(self._escaped, rechunk=True)
        if self._sheet_like:
            doubted = texts if self._is_plain else texts.set(self.escaped, "'")
            complaints = _SHEET_COMPLAINTS
            self.make_blank(stands_for_null(doubted))
            texts = self.texts
        checks = {why: doubted.str.contains(pattern) for pattern, why in complaints.items()}
        too_long = f"is longer than {MAX_ID_LENGTH:,} characters"
        checks[too_long] = texts.str.len_chars() > MAX_ID_LENGTH
        faults = []
        for complaint, failing in checks.items():
            if (mask := self.where(failing)) is not None:
                rows = np.flatnonzero(mask)
                values = texts.str.strip_chars_start(MARKS).gather(self.codes[rows])
                faults.append(Fault(rows, values, complaint))
        return faults

    def where(self, of_distinct: pl.Series) -> Mask | None:
        """Which rows hold one of these distinct values; None if none does."""
        return of_distinct.to_numpy()[self.codes] if of_distinct.any() else None

    def make_blank(self, of_distinct: pl.Series) -> None:
        if of_distinct.any():
            self.blanked.update(self.texts.filter(of_distinct))
            self.texts = self.texts.set(of_distinct, "")

    def blank(self) -> Mask | None:
        return self.where(self.texts == "")

    def hashes(self) -> NDArray[np.uint64]:
        """For each distinct value, a number that other tables give it too, and 0 for a blank."""
        texts = self._respelt(self.texts)
        return texts.hash().set(texts == "", 0).to_numpy()

    def fill_blanks(self, other: "Labels") -> None:
        """Take another column's value wherever this one has none."""
        if (blank := self.blank()) is not None:
            used = np.zeros(len(other.texts), bool)
            used[other.codes[blank]] = True
            self._integer &= (other.texts.filter(used) == "").all()
            self._is_plain &= other._is_plain
            self.codes[blank] = other.codes[blank] + len(self.texts)
            self.texts = pl.concat([self._respelt(self.texts), other.texts])
            self.escaped = pl.concat([self.escaped, other.escaped])

    def _respelt(self, texts: pl.Series) -> pl.Series:
        return texts if self._exact else _as_whole_numbers(texts, self._sheet_like)

    def ids(self, kept: Mask | None) -> tuple[Ids, NDArray[np.int32]]:
        """The ids of the rows kept, and each such row's number. Uses up `codes`."""
        codes = self.codes if kept is None else self.codes[kept]
        used = (self.texts != "").to_numpy(writable=True)
        if kept is not None or len(self.texts) > self._interner.count:
            seen = np.zeros(len(used), bool)
            seen[codes] = True
            used &= seen
        texts, numbers = self.texts.filter(used), np.full(len(used), -1, np.int32)
        spelt = self._respelt(texts)
        ids, numbers[used] = sorted_ids(spelt if self._is_plain else _composed(spelt))
        ids.integer = self._integer and bool(texts.str.contains("^-?[0-9]+$").all())
        return ids, renumber(codes, numbers)


def _composed(texts: pl.Series) -> pl.Series:
    """Through `clean_id`, as every id that is looked up will be."""
    is_odd = texts.str.contains("[^ -~]|^ | $")
    cleaned = pl.Series(list(map(clean_id, texts.filter(is_odd).to_list())), dtype=pl.String)
    return texts.clone().scatter(is_odd.arg_true(), cleaned)


def _as_whole_numbers(texts: pl.Series, sheet_like: bool) -> pl.Series:
    """Where a whole column was written as 17850.0 or, by a spreadsheet, 17850,00 or 1.785E+04."""
    pattern = WHOLE_FLOAT.pattern + r"|[0-9]+[.,]00?|[0-9]([.,][0-9]+)?E\+0[0-9]" * sheet_like
    pattern = f"^(?:{pattern})?$"
    if not (
        re.match(pattern, texts[0] if len(texts) else "") and texts.str.contains(pattern).all()
    ):
        return texts
    if not texts.str.contains("E").any():
        return texts.str.replace("[.,]0+$", "")
    numbers = texts.str.replace(",", ".", literal=True).cast(pl.Float64, strict=False)
    return (
        numbers.cast(pl.Int64).cast(pl.String).fill_null("") if (numbers % 1 == 0).all() else texts
    )


def visitor_ids(texts: pl.Series) -> pl.Series:
    """Visit 17 is not customer 17."""
    texts = texts.set(texts.str.contains(NULL_WORD).fill_null(False), "")
    return texts.str.replace(WHOLE_NUMBER, "visitor:$1")
