"""A factorisation of ratings that sets its own ridges (variational Bayes).

Each factor of each person and item has a mean and a variance, and is drawn towards a prior. What
someone chose to rate says much about how they rate, so the prior is itself regressed on that.
Factor 0 is the bias. Only the items' side is kept, and a history is folded in.
"""

from typing import NamedTuple

import numpy as np

from alsoliked.kernels.arrays import CSR, Array
from alsoliked.kernels.factors import Problems, improve, paired_products
from alsoliked.kernels.lanes import aligned_zeros, padded
from alsoliked.kernels.moments import mix, settle_variances
from alsoliked.kernels.products import times
from alsoliked.kernels.sparse import rows_with, transposed
from alsoliked.kernels.threads import in_blocks
from alsoliked.notices import progress

STEPS = 3
# Ratings are standardised, so these hold on any scale.
FIRST_NOISE, FIRST_SPREAD, LEAST_VARIANCE = 0.7, 0.1, 1e-3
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


class Others(NamedTuple):
    """One side as the other sees it: its biases apart, and a certain 1 in their place."""

    factors: Array
    variances: Array
    biases: Array

    def show(self, span: slice, means: Array) -> None:
        self.factors[span], self.biases[span] = means, means[:, 0]
        self.factors[span, 0], self.variances[span, 0] = 1, 0


class Side:
    """The people, or the items. `ratings` has a row for each, and `turned` is its transpose."""

    def __init__(self, ratings: CSR, turned: CSR, count: int, threads: int | None) -> None:
        self.ratings, self.threads, self.choices = ratings, threads, _choices(ratings)
        self.turned_choices = turned.with_values(_shares(ratings)[turned.columns])
        width = padded(count)
        self.means, self.priors = aligned_zeros(2, ratings.height, width)
        factors, variances = aligned_zeros(2, ratings.height, width)
        self.shown = Others(factors, variances, np.zeros(ratings.height, np.float32))
        self.bias_variances = np.zeros(ratings.height, np.float32)
        self.hints = aligned_zeros(turned.height, width)
        self.centre, self.hint_squares = np.zeros((2, width), np.float32)
        self.spreads = np.full(width, FIRST_SPREAD, np.float32)
        self.is_used = np.arange(width) < count

    def update(self, other: "Side", noise: float, learns_priors: bool, workspace: Array) -> float:
        """Fit this side to the other. Returns what doubt of the factors adds to squared error.

        `workspace` is three matrices as tall as the taller side.
        """
        ridges, others = (noise / self.spreads).astype(np.float32), other.shown
        noises, height = self.is_used * np.float32(noise), self.ratings.height

        def work(start: int, stop: int) -> tuple[float, Array, Array]:
            span, ratings = slice(start, stop), self.ratings.part(start, stop)
            means, variances = self.means[span], self.shown.variances[span]
            ones = ratings.with_values(np.ones(len(ratings.values), np.float32))
            # The others' variances are more ridge, in effect.
            doubts, squares = (
                times(ones, others.variances),
                times(ones, others.factors, squared=True),
            )
            targets = ratings.values - others.biases[ratings.columns]
            problems = Problems(ones, targets, ridges + doubts, self.priors[span] * ridges)
            improve(problems, others.factors, means, STEPS)
            doubt = settle_variances(means, doubts, squares, ridges, noises, variances)
            sums = np.einsum("ij->j", means), np.einsum("ij->j", variances)
            self.bias_variances[span] = variances[:, 0]
            self.shown.show(span, means)
            return doubt, *sums

        steps = (len(self.ratings.values) + 10 * height) * len(ridges) * 2
        blocks = in_blocks(work, height, steps, self.threads, "Factorising")
        doubt, means, variances = (np.sum(sums, 0, float) for sums in zip(*blocks, strict=True))
        if learns_priors:
            self._regress_priors((means / height).astype(np.float32), workspace)
        surprises = mix((1, self.means, -1, self.priors), 0, workspace[0][:height], self.threads)
        totals = surprises + variances + PRIOR_RIDGE * self.hint_squares
        self.spreads = (totals / height).clip(LEAST_VARIANCE).astype(np.float32)
        return float(doubt + (other.bias_variances * other.ratings.sizes).sum())

    def _regress_priors(self, centre: Array, workspace: Array) -> None:
        """Two steps of conjugate gradients on a ridge regression for each factor."""
        threads, hints, priors = self.threads, self.hints, self.priors
        moved, (slope, direction) = workspace[0][: len(priors)], workspace[1:, : len(hints)]

        def steepest(result: Array) -> Array:
            mix((1, self.means, -1, priors), 0, moved, threads)
            times(self.turned_choices, moved, threads, result)
            return mix((1, result, -PRIOR_RIDGE, hints), 0, result, threads) + 1e-20

        def descend(steepness: Array, length: Array) -> None:
            times(self.choices, direction, threads, moved)
            curvature = mix((1, moved, 0, moved), 0, moved, threads) + PRIOR_RIDGE * length
            pace = steepness / (curvature + 1e-10)
            self.hint_squares = mix((1, hints, pace, direction), 0, hints, threads)
            mix((1, priors, pace, moved), 0, priors, threads)

        priors += centre - self.centre
        self.centre = centre
        first = steepest(direction)
        descend(first, first)
        second = steepest(slope)
        descend(second, mix((1, slope, second / first, direction), 0, direction, threads))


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
    items.means[:, 1:count] = np.random.default_rng(seed).normal(
        0, 0.1, (by_item.height, count - 1)
    )
    items.shown.show(slice(None), items.means)
    workspace = aligned_zeros(3, max(by_user.height, by_item.height), padded(count))
    noise = FIRST_NOISE
    with progress("Factorising ratings", rounds) as advance:
        for done in range(rounds):
            people.update(items, noise, done > 0, workspace)
            doubt = items.update(people, noise, done > 0, workspace)
            errors = paired_products(by_user, people.means, items.shown.factors, threads)
            errors += items.shown.biases[by_user.columns] - by_user.values
            squares = float(np.square(errors, out=errors).sum(dtype=float))
            noise = max(LEAST_VARIANCE, (squares + doubt) / len(errors))
            advance(1)

    def of_all(rated: Array, unrated: Array) -> Array:
        whole = np.tile(unrated, (width, 1))
        whole[is_rated] = rated
        return whole

    items.shown.variances[:, 0] = items.bias_variances
    return Factorisation(
        of_all(items.means, items.centre),
        of_all(items.shown.variances, items.spreads * items.is_used),
        of_all(people.hints, 0 * people.centre),
        people.centre,
        noise / people.spreads,
        items.centre,
        np.array([mean, deviation]),
    )


def _shares(ratings: CSR) -> Array:
    return np.asarray(ratings.sizes.clip(1) ** -0.5, np.float32)


def _choices(ratings: CSR) -> CSR:
    """Which items each row holds, as a vector of length 1."""
    return ratings.with_values(ratings.per_entry(_shares(ratings)))
