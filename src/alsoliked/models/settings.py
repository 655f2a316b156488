"""The models' settings. Nothing heavy is imported here, so that `--help` is quick."""

import sys
from typing import TYPE_CHECKING, Annotated, Any, Literal

from msgspec import Meta

from alsoliked.data.options import Options
from alsoliked.errors import InputError

if TYPE_CHECKING:
    from alsoliked.models.measures import Measure

Neighbors = Annotated[
    Annotated[int, Meta(ge=1)] | Literal["all"] | None,
    Meta(description='Neighbours kept for each item or person: a number, or "all".'),
]
Shrink = Annotated[
    float,
    Meta(ge=0, le=1e9, description="Similarity is multiplied by overlap / (overlap + shrink)."),
]


def neighbour_count(neighbors: Neighbors) -> int:
    return neighbors if isinstance(neighbors, int) else sys.maxsize


class UnsavedMeasure:
    """What is left of a user's own measure in a saved model."""

    def __init__(self, name: str) -> None:
        self.name = name


class Model(Options, frozen=True, kw_only=True, tag_field="name"):
    @property
    def name(self) -> str:
        return str(self.__struct_config__.tag)


class KNN(Model, frozen=True, kw_only=True):
    measure: Annotated[
        Any,
        Meta(description="How to compare, such as cosine, jaccard, pearson or bm25."),
    ] = None
    """A name or a function. By default the cosine of preferences."""
    parameters: Annotated[
        dict[str, float] | None, Meta(description="A parameter of the measure, as NAME=VALUE.")
    ] = None
    neighbors: Neighbors = 100
    shrink: Shrink = 5.0
    score: Annotated[
        Literal["sum", "average"],
        Meta(description="Rank by summed similarity, or by the weighted average rating."),
    ] = "sum"
    center: Annotated[
        Literal["none", "mean", "baseline"] | None,
        Meta(description="What ratings are predicted around. Baselines, or none with average."),
    ] = None

    def __post_init__(self) -> None:
        super().__post_init__()
        if isinstance(self.measure, UnsavedMeasure):
            return
        if self.measure is not None or self.parameters:
            self.resolved_measure()

    def resolved_measure(self) -> "Measure":
        from alsoliked.models.measures import resolve

        if isinstance(self.measure, UnsavedMeasure):
            raise InputError(
                f"This answer needs the measure {self.measure.name}, and a saved model holds no "
                f"code. Pass it in: alsoliked.load(path, measure={self.measure.name})."
            )
        return resolve(self.measure, self.parameters)


class ItemKNN(KNN, frozen=True, kw_only=True, tag="item-knn"):
    """Recommends the items nearest to those a person likes, from a precomputed table."""


class UserKNN(KNN, frozen=True, kw_only=True, tag="user-knn"):
    """Recommends what a person's nearest people like, comparing people on request."""


class Popular(Model, frozen=True, kw_only=True, tag="popular"):
    """Recommends what the most people like."""


MODELS: dict[str, type[Model]] = {
    str(model.__struct_config__.tag): model for model in (ItemKNN, UserKNN, Popular)
}
DEFAULT_MODEL: type[Model] = ItemKNN
