"""Top rated: the items whose share of likes is most surely high."""

from dataclasses import replace

import numpy as np

from alsoliked.data.events import RATING
from alsoliked.data.preferences import Preferences
from alsoliked.data.rules import DISLIKE, MARKS, Rules
from alsoliked.kernels.arrays import Array
from alsoliked.kernels.weighing import AGAINST
from alsoliked.models.dataset import Dataset
from alsoliked.models.popularity.scorer import Popularity

KEPT_AS = "top-rated"
VOTES = ("like", DISLIKE, RATING)
Z = 1.96


class TopRated(Popularity):
    source = "top-rated"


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
        plain = Rules(scale=rules.scale, like_threshold=rules.like_threshold)
        chosen = replace(events.take(events.of_types(VOTES)), baskets=None, basket=None)
        preferences = Preferences.from_events(chosen, plain, quiet=True)
    histories = preferences.histories
    likes = preferences.popularity.astype(float)
    count = likes + preferences.likers(histories.flags & AGAINST > 0)
    spread = Z * np.sqrt(likes * (count - likes) / count.clip(1) + Z**2 / 4)
    bounds = (likes + Z**2 / 2 - spread) / (count + Z**2)
    return np.where(likes > 0, bounds, 0).astype(np.float32)
