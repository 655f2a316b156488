"""What the first values of a column show of it."""

import re
from collections import defaultdict
from collections.abc import Callable

import polars as pl

from alsoliked.files.columns.numbers import BLANK_WORDS, looks_numeric
from alsoliked.files.columns.times import is_date, looks_like_a_date
from alsoliked.files.formats.headers import FIGURE
from alsoliked.files.formats.table import Table, as_strings

# Above this, an unnamed number is more likely a time (1973 onwards) than an amount.
_EPOCH_FROM = 1e8


def filled(table: Table, column: str) -> list[str]:
    """The first values of a column that are not blank, as text."""
    if column not in table.samples:
        texts = map(str.strip, as_strings(table.peek(column).drop_nulls().head(200)).to_list())
        table.samples[column] = [text for text in texts if text.lower() not in BLANK_WORDS]
    return table.samples[column]


def holds(table: Table, column: str, test: Callable[[str], object]) -> bool:
    """Whether there are values, and all pass a test."""
    texts = filled(table, column)
    return bool(texts) and all(map(test, texts))


def mostly(table: Table, column: str, test: Callable[[str], object]) -> bool:
    """For a column whose name is known, so that a bad cell is reported and does not hide it."""
    texts = filled(table, column)
    return 2 * sum(bool(test(text)) for text in texts) > len(texts)


def holds_dates(table: Table, column: str) -> bool:
    """Surer than `kind_of`: an id such as TEE-10-20 is shaped like a date."""
    texts = filled(table, column)[:20]
    return bool(texts) and 2 * sum(map(looks_like_a_date, texts)) > len(texts) and is_date(texts[0])


def kind_of(table: Table, column: str) -> str:
    """What most of a column's first values are: numbers, epochs, dates, words, or blank."""
    texts = filled(table, column)
    if not texts:
        return "blank"
    if 2 * sum(not text.isdigit() and looks_like_a_date(text) for text in texts) >= len(texts):
        return "dates"
    if 2 * sum(bool(FIGURE.fullmatch(text)) or looks_numeric(text) for text in texts) < len(texts):
        return "words"
    large = pl.Series(texts).cast(pl.Float64, strict=False) >= _EPOCH_FROM
    return "epochs" if 2 * large.sum() > len(texts) else "numbers"


def grouped(table: Table, column: str, by: str) -> list[list[str]]:
    """The column's first values, blanks included, for each value of another."""
    keys, values = (as_strings(table.peek(name)).fill_null("") for name in (by, column))
    groups = defaultdict(list)
    # Columns at different depths of a document do not line up.
    if len(keys) == len(values):
        for key, value in zip(keys.str.strip_chars(), values.str.strip_chars(), strict=True):
            groups[key].append(value)
    return [group for key, group in groups.items() if key]


def describes(table: Table, column: str, other: str) -> bool:
    """Whether a value of `other` recurs, and each has one value of the column, or blanks."""
    groups = [group for group in grouped(table, column, other) if len(group) > 1]
    return bool(groups) and all(len(set(group) - {""}) <= 1 for group in groups)


def is_shared(table: Table, column: str, other: str) -> bool:
    """Whether some value of the column goes with several values of `other`."""
    return any(len(set(group) - {""}) > 1 for group in grouped(table, other, column))


def list_separator(cells: list[str], marks: str) -> str | None:
    """The mark at which cells split into names that also turn up in other cells."""
    distinct = set(cells)
    for mark in marks:
        parts = [{part.strip() for part in cell.split(mark)} for cell in distinct]
        alone = {cell for cell in distinct if mark not in cell}
        several = [names for names in parts if len(names) > 1]
        names = [name for some in several for name in some]
        # In `Heat, The` and `Fly, The` only one part recurs, and never on its own.
        recurring = {name for name in names if name in alone or names.count(name) > 1}
        if recurring & alone or any(len(some & recurring) > 1 for some in several):
            return mark
        if several and all(re.fullmatch(r"[^\s,;|]*\d[^\s,;|]*", name) for name in names):
            return mark
    return None
