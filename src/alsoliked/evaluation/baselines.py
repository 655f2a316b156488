"""The plain lists that a model has to beat."""

from collections.abc import Callable, Iterator
from typing import Literal, NamedTuple

import numpy as np

from alsoliked.data.histories import Histories
from alsoliked.kernels.arrays import CSR, Array
from alsoliked.kernels.lists import Lists
from alsoliked.kernels.sparse import grouped, where
from alsoliked.kernels.sparse_products import diagonal, largest_products
from alsoliked.models.popularity.scorer import Popularity
from alsoliked.models.scorer import Contributions, Scorer, TableRanker, Wanted
from alsoliked.ranking.snapshot import Snapshot

BaselineName = Literal["popular", "trending", "most often next", "most bought"]
HALF_LIVES_IN_DAYS = (1, 3, 7, 14, 30, 90, 365)
# Fading stops here, so that every liked item keeps a place.
LEAST_WEIGHT = 1e-9
FOLLOWERS = 300


class Baseline(NamedTuple):
    name: BaselineName
    description: str
    scorer: Scorer


def bestsellers(snapshot: Snapshot) -> Iterator[Baseline]:
    """The popular items and, where there are times, the trending ones at several half-lives."""
    preferences = snapshot.data.preferences
    yield Baseline("popular", "the items that are liked the most", snapshot.popularity)
    if not preferences.has_times or (ages := preferences.histories.ages) is None:
        return
    yield Baseline("trending", "the engine's own list of what is rising", snapshot.engine.trending)
    # A time past the newest is a clock's mistake.
    counted = (preferences.histories.preferences > 0) & (ages > -1)
    items, ages = preferences.histories.items[counted], ages[counted]
    for days in HALF_LIVES_IN_DAYS:
        counts = np.bincount(items, np.exp2(-ages / days), len(preferences.items))
        scorer = Popularity((counts + LEAST_WEIGHT * preferences.popularity).astype(np.float32))
        about = f"the items liked the most lately, with a half-life of {days} day{'s' * (days > 1)}"
        yield Baseline("trending", about, scorer)


def most_often_next(snapshot: Snapshot) -> Iterator[Baseline]:
    yield from bestsellers(snapshot)
    histories, data = snapshot.data.preferences.for_tables.histories, snapshot.data
    assert histories.steps is not None
    width, liked = len(data.items), histories.preferences > 0
    # A row for each step of each person, with an empty one between people.
    firsts = histories.weighted.per_entry(histories.starts[:-1] + np.arange(histories.height))
    rows, items = (firsts + histories.steps)[liked].astype(np.int32), histories.items[liked]
    ones, height = np.ones(len(items), np.float32), len(liked) + histories.height + 1
    met_in, met_next = (
        grouped(items, rows, ones, width, 1),
        grouped(rows + 1, items, ones, height, 1),
    )
    table = largest_products(met_in, met_next, width, FOLLOWERS, data.rules.threads)
    about = "the items that most often came straight after a person's last one"
    yield Baseline("most often next", about, _Counts(table, width, _last_step))


def most_bought(snapshot: Snapshot) -> Iterator[Baseline]:
    yield from bestsellers(snapshot)
    width = len(snapshot.data.items)
    about = "the items that were in the most of a person's own orders, the latest first"
    yield Baseline("most bought", about, _Counts(diagonal(np.ones(width)), width, _orders))


def _last_step(histories: Histories) -> CSR:
    is_last = (histories.steps == 0) & (histories.preferences > 0)
    return where(histories.weighted.with_values(is_last), is_last)


def _orders(histories: Histories) -> CSR:
    """Each item's number of orders, and a fraction that puts the latest first among equals."""
    timelines, count = histories.timelines, len(histories.items)
    assert timelines is not None and timelines.steps is not None and histories.steps is not None
    entries = np.arange(count, dtype=np.int64).repeat(np.diff(timelines.pair_starts))
    distinct = np.unique(((entries << 32) + timelines.steps)[timelines.is_had])
    orders = np.bincount(distinct >> 32, minlength=count) * (histories.preferences > 0)
    return where(histories.weighted.with_values(orders + 1 / (2 + histories.steps)), orders > 0)


class _Counts(Scorer):
    """Adds up the rows of a table that `rows` picks for each history."""

    source = "baseline"

    def __init__(self, table: CSR, width: int, rows: Callable[[Histories], CSR]) -> None:
        self.width, self._ranker, self._rows = width, TableRanker(table, width), rows

    def best(self, histories: Histories, wanted: Wanted) -> Lists:
        return self._ranker.best(self._rows(histories), histories, wanted)

    def explain(self, history: Histories, items: Array) -> list[list[Contributions]]:
        return [[] for _ in items]

    def steps(self, histories: Histories) -> float:
        return len(histories.items) + FOLLOWERS * histories.height
