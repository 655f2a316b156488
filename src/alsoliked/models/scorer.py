"""What ranking asks of a model. Ids, filters, paging and the fallback are not a model's concern."""

from abc import ABC, abstractmethod
from typing import Literal, NamedTuple

import numpy as np

from alsoliked.data.profiles import Profiles
from alsoliked.kernels.arrays import Array, Mask, Rows, narrowed
from alsoliked.kernels.lists import Lists
from alsoliked.kernels.ranking import Room, best_of_each, rank_by_table
from alsoliked.kernels.sparse import taken

_EVERY_ITEM = np.empty(0, np.bool_)
SUM, MEAN_BY_TABLE, MEAN_BY_WEIGHTS = range(3)


class Wanted(NamedTuple):
    length: int
    """At least 1."""
    allowed: Mask | None
    barred_flags: int
    """A profile's own items are left out if they have one of these flags."""


class Contributions(NamedTuple):
    """The parts of one score."""

    kind: Literal["item", "user", "popular"]
    numbers: Array
    scores: Array
    input: str | None = None


class Scorer(ABC):
    source: str
    """The name that its results carry."""

    @abstractmethod
    def best(self, profiles: Profiles, wanted: Wanted) -> Lists:
        """Each profile's best items, among those with a positive score."""

    @abstractmethod
    def explain(self, profile: Profiles, items: Array) -> list[list[Contributions]]:
        """For each of some distinct items, parts that add up to its score; none if not offered."""

    @abstractmethod
    def steps(self, profiles: Profiles) -> float:
        """About how many inner steps `best` takes, to size the blocks of a long job."""

    def is_cut(self, profiles: Profiles) -> Mask:
        """For which profiles pruning may have hidden items from `best`."""
        return np.zeros(profiles.height, bool)

    def beyond(self, profile: Profiles, allowed: Mask | None) -> Array:
        """For a profile that `is_cut`, a score for each item that `best` cannot reach.

        They are worked out from the data, and do not depend on what else is allowed.
        """
        return np.empty(0, np.float32)


class TableRanker:
    """Ranks items by weighted rows of a table: items' neighbours, or people's preferences."""

    def __init__(self, table: Rows, width: int, average: int = SUM) -> None:
        self.table, self.width, self.average = table, width, average
        self._narrow_table = (table.starts, narrowed(table.columns, width), table.values)
        # Taking from a list is atomic, so threads share these with no lock for a fork to strand.
        self._rooms: list[Room] = []

    def best(self, queries: Rows, profiles: Profiles, wanted: Wanted) -> Lists:
        lists = Lists.empty(len(profiles.users), wanted.length)
        try:
            room = self._rooms.pop()
        except IndexError:
            room = Room.of(self.width)
        rank_by_table(
            *queries,
            profiles.starts,
            profiles.items,
            profiles.flags,
            wanted.barred_flags,
            _EVERY_ITEM if wanted.allowed is None else wanted.allowed,
            *self._narrow_table,
            self.average,
            *room,
            *lists,
        )
        self._rooms.append(room)
        return lists

    def scores(self, query: Rows) -> Array:
        """One query's score for every item."""
        rows = taken(self.table, query.columns)
        weights = rows.per_entry(query.values)
        totals = np.bincount(rows.columns, weights * rows.values, self.width).astype(float)
        if self.average:
            counted = rows.values if self.average == MEAN_BY_TABLE else weights
            divisors = np.bincount(rows.columns, counted, self.width)
            np.divide(totals, divisors, out=totals, where=divisors != 0)
        return totals

    def entries(self, query: Rows, items: Array) -> Array:
        """For each item, what each of one query's rows holds for it: NaN for nothing."""
        rows = taken(self.table, query.columns)
        places = np.zeros(self.width, np.int32)
        places[items] = np.arange(1, len(items) + 1)
        found = np.flatnonzero(held := places.take(rows.columns))
        entries = np.full((len(items), rows.height), np.nan)
        owners = np.searchsorted(rows.starts, found, "right") - 1
        entries[held[found] - 1, owners] = rows.values[found]
        return entries

    def parts(self, query: Rows, entries: Array) -> tuple[Array, Array]:
        """The rows that have an entry and what each adds, if together they add something."""
        held = ~np.isnan(entries)
        rows, weights, entries = query.columns[held], query.values[held], entries[held]
        parts = weights * entries
        if self.average and len(rows):
            parts /= (entries if self.average == MEAN_BY_TABLE else weights).sum()
        telling = (parts != 0) & (parts.sum() > 0)
        return rows[telling], parts[telling]


def best_of_scores(scores: Array, profiles: Profiles, wanted: Wanted) -> Lists:
    """`Scorer.best` from a float32 score for every profile and item. Overwrites `scores`."""
    if wanted.allowed is not None:
        scores *= wanted.allowed
    barred = np.flatnonzero(profiles.flags & wanted.barred_flags)
    scores[np.searchsorted(profiles.starts, barred, "right") - 1, profiles.items[barred]] = 0
    lists = Lists.empty(profiles.height, wanted.length)
    best_of_each(scores, *lists)
    return lists


def room_below(reached: Array, ceiling: float) -> float:
    """The factor that keeps scores of up to `ceiling` from passing any that pruning reached."""
    floor = float(reached.min(initial=np.inf, where=reached > 0))
    return min(1.0, floor / ceiling) if ceiling > 0 else 1.0
