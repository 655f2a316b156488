"""EASE: each item is regressed on all the others, and the largest weights make the table."""

import numpy as np

from alsoliked.data.preferences import Preferences
from alsoliked.kernels.arrays import CSR, Array, starts_of
from alsoliked.kernels.lists import Lists
from alsoliked.kernels.sparse import by_rows, rows_with, stacked, transposed
from alsoliked.kernels.threads import in_blocks
from alsoliked.models.dataset import Dataset
from alsoliked.models.ease.evidence import Weighting
from alsoliked.models.ease.low_rank import low_rank_term, with_rank_settled
from alsoliked.models.ease.precision import Blocks, largest_in
from alsoliked.models.ease.settings import EASE
from alsoliked.models.settings import neighbour_count
from alsoliked.models.strengths import Strengths

# Less ridge than this share of an item's own sum of squares is lost in float32.
LEAST_RIDGE = 1e-3


def weights_for(model: EASE, strengths: Strengths, preferences: Preferences) -> CSR:
    """For a part of the data, without its catalogue."""
    return weights_of(model, Dataset(preferences), strengths)


def weights_of(model: EASE, data: Dataset, strengths: Strengths) -> CSR:
    """Row i holds what item i adds to others: -P[i, j] / P[j, j], for P = (X'X + ridges)^-1."""
    model = with_rank_settled(model, data.population)
    weighting = Weighting(strengths.rows, model.activity_discount)
    evidence = data.population.evidence(weighting, terms := _terms(model, data))
    items, squares = evidence.items, evidence.squares
    if not len(items):
        return Lists.empty(len(data.items), 0).packed()
    roots = np.sqrt(model.ridge + squares * max(model.dropout / (1 - model.dropout), LEAST_RIDGE))
    popularity = (squares + 1) / (squares + 1).mean()
    sources, targets = popularity**-model.history_discount, popularity**-model.popularity_discount
    length = min(neighbour_count(model.neighbors), len(items))

    # With each item divided by the root of its ridge, P[i, j] = Q[i, j] / (root i x root j).
    threads, rank = data.rules.threads, int(model.rank) if model.rank_weight else 0
    # Terms tie rare items together, and are most of what is known of them.
    exact_share = 1 if terms.height else model.exact_share
    (diagonal, table), low_rank = evidence.solved(roots, roots * targets, length, rank, exact_share)
    del evidence
    scales = (-roots * targets / diagonal).astype(np.float32)
    if isinstance(table, Blocks):
        table = _pruned(table, scales, length, threads)
    else:
        table.values[:] *= scales[table.columns]
    by_rows(np.multiply, table, sources / roots)
    if low_rank is not None:
        weights = table.per_entry((model.rank_weight * sources).astype(np.float32))
        table.values[:] += weights * low_rank_term(table, *low_rank, threads)
    if len(items) == len(data.items):
        return table
    sizes = np.zeros(len(data.items), np.int64)
    sizes[items] = table.sizes
    return CSR(starts_of(sizes), items[table.columns], table.values)


def _terms(model: EASE, data: Dataset) -> CSR:
    """Each term counts as one more person."""
    if data.terms is None or not model.content_weight:
        return Lists.empty(0, 0).packed()
    terms = data.terms.with_values(data.terms.values * model.content_weight**0.5)
    terms = transposed(terms, int(terms.columns.max()) + 1)
    return rows_with(terms, terms.sizes > 1)


def _pruned(blocks: Blocks, scales: Array, length: int, threads: int | None) -> CSR:
    count = len(scales)
    order = (np.arange(count) if blocks.order is None else blocks.order).astype(np.int32)
    scales, places = scales[order], order.argsort()

    def work(start: int, stop: int) -> CSR:
        block = blocks.rows(start, stop)
        block *= scales
        block[np.arange(stop - start), places[start:stop]] = 0
        if length >= count - 1:
            owners, columns = np.nonzero(block)
            starts = np.searchsorted(owners, np.arange(len(block) + 1))
            return CSR(starts, order[columns], block[owners, columns])
        rows = largest_in(block, length)
        return rows._replace(columns=order[rows.columns])

    steps = max(blocks.steps, count * min(4.0 * count, 100_000))
    return stacked(in_blocks(work, count, steps, threads, "Keeping the largest weights"))
