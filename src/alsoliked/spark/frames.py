"""Steps on finished lists, which are Spark frames whose first two columns are ids."""

import math
from collections.abc import Callable, Iterator, Sequence

import numpy as np
import polars as pl
import pyarrow as pa
from msgspec.structs import replace
from pyspark.sql import DataFrame
from pyspark.sql import functions as sql

from alsoliked.data.ids import Ids
from alsoliked.kernels.arrays import CSR, starts_of
from alsoliked.models.popularity.scorer import FALLBACKS
from alsoliked.publishing.frames import Parts
from alsoliked.ranking.results import column_for
from alsoliked.ranking.stages.listing import Listing
from alsoliked.ranking.stages.pipeline import page
from alsoliked.ranking.stages.request import Request
from alsoliked.ranking.stages.rules import led_by
from alsoliked.spark.failures import explained
from alsoliked.spark.shuffle import Cache
from alsoliked.spark.tasks import Batches, mapped

ROWS_A_PART = 1_000_000


def placed(
    lists: Callable[[Request], DataFrame], request: Request, ids: Ids, owners: int
) -> DataFrame:
    """As `placed_page`: each category's best is a list of its own, and they meet by owner."""
    if not request.places:
        return lists(request)
    main = replace(request, offset=0, places=())
    requests = [*(replace(main, stop=1, allowed=part) for part in request.places), main]
    first, *others = (
        lists(each).withColumn("part", sql.lit(part)) for part, each in enumerate(requests)
    )
    schema, texts = first.drop("part").schema, pl.Series(ids.texts)

    def arrange(batches: Batches) -> Iterator[pa.RecordBatch]:
        if held := list(batches):
            table = pa.Table.from_batches(held)
            rows = _arranged(pl.DataFrame(table), texts, request).to_arrow()
            yield from rows.cast(table.drop_columns("part").schema).to_batches()

    for other in others:
        first = first.union(other)
    rows = owners * (request.stop + len(others))
    return mapped(_by_owner(first, rows), arrange, schema)


def _arranged(rows: pl.DataFrame, texts: pl.Series, request: Request) -> pl.DataFrame:
    owner, listed, *_ = columns = rows.drop("part").columns
    rows = rows.with_columns(
        row=(pl.col(owner).rank("dense") - 1).cast(pl.Int32),
        column=pl.col(listed)
        .cast(pl.String)
        .replace_strict(texts, pl.int_range(len(texts), dtype=pl.Int32, eager=True)),
    ).sort("part", "row", "rank")
    height = rows["row"].n_unique()

    def listing(part: int) -> Listing:
        own = rows.filter(part=part)
        starts = starts_of(np.bincount(own["row"], minlength=height))
        found = CSR(starts, *(own[name].to_numpy(writable=True) for name in ("column", "score")))
        sources = own.get_column("source", default=None)
        return Listing(found, None if sources is None else sources.is_in(FALLBACKS).to_numpy())

    *leaders, main = map(listing, range(len(request.places) + 1))
    found = page(lambda _: led_by(leaders, main), request).rows
    row, rank = found.per_entry(np.arange(height, dtype=np.int32)), found.ranks + request.offset + 1
    chosen = pl.DataFrame({"row": row, "column": found.columns, "rank": rank})
    rows = rows.drop("rank").unique(["row", "column"], keep="first")
    return chosen.join(rows, ["row", "column"]).select(columns)


def with_fields(lists: DataFrame, ids: Ids, fields: Sequence[pl.Series]) -> DataFrame:
    """Each of `fields` has a value for every item."""
    if not fields:
        return lists
    names = list(lists.columns)
    for field in fields:
        names.append(column_for(field.name, names))
    table = pl.DataFrame(
        [pl.Series("id", ids.texts), *(f.alias(f"{n}") for n, f in enumerate(fields))]
    )
    with explained():
        catalog = lists.sparkSession.createDataFrame(table.cast({pl.Null: pl.String}).to_arrow())
    is_listed = lists[lists.columns[1]].cast("string") == catalog["id"]
    return lists.join(sql.broadcast(catalog), is_listed).drop(catalog["id"]).toDF(*names)


def in_parts(lists: DataFrame, most_rows: int, cache: Cache) -> Parts:
    """For the driver to take one after another. Each holds whole lists."""

    def packed(batches: Batches) -> Iterator[pa.RecordBatch]:
        if held := list(batches):
            rows = pl.DataFrame(pa.Table.from_batches(held))
            content = rows.sort(rows.columns[0], "rank").write_ipc(None, compression="lz4")
            yield pa.record_batch([[len(rows)], [content.getvalue()]], ["rows", "data"])

    parts = cache.keep(mapped(_by_owner(lists, most_rows), packed, "rows long, data binary"))

    def read() -> Iterator[pl.DataFrame]:
        with explained():
            yield pl.DataFrame(lists.limit(0).toArrow())
            for (content,) in parts.select("data").toLocalIterator():
                yield pl.read_ipc(bytes(content))

    with explained():
        return Parts(parts.agg(sql.sum("rows")).collect()[0][0] or 0, read)


def _by_owner(lists: DataFrame, rows: int) -> DataFrame:
    return lists.repartition(math.ceil(max(1, rows) / ROWS_A_PART), lists.columns[0])
