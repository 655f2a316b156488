"""Broad tastes, which weights between near items miss: D^-1/2 V V' D^1/2 on the table's entries.

V holds the smoothest directions of the graph of items and people, and D the items' degrees.
"""

import numpy as np

from alsoliked.data.options import changed
from alsoliked.data.preferences import Preferences
from alsoliked.kernels.arrays import CSR, Array
from alsoliked.kernels.factors import paired_products
from alsoliked.kernels.lanes import WIDTH
from alsoliked.kernels.sparse import row_sums, transposed
from alsoliked.kernels.spectrum import SPARE, leading_vectors
from alsoliked.models.ease.precision import SHORT_HISTORY, method_for
from alsoliked.models.ease.settings import EASE

# Among fewer items, the term loses as often as it gains.
FEWEST_ITEMS = 16_384
ITEMS_PER_DIRECTION, MOST_DIRECTIONS = 64, 512
# With the term, lists do best with this much less of a discount on popular items.
DISCOUNT_GIVEN_BACK = 0.1


def with_rank_settled(model: EASE, preferences: Preferences) -> EASE:
    """The settings that `rank="auto"` stands for on this data."""
    if model.rank != "auto":
        return model
    if not (rank := _useful_rank(preferences)):
        return changed(model, rank=0)
    discount = max(-1, round(model.popularity_discount - DISCOUNT_GIVEN_BACK, 6))
    return changed(model, rank=rank, popularity_discount=discount)


def _useful_rank(preferences: Preferences) -> int:
    # Where there is an order, the fit's time goes on learning from that.
    if len(preferences.items) < FEWEST_ITEMS or preferences.has_times or preferences.has_order:
        return 0
    likers, people, rules = preferences.popularity, len(preferences.users), preferences.rules
    items, likes = int(np.count_nonzero(likers)), int(likers.sum())
    # Short histories show no broad tastes, and their fit is so quick that the term would dwarf it.
    if items < FEWEST_ITEMS or likes <= SHORT_HISTORY * people:
        return 0
    rank = min(items // ITEMS_PER_DIRECTION, MOST_DIRECTIONS)
    fits = 4 * (rank + SPARE) * (2 * items + people) <= rules.memory_budget * 2**20
    return rank if fits and method_for(items, people, likes, rules) == "near items" else 0


def directions(by_item: CSR, width: int, rank: int, threads: int | None) -> tuple[Array, Array]:
    """V and the diagonal of D, from each item's people."""
    sizes = np.abs(by_item.values)
    degrees, theirs = row_sums(by_item.with_values(sizes)), np.bincount(by_item.columns, sizes)
    graph = by_item.with_values(
        by_item.values / np.sqrt(by_item.per_entry(degrees) * theirs[by_item.columns])
    )
    vectors = leading_vectors(graph, transposed(graph, width), rank, threads)
    return np.pad(vectors, [(0, 0), (0, -vectors.shape[1] % WIDTH)]), degrees


def low_rank_term(table: CSR, vectors: Array, degrees: Array, threads: int | None) -> Array:
    """Its value at each entry of the table."""
    term, roots = paired_products(table, vectors, vectors, threads), np.sqrt(degrees, dtype="f4")
    term *= roots[table.columns]
    term /= table.per_entry(roots)
    return term
