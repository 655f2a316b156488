"""The models' settings. Nothing heavy is imported here, so that `--help` is quick."""

import sys
from collections.abc import Mapping
from typing import TYPE_CHECKING, Annotated, Any, Literal

from msgspec import Meta
from msgspec.structs import force_setattr

from alsoliked.data.events import clean_type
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
Strength = Annotated[
    float,
    Meta(gt=0, le=1, description="The power of strong preferences: 1 keeps them as given."),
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


class EASE(Model, frozen=True, kw_only=True, tag="ease"):
    """Learns how much each item says about each other, given all the rest. The default."""

    neighbors: Neighbors = 300
    ridge: Annotated[
        float, Meta(ge=1e-3, le=1e9, description="EASE: how hard weights are pulled to zero.")
    ] = 100.0
    dropout: Annotated[
        float, Meta(ge=0, lt=1, description="EASE: adds to each item's ridge with its popularity.")
    ] = 0.55
    """The ridge gains dropout / (1 - dropout) x the item's sum of squares."""
    activity_discount: Annotated[
        float, Meta(ge=0, le=1, description="EASE: how much less a long history counts.")
    ] = 0.2
    """A person's row is scaled by (its length / the mean length) ** -activity_discount."""
    popularity_discount: Annotated[
        float,
        Meta(ge=-1, le=1, description="EASE: above 0 favours rarer items, below 0 popular ones."),
    ] = 0.1
    """An item's score is scaled by its popularity ** -popularity_discount."""
    history_discount: Annotated[
        float,
        Meta(ge=-1, le=1, description="EASE: how much less a popular item in a history counts."),
    ] = -0.05
    strength: Strength = 0.1
    content_weight: Annotated[
        float, Meta(ge=0, le=1e6, description="EASE: how many people a catalogue entry is worth.")
    ] = 10.0
    rank: Annotated[
        int, Meta(ge=0, le=2048, description="EASE: broad tastes in a low-rank term; 0 for none.")
    ] = 0
    rank_weight: Annotated[
        float, Meta(ge=0, le=1e3, description="EASE: the weight of the low-rank term.")
    ] = 0.3


class ALS(Model, frozen=True, kw_only=True, tag="als"):
    """Factorises preferences to rank, and ratings to predict. Any history is folded in."""

    factors: Annotated[
        int, Meta(ge=1, le=1024, description="ALS: the numbers that describe an item or a person.")
    ] = 64
    iterations: Annotated[int, Meta(ge=1, le=1000, description="ALS: rounds of fitting.")] = 15
    regularization: Annotated[
        float, Meta(ge=1e-3, le=100, description="ALS: the ridge, against the data's own noise.")
    ] = 0.5
    confidence: Annotated[
        Annotated[float, Meta(ge=0, le=1e4)] | None,
        Meta(description="ALS: what a like weighs beyond a blank. By default set from density."),
    ] = None
    strength: Strength = 0.1
    seed: Annotated[int, Meta(ge=0)] = 0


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


MODELS: dict[str, type[Model]] = {
    str(model.__struct_config__.tag): model
    for model in (EASE, ItemKNN, UserKNN, ALS, Blend, Popular)
}
DEFAULT_MODEL: type[Model] = EASE
