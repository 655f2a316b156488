"""A column of times, as seconds since 1970. A time with no zone is taken as UTC."""

import math
import re

import numpy as np
import polars as pl
from numpy.typing import NDArray

from alsoliked.files.columns.interning import Fault, Growing
from alsoliked.files.columns.numbers import BLANK_WORDS, readings
from alsoliked.files.formats.table import NAN_TEXT, as_strings
from alsoliked.files.options import ReadOptions
from alsoliked.kernels.arrays import Array, Mask

CLOCK = re.compile(r"\d{1,2}:\d\d(?P<seconds>:\d\d(?P<part>\.\d+)?)?(?P<half> ?[AaPp][Mm])?")
_DATE = re.compile(
    r"(?P<weekday>(?:mon|tue|wed|thu|fri|sat|sun)[a-z]*,? )?"
    r"(?P<a>\d{1,4}|[a-z]{3,9})(?P<ab>[-/. ]+)(?P<b>\d{1,2}|[a-z]{3,9})(?P<bc>[-/., ]+)"
    r"(?P<c>\d{1,4})"
    rf"(?:(?P<gap>T|,? +(?:at )?){CLOCK.pattern}"
    r"(?P<named> ?(?:Z|UTC|GMT))?(?P<offset> ?[+-]\d\d(?::?\d\d)?)?)?",
    re.IGNORECASE,
)
_DAY = 86_400
_SERIAL_OF_1970 = 25_569
# Spreadsheet days from 1954 to 2119. As seconds, all would fall on the first day of 1970.
_SERIALS = (20_000, 80_000)
_YEAR_1000, _YEAR_3001 = -30_610_224_000, 32_535_216_000
_MAX_SHAPES = 200
_ORDERS = ("day-first", "month-first")


def looks_like_a_date(text: str) -> bool:
    return bool(formats_of(text))


def is_date(text: str) -> bool:
    formats = formats_of(text).values()
    return any(not np.isnan(_parse(pl.Series([text]), format)[0]) for format in formats)


def formats_of(text: str) -> dict[str | None, str]:
    """The strptime format for dates written like this one, or one for each possible order."""
    if compact := re.fullmatch(r"\d{8}T\d{6}(Z?)", text):
        return {None: f"%Y%m%dT%H%M%S{compact[1]}"}
    if len(text) > 80 or not (found := _DATE.fullmatch(text)):
        return {}
    a, b, c = found["a"], found["b"], found["c"]
    year = "%Y" if len(c) == 4 else "%y"
    fields: dict[str | None, tuple[str, str, str]]
    if len(a) == 4 and a.isdigit():
        fields = {None: ("%Y", "%m" if b.isdigit() else "%B", "%d")}
    elif len(c) not in (2, 4) or (a.isalpha() and b.isalpha()):
        return {}
    elif a.isalpha() or b.isalpha():
        fields = {None: ("%B", "%d", year) if a.isalpha() else ("%d", "%B", year)}
    else:
        fields = {"day-first": ("%d", "%m", year), "month-first": ("%m", "%d", year)}
    before, after = re.sub("[A-Za-z]+", "%A", found["weekday"] or ""), ""
    if found["gap"]:
        after = found["gap"] + ("%I:%M" if found["half"] else "%H:%M")
        after += (":%S" if found["seconds"] else "") + ("%.f" if found["part"] else "")
        after += re.sub("[A-Za-z]+", "%p", found["half"] or "") + (found["named"] or "")
        after += re.sub("[^ ]+", "%#z", found["offset"] or "")
    return {
        order: f"{before}{first}{found['ab']}{second}{found['bc']}{third}{after}"
        for order, (first, second, third) in fields.items()
    }


def _seconds(moments: pl.Series) -> NDArray[np.float64]:
    return np.asarray(moments.dt.epoch("us").cast(pl.Float64).fill_null(math.nan).to_numpy() / 1e6)


def _parse(texts: pl.Series, format: str) -> NDArray[np.float64]:
    seconds = _seconds(texts.str.to_datetime(format, time_unit="us", strict=False, cache=False))
    # %Y would take the 24 of 1/2/24 for the year 24.
    seconds[seconds < _YEAR_1000] = math.nan
    return seconds


class Times:
    """`orders` gathers which of day and month comes first, across all the files of one read."""

    def __init__(self, options: ReadOptions, orders: list[str]) -> None:
        self._unit = options.time_unit
        self._orders = orders
        self._seconds = Growing(np.float64)
        self._counted = Growing(bool)
        self._unsettled: list[tuple[Array, pl.Series, dict[str | None, Array]]] = []
        self._faults: list[Fault] = []

    def add(self, values: pl.Series) -> None:
        counted = np.zeros(len(values), bool)
        seconds: Array | None
        if values.dtype in (pl.Date, pl.Datetime):
            seconds = _seconds(values)
        elif (seconds := self._all_alike(values)) is None:
            values = values if values.dtype.is_numeric() else as_strings(values)
            numbers = values.cast(pl.Float64, strict=False)
            seconds = numbers.fill_null(math.nan).to_numpy(writable=True)
            counted = ~np.isnan(seconds)
            rest = numbers.is_null() & values.is_not_null()
            if rest.any():
                texts = values if rest.all() else values.filter(rest)
                self._add_texts(texts, np.flatnonzero(rest.to_numpy()), seconds, counted)
        self._seconds.add(seconds)
        self._counted.add(counted)

    def _all_alike(self, values: pl.Series) -> Array | None:
        """The common case in one pass: every value is a date in the one format of the first."""
        if values.dtype != pl.String or (blanks := values.null_count()) == len(values):
            return None
        formats = formats_of(values[values.is_not_null().arg_max() or 0])
        if (format := formats.get(None) or formats.get(next(iter(self._orders), None))) is None:
            return None
        seconds = _parse(values, format)
        return None if np.count_nonzero(np.isnan(seconds)) > blanks else seconds

    def _add_texts(self, texts: pl.Series, rows: Array, seconds: Array, counted: Array) -> None:
        # Nearly always the first value's format fits all; only the rest are sorted by shape.
        texts = texts.str.strip_chars()
        failed = self._add_alike(texts, rows, seconds)
        if not failed.any():
            return
        left = pl.DataFrame({"text": texts, "row": rows}).filter(failed)
        text = pl.col("text").str.replace_all(r"\s+", " ").str.replace(r"(:\d\d),(\d)", "$1.$2")
        text = text.str.replace(r"(\d)(st|nd|rd|th)\b", "$1").str.replace(r"\bSept\b", "Sep")
        blank = pl.col("text").str.to_lowercase().is_in([*BLANK_WORDS, "nat", NAN_TEXT.lower()])
        left = left.filter(~blank & ~pl.col("text").str.starts_with("0000-00-00"))
        shape = text.str.replace_all(r"\d{3,}", "#").str.replace_all(r"\d\d?", "9")
        left = left.with_columns(text, shape=shape.str.replace_all("[A-Za-z]{3,}", "a"))
        for number, (_, alike) in enumerate(left.group_by("shape", maintain_order=True)):
            texts, rows = alike["text"], alike["row"].to_numpy()
            if number >= _MAX_SHAPES:
                failed = np.ones(len(rows), bool)
            elif readings(texts[0]):
                found = [min(readings(text).values(), default=math.nan) for text in texts]
                seconds[rows], counted[rows] = found, True
                failed = np.isnan(found)
            else:
                failed = self._add_alike(texts, rows, seconds)
            if failed.any():
                kind = (
                    f"{self._orders[0]} "
                    if self._orders and None not in formats_of(texts[0])
                    else ""
                )
                complaint = f"is not a {kind}date or time"
                self._faults.append(
                    Fault(rows[failed] + self._seconds.length, texts.filter(failed), complaint)
                )

    def _add_alike(self, texts: pl.Series, rows: Array, seconds: Array) -> Array:
        """Read all in the format of the first. Returns which do not fit it."""
        formats = formats_of(texts[0])
        if len(formats) > 1 and self._orders:
            formats = {None: formats[self._orders[0]]}
        if not formats:
            return np.ones(len(rows), bool)
        parsed = {order: _parse(texts, format) for order, format in formats.items()}
        if None in parsed:
            seconds[rows] = parsed[None]
            return np.isnan(parsed[None])
        by_day, by_month = (parsed[order] for order in _ORDERS)
        only_day, only_month = (
            int((~np.isnan(one) & np.isnan(other)).sum())
            for one, other in ((by_day, by_month), (by_month, by_day))
        )
        if only_day or only_month:
            self._orders.append(_ORDERS[only_month > only_day])
            return self._add_alike(texts, rows, seconds)
        seconds[rows] = by_day
        if (open_ := ~np.isnan(by_day) & (by_day != by_month)).any():
            both: dict[str | None, Array] = {order: parsed[order][open_] for order in _ORDERS}
            self._unsettled.append((rows[open_] + self._seconds.length, texts.filter(open_), both))
        return np.isnan(by_day)

    def finish(self, kept: Mask | None) -> list[Fault]:
        self.values: NDArray[np.float64] = self._seconds.array
        for rows, texts, both in self._unsettled:
            # No country writes the month first with dots.
            if self._orders or texts.str.contains(r"^\d+\.").all():
                self.values[rows] = both[(self._orders or _ORDERS)[0]]
            else:
                fix = "Pass --date-order day-first or month-first."
                self._faults.append(Fault(rows, texts, "could be day-first or month-first", fix))
        counted = self._counted.array if kept is None else self._counted.array & kept
        if counted.any():
            numbers = self.values if counted.all() else self.values[counted]
            seconds = self._from_numbers(numbers)
            if (wild := (seconds < _YEAR_1000) | (seconds > _YEAR_3001)).any():
                rows = np.flatnonzero(counted)[wild]
                shown = pl.Series([f"{number:.15g}" for number in numbers[wild]])
                self._faults.append(Fault(rows, shown, "is not a date or time"))
            if seconds is not self.values:
                self.values[counted] = seconds
        return self._faults

    def _from_numbers(self, numbers: Array) -> Array:
        # Exports write 0 for no time, which says nothing of the unit.
        lowest = np.fmin.reduce(numbers, where=numbers != 0, initial=np.inf)
        highest = np.fmax.reduce(numbers, initial=-np.inf)
        if self._unit == "seconds":
            return numbers
        if self._unit == "milliseconds":
            return numbers / 1000
        if self._unit == "serial" or _SERIALS[0] <= lowest <= highest < _SERIALS[1]:
            return np.where(numbers == 0, np.nan, np.round((numbers - _SERIAL_OF_1970) * _DAY, 3))
        if 1900 <= lowest <= highest <= 2100 and not (numbers % 1).any():
            years = (np.nan_to_num(numbers).astype(np.int64) - 1970).astype("datetime64[Y]")
            return np.where(numbers == 0, np.nan, years.astype("datetime64[s]").astype(np.int64))
        # 20240315, then with the hour, minute and second. Ten such digits are also an epoch from
        # 2030 on, but only one of those in a hundred spells a date.
        for scale in (1, 100, 10_000, 1_000_000):
            if 19_000_101 * scale <= lowest <= highest < 21_000_101 * scale:
                digits = pl.Series(numbers).cast(pl.Int64, strict=False) * (1_000_000 // scale)
                seconds = _parse(digits.cast(pl.String), "%Y%m%d%H%M%S")
                misspelt = np.isnan(seconds) & (numbers != 0)
                if 2 * np.count_nonzero(misspelt) < np.count_nonzero(numbers):
                    return np.where(misspelt, np.inf, seconds)
        # Seconds this large would be past the year 5000: they are milli-, micro- or nanoseconds.
        for _ in range(3):
            if max(highest, -lowest) >= 1e11:
                numbers = np.where(np.abs(numbers) >= 1e11, numbers / 1000, numbers)
                highest, lowest = highest / 1000, lowest / 1000
        return numbers
