"""Top rated: the items whose share of likes is most surely high."""

from dataclasses import replace
from typing import Unpack
from weakref import WeakKeyDictionary

import numpy as np

from alsoliked.data.event_types import DISLIKE, MARKS
from alsoliked.data.events import RATING
from alsoliked.data.options import changed
from alsoliked.data.preferences import Preferences
from alsoliked.errors import InputError
from alsoliked.kernels.arrays import Array
from alsoliked.kernels.weighing import AGAINST
from alsoliked.models.dataset import Dataset
from alsoliked.models.popularity.scorer import Popularity
from alsoliked.ranking.parameters import Count, Explain, Fallback, Filters
from alsoliked.ranking.recommender import Recommender
from alsoliked.ranking.results import Result

KEPT_AS = "top-rated"
VOTES = ("like", DISLIKE, RATING)
Z = 1.96


class TopRated(Popularity):
    source = "top-rated"


_scorers: WeakKeyDictionary[Dataset, TopRated] = WeakKeyDictionary()


class RecommenderWithVotes(Recommender):
    """Answers from a store's table, which keeps `wilson_bounds`."""

    def top_rated(
        self,
        n: Count = 10,
        *,
        fallback: Fallback = False,
        explain: Explain = False,
        **filters: Unpack[Filters],
    ) -> list[Result]:
        """Liked items by the Wilson lower bound of their share of likes, so 9 of 10 beats 1 of 1.

        A rating votes too, by the like threshold.
        """
        if explain:
            raise InputError("explain: this list has no reasons to give.")
        snapshot = self.snapshot()
        if (scorer := _scorers.get(snapshot.data)) is None:
            scorer = _scorers[snapshot.data] = TopRated(snapshot.data.kept[KEPT_AS])
        return self._items(snapshot, scorer, None, n, filters, explain, fallback)


def wilson_bounds(data: Dataset) -> Array:
    """For each item, the lower end of the 95% Wilson interval of likes / (likes + dislikes).

    A rating is a like or a dislike by the threshold. Other events are not votes.
    """
    preferences, events, width = data.preferences, data.events, len(data.items)
    types = set(preferences.summary.types)
    if events is None or types.isdisjoint(VOTES):
        return np.zeros(width, np.float32)
    rules = data.rules
    if not types <= {*VOTES, *MARKS} or rules.weights:
        plain = changed(rules, weights=None, half_life=None)
        chosen = replace(events.take(events.of_types(VOTES)), baskets=None, basket=None)
        preferences = Preferences.from_events(chosen, plain, quiet=True)
    histories = preferences.histories
    likes = preferences.popularity.astype(float)
    count = likes + preferences.likers(histories.flags & AGAINST > 0)
    spread = Z * np.sqrt(likes * (count - likes) / count.clip(1) + Z**2 / 4)
    bounds = (likes + Z**2 / 2 - spread) / (count + Z**2)
    return np.where(likes > 0, bounds, 0).astype(np.float32)
