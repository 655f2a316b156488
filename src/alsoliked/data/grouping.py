"""All the events of a data set, sorted by person and weighed on several threads."""

from typing import Any

import numpy as np

from alsoliked.data.events import RATING, Events
from alsoliked.data.histories import Histories
from alsoliked.data.weighing import Weigher
from alsoliked.kernels.arrays import CSR, Array, starts_of
from alsoliked.kernels.sparse import grouped, transposed
from alsoliked.kernels.threads import in_blocks


def histories_of(
    events: Events, weigher: Weigher, threads: int | None
) -> tuple[Histories, Array | None]:
    """Everyone's history, and each entry's age in days."""
    # Values ride along in the sort, or in their place each event's position, if there are other
    # columns to fetch.
    by_position = events.type is not None or events.time is not None
    if by_position:
        riders = np.arange(len(events), dtype=np.int32).view(np.float32)
    else:
        given = np.empty(0) if events.value is None else events.value
        riders = np.require(given, np.float32, ["C", "W"])
    rows = _by_user(events, riders, threads)
    del riders
    users = np.arange(rows.height, dtype=np.int32)
    # Each block of people writes its pairs where its events lay. Repeats leave gaps to close.
    size = len(rows.columns)
    flags = np.empty(size, np.uint8)
    ratings = np.empty(size, np.float32) if RATING in events.types else None
    ages = None if events.time is None else np.empty(size, np.float32)
    whole = (rows.columns, rows.values, flags, ratings, ages)

    def weigh(start: int, stop: int) -> tuple[int, Array]:
        starts, items, carried = rows.part(start, stop)
        types: Array | None = None
        times: Array | None = None
        values: Array | None = None if events.value is None else carried
        if by_position:
            order, columns = (
                carried.view(np.int32).astype(np.intp),
                (events.type, events.value, events.time),
            )
            types, values, times = (None if one is None else one.take(order) for one in columns)
        block, block_ages = weigher.histories(
            starts, users[start:stop], items, types, values, times
        )
        first = int(rows.starts[start])
        for target, part in zip(whole[1:], (*block[3:], block_ages), strict=True):
            if target is not None and part is not None:
                target[first : first + len(part)] = part
        return first, np.diff(block.starts)

    blocks = in_blocks(weigh, rows.height, 40 * size, threads, "Weighing events")
    filled = 0
    for first, sizes in blocks:
        count = int(sizes.sum())
        for target in whole:
            if target is not None and first > filled:
                target[filled : filled + count] = target[first : first + count]
        filled += count
    kept: list[Any] = [None if target is None else target[:filled] for target in whole]
    starts = starts_of(np.concatenate([sizes for _, sizes in blocks]))
    return Histories(starts, users, *kept[:-1]), kept[-1]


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
