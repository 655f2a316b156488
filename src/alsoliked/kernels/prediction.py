"""Rating prediction: a weighted mean over the nearest of those with a rating to give."""

import numpy as np

from alsoliked.kernels.arrays import Array, Rows
from alsoliked.kernels.jit import lean_kernel
from alsoliked.kernels.selection import keep_best, room_for_keys


def nearest_means(
    similarities: Array, rows: Array, ratings: Rows, rating_rows: Array, neighbours: int
) -> Array:
    """For each pair, the mean of a row of `ratings`, weighted by a row of `similarities`.

    Only the nearest `neighbours` with a positive similarity count; with none, the mean is NaN.
    """
    width = (ratings.starts[rating_rows + 1] - ratings.starts[rating_rows]).max(initial=0)
    means = np.empty(len(rows))
    room = np.empty((4, width), np.int32)
    room[0] = np.arange(width)
    bits = similarities.view(np.int32)
    _nearest_means(bits, rows, ratings, rating_rows, neighbours, room, room_for_keys(width), means)
    return means


@lean_kernel
def _nearest_means(
    similarity_bits: Array,
    rows: Array,
    ratings: Rows,
    rating_rows: Array,
    neighbours: int,
    room: Array,
    keys: Array,
    means: Array,
) -> None:
    places, bits, best, best_bits = room[0], room[1], room[2][:neighbours], room[3][:neighbours]
    weights = best_bits.view(np.float32)
    for pair in range(len(means)):
        start, stop = ratings.starts[rating_rows[pair]], ratings.starts[rating_rows[pair] + 1]
        raters, given = ratings.columns[start:stop], ratings.values[start:stop]
        row = similarity_bits[rows[pair]]
        for place in range(len(raters)):
            bits[place] = row[np.uint32(raters[place])]
        total = weight = 0.0
        for rank in range(keep_best(bits, places, len(raters), keys, best, best_bits)):
            total += np.float64(weights[rank]) * given[best[rank]]
            weight += weights[rank]
        means[pair] = total / weight
