"""Blocks of a sparse matrix's rows that hold about the same work, however uneven the rows are."""

from bisect import bisect_left
from collections.abc import Callable

from alsoliked.kernels.arrays import CSR
from alsoliked.kernels.threads import Result, in_blocks

# A row costs about as much as this many entries do.
ROW_COST = 4


def in_row_blocks(
    work: Callable[[int, int], Result], rows: CSR, steps: float, threads: int | None, label: str
) -> list[Result]:
    """As `in_blocks`, where an entry takes `steps` steps. A block may have no rows."""

    def cost_before(row: int) -> int:
        return rows.starts.item(row) + ROW_COST * row

    def some(*costs: int) -> Result:
        return work(*(bisect_left(range(rows.height), cost, key=cost_before) for cost in costs))

    total = cost_before(rows.height)
    return in_blocks(some, total, total * steps, threads, label)
