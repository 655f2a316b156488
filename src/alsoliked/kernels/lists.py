"""Ranked lists in bulk, and topping them up."""

from typing import NamedTuple

import numpy as np

from alsoliked.kernels.arrays import CSR, Array, starts_of
from alsoliked.kernels.jit import kernel

_INT32, _FLOAT32 = np.dtype(np.int32), np.dtype(np.float32)


class Lists(NamedTuple):
    """List r is the first `counts[r]` of `labels[r]` and `scores[r]`, best first."""

    labels: Array
    scores: Array
    counts: Array

    @classmethod
    def empty(cls, count: int, length: int) -> "Lists":
        shape = (count, length)
        labels, scores = np.empty(shape, _INT32), np.empty(shape, _FLOAT32)
        return tuple.__new__(cls, (labels, scores, np.zeros(count, _INT32)))

    @property
    def are_full(self) -> bool:
        counts, length = self.counts, self.labels.shape[1]
        return bool(counts.item() == length if len(counts) == 1 else (counts == length).all())

    def extend(self, rows: Array, more: "Lists") -> None:
        """Add each list of `more` to the one in that place of `rows`, as far as there is room."""
        _extend(*self, rows, *more)

    def packed(self) -> CSR:
        if len(self.counts) == 1:
            count = self.counts.item()
            return CSR(np.array([0, count]), self.labels[0, :count], self.scores[0, :count])
        starts = starts_of(self.counts)
        if starts[-1] == self.labels.size:
            return CSR(starts, self.labels.reshape(-1), self.scores.reshape(-1))
        filled = np.arange(self.labels.shape[1], dtype=np.int32) < self.counts[:, None]
        return CSR(starts, self.labels[filled], self.scores[filled])


@kernel
def _extend(
    labels: Array,
    scores: Array,
    counts: Array,
    rows: Array,
    more_labels: Array,
    more_scores: Array,
    more_counts: Array,
) -> None:
    for place, row in enumerate(rows):
        for rank in range(min(more_counts[place], labels.shape[1] - counts[row])):
            labels[row, counts[row]] = more_labels[place, rank]
            scores[row, counts[row]] = more_scores[place, rank]
            counts[row] += 1


@kernel
def top_up(
    lists: Lists,
    order: Array,
    scores: Array,
    allowed: Array,
    own_starts: Array,
    own_items: Array,
    own_flags: Array,
    barred_flags: int,
    is_taken: Array,
) -> None:
    """Fill short lists from `order`, but for items they hold and own items with a barred flag.

    An empty `allowed` allows all. `is_taken` is a row of False, and is left so.
    """
    length = lists.labels.shape[1]
    for row in range(len(lists.counts)):
        count = lists.counts[row]
        if count == length:
            continue
        for place in range(count):
            is_taken[lists.labels[row, place]] = True
        for entry in range(own_starts[row], own_starts[row + 1]):
            if own_flags[entry] & barred_flags:
                is_taken[own_items[entry]] = True
        for item in order:
            if (not len(allowed) or allowed[item]) and not is_taken[item]:
                lists.labels[row, count], lists.scores[row, count] = item, scores[item]
                count += 1
                if count == length:
                    break
        for place in range(lists.counts[row]):
            is_taken[lists.labels[row, place]] = False
        for entry in range(own_starts[row], own_starts[row + 1]):
            is_taken[own_items[entry]] = False
        lists.counts[row] = count
