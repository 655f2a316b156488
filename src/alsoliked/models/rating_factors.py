"""Predicting ratings by matrix factorisation that sets its own ridges (variational Bayes).

Each factor of each person and item has a mean and a variance, and is drawn towards a prior. What
someone chose to rate says much about how they rate, so the prior is itself regressed on that.
Factor 0 is the bias. Only the items' side is kept, and a profile is folded in.
"""

from typing import NamedTuple

import numpy as np

from alsoliked.data.profiles import Profiles
from alsoliked.kernels.arrays import Array, Rows
from alsoliked.kernels.factors import Problems, improve, paired_products
from alsoliked.kernels.lanes import aligned_zeros, padded
from alsoliked.kernels.products import times
from alsoliked.kernels.sparse import transposed
from alsoliked.models.dataset import Dataset
from alsoliked.models.predictors import Predictor
from alsoliked.notices import progress

FACTORS, ROUNDS = 32, 12
STEPS_IN_FIT, STEPS_IN_FOLDING, STEPS_FOR_PRIORS = 3, 100, 2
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


class FactorPredictor(Predictor):
    def __init__(self, data: Dataset, factors: int = FACTORS, rounds: int = ROUNDS, seed: int = 0):
        names, self._threads = (
            [f"rated.{name}" for name in Factorisation._fields],
            data.rules.threads,
        )
        if names[-1] not in data.kept:
            ratings = data.preferences.profiles.rated
            fitted = _factorise(ratings, len(data.items), factors, rounds, seed, self._threads)
            data.kept.update(zip(names, fitted, strict=True))
        self._fitted = Factorisation(*(data.kept[name] for name in names))
        # One row more, at -1, for an unknown item.
        self._items = Others.of(
            np.vstack([self._fitted.means, self._fitted.unknown]), self._fitted.variances
        )

    def predict(self, profiles: Profiles, rows: Array, items: Array) -> Array:
        fitted, others, threads = self._fitted, self._items, self._threads
        mean, deviation = fitted.scale.tolist()
        ratings = profiles.rated
        ratings = ratings.with_values((ratings.values - mean) / deviation)
        priors = fitted.centre + times(_choices(ratings), fitted.hints, threads)
        people = priors.copy()
        _solve(ratings, others, priors, fitted.ridges, people, STEPS_IN_FOLDING, threads)
        products = np.empty(len(items))
        for start in range(0, len(items), 2**14):
            some = slice(start, start + 2**14)
            products[some] = np.einsum("ij,ij->i", people[rows[some]], others.factors[items[some]])
        return np.asarray(mean + deviation * (products + others.biases[items]))


class Others(NamedTuple):
    """One side as the other sees it: its biases apart, and a certain 1 in their place."""

    factors: Array
    variances: Array
    biases: Array

    @classmethod
    def of(cls, means: Array, variances: Array) -> "Others":
        others = cls(aligned_zeros(*means.shape), variances.copy(), means[:, 0].copy())
        others.factors[:] = means
        others.factors[:, 0], others.variances[:, 0] = 1, 0
        return others


class Side:
    """The people, or the items. `ratings` has a row for each, and `turned` is its transpose."""

    def __init__(self, ratings: Rows, turned: Rows, count: int, threads: int | None) -> None:
        self.ratings, self.threads, self.is_active = ratings, threads, ratings.sizes > 0
        self.choices = _choices(ratings)
        shares = (ratings.sizes.clip(1) ** -0.5).astype(np.float32)
        self.turned_choices = turned.with_values(shares[turned.columns])
        width = padded(count)
        self.means, self.variances, self.priors = np.zeros((3, ratings.height, width), np.float32)
        self.hints = np.zeros((turned.height, width), np.float32)
        self.centre = np.zeros(width, np.float32)
        self.spreads = np.full(width, FIRST_SPREAD, np.float32)
        self.is_used = np.arange(width) < count

    def update(self, other: "Side", noise: float, learns_priors: bool) -> float:
        """Fit this side to the other. Returns what doubt of the factors adds to squared error."""
        others, threads = Others.of(other.means, other.variances), self.threads
        ridges = noise / self.spreads
        doubts = _solve(
            self.ratings, others, self.priors, ridges, self.means, STEPS_IN_FIT, threads
        )
        evidence = doubts + times(_ones(self.ratings), others.factors**2, threads)
        self.variances[:] = noise / (ridges + evidence) * self.is_used
        if learns_priors:
            self._regress_priors()
        surprises = ((self.means - self.priors) ** 2 + self.variances)[self.is_active]
        totals = surprises.sum(axis=0) + PRIOR_RIDGE * (self.hints**2).sum(axis=0)
        self.spreads = (totals / len(surprises)).clip(LEAST_VARIANCE)
        doubt = (self.variances * evidence + self.means**2 * doubts).sum(dtype=float)
        return float(doubt + (other.variances[:, 0] * other.ratings.sizes).sum())

    def _regress_priors(self) -> None:
        """A few steps of conjugate gradients on a ridge regression for each factor."""

        def back(values: Array) -> Array:
            return times(self.turned_choices, values, self.threads)

        centre = self.means[self.is_active].mean(axis=0)
        explained = self.priors - self.centre
        direction = slope = back(self.means - centre - explained) - PRIOR_RIDGE * self.hints
        for left in reversed(range(STEPS_FOR_PRIORS)):
            moved = times(self.choices, direction, self.threads)
            steepness = (slope**2).sum(axis=0) + 1e-20
            curvature = (moved**2).sum(axis=0) + PRIOR_RIDGE * (direction**2).sum(axis=0)
            pace = steepness / (curvature + 1e-10)
            self.hints += pace * direction
            explained += pace * moved
            if left:
                slope = slope - pace * (back(moved) + PRIOR_RIDGE * direction)
                direction = slope + (slope**2).sum(axis=0) / steepness * direction
        self.centre, self.priors = centre, centre + explained


def _factorise(
    ratings: Rows, width: int, count: int, rounds: int, seed: int, threads: int | None
) -> Factorisation:
    mean, deviation = ratings.values.mean(dtype=float), ratings.values.std(dtype=float) or 1
    by_user = ratings.with_values((ratings.values - np.float32(mean)) / np.float32(deviation))
    by_item = transposed(by_user, width)
    people, items = Side(by_user, by_item, count, threads), Side(by_item, by_user, count, threads)
    # Drawn for the rated items alone, so that a catalogue changes no prediction.
    shape = np.count_nonzero(items.is_active), count - 1
    items.means[items.is_active, 1:count] = np.random.default_rng(seed).normal(0, 0.1, shape)
    noise = FIRST_NOISE
    with progress("Factorising ratings", rounds) as advance:
        for done in range(rounds):
            people.update(items, noise, done > 0)
            doubt = items.update(people, noise, done > 0)
            others = Others.of(people.means, people.variances)
            errors = paired_products(by_item, items.means, others.factors)
            errors += others.biases[by_item.columns] - by_item.values
            squares = float(np.square(errors, out=errors).sum(dtype=float))
            noise = max(LEAST_VARIANCE, (squares + doubt) / len(errors))
            advance(1)
    ridges, scale = noise / people.spreads, np.array([mean, deviation])
    return Factorisation(
        items.means, items.variances, people.hints, people.centre, ridges, items.centre, scale
    )


def _solve(
    ratings: Rows,
    others: Others,
    priors: Array,
    ridges: Array,
    means: Array,
    steps: int,
    threads: int | None,
) -> Array:
    """Improve `means`. Returns each row's sum of the others' variances: more ridge, in effect."""
    ones = _ones(ratings)
    doubts = times(ones, others.variances, threads)
    diagonals = ridges + doubts
    targets = ratings.values - others.biases[ratings.columns]
    improve(
        Problems(ones, targets, diagonals, priors * ridges), others.factors, means, steps, threads
    )
    return doubts


def _ones(ratings: Rows) -> Rows:
    return ratings.with_values(np.ones(len(ratings.values), np.float32))


def _choices(ratings: Rows) -> Rows:
    """Which items each row holds, as a vector of length 1."""
    return ratings.with_values(ratings.per_entry((ratings.sizes.clip(1) ** -0.5).astype("f4")))
