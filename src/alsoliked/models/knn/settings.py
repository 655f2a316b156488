"""The settings of the nearest-neighbour models."""

from collections.abc import Mapping
from typing import TYPE_CHECKING, Annotated, Any, Literal

from msgspec import Meta
from msgspec.structs import force_setattr

from alsoliked.data.events import clean_type
from alsoliked.data.options import Options
from alsoliked.errors import InputError
from alsoliked.models.settings import Model, Neighbors

if TYPE_CHECKING:
    from alsoliked.models.measures import Measure

Shrink = Annotated[
    float,
    Meta(ge=0, le=1e9, description="Similarity is multiplied by overlap / (overlap + shrink)."),
]


class UnsavedMeasure:
    """What is left of a user's own measure in a saved model."""

    def __init__(self, name: str) -> None:
        self.name = name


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

    fitted_by = "alsoliked.models.knn.item_knn:fit"


class UserKNN(KNN, frozen=True, kw_only=True, tag="user-knn"):
    """Recommends what a person's nearest people like, comparing people on request."""

    fitted_by = "alsoliked.models.knn.user_knn:Neighbourhood"


class Input(Options, frozen=True, kw_only=True):
    """One table of a blend: items compared by the people or baskets they share, or by content."""

    by: Literal["user", "basket", "content"] = "user"
    types: tuple[str, ...] | None = None
    """The types of event to count. By default all."""
    weight: Annotated[float, Meta(ge=-1e9, le=1e9)] = 1.0
    measure: Any = None
    parameters: dict[str, float] | None = None
    shrink: Annotated[float, Meta(ge=0, le=1e9)] | None = None
    """By default the blend's, and 0 for content."""
    name: str | None = None
    """What explanations call it."""

    def __post_init__(self) -> None:
        if isinstance(self.types, str):
            force_setattr(self, "types", (self.types,))
        super().__post_init__()
        if self.types is not None:
            if self.by == "content" or not self.types:
                raise InputError("types lists the events of an input by user or by basket.")
            force_setattr(self, "types", tuple(map(clean_type, self.types)))
        self.comparison(0)

    def comparison(self, shrink: float) -> ItemKNN:
        """How this input compares items, in a blend with this shrink."""
        usual = 0 if self.by == "content" else shrink
        own = usual if self.shrink is None else self.shrink
        return ItemKNN(measure=self.measure, parameters=self.parameters, shrink=own)

    @property
    def label(self) -> str:
        events = f"{', '.join(self.types or ['events'])} by {self.by}"
        return self.name or ("content" if self.by == "content" else events)


class Blend(Model, frozen=True, kw_only=True, tag="blend"):
    """Item-kNN on a weighted sum of similarities, cut to `neighbors` after the sum."""

    fitted_by = "alsoliked.models.knn.item_knn:fit"

    inputs: tuple[Input, ...] | None = None
    """By default events by user, and content where there is a catalogue."""
    neighbors: Neighbors = ItemKNN().neighbors
    shrink: Shrink = ItemKNN().shrink

    def __post_init__(self) -> None:
        if isinstance(self.inputs, list | tuple):
            inputs = [Input(**one) if isinstance(one, Mapping) else one for one in self.inputs]
            force_setattr(self, "inputs", tuple(inputs))
        super().__post_init__()
        if self.inputs is not None and not any(one.weight > 0 for one in self.inputs):
            raise InputError("A blend needs at least one input with a weight above 0.")

    def comparison(self) -> ItemKNN:
        """How people are compared: as by the heaviest input of events."""
        of_events = [one for one in self.inputs or () if one.by != "content"]
        return max(of_events, key=lambda one: one.weight, default=Input()).comparison(self.shrink)
