"""The models that come with alsoliked, by name."""

from alsoliked.models.als.settings import ALS
from alsoliked.models.ease.settings import EASE
from alsoliked.models.knn.settings import Blend, ItemKNN, UserKNN
from alsoliked.models.popularity.settings import Popular
from alsoliked.models.settings import Model

MODELS: dict[str, type[Model]] = {
    str(model.__struct_config__.tag): model
    for model in (EASE, ItemKNN, UserKNN, ALS, Blend, Popular)
}
DEFAULT_MODEL: type[Model] = EASE
# What it has when no model is named. A named one means the same whatever the times.
DEFAULT_SETTINGS = {"learn_time": True, "rank": "auto"}


def model_named(name: str) -> type[Model] | None:
    """One of ours, or else the latest subclass of `Model` that the program has defined."""
    own = {model.__struct_config__.tag: model for model in Model.__subclasses__()}
    return MODELS.get(name) or own.get(name)
