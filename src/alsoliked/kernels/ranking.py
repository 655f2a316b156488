"""The scoring kernel: add up rows of a table for each history and keep the best items."""

from typing import NamedTuple

import numpy as np

from alsoliked.kernels.arrays import CSR, Array
from alsoliked.kernels.jit import lean_kernel, step
from alsoliked.kernels.lanes import aligned_zeros
from alsoliked.kernels.lists import Lists
from alsoliked.kernels.pairs import add_row, prefetch_next, prefetch_row
from alsoliked.kernels.selection import keep_best, key_buffer
from alsoliked.kernels.views import viewed

# Scanning scores is vectorised, so listing the touched pays only in a far wider catalogue.
SPARSE_FACTOR = 8
LOOK_AHEAD = 4


class Workspace(NamedTuple):
    """Working space for one thread, which the kernel leaves as it found it."""

    floats: Array
    integers: Array
    keys: Array

    @classmethod
    def of(cls, width: int) -> "Workspace":
        integers = np.tile(np.arange(width + 1, dtype=np.int32), (2, 1))
        return cls(aligned_zeros(3, width + 1), integers, key_buffer(width))


@lean_kernel
def rank_by_table(
    query_starts: Array,
    query_rows: Array,
    query_weights: Array,
    own_starts: Array,
    own_items: Array,
    own_flags: Array,
    barred_flags: int,
    allowed: Array,
    table_starts: Array,
    table_items: Array,
    table_values: Array,
    average: int,
    floats: Array,
    integers: Array,
    keys: Array,
    best: Array,
    best_scores: Array,
    counts: Array,
) -> None:
    """For each query, score items as the sum of weight x table row, and keep the best positive.

    `average` is 0 for the sum, 1 to divide by the table's values, 2 to divide by the weights.
    Left out: a history's own items that have a barred flag, and any not `allowed` (if it is given).
    Arrays come one by one because that makes a call from Python quicker than tuples do.
    """
    totals, divisors, listed = floats[0][:-1], floats[1], floats[2]
    everyone, touched = integers[0], integers[1]
    table, best_bits = CSR(table_starts, table_items, table_values), viewed(best_scores, np.int32)
    for query in range(len(counts)):
        rows = query_rows[query_starts[query] : query_starts[query + 1]]
        weights = query_weights[query_starts[query] : query_starts[query + 1]]
        prefetch_next(query, query_starts, query_rows, table_starts, table_items, table_values)
        steps = accumulate(rows, weights, table, average, totals, divisors)
        for entry in range(own_starts[query], own_starts[query + 1]):
            if own_flags[entry] & barred_flags:
                totals[own_items[entry]] = 0
        sparse = average > 0 or steps * SPARSE_FACTOR < len(totals)
        if sparse:
            count, labels, scores = (
                move_touched(rows, table, totals, touched, listed),
                touched,
                listed,
            )
            if average:
                divide(rows, table, divisors, touched[:count], listed)
            if len(allowed):
                for place in range(count):
                    listed[place] *= allowed[np.uint32(touched[place])]
        else:
            count, labels, scores = len(totals), everyone, totals
            for item in range(len(allowed)):
                totals[item] = totals[item] if allowed[item] else np.float32(0)
        bits = viewed(scores, np.int32)
        counts[query] = keep_best(bits, labels, count, keys, best[query], best_bits[query])
        for item in range(0 if sparse else count):
            totals[item] = 0


@step
def accumulate(
    rows: Array, weights: Array, table: CSR, average: int, totals: Array, divisors: Array
) -> int:
    starts, items, values = table
    steps, last = 0, len(rows) - 1
    for entry in range(len(rows)):
        row = np.uint32(rows[entry])
        steps += starts[row + 1] - starts[row]
        if entry < LOOK_AHEAD:
            # Not the literal True, for which the step would be compiled once more.
            prefetch_row(starts, items, values, row, np.bool_(True))
    for entry in range(len(rows)):
        row, weight = np.uint32(rows[entry]), weights[entry]
        start, stop = np.uint64(starts[row]), np.uint64(starts[row + 1])
        soon = starts[np.uint32(rows[entry + LOOK_AHEAD if entry + LOOK_AHEAD < last else last])]
        add_row(totals, items, values, start, stop if weight else start, weight, soon)
        if average:
            for place in range(start, stop):
                divisors[items[place]] += values[place] if average == 1 else weight
    return steps


@step
def move_touched(rows: Array, table: CSR, totals: Array, touched: Array, listed: Array) -> int:
    """Pack the totals that are not zero side by side, and clear them."""
    starts, items, _ = table
    bits, listed_bits, count = viewed(totals, np.int32), viewed(listed, np.int32), np.uint64(0)
    for row in rows:
        for place in range(np.uint64(starts[row]), np.uint64(starts[row + 1])):
            item = items[place]
            total, bits[item] = bits[item], 0
            touched[count], listed_bits[count] = item, total
            count += np.uint64(total != 0)
    return np.int64(count)  # type: ignore[return-value]


@step
def divide(rows: Array, table: CSR, divisors: Array, touched: Array, listed: Array) -> None:
    for place in range(len(touched)):
        listed[place] /= divisors[touched[place]]
    for row in rows:
        for item in table.columns[table.starts[row] : table.starts[row + 1]]:
            divisors[item] = 0


def best_of_each(scores: Array, best: Array, best_scores: Array, counts: Array) -> None:
    """Keep the best positive scores in each row of a dense float32 array."""
    height, width = scores.shape
    starts, labels = np.arange(height + 1) * width, np.arange(width, dtype=np.int32)
    _best_of_rows(starts, labels, scores.reshape(-1), key_buffer(width), best, best_scores, counts)


def best_of_rows(rows: CSR, lists: Lists) -> None:
    """The same for a sparse matrix."""
    _best_of_rows(*rows, key_buffer(rows.sizes.max(initial=0)), *lists)


@lean_kernel
def _best_of_rows(
    starts: Array,
    labels: Array,
    scores: Array,
    keys: Array,
    best: Array,
    best_scores: Array,
    counts: Array,
) -> None:
    """`labels` has one for each score, or one row for all."""
    bits, best_bits = viewed(scores, np.int32), viewed(best_scores, np.int32)
    for row in range(len(counts)):
        first, count = starts[row], starts[row + 1] - starts[row]
        own = labels[first if len(labels) == len(scores) else 0 :]
        counts[row] = keep_best(bits[first:], own, count, keys, best[row], best_bits[row])
