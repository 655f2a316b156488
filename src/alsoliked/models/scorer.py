"""What ranking asks of a model. Ids, filters, paging and the fallback are not a model's concern."""

from abc import ABC, abstractmethod
from collections.abc import Iterator
from functools import partial
from typing import Literal, NamedTuple

import numpy as np

from alsoliked.data.profiles import Profiles
from alsoliked.kernels.arrays import Array, Mask, Rows, narrowed
from alsoliked.kernels.lists import Lists
from alsoliked.kernels.ranking import Room, rank_by_table
from alsoliked.kernels.spares import Spares
from alsoliked.kernels.sparse import taken
from alsoliked.kernels.totals import drop_reached, positive_totals

EVERY_ITEM = np.empty(0, np.bool_)
SUM, MEAN_BY_TABLE, MEAN_BY_WEIGHTS = range(3)
SCORES_AT_ONCE = 2_000_000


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

    def beyond(self, profiles: Profiles, wanted: Wanted) -> Iterator[Lists]:
        """For profiles that are cut, a few at a time, the best of the items that `best` missed.

        Their scores are worked out from the data, and do not depend on what else is allowed.
        """
        return iter(())


class TableRanker:
    """Ranks items by weighted rows of a table: items' neighbours, or people's preferences."""

    def __init__(
        self, table: Rows, width: int, average: int = SUM, rooms: Spares[Room] | None = None
    ) -> None:
        self.table, self.width, self.average = table, width, average
        self._narrow_table = table._replace(columns=narrowed(table.columns, width))
        self._rooms = Spares(partial(Room.of, width)) if rooms is None else rooms

    def on(self, table: Rows, average: int = SUM) -> "TableRanker":
        """One for another table over the same items, which is quick to make."""
        return TableRanker(table, self.width, average, self._rooms)

    def best(self, queries: Rows, profiles: Profiles, wanted: Wanted) -> Lists:
        lists = Lists.empty(len(profiles.users), wanted.length)
        room = self._rooms.take()
        rank_by_table(
            *queries,
            profiles.starts,
            profiles.items,
            profiles.flags,
            wanted.barred_flags,
            EVERY_ITEM if wanted.allowed is None else wanted.allowed,
            *self._narrow_table,
            self.average,
            *room,
            *lists,
        )
        self._rooms.append(room)
        return lists

    def totals(self, queries: Rows) -> Rows:
        """Each query's positive scores, in no order."""
        room = self._rooms.take()
        totals = positive_totals(queries, self._narrow_table, self.average, room)
        self._rooms.append(room)
        return totals

    def scores(self, query: Rows) -> Array:
        """The same for one query, as a number for every item."""
        _, items, scores = self.totals(query)
        whole = np.zeros(self.width)
        whole[items] = scores
        return whole

    def leave_out_reached(self, further: Rows, queries: Rows) -> tuple[Array, Array]:
        """Zero the scores in `further` of the items to which these queries give a positive one.

        Returns each query's lowest such score, and the highest that is left of its row.
        """
        reached, room = self.totals(queries), self._rooms.take()
        floors, tops = np.empty((2, queries.height))
        drop_reached(further, reached, room.floats[0], floors, tops)
        self._rooms.append(room)
        return floors, tops

    def floors(self, queries: Rows) -> Array:
        """Each query's lowest positive score."""
        return self.leave_out_reached(Lists.empty(queries.height, 0).packed(), queries)[0]

    def best_of(self, scores: Rows, factors: Array, profiles: Profiles, wanted: Wanted) -> Lists:
        """`best` where each profile has a row of scores already, and a factor for them."""
        rows = np.arange(profiles.height + 1)
        queries = Rows(rows, rows[:-1].astype(np.int32), factors.astype(np.float32))
        return self.on(scores).best(queries, profiles, wanted)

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


def room_below(floors: Array, ceilings: Array) -> Array:
    """The factors that keep scores of up to `ceilings` from passing any that pruning reached."""
    factors = np.divide(floors, ceilings, out=np.ones(len(floors)), where=ceilings > 0)
    return np.asarray(factors.clip(max=1))
