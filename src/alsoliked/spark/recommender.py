"""A model fitted on Spark: every list at once, as Spark frames, and its item table as a file."""

import functools
import os
from collections.abc import Sequence
from typing import Self, Unpack

import msgspec
import numpy as np
import polars as pl
from pyspark.sql import DataFrame

from alsoliked.data.catalog import Catalog
from alsoliked.data.ids import Id, Ids
from alsoliked.data.lazy import lazy
from alsoliked.data.options import changed
from alsoliked.errors import InputError
from alsoliked.kernels.arrays import CSR
from alsoliked.kernels.weighing import BLOCKED, SEEN
from alsoliked.models.dataset import Dataset
from alsoliked.models.knn.settings import KNN, ItemKNN, UserKNN
from alsoliked.models.popularity.settings import Popular
from alsoliked.models.settings import neighbour_count
from alsoliked.notices import notice
from alsoliked.ranking.answers import item_named
from alsoliked.ranking.frames import frame
from alsoliked.ranking.parameters import By, Filters, UserFilters
from alsoliked.ranking.saving import save
from alsoliked.ranking.snapshot import Snapshot
from alsoliked.ranking.stages.listing import Listing
from alsoliked.ranking.stages.request import Request, at_least, for_items, for_users, several
from alsoliked.spark import item_knn, user_knn
from alsoliked.spark.lists import Output, Paging
from alsoliked.spark.people import Block, People
from alsoliked.spark.shuffle import Cache, Distributed
from alsoliked.spark.similarity import Vectors
from alsoliked.spark.tiles import Tile, joined, paged


class _Items:
    """Items compared by their people, or by their baskets."""

    def __init__(self, people: People, model: KNN, cache: Cache) -> None:
        self._people, self._model, self._cache = people, model, cache
        self._count = len(people.shared.items)

    @lazy
    def vectors(self) -> Vectors:
        if (counts := self._people.counts).bot_count:
            named = ", ".join(f'"{bot}"' for bot in counts.bots)
            notice(
                f"{counts.bot_count:,} of the histories ({named}) count for the item table with a "
                f"sample of {self._people.shared.rules.max_history:,} items, which is max_history."
            )
        return Vectors.of_items(self._people, self._model)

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


class SparkRecommender:
    """Gives the rows that `alsoliked.fit` would, in no order but that of their `rank` column.

    It keeps blocks on the executors' disks until `unpersist()`, or the end of a `with` block.
    """

    def __init__(
        self,
        model: KNN,
        people: People,
        baskets: People | None,
        catalog: Catalog | None,
        cache: Cache,
    ) -> None:
        self.model, self._people, self._cache = model, people, cache
        self._by = {"user": _Items(people, model, cache)}
        if baskets is not None:
            self._by["basket"] = _Items(baskets, model, cache)
        # The items, their catalogue and the rules, with no people: enough to check a request.
        # Its ids are its own, so that the look-up tables they grow are not sent to every task.
        items = people.shared.items
        own = people.shared._replace(items=Ids(items.texts, items.integer))
        self._outline = Snapshot.of(Popular(), Dataset(own.preferences(), catalog))

    def __repr__(self) -> str:
        sizes = f"{self.user_count:,} users, {len(self._people.shared.items):,} items"
        return f"<{type(self).__name__} {self.model.name}: {sizes}>"

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self.unpersist()

    @property
    def user_count(self) -> int:
        return self._people.count

    @property
    def items(self) -> list[Id]:
        return list(self._outline.data.items.labels)

    def recommend_all(
        self,
        n: int = 10,
        *,
        fallback: bool = True,
        include_seen: bool = False,
        **filters: Unpack[Filters],
    ) -> DataFrame:
        """`user, item, rank, score, source` for every user."""
        people, request = self._people, self._for_items(n, filters)
        output = Output(
            Paging(request, BLOCKED if include_seen else BLOCKED | SEEN),
            people.shared.items,
            people.integer,
            people.counts.likers.astype(np.float32) if fallback else None,
            self.model.name,
            self._outline.titles,
        )
        if isinstance(self.model, UserKNN):
            return user_knn.recommend(people, self._people_compared, output, self._cache)
        items = self._by["user"]
        return item_knn.recommend(people, items.vectors, items.table, output, self._cache)

    def similar_items_all(
        self, n: int = 10, *, by: By = "user", **filters: Unpack[Filters]
    ) -> DataFrame:
        """`item, similar, rank, score` for every item. `by="basket"` is "bought together"."""
        request = self._for_items(n, filters)
        if by not in self._by:
            raise InputError(
                "There are no baskets in the data. Say which column numbers the orders with "
                "basket_column (--basket-column)."
                if by == "basket"
                else f'by must be "user" or "basket", not {by!r}.'
            )
        items, titles = self._people.shared.items, self._outline.titles
        rows = functools.partial(_item_rows, request=request, items=items, titles=titles)
        return self._by[by].nearest(request).to_frame(rows, rows(joined([])))

    def similar_users_all(self, n: int = 10, **filters: Unpack[UserFilters]) -> DataFrame:
        """`user, similar, rank, score` for every user."""
        people, request = self._people, self._for_users(n, filters)
        numbered = self._people_compared.nearest(request).to_frame(
            lambda tile: _numbered_rows(tile, request), _numbered_rows(joined([]), request)
        )
        kind = pl.Int64 if people.integer else pl.String

        def names(block: Block) -> pl.DataFrame:
            return pl.DataFrame({"number": block.histories.users, "id": block.ids.cast(kind)})

        # No one place holds every user's id, so Spark puts them in.
        ids = people.blocks.to_frame(names, pl.DataFrame(schema={"number": pl.Int32, "id": kind}))
        for column in ("similar", "user"):
            numbered = numbered.join(ids.toDF(f"{column}_number", column), f"{column}_number")
        return numbered.select("user", "similar", "rank", "score")

    def find_item(self, text: Id, *, partly: bool = True) -> Id:
        """The item with this id, or this title, or (with `partly`) these words in its title."""
        return item_named(self._outline, text, True, partly)

    def save(self, path: str | os.PathLike[str]) -> None:
        """Write the item table to one file on the driver, for `alsoliked.load` or `serve`.

        It holds no people, so it answers for carts and gives similar items.
        """
        if isinstance(self.model, UserKNN):
            notice("A saved model holds no people, so it will rank carts by item-kNN.")
        # With every stored neighbour declared to be all there are, nothing looks past the table.
        model = changed(ItemKNN(**msgspec.structs.asdict(self.model)), neighbors="all")
        data = self._without_people("user")
        data.keep("popularity", lambda: self._people.counts.likers.astype(np.float32))
        vars(data)["baskets"] = self._without_people("basket") if "basket" in self._by else None
        snapshot = Snapshot.of(model, data)
        vars(snapshot.engine)["predictor"] = None
        save(snapshot, path)

    def unpersist(self) -> None:
        """Free the executors' disks. A frame that is used after this starts from the events."""
        self._cache.clear()

    @lazy
    def _people_compared(self) -> Vectors:
        return Vectors.of_people(self._people, self.model)

    def _for_items(self, n: int, filters: Filters) -> Request:
        for name in ("diversity", "fields"):
            if filters.get(name):
                raise InputError(f"{name} is not offered on Spark. Leave it out.")
        return for_items(self._outline, n, filters, strict=True)._replace(places=())

    def _for_users(self, n: int, filters: UserFilters) -> Request:
        only, exclude = (
            None if ids is None else list(several(ids))
            for ids in (filters.get("only"), filters.get("exclude"))
        )
        for_users(self._outline, n, filters)
        people, offset = self._people, at_least(0, filters.get("offset", 0), "offset")
        allowed = None if only is None else people.marked(only)
        if exclude:
            rest = ~people.marked(exclude)
            allowed = rest if allowed is None else rest & allowed
        count = people.count
        return Request(min(offset, count), min(offset + int(n), count), count, allowed)

    def _without_people(self, by: str) -> Dataset:
        shared = self._people.shared
        if self.model.score == "sum":
            # There are no ratings to predict from. Only an average needs a rating for a cart.
            summary = msgspec.structs.replace(
                shared.summary, lowest_rating=None, highest_rating=None
            )
            shared = shared._replace(summary=summary)
        data = Dataset(shared.preferences(), self._outline.catalog)
        data.keep_csr("neighbours", lambda: self._by[by].table)
        return data


def _item_rows(
    tile: Tile, request: Request, items: Ids, titles: Sequence[str | None] | None
) -> pl.DataFrame:
    listing = Listing(paged(tile.rows_for(np.arange(len(items))), request))
    return frame(listing, request.offset, ("item", items), ("similar", items), None, titles)


def _numbered_rows(tile: Tile, request: Request) -> pl.DataFrame:
    rows = paged(tile.rows, request)
    return pl.DataFrame(
        {
            "user_number": rows.per_entry(tile.numbers),
            "similar_number": rows.columns,
            "rank": rows.ranks + np.int32(request.offset + 1),
            "score": rows.values,
        }
    )
