"""What models score: the items that someone has met, with a preference, a time and an order."""

import functools
from typing import Any, NamedTuple

import numpy as np

from alsoliked.data.timelines import Timelines, without_gaps
from alsoliked.kernels.amending import Entries, amend
from alsoliked.kernels.arrays import CSR, Array, starts_of
from alsoliked.kernels.sparse import positions_of, where
from alsoliked.kernels.step_weights import IN_CART
from alsoliked.kernels.weighing import AGAINST, BLOCKED, REPEATED, SEEN

_NO_FLOATS, _NO_STEPS = np.empty(0, np.float32), np.empty(0, np.int32)


@functools.lru_cache(maxsize=4096)
def starts_of_one(size: int) -> Array:
    return np.array([0, size])


@functools.lru_cache(maxsize=64)
def _cart_of(count: int, rating: float | None) -> "Histories":
    """All of a cart's history but its items. Making these takes as long as scoring it."""
    return Histories(
        np.array([0, count]),
        np.array([-1], np.int32),
        np.zeros(count, np.int32),
        np.ones(count, np.float32),
        np.full(count, SEEN | BLOCKED | IN_CART, np.uint8),
        None if rating is None else np.full(count, rating, np.float32),
        np.zeros(count, np.float32),
        np.zeros(count, np.int32),
    )


class Histories(NamedTuple):
    """History r has the entries from `starts[r]` to `starts[r + 1]`, in ascending item order."""

    starts: Array
    users: Array
    """Each history's number among the fitted users, or -1."""
    items: Array
    preferences: Array
    flags: Array
    ratings: Array | None
    """NaN where an item has none."""
    ages: Array | None = None
    """Days from the item's last event to the newest of all; NaN without a time."""
    steps: Array | None = None
    """The order: 0 for the items met last, 1 for those just before. None if there is no order."""
    timelines: Timelines | None = None
    """Their events, where a question has asked for those."""

    @classmethod
    def of_cart(cls, items: Array, rating: float | None = None) -> "Histories":
        """A guest who likes these distinct, sorted items, and has no wish to be shown them."""
        starts, users, _, *rest = _cart_of(len(items), rating)
        return tuple.__new__(cls, (starts, users, items, *rest))

    @classmethod
    def of_visit(cls, items: list[int]) -> "Histories":
        """A guest who has met these items in this order."""
        latest = dict.fromkeys(reversed(items))
        distinct = np.fromiter(latest, np.int32, len(latest))
        steps, flags = distinct.argsort().astype(np.int32), np.full(len(latest), SEEN, np.uint8)
        distinct = distinct.take(steps)
        if len(latest) < len(items):
            flags[np.unique(items, return_counts=True)[1] > 1] |= REPEATED
        starts, users, _, preferences, _, _, ages, _, _ = _cart_of(len(latest), None)
        return cls(starts, users, distinct, preferences, flags, None, ages, steps)

    @property
    def height(self) -> int:
        return len(self.users)

    @property
    def weighted(self) -> CSR:
        """Every entry's preference, zeros included."""
        return tuple.__new__(CSR, (self.starts, self.items, self.preferences))

    @property
    def liked(self) -> CSR:
        return where(self.weighted, self.preferences > 0)

    @property
    def felt(self) -> CSR:
        """The preferences that are not zero: likes and dislikes."""
        return where(self.weighted, self.preferences != 0)

    @property
    def rated(self) -> CSR:
        ratings = self.ratings_or_nan
        return where(CSR(self.starts, self.items, ratings), ~np.isnan(ratings))

    @property
    def votes(self) -> CSR:
        """1 for a like, -1 for a dislike or a low rating."""
        votes = np.where(self.flags & AGAINST, np.float32(-1), np.sign(self.preferences))
        return where(CSR(self.starts, self.items, votes), votes != 0)

    @property
    def ratings_or_nan(self) -> Array:
        missing = self.ratings is None
        return np.full(len(self.items), np.nan, np.float32) if missing else np.asarray(self.ratings)

    @property
    def first_ages(self) -> Array:
        """As `ages`, from each item's first event. For histories with times and timelines."""
        assert self.timelines is not None and self.timelines.ages is not None
        if len(ages := self.timelines.ages) == len(self.items):
            return ages
        return np.asarray(np.fmax.reduceat(ages, self.timelines.pair_starts[:-1]))

    def without_events(self, dropped: Array) -> "Histories":
        """As they were without these events of their timelines, but for their preferences."""
        assert self.timelines is not None
        events = self.timelines.where(~dropped)
        counts = np.diff(starts_of(~dropped)[self.timelines.pair_starts])
        some = self._replace(steps=None).where(counts > 0)
        flags = np.where(counts[counts > 0] > 1, some.flags, some.flags & ~np.uint8(REPEATED))
        return some._replace(flags=flags, ages=None, steps=events.latest_steps(), timelines=events)

    def part(self, start: int, stop: int) -> "Histories":
        """Some neighbouring histories, without a copy of their entries."""
        starts = self.starts[start : stop + 1]
        span, timelines = slice(starts[0], starts[-1]), self.timelines
        some = self._entries(starts - span.start, self.users[start:stop], span)
        return some._replace(timelines=timelines.part(start, stop)) if timelines else some

    def one(self, number: int) -> "Histories":
        """`part` for a single history. Every answer starts here, so it is spelt out for speed."""
        starts, users, items, preferences, flags, ratings, ages, steps, _ = self
        start, stop = starts.item(number), starts.item(number + 1)
        span = slice(start, stop)
        fields = (
            starts_of_one(stop - start),
            users[number : number + 1],
            items[span],
            preferences[span],
            flags[span],
            None if ratings is None else ratings[span],
            None if ages is None else ages[span],
            None if steps is None else steps[span],
            None,
        )
        return tuple.__new__(Histories, fields)

    def take(self, numbers: Array) -> "Histories":
        if len(numbers) == len(self.users) == 1:
            return self
        starts, positions = positions_of(self.starts, numbers)
        some = self._entries(starts, self.users[numbers], positions)
        return some._replace(timelines=self.timelines.take(numbers)) if self.timelines else some

    def where(self, kept: Array) -> "Histories":
        positions = np.flatnonzero(kept)
        some = self._entries(np.searchsorted(positions, self.starts), self.users, positions)
        return some._replace(steps=without_gaps(some.starts, some.steps))

    def with_cart(self, cart: "Histories") -> "Histories":
        """One person's history and then a cart, whose items count as their strongest like does."""
        strongest = self.preferences.max(initial=0) or np.float32(1)
        newest = np.fmin.reduce(self.ages, initial=0) if self.ages is not None else 0
        ages = np.full(len(cart.items), newest - 1, np.float32)
        cart = cart._replace(preferences=cart.preferences * strongest, ages=ages)
        if len(self.items) and not (cart.flags & BLOCKED).all():
            # What they have disliked stays out, though a visit's own items may come back.
            places = self.items.searchsorted(cart.items).clip(max=len(self.items) - 1)
            own = np.where(self.items[places] == cart.items, self.flags[places] & BLOCKED, 0)
            cart = cart._replace(flags=cart.flags | own.astype(np.uint8))
        return self.amended(cart, cart.items)

    def amended(self, new: "Histories", replaced: Array) -> "Histories":
        """One history, with the entries of `new` in place of those for `replaced`.

        Those are sorted, but for any -1 among them.
        """
        integers, floats, flags = amend(self._columns, new._columns, replaced)
        own = starts_of_one(len(flags)), self.users, integers[0], floats[0], flags
        return tuple.__new__(Histories, (*own, floats[1], floats[2], integers[1], None))

    @property
    def _columns(self) -> Entries:
        _, _, items, preferences, flags, ratings, ages, steps, _ = self
        ratings = _NO_FLOATS if ratings is None else ratings
        ages = _NO_FLOATS if ages is None else ages
        return items, preferences, flags, ratings, ages, _NO_STEPS if steps is None else steps

    def _entries(self, starts: Array, users: Array, chosen: Array | slice) -> "Histories":
        columns: Any = (None if column is None else column[chosen] for column in self[2:-1])
        return Histories(starts, users, *columns)
