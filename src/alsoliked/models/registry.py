"""The models that come with alsoliked, by name."""

from pkgutil import resolve_name

from alsoliked.models.settings import Model

_SETTINGS = [
    "ease.settings:EASE",
    "knn.settings:ItemKNN",
    "knn.settings:UserKNN",
    "als.settings:ALS",
    "knn.settings:Blend",
    "popularity.settings:Popular",
]
MODELS: dict[str, type[Model]] = {
    model.__struct_config__.tag: model
    for model in (resolve_name(f"alsoliked.models.{path}") for path in _SETTINGS)
}
DEFAULT_MODEL = MODELS["ease"]
# What it has when no model is named. A named one means the same whatever the times.
DEFAULT_SETTINGS = {"learn_time": True, "rank": "auto", "exact_share": 0.9}


def model_named(name: str) -> type[Model] | None:
    """One of ours, or else the latest subclass of `Model` that the program has defined."""
    own = {model.__struct_config__.tag: model for model in Model.__subclasses__()}
    return MODELS.get(name) or own.get(name)
