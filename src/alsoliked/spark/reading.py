"""On the driver: which columns hold the events, and what is settled for all of them at once."""

import functools
import math
from collections import Counter
from collections.abc import Callable, Iterable, Iterator
from typing import NamedTuple, cast

import numpy as np
import polars as pl
from pyspark.sql import Column, DataFrame
from pyspark.sql import functions as sql
from pyspark.sql.types import ArrayType, MapType, StringType, StructType

from alsoliked.data.events import RATING, Events
from alsoliked.data.ids import Ids
from alsoliked.data.options import changed
from alsoliked.data.preferences import Preferences, Summary, newest_of
from alsoliked.data.rules import Rules
from alsoliked.errors import InputError
from alsoliked.files.columns.item_lists import item_splitter
from alsoliked.files.columns.parsing import GUEST_WORD
from alsoliked.files.columns.ratings import unrated_mark
from alsoliked.files.columns.reading import no_rows, tell, unused_numbers
from alsoliked.files.columns.roles import event_columns
from alsoliked.files.columns.samples import is_shared
from alsoliked.files.columns.statuses import VOID
from alsoliked.files.columns.times import Times
from alsoliked.files.formats.table import SAMPLE_ROWS, Table
from alsoliked.files.options import DEFAULTS, ReadOptions
from alsoliked.files.report import Report, SourceReport
from alsoliked.models.configuration import Settings
from alsoliked.spark.chunks import (
    FILE,
    ROW,
    Chunk,
    in_order,
    parsed,
    partition_id,
    regrouped,
    sort_key,
)
from alsoliked.spark.decimal_marks import examples_in
from alsoliked.spark.failures import explained
from alsoliked.spark.shuffle import Cache, Distributed, Keyed
from alsoliked.spark.sizing import Sizing
from alsoliked.spark.statistics import Statistics, combined
from alsoliked.spark.tasks import Batches

_FOR_FILES_ALONE = ("baskets", "query", "encoding", "separator", "header", "sheet")


class Reading(NamedTuple):
    chunks: Distributed[Chunk]
    stats: Statistics
    items: Ids
    summary: Summary


def read(
    frame: DataFrame, path: str | None, settings: Settings, sizing: Sizing, cache: Cache
) -> Reading:
    """One pass over the events. `path` names the files, if `frame` is nothing but those."""
    name, options = path or "the frame", settings.reading
    for option in _FOR_FILES_ALONE:
        if getattr(options, option) != getattr(DEFAULTS, option):
            raise InputError(f"{option} does not apply on Spark, which reads frames and Parquet.")
    columns = _columns(frame)
    table = _described(frame, name, columns)
    roles = event_columns(table, options)
    remarks = unused_numbers(table, roles)
    for unused in ("id", "revenue", "price"):
        roles.pop(unused, None)
    kinds = {column: frame.select(columns[column]).schema[0].dataType for column in roles.values()}
    for column, kind in kinds.items():
        listed = column == roles["item"] and item_splitter(table, column)
        if listed or isinstance(kind, ArrayType | MapType):
            raise InputError(f"{name}: {column} holds several values a row. Explode it first.")
    if "user" in roles and "basket" in roles and is_shared(table, roles["basket"], roles["user"]):
        # Each customer's orders count from 1.
        basket, user = (columns[roles[role]].cast("string") for role in ("basket", "user"))
        if "visitor" in roles:
            is_named = (sql.trim(user) != "") & ~user.rlike(GUEST_WORD)
            visitor = sql.concat(sql.lit("visitor:"), columns[roles["visitor"]].cast("string"))
            user = sql.when(is_named, user).otherwise(visitor)
        named = sql.concat_ws("\t", basket, user)
        columns = columns | {roles["basket"]: sql.when(sql.trim(basket) != "", named)}
    if "value" in roles:
        with explained():
            if frame.where(columns[roles["value"]].isNotNull()).isEmpty():
                del roles["value"]
    numeric = [roles[role] for role in ("rating", "amount", "value") if role in roles]
    examples = {
        column: examples_in(frame, columns[column])
        for column in numeric
        if isinstance(kinds[column], StringType) and options.decimal_mark is None
    }
    # They travel under their positions, since PySpark takes a dot in a name for a path.
    chosen = [columns[name].alias(str(at)) for at, name in enumerate(dict.fromkeys(roles.values()))]
    if path is not None and (numeric or roles.keys() & {"status", "basket"}):
        # Spark reads the largest file first, but of two ratings the later file's must win.
        place = frame.metadataColumn("_metadata")
        chosen += [place["file_path"].alias(FILE), place["row_index"].alias(ROW)]

    lines, size = frame.select(chosen), sizing.batch_size // 2
    parse = functools.partial(parsed, roles=roles, examples=examples, settings=settings)
    chunks, stats = _chunks(lines, lambda batches: map(parse, in_order(batches, size)), cache)
    position = list(dict.fromkeys(roles.values())).index(roles.get("basket") or roles["user"])
    order, may_overlap = sql.col(str(position)), path is not None and "basket" in roles
    if stats.problem is None and (
        VOID & stats.skipped.keys() or (may_overlap and _spans_files(lines, order))
    ):
        # A status may be on one line of an order, and a later export may repeat or revise one.
        cache.clear()
        count = math.ceil((stats.rows + sum(stats.skipped.values())) / size)
        lines = _by_order(lines, order, count)
        chunks, stats = _chunks(lines, lambda batches: map(parse, regrouped(batches)), cache)
    if stats.problem is not None:
        if len(stats.date_orders) == 1 and options.date_order is None:
            # A part whose own dates could be either way round follows the rest.
            cache.clear()
            settled = changed(options, date_order=stats.date_orders[0])
            return read(frame, path, settings._replace(reading=settled), sizing, cache)
        raise InputError(stats.problem[1])
    _check_times(stats, options)
    is_open = options.unrated is None and "type" not in roles
    if is_open and {summary.lowest_rating for summary in stats.summaries} & {0, -1}:
        rating = columns[roles.get("rating") or roles["value"]]
        if (mark := _unrated_mark(frame, rating, name)) is not None:
            cache.clear()
            settled = changed(options, unrated=mark)
            return read(frame, path, settings._replace(reading=settled), sizing, cache)
    source = SourceReport(name, rows=stats.rows, without_user=stats.without_user)
    source.skipped, source.remarks = Counter(stats.skipped), remarks + stats.remarks
    if not stats.rows:
        raise no_rows(Report([source]))
    tell(Report([source]))
    id_format = stats.id_formats["item"]
    items = Ids(id_format.normalised(stats.items).to_list(), id_format.integer)
    return Reading(chunks, stats, items, _summary(stats.summaries, settings.rules))


def _unrated_mark(frame: DataFrame, rating: Column, name: str) -> float | None:
    number = sql.translate(rating.cast("string"), ",", ".").try_cast("float")
    with explained():
        tally = frame.groupBy(sql.round(number, 2).alias("rating")).count().dropna().collect()
    ratings, counts = np.array(tally, float).reshape(-1, 2).T
    return unrated_mark(ratings, counts, name) if tally else None


def _chunks(
    lines: DataFrame, read_partition: Callable[[Batches], Iterable[Chunk]], cache: Cache
) -> tuple[Distributed[Chunk], Statistics]:
    def keyed(batches: Batches) -> Keyed[Chunk]:
        return ((partition_id(), chunk) for chunk in read_partition(batches))

    chunks, parts = Distributed(lines, keyed, Chunk, 0).summarised(
        cache, lambda _, chunk: cast(Statistics, chunk.stats), Statistics
    )
    return chunks, parts.counted().reduce(combined)


def _spans_files(lines: DataFrame, order: Column) -> bool:
    """Whether any order has lines in several files."""
    file = sql.xxhash64(FILE)
    orders = lines.where(order.isNotNull()).groupBy(order)
    with explained():
        return not orders.agg((sql.min(file) < sql.max(file)).alias("has")).where("has").isEmpty()


def _by_order(lines: DataFrame, order: Column, partitions: int) -> DataFrame:
    """With an order's lines in one partition, and a `FILE` and `ROW` that sort as they came."""
    row = sql.monotonically_increasing_id()
    if FILE in lines.columns:
        with explained():
            files = sorted((f for (f,) in lines.select(FILE).distinct().collect()), key=sort_key)
        lines = lines.withColumn(FILE, sql.array_position(sql.lit(files), sql.col(FILE)))
        row = sql.col(FILE) * 2**40 + sql.col(ROW)
    name = sql.nullif(sql.trim(order.cast("string")), sql.lit(""))
    key = sql.coalesce(name, sql.col(ROW).cast("string"))
    return lines.withColumn(ROW, row).repartition(partitions, key)


def _columns(frame: DataFrame) -> dict[str, Column]:
    """By name. The fields of a struct go by dotted paths."""

    def leaves(schema: StructType, above: tuple[str, ...]) -> Iterator[tuple[str, ...]]:
        for field in schema.fields:
            if isinstance(field.dataType, StructType):
                yield from leaves(field.dataType, (*above, field.name))
            else:
                yield (*above, field.name)

    columns = {}
    for path in leaves(frame.schema, ()):
        if (name := ".".join(path)) in columns:
            raise InputError(f'The frame has two columns named "{name}". Drop or rename one.')
        columns[name] = sql.col(".".join(f"`{part.replace('`', '``')}`" for part in path))
    return columns


def _described(frame: DataFrame, name: str, columns: dict[str, Column]) -> Table:
    """Only a column whose name leaves its role open is looked into."""

    @functools.cache
    def head() -> pl.DataFrame:
        kinds = (kind for _, kind in frame.select(*columns.values()).dtypes)
        shown = [
            (sql.hex(column) if kind == "binary" else column.cast("string")).alias(name)
            for (name, column), kind in zip(columns.items(), kinds, strict=True)
        ]
        with explained():
            return pl.DataFrame(frame.select(shown).limit(SAMPLE_ROWS).toArrow())

    table = Table(name, list(columns), lambda column: head()[column], lambda *_: iter(()), {})
    # What Spark calls the columns of plain rows, and of a file with no header.
    if all(column in (f"_{at + 1}", f"_c{at}") for at, column in enumerate(columns)):
        table.named = False
    return table


def _check_times(stats: Statistics, options: ReadOptions) -> None:
    """Each chunk guesses how times are written from its own, so the guesses may differ."""
    if len(stats.date_orders) > 1:
        raise InputError(
            "Some dates have the day first and some the month. "
            "Set date_order (--date-order) to find the rows that do not fit."
        )
    if stats.counted_times:
        numbers, seconds = zip(*stats.counted_times, strict=True)
        times = Times(options, [])
        times.add(pl.Series(numbers))
        times.finish(None)
        if not np.allclose(times.values, seconds, rtol=1e-9):
            raise InputError(
                f"Times run from {min(numbers):.15g} to {max(numbers):.15g}, which leaves open "
                "what they count. Set time_unit (--time-unit)."
            )


def _summary(summaries: list[Summary], rules: Rules) -> Summary:
    """A few events with the same types and extremes give the same summary, and notices."""
    types = sorted({name for summary in summaries for name in summary.types})
    ratings = {r for s in summaries for r in (s.lowest_rating, s.highest_rating) if r is not None}
    newest = newest_of(np.array([summary.newest for summary in summaries], float))
    kinds, values = types + [RATING] * len(ratings), [math.nan] * len(types) + list(ratings)
    ids = ["any"] * len(kinds)
    events = Events.from_columns(ids, ids, kinds, values, [newest] * len(kinds))
    return Preferences.from_events(events, rules).summary
