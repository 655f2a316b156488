"""Item-kNN, alone or as a blend: recommend the items nearest to those a person likes."""

from alsoliked.models.engine import Engine
from alsoliked.models.knn.neighbour_table import NeighbourTable
from alsoliked.models.scorer import Scorer


def fit(engine: Engine) -> Scorer:
    if engine.comparison.score == "average":
        return NeighbourTable(engine.comparison, engine.data).scorer(average=True)
    return engine.similar_items
