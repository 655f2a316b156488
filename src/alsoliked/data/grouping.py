"""All the events of a data set, sorted by person and weighed on several threads."""

from typing import Any

import numpy as np

from alsoliked.data.events import RATING, Events
from alsoliked.data.histories import Histories
from alsoliked.data.weighing import Weigher
from alsoliked.kernels.arrays import Array, starts_of
from alsoliked.kernels.sparse import grouped, transposed
from alsoliked.kernels.threads import in_blocks


def histories_of(
    events: Events, weigher: Weigher, threads: int | None
) -> tuple[Histories, Array | None]:
    """Everyone's history, and each entry's age in days."""
    # Two stable counting sorts order the events by user, item and arrival. Values ride along, or
    # in their place each event's position, if there are other columns to fetch.
    by_position = events.type is not None or events.time is not None
    if by_position:
        riders = np.arange(len(events), dtype=np.int32).view(np.float32)
    else:
        given = np.empty(0) if events.value is None else events.value
        riders = np.require(given, np.float32, ["C", "W"])
    rows = grouped(events.item, events.user, riders, len(events.items), threads)
    del riders
    rows = transposed(rows, len(events.users), threads)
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
