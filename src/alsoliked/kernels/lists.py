"""Ranked lists in bulk: topping them up, and thinning them by group."""

from typing import NamedTuple

import numpy as np

from alsoliked.kernels.arrays import Array, Rows, starts_of
from alsoliked.kernels.jit import kernel


class Lists(NamedTuple):
    """List r is the first `counts[r]` of `labels[r]` and `scores[r]`, best first."""

    labels: Array
    scores: Array
    counts: Array

    @classmethod
    def empty(cls, count: int, length: int) -> "Lists":
        shape = (count, length)
        return cls(np.empty(shape, np.int32), np.empty(shape, np.float32), np.zeros(count, np.int32))

    @classmethod
    def of(cls, rows: Rows, length: int) -> "Lists":
        """The first `length` entries of each row."""
        lists = cls.empty(rows.height, length)
        lists.counts[:] = np.minimum(rows.sizes, length)
        filled = lists.filled
        positions = (rows.starts[:-1, None] + np.arange(length))[filled]
        lists.labels[filled], lists.scores[filled] = rows.columns[positions], rows.values[positions]
        return lists

    @property
    def filled(self) -> Array:
        return np.asarray(np.arange(self.labels.shape[1], dtype=np.int32) < self.counts[:, None])

    def part(self, start: int, stop: int) -> "Lists":
        return Lists(self.labels[start:stop], self.scores[start:stop], self.counts[start:stop])

    def packed(self) -> Rows:
        starts = starts_of(self.counts)
        if starts[-1] == self.labels.size:
            return Rows(starts, self.labels.reshape(-1), self.scores.reshape(-1))
        filled = self.filled
        return Rows(starts, self.labels[filled], self.scores[filled])


@kernel
def top_up(
    lists: Lists,
    order: Array,
    scores: Array,
    own_starts: Array,
    own_items: Array,
    own_flags: Array,
    barred_flags: int,
    is_taken: Array,
) -> None:
    """Fill short lists from `order`, but for items they hold and own items with a barred flag.

    `is_taken` is zeroed room for a number an item.
    """
    length = lists.labels.shape[1]
    for row in range(len(lists.counts)):
        count, mark = lists.counts[row], row + 1
        if count == length:
            continue
        for place in range(count):
            is_taken[lists.labels[row, place]] = mark
        for entry in range(own_starts[row], own_starts[row + 1]):
            if own_flags[entry] & barred_flags:
                is_taken[own_items[entry]] = mark
        for item in order:
            if is_taken[item] != mark:
                lists.labels[row, count], lists.scores[row, count] = item, scores[item]
                count += 1
                if count == length:
                    break
        lists.counts[row] = count


@kernel
def thin(lists: Lists, leading: Array, groups: Array, most: int, tallies: Array) -> None:
    """Keep at most `most` of each group (-1 is none), and count anew how many `leading` are left.

    `tallies` is zeroed room for a number a group.
    """
    for row in range(len(lists.counts)):
        kept = kept_leading = 0
        for place in range(lists.counts[row]):
            item = lists.labels[row, place]
            if groups[item] >= 0:
                if tallies[groups[item]] == most:
                    continue
                tallies[groups[item]] += 1
            lists.labels[row, kept], lists.scores[row, kept] = item, lists.scores[row, place]
            kept += 1
            kept_leading += place < leading[row]
        lists.counts[row], leading[row] = kept, kept_leading
        for place in range(kept):
            tallies[groups[lists.labels[row, place]]] = 0
