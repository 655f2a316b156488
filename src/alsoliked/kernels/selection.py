"""Picking the k best scores, without the mispredicted branches of a heap.

Positive floats order as their bits do, so scores are handled as int32. A key packs a score above
its inverted label: keys are distinct, and the larger one wins a tie for the smaller label.
"""

import numpy as np

from alsoliked.kernels.arrays import Array
from alsoliked.kernels.jit import step
from alsoliked.kernels.lanes import (
    WIDTH,
    larger,
    load,
    lowest_bit,
    mask_of,
    spread_int32,
    spread_int64,
    store,
    total,
)
from alsoliked.kernels.views import viewed

LOW_HALF = 0xFFFFFFFF
# Counting the keys above each key is quadratic but vectorised, and beats a sort up to here.
MOST_TO_SORT_BY_COUNTING = 96
SPARE = MOST_TO_SORT_BY_COUNTING + 4 * WIDTH
# As differences of bits: a factor of 16, and 0.4%.
LONGEST_STRIDE, NEAR_ENOUGH = 1 << 25, 1 << 15


def key_buffer(count: int) -> Array:
    """Working space for `keep_best` over as many as `count` scores."""
    return np.empty(count + count // 32 + SPARE, np.int64)


@step
def keep_best(
    bits: Array, labels: Array, count: int, keys: Array, best_labels: Array, best_bits: Array
) -> int:
    """Write the best positive scores of the first `count`, in order; return how many there are.

    The length of `best_labels` says how many are wanted.
    """
    wanted = len(best_labels)
    below = _below_the_best(bits, count, wanted, viewed(keys, np.int32))
    found = _keys_above(below, bits, labels, count, keys)
    kept, ranks, ordered = found if found < wanted else wanted, keys[found:], keys[found + WIDTH :]
    # Quicksort, as far as is wanted. A part that waits has its end noted where its labels will go.
    # Not the literal 0, for which a step would be compiled once more.
    low, high, most = (
        found - found,
        found,
        MOST_TO_SORT_BY_COUNTING if wanted > WIDTH else 2 * WIDTH,
    )
    while low < kept:
        if high - low > most:
            split = _partition(keys, low, high)
            if split < kept:
                best_labels[split] = high
            high = split
            continue
        for first in range(low, high, WIDTH):
            own, above = load(keys, first), spread_int64(0)
            for other in range(np.uint64(low), np.uint64(high)):
                above = above - (spread_int64(keys[other]) > own)
            store(ranks, 0, above)
            for lane in range(WIDTH if first + WIDTH < high else high - first):
                ordered[np.uint64(ranks[lane])] = keys[np.uint64(first + lane)]
        labels_here, bits_here = best_labels[low:high], best_bits[low:high]
        for rank in range(len(labels_here)):
            labels_here[rank] = LOW_HALF - (ordered[rank] & LOW_HALF)
            bits_here[rank] = ordered[rank] >> 32
        low, high = high, best_labels[high] if high < kept else high
    return kept


@step
def _below_the_best(bits: Array, count: int, wanted: int, tops: Array) -> int:
    """A score that `wanted` others pass and few more, or else 0.

    The scores are dealt into buckets. If k buckets pass a score, so do k scores, and counting
    those is vectorised: a dozen counts cost less than one pass that moves the scores.
    """
    whole, buckets = count & -4 * WIDTH, (4 * wanted | 4 * WIDTH - 1) + 1
    buckets = buckets if buckets < whole else whole
    if buckets <= wanted:
        return 0
    highest = spread_int32(0)
    for first in range(0, buckets, 4 * WIDTH):
        a = b = c = d = spread_int32(0)
        for at in range(first, whole, buckets):
            a, b = larger(a, load(bits, at)), larger(b, load(bits, at + WIDTH))
            c, d = larger(c, load(bits, at + 2 * WIDTH)), larger(d, load(bits, at + 3 * WIDTH))
        store(tops, first, a)
        store(tops, first + WIDTH, b)
        store(tops, first + 2 * WIDTH, c)
        store(tops, first + 3 * WIDTH, d)
        highest = larger(highest, larger(larger(a, b), larger(c, d)))
    store(tops, buckets, highest)
    low = high = 0
    for lane in range(WIDTH):
        high = tops[buckets + lane] if tops[buckets + lane] > high else high
    while high - low > NEAR_ENOUGH:
        middle = high - LONGEST_STRIDE if high - low > 2 * LONGEST_STRIDE else (low + high) >> 1
        bar, passes = spread_int32(middle), spread_int32(0)
        for at in range(0, buckets, WIDTH):
            passes = passes - (load(tops, at) > bar)
        passed = total(passes)
        low, high = (middle, high) if passed >= wanted else (low, middle)
        if np.uint64(passed - wanted) <= np.uint64(2 + (wanted >> 5)):
            break
    return low


@step
def _keys_above(below: int, bits: Array, labels: Array, count: int, keys: Array) -> int:
    """Make a key of each score above `below`; return how many."""
    # A word holds where a run of 32 scores starts, and a bit for each that is wanted.
    words, bar, whole = keys[count + 1 :], spread_int32(below), count & -2 * WIDTH
    found = pending = np.uint64(0)
    for run in range(0, whole, 2 * WIDTH):
        mask = mask_of(load(bits, run) > bar) | mask_of(load(bits, run + WIDTH) > bar) << WIDTH
        words[pending] = run << 32 | mask
        pending += np.uint64(mask != 0)
    # One bit of every word at a time, so that no branch depends on a word.
    while pending:
        left = np.uint64(0)
        for place in range(pending):
            word = words[place]
            at = np.uint64((word >> 32) + lowest_bit(word))
            keys[found + place] = (np.int64(bits[at]) << 32) + LOW_HALF - labels[at]
            words[left] = word & word - 1
            left += np.uint64(word & word - 1 & LOW_HALF != 0)
        found, pending = found + pending, left
    for last in range(np.uint64(whole), np.uint64(count)):
        keys[found] = (np.int64(bits[last]) << 32) + LOW_HALF - labels[last]
        found += np.uint64(bits[last] > below)
    return np.int64(found)  # type: ignore[return-value]


@step
def _partition(keys: Array, low: int, high: int) -> int:
    """Move the larger keys to the front, and say where the others start. Neither part is empty."""
    first, middle, last = keys[low], keys[(low + high) >> 1], keys[high - 1]
    if first > last:
        first, last = last, first
    pivot = first if middle < first else last if middle > last else middle
    split = np.uint64(low)
    for position in range(np.uint64(low), np.uint64(high)):
        key = keys[position]
        keys[position] = keys[split]
        keys[split] = key
        split += np.uint64(key >= pivot)
    return np.int64(split)  # type: ignore[return-value]
