"""Sorting and searching by numbers such as times, with few branches for the processor to guess."""

import numpy as np

from alsoliked.kernels.arrays import Array
from alsoliked.kernels.jit import kernel, step

# So few are left for the insertion sort.
SHORT_RUN = 16
# Keys are clipped to this, so that the difference of two is finite.
FARTHEST = 1e300
SCRATCH_ROWS = 4


@step
def sort_stably(order: Array, keys: Array, scratch: Array) -> None:
    """Arrange the numbers in `order` by their keys, of which none is NaN.

    A run is dealt into as many buckets as it has keys, evenly spaced, and so is any bucket that is
    still long. `scratch` has `SCRATCH_ROWS` rows of integers, each longer than `order`.
    """
    buckets, dealt, ends, runs = scratch[0], scratch[1], scratch[2], scratch[3]
    waiting = 0
    if len(order) > SHORT_RUN:
        runs[0], runs[1], waiting = 0, len(order), 2
    while waiting:
        waiting -= 2
        first, size = runs[waiting], runs[waiting + 1]
        low, high = FARTHEST, -FARTHEST
        for place in range(size):
            key = min(max(keys[order[first + place]], -FARTHEST), FARTHEST)
            low, high, ends[place] = min(low, key), max(high, key), 0
        if low == high:
            continue
        for place in range(size):
            dealt[place] = order[first + place]
            key = min(max(keys[dealt[place]], low), high)
            buckets[place] = int((key - low) / (high - low) * (size - 1))
            ends[buckets[place]] += 1
        start = first
        for bucket in range(size):
            count, ends[bucket] = ends[bucket], start
            if count > SHORT_RUN:
                runs[waiting], runs[waiting + 1], waiting = start, count, waiting + 2
            start += count
        for place in range(size):
            order[ends[buckets[place]]] = dealt[place]
            ends[buckets[place]] += 1
    for last in range(1, len(order)):
        number, place = order[last], last
        while place and keys[order[place - 1]] > keys[number]:
            order[place], place = order[place - 1], place - 1
        order[place] = number


@kernel
def places_among(bounds: Array, values: Array) -> Array:
    """`bounds.searchsorted(values)`, several times as fast where the values are in no order."""
    places = np.zeros(len(values), np.int64)
    # A block of searches takes each step together, so that none waits for its own last step.
    for first in range(0, len(values) if len(bounds) else 0, 256):
        found, sought, length = places[first : first + 256], values[first:], len(bounds)
        while length:
            half = max(length // 2, 1)
            for search in range(len(found)):
                found[search] += half * (bounds[found[search] + half - 1] < sought[search])
            length -= half
    return places
