"""Trading score for items unlike those already listed."""

from typing import NamedTuple

import numpy as np

from alsoliked.kernels.arranging import vary
from alsoliked.kernels.arrays import CSR
from alsoliked.kernels.lists import Lists
from alsoliked.ranking.snapshot import Snapshot
from alsoliked.ranking.stages.listing import Listing

_NO_TERMS = Lists.empty(0, 0).packed()


class Variety(NamedTuple):
    diversity: float
    near: CSR
    """Each item's nearest, by who likes them."""
    terms: CSR

    @classmethod
    def of(cls, snapshot: Snapshot, diversity: float) -> "Variety":
        near, terms = snapshot.likeness
        return cls(diversity, near, terms or _NO_TERMS)

    def applied(self, listing: Listing, wanted: int) -> Listing:
        """With the first `wanted` of each list chosen afresh. They need `WINDOW` more behind."""
        rows, count = listing.rows, len(listing.rows.values)
        tiers = np.zeros(count, np.uint8)
        if listing.is_fallback is not None:
            tiers[listing.is_fallback] = 1
        if listing.is_placed is not None:
            tiers[listing.is_placed] += 2
        order = np.arange(count)
        vary(*rows, tiers, self.diversity, wanted, *self.near, *self.terms, order)
        return listing.taken(rows.starts, order)
