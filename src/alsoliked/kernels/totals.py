"""Every positive score of a query, for lists that must go past what a pruned table offers."""

import numpy as np

from alsoliked.kernels.arrays import CSR, Array, most_reached
from alsoliked.kernels.jit import lean_kernel
from alsoliked.kernels.ranking import Workspace, accumulate, divide, move_touched


def positive_totals(queries: CSR, table: CSR, average: int, workspace: Workspace) -> CSR:
    """The scores that `rank_by_table` would choose from, in no order."""
    most = most_reached(queries, table.starts, workspace.floats.shape[1] - 1).sum() + 1
    starts = np.zeros(queries.height + 1, np.int64)
    items, scores = np.empty(most, np.int32), np.empty(most, np.float32)
    _list_totals(
        *queries, *table, average, workspace.floats, workspace.integers, starts, items, scores
    )
    return CSR(starts, items[: starts[-1]], scores[: starts[-1]])


@lean_kernel
def _list_totals(
    query_starts: Array,
    query_rows: Array,
    query_weights: Array,
    table_starts: Array,
    table_items: Array,
    table_values: Array,
    average: int,
    floats: Array,
    integers: Array,
    starts: Array,
    items: Array,
    scores: Array,
) -> None:
    totals, divisors, listed, touched = floats[0][:-1], floats[1], floats[2], integers[1]
    table, written = CSR(table_starts, table_items, table_values), np.uint64(0)
    for query in range(len(starts) - 1):
        rows = query_rows[query_starts[query] : query_starts[query + 1]]
        weights = query_weights[query_starts[query] : query_starts[query + 1]]
        if accumulate(rows, weights, table, average, totals, divisors) < len(totals) or average:
            count = move_touched(rows, table, totals, touched, listed)
            if average:
                divide(rows, table, divisors, touched[:count], listed)
            for place in range(count):
                items[written], scores[written] = touched[place], listed[place]
                written += np.uint64(listed[place] > 0)
        else:
            for item in range(len(totals)):
                items[written], scores[written] = item, totals[item]
                written += np.uint64(totals[item] > 0)
                totals[item] = 0
        starts[query + 1] = written


@lean_kernel
def drop_reached(further: CSR, reached: CSR, marks: Array, floors: Array, tops: Array) -> None:
    """Zero the entries of `further` that the same row of `reached` has. `marks` comes zeroed.

    `floors` gets each row's lowest of `reached`, and `tops` its highest that is left of `further`.
    """
    for row in range(len(floors)):
        floor, top = np.float32(np.inf), np.float32(0)
        first, last = np.uint64(reached.starts[row]), np.uint64(reached.starts[row + 1])
        for entry in range(first, last):
            marks[np.uint32(reached.columns[entry])] = 1
            floor = min(floor, reached.values[entry])
        for entry in range(np.uint64(further.starts[row]), np.uint64(further.starts[row + 1])):
            further.values[entry] *= np.float32(1) - marks[np.uint32(further.columns[entry])]
            top = max(top, further.values[entry])
        for entry in range(first, last):
            marks[np.uint32(reached.columns[entry])] = 0
        floors[row], tops[row] = floor, top


@lean_kernel
def totals_at(
    rows: Array,
    weights: Array,
    table_starts: Array,
    table_items: Array,
    table_values: Array,
    items: Array,
    totals: Array,
    scores: Array,
) -> None:
    """One query's positive scores for some items. The rest of `totals` is never read or cleared."""
    for item in items:
        totals[item] = 0
    accumulate(rows, weights, CSR(table_starts, table_items, table_values), 0, totals, totals)
    for place in range(len(items)):
        scores[place] = totals[items[place]] if totals[items[place]] > 0 else 0
