"""Dividing data into a part to learn from and a part to be judged on."""

from collections.abc import Iterable, Iterator
from datetime import UTC, datetime, timedelta
from typing import Any, NamedTuple

import numpy as np

from alsoliked.data.events import RATING, Events
from alsoliked.data.options import changed
from alsoliked.data.preferences import Preferences, Summary
from alsoliked.errors import InputError
from alsoliked.evaluation.heldout import HeldOut, afresh, pair_keys
from alsoliked.evaluation.metrics import FEWEST_PEOPLE
from alsoliked.evaluation.plan import Plan, SplitName
from alsoliked.evaluation.sources import Source
from alsoliked.files.escapes import quoted
from alsoliked.files.reading import read_events
from alsoliked.kernels.arrays import CSR, Array, Mask, starts_of
from alsoliked.models.dataset import Dataset

# One cut in time is the fairest test, but not if it leaves fewer people than this to judge.
PEOPLE_FOR_ONE_CUT = 50
SECONDS_A_DAY = 86400


class Split(NamedTuple):
    name: str
    description: str
    parts: Iterable[HeldOut]
    """Folds are made one at a time, as they are used."""


def split_of(data: Dataset, plan: Plan, for_one_cut: int = PEOPLE_FOR_ONE_CUT) -> Split:
    """The split that `plan` names, or else the fairest that leaves enough people to judge."""
    divider = _Divider(data)
    if plan.folds:
        about = f"Held out each of {plan.folds} random parts of each person's items in turn."
        return Split("folds", about, divider.folds(plan.folds, plan.seed))
    by_row = plan.split == "latest" and data.events is not None
    if plan.split in ("time", "latest") and divider.time is None and not by_row:
        raise InputError(
            "Most events have no time, so they cannot be split by it. Name the column with "
            "time_column (--time-column), or use the random split."
        )
    names: list[SplitName] = ["random"] if divider.time is None else ["time", "latest", "random"]
    if data.events is None and data.rules.half_life is not None and divider.time is not None:
        raise InputError(
            "A fitted model's preferences have faded from its newest event, which a split would "
            "hold out. Use the data file, or a test file (--test)."
        )
    enough = int(np.clip(len(data.users) // 4, FEWEST_PEOPLE, for_one_cut))
    excuse = ""
    for name in [plan.split] if plan.split else names:
        held, description = divider.hold_out(name, plan)
        part = divider.part(held)
        if len(part.people) >= enough:
            break
        if not plan.split and name != "random":
            excuse = " One cut in time left too few people with a history to judge."
    return Split(name, description + excuse, [_checked(part)])


def split_against(source: Source, test: Any) -> Split:
    """All of the source to learn from, and separate data to be judged on."""
    data, reading, own = source.data, source.settings.reading, source.data.preferences.summary
    if hasattr(test, "tocsr") and own.highest_rating is None and reading.rating_column is None:
        # A matrix names no column, and a few small counts would pass for ratings.
        reading = changed(reading, amount_column="values")
    if reading.baskets:
        raise InputError(
            "Baskets name nobody, so those of a test file cannot be matched with the source's. "
            "Give both files as the source, and leave out --test."
        )
    test = _by_person(read_events(test, reading).events)
    if own.all_ratings and RATING not in test.types and test.value is not None:
        raise InputError(
            "The source holds ratings, but the test data's numbers were read as amounts, so even "
            "the lowest would count as a like. Name their column with --rating-column."
        )
    # Whether 5 is a like depends on the scale, so both parts must be read on the same one.
    top = Summary.of(test, data.rules).top_rating
    if own.highest_rating is not None and top > own.top_rating:
        raise InputError(
            f"The test ratings go up to {top:g}, but the others only to {own.top_rating:g}. "
            "If both are on one scale, set scale (--scale)."
        )
    rules = changed(data.rules, scale=max(top, own.top_rating))
    part = HeldOut.of(data, Preferences.from_events(test, rules, quiet=True))
    if not len(part.people):
        raise InputError(_why_nobody(part, test))
    return Split("test", "Judged on separate test data.", [part])


def _why_nobody(part: HeldOut, test: Events) -> str:
    ours, theirs = part.train.users, test.users
    if len(ours) and len(theirs) and (ours.find_all(theirs.texts) < 0).all():
        return (
            f"The test data shares no users with the source: it has {quoted(theirs.texts[0])} "
            f"where the source has {quoted(ours.texts[0])}. Check that both use the same ids."
        )
    if part.repeats:
        return (
            "Every like in the test data is already in the source, and a person is never shown "
            "what they have seen. Take the test rows out of the source."
        )
    return "The test data holds no likes by people in the source, so there is nothing to find."


def _checked(part: HeldOut) -> HeldOut:
    if len(part.people) < FEWEST_PEOPLE:
        raise InputError(
            f"Too little data to split: it takes {FEWEST_PEOPLE} people who have a history and a "
            f"like to hold out, and there are {len(part.people)}. Gather more events, or evaluate "
            "against a test file (--test)."
        )
    return part


def _by_person(events: Events) -> Events:
    return events if len(events.users) else events.by_basket()


class _Divider:
    """Divides events or, for a fitted model that has none, its preferences. Either is a record."""

    def __init__(self, data: Dataset) -> None:
        self._data, summary = data, data.preferences.summary
        self._events = None if data.events is None else _by_person(data.events)
        # A part left to itself might settle on another scale, and so on other likes.
        self._rules = changed(data.rules, scale=summary.top_rating)
        time: Array | None
        if self._events is not None:
            self.user, self.item, time = self._events.user, self._events.item, self._events.time
        else:
            histories, ages = data.preferences.histories, data.preferences.histories.ages
            self.user, self.item = histories.weighted.per_entry(histories.users), histories.items
            newest = summary.newest or 0.0
            time = None if ages is None else newest - ages.astype(float) * SECONDS_A_DAY
        self.time = time if time is not None and 2 * np.isnan(time).sum() < len(time) else None

    def hold_out(self, name: SplitName, plan: Plan) -> tuple[Mask, str]:
        """Which records are held out, and that in words. One with no time counts as old."""
        share = f"{100 * plan.share:g}%"
        if name == "random":
            ranks, sizes = self._shuffled(plan.seed)
            held = ranks < _held_count(sizes, plan.share)
            return held, f"Held out a random {share} of each person's items (seed {plan.seed})."
        if self.time is None:
            rows = np.arange(len(self.user), dtype=float)
            held = rows >= self._own_cuts(rows, plan.share)[self.user]
            return held, f"Held out the last {share} of each person's rows, there being no times."
        if name == "latest":
            held = self.time >= self._own_cuts(self.time, plan.share)[self.user]
            return held, f"Held out the latest {share} of each person's events."
        times = np.sort(self.time[~np.isnan(self.time)])
        # Events of one moment stay together, and the first moment is always learnt from.
        place = max(int(len(times) * (1 - plan.share)), np.searchsorted(times, times[0], "right"))
        cut = times[min(place, len(times) - 1)]
        held = (self.time >= cut) & (self.time > times[0])
        return held, f"Held out the latest {held.mean():.0%} of events, from {_moment(cut)} on."

    def folds(self, count: int, seed: int) -> Iterator[HeldOut]:
        ranks, sizes = self._shuffled(seed)
        # Each person starts at another fold, so that short histories do not all load the first.
        fold = (ranks + self.user) % count
        for number in range(count):
            yield _checked(self.part((fold == number) & (sizes > 1)))

    def part(self, held: Mask) -> HeldOut:
        data = self._data
        if self._events is None:
            train = afresh(data, _some(data.preferences, ~held), None)
            return HeldOut.of(train, _some(data.preferences, held))
        earlier, later = self._events.take(~held), self._events.take(held)
        preferences = Preferences.from_events(earlier, self._rules, quiet=True)
        train = afresh(data, preferences, earlier)
        return HeldOut.of(train, Preferences.from_events(later, self._rules, quiet=True))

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


def _some(preferences: Preferences, kept: Mask) -> Preferences:
    """With ages counted from the newest that is kept."""
    some = preferences.where(kept)
    if (ages := some.histories.ages) is not None:
        newest = np.fmin.reduce(ages, initial=np.inf)
        ages -= newest
        if some.repeats is not None and some.repeats.ages is not None:
            some.repeats.ages[:] -= newest
    return some


def _moment(seconds: float) -> str:
    try:
        return f"{datetime(1970, 1, 1, tzinfo=UTC) + timedelta(seconds=seconds):%Y-%m-%d %H:%M} UTC"
    except OverflowError:
        return f"time {seconds:g}"
