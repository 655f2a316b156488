"""Item-kNN: recommend the items nearest to those a person likes."""

from alsoliked.models.engine import Engine
from alsoliked.models.knn.neighbour_table import NeighbourTable
from alsoliked.models.scorer import Scorer


class ItemKNNEngine(Engine):
    def fit(self) -> Scorer:
        if self.comparison.score == "average":
            return NeighbourTable(self.comparison, self.data).scorer(average=True)
        return self.similar_items
