"""A data set's events as records, and the ways to choose some of them to hold out."""

from collections.abc import Iterator
from dataclasses import replace

import numpy as np
from msgspec import structs

from alsoliked.data.events import Events
from alsoliked.data.lazy import lazy
from alsoliked.data.options import changed
from alsoliked.data.preferences import Preferences
from alsoliked.evaluation.heldout import pair_keys, unfitted
from alsoliked.kernels.arrays import CSR, Array, Mask, starts_of
from alsoliked.models.dataset import Dataset

SECONDS_A_DAY = 86400


def by_person(events: Events) -> Events:
    return events if len(events.users) else events.by_basket()


class Records:
    """The events or, for a fitted model that has none, the entries of its timelines."""

    def __init__(self, data: Dataset) -> None:
        self._data, summary = data, data.preferences.summary
        self._events = events = None if data.events is None else by_person(data.events)
        # A part left to itself might settle on another scale, and so on other likes.
        self._rules = changed(data.rules, scale=summary.top_rating)
        time: Array | None
        if events is not None:
            self.user, self.item, time = events.user, events.item, events.time
            has_positions = events.position is not None
        else:
            _, starts, self.item, _, _, ages, _ = data.preferences.timelines
            self.user = np.arange(len(starts) - 1, dtype=np.int32).repeat(np.diff(starts))
            newest, has_positions = summary.newest or 0.0, ages is None
            time = None if ages is None else newest - ages.astype(float) * SECONDS_A_DAY
        self.time = time if time is not None and 2 * np.isnan(time).sum() < len(time) else None
        self.has_positions = has_positions and data.preferences.has_order

    @lazy
    def _steps(self) -> tuple[Array, Mask]:
        """For each record, its person's steps since, and whether it is more than a look."""
        timelines, count = self._data.preferences.timelines, len(self.user)
        assert timelines.steps is not None
        # The timelines lie by person and item, and lack the events of nobody.
        places = np.argsort(pair_keys(self.user, self.item), kind="stable")
        places = places[count - len(timelines.items) :]
        steps, is_had = np.full(count, np.nan), np.zeros(count, bool)
        steps[places], is_had[places] = timelines.steps, timelines.is_had
        return steps, is_had

    def latest_of_each(self, share: float) -> Mask:
        """By step where there are positions, else by time, else by row."""
        order = -self._steps[0] if self.has_positions else self.time
        order = np.arange(len(self.user), dtype=float) if order is None else order
        return np.asarray(order >= self._own_cuts(order, share)[self.user])

    def last_step(self, of_orders: bool, fewest: int) -> tuple[Mask, Mask]:
        """For people with `fewest` steps or more: all from their last on, and that step itself."""
        steps, is_had = self._steps
        counted = is_had if of_orders else self.user >= 0
        keys = np.unique(pair_keys(self.user[counted], steps[counted].astype(np.int64)))
        people, firsts, counts = np.unique(keys >> 32, return_index=True, return_counts=True)
        last = np.full(len(self._data.users) + 1, -1)
        last[people] = np.where(counts >= fewest, keys[firsts] & 0xFFFFFFFF, -1)
        return steps <= last[self.user], (steps == last[self.user]) & counted

    def at_random(self, share: float, seed: int) -> Mask:
        ranks, sizes = self._shuffled(seed)
        return np.asarray(ranks < _held_count(sizes, share))

    def folds(self, count: int, seed: int) -> Iterator[Mask]:
        ranks, sizes = self._shuffled(seed)
        # Each person starts at another fold, so that short histories do not all load the first.
        fold = (ranks + self.user) % count
        return ((fold == number) & (sizes > 1) for number in range(count))

    def without(self, held: Mask) -> Dataset:
        events = None if self._events is None else self._events.take(~held)
        return unfitted(self._data, self.only(~held, events), events)

    def only(self, kept: Mask, events: Events | None = None) -> Preferences:
        """With ages counted from the newest that is kept. Pass those `events` if at hand."""
        if self._events is not None:
            return Preferences.from_events(
                events or self._events.take(kept), self._rules, quiet=True
            )
        whole = self._data.preferences
        histories = whole.histories._replace(timelines=whole.timelines).without_events(~kept)
        timelines, ages = histories.timelines, None
        assert timelines is not None
        summary = whole.summary
        if timelines.ages is not None and (timelines.ages > -1).any():
            shift = timelines.ages[timelines.ages > -1].min()
            ages = np.fmin.reduceat(timelines.ages, timelines.pair_starts[:-1]) - shift
            timelines = timelines._replace(ages=timelines.ages - shift)
            newest = (summary.newest or 0) - float(shift) * SECONDS_A_DAY
            summary = structs.replace(summary, newest=newest)
        histories = histories._replace(ages=ages, timelines=None)
        return replace(whole, histories=histories, summary=summary, repeats=timelines)

    def _shuffled(self, seed: int) -> tuple[Array, Array]:
        """For each record, its item's place in a shuffle of that person's items, and their number.

        All of a pair's events get the same place, so none is left behind to give the answer away.
        """
        keys, pair = np.unique(pair_keys(self.user, self.item), return_inverse=True)
        owners = np.zeros(len(keys), np.int32)
        owners[pair] = self.user + 1
        order = np.argsort(owners + np.random.default_rng(seed).random(len(keys)))
        sizes = np.bincount(owners, minlength=1)
        ranks = np.empty(len(keys), np.int32)
        ranks[order] = CSR(starts_of(sizes), owners, np.empty(0, np.float32)).ranks
        # Baskets with no customer belong to nobody who could be judged.
        sizes[0] = 1
        return ranks[pair], sizes[self.user + 1]

    def _own_cuts(self, time: Array, share: float) -> Array:
        """For each person the time from which events are held out, then infinity for nobody."""
        dated = (self.user >= 0) & ~np.isnan(time)
        users, times = self.user[dated], time[dated]
        times = np.append(times[np.lexsort((times, users))], np.inf)
        sizes = np.bincount(users, minlength=len(self._data.users))
        starts = starts_of(sizes)
        at_first = np.bincount(users, time[dated] == times[starts[users]], len(sizes)).astype(int)
        kept = np.maximum(sizes - _held_count(sizes, share), at_first)
        return np.append(np.where(kept < sizes, times[starts[:-1] + kept], np.inf), np.inf)


def _held_count(sizes: Array, share: float) -> Array:
    """At least one of each person's, and never all."""
    return np.asarray(np.minimum(np.rint(sizes * share).clip(1), sizes - 1).clip(0), int)


def latest_of(time: Array, share: float) -> tuple[Mask, float]:
    """The latest of some times, and the one from which they run. NaN counts as old."""
    times = np.sort(time[~np.isnan(time)])
    # Events of one moment stay together, and the first moment is always learnt from.
    place = max(int(len(times) * (1 - share)), np.searchsorted(times, times[0], "right"))
    cut = times[min(place, len(times) - 1)]
    return (time >= cut) & (time > times[0]), float(cut)
