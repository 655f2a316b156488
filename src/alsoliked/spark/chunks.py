"""On executors: a partition's rows become chunks of events, by the reader that files go through."""

import re
from collections.abc import Iterator
from itertools import pairwise
from typing import Any

import msgspec
import numpy as np
import polars as pl
import pyarrow as pa
import pyarrow.compute as pc
from pyspark import TaskContext

from alsoliked.data.events import Events
from alsoliked.data.ids import WHOLE_FLOAT
from alsoliked.data.preferences import Summary
from alsoliked.errors import InputError
from alsoliked.files.assembly import merge, part_of
from alsoliked.files.columns import Roles
from alsoliked.files.labels import as_text
from alsoliked.files.rows import TableRows
from alsoliked.files.tables import Batch, Table
from alsoliked.kernels.arrays import Array
from alsoliked.models.configuration import Settings
from alsoliked.spark.parcels import Batches, Keyed
from alsoliked.spark.surveys import Spelling, Survey, sample_of

# Columns that say where a row lies, in a frame that was read from files.
FILE, ROW = "alsoliked file", "alsoliked row"
LONGEST_SAFE_INTEGER = 18


class Column(msgspec.Struct):
    """Distinct texts in order, and each event's place among them, or -1."""

    texts: pl.Series
    codes: Array


class Chunk(msgspec.Struct):
    place: tuple[str, int]
    """Sorts as the rows came, which settles the later of two ratings with no time."""
    columns: dict[str, Column]
    value: Array | None = None
    time: Array | None = None
    survey: Survey | None = None


def chunks_of(batches: Batches, roles: Roles, settings: Settings, size: int) -> Keyed[Chunk]:
    context = TaskContext.get()
    partition = context.partitionId() if context else 0
    for name, first, frame in _runs(batches, f"the frame, partition {partition}", size):
        frame.columns = list(dict.fromkeys(roles.values()))
        place = re.sub(r"\d+", lambda digits: digits[0].zfill(20), name), first
        try:
            yield partition, _read(_table(name, first, frame), frame, place, roles, settings)
        except InputError as error:
            # Raised here, it would be tried three times more and come back wrapped in Java.
            yield partition, Chunk(place, {}, survey=Survey(problem=(place, str(error))))


def _runs(batches: Batches, name: str, size: int) -> Iterator[tuple[str, int, pl.DataFrame]]:
    """Up to `size` rows that follow one another, with their source and first row."""
    held: list[Any] = []
    source, first, count = name, 0, 0
    for file, row, batch in _located(batches, name, size):
        if held and (file != source or row != first + count or count + len(batch) > size):
            yield source, first, pl.DataFrame(pa.Table.from_batches(held))
            held = []
        if not held:
            source, first, count = file, row, 0
        held.append(batch)
        count += len(batch)
    if held:
        yield source, first, pl.DataFrame(pa.Table.from_batches(held))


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


def _table(name: str, first: int, frame: pl.DataFrame) -> Table:
    batches = iter([Batch(frame, first + 1)])
    return Table(name, frame.columns, frame.get_column, lambda *_: batches, {"format": "Spark"})


def _read(
    table: Table, frame: pl.DataFrame, place: tuple[str, int], roles: Roles, settings: Settings
) -> Chunk:
    options = settings.reading
    orders: list[str] = [options.date_order] if options.date_order else []
    rows = TableRows(table, roles, options, orders)
    rows.finish()
    events, report = part_of(rows, id_was_named=False).events, rows.report
    survey = Survey(report.rows, report.without_user, dict(report.skipped), report.remarks)
    chunk = Chunk(place, {}, survey=survey)
    if not len(events):
        return chunk
    events = merge([events])
    frame = frame if rows.kept is None else frame.filter(rows.kept)
    for role in ("user", "item", "basket"):
        ids, codes = getattr(events, f"{role}s"), getattr(events, role)
        if ids:
            given = frame[roles.get(role) or roles["basket"]]
            texts, floats = pl.Series(ids.texts, dtype=pl.String), _all_whole_floats(given)
            fits = given.dtype.is_integer() or max(map(len, ids.texts)) <= LONGEST_SAFE_INTEGER
            survey.spellings[role] = Spelling(ids.integer and fits, floats)
            # Only the whole column can say whether the `.0` is to go, so it is put back.
            chunk.columns[role] = column = Column(texts + ".0" if floats else texts, codes)
            if role != "item":
                survey.samples[role] = sample_of(column.texts, np.bincount(codes + 1)[1:])
    types = np.zeros(len(events), np.int16) if events.type is None else events.type
    chunk.columns["type"] = Column(pl.Series(events.types, dtype=pl.String), types)
    chunk.value, chunk.time = events.value, events.time
    survey.items, survey.summaries = (
        chunk.columns["item"].texts,
        [Summary.of(events, settings.rules)],
    )
    survey.date_orders = orders[:1]
    if rows.times is not None and (given := frame[roles["time"]]).dtype.is_numeric():
        survey.counted_times = _extreme_times(given, events)
    return chunk


def _all_whole_floats(column: pl.Series) -> bool:
    if column.dtype.is_integer() or column.dtype.is_float():
        return False
    pattern = f"^({WHOLE_FLOAT.pattern})?$"
    return all(as_text(some, False).str.contains(pattern).all() for some in (column[:100], column))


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
