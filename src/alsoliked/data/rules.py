"""The settings that turn events into preferences, and the limits on the work."""

import math
from collections.abc import Mapping
from typing import Annotated

from msgspec import Meta
from msgspec.structs import force_setattr

from alsoliked.data.events import RATING, UNTYPED, clean_type
from alsoliked.data.options import Options
from alsoliked.errors import InputError

DISLIKE = "dislike"
# These say nothing of taste. They only keep an item out of that person's lists.
MARKS = ("hide", "bookmark")
DEFAULT_WEIGHTS: Mapping[str, float] = {
    UNTYPED: 1,
    "like": 0.5,
    "purchase": 1,
    "play": 2,
    "review": 3,
    "view": 0.1,
    RATING: 1,
    DISLIKE: -0.5,
    **dict.fromkeys(MARKS, 0),
}
SCALES = (1, 5, 10, 100)
LARGEST_WEIGHT = 1e9


class Rules(Options, frozen=True, kw_only=True):
    weights: Annotated[
        dict[str, float] | None, Meta(description="Points for a type of event, as TYPE=POINTS.")
    ] = None
    scale: Annotated[
        Annotated[float, Meta(gt=0, le=1e9)] | None,
        Meta(description="The top rating. By default the first of 1, 5, 10 and 100 that fits."),
    ] = None
    like_threshold: Annotated[
        Annotated[float, Meta(ge=-1e9, le=1e9)] | None,
        Meta(description="The lowest rating that is a like. By default 70% of the scale."),
    ] = None
    seen_types: Annotated[
        tuple[str, ...] | None,
        Meta(description="The types of event that make an item seen. By default all."),
    ] = None
    half_life: Annotated[
        Annotated[float, Meta(gt=0)] | None,
        Meta(description="Days in which a preference fades to half. By default it never fades."),
    ] = None
    max_history: Annotated[
        int, Meta(ge=1, description="A longer history is sampled when tables are built.")
    ] = 20_000
    memory_budget: Annotated[
        int, Meta(ge=1, description="Megabytes that dense working arrays may take.")
    ] = 1024
    threads: Annotated[
        Annotated[int, Meta(ge=1, le=1024)] | None,
        Meta(description="Threads for long work. By default one a core."),
    ] = None

    def __post_init__(self) -> None:
        super().__post_init__()
        if self.weights is not None:
            for name, weight in self.weights.items():
                if not (math.isfinite(weight) and abs(weight) <= LARGEST_WEIGHT):
                    raise InputError(
                        f'The weight of "{name}" is {weight}. '
                        f"Give a finite number no larger than {LARGEST_WEIGHT:,.0f}."
                    )
            cleaned = {clean_type(name): weight for name, weight in self.weights.items()}
            force_setattr(self, "weights", cleaned)
        if self.seen_types is not None:
            force_setattr(self, "seen_types", tuple(map(clean_type, self.seen_types)))

    @property
    def all_weights(self) -> dict[str, float]:
        return {**DEFAULT_WEIGHTS, **(self.weights or {})}

    def top_rating(self, highest: float) -> float:
        """The top of the scale, given the highest rating in the data."""
        for top in SCALES if self.scale is None else (self.scale,):
            if highest <= top * (1 + 1e-6):
                return top
        raise InputError(
            f"The rating {highest:g} is above the top of the scale, {top:g}. "
            "Fix the rating, or set scale (--scale)."
        )

    def threshold(self, top_rating: float) -> float:
        return top_rating * 7 / 10 if self.like_threshold is None else self.like_threshold
