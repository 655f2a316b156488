"""Lists from an item table. It goes to every task, and each block of people stays where it is."""

from collections.abc import Callable, Iterable
from typing import NamedTuple, NoReturn

import numpy as np
from pyspark.sql import DataFrame

from alsoliked.kernels.arrays import CSR, narrowed
from alsoliked.kernels.lists import Lists
from alsoliked.models.item_table import FullRows, ItemTable
from alsoliked.models.knn.settings import KNN
from alsoliked.models.scorer import Wanted
from alsoliked.models.settings import neighbour_count
from alsoliked.spark.blocks import Block, Shared
from alsoliked.spark.comparisons import VectorBlock
from alsoliked.spark.lists import Output, Paging, ShortLists, UserBatch
from alsoliked.spark.people import People
from alsoliked.spark.shuffle import Cache, Distributed
from alsoliked.spark.similarity import Vectors
from alsoliked.spark.tiles import Tile, even_edges, joined, split

MakeTable = Callable[[], ItemTable]
"""Called in each task, since a scorer does not travel."""


def recommend(
    people: People, vectors: Callable[[], Vectors], table: MakeTable, output: Output, cache: Cache
) -> DataFrame:
    """`vectors` are for the lists that must go past the table."""
    request, sizing, width = output.paging.request, people.sizing, len(people.shared.items)
    scoring = _Scoring(table, output.paging.from_top)

    def past_table(
        users: Distributed[UserBatch], short_lists: ShortLists
    ) -> tuple[Distributed[UserBatch], Distributed[Tile]]:
        """Work out the full rows of those people's items, in blocks of allowed columns."""
        needed, allowed = np.zeros(width, bool), request.allowed
        needed[short_lists.items] = True
        items, columns = vectors(), np.ones(width, bool) if allowed is None else allowed
        edges = even_edges(columns, sizing.blocks(len(short_lists.items) * int(columns.sum())))
        batch = sizing.rows(np.diff(items.matrix.edges).max())
        full_rows = items.compared(VectorBlock.every, batch, allowed, needed)
        blocks = full_rows.flat_map(lambda _, tile: split(tile, edges), Tile, len(edges) - 1)
        short = short_lists.batched(users, people.batch(blocks.keys * request.stop))
        return short, short.cross(blocks, scoring.further, Tile)

    is_pruned = scoring.item_table().ceilings.any()
    users = people.blocks.map(scoring.best, UserBatch)
    return output.frame(users, cache, past_table if is_pruned else None)


class _Scoring(NamedTuple):
    item_table: MakeTable
    paging: Paging

    def best(self, _: int, block: Block) -> UserBatch:
        table, histories = self.item_table(), block.histories

        def best(start: int, stop: int, wanted: Wanted) -> list[Lists]:
            return [table.best(histories.part(start, stop), wanted)]

        listed = self.paging.lists(best, histories.height)
        is_short = self.paging.is_short(listed) & table.is_cut(histories)
        return UserBatch(block.ids, histories, listed, is_short)

    def further(self, users: list[UserBatch], key: int, tiles: list[Tile]) -> Iterable[Tile]:
        """The best items past the table, among one block of the full rows' columns."""
        height = (table := self.item_table()).width
        rows = joined(tiles).rows_for(np.arange(height))
        rows = rows._replace(columns=narrowed(rows.columns, height))
        full = FullRows(lambda numbers: (rows, numbers), rows.sizes, int(rows.sizes.max()))

        def further(batch: UserBatch) -> Tile:
            def best(start: int, stop: int, wanted: Wanted) -> Iterable[Lists]:
                return table.beyond_by(full, batch.histories.part(start, stop), wanted)

            return Tile(batch.numbers, self.paging.lists(best, len(batch.ids), full.width), key)

        return map(further, users)


def neighbours_in(table: CSR, model: KNN, shared: Shared) -> ItemTable:
    averaged = shared.basis.values if model.score == "average" else None
    return ItemTable(model.name, table, neighbour_count(model.neighbors), _not_here, averaged)


def _not_here() -> NoReturn:
    raise AssertionError("No one task holds the data that lies past the table.")
