"""Rules that act on scored candidates, before the page is cut."""

from collections.abc import Callable, Sequence

import numpy as np

from alsoliked.kernels.arranging import thin
from alsoliked.kernels.arrays import CSR, Array
from alsoliked.ranking.stages.listing import Listing, joined
from alsoliked.ranking.stages.request import NO_ITEMS, Request

# A person's taste reorders this many of an item's nearest.
LEANING_DEPTH = 50


def thinned(listing: Listing, request: Request, wanted: int, length: int) -> tuple[Listing, bool]:
    """Each list's first `wanted`, but for skipped items and a group's later variants.

    Also whether more candidates than `length` would lengthen any.
    """
    starts, items, _ = listing.rows
    groups = NO_ITEMS if request.groups is None else request.groups
    new_starts, positions = np.empty(len(starts), np.int64), np.empty(len(items), np.int64)
    rules = groups, request.max_per_group, request.listed, request.skipped
    is_short = thin(starts, items, *rules, wanted, length, new_starts, positions)
    return listing.taken(new_starts, positions[: new_starts.item(-1)]), is_short


def led_by(leaders: Sequence[Listing], listing: Listing) -> Listing:
    """Each list with the same one of every leader put first, best first, and no item twice."""
    whole, height = joined([*leaders, listing]), listing.rows.height
    (_, items, scores), is_fallback, _ = whole
    owners = whole.rows.per_entry(np.arange(whole.rows.height) % max(1, height))
    is_placed = np.arange(len(items)) < len(items) - len(listing.rows.values)
    tiers = np.zeros(len(items), bool) if is_fallback is None else is_fallback
    keys = [key * is_placed for key in (items, -scores, tiers)]
    order = np.lexsort((*keys, ~is_placed, owners))
    order = order[np.sort(np.unique((owners << 32 | items)[order], return_index=True)[1])]
    starts = np.searchsorted(owners[order], np.arange(height + 1))
    return whole._replace(is_placed=is_placed).taken(starts, order)


def leaned(listing: Listing, taste: Callable[[Array], Array]) -> Listing:
    """One list, whose first items gain up to their own score again by a person's taste for them."""
    (starts, items, scores), is_fallback, _ = listing
    count = LEANING_DEPTH
    if is_fallback is not None:
        count = min(count, len(items) - int(np.count_nonzero(is_fallback)))
    tastes = taste(items[:count])
    if not len(tastes) or not (top := tastes.item(tastes.argmax())) > 0:
        return listing
    items, scores = items.copy(), scores.copy()
    lifted = scores[:count] * (tastes / top + 1)
    order = (-lifted).argsort(kind="stable")
    items[:count], scores[:count] = items[order], lifted[order]
    return Listing(CSR(starts, items, scores), is_fallback)
