"""Rules that act on scored candidates, before the page is cut."""

import numpy as np

from alsoliked.kernels.arrays import CSR, Array, Mask
from alsoliked.ranking.stages.listing import Listing
from alsoliked.ranking.stages.request import Request


def apply_rules(listing: Listing, request: Request) -> Listing:
    if request.groups is not None:
        listing = listing.where(_within_quota(listing.rows, request.groups, request.max_per_group))
    return listing


def _within_quota(rows: CSR, groups: Array, most: int) -> Mask:
    """Whether each entry is among its list's first `most` of its group, or has no group."""
    group = groups[rows.columns]
    keys = rows.per_entry(np.arange(rows.height) << 32) + group
    order = np.argsort(keys, kind="stable")
    earlier = np.empty(len(keys), np.int64)
    earlier[order] = np.arange(len(keys)) - np.searchsorted(keys[order], keys[order])
    return np.asarray((earlier < most) | (group < 0))
