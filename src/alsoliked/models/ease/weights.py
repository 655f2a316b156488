"""EASE: each item is regressed on all the others, and the largest weights make the table."""

import numpy as np

from alsoliked.data.preferences import Preferences
from alsoliked.kernels.arrays import CSR, Array, Mask, starts_of
from alsoliked.kernels.lists import Lists
from alsoliked.kernels.ranking import best_of_each
from alsoliked.kernels.sparse import row_sums, rows_with, stacked, transposed
from alsoliked.kernels.threads import in_blocks
from alsoliked.models.dataset import Dataset
from alsoliked.models.ease.low_rank import directions, low_rank_term, with_rank_settled
from alsoliked.models.ease.precision import Blocks, precision_of
from alsoliked.models.ease.settings import EASE
from alsoliked.models.knn.sums import MOST_HOLDERS_TO_VISIT
from alsoliked.models.settings import neighbour_count
from alsoliked.models.strengths import Strengths

# Less ridge than this share of an item's own sum of squares is lost in float32.
LEAST_RIDGE = 1e-3


def weights_for(model: EASE, strengths: Strengths, preferences: Preferences) -> CSR:
    """For a part of the data, without its catalogue."""
    return weights_of(model, Dataset(preferences), strengths)


def weights_of(model: EASE, data: Dataset, strengths: Strengths) -> CSR:
    """Row i holds what item i adds to others: -P[i, j] / P[j, j], for P = (X'X + ridges)^-1."""
    model = with_rank_settled(model, data.preferences)
    by_item, is_broad = _evidence(model, data, strengths)
    items = np.flatnonzero(by_item.sizes).astype(np.int32)
    if not len(items):
        return by_item
    by_item = by_item._replace(starts=starts_of(by_item.sizes[items]))
    squares = row_sums(by_item, power=2)
    roots = np.sqrt(model.ridge + squares * max(model.dropout / (1 - model.dropout), LEAST_RIDGE))
    popularity = (squares + 1) / (squares + 1).mean()
    sources, targets = popularity**-model.history_discount, popularity**-model.popularity_discount
    length = min(neighbour_count(model.neighbors), len(items))

    # With each item divided by the root of its ridge, P[i, j] = Q[i, j] / (root i x root j).
    scaled = by_item.with_values(by_item.values / by_item.per_entry(roots.astype(np.float32)))
    threads, low_rank = data.rules.threads, None
    if model.rank and model.rank_weight:
        low_rank = directions(by_item, len(is_broad), int(model.rank), threads)
    del by_item
    diagonal, table = precision_of(scaled, is_broad, roots * targets, length, data.rules)
    scales = (-roots * targets / diagonal).astype(np.float32)
    if isinstance(table, Blocks):
        table = _pruned(table, scales, length, threads)
    else:
        table.values[:] *= scales[table.columns]
    table.values[:] *= table.per_entry((sources / roots).astype(np.float32))
    if low_rank is not None:
        weights = table.per_entry((model.rank_weight * sources).astype(np.float32))
        table.values[:] += weights * low_rank_term(table, *low_rank, threads)
    if len(items) == len(data.items):
        return table
    sizes = np.zeros(len(data.items), np.int64)
    sizes[items] = table.sizes
    return CSR(starts_of(sizes), items[table.columns], table.values)


def _evidence(model: EASE, data: Dataset, strengths: Strengths) -> tuple[CSR, Mask]:
    """X turned, and which columns are broad terms. Each term counts as one more person."""
    # Weights that had learnt a dislike would keep the item from that person after its undoing.
    people = strengths.rows(data.preferences.for_tables.histories.liked)
    sizes = people.sizes
    usual = len(people.values) / max(1, int(np.count_nonzero(sizes))) or 1
    discounts = (sizes.clip(1) / usual) ** -model.activity_discount
    people.values[:] *= people.per_entry(discounts.astype(np.float32))
    people = rows_with(people, sizes > 0)
    count = people.height
    if data.terms is not None and model.content_weight:
        terms = data.terms.with_values(data.terms.values * model.content_weight**0.5)
        terms = transposed(terms, int(terms.columns.max()) + 1)
        people = stacked([people, rows_with(terms, terms.sizes > 1)])
    is_broad = (np.arange(people.height) >= count) & (people.sizes > MOST_HOLDERS_TO_VISIT)
    return transposed(people, len(data.items)), is_broad


def _pruned(blocks: Blocks, scales: Array, length: int, threads: int | None) -> CSR:
    count = len(scales)

    def work(start: int, stop: int) -> CSR:
        block = blocks.rows(start, stop)
        block *= scales
        np.fill_diagonal(block[:, start:], 0)
        if length >= count - 1:
            owners, columns = np.nonzero(block)
            starts = np.searchsorted(owners, np.arange(len(block) + 1))
            return CSR(starts, columns.astype(np.int32), block[owners, columns])
        lists = Lists.empty(len(block), length)
        best_of_each(np.abs(block), *lists)
        rows = lists.packed()
        return rows.with_values(block[rows.per_entry(np.arange(len(block))), rows.columns])

    steps = max(blocks.steps, count * min(4.0 * count, 100_000))
    return stacked(in_blocks(work, count, steps, threads, "Keeping the largest weights"))
