"""The settings of EASE."""

from typing import Annotated, Literal

from msgspec import Meta

from alsoliked.models.settings import Model, Neighbors, Strength


class EASE(Model, frozen=True, kw_only=True, tag="ease"):
    """Learns how much each item says about each other, given all the rest. The default."""

    fitted_by = "alsoliked.models.ease.engine:fit"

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
    learn_time: Annotated[
        bool,
        Meta(description="EASE: weigh recent steps and rising items. On if no model is named."),
    ] = False
    strength: Strength = 0.1
    content_weight: Annotated[
        float, Meta(ge=0, le=1e6, description="EASE: how many people a catalogue entry is worth.")
    ] = 10.0
    rank: Annotated[
        Annotated[int, Meta(ge=0, le=2048)] | Literal["auto"],
        Meta(description="EASE: broad tastes in a low-rank term, or 0. auto if no model is named."),
    ] = 0
    rank_weight: Annotated[
        float, Meta(ge=0, le=1e3, description="EASE: the weight of the low-rank term.")
    ] = 0.3
    exact_share: Annotated[
        float,
        Meta(
            ge=0.5,
            le=1,
            description="EASE: the commonest items, by their share of likes, that are solved "
            "exactly. 0.9 if no model is named.",
        ),
    ] = 1.0
