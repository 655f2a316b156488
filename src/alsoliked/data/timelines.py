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
        first = self.starts.item(start)
        return self._events(
            self.starts[start : stop + 1] - first, slice(first, self.starts.item(stop))
        )

    def where(self, kept: Mask) -> "Timelines":
        positions = np.flatnonzero(kept)
        some = self._events(np.searchsorted(positions, self.starts), positions)
        return some._replace(steps=without_gaps(some.starts, some.steps))

    def _events(self, starts: Array, chosen: Array | slice) -> "Timelines":
        names, _, items, is_had, types, ages, steps = self
        return Timelines(
            names,
            starts,
            items[chosen],
            is_had[chosen],
            None if types is None else types[chosen],
            None if ages is None else ages[chosen],
            None if steps is None else steps[chosen],
        )


def without_gaps(starts: Array, steps: Array | None) -> Array | None:
    """The same order, once some entries are gone."""
    if steps is None:
        return None
    each, closed = np.arange(len(steps), dtype=np.int32), np.empty_like(steps)
    latest_steps(starts, each, steps, np.empty(steps.max(initial=0) + 1, np.int32), closed)
    return closed
