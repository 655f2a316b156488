"""The little that the driver learns of the events. It grows with the items, not with the events."""

from collections import Counter
from itertools import chain
from typing import NamedTuple

import msgspec
import numpy as np
import polars as pl
from msgspec import field

from alsoliked.data.preferences import Summary
from alsoliked.kernels.arrays import Array

# Enough to cut people evenly into thousands of blocks.
SAMPLE_SIZE = 32_768


class Spelling(NamedTuple):
    """What holds for every id of a column."""

    integer: bool
    whole_floats: bool

    def settled(self, texts: pl.Series) -> pl.Series:
        return texts.str.strip_suffix(".0") if self.whole_floats else texts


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


class Survey(msgspec.Struct):
    rows: int = 0
    without_user: int = 0
    skipped: dict[str, int] = {}
    remarks: list[str] = []
    items: pl.Series = field(default_factory=lambda: pl.Series(dtype=pl.String))
    types: tuple[str, ...] = ()
    """Of one chunk only. The summaries hold them for several."""
    spellings: dict[str, Spelling] = {}
    samples: dict[str, Sample] = {}
    summaries: list[Summary] = []
    date_orders: list[str] = []
    counted_times: list[tuple[float, float]] = []
    problem: tuple[tuple[str, int], str] | None = None
    """The first row that cannot be read: its chunk's place, and the message."""


def combined(surveys: list[Survey]) -> Survey:
    def distinct(name: str) -> list:  # type: ignore[type-arg]
        return list(dict.fromkeys(chain.from_iterable(getattr(each, name) for each in surveys)))

    whole = Survey(
        rows=sum(survey.rows for survey in surveys),
        without_user=sum(survey.without_user for survey in surveys),
        skipped=dict(sum((Counter(survey.skipped) for survey in surveys), Counter[str]())),
        remarks=distinct("remarks"),
        summaries=distinct("summaries"),
        date_orders=distinct("date_orders"),
        counted_times=distinct("counted_times"),
        problem=min((survey.problem for survey in surveys if survey.problem), default=None),
    )
    whole.items = pl.concat([whole.items, *(survey.items for survey in surveys)]).unique().sort()
    for role in distinct("spellings"):
        found = [survey.spellings[role] for survey in surveys if role in survey.spellings]
        whole.spellings[role] = Spelling(*map(all, zip(*found, strict=True)))
    for role in distinct("samples"):
        samples = [survey.samples[role] for survey in surveys if role in survey.samples]
        texts = pl.concat([sample.texts for sample in samples])
        order = texts.arg_sort().to_numpy()
        events = np.concatenate([sample.events for sample in samples])
        whole.samples[role] = sample_of(texts.gather(order), events[order])
    return whole
