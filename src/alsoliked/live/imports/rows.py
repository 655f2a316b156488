"""A reading's events as columns in the store's terms, each under the person who now has it."""

from collections.abc import Iterator, Sequence
from itertools import repeat
from typing import Any

import numpy as np
import polars as pl

from alsoliked.data.event_types import REFUND, meaning_of
from alsoliked.data.events import Events
from alsoliked.data.lazy import lazy
from alsoliked.kernels.arrays import Array, Mask
from alsoliked.live.db import orders, people
from alsoliked.live.db.events import IMPORTED, StoredEvent, order_of
from alsoliked.live.db.items import known_items
from alsoliked.live.db.session import Row, Session
from alsoliked.live.db.state import State
from alsoliked.live.events.identity import CLEARS, TICKS, Line, is_ordered


class ImportRows:
    def __init__(
        self,
        session: Session,
        state: State,
        events: Events,
        ids: Sequence[str | None] | None = None,
    ) -> None:
        self.events, self.ids, self.state = events, ids, state
        self.items = known_items(session, events.items.texts)
        self.baskets = events.baskets.texts if events.baskets else []
        # With a 0 at the end, where a basket of -1 lands.
        self.basket_keys = np.array([*map(state.basket_key, self.baskets), 0], np.int64)
        users = [people.known_user(session, state, user) for user in events.users.texts]
        user_keys = np.array(list(map(state.user_key, users)), np.int64)
        self.keys = np.concatenate([user_keys, self.basket_keys[:-1]])
        self.owner = events.user
        """Each event's position in `keys`; -1 once its person is found to be forgotten."""
        if events.basket is not None:
            self.owner = np.where(self.owner < 0, events.basket + len(users), self.owner)
        texts, used = users + self.baskets, np.zeros(len(self.keys), bool)
        used[self.owner] = True
        self.names = {int(self.keys[n]): texts[n] for n in np.flatnonzero(used).tolist()}
        self.person = self.named_person = self.keys[self.owner]

    def __len__(self) -> int:
        return len(self.events)

    def follow_departures(self, session: Session) -> None:
        """A row goes to whoever got its person's events when they next left, if anyone did."""
        if not (left := people.departures(session, list(self.names))):
            return
        heirs = [heir for times in left.values() for heir, _ in times if heir is not None]
        keys = np.union1d(self.keys, np.array(heirs, np.int64))
        owner = np.searchsorted(keys, self.keys).astype(np.int32)[self.owner]
        waiting = np.flatnonzero(np.isin(keys, list(left))[owner])
        for turn in range(max(map(len, left.values()))):
            times, successors = np.full(len(keys), -np.inf), np.full(len(keys), -1, np.int32)
            for key, departures in left.items():
                if turn < len(departures):
                    heir, times[place := np.searchsorted(keys, key)] = departures[turn]
                    successors[place] = -1 if heir is None else np.searchsorted(keys, heir)
            cutoffs = times[owner[waiting]]
            is_old = cutoffs > -np.inf
            if self.events.time is not None:
                # A row with no time may be as old as any.
                is_old &= ~(self.events.time[waiting] > cutoffs + 1 / TICKS)
            owner[waiting[is_old]] = successors[owner[waiting[is_old]]]
            waiting = waiting[~is_old]
        self.keys, self.owner, self.person = keys, owner, keys[owner]

    def give(self, chosen: Array, persons: Array) -> None:
        """The rows at these positions become these people's."""
        self.keys = np.concatenate([self.keys, np.setdiff1d(persons, self.keys)])
        order, self.owner = np.argsort(self.keys), self.owner.copy()
        self.owner[chosen] = order[np.searchsorted(self.keys, persons, sorter=order)]
        self.person = self.keys[self.owner]
        vars(self).pop("_columns", None)

    @lazy
    def orders(self) -> list[str]:
        return list(map(order_of, self.baskets))

    @lazy
    def in_orders(self) -> Mask:
        if (events := self.events).basket is None:
            return np.zeros(len(self), bool)
        return events.of_types(list(filter(is_ordered, events.types))) & (events.basket >= 0)

    def of_pruned_orders(self, session: Session, is_nameless: Mask) -> Mask:
        """The rows with no time whose order was pruned. It is anyone's, if they name no one."""
        basket, time, found = self.events.basket, self.events.time, np.zeros(len(self), bool)
        undated = np.flatnonzero(self.in_orders & (time is None or np.isnan(time)))
        if basket is None or not len(undated):
            return found
        hashes = {
            n: self.state.id_hash(self.orders[n]) for n in np.unique(basket[undated]).tolist()
        }
        if pruned := orders.pruned_among(session, hashes.values()):
            anyones = {order for _, order in pruned}
            each = (column[undated].tolist() for column in (self.person, basket, is_nameless))
            found[undated] = [
                hashes[order] in anyones if nameless else (person, hashes[order]) in pruned
                for person, order, nameless in zip(*each, strict=True)
            ]
        return found

    def before(self, cutoffs: dict[str, float]) -> Mask:
        """The rows dated before their item's deletion, or before what was pruned."""
        if self.events.time is None or not cutoffs:
            return np.zeros(len(self), bool)
        of_item = np.array([cutoffs.get(item, -np.inf) for item in self.items])
        return np.asarray(
            self.events.time < of_item.clip(cutoffs.get("", -np.inf))[self.events.item]
        )

    @lazy
    def id_hashes(self) -> list[str | None]:
        return [own_id and self.state.id_hash(own_id) for own_id in self.ids or ()]

    @lazy
    def has_id(self) -> Mask:
        return np.array(list(map(bool, self.ids))) if self.ids else np.zeros(len(self), bool)

    def lines(self, chosen: Array, person: Array) -> set[Line]:
        assert self.events.basket is not None
        items = (self.items[item] for item in self.events.item[chosen].tolist())
        baskets = (self.orders[basket] for basket in self.events.basket[chosen].tolist())
        return set(zip(person[chosen].tolist(), items, baskets, strict=True))

    @lazy
    def _columns(self) -> dict[str, Any]:
        """Each is numbers, or texts with each event's position among them, or None."""
        events, each = self.events, np.arange(len(self), dtype=np.int32)
        kind = np.broadcast_to(0, len(self)) if events.type is None else events.type
        return {
            "person": self.person,
            "item": (np.array(self.items, object), events.item),
            "type": (np.array(events.types, object), kind),
            "value": events.value,
            "time": events.time,
            "basket": (np.array([*self.baskets, None]), events.basket) if self.baskets else None,
            "id": (np.array(self.ids, object), each) if self.ids else None,
            "id_hash": (np.array(self.id_hashes, object), each) if self.ids else None,
            "position": events.position,
            "revenue": events.revenue,
        }

    @property
    def filled_columns(self) -> list[str]:
        names = [name for name, column in self._columns.items() if column is not None]
        values, types = self.events.value, self.events.types
        has_returns = REFUND in map(meaning_of, types) or (
            values is not None and (values < 0).any()
        )
        has_marks = not CLEARS.keys().isdisjoint(types)
        return names + ["imported"] * bool(self.baskets or has_marks or has_returns)

    def values(self, names: Sequence[str], chosen: Array) -> Iterator[Row]:
        """These columns of the table of events, for the rows at these positions."""
        columns: list[Any] = []
        for name in names:
            if (column := self._columns.get(name)) is None:
                columns.append(repeat(IMPORTED if name == "imported" else None))
            elif isinstance(column, tuple):
                columns.append(column[0][column[1][chosen]].tolist())
            else:
                columns.append(_plain(column[chosen]))
        return zip(*columns, strict=False)

    def as_stored(self, chosen: Array) -> list[StoredEvent]:
        rows = self.values(StoredEvent._fields[:-1], chosen)
        arrivals = (-1 - chosen).tolist()
        return [StoredEvent(*row, n) for row, n in zip(rows, arrivals, strict=True)]  # type: ignore[call-arg]


def _plain(numbers: Array) -> list[Any]:
    """None for NaN, and a float32 as the decimal it was written as: 4.1, not 4.0999999."""
    if numbers.dtype == np.int64:
        return numbers.tolist()  # type: ignore[no-any-return]
    series = pl.Series(numbers, nan_to_null=True)
    if numbers.dtype == np.float32:
        series = series.cast(pl.String).cast(pl.Float64)
    return series.to_list()
