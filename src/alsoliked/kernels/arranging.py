"""Thinning and reordering ranked lists. What comes early never depends on what comes late."""

import numpy as np

from alsoliked.kernels.arrays import Array
from alsoliked.kernels.jit import kernel, step

# Each place goes to one of this many of the best that are left.
WINDOW = 40
# After this many places, what came before no longer counts against an item.
STRETCH = 100


@kernel
def thin(
    starts: Array,
    items: Array,
    groups: Array,
    most: int,
    listed: Array,
    skipped: Array,
    wanted: int,
    length: int,
    new_starts: Array,
    positions: Array,
) -> bool:
    """Write where each list's first `wanted` lie that are in neither `skipped` nor a full group.

    `skipped` is sorted. A group is full with `most` items, counting those `listed` elsewhere.
    Returns whether a list that was cut at `length` has come out short.
    """
    count, is_short = 0, False
    new_starts[0] = 0
    for row in range(len(starts) - 1):
        size, first = starts[row + 1] - starts[row], count
        table = hash_table(min(size, wanted) + len(listed) if len(groups) else 0)
        for item in listed[: len(listed) if len(groups) else 0]:
            if groups[item] >= 0:
                table[claim(table, groups[item]), 1] += 1
        for entry in range(starts[row], starts[row + 1]):
            item = items[entry]
            if count - first == wanted:
                break
            if holds(skipped, item):
                continue
            if len(groups) and groups[item] >= 0:
                slot = claim(table, groups[item])
                if table[slot, 1] >= most:
                    continue
                table[slot, 1] += 1
            positions[count] = entry
            count += 1
        new_starts[row + 1] = count
        is_short |= size >= length and count - first < wanted
    return is_short


@kernel
def vary(
    starts: Array,
    items: Array,
    scores: Array,
    tiers: Array,
    diversity: float,
    wanted: int,
    near_starts: Array,
    near_items: Array,
    near_values: Array,
    term_starts: Array,
    terms: Array,
    term_values: Array,
    order: Array,
) -> None:
    """Maximal marginal relevance: reorder the positions in `order` for each list's first `wanted`.

    A place goes to the highest (1 - diversity) x score / the best score left - diversity x likeness
    to the nearest item before it. Likeness is the greater of the cosine of two items' terms, and an
    entry of the table of near items over the first in its row. No item passes an earlier tier.
    """
    room = STRETCH + WINDOW
    likeness, counted = np.empty(room, np.float32), np.empty(room, np.int64)
    picks, pool = np.empty(room, np.int64), np.empty(room, np.int64)
    for row in range(len(starts) - 1):
        stop = min(starts[row + 1], starts[row] + wanted)
        for start in range(starts[row], stop, STRETCH):
            size, places = min(room, starts[row + 1] - start), min(STRETCH, stop - start)
            table = hash_table(2 * size)
            for place in range(size):
                pool[place], likeness[place], counted[place] = order[start + place], 0, 0
                table[claim(table, items[pool[place]]), 1] = place
            first = 0
            for turn in range(places):
                while counted[first] < 0:
                    first += 1
                tier, scale = tiers[pool[first]], (1 - diversity) / scores[pool[first]]
                chosen, highest = first, -np.inf
                for place in range(first, min(size, turn + WINDOW)):
                    if counted[place] < 0 or tiers[pool[place]] != tier:
                        continue
                    # Likeness only grows, so it is worked out only while the item could win.
                    worth, item = scale * scores[pool[place]], items[pool[place]]
                    while counted[place] < turn and worth - diversity * likeness[place] > highest:
                        other = picks[counted[place]]
                        alike = cosine(term_starts, terms, term_values, item, other)
                        likeness[place] = max(likeness[place], alike)
                        counted[place] += 1
                    if worth - diversity * likeness[place] > highest:
                        chosen, highest = place, worth - diversity * likeness[place]
                picks[turn], counted[chosen] = items[pool[chosen]], -1
                order[start + turn] = pool[chosen]
                top = near_starts[picks[turn]]
                for entry in range(top, near_starts[picks[turn] + 1]):
                    slot = find(table, near_items[entry])
                    if table[slot, 0] and near_values[top] > 0:
                        place = table[slot, 1]
                        alike = near_values[entry] / near_values[top]
                        likeness[place] = max(likeness[place], alike)
            rest = start + places
            for place in range(size):
                if counted[place] >= 0:
                    order[rest] = pool[place]
                    rest += 1


@step
def cosine(starts: Array, terms: Array, values: Array, one: int, other: int) -> float:
    """Of two rows of length 1 whose terms ascend; 0 if there are no rows."""
    total = 0.0
    if len(terms):
        left, right = np.uint64(starts[one]), np.uint64(starts[other])
        while left < np.uint64(starts[one + 1]) and right < np.uint64(starts[other + 1]):
            mine, theirs = terms[left], terms[right]
            total += values[left] * values[right] * (mine == theirs)
            left += np.uint64(mine <= theirs)
            right += np.uint64(theirs <= mine)
    return total


@step
def holds(ordered: Array, item: int) -> bool:
    low, high = 0, len(ordered)
    while low < high:
        middle = (low + high) // 2
        low, high = (middle + 1, high) if ordered[middle] < item else (low, middle)
    return bool(low < len(ordered) and ordered[low] == item)


@kernel
def hash_table(count: int) -> Array:
    """Room for this many keys. A row is a key + 1, or 0 while it is free, and a number."""
    size = 2
    while size < 2 * count:
        size *= 2
    return np.zeros((size, 2), np.int32)


@step
def find(table: Array, key: int) -> int:
    """The key's row, or the free one that it would have."""
    slot = (key * 2654435761 >> 12) & (len(table) - 1)
    while table[slot, 0] and table[slot, 0] != key + 1:
        slot = (slot + 1) & (len(table) - 1)
    return slot


@step
def claim(table: Array, key: int) -> int:
    slot = find(table, key)
    table[slot, 0] = key + 1
    return slot
