"""Arithmetic on factor matrices in single passes. NumPy's temporaries cost more than its sums."""

from typing import NamedTuple

import numpy as np

from alsoliked.kernels.arrays import CSR, Array
from alsoliked.kernels.factors import dot, improve_row
from alsoliked.kernels.jit import kernel
from alsoliked.kernels.lanes import WIDTH, load, spread, store, total
from alsoliked.kernels.pairs import prefetch
from alsoliked.kernels.threads import in_blocks

# Sums of this many rows are made in float32, and then added in float64.
ROWS_AT_ONCE = 256
LOOK_AHEAD = 12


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


class Moments(NamedTuple):
    """One side of a factorisation as the other sees it: a certain 1 in the place of each bias."""

    means: Array
    variances: Array
    biases: Array
    """A row for each: the bias and its variance."""


@kernel
def fit_rows(
    ratings: CSR,
    others: Moments,
    own: Moments,
    surprises: Array,
    ridges: Array,
    noises: Array,
    steps: int,
    start: int,
    stop: int,
) -> tuple[float, Array]:
    """Fit some rows to the other side, each while its entries are in the cache.

    `surprises` are the means less their priors, and stay so. Returns the squared error that is to
    be expected of the rows' ratings, and the sums of their means and of their variances.
    """
    starts, columns, width = ratings.starts, ratings.columns, len(ridges)
    longest = 0
    for row in range(start, stop):
        longest = max(longest, starts[row + 1] - starts[row])
    ones, room = np.ones(longest, np.float32), np.empty(longest, np.float32)
    workspace, sums = np.zeros((10, width), np.float32), np.zeros((2, width), np.float32)
    mean, variance, prior = workspace[3], workspace[4], workspace[5]
    ridge, pull, doubts, squares = workspace[6], workspace[7], workspace[8], workspace[9]
    error = 0.0
    for row in range(start, stop):
        first, count = starts[row], starts[row + 1] - starts[row]
        for at in range(0, width, WIDTH):
            store(mean, at, load(own.means, row * width + at))
            store(doubts, at, spread(0))
            store(squares, at, spread(0))
        mean[0] = own.biases[row, 0]
        for entry in range(count):
            other = columns[first + entry]
            soon = columns[min(first + entry + LOOK_AHEAD, len(columns) - 1)]
            prefetch(others.biases, 2 * soon)
            for at in range(0, width, WIDTH):
                prefetch(others.means, soon * width + at)
                prefetch(others.variances, soon * width + at)
                lanes = load(others.means, other * width + at)
                store(squares, at, load(squares, at) + lanes * lanes)
                store(doubts, at, load(doubts, at) + load(others.variances, other * width + at))
            room[entry] = ratings.values[first + entry] - others.biases[other, 0]
            error += others.biases[other, 1]
        for at in range(0, width, WIDTH):
            store(prior, at, load(mean, at) - load(surprises, row * width + at))
            store(pull, at, load(prior, at) * load(ridges, at))
            # The others' variances are more ridge, in effect.
            store(ridge, at, load(ridges, at) + load(doubts, at))
        rated = columns[first : first + count]
        improve_row(rated, ones, room[:count], ridge, pull, others.means, mean, steps, workspace)
        for entry in range(count):
            miss = dot(mean, others.means[rated[entry]]) - room[entry]
            error += miss * miss
        lanes = spread(0)
        for at in range(0, width, WIDTH):
            found, evidence = load(mean, at), load(doubts, at) + load(squares, at)
            store(variance, at, load(noises, at) / (load(ridges, at) + evidence))
            lanes = lanes + load(variance, at) * evidence + found * found * load(doubts, at)
            store(own.means, row * width + at, found)
            store(own.variances, row * width + at, load(variance, at))
            store(surprises, row * width + at, found - load(prior, at))
            store(sums, at, load(sums, at) + found)
            store(sums, width + at, load(sums, width + at) + load(variance, at))
        error += total(lanes)
        own.biases[row, 0], own.biases[row, 1] = mean[0], variance[0]
        own.means[row, 0], own.variances[row, 0] = 1, 0
    return error, sums
