"""Scoring and explaining from a pruned item-by-item table, however the table was made."""

from collections.abc import Callable, Iterator
from functools import partial
from typing import Any, NamedTuple, Protocol

import numpy as np

from alsoliked.data.histories import Histories
from alsoliked.data.lazy import lazy
from alsoliked.kernels.arrays import CSR, Array, Mask, spans, starts_of
from alsoliked.kernels.lists import Lists
from alsoliked.kernels.sparse import row_sums, taken, transposed, where
from alsoliked.models.row_cache import MOST_ENTRIES, RowCache
from alsoliked.models.scorer import (
    MEAN_BY_TABLE,
    SUM,
    Contributions,
    Scorer,
    TableRanker,
    Wanted,
    factors_below,
)

# Filters come back, so the rows worked out under the latest few are kept.
REMEMBERED_FILTERS = 8
# Each of a history's items costs a pass over its people there, and a crawler has them all.
MOST_ITEMS_PAST_THE_TABLE = 500


class Unpruned(Protocol):
    """What a table is cut from: a `Similarity`, or a sum of them."""

    @property
    def reach(self) -> Array: ...

    def among(self, allowed: Mask | None) -> Any: ...

    def positive_rows(self, numbers: Array, among: Any) -> CSR: ...

    def between(self, numbers: Array, others: Array) -> Array: ...

    def table(self, neighbours: int, allowed: Mask | None = None) -> CSR: ...


class FullRows(NamedTuple):
    """The unpruned table, with only some items' columns."""

    rows: Callable[[Array], tuple[CSR, Array]]
    """A table that holds these rows, and where each is in it."""
    reach: Array
    """No row is longer than its entry here, or than `width`."""
    width: int


class ItemTable(Scorer):
    """An item scores the sum, over a history, of preference x the table's entry.

    Rows hold at most `neighbours` entries, best first; `unpruned` gives what lies past them.
    With `averaged`, the score is the mean of those values of the history, weighted by the entries.
    The table may be several, one under another, for `width` items. `rows` then says which to read.
    """

    def __init__(
        self,
        source: str,
        table: CSR,
        neighbours: int,
        unpruned: Callable[[], Unpruned],
        averaged: Callable[[Histories], CSR] | None = None,
        width: int | None = None,
    ) -> None:
        self.source, self.table, self.neighbours = source, table, neighbours
        self.width = table.height if width is None else width
        self.unpruned, self._averaged = unpruned, averaged
        self._ranker = TableRanker(table, self.width, MEAN_BY_TABLE if averaged else SUM)
        self._full_by_filter: dict[bytes, FullRows] = {}
        self._by_row: tuple[Histories, CSR] | None = None

    def best(self, histories: Histories, wanted: Wanted) -> Lists:
        return self._ranker.best(self.rows(histories), histories, wanted)

    def rows(self, histories: Histories) -> CSR:
        """The rows of the table that each history adds up, with their weights."""
        return self._queries(histories)

    def score(self, history: Histories, items: Array, beyond: bool = True) -> Array:
        if self._averaged:
            return super().score(history, items, beyond)
        scores = self._ranker.at(self.rows(history), items)
        if beyond and np.count_nonzero(scores) < len(items) and self.is_cut(history)[0]:
            # Given items seldom come again, so their rows are not kept as a filter's are.
            (missed,) = (scores == 0).nonzero()
            query, entries, factor = self._past_the_table(history, items[missed])
            # Added in the order of a list's sums, so that both round alike.
            totals = np.add.accumulate(query.values[:, None] * np.maximum(entries, 0))[-1]
            scores[missed] = np.maximum(totals, 0) * np.float32(factor)
        return scores

    def _past_the_table(self, history: Histories, items: Array) -> tuple[CSR, Array, float]:
        """What counts there of one history, its entries for these items, and their factor."""
        query = strongest(self._queries(history))
        (factor,) = self._factors(query, self._ranker.floors(self.rows(history)))
        return query, self.unpruned().between(query.columns, items), factor

    def audience(self, histories: Histories, item: int, barred_flags: int) -> Array:
        """Only the item's column of the table counts, and only those who have one of its rows."""
        if self._averaged:
            return super().audience(histories, item, barred_flags)
        if self._by_row is None or self._by_row[0] is not histories:
            self._by_row = histories, transposed(self.rows(histories), self.table.height)
        entries = _places_of(item, self._ranker.narrow_columns)
        rows = self.table.starts.searchsorted(entries, "right") - 1
        holders = taken(self._by_row[1], rows)
        parts = holders.values * holders.per_entry(self.table.values[entries])
        scores = np.bincount(holders.columns, parts, histories.height).astype(np.float32)
        own = _places_of(item, histories.items)
        own = own[histories.flags[own] & barred_flags > 0]
        scores[histories.starts.searchsorted(own, "right") - 1] = 0
        return scores.clip(0)

    def steps(self, histories: Histories) -> float:
        row_size = len(self.table.values) / max(1, self.table.height)
        return len(histories.items) * row_size + histories.height * 1000

    def is_cut(self, histories: Histories) -> Mask:
        queries = self._queries(histories)
        return (
            row_sums(queries.with_values(queries.values * self.ceilings[queries.columns] > 0)) > 0
        )

    def beyond(self, histories: Histories, wanted: Wanted) -> Iterator[Lists]:
        return self.beyond_by(self._full_rows(wanted.allowed), histories, wanted)

    def beyond_by(self, full: FullRows, histories: Histories, wanted: Wanted) -> Iterator[Lists]:
        """`beyond`, among the columns that `full` has."""
        every, queries = self.rows(histories), strongest(self._queries(histories))
        sizes = np.minimum(full.reach[queries.columns], full.width)
        ends = starts_of(sizes)[queries.starts]
        for start, stop in spans(ends[1:] - ends[:-1], MOST_ENTRIES):
            some = queries.part(start, stop)
            if ends[stop] - ends[start] <= MOST_ENTRIES:
                table, slots = full.rows(some.columns)
                ranker = self._ranker.on(table, self._ranker.average)
                further = ranker.totals(some._replace(columns=slots))
            else:
                own = sizes[queries.starts[start] : queries.starts[stop]]
                further = self._totals_in_pieces(some, own, full)
            floors, _ = self._ranker.leave_out_reached(further, every.part(start, stop))
            factors = self._factors(some, floors)
            yield self._ranker.best_of(further, factors, histories.part(start, stop), wanted)

    def _full_rows(self, allowed: Mask | None) -> FullRows:
        height = self.width
        if allowed is not None and np.count_nonzero(allowed) * 4 >= height:
            allowed = None
        key = b"" if allowed is None else np.packbits(allowed).tobytes()
        if (full := self._full_by_filter.get(key)) is None:
            if len(self._full_by_filter) >= REMEMBERED_FILTERS:
                self._full_by_filter.clear()
            among = self.unpruned().among(allowed)
            rows = partial(self.unpruned().positive_rows, among=among)
            remembered, reach = RowCache(rows, height, height), self.unpruned().reach
            full = self._full_by_filter[key] = FullRows(remembered.rows, reach, len(among.numbers))
        return full

    def _totals_in_pieces(self, query: CSR, sizes: Array, full: FullRows) -> CSR:
        """For one history whose rows are too many to hold at once."""
        totals, divisors = np.zeros((2, self.width))
        for start, stop in spans(sizes, MOST_ENTRIES):
            table, slots = full.rows(query.columns[start:stop])
            rows, weights = taken(table, slots), query.values[start:stop]
            totals += np.bincount(rows.columns, rows.values * rows.per_entry(weights), len(totals))
            if self._averaged:
                divisors += np.bincount(rows.columns, rows.values, len(totals))
        items = np.flatnonzero(totals > 0).astype(np.int32)
        scores = totals[items] / (divisors[items] if self._averaged else 1)
        return CSR(np.array([0, len(items)]), items, scores.astype(np.float32))

    def explain(self, history: Histories, items: Array) -> list[list[Contributions]]:
        rows, ranker = self.rows(history), self._ranker
        found = [
            self._reasons(item, *ranker.parts(rows, entries))
            for item, entries in zip(items.tolist(), ranker.entries(rows, items), strict=True)
        ]
        missed = [place for place, reasons in enumerate(found) if not reasons]
        if missed and self.is_cut(history)[0]:
            query, full, factor = self._past_the_table(history, items[missed])
            for place, entries in zip(missed, full.T.astype(float), strict=True):
                seeds, parts = ranker.parts(query, np.where(entries > 0, entries, np.nan))
                found[place] = [Contributions("item", seeds, parts * factor)] if len(seeds) else []
        return found

    def _reasons(self, item: int, rows: Array, parts: Array) -> list[Contributions]:
        """From what each row adds to the item's score."""
        if self.table.height > self.width:
            rows, places = np.unique(rows % self.width, return_inverse=True)
            parts = np.bincount(places, parts)
        return [Contributions("item", rows, parts)] if len(rows) else []

    def similar(self, length: int, allowed: Mask | None) -> CSR:
        """Every item's nearest allowed items: at least the first `length` of each."""
        table = self.table
        if allowed is None and length <= self.neighbours:
            return table
        if not self.ceilings.any():
            return table if allowed is None else where(table, allowed[table.columns])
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

    def _queries(self, histories: Histories) -> CSR:
        return histories.weighted if self._averaged is None else self._averaged(histories)

    def _factors(self, queries: CSR, floors: Array) -> Array:
        """What scales each query's scores past the table, given its lowest from the table."""
        if self._averaged:
            return np.ones(queries.height)
        most = queries.values.clip(0) * self.ceilings[queries.columns]
        return factors_below(floors, row_sums(queries.with_values(most)))


def _places_of(item: int, items: Array) -> Array:
    """In pieces, so that the comparison's result stays in the cache."""
    size = 1 << 18
    starts = range(0, len(items) + 1, size)
    return np.concatenate([(items[at : at + size] == item).nonzero()[0] + at for at in starts])


def strongest(queries: CSR) -> CSR:
    """The entries of each query that count past the table."""
    if queries.sizes.max(initial=0) <= MOST_ITEMS_PAST_THE_TABLE:
        return queries
    # Equals are sampled by a hash, since the first by number would all be alike.
    shuffled = queries.columns.astype(np.uint32) * np.uint32(2654435761)
    owners = queries.per_entry(np.arange(queries.height))
    kept = np.empty(len(owners), bool)
    order = np.lexsort((shuffled, -np.abs(queries.values), owners))
    kept[order] = queries.ranks < MOST_ITEMS_PAST_THE_TABLE
    return where(queries, kept)
