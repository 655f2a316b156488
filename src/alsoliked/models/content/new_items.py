"""A way into EASE and ALS for items that have a catalogue entry and no events."""

import numpy as np

from alsoliked.data.preferences import Preferences
from alsoliked.data.weighing import felt_but_dislikes
from alsoliked.kernels.arrays import CSR, Array, Mask
from alsoliked.kernels.products import times
from alsoliked.kernels.sparse import row_sums
from alsoliked.models.dataset import Dataset
from alsoliked.models.knn.sums import ByContent, Sum

# An item whose cosines with all others add up to this gets half weight. Otherwise one with only
# a broad category would be pushed by every long history.
BROAD = 200
NEAREST_OLD_ITEMS = 20
# In a vast catalogue each row names fewer new items, or these would be most of the table.
MOST_ENTRIES, FEWEST_IN_A_ROW = 10_000_000, 10


def with_newcomers(table: CSR, data: Dataset, weight: float, neighbours: int) -> CSR:
    """The table plus, in each row, weight x the content cosine of the nearest new items.

    EASE explains broad topics away, and for these items a topic is all there is to go on.
    """
    if (terms := data.terms) is None or not weight or not (is_new := _are_new(data)).any():
        return table
    from scipy.sparse import csr_array

    neighbours = min(neighbours, max(FEWEST_IN_A_ROW, MOST_ENTRIES // table.height))
    near = _by_content(terms, data).table(neighbours, is_new)
    totals = np.bincount(terms.columns, terms.values)
    breadths = row_sums(terms.with_values(terms.values * totals[terms.columns]))
    near = near.with_values(near.values * (weight / (1 + (breadths / BROAD) ** 2))[near.columns])
    # With starts of 64 bits, SciPy would widen the columns too.
    kind = np.int32 if len(table.values) + len(near.values) < 2**31 else np.int64
    before, added = (
        csr_array((values, columns, starts.astype(kind)), shape=(table.height,) * 2)
        for starts, columns, values in (table, near)
    )
    summed = before + added
    return CSR(
        summed.indptr.astype(np.int64), summed.indices.astype(np.int32, copy=False), summed.data
    )


def borrow_factors(factors: Array, data: Dataset) -> None:
    """Give each new item a shrunk mean of the factors of the old ones nearest in content."""
    if (terms := data.terms) is None or not (is_new := _are_new(data)).any():
        return
    new = np.flatnonzero(is_new)
    near = _by_content(terms, data).table(NEAREST_OLD_ITEMS, ~is_new, new)
    factors[new] = times(
        near.with_values(near.values / near.per_entry(1 + row_sums(near))), factors
    )


def _are_new(data: Dataset) -> Mask:
    """One dislike, which may yet be undone, leaves an item new."""
    felt, others = data.population.summed(_feelings)
    return np.asarray((felt <= 1) & (others == 0))


def _feelings(preferences: Preferences) -> list[Array]:
    both = preferences.histories.felt, felt_but_dislikes(preferences.histories)
    return [np.bincount(rows.columns, minlength=len(preferences.items)) for rows in both]


def _by_content(terms: CSR, data: Dataset) -> Sum:
    return Sum([1], [ByContent(terms, int(terms.columns.max()) + 1, data.rules.threads)])
