"""User-kNN's lists. A batch of people's neighbours meets everyone's preferences for some items.

Each item's score is so summed in one place, nearest neighbour first, as on one machine.
"""

from collections.abc import Callable, Iterable
from typing import NamedTuple

import numpy as np
from msgspec.structs import replace
from pyspark.sql import DataFrame

from alsoliked.data.histories import Histories
from alsoliked.kernels.arrays import CSR, Array
from alsoliked.kernels.sparse import where
from alsoliked.models.knn.settings import KNN
from alsoliked.models.knn.user_knn import CANCELLED
from alsoliked.models.scorer import MEAN_BY_WEIGHTS, SUM, factors_below
from alsoliked.models.settings import neighbour_count
from alsoliked.ranking.stages.request import Request
from alsoliked.spark.comparing import Side, Vectors, prepared
from alsoliked.spark.lists import Ask, Asked, Finish, Shortfall, Slab, known
from alsoliked.spark.parcels import Keyed, Parcels, Store
from alsoliked.spark.people import Block, People, Shared
from alsoliked.spark.tiles import Tile, best_of, even_edges, joined, onto, split


class Bounds(NamedTuple):
    """For each of a group of people, the lowest score that pruning reached and the top past it."""

    first_person: int
    floors: Array
    ceilings: Array


def recommend(people: People, vectors: Vectors, finish: Finish, store: Store) -> DataFrame:
    matrix, ask = vectors.matrix, finish.ask
    assert matrix.by_item is not None
    sizes = matrix.by_item.sizes + 1
    edges = even_edges(sizes, people.sizing.blocks(people.census.entries))
    scoring = _Scoring(
        matrix.model, prepared(people, matrix.model).shared, edges, people.count, ask
    )
    slabs = people.blocks.send(scoring.cut, Tile, len(edges) - 1)
    listed_a_row = min(slabs.keys * ask.request.stop, ask.request.width)

    batch = people.batch(max(listed_a_row, vectors.entries_a_row(scoring.neighbours.stop)))
    parts = vectors.compared(scoring.compare, batch)

    def in_batches(_: int, block: Block) -> Keyed[Asked]:
        return Asked(block.ids, block.histories).in_batches(int(block.histories.users[0]), batch)

    asked = people.blocks.send(in_batches, Asked, parts.keys)
    asked = asked.join(parts, scoring.with_nearest, Asked).kept(store)
    asked = asked.join(asked.cross(slabs, scoring.best, Tile), scoring.with_lists, Asked)

    def go_on(asked: Parcels[Asked], shortfall: Shortfall) -> tuple[Parcels[Asked], Parcels[Tile]]:
        """Let everyone who is at all similar have a say."""

        def similar(groups: list[Asked], key: int, tiles: list[Tile]) -> Iterable[Tile]:
            (side,) = matrix.sides({key: tiles}, None)
            for group in groups:
                own = scoring.shared.basis.vectors(group.histories, side.measure)
                yield Tile(group.numbers, side.every(own, group.numbers), side.first)

        short = shortfall.batched(asked, people.batch(max(listed_a_row, people.count)))
        widened = short.join(short.cross(vectors.tiles, similar, Tile), _with_everyone, Asked)
        if not scoring.average:
            widened = widened.kept(store)
            bounds = widened.cross(slabs, scoring.bounds, Bounds)
            widened = widened.join(bounds, _with_factors, Asked)
        return short, widened.cross(slabs, scoring.further, Tile)

    return finish.frame(asked, store, go_on if scoring.is_pruned else None)


class _Scoring(NamedTuple):
    model: KNN
    shared: Shared
    edges: Array
    people: int
    ask: Ask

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

    @property
    def is_pruned(self) -> bool:
        return self.neighbours.stop < self.people

    def compare(self, side: Side, vectors: CSR, numbers: Array) -> CSR:
        if self.is_signed:
            return side.every(vectors, numbers, signed=True)
        return side.best(vectors, numbers, self.neighbours)

    def with_nearest(self, groups: list[Asked], parts: list[Tile]) -> Iterable[Asked]:
        nearest = joined(parts) if self.is_signed else best_of(parts, self.neighbours)
        return (replace(group, nearest=nearest.rows_for(group.numbers)) for group in groups)

    def cut(self, _: int, block: Block) -> Keyed[Tile]:
        users = block.histories.users
        return split(Tile(users, self._values(block.histories), int(users[0])), self.edges)

    def best(self, groups: list[Asked], key: int, tiles: list[Tile]) -> Iterable[Tile]:
        slab = self._slab(key, tiles)
        return (slab.best(group, onto(known(group.nearest), slab.tile)) for group in groups)

    def with_lists(self, groups: list[Asked], parts: list[Tile]) -> Iterable[Asked]:
        lists = best_of(parts, self.ask.request)
        for group in groups:
            listed = lists.rows_for(group.numbers)
            if self.is_signed:
                listed = where(listed, listed.values > CANCELLED)
            is_cut = known(group.nearest).sizes >= self.neighbours.stop
            yield replace(group, listed=listed, is_short=self.ask.is_short(listed) & is_cut)

    def bounds(self, groups: list[Asked], key: int, tiles: list[Tile]) -> Iterable[Bounds]:
        slab = self._slab(key, tiles)
        for group in groups:
            found = [
                (reached.min(initial=np.inf, where=reached > 0), further.max())
                for reached, further in map(_scores_of(slab, group), range(len(group.ids)))
            ]
            yield Bounds(int(group.numbers[0]), *np.array(found).T)

    def further(self, groups: list[Asked], key: int, tiles: list[Tile]) -> Iterable[Tile]:
        slab = self._slab(key, tiles)

        def best(group: Asked) -> Tile:
            scores_of = _scores_of(slab, group)
            return slab.further(group, lambda person: scores_of(person)[1])

        return map(best, groups)

    def _values(self, histories: Histories) -> CSR:
        if self.is_signed:
            return histories.votes
        return self.shared.basis.values(histories) if self.average else histories.felt

    def _slab(self, key: int, tiles: list[Tile]) -> Slab:
        tile = joined(tiles)
        if self.is_signed:
            votes = tile.rows
            tile.rows = votes.with_values(votes.values / np.bincount(votes.columns)[votes.columns])
        return Slab(tile, self.edges, key, self.average, self.ask)


def _scores_of(slab: Slab, asked: Asked) -> Callable[[int], tuple[Array, Array]]:
    """For a person: the scores by their neighbours, and by everyone where those give none."""
    nearest, everyone = (onto(known(rows), slab.tile) for rows in (asked.nearest, asked.weights))

    def scores(person: int) -> tuple[Array, Array]:
        reached, further = (
            slab.ranker.scores(rows.part(person, person + 1)) for rows in (nearest, everyone)
        )
        return reached, np.where(reached > 0, 0, further)

    return scores


def _with_everyone(groups: list[Asked], parts: list[Tile]) -> Iterable[Asked]:
    everyone = joined(parts)
    return (replace(g, weights=everyone.rows_for(g.numbers), reached=g.listed) for g in groups)


def _with_factors(groups: list[Asked], parts: list[Bounds]) -> Iterable[Asked]:
    for group in groups:
        own = [part for part in parts if part.first_person == group.numbers[0]]
        floors = np.min([part.floors for part in own], axis=0)
        ceilings = np.max([part.ceilings for part in own], axis=0)
        yield replace(group, factors=factors_below(floors, ceilings))
