"""Regrouping sparse matrices."""

from collections.abc import Callable, Sequence
from typing import Any

import numpy as np

from alsoliked.kernels.arrays import CSR, Array, Mask, spans, starts_of
from alsoliked.kernels.jit import kernel, step
from alsoliked.kernels.pairs import prefetch
from alsoliked.kernels.threads import at_once, usable_cores

SMALLEST_SHARE = 400_000


def grouped(
    row_numbers: Array, columns: Array, values: Array, height: int, threads: int | None = 1
) -> CSR:
    """Entries gathered by row, in the order given. A row number of -1 leaves an entry out.

    With no `values`, every entry gets 0.
    """
    # Input may be read-only; making it always so saves compiling the kernel twice.
    row_numbers, columns = _frozen(row_numbers), _frozen(columns)
    edges = _shares(len(columns), height, threads)

    def move(share: int, cursors: Array, rows: CSR) -> None:
        span = slice(edges[share], edges[share + 1])
        _group(row_numbers[span], columns[span], values[span], cursors, rows.columns, rows.values)

    return _regrouped(row_numbers, edges, height, move)


def transposed(rows: CSR, width: int, threads: int | None = 1, copy: bool = True) -> CSR:
    """The matrix turned, each row in ascending order. A column of -1 is left out.

    Without `copy`, values that are all alike are shared with `rows`.
    """
    value = only_value(rows)
    values = rows.values if value is None else rows.values[:0]
    firsts = np.searchsorted(rows.starts, _shares(len(rows.columns), width, threads))

    def move(share: int, cursors: Array, turned: CSR) -> None:
        span = firsts[share], firsts[share + 1]
        _turn(*span, rows.starts, rows.columns, values, cursors, turned.columns, turned.values)
        if value and copy:
            turned.values[rows.starts[span[0]] : rows.starts[span[1]]] = value

    turned = _regrouped(_frozen(rows.columns), rows.starts[firsts], width, move)
    return turned if copy or value is None else turned.with_values(rows.values[: turned.starts[-1]])


def only_value(rows: CSR) -> float | None:
    """The value that every entry has, if there is one."""
    if not len(rows.values):
        return 1.0
    bits = rows.values.view(np.int32)
    # The first few mostly settle it, and Python is quicker with so few.
    same = len(set(bits[:64].tolist())) == 1 and (len(bits) <= 64 or bits.min() == bits.max())
    return float(rows.values[0]) if same else None


def where(rows: CSR, kept: Mask) -> CSR:
    """Only some of the entries."""
    if np.count_nonzero(kept) == len(kept):
        return rows
    (positions,) = kept.nonzero()
    starts = positions.searchsorted(rows.starts)
    return CSR(starts, rows.columns[positions], rows.values[positions])


def rows_with(rows: CSR, kept: Mask) -> CSR:
    """Only some of the rows, in their order."""
    if kept.all():
        return rows
    return where(rows, rows.per_entry(kept))._replace(starts=starts_of(rows.sizes[kept]))


def positions_of(starts: Array, numbers: Array) -> tuple[Array, Array]:
    """For some rows: their starts once put side by side, and where their entries lie now."""
    sizes = starts[numbers + 1] - starts[numbers]
    packed = starts_of(sizes)
    return packed, (starts[numbers] - packed[:-1]).repeat(sizes) + np.arange(packed[-1])


def taken(rows: CSR, numbers: Array) -> CSR:
    """Only some of the rows, in the order asked."""
    starts, positions = positions_of(rows.starts, numbers)
    return CSR(starts, rows.columns[positions], rows.values[positions])


def stacked(parts: Sequence[CSR]) -> CSR:
    """One matrix under another."""
    if len(parts) == 1:
        return parts[0]
    starts = starts_of(np.concatenate([part.sizes for part in parts]))
    columns = np.concatenate([part.columns for part in parts])
    return CSR(starts, columns, np.concatenate([part.values for part in parts]))


def row_sums(rows: CSR, power: int = 1) -> Array:
    """Each row's sum of values (or of their squares), added in float64."""
    sums = np.empty(rows.height)
    _sum(rows.starts, rows.values, power == 2, sums)
    return sums


def by_rows(operation: np.ufunc, rows: CSR, numbers: Array) -> None:
    """Combine each row's values with its number, in place and with no large temporary array."""
    for start, stop in spans(rows.sizes, SMALLEST_SHARE):
        some = rows.part(start, stop)
        operation(some.values, some.per_entry(numbers[start:stop].astype(np.float32)), some.values)


def _frozen(array: Array) -> Array:
    view = np.ascontiguousarray(array, np.int32).view()
    view.flags.writeable = False
    return view


def _shares(entries: int, height: int, threads: int | None) -> list[int]:
    """Where each thread's share of the entries starts. Each needs a cursor for every row."""
    worthwhile = entries // max(SMALLEST_SHARE, 2 * height)
    count = min(threads or usable_cores(), worthwhile) if worthwhile else 1
    return [entries * share // count for share in range(count + 1)]


def _regrouped(
    row_numbers: Array, edges: Any, height: int, move: Callable[[int, Array, CSR], None]
) -> CSR:
    """A counting sort: count each share's entries in each row, then `move` them into place."""
    count = len(edges) - 1
    sizes = np.zeros((count, height + 1), np.int64)
    at_once(lambda at: _count(row_numbers[edges[at] : edges[at + 1]], sizes[at]), count)
    starts = starts_of(sizes[:, 1:].sum(axis=0))
    cursors = [starts[:-1].copy()]
    for earlier in sizes[:-1]:
        cursors.append(cursors[-1] + earlier[1:])
    rows = CSR(starts, np.empty(starts[-1], np.int32), np.zeros(starts[-1], np.float32))
    at_once(lambda share: move(share, cursors[share], rows), count)
    return rows


@kernel
def _count(row_numbers: Array, sizes: Array) -> None:
    for entry in range(len(row_numbers)):
        sizes[np.uint32(row_numbers[entry] + 1)] += 1


@kernel
def _group(
    row_numbers: Array,
    columns: Array,
    values: Array,
    cursors: Array,
    new_columns: Array,
    new_values: Array,
) -> None:
    for entry in range(len(row_numbers)):
        row = row_numbers[entry]
        if row >= 0:
            place = np.uint64(cursors[row])
            cursors[row] += 1
            _put(new_columns, new_values, place, columns[entry], values, entry)


@kernel
def _turn(
    first: int,
    last: int,
    starts: Array,
    columns: Array,
    values: Array,
    cursors: Array,
    new_columns: Array,
    new_values: Array,
) -> None:
    for row in range(first, last):
        for entry in range(np.uint64(starts[row]), np.uint64(starts[row + 1])):
            column = columns[entry]
            if column >= 0:
                place = np.uint64(cursors[column])
                cursors[column] += 1
                _put(new_columns, new_values, place, row, values, entry)


@step
def _put(
    columns: Array, values: Array, place: np.uint64, column: int, given: Array, entry: int
) -> None:
    # Thousands of rows grow at once, too many for the processor to foresee.
    prefetch(columns, place + np.uint64(16))
    columns[place] = column
    if len(given):
        prefetch(values, place + np.uint64(16))
        values[place] = given[entry]


@kernel
def _sum(starts: Array, values: Array, squared: bool, sums: Array) -> None:
    for row in range(len(sums)):
        total = 0.0
        for entry in range(np.uint64(starts[row]), np.uint64(starts[row + 1])):
            value = np.float64(values[entry])
            total += value * value if squared else value
        sums[row] = total
