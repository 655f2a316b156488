"""Ranked lists on their way through the pipeline, one for each history."""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from alsoliked.kernels.arrays import CSR, Mask
from alsoliked.kernels.lists import Lists
from alsoliked.kernels.sparse import stacked, where


class Listing(NamedTuple):
    rows: CSR
    is_fallback: Mask | None = None
    """For each entry; None where none is."""

    @classmethod
    def empty(cls) -> "Listing":
        return cls(Lists.empty(0, 0).packed())

    def of_owners(self, owners: Mask | None) -> "Listing":
        """With every other list emptied."""
        return self if owners is None else self.where(self.rows.per_entry(owners))

    def where(self, kept: Mask) -> "Listing":
        flags = None if self.is_fallback is None else self.is_fallback[kept]
        return Listing(where(self.rows, kept), flags)


def joined(parts: Sequence[Listing]) -> Listing:
    rows = stacked([part.rows for part in parts])
    if all(part.is_fallback is None for part in parts):
        return Listing(rows)
    flags = [
        np.zeros(len(part.rows.values), bool) if part.is_fallback is None else part.is_fallback
        for part in parts
    ]
    return Listing(rows, np.concatenate(flags))
