"""The settings of ALS."""

from typing import Annotated

from msgspec import Meta

from alsoliked.models.settings import Model, Strength


class ALS(Model, frozen=True, kw_only=True, tag="als"):
    """Factorises preferences to rank, and ratings to predict. Any history is folded in."""

    fitted_by = "alsoliked.models.als.engine:fit"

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
