"""Picking the k best scores, without the mispredicted branches of a heap.

Positive floats order as their bits do, so scores are handled as int32. A key packs a score above
its inverted label: keys are distinct, and the larger one wins a tie for the smaller label.
"""

import math

import numpy as np

from alsoliked.kernels.arrays import Array
from alsoliked.kernels.jit import step
from alsoliked.kernels.views import viewed

LOW_HALF = 0xFFFFFFFF
# Counting the keys above each key is quadratic but vectorised, and beats a sort up to here.
MOST_TO_SORT_BY_COUNTING = 768
FEW_MORE = 4
# Many equal scores can keep halving from ever getting that close.
MOST_HALVINGS = 16


def key_buffer(count: int) -> Array:
    """Working space for `keep_best` over as many as `count` scores."""
    return np.empty(count + count // 6 + 2, np.int64)


@step
def keep_best(
    bits: Array, labels: Array, count: int, keys: Array, best_labels: Array, best_bits: Array
) -> int:
    """Write the best positive scores of the first `count`, in order; return how many there are.

    The length of `best_labels` says how many are wanted.
    """
    wanted = len(best_labels)
    found = _narrow(keys, _shortlist(bits, labels, count, wanted, keys), wanted)
    if found <= MOST_TO_SORT_BY_COUNTING:
        for position in range(found):
            key = keys[position]
            rank = 0
            for other in range(found):
                rank += keys[other] > key
            if rank < wanted:
                best_labels[rank] = LOW_HALF - (key & LOW_HALF)
                best_bits[rank] = key >> 32
    else:
        _heapsort(keys, found)
        for rank in range(found if found < wanted else wanted):
            best_labels[rank] = LOW_HALF - (keys[rank] & LOW_HALF)
            best_bits[rank] = keys[rank] >> 32
    return found if found < wanted else wanted


@step
def _shortlist(bits: Array, labels: Array, count: int, wanted: int, keys: Array) -> int:
    """Make keys of the positive scores that may be among the best."""
    # This many balances choosing among the buckets against looking into them. An odd multiple
    # keeps a bucket's scores from falling on the same cache sets.
    balanced = int(math.sqrt(wanted * count / 3))
    buckets = 16 * ((balanced if balanced > 2 * wanted else 2 * wanted) // 16 | 1) + 32
    found = 0
    if count < 6 * buckets:
        floor = _floor(bits, count, wanted)
        for position in range(count):
            keys[np.uint64(found)] = (np.int64(bits[position]) << 32) + LOW_HALF - labels[position]
            found += bits[position] >= floor
        return found
    # Deal the scores into buckets. If k buckets reach a score, so do k scores: a floor that
    # leaves few buckets to look into. The tops lie in the spare room past the keys.
    tops = viewed(keys[len(keys) - buckets // 2 :], np.int32)
    for bucket in range(buckets):
        tops[bucket] = 0
    for start in range(0, count, buckets):
        dealt = bits[start : start + buckets if start + buckets < count else count]
        for bucket in range(len(dealt)):
            tops[bucket] = dealt[bucket] if dealt[bucket] > tops[bucket] else tops[bucket]
    floor = _floor(tops, buckets, wanted)
    for bucket in range(buckets):
        if tops[bucket] >= floor:
            place = np.uint64(bucket)
            while place < np.uint64(count):
                keys[np.uint64(found)] = (np.int64(bits[place]) << 32) + LOW_HALF - labels[place]
                found += bits[place] >= floor
                place += np.uint64(buckets)
    return found


@step
def _floor(bits: Array, count: int, wanted: int) -> np.int32:
    """A positive score that `wanted` reach and few more, found by halving; else the lowest.

    A count is vectorised, so a dozen cost less than one pass that moves the scores.
    """
    low, high = np.int32(1), np.int32(1)
    for position in range(count if count > wanted + FEW_MORE else 0):
        high = bits[position] if bits[position] > high else high
    for _ in range(MOST_HALVINGS if high > low else 0):
        middle, reached = np.int32(high - (high - low) // 2), np.int32(0)
        for position in range(count):
            reached = np.int32(reached + (bits[position] >= middle))
        low, high = (middle, high) if reached >= wanted else (low, middle)
        if np.uint64(reached - wanted) <= FEW_MORE:
            break
    return low


@step
def _narrow(keys: Array, count: int, wanted: int) -> int:
    """Quickselect: move the largest keys to the front, `wanted` or a few more; return how many."""
    low, high = 0, count
    while high > wanted + FEW_MORE and low < wanted:
        first, middle, last = keys[low], keys[(low + high) // 2], keys[high - 1]
        if first > last:
            first, last = last, first
        pivot = first if middle < first else last if middle > last else middle
        split = np.uint64(low)
        for position in range(np.uint64(low), np.uint64(high)):
            key = keys[position]
            keys[position] = keys[split]
            keys[split] = key
            split += np.uint64(key >= pivot)
        if np.int64(split) >= wanted:
            high = int(np.int64(split))
        else:
            low = int(np.int64(split))
    return high


@step
def _heapsort(keys: Array, count: int) -> None:
    """Largest first."""
    start, end = count // 2, count
    while end > 1:
        if start > 0:
            start -= 1
        else:
            end -= 1
            keys[0], keys[end] = keys[end], keys[0]
        parent = start
        while 2 * parent + 1 < end:
            child = 2 * parent + 1
            if child + 1 < end and keys[child + 1] < keys[child]:
                child += 1
            if keys[parent] < keys[child]:
                break
            keys[parent], keys[child] = keys[child], keys[parent]
            parent = child
