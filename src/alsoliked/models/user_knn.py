"""User-kNN: recommend what a person's nearest people like."""

from collections.abc import Iterator

import numpy as np

from alsoliked.data.lazy import lazy
from alsoliked.data.profiles import Profiles
from alsoliked.kernels.arrays import Array, Mask, Rows, starts_of
from alsoliked.kernels.lists import Lists
from alsoliked.models.engine import Engine
from alsoliked.models.scorer import (
    MEAN_BY_WEIGHTS,
    Contributions,
    Further,
    Scorer,
    TableRanker,
    Wanted,
    a_few_at_a_time,
    room_below,
)
from alsoliked.models.settings import neighbour_count


class UserKNNEngine(Engine):
    def fit(self) -> Scorer:
        return Neighbourhood(self)


class Neighbourhood(Scorer):
    """An item scores the sum, over the nearest people, of similarity x their preference.

    With `score="average"` it is their weighted mean rating. Under a signed measure everyone who
    voted on the item counts, for or against, and the sum is divided by their number.
    """

    def __init__(self, engine: Engine) -> None:
        self.source, self._engine = engine.model.name, engine
        self._neighbours = neighbour_count(engine.comparison.neighbors)

    @lazy
    def _ranker(self) -> TableRanker:
        data = self._engine.data
        profiles, width = data.preferences.profiles, len(data.items)
        if self._is_signed:
            votes = profiles.votes
            voters = np.bincount(votes.columns)[votes.columns]
            return TableRanker(votes.with_values(votes.values / voters), width)
        if self._engine.comparison.score == "average":
            return TableRanker(data.given.values(profiles), width, MEAN_BY_WEIGHTS)
        return TableRanker(profiles.felt, width)

    @property
    def _is_signed(self) -> bool:
        return self._engine.people.similarity.measure.signed

    def best(self, profiles: Profiles, wanted: Wanted) -> Lists:
        return self._ranker.best(self._nearest(profiles), profiles, wanted)

    def steps(self, profiles: Profiles) -> float:
        similarity = self._engine.people.similarity
        listed = similarity.vectors.height if self._is_signed else 0
        return similarity.steps(profiles.height) + profiles.height * (20_000 + 4 * listed)

    def is_cut(self, profiles: Profiles) -> Mask:
        if self._is_signed or self._neighbours >= len(self._engine.data.users):
            return super().is_cut(profiles)
        return self._nearest(profiles).sizes >= self._neighbours

    def beyond(self, profiles: Profiles, allowed: Mask | None) -> Iterator[Further]:
        ranker, people = self._ranker, len(self._engine.data.users)
        items = np.arange(ranker.width) if allowed is None else np.flatnonzero(allowed)
        for some in a_few_at_a_time(profiles, max(ranker.width, people)):
            reached, floors = ranker.scores_among(self._nearest(some))
            scores = ranker.scores_among(self._everyone(some))[0]
            scores *= reached <= 0
            kept = scores[:, items]
            if not ranker.average:
                kept *= room_below(floors, scores.max(axis=1))[:, None]
            yield Further(items, kept.astype(np.float32, order="C"))

    def explain(self, profile: Profiles, items: Array) -> list[list[Contributions]]:
        ranker, nearest = self._ranker, self._nearest(profile)
        found = [ranker.parts(nearest, entries) for entries in ranker.entries(nearest, items)]
        missed = [place for place, (people, _) in enumerate(found) if not len(people)]
        if missed and self.is_cut(profile)[0]:
            everyone, scores = self._everyone(profile), next(self.beyond(profile, None)).scores[0]
            for place, entries in zip(missed, ranker.entries(everyone, items[missed]), strict=True):
                people, parts = ranker.parts(everyone, entries)
                found[place] = people, parts / parts.sum() * scores[items[place]]
        return [[Contributions("user", *parts)] if len(parts[0]) else [] for parts in found]

    def _nearest(self, profiles: Profiles) -> Rows:
        if self._is_signed:
            return self._everyone(profiles)
        return self._engine.people.nearest(profiles, self._neighbours)

    def _everyone(self, profiles: Profiles) -> Rows:
        similarities = self._engine.people.dense(profiles)
        counted = similarities != 0 if self._is_signed else similarities > 0
        people = np.nonzero(counted)[1].astype(np.int32)
        return Rows(starts_of(counted.sum(axis=1)), people, similarities[counted])
