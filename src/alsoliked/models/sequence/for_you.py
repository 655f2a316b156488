"""How much recent steps and rising items add to taste, learnt from the latest part of the data.

score(item) = lift(item) x (the sum over the history of weight(step) x table[step, item]
                            + rising(item))
"""

from collections.abc import Callable
from dataclasses import replace
from functools import lru_cache
from typing import NamedTuple

import numpy as np

from alsoliked.data.histories import Histories
from alsoliked.data.preferences import Preferences
from alsoliked.kernels.arrays import CSR, Array
from alsoliked.kernels.sparse import where
from alsoliked.kernels.sparse_products import largest_products, products_at
from alsoliked.kernels.step_weights import weigh_for_you
from alsoliked.models.sequence import learning
from alsoliked.models.sequence.clock import Clock
from alsoliked.models.strengths import Strengths

# Items are counted at these half-lives: shares of all the likes, and the fewest that those mean.
SHARES, FEWEST_LIKES = np.array([1 / 512, 1 / 128, 1 / 32, 1 / 8]), np.array([10, 20, 40, 80])
STEP_HALF_LIFE = 4
FADING = np.r_[0.5 ** (np.arange(63) / STEP_HALF_LIFE), 0].astype(np.float32)
# Taste, recency and the four counts as terms; the counts and all time as powers; the sharpness.
PRIOR = learning.Prior(
    (0, -1, -4, -4, -4, -4, 0, 0.1, 0.4, 0, -0.45, 0.3),
    (100, 0.5, 0.3, 0.3, 0.3, 0.3, 30, 30, 30, 30, 30, 5),
)
# On little data the table's weights are so small that a row of rising items would swamp them.
FIXED = np.array([1, np.exp(PRIOR.means[1]), 0, 0, 0, 0, *PRIOR.means[6:11]])
HELD_OUT = 0.1
PEOPLE, CANDIDATES, RISING_ITEMS = 1500, 100, 300
# The weights are learnt as well from a table of the liveliest items as from a second whole one.
PROXY_ITEMS, PROXY_LIKES = 2000, 1_000_000
_NO_STEPS = np.empty(0, np.int32)
_places = lru_cache(8)(np.arange)

FitTable = Callable[[Preferences], CSR]


class Timing(NamedTuple):
    weights: Array
    """As in `FIXED`."""
    lifts: Array
    rising: CSR
    """One row, lifted."""


def step_weights(strengths: Strengths, taste: float, recency: float, width: int) -> Array:
    """The settings that `weighted_rows` takes."""
    return np.array([*strengths, taste, recency, width], float)


def weighted_rows(histories: Histories, settings: Array) -> CSR:
    """Each history's items and then the row of rising ones, with their weights."""
    starts, users, items, preferences, _, _, _, steps, _ = histories
    size = len(items) + len(users)
    rows, weights = np.empty(size, np.int32), np.empty(size, np.float32)
    steps = _NO_STEPS if steps is None else steps
    weigh_for_you(starts, items, preferences, steps, settings, FADING, rows, weights)
    return CSR(starts + _places(len(starts)), rows, weights)


def timing_of(
    preferences: Preferences, strengths: Strengths, fit_table: FitTable, threads: int | None
) -> Timing:
    width = len(preferences.items)
    histories = preferences.histories._replace(timelines=preferences.timelines)
    if not preferences.has_times:
        return Timing(
            FIXED * (np.arange(len(FIXED)) < 2), np.ones(width), _one_row(np.zeros(width))
        )
    clock = Clock.of(histories, histories.first_ages, width)
    learnt = _learnt(preferences, histories, clock, strengths, fit_table, threads)
    weights = FIXED if learnt is None else learnt
    features, counts = _signals(clock)
    lifts = np.exp(features @ weights[6:])
    floor = 0 if learnt is None else learning.SOFTNESS / 2 * (preferences.popularity > 0)
    return Timing(weights, lifts, _one_row(lifts * (counts @ weights[2:6] + floor)))


def _signals(clock: Clock) -> tuple[Array, Array]:
    """For each item, the logarithms of its counts over the usual, and its counts over the most."""
    recent = [clock.counts(ticks) for ticks in np.maximum(SHARES * len(clock), FEWEST_LIKES)]
    counts = np.column_stack([*recent, np.bincount(clock.items, minlength=clock.width)])
    means = counts.sum(axis=0) / max(1, int(np.count_nonzero(counts[:, -1])))
    features = np.log((counts + 0.3) / (means + 0.3))
    return features, counts[:, :-1] / counts[:, :-1].max(axis=0).clip(1e-30)


def _one_row(values: Array, length: int = RISING_ITEMS) -> CSR:
    items = np.argsort(-values, kind="stable")[: min(length, int(np.count_nonzero(values > 0)))]
    return CSR(np.array([0, len(items)]), items.astype(np.int32), values[items].astype(np.float32))


def _learnt(
    preferences: Preferences,
    histories: Histories,
    clock: Clock,
    strengths: Strengths,
    fit_table: FitTable,
    threads: int | None,
) -> Array | None:
    """From a table fitted before the latest likes, and the items that people first met in those."""
    cut, width = clock.cut(HELD_OUT), clock.width
    is_late = clock.ages <= cut
    people = np.intersect1d(clock.people[is_late], clock.people[~is_late])
    if len(people) < learning.FEWEST_PEOPLE or is_late.mean() > learning.MOST_IN_A_SLICE:
        return None
    features, counts = _signals(clock.where(~is_late))
    table = fit_table(_liveliest(preferences, histories, clock, ~is_late, counts[:, -1]))
    judged = histories.take(learning.sample(people, PEOPLE))
    assert judged.timelines is not None and judged.timelines.ages is not None
    past = judged.without_events((judged.timelines.ages <= cut) & (judged.timelines.ages > -1))
    answers = where(judged.weighted, (judged.first_ages <= cut) & (judged.preferences > 0))

    def rows(taste: float, recency: float) -> CSR:
        weighted = weighted_rows(past, step_weights(strengths, taste, recency, width))
        return where(weighted, weighted.columns < width)

    def best(left: CSR, right: CSR) -> CSR:
        return largest_products(left, right, width, CANDIDATES, threads, past.weighted)

    lifted = table.with_values(table.values * np.exp(features @ FIXED[6:])[table.columns])
    everyone = CSR(
        np.arange(past.height + 1), np.zeros(past.height, np.int32), np.ones(past.height, "f4")
    )
    rising = best(everyone, _one_row(counts.sum(axis=1), 5 * CANDIDATES))
    candidates = learning.union(best(rows(1, 0.5), lifted), rising)
    terms = [products_at(rows(*own), table, width, candidates, threads) for own in ((1, 0), (0, 1))]
    terms += list(counts.T.take(candidates.columns, axis=1))
    return learning.learn(candidates, answers, terms, features, PRIOR)


def _liveliest(
    preferences: Preferences, histories: Histories, clock: Clock, is_past: Array, counts: Array
) -> Preferences:
    """The past likes of the items with the highest `counts`."""
    is_lively = np.zeros(clock.width, bool)
    size = min(PROXY_ITEMS, max(int(np.count_nonzero(counts)) // 2, 200))
    is_lively[np.argsort(-counts, kind="stable")[:size]] = True
    kept = histories.preferences > 0
    kept[kept] = is_past & is_lively[clock.items]
    plain = histories._replace(ratings=None, ages=None, steps=None, timelines=None).where(kept)
    most = plain.height * PROXY_LIKES // max(1, len(plain.items))
    plain = plain.take(learning.sample(np.arange(plain.height), max(1, most)))
    return replace(preferences, histories=plain, repeats=None)
