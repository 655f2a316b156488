"""Similar items by the catalogue alone."""

import numpy as np

from alsoliked.kernels.arrays import CSR, Array, Mask
from alsoliked.kernels.lists import Lists
from alsoliked.models.item_table import ItemTable
from alsoliked.models.knn.sums import ByContent, Sum


class ContentTable(ItemTable):
    """No table is built: every row is worked out when it is asked for, as those past one are."""

    def __init__(self, terms: CSR, threads: int | None) -> None:
        cosines = Sum([1], [ByContent(terms, int(terms.columns.max()) + 1, threads)])
        super().__init__("content", Lists.empty(terms.height, 0).packed(), 0, lambda: cosines)
        vars(self)["ceilings"] = np.ones(terms.height, np.float32)

    def similar(self, length: int, allowed: Mask | None) -> CSR:
        return self.unpruned().table(length, allowed)

    def _factors(self, queries: CSR, floors: Array) -> Array:
        return np.ones(queries.height)
