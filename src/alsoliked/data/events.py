"""What people did, as columns: the form that every reader and the live store produce."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from typing import Any

import numpy as np
from numpy.typing import NDArray

from alsoliked.data.ids import Ids, clean_id
from alsoliked.kernels.arrays import Array

UNTYPED = ""
RATING = "rating"


def clean_type(name: object) -> str:
    """Event types are matched whatever their case."""
    return clean_id(name).lower()


@dataclass(frozen=True)
class Events:
    """One entry an event, in the order they came. A column that no event has is None.

    A rating is an event of type `rating` whose value is the rating; any other value is an amount.
    """

    users: Ids
    items: Ids
    user: NDArray[np.int32]
    """A number in `users`, or -1 for a basket with no customer."""
    item: NDArray[np.int32]
    types: tuple[str, ...] = (UNTYPED,)
    type: NDArray[np.int16] | None = None
    """A position in `types`; None when every event has the first."""
    value: NDArray[np.float32] | None = None
    """NaN where there is none."""
    time: NDArray[np.float64] | None = None
    """Seconds since 1970 in UTC, NaN where there is none."""
    baskets: Ids | None = None
    basket: NDArray[np.int32] | None = None
    """A number in `baskets`, or -1."""
    position: NDArray[np.float64] | None = None
    """The order of a person's events that have one time, or none. NaN where there is none."""
    revenue: NDArray[np.float64] | None = None
    """What the whole line earned, NaN where that is not known."""

    @classmethod
    def from_columns(
        cls,
        user: Sequence[Any],
        item: Sequence[Any],
        type: Sequence[str | None] | None = None,
        value: Sequence[float | None] | None = None,
        time: Sequence[float | None] | None = None,
        basket: Sequence[Any] | None = None,
        position: Sequence[float | None] | None = None,
    ) -> "Events":
        """Events from values that are already checked. Runs no Polars, so is safe after a fork."""
        users, user_numbers = Ids.intern(user, column=False)
        items, item_numbers = Ids.intern(item, column=False)
        events = cls(
            users,
            items,
            user_numbers,
            item_numbers,
            value=None if value is None else np.array(value, np.float32),
            time=None if time is None else np.array(time, np.float64),
            position=None if position is None else np.array(position, np.float64),
        )
        if type is not None and len(type):
            types = tuple(sorted({clean_type(name) for name in set(type)}))
            code = {name: types.index(clean_type(name)) for name in set(type)}
            codes = np.array([code[name] for name in type], np.int16)
            events = replace(events, types=types, type=codes)
        if basket is not None:
            baskets, numbers = Ids.intern(basket, column=False)
            if len(baskets):
                events = replace(events, baskets=baskets, basket=numbers)
        return events

    def __len__(self) -> int:
        return len(self.item)

    def of_types(self, names: Sequence[str]) -> NDArray[np.bool_]:
        """Which events have one of these types."""
        wanted = np.array([name in names for name in self.types])
        return np.full(len(self), wanted[0]) if self.type is None else wanted[self.type]

    def take(self, chosen: Array) -> "Events":
        """Some of the events, by mask or position. The ids keep their numbers."""
        columns = ("user", "item", "type", "value", "time", "basket", "position", "revenue")
        present = {name: getattr(self, name) for name in columns}
        return replace(
            self, **{name: array[chosen] for name, array in present.items() if array is not None}
        )

    def with_items(self, items: Ids) -> "Events":
        """The same events, numbered within a wider set of items."""
        if items is self.items:
            return self
        return replace(self, items=items, item=items.numbers_of(self.items.texts)[self.item])

    def by_basket(self) -> "Events":
        """The same events with each basket standing as a user."""
        if self.baskets is None or self.basket is None:
            return replace(self.take(np.arange(0)), users=Ids([]))
        orders = order_numbers(self.user, self.basket, len(self.baskets))
        if orders is self.basket:
            return replace(self, users=self.baskets, user=self.basket)
        _, firsts, places = np.unique(orders, return_index=True, return_inverse=True)
        users, baskets = [*self.users.texts, ""], self.baskets.texts
        pairs = zip(self.user[firsts].tolist(), self.basket[firsts].tolist(), strict=True)
        names = [
            f"{baskets[basket]}\t{users[user]}" if basket >= 0 else "" for user, basket in pairs
        ]
        texts = sorted(set(names) - {""})
        return replace(self, users=(ids := Ids(texts)), user=ids.numbers_of(names)[places])


def order_numbers(user: Array, basket: Array, basket_count: int) -> Array:
    """A number for each event's order, or -1: `basket` itself, unless users share one.

    An order is one customer's, so where each one's orders count from 1, these are told apart.
    """
    owner, named = np.full(basket_count + 1, -1, np.int32), user >= 0
    owner[basket[named]] = user[named]
    differs = (owner[basket] != user) & named & (basket >= 0)
    if not differs.any():
        return basket
    shared = np.zeros(basket_count + 1, bool)
    shared[basket[differs]] = True
    return basket + np.where(shared[basket], (user.astype(np.int64) + 1) * basket_count, 0)
