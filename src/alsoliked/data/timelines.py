"""Each person's events one by one, for the questions that their latest of each cannot answer."""

from typing import NamedTuple

import numpy as np

from alsoliked.kernels.arrays import Array, Mask
from alsoliked.kernels.sparse import positions_of
from alsoliked.kernels.steps import latest_steps, number_steps

_NONE, _NO_BASKETS = np.empty(0), np.empty(0, np.int32)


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


def steps_of(
    starts: Array, times: Array | None, positions: Array | None = None, baskets: Array | None = None
) -> Array:
    """For each event, how many steps its person has taken since."""
    steps = np.empty(starts[-1], np.int32)
    keys = (_NONE if key is None else key.astype(float, copy=False) for key in (times, positions))
    number_steps(starts, *keys, _NO_BASKETS if baskets is None else baskets, steps)  # type: ignore[call-arg]
    return steps


def without_gaps(starts: Array, steps: Array | None) -> Array | None:
    return None if steps is None else steps_of(starts, -steps)
