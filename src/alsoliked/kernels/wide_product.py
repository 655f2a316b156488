"""A matrix product on 512-bit registers, which NumPy's BLAS leaves unused on some processors."""

import functools

from llvmlite import binding

from alsoliked.kernels.arrays import Array
from alsoliked.kernels.factors import PANEL
from alsoliked.kernels.jit import kernel, step
from alsoliked.kernels.lanes import WIDTH, Lanes, load, spread, store

Four = tuple[Lanes, Lanes, Lanes, Lanes]


@functools.cache
def has_wide_registers() -> bool:
    """With narrower ones the kernel's sixteen sums would spill, and BLAS is quicker."""
    return bool(binding.get_host_cpu_features().get("avx512f"))


@kernel
def subtract_product(left: Array, panels: Array, start: int, stop: int, rows: Array) -> None:
    """rows[:, start:stop] -= left @ right[start:stop]', for `panels_of(right)`.

    The rows come in fours, and `start` and `stop` lie between panels.
    """
    depth, width = left.shape[1], rows.shape[1]
    for column in range(start, stop, PANEL):
        for row in range(0, len(left), 4):
            at = row * width + column
            a, b = _load(rows, at), _load(rows, at + width)
            c, d = _load(rows, at + 2 * width), _load(rows, at + 3 * width)
            for inner in range(depth):
                right = _load(panels, column * depth + inner * PANEL)
                a, b = _less(a, left[row, inner], right), _less(b, left[row + 1, inner], right)
                c, d = _less(c, left[row + 2, inner], right), _less(d, left[row + 3, inner], right)
            for lane in range(4):
                store(rows, at + lane * WIDTH, a[lane])
                store(rows, at + width + lane * WIDTH, b[lane])
                store(rows, at + 2 * width + lane * WIDTH, c[lane])
                store(rows, at + 3 * width + lane * WIDTH, d[lane])


@step
def _load(array: Array, at: int) -> Four:
    first, second = load(array, at), load(array, at + WIDTH)
    return first, second, load(array, at + 2 * WIDTH), load(array, at + 3 * WIDTH)


@step
def _less(sums: Four, factor: float, four: Four) -> Four:
    by = spread(factor)
    first, second = sums[0] - by * four[0], sums[1] - by * four[1]
    return first, second, sums[2] - by * four[2], sums[3] - by * four[3]
