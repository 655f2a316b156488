"""Products of a sparse matrix with itself and with dense ones."""

from functools import partial

import numpy as np

from alsoliked.kernels.arrays import CSR, Array, narrowed, spans
from alsoliked.kernels.jit import kernel, lean_kernel
from alsoliked.kernels.lanes import WIDTH, load, spread, store
from alsoliked.kernels.pairs import add_row, prefetch
from alsoliked.kernels.row_blocks import in_row_blocks
from alsoliked.kernels.threads import in_blocks

LOOK_AHEAD, PREFETCHED = 4, 256
# Every row reads the columns again, so they are taken a last-level cache's worth at a time.
ENTRIES_IN_CACHE = 2_000_000


def lower_gram(rows: CSR, turned: CSR, threads: int | None, onto: Array | None = None) -> Array:
    """The dot product of each row with itself and with every earlier one, added to `onto`."""
    gram = np.zeros((rows.height, rows.height), np.float32) if onto is None else onto
    holders, earlier = narrowed(turned.columns, rows.height), np.empty(len(rows.columns), np.int32)
    _count_earlier(rows.columns, np.zeros(turned.height, np.int32), earlier)

    turned, cursors = turned._replace(columns=holders), rows.starts[:-1].copy()

    def work(limit: int, start: int, stop: int) -> None:
        _lower_gram(rows, earlier, turned, cursors, limit, start, stop, gram)

    for first, limit in spans(turned.sizes, ENTRIES_IN_CACHE):
        steps = float(np.square(turned.part(first, limit).sizes, dtype=float).sum()) / 2
        in_blocks(partial(work, limit), rows.height, steps, threads, "Counting pairs")
    return gram


@lean_kernel
def _count_earlier(columns: Array, met: Array, earlier: Array) -> None:
    for entry in range(len(columns)):
        earlier[entry] = met[np.uint32(columns[entry])]
        met[np.uint32(columns[entry])] = earlier[entry] + 1


@lean_kernel
def _lower_gram(
    rows: CSR,
    earlier: Array,
    turned: CSR,
    cursors: Array,
    limit: int,
    start: int,
    stop: int,
    gram: Array,
) -> None:
    """Go on from each row's cursor as far as the column `limit`.

    Holders ascend, and `earlier` says how many come before each entry's own row.
    """
    columns, (starts, holders, values), last = rows.columns, turned, len(earlier) - 1
    for row in range(start, stop):
        sums, entry = gram[row], cursors[row]
        while entry < rows.starts[row + 1] and columns[entry] < limit:
            ahead = entry + LOOK_AHEAD if entry + LOOK_AHEAD < last else last
            first, soon = starts[columns[entry]], starts[columns[ahead]]
            length = earlier[ahead] if earlier[ahead] < PREFETCHED else PREFETCHED
            for place in range(soon, soon + length, 16):
                prefetch(holders, place)
                prefetch(values, place)
            end, weight = first + earlier[entry] + 1, rows.values[entry]
            add_row(sums, holders, values, first, end, weight, first + PREFETCHED)
            entry += 1
        cursors[row] = entry


def times(rows: CSR, dense: Array, threads: int | None = 1, product: Array | None = None) -> Array:
    """rows @ dense in float32, into `product` if given."""
    dense = np.ascontiguousarray(dense, np.float32)
    result = np.empty((rows.height, dense.shape[1]), np.float32) if product is None else product

    def work(start: int, stop: int) -> None:
        starts = rows.starts[start : stop + 1]
        _times(starts, rows.columns, rows.values, dense, result[start:stop])

    if threads == 1:
        work(0, rows.height)
    else:
        in_row_blocks(work, rows, dense.shape[1] / 2, threads, "Multiplying")
    return result


@kernel
def _times(starts: Array, columns: Array, values: Array, dense: Array, product: Array) -> None:
    width = dense.shape[1]
    whole = width - width % WIDTH
    for row in range(len(product)):
        for place in range(0, whole, WIDTH):
            store(product, row * width + place, spread(0))
        for place in range(whole, width):
            product[row, place] = 0
        for entry in range(starts[row], starts[row + 1]):
            if entry + 8 * LOOK_AHEAD < len(columns):
                prefetch(dense, columns[entry + 8 * LOOK_AHEAD] * width)
                prefetch(dense, columns[entry + 8 * LOOK_AHEAD] * width + WIDTH)
            value, column = values[entry], np.uint32(columns[entry])
            for place in range(0, whole, WIDTH):
                lanes, at = load(dense, column * width + place), row * width + place
                store(product, at, load(product, at) + spread(value) * lanes)
            for place in range(whole, width):
                product[row, place] += value * dense[column, place]


def quadratic_forms(rows: CSR, square: Array) -> Array:
    """row @ square @ row, for each row."""
    forms = np.empty(rows.height)
    _quadratic_forms(*rows, square, forms)
    return forms


@kernel
def _quadratic_forms(
    starts: Array, columns: Array, values: Array, square: Array, forms: Array
) -> None:
    for row in range(len(forms)):
        total = 0.0
        for entry in range(starts[row], starts[row + 1]):
            line = square[columns[entry]]
            half = 0.5 * values[entry] * line[columns[entry]]
            for other in range(np.uint64(starts[row]), np.uint64(entry)):
                half += values[other] * line[np.uint32(columns[other])]
            total += 2 * half * values[entry]
        forms[row] = total
