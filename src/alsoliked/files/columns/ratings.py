"""Which numbers are ratings, and which stand for none."""

from dataclasses import replace

import numpy as np

from alsoliked.data.event_types import UNRATED
from alsoliked.data.events import RATING, Events
from alsoliked.data.rules import SCALES
from alsoliked.errors import InputError
from alsoliked.files.options import ReadOptions
from alsoliked.kernels.arrays import Array
from alsoliked.notices import notice

TOP_OF_UNNAMED_SCALE = 10
# What surveys write for no answer.
_FAR_MARKS = {-999, -99, 99, 999}


def fits_rating_scale(lowest: float, highest: float) -> bool:
    return lowest >= 0 and highest <= TOP_OF_UNNAMED_SCALE


def unrated_mark(ratings: Array, counts: Array | None, name: str) -> float | None:
    """The 0 or -1 that means "met, not rated", if one does. `counts` says how often each occurs.

    True low ratings tail off, so the lowest is never many times as common as those just above it.
    """
    mark, highest = float(np.fmin.reduce(ratings)), float(np.fmax.reduce(ratings))
    for far in {mark, highest} & _FAR_MARKS:
        others = np.abs(ratings[ratings != far])
        if len(others) > 1 and np.fmax.reduce(others) <= TOP_OF_UNNAMED_SCALE:
            raise InputError(
                f'{name}: some ratings are {far:g}, far from all the others. If that means "not '
                f'rated", pass --unrated {far:g}. If it is a rating, pass --unrated none.'
            )
    if mark not in (0, -1) or highest <= 3:
        return None

    def count(chosen: Array) -> int:
        return int(np.count_nonzero(chosen) if counts is None else counts[chosen].sum())

    top = next((top for top in SCALES if highest <= top), highest)
    marked, total = count(ratings == mark), count(ratings >= mark)
    beside = count(ratings <= (top / 5 if mark == 0 else 0)) - marked
    if mark == 0 and marked + count(ratings == highest) == total:
        # Thumbs up and down.
        return None
    if marked > 4 * beside + 3 + mark and (mark < 0 or 10 * marked >= total):
        notice(
            f'{name}: Took the {marked:,} ratings of {mark:g} as "met, not rated". '
            "If they are ratings, pass --unrated none."
        )
        return mark
    if mark == 0 and (marked <= 2 * beside + 3 or 20 * marked < total):
        return None
    bottom = f" and --scale-bottom {mark:g}" if mark else ""
    raise InputError(
        f'{name}: {marked:,} of {total:,} ratings are {mark:g}, which may mean "not rated". '
        f"If it does, pass --unrated {mark:g}. If it is a rating, pass --unrated none{bottom}."
    )


def with_unrated_apart(events: Events, options: ReadOptions, name: str) -> Events:
    """Events that were met and not rated get a type of their own."""
    if options.unrated == "none" or RATING not in events.types or events.value is None:
        return events
    rated = events.of_types([RATING])
    mark = options.unrated
    if mark is None:
        mark = unrated_mark(events.value if rated.all() else events.value[rated], None, name)
    if mark is None or not (chosen := rated & (events.value == mark)).any():
        return events
    types = tuple(sorted({*events.types, UNRATED}))
    places = np.array(list(map(types.index, events.types)), np.int16)
    kind = np.full(len(events), places[0]) if events.type is None else places[events.type]
    kind[chosen] = types.index(UNRATED)
    return replace(events, types=types, type=kind, value=np.where(chosen, np.nan, events.value))
