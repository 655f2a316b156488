"""From events to histories, under rules that are settled for a whole data set."""

import time
from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from alsoliked.data.event_types import BROWSING, DISLIKE, IMPRESSION, MARKS, REFUND, meaning_of
from alsoliked.data.events import RATING, UNTYPED
from alsoliked.data.histories import Histories
from alsoliked.data.rules import Rules
from alsoliked.data.timelines import Timelines
from alsoliked.kernels import weighing as kernel
from alsoliked.kernels.arrays import CSR, Array
from alsoliked.kernels.sparse import where
from alsoliked.kernels.steps import IS_HAD, IS_RATING, IS_STEP, order_events

_ROLES = {UNTYPED: kernel.UNTYPED, RATING: kernel.RATING, DISLIKE: kernel.DISLIKE}
_NO_TYPES, _NO_FLOATS, _NO_TIMES = (np.empty(0, kind) for kind in (np.int16, np.float32, float))
# A flag beside the kernel's own: the person hid or disliked the item.
REFUSED, REFUSALS = 8, (DISLIKE, "hide")
_NO_BASKETS = np.empty(0, np.int32)
# Fading stops here, so that products of old preferences do not round to zero.
MOST_HALVINGS = 40


def felt_but_dislikes(histories: Histories) -> CSR:
    """Without the preferences that a dislike makes negative. Low ratings and returns stay."""
    preferences = histories.preferences
    is_disliked = (preferences < 0) & (histories.flags & REFUSED > 0)
    return where(histories.weighted, (preferences != 0) & ~is_disliked)


class EventColumns(NamedTuple):
    """What is known of some events beside their users and items, as in `Events`."""

    types: Array | None = None
    values: Array | None = None
    times: Array | None = None
    positions: Array | None = None
    baskets: Array | None = None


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
            | (REFUSED if meaning in REFUSALS else 0)
            for name, meaning in zip(types, meanings, strict=True)
        ]
        self._settled = (
            np.array([_ROLES.get(meaning, kernel.PLAIN) for meaning in meanings], np.int8),
            np.array(list(map(rules.weight, types)), np.float64),
            np.array(flags, np.uint8),
            float(np.float32(rules.threshold(top_rating))),
            newest,
        )
        self._types, self._newest = tuple(types), newest
        weights = self._settled[1]
        is_met = np.array([meaning != IMPRESSION for meaning in meanings]) | (weights > 0)
        self._is_met = None if is_met.all() else is_met
        is_refund = np.array([meaning == REFUND for meaning in meanings]) & (weights < 0)
        self._is_refund = is_refund if is_refund.any() else None
        is_had = np.where(np.isin(meanings, BROWSING), 0, IS_HAD)
        is_rating = (self._settled[0] == kernel.RATING) * IS_RATING
        self._meanings = np.where(weights > 0, IS_STEP | is_had | is_rating, 0).astype(np.uint8)
        self._has_ratings = RATING in types
        self._half_life = rules.half_life

    def histories(
        self, starts: Array, users: Array, items: Array, columns: EventColumns, ordered: bool = True
    ) -> Histories:
        """From events sorted by user, item and arrival. `starts` and `items` are overwritten.

        Unless `ordered`, they get no steps and no timelines.
        """
        types, values, times, positions, _ = columns
        size = len(items)
        if times is not None and self._is_met is not None:
            times = np.where(self._is_met.take(0 if types is None else types), times, np.nan)
        if values is not None and self._is_refund is not None:
            # Tills write a refund's quantity with a minus, and trackers without.
            values = np.where(
                self._is_refund.take(0 if types is None else types), abs(values), values
            )
        timelines = steps = None
        if ordered and not (types is None and times is None and positions is None):
            timelines = self._timelines(starts.copy(), items.copy(), columns, times)
            steps = timelines.latest_steps()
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
            np.zeros(len(self._types)),
            preferences,
            flags,
            ratings,
            ages,
        )
        preferences, ages = preferences[:count], ages[:count]
        if self._half_life is not None and times is not None:
            halvings = np.clip(np.nan_to_num(ages / self._half_life), 0, MOST_HALVINGS)
            preferences *= np.exp2(-halvings)
        return Histories(
            starts,
            users,
            items[:count],
            preferences,
            flags[:count],
            ratings[:count] if self._has_ratings else None,
            None if times is None else ages,
            steps,
            timelines,
        )

    def _timelines(
        self, starts: Array, items: Array, columns: EventColumns, times: Array | None
    ) -> Timelines:
        types, values, _, positions, baskets = columns
        has_order = times is not None or positions is not None
        is_had, steps = np.empty(len(items), bool), np.empty(len(items) * has_order, np.int32)
        latest = max(self._newest, time.time() + 86_400)
        order_events(
            starts,
            _NO_TYPES if types is None else types,
            _NO_FLOATS if values is None else values,
            _NO_TIMES if times is None else times,
            _NO_TIMES if positions is None else positions,
            _NO_BASKETS if baskets is None else baskets,
            self._meanings,
            latest,
            is_had,
            steps,
        )
        ages = None
        if times is not None:
            ages = ((self._newest - times) / 86_400).astype(np.float32)
            ages[times > latest] = np.nan
        return Timelines(
            self._types, starts, items, is_had, types, ages, steps if has_order else None
        )
