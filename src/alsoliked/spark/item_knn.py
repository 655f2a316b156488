"""Item-kNN's lists. The table goes to every task, and each block of people stays where it is."""

from collections.abc import Callable, Iterable
from typing import NamedTuple, NoReturn

import numpy as np
from msgspec.structs import replace
from pyspark.sql import DataFrame

from alsoliked.data.histories import Histories
from alsoliked.kernels.arrays import CSR, Array, most_reached, spans
from alsoliked.kernels.lists import Lists
from alsoliked.kernels.sparse import stacked, where
from alsoliked.models.item_table import ItemTable
from alsoliked.models.knn.settings import KNN
from alsoliked.models.scorer import MEAN_BY_TABLE, SCORES_AT_ONCE, SUM, TableRanker, Wanted
from alsoliked.models.settings import neighbour_count
from alsoliked.spark.comparing import Side, Vectors
from alsoliked.spark.lists import Ask, Asked, Finish, Shortfall, Slab, known
from alsoliked.spark.parcels import Parcels, Store
from alsoliked.spark.people import Block, People, Shared
from alsoliked.spark.tiles import Tile, even_edges, joined, onto, split


def recommend(
    people: People, items: Vectors, table: CSR, finish: Finish, store: Store
) -> DataFrame:
    model, ask, sizing = items.matrix.model, finish.ask, people.sizing
    scoring = _Scoring(model, table, people.shared, ask)
    width, average = table.height, scoring.average

    def go_on(asked: Parcels[Asked], shortfall: Shortfall) -> tuple[Parcels[Asked], Parcels[Tile]]:
        """Work out the unpruned rows of the short histories' items, in slabs of allowed columns."""
        asking, allowed = np.zeros(width, bool), ask.request.allowed
        asking[shortfall.items] = True
        columns = np.ones(width, bool) if allowed is None else allowed
        edges = even_edges(columns, sizing.blocks(len(shortfall.items) * int(columns.sum())))
        batch = sizing.rows(np.diff(items.matrix.edges).max())
        unpruned = items.compared(Side.every, batch, allowed, asking)
        slabs = unpruned.send(lambda _, tile: split(tile, edges), Tile, len(edges) - 1)

        def further(groups: list[Asked], key: int, tiles: list[Tile]) -> Iterable[Tile]:
            slab = Slab(joined(tiles), edges, key, average, ask)
            return (slab.further(group, _scores_of(slab, group)) for group in groups)

        short = shortfall.batched(asked, people.batch(slabs.keys * ask.request.stop))
        return short, short.map(scoring.past_table, Asked).cross(slabs, further, Tile)

    is_pruned = scoring.item_table().ceilings.any()
    return finish.frame(
        people.blocks.map(scoring.first, Asked), store, go_on if is_pruned else None
    )


class _Scoring(NamedTuple):
    model: KNN
    table: CSR
    shared: Shared
    ask: Ask

    @property
    def average(self) -> int:
        return MEAN_BY_TABLE if self.model.score == "average" else SUM

    def item_table(self) -> ItemTable:
        averaged = self.shared.basis.values if self.average else None
        neighbours = neighbour_count(self.model.neighbors)
        return ItemTable(self.model.name, self.table, neighbours, _not_here, averaged)

    def first(self, _: int, block: Block) -> Asked:
        table, histories = self.item_table(), block.histories

        def best(start: int, stop: int, wanted: Wanted) -> Lists:
            return table.best(histories.part(start, stop), wanted)

        listed = self.ask.from_top.lists(best, histories.height)
        return Asked(
            block.ids, histories, listed, self.ask.is_short(listed) & table.is_cut(histories)
        )

    def past_table(self, _: int, asked: Asked) -> Asked:
        """What `ItemTable.beyond` takes from the pruned table."""
        weights, allowed = self._weights(asked.histories), self.ask.request.allowed
        ranker = TableRanker(self.table, self.table.height, self.average)
        floors, reached = np.empty(weights.height), []
        sizes = most_reached(weights, self.table.starts, ranker.width)
        for start, stop in spans(sizes, SCORES_AT_ONCE):
            some = weights.part(start, stop)
            floors[start:stop], found = ranker.floors(some), ranker.totals(some)
            reached.append(found if allowed is None else where(found, allowed[found.columns]))
        factors = self.item_table().factors(weights, floors)
        return replace(
            asked, listed=None, weights=weights, reached=stacked(reached), factors=factors
        )

    def _weights(self, histories: Histories) -> CSR:
        return self.shared.basis.values(histories) if self.average else histories.weighted


def _scores_of(slab: Slab, asked: Asked) -> Callable[[int], Array]:
    weights = onto(known(asked.weights), slab.tile)
    return lambda person: slab.ranker.scores(weights.part(person, person + 1))


def _not_here() -> NoReturn:
    raise AssertionError("No one task holds the data that lies past the table.")
