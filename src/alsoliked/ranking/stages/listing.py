"""Ranked lists on their way through the pipeline, one for each history."""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from alsoliked.kernels.arrays import CSR, Array, Mask
from alsoliked.kernels.lists import Lists
from alsoliked.kernels.sparse import positions_of, stacked


class Listing(NamedTuple):
    rows: CSR
    is_fallback: Mask | None = None
    """For each entry; None where none is."""
    is_placed: Mask | None = None
    """Likewise, whether it was put ahead of the rest."""

    @classmethod
    def empty(cls) -> "Listing":
        return cls(Lists.empty(0, 0).packed())

    def of_owners(self, owners: Mask | None) -> "Listing":
        """With every other list emptied."""
        return self if owners is None else self.where(self.rows.per_entry(owners))

    def where(self, kept: Mask) -> "Listing":
        (positions,) = kept.nonzero()
        return self.taken(positions.searchsorted(self.rows.starts), positions)

    def span(self, start: int, stop: int) -> "Listing":
        """Those ranks of a single list."""
        count = len(self.rows.values[start:stop])
        return self.taken(np.array([0, count]), slice(start, stop))

    def with_lists(self, rows: Array, others: "Listing") -> "Listing":
        """With the others' lists in the place of these."""
        whole, order = joined([self, others]), np.arange(self.rows.height)
        order[rows] = self.rows.height + np.arange(len(rows))
        return whole.taken(*positions_of(whole.rows.starts, order))

    def taken(self, starts: Array, positions: Array | slice) -> "Listing":
        """The entries at these positions, as lists with these starts."""
        (_, items, scores), is_fallback, is_placed = self
        return Listing(
            CSR(starts, items[positions], scores[positions]),
            None if is_fallback is None else is_fallback[positions],
            None if is_placed is None else is_placed[positions],
        )


def joined(parts: Sequence[Listing]) -> Listing:
    rows = stacked([part.rows for part in parts])
    if all(part.is_fallback is None for part in parts):
        return Listing(rows)
    flags = [
        np.zeros(len(part.rows.values), bool) if part.is_fallback is None else part.is_fallback
        for part in parts
    ]
    return Listing(rows, np.concatenate(flags))
