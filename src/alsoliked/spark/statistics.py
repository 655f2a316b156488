"""The little that the driver learns of the events. It grows with the items, not with the events."""

from collections import Counter
from itertools import chain
from typing import NamedTuple

import msgspec
import numpy as np
import polars as pl
from msgspec import field

from alsoliked.data.ids import POINT_ZERO
from alsoliked.data.preferences import Summary
from alsoliked.kernels.arrays import Array

# Enough to cut people evenly into thousands of blocks.
SAMPLE_SIZE = 32_768


class IdFormat(NamedTuple):
    """What holds for every id of a column."""

    integer: bool
    whole_floats: bool

    def normalised(self, texts: pl.Series) -> pl.Series:
        return texts.str.strip_suffix(POINT_ZERO) if self.whole_floats else texts


class Sample(NamedTuple):
    """Some ids in order, each with about how many events lie between the one before and itself."""

    texts: pl.Series
    events: Array


def sample_of(texts: pl.Series, events: Array, size: int = SAMPLE_SIZE) -> Sample:
    """At most `size` of these sorted ids, at even steps of events. The last is always one."""
    ends = np.cumsum(events)
    chosen = np.unique(np.searchsorted(ends, -(-np.arange(1, size + 1) * ends[-1] // size)))
    return Sample(texts.gather(chosen), np.diff(ends[chosen], prepend=0))


def sample_of_events(ids: pl.Series) -> Sample:
    """From an id for each event. Lots are drawn, since events may come in a regular pattern."""
    drawn = ids if len(ids) <= SAMPLE_SIZE else ids.sample(SAMPLE_SIZE, seed=0)
    shares = np.diff(np.arange(len(drawn) + 1) * len(ids) // len(drawn))
    return Sample(drawn.cast(pl.String).sort(), shares)


class Statistics(msgspec.Struct):
    rows: int = 0
    without_user: int = 0
    skipped: dict[str, int] = {}
    remarks: list[str] = []
    items: pl.Series = field(default_factory=lambda: pl.Series(dtype=pl.String))
    types: tuple[str, ...] = ()
    """Of one chunk only. The summaries hold them for several."""
    id_formats: dict[str, IdFormat] = {}
    samples: dict[str, Sample] = {}
    summaries: list[Summary] = []
    date_orders: list[str] = []
    counted_times: list[tuple[float, float]] = []
    problem: tuple[tuple[str, int], str] | None = None
    """The first row that cannot be read: its chunk's place, and the message."""


def combined(parts: list[Statistics]) -> Statistics:
    def distinct(name: str) -> list:  # type: ignore[type-arg]
        return list(dict.fromkeys(chain.from_iterable(getattr(each, name) for each in parts)))

    whole = Statistics(
        rows=sum(stats.rows for stats in parts),
        without_user=sum(stats.without_user for stats in parts),
        skipped=dict(sum((Counter(stats.skipped) for stats in parts), Counter[str]())),
        remarks=distinct("remarks"),
        summaries=distinct("summaries"),
        date_orders=distinct("date_orders"),
        counted_times=distinct("counted_times"),
        problem=min((stats.problem for stats in parts if stats.problem), default=None),
    )
    whole.items = pl.concat([whole.items, *(stats.items for stats in parts)]).unique().sort()
    for role in distinct("id_formats"):
        found = [stats.id_formats[role] for stats in parts if role in stats.id_formats]
        whole.id_formats[role] = IdFormat(*map(all, zip(*found, strict=True)))
    for role in distinct("samples"):
        samples = [stats.samples[role] for stats in parts if role in stats.samples]
        texts = pl.concat([sample.texts for sample in samples])
        order = texts.arg_sort().to_numpy()
        events = np.concatenate([sample.events for sample in samples])
        whole.samples[role] = sample_of(texts.gather(order), events[order])
    return whole
