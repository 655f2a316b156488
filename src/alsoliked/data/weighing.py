"""From events to histories, under rules that are settled for a whole data set."""

from collections.abc import Sequence

import numpy as np

from alsoliked.data.event_types import DISLIKE, MARKS, meaning_of
from alsoliked.data.events import RATING, UNTYPED
from alsoliked.data.histories import Histories
from alsoliked.data.rules import Rules
from alsoliked.kernels import weighing as kernel
from alsoliked.kernels.arrays import Array

_ROLES = {UNTYPED: kernel.UNTYPED, RATING: kernel.RATING, DISLIKE: kernel.DISLIKE}
_NO_TYPES, _NO_FLOATS, _NO_TIMES = (np.empty(0, kind) for kind in (np.int16, np.float32, float))
# Fading stops here, so that products of old preferences do not round to zero.
MOST_HALVINGS = 40


class Weigher:
    """Weighs events whose types are numbered as in `types`. Ages count back from `newest`."""

    def __init__(
        self, types: Sequence[str], rules: Rules, top_rating: float, newest: float
    ) -> None:
        # A type that was given a weight means no more than that.
        meanings = [name if name in (rules.weights or ()) else meaning_of(name) for name in types]
        flags = [
            (kernel.SEEN if rules.makes_seen(name) else 0)
            | (kernel.BLOCKED if meaning == DISLIKE or meaning in MARKS else 0)
            for name, meaning in zip(types, meanings, strict=True)
        ]
        self._settled = (
            np.array([_ROLES.get(meaning, kernel.PLAIN) for meaning in meanings], np.int8),
            np.array(list(map(rules.weight, types)), np.float64),
            np.array(flags, np.uint8),
            float(np.float32(rules.threshold(top_rating))),
            newest,
        )
        self._type_count = len(types)
        self._has_ratings = RATING in types
        self._half_life = rules.half_life

    def histories(
        self,
        starts: Array,
        users: Array,
        items: Array,
        types: Array | None,
        values: Array | None,
        times: Array | None,
    ) -> tuple[Histories, Array | None]:
        """Histories, and each entry's age in days, from events ordered by user, item and arrival.

        `starts` and `items` are overwritten.
        """
        size = len(items)
        preferences, flags = np.empty(size, np.float32), np.empty(size, np.uint8)
        ratings = np.empty(size, np.float32) if self._has_ratings else _NO_FLOATS
        ages = _NO_FLOATS if times is None else np.empty(size, np.float32)
        count = kernel.weigh(
            starts,
            items,
            _NO_TYPES if types is None else types,
            _NO_FLOATS if values is None else values,
            _NO_TIMES if times is None else times,
            *self._settled,
            np.zeros(self._type_count),
            preferences,
            flags,
            ratings,
            ages,
        )
        preferences, ages = preferences[:count], ages[:count]
        if self._half_life is not None and times is not None:
            halvings = np.clip(np.nan_to_num(ages / self._half_life), 0, MOST_HALVINGS)
            preferences *= np.exp2(-halvings)
        given = ratings[:count] if self._has_ratings else None
        histories = Histories(starts, users, items[:count], preferences, flags[:count], given)
        return histories, None if times is None else ages
