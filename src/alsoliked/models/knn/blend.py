"""A blend: item-kNN on a weighted sum of similarities."""

from alsoliked.models.engine import Engine
from alsoliked.models.scorer import Scorer


class BlendEngine(Engine):
    def fit(self) -> Scorer:
        return self.similar_items
