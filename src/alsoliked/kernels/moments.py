"""Arithmetic on factor matrices in single passes. NumPy's temporaries cost more than its sums."""

import numpy as np

from alsoliked.kernels.arrays import Array
from alsoliked.kernels.jit import kernel
from alsoliked.kernels.lanes import WIDTH, load, spread, store, total
from alsoliked.kernels.threads import in_blocks

# Sums of this many rows are made in float32, and then added in float64.
ROWS_AT_ONCE = 256


def mix(
    terms: tuple[Array | float, Array, Array | float, Array],
    shift: Array | float,
    result: Array,
    threads: int | None,
) -> Array:
    """result = a x + b y + shift, for `terms` (a, x, b, y); returns each column's sum of squares.

    `a`, `b` and `shift` hold a number for each column, or one for all.
    """
    a, x, b, y = terms
    numbers = np.empty((3, result.shape[1]), np.float32)
    numbers[0], numbers[1], numbers[2] = a, b, shift

    def work(start: int, stop: int) -> Array:
        squares = np.zeros((-(-(stop - start) // ROWS_AT_ONCE), result.shape[1]), np.float32)
        _mix(numbers, x[start:stop], y[start:stop], result[start:stop], squares)
        return np.asarray(squares.sum(axis=0, dtype=float))

    return np.asarray(sum(in_blocks(work, len(result), result.size, threads, "Factorising")))


@kernel
def _mix(numbers: Array, x: Array, y: Array, result: Array, squares: Array) -> None:
    width = result.shape[1]
    for row in range(len(result)):
        for column in range(0, width, WIDTH):
            at, sum_at = row * width + column, row // ROWS_AT_ONCE * width + column
            lanes = load(numbers, column) * load(x, at) + load(numbers, 2 * width + column)
            lanes = lanes + load(numbers, width + column) * load(y, at)
            store(result, at, lanes)
            store(squares, sum_at, load(squares, sum_at) + lanes * lanes)


@kernel
def settle_variances(
    means: Array, doubts: Array, squares: Array, ridges: Array, noises: Array, variances: Array
) -> float:
    """variances = noises / (ridges + evidence), the evidence being doubts + squares.

    Returns the sum of variance x evidence + mean^2 x doubt.
    """
    width, added = means.shape[1], 0.0
    for row in range(len(means)):
        lanes = spread(0)
        for column in range(0, width, WIDTH):
            at = row * width + column
            doubt, mean = load(doubts, at), load(means, at)
            evidence = doubt + load(squares, at)
            variance = load(noises, column) / (load(ridges, column) + evidence)
            store(variances, at, variance)
            lanes = lanes + variance * evidence + mean * mean * doubt
        added += total(lanes)
    return added
