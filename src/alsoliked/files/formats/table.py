"""The one shape that every source takes before its columns are given a meaning."""

from collections import deque
from collections.abc import Callable, Iterable, Iterator, Sequence
from concurrent.futures import Future, ThreadPoolExecutor
from dataclasses import dataclass, field
from itertools import chain, islice
from typing import TypeVar

import numpy as np
import polars as pl
from numpy.typing import NDArray

from alsoliked.errors import InputError
from alsoliked.files.limits import MAX_COLUMNS

T = TypeVar("T")
U = TypeVar("U")

SAMPLE_ROWS = 1_000
_BLOCKS_AHEAD = 2
# Control codes that say what a value was before it became text. The first also stands between
# the values of a list that is read as one cell.
MARKS = LIST_MARK, NAN_MARK, INEXACT_MARK, INFINITE_MARK = "\x1e\x1d\x1c\x1f"
NAN_TEXT = f"{NAN_MARK}NaN"


@dataclass
class Batch:
    """Some rows of a table, with at least the columns that were asked for."""

    frame: pl.DataFrame
    places: int | NDArray[np.int64]
    """The line, row or document that each row came from; if they run on, just the first."""
    broken: dict[int, str] = field(default_factory=dict)
    """Why a place could not be split into cells."""

    def place_of_each(self) -> NDArray[np.int64]:
        places = self.places
        return np.arange(len(self.frame)) + places if isinstance(places, int) else places


@dataclass
class Table:
    name: str
    columns: list[str]
    peek: Callable[[str], pl.Series]
    """The first values of a column."""
    read: Callable[[Sequence[str], bool], Iterator[Batch]]
    """Called once, with the columns wanted and whether a list gives a row for each value."""
    form: dict[str, str]
    unit: str = "row"
    named: bool = True
    """Without names, the columns are called 1, 2, 3 and so on."""
    sheet_like: bool = False
    """Saved from a spreadsheet or typed: it may have a totals row or escaped formulas."""
    nan_is_blank: bool = False
    lists: dict[str, str] = field(default_factory=dict)
    """For a column inside a list, the path of the innermost list."""
    aliases: dict[str, str] = field(default_factory=dict)
    """Other names for some columns."""
    samples: dict[str, list[str]] = field(default_factory=dict)
    """The first values of the columns that have been looked into, as text."""

    def at(self, place: int) -> str:
        return f"{self.name}, {self.unit} {place}"

    def label(self, column: str) -> str:
        return f"column {column}" if column.isdigit() else column


def column_names(header: Sequence[object], width: int, source: str) -> list[str]:
    """Distinct names. A column with none goes by its position; a repeated name gains it."""
    if width > MAX_COLUMNS:
        raise InputError(f"{source} has {width:,} columns. The limit is {MAX_COLUMNS:,}.")
    names: dict[str, None] = {}
    for position in range(width):
        cell = header[position] if position < len(header) else None
        name = " ".join(str("" if cell is None else cell).split()) or str(position + 1)
        while name in names:
            name = f"{name} ({position + 1})"
        names[name] = None
    return list(names)


def as_strings(values: pl.Series) -> pl.Series:
    """A column of any type as text."""
    if values.dtype == pl.Binary:
        return values.bin.encode("hex")
    if values.dtype in (pl.Object, pl.Duration) or values.dtype.is_nested():
        texts = [None if value is None else str(value) for value in values.to_list()]
        return pl.Series(texts, dtype=pl.String)
    return values.cast(pl.String)


def in_lists(values: Iterable[T], size: int) -> Iterator[list[T]]:
    rest = iter(values)
    while part := list(islice(rest, size)):
        yield part


def with_first(values: Iterator[T]) -> tuple[T | None, Iterator[T]]:
    """The first value, and all the values still."""
    for first in values:
        return first, chain([first], values)
    return None, values


def ahead(parse: Callable[[T], U], blocks: Iterable[T]) -> Iterator[U]:
    """Parse the next blocks while the caller works on this one."""
    with ThreadPoolExecutor(_BLOCKS_AHEAD) as pool:
        pending: deque[Future[U]] = deque()
        for block in blocks:
            pending.append(pool.submit(parse, block))
            if len(pending) > _BLOCKS_AHEAD:
                yield pending.popleft().result()
        while pending:
            yield pending.popleft().result()


def basket_table(name: str, baskets: Iterable[Batch], form: dict[str, str], unit: str) -> Table:
    """From batches whose one column holds a list of items a basket."""

    def read(wanted: Sequence[str], spread: bool) -> Iterator[Batch]:
        for batch in baskets:
            columns = {"basket": batch.place_of_each(), "item": batch.frame.to_series()}
            frame = pl.DataFrame(columns).explode("item")
            frame = frame.filter(pl.col("item").cast(pl.String).str.strip_chars() != "")
            yield Batch(frame, frame["basket"].to_numpy(), batch.broken)

    return Table(name, ["basket", "item"], lambda column: pl.Series([]), read, form, unit)
