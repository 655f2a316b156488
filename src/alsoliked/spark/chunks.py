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
from alsoliked.data.preferences import Summary
from alsoliked.errors import InputError
from alsoliked.files.columns.assembly import merge, part_of
from alsoliked.files.columns.parsing import ParsedTable
from alsoliked.files.columns.roles import Roles
from alsoliked.files.formats.table import Batch, Table
from alsoliked.kernels.arrays import Array
from alsoliked.models.configuration import Settings
from alsoliked.spark import numbers, owners
from alsoliked.spark.parcels import Batches, Keyed
from alsoliked.spark.surveys import Survey, sample_of_events

# Columns that say where a row lies, in a frame that was read from files.
FILE, ROW = "alsoliked file", "alsoliked row"


class Chunk(msgspec.Struct):
    """Events, with an entry for each in every column."""

    place: tuple[str, int]
    """Sorts as the rows came, which settles the later of two ratings with no time."""
    owners: dict[str, pl.Series]
    """The id of the user and of the basket, or null."""
    columns: dict[str, Array]
    """`item` and `type`, as places in the survey's lists; `value` and `time` if there are any."""
    survey: Survey | None = None


def chunks_of(
    batches: Batches, roles: Roles, examples: numbers.Examples, settings: Settings, size: int
) -> Keyed[Chunk]:
    context = TaskContext.get()
    partition = context.partitionId() if context else 0
    for name, first, frame in _runs(batches, f"the frame, partition {partition}", size):
        frame.columns = list(dict.fromkeys(roles.values()))
        place = re.sub(r"\d+", lambda digits: digits[0].zfill(20), name), first
        try:
            yield partition, _read(frame, name, place, roles, examples, settings)
        except InputError as error:
            # Raised here, it would be tried three times more and come back wrapped in Java.
            yield partition, Chunk(place, {}, {}, Survey(problem=(place, str(error))))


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


def _read(
    given: pl.DataFrame,
    name: str,
    place: tuple[str, int],
    roles: Roles,
    examples: numbers.Examples,
    settings: Settings,
) -> Chunk:
    frame, ids = given, {}
    if "value" in roles and "type" not in roles and not given[roles["value"]].count():
        # The other chunks' numbers are ratings, so these are blank ones.
        roles = {"rating" if role == "value" else role: name for role, name in roles.items()}
    for role in filter(roles.__contains__, owners.ROLES):
        ids[role], stand_in = owners.cleaned(given[roles[role]])
        if list(roles.values()).count(roles[role]) == 1:
            frame = frame.with_columns(stand_in.alias(roles[role]))
    options, batches = settings.reading, iter([Batch(frame, place[1] + 1)])
    table = Table(name, frame.columns, frame.get_column, lambda *_: batches, {"format": "Spark"})
    orders: list[str] = [options.date_order] if options.date_order else []
    rows = ParsedTable(table, roles, options, orders)
    numbers.finish(rows, examples)
    part, report = part_of(rows, id_was_named=False), rows.report
    survey = Survey(report.rows, report.without_user, dict(report.skipped), report.remarks)
    if not len(part.events):
        return Chunk(place, {}, {}, survey)

    events = merge([part.events])
    # The row that each event came from.
    sources = np.arange(len(frame)) if part.kept is None else np.flatnonzero(part.kept)
    sources = sources if part.twice is None else np.repeat(sources, 1 + part.twice)
    ids = {role: each.gather(sources) for role, each in ids.items()}
    ids = {role: each for role, each in ids.items() if each.null_count() < len(each)}
    for role, each in ids.items():
        survey.spellings[role] = owners.spelling_of(each, given[roles[role]].dtype)
        survey.samples[role] = sample_of_events(each.drop_nulls())
    _survey_items(survey, events, given[roles["item"]].gather(sources))
    survey.types, survey.summaries = events.types, [Summary.of(events, settings.rules)]
    survey.date_orders = orders[:1]
    if "time" in roles and (times := given[roles["time"]]).dtype.is_numeric():
        survey.counted_times = _extreme_times(times.gather(sources), events)
    types = np.zeros(len(events), np.int16) if events.type is None else events.type
    columns: dict[str, Array | None] = {"item": events.item, "type": types}
    columns |= {"value": events.value, "time": events.time}
    return Chunk(place, ids, {n: each for n, each in columns.items() if each is not None}, survey)


def _survey_items(survey: Survey, events: Events, given: pl.Series) -> None:
    spelling = owners.spelling_of(owners.cleaned(given)[0], given.dtype)
    items = pl.Series(events.items.texts, dtype=pl.String)
    # Only the whole column can say whether the `.0` is to go, so it is put back.
    survey.items = items + ".0" if spelling.whole_floats else items
    survey.spellings["item"] = spelling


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
