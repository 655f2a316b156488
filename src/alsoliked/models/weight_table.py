"""Scoring from tables of learnt weights, which have either sign."""

from collections.abc import Callable

import numpy as np

from alsoliked.data.histories import Histories
from alsoliked.data.lazy import lazy
from alsoliked.kernels.arrays import CSR, Array
from alsoliked.kernels.sparse import row_sums
from alsoliked.models.item_table import ItemTable, Unpruned
from alsoliked.models.scorer import factors_below
from alsoliked.models.strengths import Strengths


class WeightTable(ItemTable):
    """Rows hold their largest weights of either sign. Past them, items go by similarity."""

    def __init__(
        self,
        source: str,
        table: CSR,
        width: int,
        neighbours: int,
        unpruned: Callable[[], Unpruned],
        strengths: Strengths,
    ) -> None:
        super().__init__(source, table, neighbours, unpruned, width=width)
        self._strengths = strengths

    def _queries(self, histories: Histories) -> CSR:
        return self._strengths.rows(histories.weighted)

    def taste(self) -> CSR:
        """What each item adds to others, with no regard to time."""
        return self.table

    @lazy
    def ceilings(self) -> Array:
        return np.asarray(self.table.sizes[: self.width] >= self.neighbours, np.float32)

    def _factors(self, queries: CSR, floors: Array) -> Array:
        # No similarity reaches 2: a cosine, plus a fraction of another.
        return factors_below(floors, 2 * row_sums(queries.with_values(np.abs(queries.values))))
