"""The settings that turn events into preferences, and the limits on the work."""

import math
from typing import Annotated

from msgspec import Meta
from msgspec.structs import force_setattr

from alsoliked.data.event_types import DEFAULT_WEIGHTS, IMPRESSION, meaning_of
from alsoliked.data.events import clean_type
from alsoliked.data.options import Options
from alsoliked.errors import InputError

SCALES = (1, 5, 10, 100)
# A scale that goes below 0 goes as far as it goes above.
SIGNED_SCALES = (1, 2, 3, 5, 10, 100)
LARGEST_WEIGHT = 1e9


class Rules(Options, frozen=True, kw_only=True):
    weights: Annotated[
        dict[str, float] | None, Meta(description="Points for a type of event, as TYPE=POINTS.")
    ] = None
    scale: Annotated[
        Annotated[float, Meta(gt=0, le=1e9)] | None,
        Meta(description="The top rating. By default the first of 1, 5, 10 and 100 that fits."),
    ] = None
    scale_bottom: Annotated[
        Annotated[float, Meta(ge=-1e9, le=1e9)] | None,
        Meta(description="The bottom rating. By default 0, or minus the top if any is negative."),
    ] = None
    like_threshold: Annotated[
        Annotated[float, Meta(ge=-1e9, le=1e9)] | None,
        Meta(description="The lowest rating that is a like. By default 70% up the scale."),
    ] = None
    seen_types: Annotated[
        tuple[str, ...] | None,
        Meta(description="The event types that make an item seen. By default all but impressions."),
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
        if None not in (self.scale, self.scale_bottom) and self.scale_bottom >= self.scale:  # type: ignore[operator]
            raise InputError("scale_bottom must be below scale, which is the top rating.")

    def knows(self, type: str) -> bool:
        """Whether a type of event has a weight, of its own or by what it means."""
        return type in (self.weights or ()) or meaning_of(type) in DEFAULT_WEIGHTS

    def weight(self, type: str) -> float:
        own, meaning = self.weights or {}, meaning_of(type)
        return own.get(type, own.get(meaning, DEFAULT_WEIGHTS.get(meaning, 1)))

    def makes_seen(self, type: str) -> bool:
        if self.seen_types is not None:
            return type in self.seen_types or meaning_of(type) in self.seen_types
        return meaning_of(type) != IMPRESSION or self.weight(type) > 0

    def top_rating(self, highest: float, lowest: float = 0) -> float:
        """The top of the scale, given the ends of the ratings in the data."""
        tops: tuple[float, ...] = SCALES if self.scale is None else (self.scale,)
        if lowest < 0 and self.scale is None:
            tops = tuple(top for top in SIGNED_SCALES if top >= min(-lowest, SIGNED_SCALES[-1]))
        for top in tops:
            if highest <= top * (1 + 1e-6):
                return top
        raise InputError(
            f"The rating {highest:g} is above the top of the scale, {top:g}. "
            "Fix the rating, or set scale (--scale)."
        )

    def threshold(self, top_rating: float) -> float:
        if self.like_threshold is not None:
            return self.like_threshold
        return (top_rating * 7 + (self.scale_bottom or 0) * 3) / 10
