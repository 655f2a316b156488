"""User-kNN: recommend what a person's nearest people like."""

from collections.abc import Iterator
from typing import NamedTuple

import numpy as np

from alsoliked.data.histories import Histories
from alsoliked.data.lazy import lazy
from alsoliked.kernels.arrays import CSR, Array, Mask, most_reached, spans
from alsoliked.kernels.lists import Lists
from alsoliked.kernels.sparse import where
from alsoliked.models.engine import Engine
from alsoliked.models.scorer import (
    MEAN_BY_WEIGHTS,
    SCORES_AT_ONCE,
    Contributions,
    Scorer,
    TableRanker,
    Wanted,
    factors_below,
)
from alsoliked.models.settings import neighbour_count

# Votes for and against that cancel leave no more than this, by rounding.
CANCELLED = 1e-7


class Further(NamedTuple):
    """For a range of people, the scores by everyone of the items that the nearest do not reach."""

    start: int
    stop: int
    scores: CSR
    floors: Array
    """Each person's lowest score by the nearest."""
    tops: Array
    """Their highest in `scores`."""


def scores_by_everyone(ranker: TableRanker, everyone: CSR, nearest: CSR) -> Iterator[Further]:
    sizes = most_reached(everyone, ranker.table.starts, ranker.width)
    for start, stop in spans(sizes, SCORES_AT_ONCE):
        scores = ranker.totals(everyone.part(start, stop))
        floors, tops = ranker.leave_out_reached(scores, nearest.part(start, stop))
        yield Further(start, stop, scores, floors, tops)


class Neighbourhood(Scorer):
    """An item scores the sum, over the nearest people, of similarity x their preference.

    With `score="average"` it is their weighted mean rating. Under a signed measure everyone who
    voted on the item counts, for or against, and the sum is divided by their number.
    """

    def __init__(self, engine: Engine) -> None:
        self.source, self.width, self._engine = engine.model.name, len(engine.data.items), engine
        self._neighbours = neighbour_count(engine.comparison.neighbors)

    @lazy
    def _ranker(self) -> TableRanker:
        data = self._engine.data
        histories, width = data.preferences.histories, len(data.items)
        if self._is_signed:
            votes = histories.votes
            voters = np.bincount(votes.columns)[votes.columns]
            return TableRanker(votes.with_values(votes.values / voters), width)
        if self._engine.comparison.score == "average":
            return TableRanker(data.given.values(histories), width, MEAN_BY_WEIGHTS)
        return TableRanker(histories.felt, width)

    @property
    def _is_signed(self) -> bool:
        return self._engine.people.similarity.measure.signed

    def best(self, histories: Histories, wanted: Wanted) -> Lists:
        lists = self._ranker.best(self._nearest(histories), histories, wanted)
        if self._is_signed:
            listed = np.arange(wanted.length) < lists.counts[:, None]
            lists.counts[:] = np.count_nonzero(listed & (lists.scores > CANCELLED), axis=1)
        return lists

    def steps(self, histories: Histories) -> float:
        similarity = self._engine.people.similarity
        listed = similarity.vectors.height if self._is_signed else 0
        return similarity.steps(histories.height) + histories.height * (20_000 + 4 * listed)

    def is_cut(self, histories: Histories) -> Mask:
        # Telling would cost as much as going past the nearest does.
        is_cut = not self._is_signed and self._neighbours < len(self._engine.data.users)
        return np.full(histories.height, is_cut)

    def beyond(self, histories: Histories, wanted: Wanted) -> Iterator[Lists]:
        everyone, nearest = self._everyone(histories), self._nearest(histories)
        for some in scores_by_everyone(self._ranker, everyone, nearest):
            own = histories.part(some.start, some.stop)
            yield self._ranker.best_of(some.scores, self._factors(some), own, wanted)

    def _factors(self, further: Further) -> Array:
        if self._ranker.average:
            return np.ones(len(further.tops))
        return factors_below(further.floors, further.tops)

    def explain(self, history: Histories, items: Array) -> list[list[Contributions]]:
        ranker, nearest = self._ranker, self._nearest(history)
        found = [ranker.parts(nearest, entries) for entries in ranker.entries(nearest, items)]
        missed = [place for place, (people, _) in enumerate(found) if not len(people)]
        if missed and self.is_cut(history)[0]:
            everyone = self._everyone(history)
            (factor,) = self._factors(next(scores_by_everyone(ranker, everyone, nearest)))
            for place, entries in zip(missed, ranker.entries(everyone, items[missed]), strict=True):
                people, parts = ranker.parts(everyone, entries)
                found[place] = people, parts * factor
        return [[Contributions("user", *parts)] if len(parts[0]) else [] for parts in found]

    def _nearest(self, histories: Histories) -> CSR:
        if self._is_signed:
            return self._everyone(histories)
        return self._engine.people.nearest(histories, self._neighbours)

    def _everyone(self, histories: Histories) -> CSR:
        everyone = self._engine.people.everyone(histories)
        return everyone if self._is_signed else where(everyone, everyone.values > 0)
