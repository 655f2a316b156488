"""Comparing every vector with every other: a task takes two blocks and the few global statistics.

A block holds whole vectors, so each similarity is worked out in one place, by the one kernel.
"""

import math
from collections.abc import Callable, Iterator
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from alsoliked.kernels.arrays import CSR, Array, Mask, starts_of
from alsoliked.kernels.lists import Lists
from alsoliked.kernels.sparse import row_sums, taken, transposed
from alsoliked.models.knn.people import likes_of
from alsoliked.models.knn.settings import KNN
from alsoliked.models.measures import Whole
from alsoliked.models.similarity import Among, Similarity
from alsoliked.ranking.stages.listing import Listing
from alsoliked.ranking.stages.pipeline import page
from alsoliked.ranking.stages.request import Request
from alsoliked.spark.blocks import Block
from alsoliked.spark.people import People, Sums
from alsoliked.spark.shuffle import Distributed, Keyed
from alsoliked.spark.sizing import Sizing
from alsoliked.spark.tiles import Tile, batches, best_of, even_edges, joined, shifted, split


class Matrix(NamedTuple):
    """What a task is told of the whole matrix, whose vectors are items or people."""

    model: KNN
    edges: Array
    """The first vector of each block, and then the count of all."""
    width: int
    span: float
    total: float
    """The sum of every value's size."""
    by_item: Sums | None
    """The columns' statistics for people's vectors. Those for items' come with the tiles."""

    @property
    def height(self) -> int:
        return int(self.edges[-1])

    def blocks(self, tiles: dict[int, list[Tile]], allowed: Mask | None) -> list["BlockSimilarity"]:
        """Blocks, from their tiles, with their columns numbered alike. Empties `tiles`."""
        if self.by_item is not None:
            whole = Whole(self.height, self.span, self.by_item.sizes, self.by_item.sums)
            return [
                BlockSimilarity(self, key, joined(tiles.pop(key)).rows, None, whole, allowed)
                for key in sorted(tiles)
            ]
        people, whole = self._columns([tile for own in tiles.values() for tile in own])
        blocks = []
        for key in sorted(tiles):
            first, stop = self.edges[key : key + 2]
            turned = shifted(joined(tiles.pop(key)).rows_for(people), -first)
            blocks.append(
                BlockSimilarity(self, key, transposed(turned, stop - first), turned, whole, allowed)
            )
        return blocks

    def _columns(self, tiles: list[Tile]) -> tuple[Array, Whole]:
        """Only people in these tiles get a column. One more, empty, stands for all the rest."""
        people = np.append(np.unique(np.concatenate([tile.numbers for tile in tiles])), self.width)
        sizes, sums = np.zeros(len(people), np.int64), np.zeros(len(people))
        for tile in tiles:
            places = np.searchsorted(people, tile.numbers)
            sizes[places] = np.asarray(tile.sizes)
            sums[places] = 0 if tile.sums is None else tile.sums
        sums[-1] = self.total - sums.sum()
        return people, Whole(self.height, self.span, sizes, sums)


class BlockSimilarity(Similarity):
    """One block, whose allowed vectors are ready to be compared with. Its columns may be few."""

    def __init__(
        self,
        matrix: Matrix,
        key: int,
        vectors: CSR,
        turned: CSR | None,
        whole: Whole,
        allowed: Mask | None,
    ) -> None:
        measure, width = matrix.model.resolved_measure(), len(whole.column_sizes)
        super().__init__(
            vectors, width, measure, matrix.model.shrink, 1, turned=turned, whole=whole
        )
        self.first, self.stop = map(int, matrix.edges[key : key + 2])
        own = None if allowed is None else allowed[self.first : self.stop]
        self._allowed = None if own is None or own.all() else own
        self._among = super().among(self._allowed)
        if matrix.span > 0 or measure.reweigh:
            # Where all values are equal the kernel counts, and that rounds otherwise than adding.
            # It must not do so because the values in just these blocks are.
            self._among = self._among._replace(only_value=None)
        # The targets are laid out, so from here on this is only what measures take as the total.
        self.width = matrix.width

    def among(self, allowed: Mask | None) -> Among:
        return self._among

    def best(self, vectors: CSR, numbers: Array, request: Request) -> CSR:
        """For some vectors, the nearest here."""
        selves = self._selves(numbers)

        def rank(length: int) -> Listing:
            return Listing(self.nearest(vectors, selves, length, self._allowed))

        if not len(self._among.numbers):
            return Lists.empty(vectors.height, 0).packed()
        # The lists must hold all that the request may need from this range of columns.
        width, groups = self.vectors.height, request.groups
        groups = None if groups is None else groups[self.first : self.stop]
        own = Request(0, min(request.stop, width), width, None, groups, request.max_per_group)
        return shifted(page(rank, own).rows, self.first)

    def every(self, vectors: CSR, numbers: Array, signed: bool = False) -> CSR:
        """For some vectors, each positive similarity here, or each that is not 0, by number."""
        if not len(self._among.numbers):
            return Lists.empty(vectors.height, 0).packed()
        scores = self.dense(vectors, self._selves(numbers), self._among)
        counted = scores != 0 if signed else scores > 0
        columns = self._among.numbers[np.nonzero(counted)[1]]
        return shifted(CSR(starts_of(counted.sum(axis=1)), columns, scores[counted]), self.first)

    def _selves(self, numbers: Array) -> Array:
        return np.where((numbers >= self.first) & (numbers < self.stop), numbers - self.first, -1)


@dataclass(frozen=True)
class Vectors:
    tiles: Distributed[Tile]
    """Under the key of their block. Rows are always people, and columns items."""
    matrix: Matrix
    sizing: Sizing

    @classmethod
    def of_items(cls, people: People, model: KNN) -> "Vectors":
        vectors, by_item, span = _measured(people, model, for_tables=True)
        edges = even_edges(by_item.sizes, people.sizing.blocks(int(by_item.sizes.sum())))
        reweighed = model.resolved_measure().reweigh is not None

        def cut(_: int, block: Block) -> Keyed[Tile]:
            rows, users = vectors(block), block.histories.users
            sums = row_sums(rows.with_values(np.abs(rows.values))) if reweighed else None
            return split(Tile(users, rows, int(users[0]), rows.sizes, sums), edges)

        matrix = Matrix(model, edges, people.count, span, float(by_item.sums.sum()), None)
        return cls(people.blocks.flat_map(cut, Tile, len(edges) - 1), matrix, people.sizing)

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
        return min(self.tiles.keys * length, self.matrix.height)

    def nearest(self, request: Request) -> Distributed[Tile]:
        """Every vector's list, from the top down to the request's last rank."""
        batch = self.sizing.rows(self.entries_a_row(request.stop))
        parts = self.compared(
            lambda block, *some: block.best(*some, request), batch, request.allowed
        )
        return parts.group(lambda tiles: best_of(tiles, request), Tile)

    def compared(
        self,
        compare: Callable[[BlockSimilarity, CSR, Array], CSR],
        batch: int,
        allowed: Mask | None = None,
        needed: Mask | None = None,
    ) -> Distributed[Tile]:
        """What each block says of each `needed` vector, under the key of its number // `batch`."""
        matrix = self.matrix

        def some_of(block: BlockSimilarity) -> Iterator[tuple[int, CSR, Array]]:
            for key, start, stop in batches(block.first, block.vectors.height, batch):
                numbers = np.arange(start + block.first, stop + block.first, dtype=np.int32)
                if needed is None:
                    yield key, block.vectors.part(start, stop), numbers
                elif len(numbers := numbers[needed[numbers]]):
                    yield key, taken(block.vectors, numbers - block.first), numbers

        def work(tiles: dict[int, list[Tile]]) -> Keyed[Tile]:
            blocks = matrix.blocks(tiles, allowed)
            for own, other in zip(blocks, reversed(blocks), strict=True):
                for key, vectors, numbers in some_of(own):
                    if len((rows := compare(other, vectors, numbers)).values):
                        yield key, Tile(numbers, rows, other.first)

        return self.tiles.pairs(work, Tile, math.ceil(matrix.height / batch))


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
