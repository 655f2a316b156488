"""Candidates that the caller chose, in the order in which a list would have them."""

import numpy as np

from alsoliked.data.histories import Histories
from alsoliked.data.weighing import REFUSED
from alsoliked.kernels.arrays import CSR, Array, Mask
from alsoliked.kernels.weighing import AGAINST
from alsoliked.ranking.stages.listing import Listing
from alsoliked.ranking.stages.pipeline import Query


def ordered(
    query: Query, history: Histories, items: Array, allowed: Mask | None, length: int
) -> Listing:
    """All of these distinct items but the refused. Those with no score follow as they came."""
    if allowed is not None:
        items = items[allowed[items]]
    is_low = None
    if np.bitwise_or.reduce(history.flags) & (REFUSED | AGAINST):
        items = items[~np.isin(items, history.items[history.flags & REFUSED > 0])]
        is_low = np.isin(items, history.items[history.flags & AGAINST > 0])
    scorer, fallback = query.scorer, query.fallback
    scores, starts = scorer.score(history, items, beyond=False), np.array([0, len(items)])
    if is_low is None and np.count_nonzero(scores) == len(items):
        order = np.lexsort((items, -scores))
        return Listing(CSR(starts, items[order], scores[order]))
    # The table's items, then those past it, then the fallback's.
    tiers = (scores == 0).astype(np.int8)
    if len(missed := np.flatnonzero(tiers)):
        scores[missed] = scorer.score(history, items[missed])
    tiers[is_fallback := scores == 0] = 2
    if fallback is not None:
        scores[is_fallback] = fallback.scores[items[is_fallback]]
    if is_low is not None:
        scores[is_low] = 0
    tiers[scores == 0] = 3
    order = np.lexsort((items * (tiers < 3), -scores, tiers))
    return Listing(CSR(starts, items[order], scores[order]), tiers[order] >= 2)
