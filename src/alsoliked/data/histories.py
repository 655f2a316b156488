"""What models score: rows of items with a preference each, whoever they belong to."""

import functools
from typing import NamedTuple

import numpy as np

from alsoliked.kernels.arrays import CSR, Array
from alsoliked.kernels.sparse import positions_of, where
from alsoliked.kernels.weighing import AGAINST, BLOCKED, SEEN


@functools.lru_cache(maxsize=4096)
def _starts_of_one(size: int) -> Array:
    return np.array([0, size])


@functools.lru_cache(maxsize=64)
def _cart_of(count: int, rating: float | None) -> tuple[Array, Array, Array, Array, Array | None]:
    """All of a cart's history but its items. Making these takes as long as scoring it."""
    return (
        np.array([0, count]),
        np.array([-1], np.int32),
        np.ones(count, np.float32),
        np.full(count, SEEN | BLOCKED, np.uint8),
        None if rating is None else np.full(count, rating, np.float32),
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

    @classmethod
    def of_cart(cls, items: Array, rating: float | None = None) -> "Histories":
        """A guest who likes these distinct, sorted items, and has no wish to be shown them."""
        starts, users, preferences, flags, ratings = _cart_of(len(items), rating)
        return cls(starts, users, items, preferences, flags, ratings)

    @property
    def height(self) -> int:
        return len(self.users)

    @property
    def weighted(self) -> CSR:
        """Every entry's preference, zeros included."""
        return CSR(self.starts, self.items, self.preferences)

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

    def part(self, start: int, stop: int) -> "Histories":
        """Some neighbouring histories, without a copy of their entries."""
        starts = self.starts[start : stop + 1]
        span = slice(starts[0], starts[-1])
        return self._entries(starts - span.start, self.users[start:stop], span)

    def one(self, number: int) -> "Histories":
        """`part` for a single history. Every answer starts here, so it is spelt out for speed."""
        starts, users, items, preferences, flags, ratings = self
        start, stop = starts.item(number), starts.item(number + 1)
        span = slice(start, stop)
        ratings = None if ratings is None else ratings[span]
        own = _starts_of_one(stop - start), users[number : number + 1]
        return tuple.__new__(
            Histories, (*own, items[span], preferences[span], flags[span], ratings)
        )

    def take(self, numbers: Array) -> "Histories":
        if len(numbers) == len(self.users) == 1:
            return self
        starts, positions = positions_of(self.starts, numbers)
        return self._entries(starts, self.users[numbers], positions)

    def where(self, kept: Array) -> "Histories":
        positions = np.flatnonzero(kept)
        return self._entries(np.searchsorted(positions, self.starts), self.users, positions)

    def with_cart(self, cart: "Histories") -> "Histories":
        """One person's history plus a cart, whose items count as much as their strongest like."""
        items, chosen = np.unique(np.concatenate([cart.items, self.items]), return_index=True)
        strongest = self.preferences.max(initial=0) or np.float32(1)
        return Histories(
            np.array([0, len(items)]),
            self.users,
            items,
            np.concatenate([cart.preferences * strongest, self.preferences])[chosen],
            np.concatenate([cart.flags, self.flags])[chosen],
            np.concatenate([cart.ratings_or_nan, self.ratings_or_nan])[chosen],
        )

    def _entries(self, starts: Array, users: Array, chosen: Array | slice) -> "Histories":
        ratings = None if self.ratings is None else self.ratings[chosen]
        return Histories(
            starts, users, self.items[chosen], self.preferences[chosen], self.flags[chosen], ratings
        )
