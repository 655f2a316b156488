"""Whole scores in double precision, for lists that must go past what a pruned table offers."""

import numpy as np

from alsoliked.kernels.arrays import Array, Rows
from alsoliked.kernels.jit import lean_kernel, step


@lean_kernel
def totals_among(
    queries: Rows,
    table: Rows,
    average: int,
    places: Array,
    room: Array,
    found: Array,
    floors: Array,
) -> None:
    """Score as `rank_by_table` does, into column `places[item]` of `found` where that is not -1.

    `floors` gets each query's lowest positive score of any item. `room` is two rows of zeros.
    """
    totals, divisors = room[0], room[1]
    for query in range(len(floors)):
        first, last, steps = queries.starts[query], queries.starts[query + 1], 0
        for entry in range(first, last):
            row, weight = queries.columns[entry], queries.values[entry]
            start, stop = np.uint64(table.starts[row]), np.uint64(table.starts[row + 1])
            steps += table.starts[row + 1] - table.starts[row]
            for at in range(start, stop):
                totals[np.uint32(table.columns[at])] += weight * table.values[at]
            if average:
                for at in range(start, stop):
                    divisors[table.columns[at]] += table.values[at] if average == 1 else weight
        floor = np.inf
        if steps > len(places):
            for item in range(len(places)):
                floor = min(floor, _hand_over(item, room, places, found[query]))
        else:
            for row in queries.columns[first:last]:
                for item in table.columns[table.starts[row] : table.starts[row + 1]]:
                    floor = min(floor, _hand_over(np.int64(item), room, places, found[query]))
        floors[query] = floor


@step
def _hand_over(item: int | np.int64, room: Array, places: Array, found: Array) -> float:
    """Clears the item's sums, and returns its score if that is positive."""
    total, divisor = room[0, item], room[1, item]
    room[0, item] = room[1, item] = 0
    score = total / divisor if divisor else total
    if score and places[item] >= 0:
        found[places[item]] = score
    return score if score > 0 else np.inf


@lean_kernel
def add_positive_rows(
    queries: Rows, first: int, rows: Array, totals: Array, divisors: Array
) -> None:
    """Add weight x the positive part of `rows[column - first]`, for the columns that it has."""
    for query in range(len(totals)):
        for entry in range(queries.starts[query], queries.starts[query + 1]):
            number, weight = queries.columns[entry] - first, queries.values[entry]
            if 0 <= number < len(rows):
                row, total = rows[number], totals[query]
                for at in range(len(row)):
                    total[at] += weight * max(row[at], np.float32(0))
                for at in range(divisors.shape[1]):
                    divisors[query, at] += max(row[at], np.float32(0))
