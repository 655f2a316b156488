"""What ranking asks of a model. Ids, filters, paging and the fallback are not a model's concern."""

from abc import ABC, abstractmethod
from collections.abc import Iterator
from typing import Literal, NamedTuple

import numpy as np

from alsoliked.data.profiles import Profiles
from alsoliked.kernels.arrays import Array, Mask, Rows, narrowed
from alsoliked.kernels.lists import Lists
from alsoliked.kernels.ranking import Room, best_of_each, rank_by_table
from alsoliked.kernels.sparse import taken
from alsoliked.kernels.totals import totals_among

_EVERY_ITEM = np.empty(0, np.bool_)
SUM, MEAN_BY_TABLE, MEAN_BY_WEIGHTS = range(3)
SCORES_AT_ONCE = 1_000_000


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


class Further(NamedTuple):
    items: Array
    """In order, and with every allowed item among them."""
    scores: Array
    """A row for each of the next profiles, and a column for each of `items`."""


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

    def beyond(self, profiles: Profiles, allowed: Mask | None) -> Iterator[Further]:
        """For profiles that are cut, a few at a time, scores for the items that `best` missed.

        They are worked out from the data, and do not depend on what else is allowed.
        """
        return iter(())


class TableRanker:
    """Ranks items by weighted rows of a table: items' neighbours, or people's preferences."""

    def __init__(self, table: Rows, width: int, average: int = SUM) -> None:
        self.table, self.width, self.average = table, width, average
        self._narrow_table = (table.starts, narrowed(table.columns, width), table.values)
        # Taking from a list is atomic, so threads share these with no lock for a fork to strand.
        self._rooms: list[Room] = []
        self._wide_rooms: list[Array] = []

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

    def unfiltered(self, queries: Rows, length: int) -> Lists:
        """`best` for queries that are no one's profile."""
        no_items, no_flags = np.empty(0, np.int32), np.empty(0, np.uint8)
        starts, users = np.zeros(queries.height + 1, np.int64), np.empty(queries.height, np.int32)
        no_one = Profiles(starts, users, no_items, queries.values[:0], no_flags, None)
        return self.best(queries, no_one, Wanted(length, None, 0))

    def scores(self, query: Rows) -> Array:
        """One query's score for every item."""
        return np.asarray(self.scores_among(query)[0][0])

    def scores_among(self, queries: Rows, places: Array | None = None) -> tuple[Array, Array]:
        """Each query's scores, and its lowest positive one of any item.

        `places` gives each item's column, or -1 for none. By default every item has one.
        """
        places = np.arange(self.width, dtype=np.int32) if places is None else places[: self.width]
        found, floors = (
            np.zeros((queries.height, places.max(initial=-1) + 1)),
            np.empty(queries.height),
        )
        try:
            room = self._wide_rooms.pop()
        except IndexError:
            room = np.zeros((2, self.width))
        totals_among(queries, self.table, self.average, places, room, found, floors)
        self._wide_rooms.append(room)
        return found, floors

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


def a_few_at_a_time(profiles: Profiles, width: int) -> Iterator[Profiles]:
    """So that `width` scores for each take little room."""
    count = max(1, SCORES_AT_ONCE // max(1, width))
    for start in range(0, profiles.height, count):
        yield profiles.part(start, min(start + count, profiles.height))


def room_below(floors: Array, ceilings: Array) -> Array:
    """The factors that keep scores of up to `ceilings` from passing any that pruning reached."""
    factors = np.divide(floors, ceilings, out=np.ones(len(floors)), where=ceilings > 0)
    return np.asarray(factors.clip(max=1))
