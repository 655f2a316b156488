"""What a store refuses to import, and the settings that an import brings."""

import numpy as np

from alsoliked.data.events import RATING, Events
from alsoliked.data.rules import Rules
from alsoliked.errors import InputError
from alsoliked.files.report import Reading
from alsoliked.kernels.arrays import Array
from alsoliked.live.errors import EventError
from alsoliked.live.events.checking import (
    EARLIEST,
    LARGEST_VALUE,
    LATEST,
    check_rating,
    optional_id,
)
from alsoliked.live.settings import StoredSettings

# On a real scale of 10 or 100, far more ratings than this are past the top of the next one down.
STRAY_SHARE = 0.15


def check(reading: Reading) -> None:
    """What can be refused before a store is opened, or made."""
    events = reading.events
    texts = {
        "user": events.users.texts,
        "item": events.items.texts,
        "type": events.types,
        "basket": events.baskets.texts if events.baskets else [],
        "id": reading.event_ids or [],
    }
    for field, values in texts.items():
        for value in values:
            try:
                optional_id(value, field)
            except EventError as error:
                raise InputError(
                    f"Cannot store the {field} {value!r:.50}: {error.problem}"
                ) from None
    ownerless = events.user < 0
    if events.basket is not None:
        ownerless &= events.basket < 0
    if ownerless.any() or (events.item < 0).any():
        raise InputError("Every event needs an item, and a user or a basket.")
    if events.value is not None and (np.abs(events.value) > LARGEST_VALUE).any():
        raise InputError(f"An event's value is beyond ±{LARGEST_VALUE:g}. Fix or remove it.")
    if events.time is not None and ((events.time < EARLIEST) | (events.time > LATEST)).any():
        raise InputError("An event's time is outside the years 1000 to 3000. Fix or remove it.")


def settings_for(settings: StoredSettings, events: Events) -> StoredSettings:
    """The settings with these events' types declared and, if it was still open, the scale."""
    settings = settings.with_types(events.types)
    if RATING not in events.types or events.value is None:
        return settings
    ratings = events.value[events.of_types([RATING])]
    if not len(ratings := ratings[~np.isnan(ratings)]):
        return settings
    lowest, highest = float(ratings.min()), float(ratings.max())
    if not settings.scale_is_fixed:
        settings = settings.with_scale(_scale_of(ratings, highest))
    if settings.lowest_rating is None:
        settings = settings.with_scale(settings.scale, min(0.0, lowest))
    try:
        check_rating(settings, lowest)
        check_rating(settings, highest)
    except EventError as error:
        raise InputError(f"Nothing was imported: {error.problem}") from None
    return settings


def _scale_of(ratings: Array, highest: float) -> float:
    top = Rules().top_rating(highest, float(ratings.min()))
    for lower in (5, 10):
        if 0 < (above := np.count_nonzero(ratings > lower)) < STRAY_SHARE * len(ratings):
            raise InputError(
                f"Nothing was imported: only {above:,} of {len(ratings):,} ratings are above "
                f"{lower}, up to {highest:g}. Fix them, or set scale (--scale {top:g})."
            )
    return top
