"""All the events of a data set, sorted by person and weighed on several threads."""

from typing import Any

import numpy as np

from alsoliked.data.events import UNTYPED, Events
from alsoliked.data.histories import Histories
from alsoliked.data.timelines import Timelines
from alsoliked.data.weighing import EventColumns, Weigher
from alsoliked.kernels.arrays import CSR, Array, starts_of
from alsoliked.kernels.sparse import grouped, transposed
from alsoliked.kernels.threads import in_blocks


def histories_of(events: Events, weigher: Weigher, threads: int | None) -> Histories:
    """Everyone's history, with their timelines if the events have types or an order."""
    has_order = events.time is not None or events.position is not None
    baskets = _orders(events) if has_order else None
    columns = EventColumns(events.type, events.value, events.time, events.position, baskets)
    # Values ride along in the sort, or in their place each event's number, if there are other
    # columns to fetch.
    if by_number := has_order or events.type is not None:
        riders = np.arange(len(events), dtype=np.int32).view(np.float32)
    else:
        given = np.empty(0) if events.value is None else events.value
        riders = np.require(given, np.float32, ["C", "W"])
    rows = _by_user(events, riders, threads)
    del riders
    users = np.arange(rows.height, dtype=np.int32)

    def weigh(start: int, stop: int) -> Histories:
        starts, items, carried = rows.part(start, stop)
        some = EventColumns(values=None if events.value is None else carried)
        if by_number:
            order = carried.view(np.int32).astype(np.intp)
            some = EventColumns(*(None if one is None else one.take(order) for one in columns))
        return weigher.histories(starts, users[start:stop], items, some)

    steps = (120 if has_order else 40) * len(rows.columns)
    blocks = in_blocks(weigh, rows.height, steps, threads, "Weighing events")
    starts = starts_of(np.concatenate([np.diff(block.starts) for block in blocks]))
    # The entries take the place of the events, since a large fit's memory peaks about here.
    items = np.concatenate([block.items for block in blocks], out=rows.columns[: starts[-1]])
    preferences = np.concatenate([b.preferences for b in blocks], out=rows.values[: starts[-1]])
    histories = Histories(starts, users, items, preferences, *_joined([b[4:-1] for b in blocks]))
    timelines = [block.timelines for block in blocks if block.timelines]
    del blocks
    size = sum(len(each.items) for each in timelines)
    if not timelines or (size == starts[-1] and events.type is None):
        # With one event of one type for each entry, the histories say it all.
        return histories
    starts = starts_of(np.concatenate([np.diff(each.starts) for each in timelines]))
    joined = _joined([each[2:] for each in timelines])
    return histories._replace(timelines=Timelines(timelines[0].names, starts, *joined))


def _joined(blocks: list[Any]) -> list[Any]:
    columns = zip(*blocks, strict=True)
    return [None if parts[0] is None else np.concatenate(parts) for parts in columns]


def _orders(events: Events) -> Array | None:
    """The baskets, but for those that stand for a person: they are visits, and have an order."""
    if events.basket is None or events.users is events.baskets:
        return None
    if events.types != (UNTYPED,):
        return events.basket
    only = np.empty(len(events.users) + 1, np.int32)
    only[events.user] = events.basket
    has_several = np.zeros(len(only), bool)
    has_several[events.user[only[events.user] != events.basket]] = True
    return np.where(has_several[events.user], events.basket, np.int32(-1))


def _by_user(events: Events, riders: Array, threads: int | None) -> CSR:
    """The items and riders of each user's events, ordered by item and then as they came."""
    # Unsigned, so that the events of no user belong at the end.
    user, item = np.asarray(events.user, np.int32).view(np.uint32), events.item
    if not (_is_sorted(user[:1000], item[:1000]) and _is_sorted(user, item)):
        by_item = grouped(item, events.user, riders, len(events.items), threads)
        return transposed(by_item, len(events.users), threads)
    # A store keeps its events in this order.
    starts = user.searchsorted(np.arange(len(events.users) + 1, dtype=np.uint32))
    size = starts[-1]
    values = riders[:size].copy() if len(riders) else np.zeros(size, np.float32)
    return CSR(starts, item[:size].astype(np.int32), values)


def _is_sorted(user: Array, item: Array) -> bool:
    falls = (user[1:] < user[:-1]) | ((user[1:] == user[:-1]) & (item[1:] < item[:-1]))
    return not falls.any()
