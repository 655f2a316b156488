"""User-kNN's lists. A batch of people's neighbours meets everyone's preferences for some items.

Each item's score is so summed in one place, nearest neighbour first, as on one machine.
"""

from collections.abc import Iterable
from typing import NamedTuple

import numpy as np
from msgspec.structs import replace
from pyspark.sql import DataFrame

from alsoliked.data.histories import Histories
from alsoliked.kernels.arrays import CSR, Array
from alsoliked.kernels.lists import Lists
from alsoliked.kernels.sparse import where
from alsoliked.models.knn.settings import KNN
from alsoliked.models.knn.user_knn import CANCELLED, scores_by_everyone
from alsoliked.models.scorer import MEAN_BY_WEIGHTS, SUM, TableRanker, Wanted, factors_below
from alsoliked.models.settings import neighbour_count
from alsoliked.ranking.stages.request import Request
from alsoliked.spark.blocks import Block, Shared
from alsoliked.spark.comparisons import Compared, VectorBlock
from alsoliked.spark.lists import Output, Paging, ShortLists, UserBatch, known
from alsoliked.spark.people import People
from alsoliked.spark.shuffle import Cache, Distributed, Keyed
from alsoliked.spark.similarity import Vectors, prepared
from alsoliked.spark.tiles import Tile, best_of, even_edges, joined, onto, split


class Bounds(NamedTuple):
    """For each of a batch of people, the lowest score that pruning reached and the top past it."""

    first_person: int
    floors: Array
    tops: Array


def recommend(people: People, vectors: Vectors, output: Output, cache: Cache) -> DataFrame:
    matrix, request = vectors.matrix, output.paging.request
    assert matrix.by_item is not None
    edges = even_edges(matrix.by_item.sizes + 1, people.sizing.blocks(people.counts.entries))
    shared = prepared(people, matrix.model).shared
    scoring = _Scoring(matrix.model, shared, edges, people.count, output.paging.from_top)
    preferences = people.blocks.flat_map(scoring.by_items, Tile, len(edges) - 1)
    listed_a_row = min(preferences.keys * request.stop, request.width)

    size = people.batch(max(listed_a_row, vectors.entries_a_row(scoring.neighbours.stop)))
    nearest = vectors.compared(scoring.compare, size)

    def in_batches(_: int, block: Block) -> Keyed[UserBatch]:
        return UserBatch(block.ids, block.histories).in_batches(int(block.histories.users[0]), size)

    users = people.blocks.flat_map(in_batches, UserBatch, nearest.keys)
    users = users.join(nearest, scoring.with_nearest, UserBatch).persist(cache)
    users = users.join(users.cross(preferences, scoring.best, Tile), scoring.with_lists, UserBatch)

    def past_nearest(
        users: Distributed[UserBatch], short_lists: ShortLists
    ) -> tuple[Distributed[UserBatch], Distributed[Tile]]:
        """Let everyone who is at all similar have a say."""

        def similar(batches: list[UserBatch], key: int, tiles: list[Tile]) -> Iterable[Tile]:
            (block,) = matrix.blocks([key], ((key, tile) for tile in tiles), None)
            for batch in batches:
                own = shared.basis.vectors(batch.histories, block.measure)
                yield Tile(
                    batch.numbers, block.every(block.against(own, batch.numbers)), block.first
                )

        short = short_lists.batched(users, people.batch(max(listed_a_row, people.count)))
        widened = short.join(short.cross(vectors.tiles, similar, Tile), _with_everyone, UserBatch)
        if not scoring.average:
            widened = widened.persist(cache)
            bounds = widened.cross(preferences, scoring.bounds, Bounds)
            widened = widened.join(bounds, _with_factors, UserBatch)
        return short, widened.cross(preferences, scoring.further, Tile)

    is_pruned = scoring.neighbours.stop < people.count
    return output.frame(users, cache, past_nearest if is_pruned else None)


class _Scoring(NamedTuple):
    model: KNN
    shared: Shared
    edges: Array
    people: int
    paging: Paging

    @property
    def is_signed(self) -> bool:
        return self.model.resolved_measure().signed

    @property
    def average(self) -> int:
        return MEAN_BY_WEIGHTS if self.model.score == "average" and not self.is_signed else SUM

    @property
    def neighbours(self) -> Request:
        count = self.people if self.is_signed else neighbour_count(self.model.neighbors)
        return Request(0, min(count, self.people), self.people, None)

    def compare(self, block: VectorBlock, compared: Compared) -> CSR:
        if self.is_signed:
            return block.every(compared, signed=True)
        return block.best(compared, self.neighbours)

    def with_nearest(self, users: list[UserBatch], parts: list[Tile]) -> Iterable[UserBatch]:
        nearest = joined(parts) if self.is_signed else best_of(parts, self.neighbours)
        return (replace(batch, nearest=nearest.rows_for(batch.numbers)) for batch in users)

    def by_items(self, _: int, block: Block) -> Keyed[Tile]:
        users = block.histories.users
        return split(Tile(users, self._values(block.histories), int(users[0])), self.edges)

    def best(self, users: list[UserBatch], key: int, tiles: list[Tile]) -> Iterable[Tile]:
        tile, ranker = self._ranker(tiles)

        def lists(batch: UserBatch) -> Tile:
            nearest, histories = onto(known(batch.nearest), tile), batch.histories

            def best(start: int, stop: int, wanted: Wanted) -> list[Lists]:
                return [ranker.best(nearest.part(start, stop), histories.part(start, stop), wanted)]

            return Tile(batch.numbers, self.paging.lists(best, histories.height), key)

        return map(lists, users)

    def with_lists(self, users: list[UserBatch], parts: list[Tile]) -> Iterable[UserBatch]:
        lists = best_of(parts, self.paging.request)
        for batch in users:
            listed = lists.rows_for(batch.numbers)
            if self.is_signed:
                listed = where(listed, listed.values > CANCELLED)
            is_cut = known(batch.nearest).sizes >= self.neighbours.stop
            yield replace(batch, listed=listed, is_short=self.paging.is_short(listed) & is_cut)

    def bounds(self, users: list[UserBatch], _: int, tiles: list[Tile]) -> Iterable[Bounds]:
        tile, ranker = self._ranker(tiles)
        for batch in users:
            everyone, nearest = (onto(known(r), tile) for r in (batch.everyone, batch.nearest))
            found = [(s.floors, s.tops) for s in scores_by_everyone(ranker, everyone, nearest)]
            yield Bounds(int(batch.numbers[0]), *np.concatenate(found, axis=1))

    def further(self, users: list[UserBatch], key: int, tiles: list[Tile]) -> Iterable[Tile]:
        tile, ranker = self._ranker(tiles)

        def lists(batch: UserBatch) -> Tile:
            everyone, nearest = (onto(known(r), tile) for r in (batch.everyone, batch.nearest))
            factors = np.ones(len(batch.ids)) if batch.factors is None else batch.factors

            def best(start: int, stop: int, wanted: Wanted) -> Iterable[Lists]:
                queries = everyone.part(start, stop), nearest.part(start, stop)
                for some in scores_by_everyone(ranker, *queries):
                    first, last = start + some.start, start + some.stop
                    histories = batch.histories.part(first, last)
                    yield ranker.best_of(some.scores, factors[first:last], histories, wanted)

            return Tile(batch.numbers, self.paging.lists(best, len(batch.ids), ranker.width), key)

        return map(lists, users)

    def _values(self, histories: Histories) -> CSR:
        if self.is_signed:
            return histories.votes
        return self.shared.basis.values(histories) if self.average else histories.felt

    def _ranker(self, tiles: list[Tile]) -> tuple[Tile, TableRanker]:
        rows = (tile := joined(tiles)).rows
        if self.is_signed:
            rows = rows.with_values(rows.values / np.bincount(rows.columns)[rows.columns])
        return tile, TableRanker(rows, len(self.shared.items), self.average)


def _with_everyone(users: list[UserBatch], parts: list[Tile]) -> Iterable[UserBatch]:
    everyone = joined(parts)
    return (replace(batch, everyone=everyone.rows_for(batch.numbers)) for batch in users)


def _with_factors(users: list[UserBatch], parts: list[Bounds]) -> Iterable[UserBatch]:
    for batch in users:
        own = [part for part in parts if part.first_person == batch.numbers[0]]
        floors = np.min([part.floors for part in own], axis=0)
        tops = np.max([part.tops for part in own], axis=0)
        yield replace(batch, factors=factors_below(floors, tops))
