"""A factorisation of ratings that sets its own ridges (variational Bayes).

Each factor of each person and item has a mean and a variance, and is drawn towards a prior. What
someone chose to rate says much about how they rate, so the prior is itself regressed on that.
Factor 0 is the bias. Only the items' side is kept, and a history is folded in.
"""

from functools import partial
from typing import NamedTuple

import numpy as np

from alsoliked.kernels.arrays import CSR, Array
from alsoliked.kernels.lanes import aligned_zeros, padded
from alsoliked.kernels.moments import Moments, fit_rows, mix
from alsoliked.kernels.products import times
from alsoliked.kernels.row_blocks import in_row_blocks
from alsoliked.kernels.sparse import rows_with, transposed
from alsoliked.notices import progress

STEPS = 3
# Ratings are standardised, so these hold on any scale.
FIRST_NOISE, FIRST_SPREAD, FIRST_SIZE, LEAST_VARIANCE = 0.7, 0.1, 0.1, 1e-3
PRIOR_RIDGE = 1.5


class Factorisation(NamedTuple):
    """All that folding in needs."""

    means: Array
    variances: Array
    hints: Array
    """What having rated each item adds to a person's prior."""
    centre: Array
    """A stranger's factors."""
    ridges: Array
    unknown: Array
    """The factors of an item that nobody has rated."""
    scale: Array
    """The ratings' mean and standard deviation."""


class Side:
    """The people, or the items. `ratings` has a row for each, and `turned` is its transpose."""

    def __init__(self, ratings: CSR, turned: CSR, count: int, threads: int | None) -> None:
        self.ratings, self.threads = ratings, threads
        # Which items each row holds, as a vector of length 1.
        shares = np.asarray(ratings.sizes**-0.5, np.float32)
        self.choices = ratings.with_values(ratings.per_entry(shares))
        self.turned_choices = turned.with_values(shares[turned.columns])
        width = padded(count)
        means, variances, self.surprises = aligned_zeros(3, ratings.height, width)
        self.moments = Moments(means, variances, np.zeros((ratings.height, 2), np.float32))
        self.hints = aligned_zeros(turned.height, width)
        self.centre, self.hint_squares = np.zeros((2, width), np.float32)
        self.spreads = np.full(width, FIRST_SPREAD, np.float32)
        self.is_used = np.arange(width) < count

    def update(self, other: "Side", noise: float, learns_priors: bool, workspace: Array) -> float:
        """Fit this side to the other. Returns the squared error that is then to be expected.

        `workspace` is a matrix as tall as both sides together.
        """
        ridges, noises = (noise / self.spreads).astype(np.float32), self.is_used * np.float32(noise)
        given = self.ratings, other.moments, self.moments, self.surprises, ridges, noises, STEPS
        work, height = partial(fit_rows, *given), self.ratings.height
        blocks = in_row_blocks(work, self.ratings, 2 * len(ridges), self.threads, "Factorising")
        error, (means, variances) = (np.sum(sums, 0, float) for sums in zip(*blocks, strict=True))
        centre = (means / height).astype(np.float32) if learns_priors else self.centre
        terms = 1, self.surprises, 0, self.surprises
        squares = mix(terms, self.centre - centre, self.surprises, self.threads)
        self.centre = centre
        if learns_priors:
            # Their variances have been used, and the next update makes them anew.
            spare = other.moments.variances
            squares = self._regress_priors(workspace[:height], workspace[height:], spare)
        totals = squares + variances + PRIOR_RIDGE * self.hint_squares
        self.spreads = (totals / height).clip(LEAST_VARIANCE).astype(np.float32)
        return float(error)

    def _regress_priors(self, moved: Array, direction: Array, slope: Array) -> Array:
        """Two steps of conjugate gradients on a ridge regression for each factor.

        Returns the sums of squares of the surprises that are left.
        """
        threads, hints, surprises = self.threads, self.hints, self.surprises

        def steepest(result: Array) -> Array:
            times(self.turned_choices, surprises, threads, result)
            return mix((1, result, -PRIOR_RIDGE, hints), 0, result, threads) + 1e-20

        def descend(steepness: Array, length: Array) -> Array:
            times(self.choices, direction, threads, moved)
            curvature = mix((1, moved, 0, moved), 0, moved, threads) + PRIOR_RIDGE * length
            pace = steepness / (curvature + 1e-10)
            self.hint_squares = mix((1, hints, pace, direction), 0, hints, threads)
            return mix((1, surprises, -pace, moved), 0, surprises, threads)

        first = steepest(direction)
        descend(first, first)
        second = steepest(slope)
        return descend(second, mix((1, slope, second / first, direction), 0, direction, threads))


def factorise(
    ratings: CSR, width: int, count: int, rounds: int, seed: int, threads: int | None
) -> Factorisation:
    mean, deviation = ratings.values.mean(dtype=float), ratings.values.std(dtype=float) or 1
    ratings = ratings.with_values((ratings.values - np.float32(mean)) / np.float32(deviation))
    # Only what has ratings takes part, so that a catalogue changes no prediction.
    by_item = transposed(rows_with(ratings, ratings.sizes > 0), width, threads)
    by_item = rows_with(by_item, is_rated := by_item.sizes > 0)
    by_user = transposed(by_item, int(np.count_nonzero(ratings.sizes)), threads)
    people, items = Side(by_user, by_item, count, threads), Side(by_item, by_user, count, threads)
    start = np.random.default_rng(seed).standard_normal((by_item.height, count - 1), np.float32)
    means, variances, biases = items.moments
    means[:, 0] = 1
    means[:, 1:count] = items.surprises[:, 1:count] = np.multiply(start, FIRST_SIZE, out=start)
    workspace, noise = aligned_zeros(by_user.height + by_item.height, padded(count)), FIRST_NOISE
    with progress("Factorising ratings", rounds) as advance:
        for done in range(rounds):
            people.update(items, noise, done > 0, workspace)
            error = items.update(people, noise, done > 0, workspace)
            noise = max(LEAST_VARIANCE, error / len(ratings.values))
            advance(1)

    def of_all(rated: Array, unrated: Array) -> Array:
        whole = np.tile(unrated, (width, 1))
        whole[is_rated] = rated
        return whole

    means[:, 0], variances[:, 0] = biases.T
    return Factorisation(
        of_all(means, items.centre),
        of_all(variances, items.spreads * items.is_used),
        of_all(people.hints, 0 * people.centre),
        people.centre,
        noise / people.spreads,
        items.centre,
        np.array([mean, deviation]),
    )
