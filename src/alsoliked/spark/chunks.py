"""On executors: a partition's rows become chunks of events, by the reader that files go through."""

import re
from collections.abc import Iterator
from itertools import pairwise
from typing import Any, NamedTuple

import msgspec
import numpy as np
import polars as pl
import pyarrow as pa
import pyarrow.compute as pc
from pyspark import TaskContext

from alsoliked.data.events import Events
from alsoliked.data.ids import POINT_ZERO
from alsoliked.data.preferences import Summary
from alsoliked.errors import InputError
from alsoliked.files.columns.assembly import merge, part_of, tidy
from alsoliked.files.columns.labels import as_text, visitor_ids
from alsoliked.files.columns.lookup import Roles
from alsoliked.files.columns.parsing import GUEST_WORD, ParsedTable
from alsoliked.files.columns.ratings import with_unrated_apart
from alsoliked.files.columns.revisions import drop_revised_rows
from alsoliked.files.columns.roles import FALLBACKS
from alsoliked.files.formats.table import Batch, Table
from alsoliked.kernels.arrays import Array
from alsoliked.models.configuration import Settings
from alsoliked.spark.decimal_marks import Examples, finish
from alsoliked.spark.ids import ROLES, cleaned, format_of
from alsoliked.spark.statistics import Statistics, sample_of_events
from alsoliked.spark.tasks import Batches

# Columns that say where a row lies, in a frame that was read from files.
FILE, ROW = "alsoliked file", "alsoliked row"


class Chunk(msgspec.Struct):
    """Events, with an entry for each in every column."""

    place: tuple[str, int]
    """Sorts as the rows came, which settles the later of two ratings with no time."""
    ids: dict[str, pl.Series]
    """The id of the user and of the basket, or null."""
    columns: dict[str, Array]
    """`item` and `type`, as places in the lists of `stats`; `value`, `time` and `position` if
    there are any; and `ROW`, which then overrides `place`, if the rows were shuffled."""
    stats: Statistics | None = None


class Lines(NamedTuple):
    """Rows as Spark holds them."""

    source: str
    first: int
    frame: pl.DataFrame


def partition_id() -> int:
    context = TaskContext.get()
    return context.partitionId() if context else 0


def sort_key(name: str) -> str:
    """By which part-9 comes before part-10."""
    return re.sub(r"\d+", lambda digits: digits[0].zfill(20), name)


def in_order(batches: Batches, size: int) -> Iterator[Lines]:
    """Up to `size` rows at a time that follow one another in their source."""
    held: list[Any] = []
    source, first, count = f"the frame, partition {partition_id()}", 0, 0
    for file, row, batch in _located(batches, source, size):
        if held and (file != source or row != first + count or count + len(batch) > size):
            yield Lines(source, first, pl.DataFrame(pa.Table.from_batches(held)))
            held = []
        if not held:
            source, first, count = file, row, 0
        held.append(batch)
        count += len(batch)
    if held:
        yield Lines(source, first, pl.DataFrame(pa.Table.from_batches(held)))


def regrouped(batches: Batches) -> Iterator[Lines]:
    """The whole of a partition that a shuffle made."""
    if held := list(filter(len, batches)):
        frame = pl.DataFrame(pa.Table.from_batches(held)).sort(ROW)
        yield Lines(f"the orders, partition {partition_id()}", 0, frame)


def parsed(lines: Lines, roles: Roles, examples: Examples, settings: Settings) -> Chunk:
    place, names = (sort_key(lines.source), lines.first), dict.fromkeys(roles.values())
    frame = lines.frame.rename({str(at): name for at, name in enumerate(names)})
    try:
        return _read(frame, lines.source, place, roles, examples, settings)
    except InputError as error:
        # Raised here, it would be tried three times more and come back wrapped in Java.
        return Chunk(place, {}, {}, Statistics(problem=(place, str(error))))


def _located(batches: Batches, name: str, size: int) -> Iterator[tuple[str, int, Any]]:
    done = 0
    for batch in filter(len, batches):
        rows, files, breaks = np.arange(len(batch)) + done, None, []
        done += len(batch)
        if FILE in batch.schema.names:
            rows, files = batch[ROW].to_numpy(), batch[FILE]
            moved = pc.not_equal(files[1:], files[:-1]).to_numpy(zero_copy_only=False)
            breaks = (np.flatnonzero(moved | (np.diff(rows) != 1)) + 1).tolist()
            batch = batch.drop_columns([FILE, ROW])
        for start, stop in pairwise(sorted({*range(0, len(batch), size), *breaks, len(batch)})):
            file = name if files is None else files[start].as_py()
            yield file, int(rows[start]), batch[start:stop]


def _read(
    given: pl.DataFrame,
    name: str,
    place: tuple[str, int],
    roles: Roles,
    examples: Examples,
    settings: Settings,
) -> Chunk:
    given = _with_fallbacks(given, roles)
    roles = {role: column for role, column in roles.items() if role not in FALLBACKS.values()}
    frame, ids = given, {}
    if "value" in roles and "type" not in roles and not given[roles["value"]].count():
        # The other chunks' numbers are ratings, so these are blank ones.
        roles = {"rating" if role == "value" else role: name for role, name in roles.items()}
    tells_orders_apart = "status" in roles or FILE in given.columns
    for role in filter(roles.__contains__, ROLES):
        ids[role], stand_in = cleaned(given[roles[role]])
        if list(roles.values()).count(roles[role]) == 1 and not tells_orders_apart:
            frame = frame.with_columns(stand_in.alias(roles[role]))
    options, batches = settings.reading, iter([Batch(frame, place[1] + 1)])
    table = Table(name, frame.columns, frame.get_column, lambda *_: batches, {"format": "Spark"})
    orders: list[str] = [options.date_order] if options.date_order else []
    rows = ParsedTable(table, roles, options, orders)
    finish(rows, examples)
    if FILE in given.columns and "basket" in roles:
        drop_revised_rows(rows, given[FILE].to_numpy())
    part, report = part_of(rows, options), rows.report
    stats = Statistics(report.rows, report.without_user, dict(report.skipped), report.remarks)
    if not len(part.events):
        return Chunk(place, {}, {}, stats)

    events = merge([part.events])
    if options.unrated is not None:
        events = tidy(with_unrated_apart(events, options, name))
    # The row that each event came from.
    sources = np.arange(len(frame)) if part.kept is None else np.flatnonzero(part.kept)
    sources = sources if part.twice is None else np.repeat(sources, 1 + part.twice)
    ids = {role: each.gather(sources) for role, each in ids.items()}
    ids = {role: each for role, each in ids.items() if each.null_count() < len(each)}
    for role, each in ids.items():
        stats.id_formats[role] = format_of(each, given[roles[role]].dtype)
        stats.samples[role] = sample_of_events(each.drop_nulls())
    _add_items(stats, events, given[roles["item"]].gather(sources))
    stats.types, stats.summaries = events.types, [Summary.of(events, settings.rules)]
    stats.date_orders = orders[:1]
    if "time" in roles and (times := given[roles["time"]]).dtype.is_numeric():
        stats.counted_times = _extreme_times(times.gather(sources), events)
    types = np.zeros(len(events), np.int16) if events.type is None else events.type
    columns: dict[str, Array | None] = {"item": events.item, "type": types}
    columns |= {"value": events.value, "time": events.time, "position": events.position}
    if "position" in roles and events.position is None:
        columns["position"] = np.full(len(events), np.nan)
    if ROW in given.columns:
        columns[ROW] = given[ROW].to_numpy()[sources]
    return Chunk(place, ids, {n: each for n, each in columns.items() if each is not None}, stats)


def _with_fallbacks(frame: pl.DataFrame, roles: Roles) -> pl.DataFrame:
    """Ids are read apart from the other columns here, so their blanks are filled first."""
    for role in (role for role in FALLBACKS if FALLBACKS[role] in roles):
        own, other = frame[roles[role]], as_text(frame[roles[FALLBACKS[role]]], False)
        texts = as_text(own, False)
        blank = texts == ""
        if role == "user":
            blank, other = blank | texts.str.contains(GUEST_WORD), visitor_ids(other)
        if (blank & (other != "")).any():
            frame = frame.with_columns(other.zip_with(blank, texts).alias(own.name))
    return frame


def _add_items(stats: Statistics, events: Events, given: pl.Series) -> None:
    id_format = format_of(cleaned(given)[0], given.dtype)
    items = pl.Series(events.items.texts, dtype=pl.String)
    # Only the whole column can say whether the `.0` is to go, so it is put back.
    stats.items = items + POINT_ZERO if id_format.whole_floats else items
    stats.id_formats["item"] = id_format


def _extreme_times(given: pl.Series, events: Events) -> list[tuple[float, float]]:
    """The lowest and highest number, each with the seconds that it was taken for."""
    numbers = given.cast(pl.Float64).to_numpy()
    numbers = numbers[np.isfinite(numbers) & (numbers != 0)]
    if events.time is None or not len(numbers):
        return []
    seconds = events.time[np.isfinite(events.time) & (events.time != 0)]
    return [
        (float(pick(numbers)), float(pick(seconds))) for pick in (np.min, np.max) if len(seconds)
    ]
