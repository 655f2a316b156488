"""Predicting ratings from items' factors, by solving for each person's own on request."""

import numpy as np

from alsoliked.kernels.arrays import Array
from alsoliked.kernels.factors import FOLDING_STEPS, dot, improve_row
from alsoliked.kernels.jit import kernel
from alsoliked.kernels.lanes import WIDTH, load, spread, store
from alsoliked.kernels.pairs import prefetch


@kernel
def fold_and_predict(
    starts: Array,
    items: Array,
    ratings: Array,
    rows: Array,
    wanted: Array,
    moments: Array,
    biases: Array,
    person: Array,
    scale: Array,
) -> Array:
    """The rating of each `wanted` item by the history in that place of `rows`, which are sorted.

    `moments` is the items' factors, variances and hints, and `person` a stranger's factors and
    the ridges. Their last item is for -1. `ratings` are NaN where there is none.
    """
    predicted, own = np.empty(len(rows)), person[0]
    for pair in range(len(rows)):
        if pair == 0 or rows[pair] != rows[pair - 1]:
            span = slice(starts[rows[pair]], starts[rows[pair] + 1])
            own = _folded(items[span], ratings[span], moments, biases, person, scale)
        item = wanted[pair]
        predicted[pair] = scale[0] + scale[1] * (dot(own, moments[0, item]) + biases[item])
    return predicted


@kernel
def predict_one(
    items: Array,
    ratings: Array,
    item: int,
    moments: Array,
    biases: Array,
    person: Array,
    scale: Array,
) -> float:
    """The same for one history and item. Arrays for those would cost more than the solving."""
    own = _folded(items, ratings, moments, biases, person, scale)
    return float(scale[0] + scale[1] * (dot(own, moments[0, item]) + biases[item]))


@kernel
def _folded(
    items: Array, ratings: Array, moments: Array, biases: Array, person: Array, scale: Array
) -> Array:
    """One person's factors."""
    factors, variances, hints, width = moments[0], moments[1], moments[2], moments.shape[2]
    workspace, count = np.zeros((6, width), np.float32), 0
    own, ridge, pull = workspace[3], workspace[4], workspace[5]
    rated, numbers = np.empty(len(items), np.int32), np.empty((2, len(items)), np.float32)
    for entry in range(len(items)):
        for at in range(0, width, WIDTH):
            prefetch(factors, items[entry] * width + at)
        rated[count], numbers[0, count] = items[entry], 1
        numbers[1, count] = (ratings[entry] - scale[0]) / scale[1] - biases[items[entry]]
        count += not np.isnan(ratings[entry])
    for at in range(0, width, WIDTH):
        hinted = doubt = spread(0)
        for place in range(count):
            hinted = hinted + load(hints, rated[place] * width + at)
            doubt = doubt + load(variances, rated[place] * width + at)
        prior = load(person[0], at) + hinted * spread(max(count, 1) ** -0.5)
        store(own, at, prior)
        store(ridge, at, load(person[1], at) + doubt)
        store(pull, at, load(person[1], at) * prior)
    entries = rated[:count], numbers[0][:count], numbers[1][:count]
    improve_row(*entries, ridge, pull, factors, own, FOLDING_STEPS, workspace)
    return own  # type: ignore[no-any-return]
