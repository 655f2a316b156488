"""Each item's nearest items under a measure."""

from alsoliked.data.lazy import lazy
from alsoliked.kernels.arrays import CSR
from alsoliked.models.dataset import Dataset
from alsoliked.models.item_table import ItemTable
from alsoliked.models.knn.settings import KNN, ItemKNN
from alsoliked.models.settings import neighbour_count
from alsoliked.models.similarity import Similarity


class NeighbourTable:
    def __init__(self, model: KNN, data: Dataset) -> None:
        self._model, self._data = model, data

    def scorer(self, average: bool = False) -> ItemTable:
        # With the people absent, nothing lies past the table.
        is_whole = self._data.preferences.summary.absent is not None
        neighbours = neighbour_count("all" if is_whole else self._model.neighbors)

        def build() -> CSR:
            return self._similarity().table(neighbours)

        table = self._data.keep_csr("neighbours", build)
        averaged = self._data.given.values if average else None
        return ItemTable(ItemKNN().name, table, neighbours, lambda: self.unpruned, averaged)

    def _similarity(self) -> Similarity:
        return self._data.given.between_items(self._model.resolved_measure(), self._model.shrink)

    @lazy
    def unpruned(self) -> Similarity:
        # Not kept from the fit: most lists never go past the table, and it is large.
        return self._similarity()
