"""On executors: two blocks of vectors are compared, by the one kernel and a few global statistics.

A task sees whole vectors, at once or a block of people at a time, so each similarity is exact.
"""

from collections import defaultdict
from collections.abc import Iterator
from dataclasses import replace
from itertools import groupby
from typing import NamedTuple

import numpy as np

from alsoliked.kernels.arrays import CSR, Array, Mask, starts_of
from alsoliked.kernels.neighbours import Comparison
from alsoliked.kernels.running_sums import RunningSums
from alsoliked.kernels.sparse import transposed
from alsoliked.models.knn.settings import KNN
from alsoliked.models.measures import Totals, Whole
from alsoliked.models.similarity import Similarity
from alsoliked.ranking.stages.listing import Listing
from alsoliked.ranking.stages.pipeline import page
from alsoliked.ranking.stages.request import Request
from alsoliked.spark.people import Sums
from alsoliked.spark.shuffle import Keyed
from alsoliked.spark.tiles import Tile, joined, shifted

Compared = Comparison | RunningSums


class Matrix(NamedTuple):
    """What a task is told of the whole matrix, whose vectors are items or people."""

    model: KNN
    edges: Array
    """The first vector of each block, and then the count of all."""
    width: int
    span: float
    total: float
    """The sum of every value's size."""
    by_item: Sums | None = None
    """The columns' statistics for people's vectors. Those for items' come with the tiles."""
    streamed: Totals | None = None
    """Each vector's totals, where no task holds the whole of one."""

    @property
    def height(self) -> int:
        return int(self.edges[-1])

    @property
    def block_count(self) -> int:
        """A tile's key is its block's, plus a multiple of this."""
        return len(self.edges) - 1

    def compared(
        self, sides: list[int], tiles: Keyed[Tile], allowed: Mask | None
    ) -> Iterator[tuple["VectorBlock", "VectorBlock", Compared]]:
        """Each of two blocks against the other, or one against itself."""
        blocks: list[VectorBlock] = []
        found: list[Compared] = []
        for _, some in groupby(tiles, lambda pair: self.streamed and pair[0] // self.block_count):
            blocks = self.blocks(sides, some, allowed)
            parts = [
                other.against(own.given, own.numbers, own.totals)
                for own, other in zip(blocks, reversed(blocks), strict=True)
            ]
            found = found or [RunningSums(part) if self.streamed else part for part in parts]
            for sums, part in zip(found, parts, strict=True):
                if isinstance(sums, RunningSums):
                    sums.add(part)
        return zip(blocks, reversed(blocks), found, strict=True)

    def blocks(
        self, sides: list[int], tiles: Keyed[Tile], allowed: Mask | None
    ) -> list["VectorBlock"]:
        """From their tiles, with their columns numbered alike."""
        held = defaultdict(list)
        for key, tile in tiles:
            held[key % self.block_count].append(tile)
        if self.by_item is not None:
            whole = Whole(self.height, self.span, self.by_item.sizes, self.by_item.sums)
            return [
                VectorBlock(self, side, joined(held.pop(side)).rows, None, whole, allowed)
                for side in sides
            ]
        people, whole = self._columns([tile for own in held.values() for tile in own])
        blocks = []
        for side in sides:
            first, stop = self.edges[side : side + 2]
            turned = shifted(joined(held.pop(side, [])).rows_for(people), -first)
            blocks.append(
                VectorBlock(self, side, transposed(turned, stop - first), turned, whole, allowed)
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


class VectorBlock(Similarity):
    """One block, whose allowed vectors are ready to be compared with. Its columns may be few."""

    def __init__(
        self,
        matrix: Matrix,
        side: int,
        vectors: CSR,
        turned: CSR | None,
        whole: Whole,
        allowed: Mask | None,
    ) -> None:
        self.first, self.stop = map(int, matrix.edges[side : side + 2])
        own, self.numbers = slice(self.first, self.stop), np.arange(self.first, self.stop)
        self.totals = matrix.streamed and Totals(*(each[own] for each in matrix.streamed))
        self.given, self._measure = vectors, (measure := matrix.model.resolved_measure())
        super().__init__(
            measure.reweighed(vectors, whole, True, self.totals),
            len(whole.column_sizes),
            replace(measure, reweigh=None),
            matrix.model.shrink,
            1,
            turned=None if measure.reweigh else turned,
            whole=whole,
        )
        self._among = self.among(None if allowed is None or allowed[own].all() else allowed[own])
        if matrix.span > 0 or measure.reweigh:
            # Where all values are equal the kernel counts, and that rounds otherwise than adding.
            # It must not do so because the values in just these blocks are.
            self._among = self._among._replace(only_value=None)
        # The targets are laid out, so from here on this is only what measures take as the total.
        self.width = matrix.width

    def against(self, vectors: CSR, numbers: Array, totals: Totals | None = None) -> Comparison:
        selves = np.where((numbers >= self.first) & (numbers < self.stop), numbers - self.first, -1)
        vectors = self._measure.reweighed(vectors, self.whole, False, totals)
        return self._comparison(vectors, selves, self._among)

    @property
    def is_empty(self) -> bool:
        return not len(self._among.numbers)

    def best(self, compared: Compared, request: Request) -> CSR:
        """For some vectors, the nearest here."""
        numbers = self._among.numbers

        def rank(length: int) -> Listing:
            found = compared.nearest(max(1, min(length, len(numbers))))
            return Listing(found._replace(columns=numbers[found.columns]))

        # The lists must hold all that the request may need from this range of columns.
        width, groups = self.vectors.height, request.groups
        groups = None if groups is None else groups[self.first : self.stop]
        own = Request(0, min(request.stop, width), width, None, groups, request.max_per_group)
        return shifted(page(rank, own).rows, self.first)

    def every(self, compared: Compared, signed: bool = False) -> CSR:
        """For some vectors, each positive similarity here, or each that is not 0, by number."""
        scores = compared.dense()
        counted = scores != 0 if signed else scores > 0
        columns = self._among.numbers[np.nonzero(counted)[1]]
        return shifted(CSR(starts_of(counted.sum(axis=1)), columns, scores[counted]), self.first)
