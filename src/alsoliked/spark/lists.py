"""People's lists on their way: the steps that both models share, down to the fallback."""

from collections.abc import Callable, Iterable, Sequence
from typing import Any, NamedTuple

import msgspec
import numpy as np
import polars as pl
from msgspec.structs import asdict, replace
from pyspark.sql import DataFrame

from alsoliked.data.histories import Histories
from alsoliked.data.ids import Ids
from alsoliked.kernels.arrays import CSR, Array, Mask, starts_of
from alsoliked.kernels.lists import Lists
from alsoliked.kernels.ranking import best_of_each
from alsoliked.kernels.sparse import stacked, taken, where
from alsoliked.kernels.threads import in_blocks
from alsoliked.models.popularity.scorer import Popularity
from alsoliked.models.scorer import TableRanker, Wanted
from alsoliked.ranking.frames import frame
from alsoliked.ranking.stages.listing import Listing
from alsoliked.ranking.stages.pipeline import page
from alsoliked.ranking.stages.request import Request
from alsoliked.spark.parcels import Keyed, Parcels, Store
from alsoliked.spark.tiles import (
    Tile,
    batches,
    best_of,
    joined,
    narrowed,
    paged,
    shifted,
)

STEPS_A_PERSON = 2000


class Asked(msgspec.Struct):
    """Some people, and what is known so far of their lists. Each field has a row for each."""

    ids: pl.Series
    histories: Histories
    listed: CSR | None = None
    """The model's items, from the top down to the last rank wanted."""
    is_short: Array | None = None
    """Whether pruning may have left the list short, so that it must go on from the data."""
    nearest: CSR | None = None
    """For user-kNN, the neighbours."""
    weights: CSR | None = None
    """On the rows whose sum goes past the pruning: the person's items, or all similar people."""
    reached: CSR | None = None
    """Items that the pruned model scores, which going past it must not score again."""
    factors: Array | None = None
    """What keeps the further scores below those."""

    @property
    def numbers(self) -> Array:
        return self.histories.users

    def take(self, places: Array) -> "Asked":
        def some(column: Any) -> Any:
            return taken(column, places) if isinstance(column, CSR) else column.take(places)

        known = {n: c for n, c in asdict(self).items() if c is not None and n != "ids"}
        return Asked(self.ids.gather(places), **{n: some(c) for n, c in known.items()})

    def in_batches(self, first: int, size: int) -> Keyed["Asked"]:
        for key, start, stop in batches(first, len(self.ids), size):
            yield key, self.take(np.arange(start, stop))


def known(rows: CSR | None) -> CSR:
    assert rows is not None
    return rows


class Ask(NamedTuple):
    """One call of `recommend_all`."""

    request: Request
    barred_flags: int

    def lists(self, best: Callable[[int, int, Wanted], Lists], count: int, cost: int = 0) -> CSR:
        """The page for each of `count` people. `best` ranks for a range of them."""
        request = self.request

        def work(start: int, stop: int) -> CSR:
            def rank(length: int) -> Listing:
                wanted = Wanted(length, request.allowed, self.barred_flags)
                return Listing(best(start, stop, wanted).packed())

            return page(rank, request).rows

        steps = count * (STEPS_A_PERSON + cost + 30 * request.stop)
        return stacked(in_blocks(work, count, steps, 1, "Recommending"))

    @property
    def from_top(self) -> "Ask":
        return self._replace(request=self.request._replace(offset=0))

    def is_short(self, listed: CSR) -> Mask:
        allowed, stop = self.request.allowed, self.request.stop
        return listed.sizes < (stop if allowed is None else min(stop, int(allowed.sum())))


class Slab:
    """A range of a table's columns, ready to rank. Columns are items; rows are items or people."""

    def __init__(self, tile: Tile, edges: Array, key: int, average: int, ask: Ask) -> None:
        self.tile, (self.first, self.stop) = tile, map(int, edges[key : key + 2])
        self.ranker = TableRanker(shifted(tile.rows, -self.first), self.stop - self.first, average)
        self._ask = ask._replace(request=narrowed(ask.request, self.first, self.stop))

    def best(self, asked: Asked, queries: CSR) -> Tile:
        """Each person's best items here, by weights on this slab's rows."""
        own = self._own(asked)

        def best(start: int, stop: int, wanted: Wanted) -> Lists:
            return self.ranker.best(queries.part(start, stop), own.part(start, stop), wanted)

        return self._tile(asked, self._ask.lists(best, own.height))

    def further(self, asked: Asked, scores_of: Callable[[int], Array]) -> Tile:
        """The same among the items that pruning hid, by each person's score for every item here."""
        own, reached = self._own(asked), known(asked.reached)
        here = (reached.columns >= self.first) & (reached.columns < self.stop)
        reached = shifted(where(reached, here), -self.first)
        factors = np.ones(own.height) if asked.factors is None else asked.factors
        # Rounded as on one machine.
        factors = factors.astype(np.float32)

        def best(start: int, stop: int, wanted: Wanted) -> Lists:
            scores = np.empty((stop - start, self.ranker.width), np.float32)
            for row, person in zip(scores, range(start, stop), strict=True):
                row[:] = scores_of(person) * factors[person]
                row[reached.row(person)[0]] = 0
            return _best_of_scores(scores, own.part(start, stop), wanted)

        return self._tile(asked, self._ask.lists(best, own.height, self.ranker.width))

    def _own(self, asked: Asked) -> Histories:
        items = asked.histories.items
        own = asked.histories.where((items >= self.first) & (items < self.stop))
        return own._replace(items=own.items - np.int32(self.first))

    def _tile(self, asked: Asked, rows: CSR) -> Tile:
        return Tile(asked.numbers, shifted(rows, self.first), self.first)


class Shortfall(msgspec.Struct):
    """Of the short lists: how many each group of people has, and the items in their histories."""

    counts: dict[int, int]
    """By the number of the group's first person."""
    items: Array

    @staticmethod
    def of(_: int, asked: Asked) -> "Shortfall":
        short = asked.histories.take(np.flatnonzero(np.asarray(asked.is_short)))
        counts = {int(asked.numbers[0]): short.height} if short.height else {}
        return Shortfall(counts, np.unique(short.items))

    @staticmethod
    def of_all(parts: list["Shortfall"]) -> "Shortfall":
        counts = {first: count for part in parts for first, count in part.counts.items()}
        return Shortfall(counts, np.unique(np.concatenate([part.items for part in parts])))

    def batched(self, asked: Parcels[Asked], size: int) -> Parcels[Asked]:
        """Only the people whose list is short, `size` to a key."""
        firsts = sorted(self.counts)
        starts = starts_of(np.array([self.counts[first] for first in firsts])).tolist()
        before = dict(zip(firsts, starts, strict=False))

        def some(_: int, group: Asked) -> Keyed[Asked]:
            short = group.take(np.flatnonzero(np.asarray(group.is_short)))
            return short.in_batches(before.get(int(group.numbers[0]), 0), size)

        return asked.send(some, Asked, -(-starts[-1] // size))


class Finish(NamedTuple):
    """From the model's lists to rows."""

    ask: Ask
    items: Ids
    integer_users: bool
    likers: Array | None
    """For the fallback; None without."""
    source: str
    titles: Sequence[str | None] | None

    def frame(
        self,
        asked: Parcels[Asked],
        store: Store,
        go_on: Callable[[Parcels[Asked], Shortfall], tuple[Parcels[Asked], Parcels[Tile]]] | None,
    ) -> DataFrame:
        """`go_on` gives the short lists' people and, under the same keys, their further items."""
        like = self._frame(Listing.empty(), Ids(["0"], self.integer_users))
        if go_on is None:
            return asked.frame(self._rows, like)
        asked, notes = asked.noted(store, Shortfall.of, Shortfall)
        if not (shortfall := notes.total(Shortfall.of_all)).counts:
            return asked.frame(self._rows, like)

        def complete(group: Asked) -> pl.DataFrame:
            return self._rows(group.take(np.flatnonzero(~np.asarray(group.is_short))))

        short, further = go_on(asked, shortfall)
        longer = short.join(further, self._lengthened, Asked)
        return asked.frame(complete, like).union(longer.frame(self._rows, like))

    def _lengthened(self, groups: list[Asked], parts: list[Tile]) -> Iterable[Asked]:
        request = self.ask.from_top.request
        further = best_of(parts, request)
        for group in groups:
            own = Tile(group.numbers, further.rows_for(group.numbers), 1)
            both = joined([Tile(group.numbers, known(group.listed)), own]).rows
            yield replace(group, listed=paged(both, request))

    def _rows(self, asked: Asked) -> pl.DataFrame:
        listed, histories, request = known(asked.listed), asked.histories, self.ask.request
        if not histories.height:
            return pl.DataFrame()
        popular = None if self.likers is None else Popularity(self.likers)

        def best(start: int, stop: int, wanted: Wanted) -> Lists:
            lists, own = Lists.empty(stop - start, wanted.length), listed.part(start, stop)
            lists.counts[:] = own.sizes
            filled = np.arange(wanted.length) < own.sizes[:, None]
            lists.labels[filled], lists.scores[filled] = own.columns, own.values
            if popular is not None:
                popular.top_up(lists, histories.part(start, stop), wanted)
            return lists

        rows = self.ask.lists(best, histories.height)
        listing = Listing(rows, rows.ranks + request.offset >= rows.per_entry(listed.sizes))
        return self._frame(listing, Ids(asked.ids.to_list(), self.integer_users))

    def _frame(self, listing: Listing, users: Ids) -> pl.DataFrame:
        owners, items = ("user", users), ("item", self.items)
        sources = self.source, "popular"
        return frame(listing, self.ask.request.offset, owners, items, sources, self.titles)


def _best_of_scores(scores: Array, histories: Histories, wanted: Wanted) -> Lists:
    """`Scorer.best` from a float32 score for every history and item. Overwrites `scores`."""
    if wanted.allowed is not None:
        scores *= wanted.allowed
    barred = np.flatnonzero(histories.flags & wanted.barred_flags)
    scores[np.searchsorted(histories.starts, barred, "right") - 1, histories.items[barred]] = 0
    lists = Lists.empty(histories.height, wanted.length)
    best_of_each(scores, *lists)
    return lists
