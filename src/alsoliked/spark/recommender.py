"""A model fitted on Spark: every list at once, as Spark frames, and its tables as a file."""

import functools
import os
from collections.abc import Callable
from typing import NoReturn, Self, Unpack, cast

import msgspec
import numpy as np
import polars as pl
from pyspark.sql import DataFrame

from alsoliked.data.catalog import Catalog
from alsoliked.data.ids import Id, Ids
from alsoliked.data.lazy import lazy
from alsoliked.data.preferences import Preferences
from alsoliked.errors import InputError
from alsoliked.kernels.arrays import Array, narrowed
from alsoliked.kernels.weighing import BLOCKED, SEEN
from alsoliked.models.dataset import Dataset
from alsoliked.models.ease.settings import EASE
from alsoliked.models.engine import Engine, comparison_of
from alsoliked.models.item_table import ItemTable
from alsoliked.models.knn.settings import KNN, ItemKNN, UserKNN
from alsoliked.models.popularity.settings import Popular
from alsoliked.models.settings import Model
from alsoliked.notices import notice
from alsoliked.publishing.frames import Parts
from alsoliked.ranking.answers import item_named
from alsoliked.ranking.frames import field_columns
from alsoliked.ranking.parameters import By, Filters, UserFilters
from alsoliked.ranking.recommender import Recommender
from alsoliked.ranking.results import Result
from alsoliked.ranking.saving import save
from alsoliked.ranking.snapshot import Snapshot
from alsoliked.ranking.stages.request import Request, at_least, for_items, for_users, several
from alsoliked.ranking.timed import NO_ORDER
from alsoliked.spark import item_tables, user_knn
from alsoliked.spark.blocks import Block, Shared
from alsoliked.spark.frames import in_parts, placed, with_fields
from alsoliked.spark.items import Items, item_rows
from alsoliked.spark.lists import Output, Paging
from alsoliked.spark.people import People
from alsoliked.spark.population import SpreadPopulation
from alsoliked.spark.shuffle import Cache
from alsoliked.spark.similarity import Vectors
from alsoliked.spark.tiles import Tile, joined, paged

_LACKING = {
    "basket": "There are no baskets in the data. Say which column numbers the orders with "
    "basket_column (--basket-column).",
    "content": 'by="content" does not run on Spark. Save the model, and ask that.',
}


class SparkRecommender:
    """Gives the frames that `alsoliked.fit` does, in no order but that of their `rank` column.

    Each table is built at its first use. It keeps blocks on the executors' disks until
    `unpersist()`, or the end of a `with` block.
    """

    def __init__(
        self,
        model: EASE | KNN,
        people: People,
        baskets: People | None,
        catalog: Catalog | None,
        cache: Cache,
    ) -> None:
        self.model, self._people, self._cache = model, people, cache
        self._comparison = comparison_of(model)
        self._by = {"user": Items(people, self._comparison, cache)}
        if baskets is not None:
            self._by["basket"] = Items(baskets, self._comparison, cache)
        summary = msgspec.structs.replace(people.shared.summary, absent=people.counts.absent)
        self._shared = people.shared._replace(summary=summary)
        self._data = data = Dataset(self._nobody(), catalog)
        data.population = SpreadPopulation(data.preferences, people)
        data.kept["popularity"] = data.population.likers
        # Enough to check a request, with nothing fitted.
        self._outline = Snapshot.of(Popular(), data)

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
        request = self._for_items(n, filters)
        return self._for_everyone("scorer", request, fallback, include_seen)

    def up_next_all(
        self,
        n: int = 10,
        *,
        fallback: bool = True,
        include_seen: bool = False,
        **filters: Unpack[Filters],
    ) -> DataFrame:
        """As `recommend_all`."""
        request = self._for_items(n, filters)
        if not self._data.preferences.has_order:
            raise InputError(NO_ORDER)
        return self._for_everyone("up_next", request, fallback, include_seen)

    def buy_again_all(self, *_: object, **__: object) -> NoReturn:
        raise InputError("buy_again does not run on Spark. It needs a fit on one machine.")

    def popular(self, n: int = 10, **filters: Unpack[Filters]) -> list[Result]:
        """The items that the most people like."""
        self._for_items(n, filters)
        return Recommender(self._outline).popular(n, **filters)

    def trending(self, n: int = 10, **filters: Unpack[Filters]) -> list[Result]:
        """The items that the most people have liked lately."""
        return Recommender(self._outline).trending(n, **filters)

    def similar_items_all(
        self, n: int = 10, *, by: By = "user", **filters: Unpack[Filters]
    ) -> DataFrame:
        """`item, similar, rank, score` for every item. `by="basket"` is "bought together"."""
        request = self._for_items(n, filters)
        if by not in self._by:
            raise InputError(_LACKING.get(by, f'by must be "user" or "basket", not {by!r}.'))
        items, titles = self._people.shared.items, self._outline.titles

        def lists(request: Request) -> DataFrame:
            rows = functools.partial(item_rows, request=request, items=items, titles=titles)
            return self._by[by].nearest(request).to_frame(rows, rows(joined([])))

        return self._finished(lists, request, len(items))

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
        """Write the tables to one file on the driver, for `alsoliked.load` or `serve`.

        It holds no people, so it answers for carts, visits and items.
        """
        if isinstance(self.model, UserKNN):
            notice("A saved model holds no people, so it will rank carts by item-kNN.")
        data, baskets = self._data, None
        data.keep_csr("neighbours", lambda: self._by["user"].table)
        if "basket" in self._by:
            baskets = Dataset(data.preferences, data.catalog)
            baskets.keep_csr("neighbours", lambda: self._by["basket"].table)
        vars(data)["baskets"] = baskets
        save(self._fitted, path)

    def in_parts(self, lists: DataFrame, n: int) -> Parts:
        """One of its frames, for `alsoliked.publish`."""
        owners = self.user_count if lists.columns[0] == "user" else len(self._data.items)
        return in_parts(lists, owners * n, self._cache)

    def unpersist(self) -> None:
        """Free the executors' disks. A frame that is used after this starts from the events."""
        self._cache.clear()

    @lazy
    def _people_compared(self) -> Vectors:
        return Vectors.of_people(self._people, self._comparison, isinstance(self.model, EASE))

    @lazy
    def _fitted(self) -> Snapshot:
        """The model's own code fits it, and asks the cluster for sums over people."""
        model: Model = self.model
        if isinstance(model, KNN):
            model = ItemKNN(**msgspec.structs.asdict(model))
            self._data.keep_csr("neighbours", lambda: self._by["user"].table)
        else:
            self._by["user"].tell_of_bots()
        return Snapshot.of(model, self._data)

    def _nobody(self) -> Preferences:
        # Its ids are its own, so that the look-up tables they grow are not sent to every task.
        items = self._shared.items
        return self._shared._replace(items=Ids(items.texts, items.integer)).preferences()

    def _for_everyone(
        self, question: str, request: Request, fallback: bool, include_seen: bool
    ) -> DataFrame:
        """`question` names the engine's scorer."""
        people, items, model = self._people, self._by["user"], self.model
        table: item_tables.MakeTable | None = None
        if question != "scorer" or isinstance(model, EASE):
            table = self._travelling(question)
        elif isinstance(model, ItemKNN):
            table = functools.partial(item_tables.neighbours_in, items.table, model, people.shared)
        filler = (self._fitted if isinstance(model, EASE) else self._outline).fallback
        sources = model.name if table is None else table().source, filler.source

        def lists(request: Request) -> DataFrame:
            paging = Paging(request, BLOCKED if include_seen else BLOCKED | SEEN)
            scores, titles = filler.scores if fallback else None, self._outline.titles
            output = Output(paging, people.shared.items, people.integer, scores, sources, titles)
            if table is None:
                return user_knn.recommend(people, self._people_compared, output, self._cache)
            return item_tables.recommend(people, lambda: items.vectors, table, output, self._cache)

        return self._finished(lists, request, people.count)

    def _travelling(self, question: str) -> item_tables.MakeTable:
        """The scorer, as a loaded model would make it."""
        engine = self._fitted.engine
        getattr(engine, question)
        unused = {"terms", "trending", "up_next" if question == "scorer" else ""}
        unused |= {"neighbours"} if isinstance(self.model, EASE) else set()
        kept = {n: each for n, each in self._data.kept.items() if n.split(".")[0] not in unused}
        width = len(self._data.items)
        kept |= {n: narrowed(each, width) for n, each in kept.items() if n.endswith(".columns")}
        return functools.partial(_scorer, question, engine.model, self._shared, kept)

    def _finished(
        self, lists: Callable[[Request], DataFrame], request: Request, owners: int
    ) -> DataFrame:
        ids, fields = self._shared.items, field_columns(self._outline.catalog, request.fields)
        return with_fields(placed(lists, request, ids, owners), ids, fields)

    def _for_items(self, n: int, filters: Filters) -> Request:
        if filters.get("diversity"):
            raise InputError("diversity does not run on Spark. Leave it out.")
        return for_items(self._outline, n, filters, strict=True)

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


def _scorer(question: str, model: Model, shared: Shared, kept: dict[str, Array]) -> ItemTable:
    engine = Engine(model, Dataset(shared.preferences(), kept=kept))
    return cast(ItemTable, getattr(engine, question))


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
