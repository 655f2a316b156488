"""What ranking asks of a model. Ids, filters, paging and the fallback are not a model's concern."""

from abc import ABC, abstractmethod
from collections.abc import Iterator
from functools import partial
from typing import Literal, NamedTuple

import numpy as np
from msgspec import Struct

from alsoliked.data.histories import Histories
from alsoliked.data.lazy import lazy
from alsoliked.kernels.arrays import CSR, Array, Mask, narrowed
from alsoliked.kernels.lists import Lists
from alsoliked.kernels.ranking import Workspace, rank_by_table
from alsoliked.kernels.sparse import taken
from alsoliked.kernels.totals import drop_reached, positive_totals, totals_at
from alsoliked.kernels.workspaces import WorkspacePool

EVERY_ITEM = np.empty(0, np.bool_)
SUM, MEAN_BY_TABLE, MEAN_BY_WEIGHTS = range(3)
SCORES_AT_ONCE = 2_000_000


class Wanted(Struct, frozen=True, gc=False):
    length: int
    """At least 1."""
    allowed: Mask | None
    barred_flags: int
    """A history's own items are left out if they have one of these flags."""


class Contributions(NamedTuple):
    """The parts of one score."""

    kind: Literal["item", "user", "popular", "trending", "bought", "due"]
    numbers: Array
    scores: Array
    input: str | None = None


class Scorer(ABC):
    source: str
    """The name that its results carry."""
    width: int
    """How many items there are."""

    @abstractmethod
    def best(self, histories: Histories, wanted: Wanted) -> Lists:
        """Each history's best items, among those with a positive score."""

    @abstractmethod
    def explain(self, history: Histories, items: Array) -> list[list[Contributions]]:
        """For each of some distinct items, parts that add up to its score; none if not offered."""

    @abstractmethod
    def steps(self, histories: Histories) -> float:
        """About how many inner steps `best` takes, to size the blocks of a long job."""

    def score(self, history: Histories, items: Array, beyond: bool = True) -> Array:
        """What each of these distinct items scores in one history's lists: 0 if it is not offered.

        Without `beyond`, those that only `beyond` offers get 0 too.
        """
        allowed, scores = np.zeros(self.width, bool), np.zeros(self.width, np.float32)
        allowed[items] = True
        wanted = Wanted(max(1, len(items)), allowed, 0)
        lists = [self.best(history, wanted)]
        if beyond and lists[0].counts.item() < len(items) and self.is_cut(history)[0]:
            lists += self.beyond(history, wanted)
        for _, listed, values in (each.packed() for each in lists):
            scores[listed] = values
        return np.asarray(scores[items])

    def audience(self, histories: Histories, item: int, barred_flags: int) -> Array:
        """What `best` gives one item for each history, or 0. `histories` are the fitted ones."""
        allowed = np.zeros(self.width, bool)
        allowed[item] = True
        lists = self.best(histories, Wanted(1, allowed, barred_flags))
        return np.where(lists.counts > 0, lists.scores[:, 0], np.float32(0))

    def is_cut(self, histories: Histories) -> Mask:
        """For which histories pruning may have hidden items from `best`."""
        return np.zeros(histories.height, bool)

    def beyond(self, histories: Histories, wanted: Wanted) -> Iterator[Lists]:
        """For histories that are cut, a few at a time, the best of the items that `best` missed.

        Their scores are worked out from the data, and do not depend on what else is allowed.
        """
        return iter(())


class TableRanker:
    """Ranks items by weighted rows of a table: items' neighbours, or people's preferences."""

    def __init__(
        self,
        table: CSR,
        width: int,
        average: int = SUM,
        workspaces: WorkspacePool[Workspace] | None = None,
    ) -> None:
        self.table, self.width, self.average = table, width, average
        self._narrow_table = table._replace(columns=narrowed(table.columns, width))
        self._workspaces = (
            WorkspacePool(partial(Workspace.of, width)) if workspaces is None else workspaces
        )

    def on(self, table: CSR, average: int = SUM) -> "TableRanker":
        """One for another table over the same items, which is quick to make."""
        return TableRanker(table, self.width, average, self._workspaces)

    def best(self, queries: CSR, histories: Histories, wanted: Wanted) -> Lists:
        lists = Lists.empty(len(histories.users), wanted.length)
        workspace = self._workspaces.take()
        rank_by_table(
            *queries,
            histories.starts,
            histories.items,
            histories.flags,
            wanted.barred_flags,
            EVERY_ITEM if wanted.allowed is None else wanted.allowed,
            *self._narrow_table,
            self.average,
            *workspace,
            *lists,
        )
        self._workspaces.append(workspace)
        return lists

    def at(self, query: CSR, items: Array) -> Array:
        """One query's sum for each of these items, or 0 where that is not positive."""
        scores, totals = np.empty(len(items), np.float32), self._scratch.take()
        totals_at(query.columns, query.values, *self._narrow_table, items, totals, scores)
        self._scratch.append(totals)
        return scores

    @property
    def narrow_columns(self) -> Array:
        return self._narrow_table.columns

    @lazy
    def _scratch(self) -> WorkspacePool[Array]:
        return WorkspacePool(partial(np.zeros, self.width, np.float32))

    def totals(self, queries: CSR) -> CSR:
        """Each query's positive scores, in no order."""
        workspace = self._workspaces.take()
        totals = positive_totals(queries, self._narrow_table, self.average, workspace)
        self._workspaces.append(workspace)
        return totals

    def scores(self, query: CSR) -> Array:
        """The same for one query, as a number for every item."""
        _, items, scores = self.totals(query)
        whole = np.zeros(self.width)
        whole[items] = scores
        return whole

    def leave_out_reached(self, further: CSR, queries: CSR) -> tuple[Array, Array]:
        """Zero the scores in `further` of the items to which these queries give a positive one.

        Returns each query's lowest such score, and the highest that is left of its row.
        """
        reached, workspace = self.totals(queries), self._workspaces.take()
        floors, tops = np.empty((2, queries.height))
        drop_reached(further, reached, workspace.floats[0], floors, tops)
        self._workspaces.append(workspace)
        return floors, tops

    def floors(self, queries: CSR) -> Array:
        """Each query's lowest positive score."""
        return self.leave_out_reached(Lists.empty(queries.height, 0).packed(), queries)[0]

    def best_of(self, scores: CSR, factors: Array, histories: Histories, wanted: Wanted) -> Lists:
        """`best` where each history has a row of scores already, and a factor for them."""
        rows = np.arange(histories.height + 1)
        queries = CSR(rows, rows[:-1].astype(np.int32), factors.astype(np.float32))
        return self.on(scores).best(queries, histories, wanted)

    def entries(self, query: CSR, items: Array) -> Array:
        """For each item, what each of one query's rows holds for it: NaN for nothing."""
        rows = taken(self.table, query.columns)
        places = np.zeros(self.width, np.int32)
        places[items] = np.arange(1, len(items) + 1)
        found = np.flatnonzero(held := places.take(rows.columns))
        entries = np.full((len(items), rows.height), np.nan)
        owners = np.searchsorted(rows.starts, found, "right") - 1
        entries[held[found] - 1, owners] = rows.values[found]
        return entries

    def parts(self, query: CSR, entries: Array) -> tuple[Array, Array]:
        """The rows that have an entry and what each adds, if together they add something."""
        held = ~np.isnan(entries)
        rows, weights, entries = query.columns[held], query.values[held], entries[held]
        parts = weights * entries
        if self.average and len(rows):
            parts /= (entries if self.average == MEAN_BY_TABLE else weights).sum()
        telling = (parts != 0) & (parts.sum() > 0)
        return rows[telling], parts[telling]


def factors_below(floors: Array, ceilings: Array) -> Array:
    """The factors that keep scores of up to `ceilings` from passing any that pruning reached."""
    factors = np.divide(floors, ceilings, out=np.ones(len(floors)), where=ceilings > 0)
    return np.asarray(factors.clip(max=1))
