"""EASE: each item is regressed on all the others, and the largest weights make the table."""

from typing import cast

import numpy as np

from alsoliked.kernels.arrays import Rows
from alsoliked.kernels.lists import Lists
from alsoliked.kernels.ranking import best_of_each
from alsoliked.kernels.sparse import row_sums, stacked, transposed
from alsoliked.kernels.threads import in_blocks
from alsoliked.models.dataset import Dataset
from alsoliked.models.engine import Engine
from alsoliked.models.item_table import ItemTable
from alsoliked.models.precision import precision_of
from alsoliked.models.scorer import Scorer
from alsoliked.models.settings import EASE, neighbour_count


class EASEEngine(Engine):
    def fit(self) -> Scorer:
        model, data = cast(EASE, self.model), self.data
        table = data.keep_rows("ease", lambda: weights_of(model, data))
        return ItemTable(model.name, table, 2**62, lambda: self.similar_items.unpruned())


def weights_of(model: EASE, data: Dataset) -> Rows:
    by_user = data.preferences.for_tables.profiles.felt
    values = np.sign(by_user.values) * np.abs(by_user.values) ** model.strength
    sizes = by_user.sizes.clip(1)
    values *= by_user.per_entry(
        (sizes / sizes.mean()) ** -model.activity_discount / np.abs(values).mean()
    )
    by_item = transposed(by_user.with_values(values), len(data.items))
    squares = row_sums(by_item, power=2)
    roots = np.sqrt(model.ridge + squares * model.dropout / (1 - model.dropout))
    by_item = by_item.with_values(by_item.values / by_item.per_entry(roots))
    precision = precision_of(by_item, by_user.height, data.rules)
    counts = by_item.sizes.clip(1)
    sources = (counts**-model.history_discount / roots).astype(np.float32)
    targets = (-roots * counts**-model.popularity_discount / precision.diagonal).astype(np.float32)
    length = min(neighbour_count(model.neighbors), by_item.height)

    def work(start: int, stop: int) -> Rows:
        block = precision.block(start, stop)
        block *= targets
        block[np.arange(stop - start), np.arange(start, stop)] = 0
        lists = Lists.empty(stop - start, length)
        best_of_each(np.abs(block), *lists)
        rows = lists.packed()
        owners = rows.per_entry(np.arange(stop - start))
        return rows.with_values(block[owners, rows.columns] * sources[start + owners])

    steps = by_item.height**2 * 4
    return stacked(in_blocks(work, by_item.height, steps, data.rules.threads, "Pruning"))
