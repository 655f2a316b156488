"""Broad tastes, which weights between near items miss: D^-1/2 V V' D^1/2 on the table's entries.

V holds the smoothest directions of the graph of items and people, and D the items' degrees.
"""

import numpy as np

from alsoliked.data.options import changed
from alsoliked.kernels.arrays import CSR, Array
from alsoliked.kernels.factors import paired_products
from alsoliked.kernels.spectrum import SPARE
from alsoliked.models.ease.precision import SHORT_HISTORY, method_for
from alsoliked.models.ease.settings import EASE
from alsoliked.models.population import Population

# Among fewer items, the term loses as often as it gains.
FEWEST_ITEMS = 16_384
ITEMS_PER_DIRECTION, MOST_DIRECTIONS = 64, 512
# With the term, lists do best with this much less of a discount on popular items.
DISCOUNT_GIVEN_BACK = 0.1


def with_rank_settled(model: EASE, population: Population) -> EASE:
    """The settings that `rank="auto"` stands for on this data."""
    if model.rank != "auto":
        return model
    if not (rank := _useful_rank(population)):
        return changed(model, rank=0)
    discount = max(-1, round(model.popularity_discount - DISCOUNT_GIVEN_BACK, 6))
    return changed(model, rank=rank, popularity_discount=discount)


def _useful_rank(population: Population) -> int:
    preferences = population.preferences
    # Where there is an order, the fit's time goes on learning from that.
    if len(preferences.items) < FEWEST_ITEMS or preferences.has_times or preferences.has_order:
        return 0
    likers, people, rules = population.likers, population.count, preferences.rules
    items, likes = int(np.count_nonzero(likers)), int(likers.sum())
    # Short histories show no broad tastes, and their fit is so quick that the term would dwarf it.
    if items < FEWEST_ITEMS or likes <= SHORT_HISTORY * people:
        return 0
    rank = min(items // ITEMS_PER_DIRECTION, MOST_DIRECTIONS)
    fits = 4 * (rank + SPARE) * (2 * items + people) <= rules.memory_budget * 2**20
    return rank if fits and method_for(items, people, likes, rules) == "near items" else 0


def low_rank_term(table: CSR, vectors: Array, degrees: Array, threads: int | None) -> Array:
    """Its value at each entry of the table."""
    term, roots = paired_products(table, vectors, vectors, threads), np.sqrt(degrees, dtype="f4")
    term *= roots[table.columns]
    term /= table.per_entry(roots)
    return term
