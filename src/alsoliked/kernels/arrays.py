"""The array types that kernels share."""

from collections.abc import Iterator
from typing import Any, NamedTuple, TypeAlias

import numpy as np
from numpy.typing import NDArray

Array: TypeAlias = NDArray[Any]
Mask: TypeAlias = NDArray[np.bool_]


class CSR(NamedTuple):
    """A sparse matrix: row r holds `columns[starts[r]:starts[r + 1]]` and the same `values`."""

    starts: NDArray[np.int64]
    columns: NDArray[np.int32]
    values: NDArray[np.float32]

    @property
    def height(self) -> int:
        return len(self.starts) - 1

    @property
    def sizes(self) -> NDArray[np.int64]:
        return self.starts[1:] - self.starts[:-1]

    def row(self, number: int) -> tuple[NDArray[np.int32], NDArray[np.float32]]:
        span = slice(self.starts[number], self.starts[number + 1])
        return self.columns[span], self.values[span]

    def part(self, start: int, stop: int) -> "CSR":
        """Some neighbouring rows, without a copy of their entries."""
        starts = self.starts[start : stop + 1]
        span = slice(starts[0], starts[-1])
        return CSR(starts - span.start, self.columns[span], self.values[span])

    @property
    def ranks(self) -> NDArray[np.int32]:
        """Each entry's place in its row, from 0."""
        # Wrapping round in int32 cancels out in the difference.
        first = self.per_entry(self.starts[:-1].astype(np.int32))
        return np.subtract(np.arange(len(first), dtype=np.int32), first, out=first)

    def per_entry(self, per_row: Array) -> Array:
        """Repeat one value a row so that it lines up with `values`."""
        return per_row.repeat(self.sizes)

    def with_values(self, values: Array) -> "CSR":
        return self._replace(values=values.astype(np.float32, copy=False))


def starts_of(sizes: Array) -> NDArray[np.int64]:
    starts = np.zeros(len(sizes) + 1, np.int64)
    np.add.accumulate(sizes, dtype=np.int64, out=starts[1:])
    return starts


def most_reached(queries: CSR, starts: Array, width: int) -> Array:
    """For each query, the most columns that the rows it names can hold between them."""
    ends = starts_of(starts[queries.columns + 1] - starts[queries.columns])[queries.starts]
    return np.asarray(np.minimum(ends[1:] - ends[:-1], width))


def spans(sizes: Array, most: int) -> Iterator[tuple[int, int]]:
    """Runs of neighbouring rows whose sizes add up to at most `most`, or else of one row."""
    ends, start = sizes.cumsum(), 0
    while start < len(ends):
        stop = max(start + 1, int(ends.searchsorted(ends[start] - sizes[start] + most, "right")))
        yield start, stop
        start = stop


def narrowed(columns: Array, width: int) -> Array:
    """Column numbers in the fewest unsigned bits, for inner loops that wait on memory."""
    return columns.astype(np.uint16, copy=False) if width <= 2**16 else columns.view(np.uint32)
