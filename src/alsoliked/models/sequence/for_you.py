"""How much recent steps and rising items add to taste, learnt from the latest part of the data.

score(item) = lift(item) x (the sum over the history of weight(step) x table[step, item]
                            + rising(item))
"""

from collections.abc import Callable, Iterator
from dataclasses import replace
from typing import NamedTuple

import numpy as np

from alsoliked.data.histories import Histories, starts_of_one
from alsoliked.data.options import changed
from alsoliked.data.preferences import Preferences
from alsoliked.kernels.arrays import CSR, Array
from alsoliked.kernels.sparse import where
from alsoliked.kernels.sparse_products import diagonal, largest_products, products_at
from alsoliked.kernels.step_weights import weigh_for_you
from alsoliked.models.population import Population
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
    (100, 0.5, 0.3, 0.3, 0.3, 0.3, 50, 50, 50, 50, 50, 5),
)
# On little data the table's weights are so small that a row of rising items would swamp them.
FIXED = np.array([1, np.exp(PRIOR.means[1]), 0, 0, 0, 0, *PRIOR.means[6:11]])
# So that a cart or a view always moves the list.
LEAST_RECENCY = 0.25
# For data whose times foretell nothing. There, the least recency and the lifts would be noise.
TASTE_ALONE = np.eye(len(FIXED))[0]
# Likes follow no trend if those held out go to items that had surely risen by less than this.
FAINTEST_TREND = 1.1
# Shares of the clock to hold out. One alone would tell too much of the few items that rose then.
HELD_OUT = (0.1, 0.06, 0.03)
# People are judged in step with the likes, so that learning costs no more than the fit.
PEOPLE, PEOPLE_A_LIKE = (500, 4000), 0.02
# Few candidates keep the learning to the top of a list.
CANDIDATES, RISING_ITEMS = 20, 300
MOST_LIKES_TO_LEARN_FROM = 1_000_000
# The weights are learnt as well from a table of the liveliest items as from a second whole one.
PROXY_ITEMS = 4000
_NO_STEPS = np.empty(0, np.int32)

FitTable = Callable[[Preferences], CSR]


class Timing(NamedTuple):
    weights: Array
    """As in `FIXED`."""
    lifts: Array
    rises: Array
    """The part of each lift that is owed to a rise. The rest is for being well known, or not."""
    rising: CSR
    """One row, lifted."""
    new_share: float = 1
    """The share of the latest likes that went to items which nobody had before, if it is known."""


def step_weights(strengths: Strengths, taste: float, recency: float, width: int) -> Array:
    """The settings that `weighted_rows` takes."""
    return np.array([*strengths, taste, recency, width], float)


def weighted_rows(histories: Histories, settings: Array) -> CSR:
    """Each history's items and then the row of rising ones, with their weights."""
    starts, users, items, preferences, flags, _, _, steps, _ = histories
    size = len(items) + len(users)
    rows, weights = np.empty(size, np.int32), np.empty(size, np.float32)
    steps = _NO_STEPS if steps is None else steps
    weigh_for_you(starts, items, preferences, steps, flags, settings, FADING, rows, weights)
    ends = starts_of_one(size) if len(users) == 1 else starts + np.arange(len(starts))
    return CSR(ends, rows, weights)


def timing_of(
    population: Population, strengths: Strengths, fit_table: FitTable, threads: int | None
) -> Timing:
    width = len(population.preferences.items)
    if not population.preferences.for_tables.has_times:
        ones = np.ones(width, np.float32)
        return Timing(FIXED * (np.arange(len(FIXED)) < 2), ones, ones, _one_row(np.zeros(0)))
    clock, preferences = population.clock(is_first=True), population.sample
    everyone = preferences.histories._replace(timelines=preferences.timelines)
    some = learning.people_with(everyone, MOST_LIKES_TO_LEARN_FROM)
    is_whole = some is everyone and not population.is_sampled
    theirs = clock if is_whole else Clock.of(some, some.first_ages, preferences)

    def fit_proxy(histories: Histories) -> CSR:
        # With a third of the side for a square, it is solved exactly only where the whole table is.
        rules = changed(preferences.rules, memory_budget=-(-preferences.rules.memory_budget // 9))
        return fit_table(replace(preferences, histories=histories, rules=rules, repeats=None))

    weights = learning.learn(list(_trials(some, theirs, strengths, fit_proxy, threads)), PRIOR)
    new_share = 1.0 if weights is None else _new_share(clock)
    weights = FIXED.copy() if weights is None else weights
    if weights[1] < LEAST_RECENCY * weights[0]:
        weights[1] = LEAST_RECENCY * weights[0]
        weights = weights if _may_have_trends(theirs) else TASTE_ALONE.copy()
    features, counts = _signals(clock)
    lifts = np.exp(features @ weights[6:], dtype=np.float32)
    rises = np.minimum(lifts, np.exp(features[:, 2] - features[:, 4], dtype=np.float32))
    return Timing(weights, lifts, rises, _one_row(lifts * (counts @ weights[2:6])), new_share)


def _may_have_trends(clock: Clock) -> bool:
    """By chance alone, a later like's item has the same share of recent votes as of all."""
    is_late = clock.ages <= clock.cut(HELD_OUT[0])
    past, items = clock.where(~is_late), clock.items[is_late]
    recent, ever = past.counts(max(SHARES[2] * len(past), FEWEST_LIKES[2])), past.votes_ever
    if len(items := items[ever[items] > 0]) < learning.FEWEST_PEOPLE:
        return True
    rises = recent[items] / ever[items] * (ever.sum() / recent.sum())
    return bool(rises.mean() + 2 * rises.std() / np.sqrt(len(rises)) > FAINTEST_TREND)


def _new_share(clock: Clock) -> float:
    late = clock.likers_since(clock.cut(HELD_OUT[0]))
    return float(late[late == clock.likers].sum() / late.sum())


def _signals(clock: Clock) -> tuple[Array, Array]:
    """For each item, the logarithms of its counts over the usual, and its counts over the most."""
    recent = clock.counts_at(np.maximum(SHARES * len(clock), FEWEST_LIKES))
    counts = np.column_stack([*recent, clock.votes_ever])
    means = counts.sum(axis=0) / max(1, int(np.count_nonzero(counts[:, -1])))
    features = np.log((counts + 0.3) / (means + 0.3))
    return features, counts[:, :-1] / counts[:, :-1].max(axis=0).clip(1e-30)


def _one_row(values: Array, length: int = RISING_ITEMS) -> CSR:
    items = np.argsort(-values, kind="stable")[: min(length, int(np.count_nonzero(values > 0)))]
    return CSR(np.array([0, len(items)]), items.astype(np.int32), values[items].astype(np.float32))


def _trials(
    histories: Histories,
    clock: Clock,
    strengths: Strengths,
    fit_table: Callable[[Histories], CSR],
    threads: int | None,
) -> Iterator[learning.Trial]:
    """For each cut, what was known before it and the items that people first met after it."""
    table, width, most = None, clock.width, int(np.clip(PEOPLE_A_LIKE * len(clock), *PEOPLE))
    for cut in map(clock.cut, HELD_OUT) if len(clock) else ():
        is_late = clock.ages <= cut
        late, all_told = (np.bincount(clock.people, counted) for counted in (is_late, None))
        people = np.flatnonzero((late > 0) & (late < all_told))
        if len(people) * len(HELD_OUT) < learning.FEWEST_PEOPLE:
            return
        if is_late.mean() > learning.MOST_IN_A_SLICE:
            continue
        features, counts = _signals(clock.where(~is_late))
        table = table or fit_table(_liveliest(histories, clock, ~is_late, counts[:, -1]))
        judged = histories.take(learning.sample(people, most))
        assert judged.timelines is not None and judged.timelines.ages is not None
        past = judged.without_events(judged.timelines.ages <= cut)
        answers = where(judged.weighted, (judged.first_ages <= cut) & (judged.preferences > 0))
        taste, recent, both = (
            where(
                rows := weighted_rows(past, step_weights(strengths, own[0], own[1], width)),
                rows.columns < width,
            )
            for own in ((1, 0), (0, 1), (1, 0.5))
        )
        lifted = table.with_values(table.values * np.exp(features @ FIXED[6:])[table.columns])
        everyone = diagonal(np.ones(past.height))._replace(columns=np.zeros(past.height, np.int32))
        ways = (both, lifted), (everyone, _one_row(counts.sum(axis=1), RISING_ITEMS))
        candidates = learning.union(
            *(largest_products(*way, width, CANDIDATES, threads, past.weighted) for way in ways)
        )
        terms = [products_at(rows, table, width, candidates, threads) for rows in (taste, recent)]
        terms += list(counts.T.take(candidates.columns, axis=1))
        yield learning.Trial.of(candidates, answers, terms, features)


def _liveliest(histories: Histories, clock: Clock, is_past: Array, counts: Array) -> Histories:
    """The past likes of the items with the highest `counts`, and of the best liked of all time.

    Without those, nothing could be learnt of items whose day is over.
    """
    is_lively = np.zeros(clock.width, bool)
    size = min(PROXY_ITEMS, max(int(np.count_nonzero(counts)) // 3, 200))
    ever = np.bincount(clock.items, is_past, clock.width)
    is_lively[
        np.argsort(-np.maximum(counts / counts.sum(), ever / ever.sum()), kind="stable")[:size]
    ] = True
    kept = histories.preferences > 0
    kept[kept] = is_past & is_lively[clock.items]
    return histories._replace(ratings=None, ages=None, steps=None, timelines=None).where(kept)
