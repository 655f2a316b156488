"""Putting each person's events in order, as steps counted back from their latest."""

import numpy as np

from alsoliked.kernels.arrays import Array
from alsoliked.kernels.jit import kernel, lean_kernel, step
from alsoliked.kernels.sorting import SCRATCH_ROWS, sort_stably

# What a type of event is, as far as order goes.
IS_STEP, IS_HAD, IS_RATING = 1, 2, 4


@kernel
def number_steps(
    starts: Array, times: Array, positions: Array, baskets: Array, steps: Array
) -> None:
    """By time and then position, with NaN first. Equal events are one step, and so is a basket.

    An empty array stands for a missing column, and a basket of -1 for none.
    """
    most = 0
    for person in range(len(starts) - 1):
        most = max(most, starts[person + 1] - starts[person])
    # Rows of times, positions and baskets.
    keys, scratch = np.empty((3, most)), np.empty((SCRATCH_ROWS + 1, most + 1), np.int32)
    for person in range(len(starts) - 1):
        first, order = starts[person], scratch[SCRATCH_ROWS, : starts[person + 1] - starts[person]]
        for event in range(len(order)):
            order[event] = event
            keys[0, event] = _key(times, first + event)
            keys[1, event] = _key(positions, first + event)
            keys[2, event] = baskets[first + event] if len(baskets) else -1
        if len(baskets):
            sort_stably(order, keys[2], scratch)
            _join(order, keys[2], keys)
        if len(positions):
            sort_stably(order, keys[1], scratch)
        if len(times):
            sort_stably(order, keys[0], scratch)
        taken, later = 0, order[-1] if len(order) else 0
        for event in order[::-1]:
            taken += keys[0, event] != keys[0, later] or keys[1, event] != keys[1, later]
            steps[first + event], later = taken, event


@step
def _key(column: Array, event: int) -> float:
    return column[event] if len(column) and not np.isnan(column[event]) else -np.inf


@step
def _join(order: Array, baskets: Array, keys: Array) -> None:
    """Give all of a basket's events the keys of its latest. `order` has them by basket."""
    start = 0
    while start < len(order):
        stop, latest = start + 1, order[start]
        while stop < len(order) and 0 <= baskets[order[stop]] == baskets[latest]:
            event = order[stop]
            if (keys[0, event], keys[1, event]) > (keys[0, latest], keys[1, latest]):
                latest = event
            stop += 1
        for event in order[start:stop]:
            keys[0, event], keys[1, event] = keys[0, latest], keys[1, latest]
        start = stop


@kernel
def order_events(
    starts: Array,
    types: Array,
    values: Array,
    times: Array,
    positions: Array,
    baskets: Array,
    meanings: Array,
    latest_time: float,
    is_had: Array,
    steps: Array,
) -> None:
    """`number_steps` for events of any type, whose `meanings` are flags. It finds `is_had` too."""
    times, positions, baskets = times.copy(), positions.copy(), baskets.copy()
    for event in range(len(is_had)):
        meaning = meanings[types[event] if len(types) else 0]
        is_returned = len(values) > 0 and values[event] <= 0 and not meaning & IS_RATING
        is_had[event] = meaning & IS_HAD and not is_returned
        # What says nothing for an item is no step, and a time in the future is a clock's mistake.
        if not meaning & IS_STEP or (len(times) and times[event] > latest_time):
            times[event : event + 1], positions[event : event + 1] = np.nan, np.nan
        # Looking round in one visit keeps its order.
        if len(baskets) and not is_had[event]:
            baskets[event] = -1
    if len(steps):
        number_steps(starts, times, positions, baskets, steps)


@lean_kernel
def latest_steps(starts: Array, items: Array, steps: Array, taken: Array, latest: Array) -> int:
    """The step of each item's latest event, not counting the steps that only repeat an item.

    A person's events lie by item. `taken` has room for the most steps that anyone has.
    Returns how many items there are in all.
    """
    pair = 0
    for person in range(len(starts) - 1):
        first, last, first_pair, most = starts[person], starts[person + 1], pair, 0
        for event in range(first, last):
            if event == first or items[event] != items[event - 1]:
                latest[pair], pair = steps[event], pair + 1
            latest[pair - 1], most = min(latest[pair - 1], steps[event]), max(most, steps[event])
        for number in range(most + 1):
            taken[number] = 0
        for entry in range(first_pair, pair):
            taken[latest[entry]] = 1
        for number in range(most):
            taken[number + 1] += taken[number]
        for entry in range(first_pair, pair):
            latest[entry] = taken[latest[entry]] - 1
    return pair
