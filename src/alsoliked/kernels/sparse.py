"""Regrouping sparse matrices."""

from collections.abc import Sequence

import numpy as np

from alsoliked.kernels.arrays import Array, Mask, Rows, starts_of
from alsoliked.kernels.jit import kernel, step
from alsoliked.kernels.pairs import prefetch


def grouped(row_numbers: Array, columns: Array, values: Array, height: int) -> Rows:
    """Entries gathered by row, in the order given. A row number of -1 leaves an entry out.

    With no `values`, every entry gets 0.
    """
    # Input may be read-only; making it always so saves compiling the kernel twice.
    row_numbers, columns = _frozen(row_numbers), _frozen(columns)
    rows = _room_for(row_numbers, height)
    _group(row_numbers, columns, values, rows.starts.copy(), rows.columns, rows.values)
    return rows


def transposed(rows: Rows, width: int) -> Rows:
    """The matrix turned, each row in ascending order. A column of -1 is left out."""
    turned = _room_for(_frozen(rows.columns), width)
    values = rows.values
    if (value := only_value(rows)) is not None:
        values = values[:0]
        if value:
            turned.values.fill(value)
    _turn(rows.starts, rows.columns, values, turned.starts.copy(), turned.columns, turned.values)
    return turned


def only_value(rows: Rows) -> float | None:
    """The value that every entry has, if there is one."""
    if not len(rows.values):
        return 1.0
    bits = rows.values.view(np.int32)
    same = (bits[:64] == bits[0]).all() and bits.min() == bits.max()
    return float(rows.values[0]) if same else None


def where(rows: Rows, kept: Mask) -> Rows:
    """Only some of the entries."""
    if kept.all():
        return rows
    positions = np.flatnonzero(kept)
    starts = np.searchsorted(positions, rows.starts)
    return Rows(starts, rows.columns[positions], rows.values[positions])


def positions_of(starts: Array, numbers: Array) -> tuple[Array, Array]:
    """For some rows: their starts once put side by side, and where their entries lie now."""
    sizes = starts[numbers + 1] - starts[numbers]
    packed = starts_of(sizes)
    return packed, np.repeat(starts[numbers] - packed[:-1], sizes) + np.arange(packed[-1])


def taken(rows: Rows, numbers: Array) -> Rows:
    """Only some of the rows, in the order asked."""
    starts, positions = positions_of(rows.starts, numbers)
    return Rows(starts, rows.columns[positions], rows.values[positions])


def stacked(parts: Sequence[Rows]) -> Rows:
    """One matrix under another."""
    if len(parts) == 1:
        return parts[0]
    starts = starts_of(np.concatenate([part.sizes for part in parts]))
    columns = np.concatenate([part.columns for part in parts])
    return Rows(starts, columns, np.concatenate([part.values for part in parts]))


def row_sums(rows: Rows, power: int = 1) -> Array:
    """Each row's sum of values (or of their squares), added in float64."""
    sums = np.empty(rows.height)
    _sum(rows.starts, rows.values, power == 2, sums)
    return sums


def _frozen(array: Array) -> Array:
    view = np.ascontiguousarray(array, np.int32).view()
    view.flags.writeable = False
    return view


def _room_for(row_numbers: Array, height: int) -> Rows:
    sizes = np.zeros(height + 1, np.int64)
    _count(row_numbers, sizes)
    starts = starts_of(sizes[1:])
    return Rows(starts, np.empty(starts[-1], np.int32), np.zeros(starts[-1], np.float32))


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
    starts: Array,
    columns: Array,
    values: Array,
    cursors: Array,
    new_columns: Array,
    new_values: Array,
) -> None:
    for row in range(len(starts) - 1):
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
