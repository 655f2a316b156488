"""The people on a cluster as the model code sees them: sums over their blocks, and a sample."""

from collections.abc import Callable, Iterable
from typing import Any

import numpy as np
import polars as pl

from alsoliked.data.histories import Histories
from alsoliked.data.lazy import lazy
from alsoliked.data.preferences import Preferences
from alsoliked.data.timelines import Timelines
from alsoliked.kernels.arrays import CSR, Array, starts_of
from alsoliked.kernels.transitions import Window
from alsoliked.models.ease.evidence import Evidence, Weighting
from alsoliked.models.population import Population
from alsoliked.models.sequence.clock import Clock, Moments
from alsoliked.models.sequence.learning import lots
from alsoliked.models.sequence.transitions import LENGTH, Transitions
from alsoliked.spark.blocks import Block
from alsoliked.spark.evidence import SpreadEvidence
from alsoliked.spark.people import People
from alsoliked.spark.sums import summed, summed_square, summed_table

# The driver learns the weights of time and order from people who have about so many entries.
SAMPLED_ENTRIES = 1_000_000


class SpreadPopulation(Population):
    is_sampled = True

    def __init__(self, preferences: Preferences, people: People) -> None:
        super().__init__(preferences)
        self._people = people

    @property
    def count(self) -> int:
        return self._people.count

    @property
    def likers(self) -> Array:
        return self._people.counts.likers.astype(np.float32)

    @property
    def sample(self) -> Preferences:
        return self._sample

    def summed(self, work: Callable[[Preferences], list[Array]]) -> list[Array]:
        return summed(self._people, work)

    def clock(self, is_first: bool) -> Clock:
        return _SpreadClock(self._people, is_first)

    def transitions(self) -> Transitions:
        return _SpreadTransitions(self._people)

    def evidence(self, weighting: Weighting, terms: CSR) -> Evidence:
        return SpreadEvidence(self._people, weighting, terms)

    @lazy
    def _sample(self) -> Preferences:
        people = self._people
        last_lot = 2**32 * SAMPLED_ENTRIES / people.counts.entries

        def drawn(some: Preferences) -> Block:
            some = some.for_tables
            chosen = np.flatnonzero(lots(some.histories.users) < last_lot)
            ids = pl.Series(some.users.texts).gather(chosen)
            return Block(ids, some.histories.take(chosen), some.timelines.take(chosen))

        ids, histories, timelines = zip(
            *((b.ids, b.histories, b.repeats) for b in people.each(drawn, Block).collect()),
            strict=True,
        )
        repeats = Timelines(timelines[0].names, *_end_to_end(each[1:] for each in timelines))
        whole = Block(pl.concat(ids), Histories(*_end_to_end(histories)), repeats)
        return people.shared.preferences(whole)


def _end_to_end(parts: Iterable[tuple[Any, ...]]) -> list[Any]:
    """Of tuples that hold their rows' starts, and then columns."""
    starts, *columns = zip(*parts, strict=True)
    rest = (None if any(x is None for x in each) else np.concatenate(each) for each in columns)
    return [starts_of(np.concatenate(list(map(np.diff, starts)))), *rest]


class _SpreadClock(Clock):
    """It counts, and holds no like."""

    def __init__(self, people: People, is_first: bool) -> None:
        self._people, self.width = people, len(people.shared.items)
        likes = len(self)

        def part(some: Preferences) -> Clock:
            return Clock.over(some.for_tables, is_first, likes)

        self._part = part

    def __len__(self) -> int:
        return int(self.likers.sum())

    @property
    def likers(self) -> Array:
        return self._people.counts.likers_for_tables

    @property
    def votes_ever(self) -> Array:
        part = self._part
        return summed(self._people, lambda some: [part(some).votes_ever])[0]

    def likers_since(self, age: float) -> Array:
        part = self._part
        return summed(self._people, lambda some: [part(some).likers_since(age)])[0]

    @lazy
    def moments(self) -> Moments:
        part = self._part
        return self._people.each(lambda some: part(some).moments, Moments).reduce(Moments.of_all)

    def votes(self, half_lives: Iterable[float], whole: Moments | None = None) -> list[Array]:
        part, moments, each = self._part, self.moments, list(half_lives)
        return summed(self._people, lambda some: part(some).votes(each, moments))


class _SpreadTransitions(Transitions):
    def __init__(self, people: People) -> None:
        self._people = people

    @lazy
    def sums(self) -> list[Array]:
        return summed(self._people, lambda some: Population(some).transitions().sums)

    def count(
        self, window: Window, scales: Array, length: int, threads: int | None, head: Array
    ) -> tuple[CSR, Array]:
        people, width = self._people, len(scales)

        def counted(histories: Histories) -> tuple[CSR, Array]:
            return Transitions(histories, width).count(window, scales, LENGTH, 1, head)

        def add(histories: Histories, square: Array) -> None:
            square += counted(histories)[1]

        def histories_of(some: Preferences) -> Histories:
            return some.for_tables.histories

        table = summed_table(people, lambda some: counted(histories_of(some))[0], width, length)
        if not len(head):
            return table, np.empty((0, 0), np.float32)
        return table, summed_square(people, histories_of, Histories, add, len(head))
