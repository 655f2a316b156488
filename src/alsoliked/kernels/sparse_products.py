"""Products of two sparse matrices, of which only some entries are wanted."""

from functools import partial

import numpy as np

from alsoliked.kernels.arrays import CSR, Array, narrowed
from alsoliked.kernels.jit import lean_kernel
from alsoliked.kernels.lists import Lists
from alsoliked.kernels.ranking import Workspace, accumulate, move_touched
from alsoliked.kernels.selection import keep_best
from alsoliked.kernels.sparse import stacked
from alsoliked.kernels.threads import in_blocks
from alsoliked.kernels.views import viewed
from alsoliked.kernels.workspaces import WorkspacePool


def diagonal(values: Array) -> CSR:
    count = len(values)
    return CSR(np.arange(count + 1), np.arange(count, dtype=np.int32), values.astype(np.float32))


def largest_products(
    left: CSR,
    right: CSR,
    width: int,
    length: int,
    threads: int | None,
    barred: CSR | None = None,
    signed: bool = False,
) -> CSR:
    """The `length` largest positive entries in each row of left @ right, or of either sign.

    The entries that `barred` has are left out.
    """
    right = right._replace(columns=narrowed(right.columns, width))
    workspaces = WorkspacePool(partial(Workspace.of, width))
    bars = barred or CSR(np.zeros_like(left.starts), left.columns[:0], left.values[:0])

    def work(start: int, stop: int) -> CSR:
        lists, workspace = Lists.empty(stop - start, min(length, width)), workspaces.take()
        some = left.part(start, stop), bars.part(start, stop)
        _largest_products(*some, right, signed, workspace, lists)
        workspaces.append(workspace)
        return lists.packed()

    steps = 2 * len(left.values) * len(right.values) / max(1, right.height)
    return stacked(
        in_blocks(work, left.height, steps + 100 * left.height * length, threads, "Mixing")
    )


@lean_kernel
def _largest_products(
    left: CSR, barred: CSR, right: CSR, signed: bool, workspace: Workspace, lists: Lists
) -> None:
    totals, sizes, listed = workspace.floats[0], workspace.floats[1], workspace.floats[2]
    places, touched = workspace.integers[0], workspace.integers[1]
    bits, best_bits = viewed(sizes, np.int32), viewed(lists.scores, np.int32)
    for row in range(len(lists.counts)):
        first, last = left.starts[row], left.starts[row + 1]
        accumulate(left.columns[first:last], left.values[first:last], right, 0, totals[:-1], sizes)
        for entry in range(barred.starts[row], barred.starts[row + 1]):
            totals[barred.columns[entry]] = 0
        count = move_touched(left.columns[first:last], right, totals[:-1], touched, listed)
        for place in range(count):
            sizes[place] = abs(listed[place]) if signed else listed[place]
        best = lists.labels[row]
        lists.counts[row] = keep_best(bits, places, count, workspace.keys, best, best_bits[row])
        for rank in range(lists.counts[row]):
            lists.scores[row, rank], best[rank] = listed[best[rank]], touched[best[rank]]


def mixed(tables: list[tuple[float, CSR]], length: int, threads: int | None) -> CSR:
    """A weighted sum of square tables, with the largest entries of either sign off the diagonal."""
    count, width = len(tables), tables[0][1].height
    rows = np.add.outer(np.arange(width), width * np.arange(count)).astype(np.int32).ravel()
    weights = np.tile(np.array([weight for weight, _ in tables], np.float32), width)
    left = CSR(np.arange(width + 1) * count, rows, weights)
    right, itself = stacked([table for _, table in tables]), diagonal(np.ones(width))
    return largest_products(left, right, width, length, threads, itself, signed=True)


def products_at(left: CSR, right: CSR, width: int, wanted: CSR, threads: int | None = 1) -> Array:
    """left @ right, at each entry of `wanted`."""
    products = np.empty(len(wanted.columns), np.float32)
    right = right._replace(columns=narrowed(right.columns, width))

    def work(start: int, stop: int) -> None:
        own = products[wanted.starts[start] : wanted.starts[stop]]
        totals = np.zeros(width, np.float32)
        _products_at(left.part(start, stop), wanted.part(start, stop), right, totals, own)

    steps = len(left.values) * len(right.values) / max(1, right.height)
    in_blocks(work, left.height, steps, threads, "Scoring")
    return products


@lean_kernel
def _products_at(left: CSR, wanted: CSR, right: CSR, totals: Array, products: Array) -> None:
    for row in range(len(left.starts) - 1):
        first, last = left.starts[row], left.starts[row + 1]
        # Only these are read, so the rest of `totals` need never be cleared.
        for entry in range(wanted.starts[row], wanted.starts[row + 1]):
            totals[wanted.columns[entry]] = 0
        accumulate(left.columns[first:last], left.values[first:last], right, 0, totals, totals)
        for entry in range(wanted.starts[row], wanted.starts[row + 1]):
            products[entry] = totals[wanted.columns[entry]]
