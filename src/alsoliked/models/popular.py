"""What the most people like: a model, and every other model's fallback."""

from functools import partial

import numpy as np

from alsoliked.data.profiles import Profiles
from alsoliked.kernels.arrays import Array
from alsoliked.kernels.lists import Lists, top_up
from alsoliked.kernels.spares import Spares
from alsoliked.models.engine import Engine
from alsoliked.models.scorer import EVERY_ITEM, Contributions, Scorer, Wanted

# For more, filtering the order once beats passing over what is not allowed for each.
MANY_LISTS = 16


class Popularity(Scorer):
    source = "popular"

    def __init__(self, likers: Array) -> None:
        self._likers = likers
        order = np.argsort(-likers, kind="stable")
        self._order = order[: np.count_nonzero(likers)].astype(np.int32)
        self._rooms = Spares(partial(np.zeros, len(likers), bool))

    def best(self, profiles: Profiles, wanted: Wanted) -> Lists:
        lists = Lists.empty(profiles.height, wanted.length)
        self.top_up(lists, profiles, wanted)
        return lists

    def top_up(self, lists: Lists, profiles: Profiles, wanted: Wanted) -> None:
        order, allowed = self._order, EVERY_ITEM if wanted.allowed is None else wanted.allowed
        if len(allowed) and profiles.height > MANY_LISTS:
            order = order[allowed[order]]
        own, is_taken = (profiles.starts, profiles.items, profiles.flags), self._rooms.take()
        top_up(lists, order, self._likers, allowed, *own, wanted.barred_flags, is_taken)
        self._rooms.append(is_taken)

    def explain(self, profile: Profiles, items: Array) -> list[list[Contributions]]:
        return [
            [Contributions("popular", item, likers)] if likers[0] else []
            for item, likers in zip(items[:, None], self._likers[items, None], strict=True)
        ]

    def steps(self, profiles: Profiles) -> float:
        return len(profiles.items) + 100 * profiles.height


class PopularEngine(Engine):
    def fit(self) -> Scorer:
        return Popularity(self.data.preferences.popularity)
