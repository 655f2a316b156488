"""Everyone's lists: the steps that both models share, from the pruned lists to the fallback."""

from collections.abc import Callable, Iterable, Sequence
from typing import NamedTuple

import msgspec
import numpy as np
import polars as pl
from msgspec.structs import replace
from pyspark.sql import DataFrame

from alsoliked.data.histories import Histories
from alsoliked.data.ids import Ids
from alsoliked.kernels.arrays import CSR, Array, Mask, starts_of
from alsoliked.kernels.lists import Lists
from alsoliked.kernels.sparse import stacked, taken
from alsoliked.kernels.threads import in_blocks
from alsoliked.models.popularity.scorer import Popularity
from alsoliked.models.scorer import Wanted
from alsoliked.ranking.frames import frame
from alsoliked.ranking.stages.listing import Listing
from alsoliked.ranking.stages.pipeline import page
from alsoliked.ranking.stages.request import Request
from alsoliked.spark.shuffle import Cache, Distributed, Keyed
from alsoliked.spark.tiles import Tile, batches, best_of, joined, paged

STEPS_A_PERSON = 2000


class UserBatch(msgspec.Struct):
    """Some people, and what is known so far of their lists. Each field has a row for each."""

    ids: pl.Series
    histories: Histories
    listed: CSR | None = None
    """The model's items, from the top down to the last rank wanted."""
    is_short: Array | None = None
    """Whether pruning may have left the list short, so that it must go on from the data."""
    nearest: CSR | None = None
    """For user-kNN, the neighbours."""
    everyone: CSR | None = None
    """For user-kNN's short lists, all who are similar."""
    factors: Array | None = None
    """What keeps the scores by everyone below those by the neighbours."""

    @property
    def numbers(self) -> Array:
        return self.histories.users

    def take(self, places: Array) -> "UserBatch":
        listed, nearest = (rows and taken(rows, places) for rows in (self.listed, self.nearest))
        return UserBatch(
            self.ids.gather(places), self.histories.take(places), listed, None, nearest
        )

    def where_short(self, is_short: bool = True) -> "UserBatch":
        return self.take(np.flatnonzero(self.is_short == is_short))

    def in_batches(self, first: int, size: int) -> Keyed["UserBatch"]:
        for key, start, stop in batches(first, len(self.ids), size):
            yield key, self.take(np.arange(start, stop))


def known(rows: CSR | None) -> CSR:
    assert rows is not None
    return rows


class Paging(NamedTuple):
    """What one call of `recommend_all` asks for."""

    request: Request
    barred_flags: int

    def lists(
        self, best: Callable[[int, int, Wanted], Iterable[Lists]], count: int, cost: int = 0
    ) -> CSR:
        """The page for each of `count` people. `best` ranks for a range of them, in turn."""
        request = self.request

        def work(start: int, stop: int) -> CSR:
            def ranked(length: int) -> Listing:
                wanted = Wanted(length, request.allowed, self.barred_flags)
                return Listing(stacked([lists.packed() for lists in best(start, stop, wanted)]))

            return page(ranked, request).rows

        steps = count * (STEPS_A_PERSON + cost + 30 * request.stop)
        return stacked(in_blocks(work, count, steps, 1, "Recommending"))

    @property
    def from_top(self) -> "Paging":
        return self._replace(request=replace(self.request, offset=0))

    def is_short(self, listed: CSR) -> Mask:
        allowed, stop = self.request.allowed, self.request.stop
        return listed.sizes < (stop if allowed is None else min(stop, int(allowed.sum())))


class ShortLists(msgspec.Struct):
    """How many lists are short in each batch, and the items in those people's histories."""

    counts: dict[int, int]
    """By the number of the batch's first person."""
    items: Array

    @staticmethod
    def of(_: int, batch: UserBatch) -> "ShortLists":
        short = batch.where_short().histories
        counts = {int(batch.numbers[0]): short.height} if short.height else {}
        return ShortLists(counts, np.unique(short.items))

    @staticmethod
    def of_all(parts: list["ShortLists"]) -> "ShortLists":
        counts = {first: count for part in parts for first, count in part.counts.items()}
        return ShortLists(counts, np.unique(np.concatenate([part.items for part in parts])))

    def batched(self, users: Distributed[UserBatch], size: int) -> Distributed[UserBatch]:
        """Only the people whose list is short, `size` to a key."""
        firsts = sorted(self.counts)
        starts = starts_of(np.array([self.counts[first] for first in firsts])).tolist()
        before = dict(zip(firsts, starts, strict=False))

        def short(_: int, batch: UserBatch) -> Keyed[UserBatch]:
            return batch.where_short().in_batches(before.get(int(batch.numbers[0]), 0), size)

        return users.flat_map(short, UserBatch, -(-starts[-1] // size))


PastPruning = Callable[
    [Distributed[UserBatch], ShortLists], tuple[Distributed[UserBatch], Distributed[Tile]]
]
"""Gives the people whose lists are short and, under the same keys, their further items."""


class Output(NamedTuple):
    """From the model's lists to rows."""

    paging: Paging
    items: Ids
    integer_users: bool
    fallback: Array | None
    """Its score for each item; None without."""
    sources: tuple[str, str]
    """The model's name and the fallback's."""
    titles: Sequence[str | None] | None

    def frame(
        self, users: Distributed[UserBatch], cache: Cache, past_pruning: PastPruning | None
    ) -> DataFrame:
        like = self._frame(Listing.empty(), Ids(["0"], self.integer_users))
        if past_pruning is None:
            return users.to_frame(self._rows, like)
        users, summaries = users.summarised(cache, ShortLists.of, ShortLists)
        if not (short_lists := summaries.reduce(ShortLists.of_all)).counts:
            return users.to_frame(self._rows, like)
        short, further = past_pruning(users, short_lists)
        longer = short.join(further, self._lengthened, UserBatch).to_frame(self._rows, like)
        return users.to_frame(lambda batch: self._rows(batch.where_short(False)), like).union(
            longer
        )

    def _lengthened(self, users: list[UserBatch], parts: list[Tile]) -> Iterable[UserBatch]:
        request = self.paging.from_top.request
        further = best_of(parts, request)
        for batch in users:
            own = Tile(batch.numbers, further.rows_for(batch.numbers), 1)
            both = joined([Tile(batch.numbers, known(batch.listed)), own]).rows
            yield replace(batch, listed=paged(both, request))

    def _rows(self, batch: UserBatch) -> pl.DataFrame:
        listed, histories, request = known(batch.listed), batch.histories, self.paging.request
        if not histories.height:
            return pl.DataFrame()
        popular = None if self.fallback is None else Popularity(self.fallback)

        def best(start: int, stop: int, wanted: Wanted) -> list[Lists]:
            lists, own = Lists.empty(stop - start, wanted.length), listed.part(start, stop)
            lists.counts[:] = own.sizes
            filled = np.arange(wanted.length) < own.sizes[:, None]
            lists.labels[filled], lists.scores[filled] = own.columns, own.values
            if popular is not None:
                popular.top_up(lists, histories.part(start, stop), wanted)
            return [lists]

        rows = self.paging.lists(best, histories.height)
        listing = Listing(rows, rows.ranks + request.offset >= rows.per_entry(listed.sizes))
        return self._frame(listing, Ids(batch.ids.to_list(), self.integer_users))

    def _frame(self, listing: Listing, users: Ids) -> pl.DataFrame:
        offset, sources = self.paging.request.offset, self.sources
        return frame(listing, offset, ("user", users), ("item", self.items), sources, self.titles)
