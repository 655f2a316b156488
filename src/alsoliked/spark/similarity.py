"""Comparing every vector with every other: they are cut into blocks, and a task takes two."""

import math
from collections.abc import Callable
from dataclasses import dataclass

import numpy as np

from alsoliked.kernels.arrays import CSR, Mask
from alsoliked.kernels.pairs import LAYOUTS, layout_for
from alsoliked.kernels.sparse import row_sums
from alsoliked.models.knn.people import likes_of
from alsoliked.models.knn.settings import KNN
from alsoliked.models.measures import Totals
from alsoliked.ranking.stages.request import Request
from alsoliked.spark.blocks import Block
from alsoliked.spark.comparisons import Compared, Matrix, VectorBlock
from alsoliked.spark.people import People, Sums
from alsoliked.spark.shuffle import Distributed, Keyed
from alsoliked.spark.sizing import Sizing
from alsoliked.spark.tiles import Tile, batches, best_of, even_edges, split


@dataclass(frozen=True)
class Vectors:
    tiles: Distributed[Tile]
    """Rows are always people, and columns items."""
    matrix: Matrix
    sizing: Sizing

    @classmethod
    def of_items(cls, people: People, model: KNN) -> "Vectors":
        """Each event is sent once for each block, so they are as few as a task's memory allows.

        It must hold either two blocks' entries, or sums for all their pairs as the people go by.
        """
        vectors, by_item, span = _measured(people, model, for_tables=True)
        measure, sizing, entries = model.resolved_measure(), people.sizing, int(by_item.sizes.sum())
        reweighed, sizes = measure.reweigh is not None, by_item.sizes
        lanes = len(LAYOUTS[layout_for(measure.arguments)]) if span or reweighed else 1
        held, streamed = sizing.blocks(entries), sizing.squares(entries, len(sizes), lanes)
        totals = Totals(sizes, by_item.values, by_item.sums) if streamed < held else None
        edges = even_edges(np.ones(len(sizes)), streamed) if totals else even_edges(sizes, held)
        count = len(edges) - 1

        def cut(key: int, block: Block) -> Keyed[Tile]:
            rows, users = vectors(block), block.histories.users
            sums = row_sums(rows.with_values(np.abs(rows.values))) if reweighed else None
            for side, tile in split(Tile(users, rows, int(users[0]), rows.sizes, sums), edges):
                yield key * count + side, tile

        matrix = Matrix(model, edges, people.count, span, float(by_item.sums.sum()), None, totals)
        return cls(people.blocks.flat_map(cut, Tile, people.blocks.keys * count), matrix, sizing)

    @classmethod
    def of_people(cls, people: People, model: KNN, likes_only: bool) -> "Vectors":
        vectors, by_item, span = _measured(people, model, False, likes_only)
        together = math.ceil(people.blocks.keys / people.sizing.blocks(int(by_item.sizes.sum())))
        edges = np.append(people.firsts[:-1:together], people.count)

        def whole(key: int, block: Block) -> Keyed[Tile]:
            users = block.histories.users
            return [(key // together, Tile(users, vectors(block), int(users[0])))]

        matrix = Matrix(model, edges, len(by_item.sizes), span, float(by_item.sums.sum()), by_item)
        return cls(people.blocks.flat_map(whole, Tile, len(edges) - 1), matrix, people.sizing)

    def entries_a_row(self, length: int) -> int:
        """The most that the partial lists of one vector hold together."""
        return min(self.matrix.block_count * length, self.matrix.height)

    def nearest(self, request: Request) -> Distributed[Tile]:
        """Every vector's list, from the top down to the request's last rank."""
        batch = self.sizing.rows(self.entries_a_row(request.stop))
        parts = self.compared(lambda block, some: block.best(some, request), batch, request.allowed)
        return parts.group(lambda tiles: best_of(tiles, request), Tile)

    def compared(
        self,
        compare: Callable[[VectorBlock, Compared], CSR],
        batch: int,
        allowed: Mask | None = None,
        needed: Mask | None = None,
    ) -> Distributed[Tile]:
        """What each block says of each `needed` vector, under the key of its number // `batch`."""
        matrix = self.matrix

        def work(sides: list[int], tiles: Keyed[Tile]) -> Keyed[Tile]:
            for own, other, compared in matrix.compared(sides, tiles, allowed):
                for key, start, stop in batches(own.first, len(own.numbers), batch):
                    numbers = own.numbers[start:stop].astype(np.int32)
                    numbers = numbers if needed is None else numbers[needed[numbers]]
                    if other.is_empty or not len(numbers):
                        continue
                    if len((rows := compare(other, compared.take(numbers - own.first))).values):
                        yield key, Tile(numbers, rows, other.first)

        return self.tiles.pairs(matrix.block_count, work, Tile, math.ceil(matrix.height / batch))


def prepared(people: People, model: KNN) -> People:
    """With all that the model's measure needs to know."""
    return people.with_baselines if model.resolved_measure().values == "residuals" else people


def _measured(
    people: People, model: KNN, for_tables: bool, likes_only: bool = False
) -> tuple[Callable[[Block], CSR], Sums, float]:
    """The way to a block's vectors; the sums of their values' sizes; the values' span."""
    shared = prepared(people, model).shared
    drops_bots = for_tables and people.counts.bot_count > 0

    def vectors(block: Block) -> CSR:
        if likes_only:
            return likes_of(block.histories)
        own = shared.preferences(block).for_tables.histories if drops_bots else block.histories
        measured = shared.basis.item_vectors if for_tables else shared.basis.vectors
        return measured(own, model.resolved_measure())

    by_item = people.sums(lambda block: (rows := vectors(block), np.abs(rows.values)))
    return vectors, by_item, max(0.0, by_item.highest - by_item.lowest)
