"""Rating prediction: a weighted mean over the nearest of those with a rating to give."""

import numpy as np

from alsoliked.kernels.arrays import CSR, Array, narrowed
from alsoliked.kernels.jit import lean_kernel
from alsoliked.kernels.selection import keep_best, key_buffer
from alsoliked.kernels.views import viewed


def nearest_means(
    similarities: CSR,
    rows: Array,
    ratings: CSR,
    rating_rows: Array,
    neighbours: int,
    zeros: Array,
) -> Array:
    """For each pair, the mean of a row of `ratings`, weighted by a row of `similarities`.

    Only the nearest `neighbours` with a positive similarity count; with none, the mean is NaN.
    Pairs with the same row lie together. `zeros` has an int32 for each column, and is left so.
    """
    longest = (ratings.starts[rating_rows + 1] - ratings.starts[rating_rows]).max(initial=0)
    means, workspace, keys = (
        np.empty(len(rows)),
        np.empty((4, longest), np.int32),
        key_buffer(longest),
    )
    workspace[0] = np.arange(longest)
    near = similarities._replace(columns=narrowed(similarities.columns, len(zeros)))
    _nearest_means(near, rows, ratings, rating_rows, neighbours, zeros, workspace, keys, means)
    return means


@lean_kernel
def _nearest_means(
    near: CSR,
    rows: Array,
    ratings: CSR,
    rating_rows: Array,
    neighbours: int,
    row: Array,
    workspace: Array,
    keys: Array,
    means: Array,
) -> None:
    places, bits, best, best_bits = (
        workspace[0],
        workspace[1],
        workspace[2][:neighbours],
        workspace[3][:neighbours],
    )
    weights, near_bits = viewed(best_bits, np.float32), viewed(near.values, np.int32)
    for pair in range(len(means)):
        first, last = np.uint64(near.starts[rows[pair]]), np.uint64(near.starts[rows[pair] + 1])
        if pair == 0 or rows[pair - 1] != rows[pair]:
            for entry in range(first, last):
                row[near.columns[entry]] = near_bits[entry]
        start, stop = ratings.starts[rating_rows[pair]], ratings.starts[rating_rows[pair] + 1]
        raters, given = ratings.columns[start:stop], ratings.values[start:stop]
        for place in range(len(raters)):
            bits[place] = row[np.uint32(raters[place])]
        total = weight = 0.0
        for rank in range(keep_best(bits, places, len(raters), keys, best, best_bits)):
            total += np.float64(weights[rank]) * given[best[rank]]
            weight += weights[rank]
        means[pair] = total / weight
        if pair == len(means) - 1 or rows[pair + 1] != rows[pair]:
            for entry in range(first, last):
                row[near.columns[entry]] = 0
