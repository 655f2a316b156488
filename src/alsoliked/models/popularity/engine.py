"""The bestseller list as a model."""

from alsoliked.models.engine import Engine
from alsoliked.models.popularity.scorer import Popularity


def fit(engine: Engine) -> Popularity:
    return Popularity(engine.data.preferences.popularity)
