"""A column of ids or event types. Each distinct value is cleaned and checked once."""

import numpy as np
import polars as pl
from numpy.typing import NDArray

from alsoliked.data.ids import MAX_ID_LENGTH, Ids
from alsoliked.files.documents import NAN_TEXT
from alsoliked.files.escapes import ESCAPED_FORMULA
from alsoliked.files.interning import Fault, Growing, Interner, renumber
from alsoliked.files.tables import LIST_MARK
from alsoliked.kernels.arrays import Mask

# How exports write a missing value. Among ids that are words, these are ids like any other.
_NULL_WORDS = ["NULL", "null", "\\N", "NaN", "nan", "None", "#N/A", "<NA>"]
_LOST_DIGITS = "has lost digits, as a long id does when it is stored as a number"
_COMPLAINTS = {
    r"^[0-9]([.,][0-9]+)?E\+[0-9]{2}$": _LOST_DIGITS,
    f"^{LIST_MARK}": "is a list or an object, not one value",
    r"^#(REF!|VALUE!|NAME\?|DIV/0!|NUM!)$": "is a spreadsheet error",
}


def as_text(values: pl.Series, sheet_like: bool) -> pl.Series:
    """Trimmed text, with "" for a missing value."""
    if values.dtype.is_float():
        exact = 2.0 ** (24 if values.dtype == pl.Float32 else 53)
        texts = (_float_text(value, exact) for value in values)
        return pl.Series(list(texts), dtype=pl.String)
    if values.dtype == pl.Binary:
        values = values.bin.encode("hex")
    elif values.dtype in (pl.Object, pl.Duration):
        values = pl.Series([value and str(value) for value in values], dtype=pl.String)
    texts = values.cast(pl.String).fill_null("").str.strip_chars()
    if sheet_like and texts.str.contains("^['=]").any():
        # `="007"` is how exports keep a spreadsheet from dropping the zeros.
        texts = texts.str.replace('^="([^"]*)"$', "$1").str.replace(ESCAPED_FORMULA, "$1")
    return texts.set(texts == NAN_TEXT, "")


def _float_text(value: float | None, exact: float) -> str:
    if value is None or value != value:
        return ""
    if abs(value) > exact:
        return f"{min(abs(value), 9e99):.5E}"
    return str(int(value) if value.is_integer() else value)


class Labels:
    def __init__(self, sheet_like: bool) -> None:
        self._sheet_like = sheet_like
        self._interner = Interner()
        self._distinct = [pl.Series([], dtype=pl.String)]
        self._codes = Growing(np.int32)
        self._blank_codes: list[int] = []
        self._integer = True

    def add(self, values: pl.Series) -> Mask | None:
        """Take a batch. Returns which values are blank, if any may be."""
        if values.dtype == pl.Object:
            values = as_text(values, False)
        codes, new = self._interner.add(values)
        self._codes.add(codes)
        if len(new):
            texts = as_text(new, self._sheet_like)
            self._distinct.append(texts)
            blank = (texts == "").arg_true().to_numpy()
            self._blank_codes += (blank + (self._interner.count - len(new))).tolist()
            self._integer &= new.dtype.is_numeric() or len(blank) == len(new)
        return np.isin(codes, self._blank_codes) if self._blank_codes else None

    def finish(self) -> list[Fault]:
        self.codes = self._codes.array
        self.texts = texts = pl.concat(self._distinct, rechunk=True)
        null_words = texts.is_in(_NULL_WORDS)
        if null_words.any():
            others = texts.filter(~null_words & (texts != ""))
            if len(others) and others.str.contains(r"^[0-9]+(\.0)?$").all():
                self.texts = texts = texts.set(null_words, "")
        checks = {why: texts.str.contains(pattern) for pattern, why in _COMPLAINTS.items()}
        too_long = f"is longer than {MAX_ID_LENGTH:,} characters"
        checks[too_long] = texts.str.len_chars() > MAX_ID_LENGTH
        faults = []
        for complaint, failing in checks.items():
            if (mask := self.where(failing)) is not None:
                rows = np.flatnonzero(mask)
                faults.append(Fault(rows, texts.gather(self.codes[rows]), complaint))
        return faults

    def where(self, of_distinct: pl.Series) -> Mask | None:
        """Which rows hold one of these distinct values; None if none does."""
        return of_distinct.to_numpy()[self.codes] if of_distinct.any() else None

    def blank(self) -> Mask | None:
        return self.where(self.texts == "")

    def ids(self, kept: Mask | None) -> tuple[Ids, NDArray[np.int32]]:
        """The ids of the rows kept, and each such row's number. Uses up `codes`."""
        codes = self.codes if kept is None else self.codes[kept]
        used = (self.texts != "").to_numpy(writable=True)
        if kept is not None:
            seen = np.zeros(len(used), bool)
            seen[codes] = True
            used &= seen
        positions = np.flatnonzero(used)
        positions = positions[self.texts.gather(positions).arg_sort().to_numpy()]
        texts = self.texts.gather(positions)
        if texts.str.contains(r"^[0-9]+,0$").all():
            texts = texts.str.replace(",", ".", literal=True)
        ids, places = Ids.intern(texts.to_list())
        ids.integer = self._integer and bool(texts.str.contains("^-?[0-9]+$").all())
        numbers = np.full(len(used), -1, np.int32)
        numbers[positions] = places
        return ids, renumber(codes, numbers)
