"""One number for each user and item: what every model is fitted on."""

import time
import zlib
from dataclasses import dataclass, replace

import msgspec
import numpy as np

from alsoliked.data.event_types import BROWSING, MARKS, UNRATED, meaning_of
from alsoliked.data.events import RATING, UNTYPED, Events
from alsoliked.data.grouping import histories_of
from alsoliked.data.histories import Histories
from alsoliked.data.ids import Ids
from alsoliked.data.lazy import lazy
from alsoliked.data.options import changed
from alsoliked.data.rules import Rules
from alsoliked.data.timelines import Timelines
from alsoliked.data.weighing import Weigher
from alsoliked.errors import InputError, suggestion
from alsoliked.kernels.arrays import Array
from alsoliked.notices import notice


class Absent(msgspec.Struct, frozen=True):
    """What holds of people who stayed on a cluster, as the same names do in `Preferences`."""

    is_dated: bool
    has_times: bool
    has_order: bool


class Summary(msgspec.Struct, frozen=True):
    """What was settled from the events as a whole."""

    types: tuple[str, ...]
    """Those that occur."""
    top_rating: float
    lowest_rating: float | None
    highest_rating: float | None
    newest: float | None
    keeps_order: bool = False
    """False in a model of format 1, whose histories have no steps whatever its data had."""
    absent: Absent | None = None
    """For a model that was fitted on a cluster, and so holds no people."""

    @property
    def all_ratings(self) -> bool:
        return set(self.types) - {*MARKS, UNRATED} == {RATING}

    def with_bottom(self, rules: Rules) -> Rules:
        """The rules with the bottom of the scale settled, so that a part is read as the whole."""
        if rules.scale_bottom is None and (self.lowest_rating or 0) < 0:
            return changed(rules, scale_bottom=-self.top_rating)
        return rules

    @classmethod
    def of(cls, events: Events, rules: Rules) -> "Summary":
        types = events.types if len(events) else ()
        # Counting them all is slow, and the first few thousand usually show that each occurs.
        if events.type is not None and len(np.unique(events.type[:5000])) < len(types):
            counts = np.bincount(events.type, minlength=len(types))
            types = tuple(name for name, count in zip(types, counts, strict=False) if count)
        lowest = highest = None
        if RATING in types and events.value is not None:
            mixed = events.type is not None
            ratings = events.value[events.of_types([RATING])] if mixed else events.value
            lowest, highest = _extreme(np.fmin, ratings), _extreme(np.fmax, ratings)
        newest = None if events.time is None else newest_of(events.time)
        return cls(
            types, rules.top_rating(highest or 0, lowest or 0), lowest, highest, newest, True
        )


def newest_of(times: Array) -> float | None:
    """A time in the future is a clock's mistake, and must not make all the rest old."""
    newest, tomorrow = _extreme(np.fmax, times), time.time() + 86_400
    if newest is None or newest <= tomorrow:
        return newest
    past = _extreme(np.fmax, times[times <= tomorrow])
    return newest if past is None else past


def _extreme(pick: np.ufunc, values: Array) -> float | None:
    value = float(pick.reduce(values, initial=np.nan))
    if np.isinf(value):
        raise InputError("An event holds an infinite number. Fix or remove it.")
    return None if np.isnan(value) else value


@dataclass(frozen=True)
class Preferences:
    users: Ids
    items: Ids
    histories: Histories
    summary: Summary
    rules: Rules
    repeats: Timelines | None = None
    """Everyone's events, unless the histories say it all."""

    @classmethod
    def from_events(cls, events: Events, rules: Rules, *, quiet: bool = False) -> "Preferences":
        summary = Summary.of(events, rules)
        rules = summary.with_bottom(rules)
        if not quiet:
            _tell(summary, rules)
        weigher = Weigher(events.types, rules, summary.top_rating, summary.newest or 0.0)
        histories = histories_of(events, weigher, rules.threads)
        plain = histories._replace(timelines=None)
        return cls(events.users, events.items, plain, summary, rules, histories.timelines)

    @lazy
    def timelines(self) -> Timelines:
        if self.repeats is not None:
            return self.repeats
        histories, names = self.histories, self.summary.types or (UNTYPED,)
        is_had = (histories.preferences > 0) & any(meaning_of(n) not in BROWSING for n in names)
        starts, _, items, _, _, _, ages, steps, _ = histories
        if ages is not None and np.fmin.reduce(ages, initial=0) < 0:
            # A time past the newest is a clock's mistake.
            ages = np.where(ages < 0, np.float32(np.nan), ages)
        return Timelines(names, starts, items, is_had, None, ages, steps)

    @lazy
    def is_dated(self) -> bool:
        if absent := self.summary.absent:
            return absent.is_dated
        return self.histories.ages is not None and bool((self.histories.ages > -1).any())

    @lazy
    def has_times(self) -> bool:
        """Whether anything was liked later than anything else."""
        if absent := self.summary.absent:
            return absent.has_times
        newest, oldest = self.ages_of_likes
        return newest < oldest

    @property
    def ages_of_likes(self) -> tuple[float, float]:
        """The least and the most."""
        ages = self.histories.ages
        dated = (
            np.empty(0) if ages is None else ages[(ages > -1) & (self.histories.preferences > 0)]
        )
        return float(dated.min(initial=np.inf)), float(dated.max(initial=-np.inf))

    @lazy
    def has_order(self) -> bool:
        """Whether anyone met anything later than anything else."""
        if absent := self.summary.absent:
            return absent.has_order
        return self.histories.steps is not None and bool(self.histories.steps.any())

    def where(self, kept: Array) -> "Preferences":
        """Some of the histories' entries, and the events behind those."""
        repeats = self.repeats
        if repeats is not None:
            repeats = repeats.where(kept.repeat(np.diff(repeats.pair_starts)))
        return replace(self, histories=self.histories.where(kept), repeats=repeats)

    @lazy
    def popularity(self) -> Array:
        """How many people like each item."""
        return self.likers(self.histories.preferences > 0)

    def likers(self, counted: Array) -> Array:
        items = self.histories.items if counted.all() else self.histories.items[counted]
        return np.bincount(items, minlength=len(self.items)).astype(np.float32)

    @lazy
    def for_tables(self) -> "Preferences":
        """The same, with each bot's history cut to a fixed sample, since it costs its square."""
        histories, limit = self.histories, self.rules.max_history
        bots = np.flatnonzero(np.diff(histories.starts) > limit)
        if not len(bots):
            return self
        kept = np.ones(len(histories.items), bool)
        for bot in bots:
            start, stop = histories.starts[bot : bot + 2]
            texts = [self.items.texts[item] for item in histories.items[start:stop].tolist()]
            kept[start + np.argsort(list(map(lottery, texts)), kind="stable")[limit:]] = False
        named = ", ".join(f'"{self.users.texts[bot]}"' for bot in bots[:5])
        notice(
            f"Histories of more than {limit:,} items were cut to that many to build tables: "
            f"{len(bots):,} ({named}). Set max_history to change this."
        )
        return self.where(kept)


def lottery(item: str) -> int:
    """The order in which a bot's items are kept, which depends on nothing but their ids."""
    return zlib.crc32(item.encode(errors="replace"))


def _tell(summary: Summary, rules: Rules) -> None:
    if unweighted := [name for name in summary.types if not rules.knows(name)]:
        more = f" and {len(unweighted) - 20:,} more" if len(unweighted) > 20 else ""
        notice(
            f"These types of event have no weight, so each weighs 1: {', '.join(unweighted[:20])}"
            f"{more}. Set weights (--weight TYPE=POINTS) to change that."
        )
    named = [name for name in summary.types if name != UNTYPED]
    for name in [*(rules.weights or ()), *(rules.seen_types or ())]:
        if name not in summary.types and not Rules().knows(name):
            hint = suggestion(name, named) if named else "The events have no types."
            notice(f'No event has the type "{name}". {hint}')
    if rules.seen_types and UNTYPED in summary.types and UNTYPED not in rules.seen_types:
        notice("Events with no type make nothing seen under seen_types. Set type (--type).")
    if rules.half_life is not None and summary.newest is None:
        notice("The events have no times, so half_life fades nothing. Set time_column.")
    threshold = rules.threshold(summary.top_rating)
    if summary.highest_rating is not None and summary.highest_rating < np.float32(threshold):
        notice(
            f"No rating reaches {threshold:g}, so none counts as a like. "
            "Set scale or like_threshold (--scale, --like-threshold)."
        )
