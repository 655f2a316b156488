"""What comes next: a mix of what follows, what lies near, and taste, in shares that are learnt."""

from collections.abc import Callable
from dataclasses import replace

import numpy as np

from alsoliked.data.histories import Histories
from alsoliked.data.preferences import Preferences
from alsoliked.kernels.arrays import CSR, Array
from alsoliked.kernels.sparse import row_sums, stacked, where
from alsoliked.kernels.sparse_products import diagonal, largest_products, mixed, products_at
from alsoliked.kernels.step_weights import weigh_up_next
from alsoliked.kernels.weighing import REPEATED
from alsoliked.models.dataset import Dataset
from alsoliked.models.item_table import Unpruned
from alsoliked.models.sequence import learning
from alsoliked.models.sequence.for_you import FitTable
from alsoliked.models.sequence.transitions import LENGTH, Transitions, follows, near, onward
from alsoliked.models.strengths import Strengths
from alsoliked.models.weight_table import WeightTable

RECENT_STEPS = 20
_STEPS = np.arange(RECENT_STEPS + 1)
LAST, IS_RECENT = (_STEPS == 0) * 1.0, (_STEPS < RECENT_STEPS) * 1.0
RECENT = 0.8**_STEPS * IS_RECENT
# The weights: of the three tables of `transitions` for the last step; of those and taste for recent
# steps; of taste for all; and of an item's own return if it is recent, the last, or has come back
# before. Then the powers of an item's popularity and of its lateness.
OF_LAST, OF_RECENT, OF_ALL, OF_ITSELF, POWERS = (
    slice(3),
    slice(3, 7),
    7,
    slice(8, 11),
    slice(11, 13),
)
_USUAL = [0.06, 0.02, 0.08, 0.05, 0.06, 0.2, 0.04, 0.01, 0.01, 0.003, 0.01]
PRIOR = learning.Prior((*np.log(_USUAL), 0, 0, 0.8), (*[0.5] * len(_USUAL), 5, 5, 5))
# On little data the last step leads.
FIXED = np.array([0.3, 0.1, 0.3, *_USUAL[3:], 0, 0])
MOST_LIKES_TO_LEARN_FROM = 1_000_000
PEOPLE, CANDIDATES, TASTE_LENGTH = 8000, 40, 50
# A row has this many entries for each person who likes its item, and for one more. Most items have
# few people, and the rest of their rows would be most of the table.
ENTRIES_A_PERSON, SHORTEST_ROW = 20, 40
# Where fewer of the next items than this are returns, nothing is learnt of those.
LEAST_RETURNS = 0.05


class UpNext(WeightTable):
    """`taste` gives the model's own table for all the data, and `fit_taste` one for a part."""

    def __init__(
        self,
        data: Dataset,
        unpruned: Callable[[], Unpruned],
        taste: Callable[[], CSR],
        fit_taste: FitTable,
    ) -> None:
        population, threads = data.population, data.rules.threads

        def learnt() -> Array:
            weights = _learnt(population.sample, fit_taste, threads)
            return FIXED if weights is None else weights

        def build() -> CSR:
            return _table(population.transitions(), taste(), weights, threads)

        weights = self.weights = data.keep("up_next.weights", learnt)
        table = data.keep_csr("up_next", build)
        super().__init__("up-next", table, len(data.items), 1, unpruned, Strengths(0, 1, 1))
        (recent, last, again), every = weights[OF_ITSELF], np.full(len(LAST), weights[OF_ALL])
        rows = [LAST, RECENT - LAST, every, recent * RECENT + last * LAST, again * IS_RECENT]
        self._by_step = np.array(rows, np.float32)

    def rows(self, histories: Histories) -> CSR:
        starts, _, items, preferences, flags, _, _, steps, _ = histories
        ends, size = np.empty_like(starts), 3 * len(items)
        rows, weights = np.empty(size, np.int32), np.empty(size, np.float32)
        entries = items, preferences, steps, flags
        weigh_up_next(starts, *entries, self._by_step, self.width, ends, rows, weights)  # type: ignore[arg-type]
        count = ends.item(-1)
        return CSR(ends, rows[:count], weights[:count])


def _table(transitions: Transitions, taste: CSR, weights: Array, threads: int | None) -> CSR:
    """The four that `weigh_up_next` reads, with each item's lift."""
    by_order, features = _tables(transitions, threads)
    earlier = weights[OF_RECENT]
    lengths = np.maximum(ENTRIES_A_PERSON * (transitions.sums[0] + 1), SHORTEST_ROW)

    def cut(table: CSR, lengths: Array) -> CSR:
        return where(table, table.ranks < table.per_entry(lengths.astype(np.int32)))

    tables = [
        cut(mixed(list(zip(shares, (*by_order, taste), strict=True)), LENGTH, threads), lengths)
        for shares in (earlier + np.r_[weights[OF_LAST], 0], earlier)
    ]
    tables.append(cut(mixed([(1, taste)], TASTE_LENGTH, threads), lengths // 2))
    table = stacked([*tables, diagonal(np.ones(taste.height))])
    table.values[:] *= np.exp(features @ weights[POWERS]).astype(np.float32)[table.columns]
    return table


def _tables(transitions: Transitions, threads: int | None) -> tuple[list[CSR], Array]:
    """Three tables, and the logarithms of each item's popularity and lateness."""
    # An item that stands late in its people's histories is rising, even with no times to tell.
    people, late, _ = transitions.sums
    usual = people * late.sum() / max(1, people.sum())
    features = np.log(np.c_[(people + 3) / (people.mean() + 3), (late + 1) / (usual + 1)])
    ahead = follows(transitions, threads)
    return [ahead, near(transitions, threads), onward(ahead, threads)], features


def _learnt(preferences: Preferences, fit_taste: FitTable, threads: int | None) -> Array | None:
    """From tables fitted without the last step of some people."""
    whole = preferences.histories._replace(timelines=preferences.timelines)
    whole = learning.people_with(whole, MOST_LIKES_TO_LEARN_FROM)
    timelines, width = whole.timelines, len(preferences.items)
    assert timelines is not None and timelines.steps is not None
    events = CSR(timelines.starts, timelines.items, timelines.steps)
    people = np.flatnonzero(row_sums(events.with_values(events.values > 0)))
    if len(people) < learning.FEWEST_PEOPLE:
        return None
    is_judged = np.zeros(events.height, bool)
    is_judged[people := learning.sample(people, PEOPLE)] = True
    is_held = events.per_entry(is_judged) & (timelines.steps == 0)
    before = replace(preferences, histories=whole.without_events(is_held), repeats=None)
    judged, past = whole.take(people), before.histories.take(people)
    assert past.steps is not None
    answers = where(judged.weighted, (judged.steps == 0) & (judged.preferences > 0))
    tables, features = _tables(Transitions(before.histories, width), threads)
    taste = fit_taste(before)

    def weighted(by_step: Array, counted: Array | bool = True) -> CSR:
        weights = by_step.take(past.steps, mode="clip") * (past.preferences > 0) * counted  # type: ignore[call-overload]
        return where(past.weighted.with_values(weights), weights > 0)

    def best(rows: CSR, table: CSR) -> CSR:
        return largest_products(rows, table, width, CANDIDATES, threads, past.weighted)

    last, recent, every = map(weighted, (LAST, RECENT, np.ones(1)))
    usual = list(zip(_USUAL[OF_RECENT], (*tables, taste), strict=True))
    by_order = best(recent, mixed(usual, LENGTH, threads))
    candidates = learning.union(by_order, best(weighted(0.3 * RECENT + 0.2), taste))
    returns = learning.are_in(answers, past.weighted).mean() > LEAST_RETURNS
    if returns:
        candidates = learning.union(candidates, recent)
    itself, again = (
        diagonal(np.full(width, returns)),
        weighted(IS_RECENT, past.flags & REPEATED > 0),
    )
    terms = [(last, table) for table in tables] + [(recent, table) for table in (*tables, taste)]
    terms += [(every, taste), (recent, itself), (last, itself), (again, itself)]
    scores = [products_at(rows, table, width, candidates, threads) for rows, table in terms]
    return learning.learn([learning.Trial.of(candidates, answers, scores, features)], PRIOR)
