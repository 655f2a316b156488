"""Each person's events one by one, for the questions that their latest of each cannot answer."""

from typing import NamedTuple

import numpy as np

from alsoliked.kernels.arrays import Array, Mask
from alsoliked.kernels.sparse import positions_of
from alsoliked.kernels.steps import latest_steps


class Timelines(NamedTuple):
    """Person r has the events from `starts[r]` to `starts[r + 1]`, in ascending item order."""

    names: tuple[str, ...]
    """Of the types."""
    starts: Array
    items: Array
    is_had: Mask
    """Whether it was bought, played or the like, and not just looked at or sent back."""
    types: Array | None
    """None where all have the first."""
    ages: Array | None
    steps: Array | None
    """These two are as in `Histories`, but every event's step counts."""

    @property
    def pair_starts(self) -> Array:
        """Where the events of each entry of the histories start, and where the last ends."""
        is_first = np.r_[np.diff(self.items, prepend=-1) != 0, True]
        is_first[self.starts] = True
        return np.flatnonzero(is_first)

    def latest_steps(self) -> Array | None:
        """The steps of the histories."""
        if self.steps is None:
            return None
        taken, latest = np.empty((2, len(self.items) + 1), np.int32)
        return latest[: latest_steps(self.starts, self.items, self.steps, taken, latest)]

    def take(self, people: Array) -> "Timelines":
        return self._events(*positions_of(self.starts, people))

    def part(self, start: int, stop: int) -> "Timelines":
        starts = self.starts[start : stop + 1]
        return self._events(starts - starts[0], slice(starts[0], starts[-1]))

    def where(self, kept: Mask) -> "Timelines":
        positions = np.flatnonzero(kept)
        some = self._events(np.searchsorted(positions, self.starts), positions)
        return some._replace(steps=without_gaps(some.starts, some.steps))

    def _events(self, starts: Array, chosen: Array | slice) -> "Timelines":
        items, is_had = self.items[chosen], self.is_had[chosen]
        rest = (None if column is None else column[chosen] for column in self[4:])
        return Timelines(self.names, starts, items, is_had, *rest)


def without_gaps(starts: Array, steps: Array | None) -> Array | None:
    """The same order, once some entries are gone."""
    if steps is None:
        return None
    each, closed = np.arange(len(steps), dtype=np.int32), np.empty_like(steps)
    latest_steps(starts, each, steps, np.empty(steps.max(initial=0) + 1, np.int32), closed)
    return closed
