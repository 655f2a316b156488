"""Also liked, for you and people to follow, with reasons.

rec = alsoliked.fit("ratings.csv")
rec.recommend("John")
"""

import importlib
from typing import TYPE_CHECKING, Any

from alsoliked import forks as forks  # It has to see every fork.

if TYPE_CHECKING:
    from alsoliked.errors import AlsolikedError as AlsolikedError
    from alsoliked.errors import InputError as InputError
    from alsoliked.errors import ModelFileError as ModelFileError
    from alsoliked.errors import UnknownIdError as UnknownIdError
    from alsoliked.evaluation.evaluating import evaluate as evaluate
    from alsoliked.evaluation.tuning import tune as tune
    from alsoliked.live.store import Store as Store
    from alsoliked.live.store import connect as connect
    from alsoliked.models.als.settings import ALS as ALS
    from alsoliked.models.ease.settings import EASE as EASE
    from alsoliked.models.knn.settings import Blend as Blend
    from alsoliked.models.knn.settings import Input as Input
    from alsoliked.models.knn.settings import ItemKNN as ItemKNN
    from alsoliked.models.knn.settings import UserKNN as UserKNN
    from alsoliked.models.popularity.settings import Popular as Popular
    from alsoliked.models.settings import Model as Model
    from alsoliked.publishing.lists import publish as publish
    from alsoliked.ranking.fitting import fit as fit
    from alsoliked.ranking.fitting import load as load
    from alsoliked.ranking.recommender import Recommender as Recommender
    from alsoliked.ranking.results import Page as Page
    from alsoliked.ranking.results import Reason as Reason
    from alsoliked.ranking.results import Result as Result
    from alsoliked.ranking.shelves.shelf import Shelf as Shelf

__version__ = "0.1.0"

# Imported on first use, so that `import alsoliked` costs nothing.
_HOMES = {
    "AlsolikedError": "errors",
    "InputError": "errors",
    "ModelFileError": "errors",
    "UnknownIdError": "errors",
    "ItemKNN": "models.knn.settings",
    "Popular": "models.popularity.settings",
    "UserKNN": "models.knn.settings",
    "ALS": "models.als.settings",
    "Blend": "models.knn.settings",
    "EASE": "models.ease.settings",
    "Input": "models.knn.settings",
    "Model": "models.settings",
    "evaluate": "evaluation.evaluating",
    "tune": "evaluation.tuning",
    "connect": "live.store",
    "Store": "live.store",
    "publish": "publishing.lists",
    "fit": "ranking.fitting",
    "load": "ranking.fitting",
    "Recommender": "ranking.recommender",
    "Page": "ranking.results",
    "Shelf": "ranking.shelves.shelf",
    "Reason": "ranking.results",
    "Result": "ranking.results",
}

if not TYPE_CHECKING:
    __all__ = sorted(_HOMES)

    def __getattr__(name: str) -> Any:
        if name not in _HOMES:
            raise AttributeError(f"module 'alsoliked' has no attribute {name!r}")
        value = globals()[name] = getattr(
            importlib.import_module(f"alsoliked.{_HOMES[name]}"), name
        )
        return value

    def __dir__() -> list[str]:
        return __all__
