"""Products of a sparse matrix with itself and with dense ones."""

import numpy as np

from alsoliked.kernels.arrays import CSR, Array, narrowed
from alsoliked.kernels.jit import kernel, lean_kernel
from alsoliked.kernels.lanes import WIDTH, load, spread, store
from alsoliked.kernels.pairs import add_row, prefetch
from alsoliked.kernels.row_blocks import in_row_blocks
from alsoliked.kernels.threads import in_blocks

LOOK_AHEAD = 4


def lower_gram(rows: CSR, turned: CSR, threads: int | None, onto: Array | None = None) -> Array:
    """The dot product of each row with itself and with every earlier one, added to `onto`."""
    gram = np.zeros((rows.height, rows.height), np.float32) if onto is None else onto
    holders, earlier = narrowed(turned.columns, rows.height), np.empty(len(rows.columns), np.int32)
    _count_earlier(rows.columns, np.zeros(turned.height, np.int32), earlier)

    def work(start: int, stop: int) -> None:
        _lower_gram(*rows, earlier, turned.starts, holders, turned.values, start, stop, gram)

    steps = float(np.square(turned.sizes, dtype=float).sum()) / 2
    in_blocks(work, rows.height, steps, threads, "Counting pairs")
    return gram


@lean_kernel
def _count_earlier(columns: Array, met: Array, earlier: Array) -> None:
    for entry in range(len(columns)):
        earlier[entry] = met[np.uint32(columns[entry])]
        met[np.uint32(columns[entry])] = earlier[entry] + 1


@lean_kernel
def _lower_gram(
    starts: Array,
    columns: Array,
    values: Array,
    earlier: Array,
    their_starts: Array,
    holders: Array,
    their_values: Array,
    start: int,
    stop: int,
    gram: Array,
) -> None:
    """Holders ascend, and `earlier` says how many come before each entry's own row."""
    last = len(columns) - 1
    for row in range(start, stop):
        sums = gram[row]
        for entry in range(starts[row], starts[row + 1]):
            ahead = entry + LOOK_AHEAD if entry + LOOK_AHEAD < last else last
            first, soon = their_starts[columns[entry]], their_starts[columns[ahead]]
            end = first + earlier[entry] + 1
            add_row(sums, holders, their_values, first, end, values[entry], soon)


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
