"""Items' nearest items, under a measure."""

from collections.abc import Sequence

import numpy as np
import polars as pl

from alsoliked.data.ids import Ids
from alsoliked.data.lazy import lazy
from alsoliked.kernels.arrays import CSR
from alsoliked.models.knn.settings import KNN
from alsoliked.models.settings import neighbour_count
from alsoliked.notices import notice
from alsoliked.ranking.frames import frame
from alsoliked.ranking.stages.listing import Listing
from alsoliked.ranking.stages.request import Request
from alsoliked.spark.people import People
from alsoliked.spark.shuffle import Cache, Distributed
from alsoliked.spark.similarity import Vectors
from alsoliked.spark.tiles import Tile, joined, paged


class Items:
    """Items compared by their people, or by their baskets."""

    def __init__(self, people: People, model: KNN, cache: Cache) -> None:
        self._people, self._model, self._cache = people, model, cache
        self._count = len(people.shared.items)

    @lazy
    def vectors(self) -> Vectors:
        self.tell_of_bots()
        return Vectors.of_items(self._people, self._model)

    def tell_of_bots(self) -> None:
        if (counts := self._people.counts).bot_count:
            named = ", ".join(f'"{bot}"' for bot in counts.bots)
            notice(
                f"{counts.bot_count:,} of the histories ({named}) count for the item table with a "
                f"sample of {self._people.shared.rules.max_history:,} items, which is max_history."
            )

    def nearest(self, request: Request) -> Distributed[Tile]:
        plain = request.allowed is None and request.groups is None
        if plain and request.stop <= neighbour_count(self._model.neighbors):
            return self._pruned
        return self.vectors.nearest(request)

    @lazy
    def table(self) -> CSR:
        return joined(self._pruned.collect()).rows_for(np.arange(self._count))

    @lazy
    def _pruned(self) -> Distributed[Tile]:
        length = min(neighbour_count(self._model.neighbors), self._count)
        return self.vectors.nearest(Request(0, length, self._count, None)).persist(self._cache)


def item_rows(
    tile: Tile, request: Request, items: Ids, titles: Sequence[str | None] | None
) -> pl.DataFrame:
    listing = Listing(paged(tile.rows_for(np.arange(len(items))), request))
    return frame(listing, request.offset, ("item", items), ("similar", items), None, titles)
