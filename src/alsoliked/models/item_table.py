"""Scoring and explaining from a pruned item-by-item table, however the table was made."""

from collections.abc import Callable, Iterator
from itertools import islice
from typing import Any, Protocol

import numpy as np

from alsoliked.data.lazy import lazy
from alsoliked.data.profiles import Profiles
from alsoliked.kernels.arrays import Array, Mask, Rows
from alsoliked.kernels.lists import Lists
from alsoliked.kernels.sparse import row_sums
from alsoliked.kernels.totals import add_positive_rows
from alsoliked.models.scorer import (
    MEAN_BY_TABLE,
    SCORES_AT_ONCE,
    SUM,
    Contributions,
    Further,
    Scorer,
    TableRanker,
    Wanted,
    a_few_at_a_time,
    room_below,
)


class Unpruned(Protocol):
    """What a table is cut from: a `Similarity`, or a sum of them."""

    def among(self, allowed: Mask | None) -> Any: ...

    def rows(self, numbers: Array, among: Any) -> Iterator[Array]: ...

    def table(self, neighbours: int, allowed: Mask | None = None) -> Rows: ...


class ItemTable(Scorer):
    """An item scores the sum, over a profile, of preference x the table's entry.

    Rows hold at most `neighbours` entries, best first; `unpruned` gives what lies past them.
    With `averaged`, the score is the mean of those values of the profile, weighted by the entries.
    """

    def __init__(
        self,
        source: str,
        table: Rows,
        neighbours: int,
        unpruned: Callable[[], Unpruned],
        averaged: Callable[[Profiles], Rows] | None = None,
    ) -> None:
        self.source, self.table, self.neighbours = source, table, neighbours
        self.unpruned, self._averaged = unpruned, averaged
        self._ranker = TableRanker(table, table.height, MEAN_BY_TABLE if averaged else SUM)

    def best(self, profiles: Profiles, wanted: Wanted) -> Lists:
        return self._ranker.best(self._queries(profiles), profiles, wanted)

    def steps(self, profiles: Profiles) -> float:
        row_size = len(self.table.values) / max(1, self.table.height)
        return len(profiles.items) * row_size + profiles.height * 1000

    def is_cut(self, profiles: Profiles) -> Mask:
        queries = self._queries(profiles)
        return (
            row_sums(queries.with_values(queries.values * self.ceilings[queries.columns] > 0)) > 0
        )

    def beyond(self, profiles: Profiles, allowed: Mask | None) -> Iterator[Further]:
        narrow = allowed is not None and np.count_nonzero(allowed) * 4 < len(allowed)
        among = self.unpruned().among(allowed if narrow else None)
        for some in a_few_at_a_time(profiles, len(among.numbers)):
            queries = self._queries(some)
            totals = self._unpruned_scores(queries, among)
            reached, floors = self._ranker.scores_among(queries, among.places)
            totals *= self.factors(queries, floors)[:, None]
            totals[reached > 0] = 0
            yield Further(among.numbers, totals.astype(np.float32))

    def _unpruned_scores(self, queries: Rows, among: Any) -> Array:
        seeds, numbers = np.unique(queries.columns, return_inverse=True)
        queries, width = queries._replace(columns=numbers.astype(np.int32)), len(among.numbers)
        totals = np.zeros((queries.height, width))
        divisors = np.zeros((queries.height, width if self._averaged else 0))
        rows, count = self.unpruned().rows(seeds, among), max(1, SCORES_AT_ONCE // max(1, width))
        for first in range(0, len(seeds), count):
            add_positive_rows(queries, first, np.array(list(islice(rows, count))), totals, divisors)
        if self._averaged:
            np.divide(totals, divisors, out=totals, where=divisors > 0)
        return totals

    def explain(self, profile: Profiles, items: Array) -> list[list[Contributions]]:
        query, ranker = self._queries(profile), self._ranker
        found = [ranker.parts(query, entries) for entries in ranker.entries(query, items)]
        missed = [place for place, (seeds, _) in enumerate(found) if not len(seeds)]
        if missed and self.is_cut(profile)[0]:
            similarity, chosen = self.unpruned(), np.zeros(self.table.height, bool)
            chosen[items[missed]] = True
            among = similarity.among(chosen)
            (factor,) = self.factors(query, ranker.scores_among(query, among.places)[1])
            rows = np.array(list(similarity.rows(query.columns, among)), float)
            for place in missed:
                entries = rows[:, among.places[items[place]]]
                seeds, parts = ranker.parts(query, np.where(entries > 0, entries, np.nan))
                found[place] = seeds, parts * factor
        return [[Contributions("item", *parts)] if len(parts[0]) else [] for parts in found]

    def similar(self, length: int, allowed: Mask | None) -> Rows:
        """Every item's nearest allowed items: at least the first `length` of each."""
        if allowed is None and (length <= self.neighbours or not self.ceilings.any()):
            return self.table
        return self.unpruned().table(length, allowed)

    @lazy
    def ceilings(self) -> Array:
        """For each row, the most that an entry cut from it can be: 0 where none was."""
        table = self.table
        ceilings = np.zeros(table.height, np.float32)
        if self.neighbours < table.height - 1:
            full = table.sizes >= self.neighbours
            ceilings[full] = table.values[table.starts[1:][full] - 1]
        return ceilings

    def _queries(self, profiles: Profiles) -> Rows:
        return profiles.weighted if self._averaged is None else self._averaged(profiles)

    def factors(self, queries: Rows, floors: Array) -> Array:
        """What scales each query's scores past the table, given its lowest from the table."""
        if self._averaged:
            return np.ones(queries.height)
        most = queries.values.clip(0) * self.ceilings[queries.columns]
        return room_below(floors, row_sums(queries.with_values(most)))
