"""Item-kNN's lists. The table goes to every task, and each block of people stays where it is."""

from collections.abc import Iterable
from typing import NamedTuple, NoReturn

import numpy as np
from pyspark.sql import DataFrame

from alsoliked.kernels.arrays import CSR, narrowed
from alsoliked.kernels.lists import Lists
from alsoliked.models.item_table import FullRows, ItemTable
from alsoliked.models.knn.settings import KNN
from alsoliked.models.scorer import Wanted
from alsoliked.models.settings import neighbour_count
from alsoliked.spark.lists import Output, Paging, ShortLists, UserBatch
from alsoliked.spark.people import Block, People, Shared
from alsoliked.spark.shuffle import Cache, Distributed
from alsoliked.spark.similarity import BlockSimilarity, Vectors
from alsoliked.spark.tiles import Tile, even_edges, joined, split


def recommend(
    people: People, items: Vectors, table: CSR, output: Output, cache: Cache
) -> DataFrame:
    request, sizing = output.paging.request, people.sizing
    scoring = _Scoring(items.matrix.model, table, people.shared, output.paging.from_top)

    def past_table(
        users: Distributed[UserBatch], short_lists: ShortLists
    ) -> tuple[Distributed[UserBatch], Distributed[Tile]]:
        """Work out the full rows of those people's items, in blocks of allowed columns."""
        needed, allowed = np.zeros(table.height, bool), request.allowed
        needed[short_lists.items] = True
        columns = np.ones(table.height, bool) if allowed is None else allowed
        edges = even_edges(columns, sizing.blocks(len(short_lists.items) * int(columns.sum())))
        batch = sizing.rows(np.diff(items.matrix.edges).max())
        full_rows = items.compared(BlockSimilarity.every, batch, allowed, needed)
        blocks = full_rows.flat_map(lambda _, tile: split(tile, edges), Tile, len(edges) - 1)
        short = short_lists.batched(users, people.batch(blocks.keys * request.stop))
        return short, short.cross(blocks, scoring.further, Tile)

    is_pruned = scoring.item_table().ceilings.any()
    users = people.blocks.map(scoring.best, UserBatch)
    return output.frame(users, cache, past_table if is_pruned else None)


class _Scoring(NamedTuple):
    model: KNN
    table: CSR
    shared: Shared
    paging: Paging

    def item_table(self) -> ItemTable:
        averaged = self.shared.basis.values if self.model.score == "average" else None
        neighbours = neighbour_count(self.model.neighbors)
        return ItemTable(self.model.name, self.table, neighbours, _not_here, averaged)

    def best(self, _: int, block: Block) -> UserBatch:
        table, histories = self.item_table(), block.histories

        def best(start: int, stop: int, wanted: Wanted) -> list[Lists]:
            return [table.best(histories.part(start, stop), wanted)]

        listed = self.paging.lists(best, histories.height)
        is_short = self.paging.is_short(listed) & table.is_cut(histories)
        return UserBatch(block.ids, histories, listed, is_short)

    def further(self, users: list[UserBatch], key: int, tiles: list[Tile]) -> Iterable[Tile]:
        """The best items past the table, among one block of the full rows' columns."""
        table, height = self.item_table(), self.table.height
        rows = joined(tiles).rows_for(np.arange(height))
        rows = rows._replace(columns=narrowed(rows.columns, height))
        full = FullRows(lambda numbers: (rows, numbers), rows.sizes, int(rows.sizes.max()))

        def further(batch: UserBatch) -> Tile:
            def best(start: int, stop: int, wanted: Wanted) -> Iterable[Lists]:
                return table.beyond_by(full, batch.histories.part(start, stop), wanted)

            return Tile(batch.numbers, self.paging.lists(best, len(batch.ids), full.width), key)

        return map(further, users)


def _not_here() -> NoReturn:
    raise AssertionError("No one task holds the data that lies past the table.")
