"""What is trending: each item's recent people, at the half-life that foretold best."""

from itertools import pairwise

import numpy as np

from alsoliked.kernels.arrays import Array
from alsoliked.models.dataset import Dataset
from alsoliked.models.popularity.scorer import Popularity
from alsoliked.models.sequence.clock import Clock
from alsoliked.models.sequence.learning import FEWEST_PEOPLE, MOST_IN_A_SLICE, people_with

# Half-lives to try, as shares of all the likes, and the one to lean to.
SHARES, USUAL_SHARE = 0.5 ** np.arange(2, 10), 1 / 64
SHORTEST_HALF_LIFE = 20
# Each half-life is judged on how it foretold these slices of the clock.
SLICES = (0.05, 0.1, 0.15, 0.2)
LENGTH = 20
MOST_LIKES_TO_LEARN_FROM = 200_000
# Fading stops here, so that every liked item keeps a place.
LEAST_SHARE_OF_A_PERSON = 1e-9


class Trending(Popularity):
    source = reason = "trending"


def trending(data: Dataset) -> Trending:
    """For data with times."""

    def build() -> Array:
        clock = data.population.clock(is_first=False)
        half_life = max(_best_share(data) * len(clock), SHORTEST_HALF_LIFE)
        data.kept["trending.days"] = np.array([clock.days(half_life)])
        least = LEAST_SHARE_OF_A_PERSON * data.population.likers
        return np.asarray(clock.counts(half_life) + least, np.float32)

    return Trending(data.keep("trending", build))


def _best_share(data: Dataset) -> float:
    preferences = data.population.sample
    histories = preferences.histories._replace(timelines=preferences.timelines)
    if histories.height < FEWEST_PEOPLE:
        return USUAL_SHARE
    histories = people_with(histories, MOST_LIKES_TO_LEARN_FROM)
    assert histories.ages is not None
    lasts, firsts = (
        Clock.of(histories, ages, preferences) for ages in (histories.ages, histories.first_ages)
    )
    merits = np.zeros(len(SHARES))
    for start, cut in pairwise([-np.inf, *map(lasts.cut, SLICES)] if len(lasts) else []):
        later, is_past = lasts.where((lasts.ages > start) & (lasts.ages <= cut)), firsts.ages > cut
        if len(np.unique(later.people)) < FEWEST_PEOPLE or len(later) > MOST_IN_A_SLICE * len(
            lasts
        ):
            continue
        ages = np.where(lasts.ages > cut, lasts.ages, firsts.ages)
        past = lasts.where(is_past, ages)
        truth = later.counts(1e9)
        guesses = past.counts_at(np.maximum(SHARES * len(past), SHORTEST_HALF_LIFE))
        gains = np.array([_gain(each, truth) for each in guesses])
        merits += gains / max(gains.max(), 1e-9)
    smooth = np.convolve(np.pad(merits, 1, "edge"), [0.25, 0.5, 0.25], "valid")
    return float(SHARES[np.argmax(smooth - 0.03 * np.abs(np.log2(SHARES / USUAL_SHARE)))])


def _gain(guesses: Array, truth: Array) -> float:
    """The discounted gain of the list that these counts would have shown."""
    best = np.argpartition(-guesses, min(LENGTH, len(guesses)) - 1)[:LENGTH]
    best = best[np.argsort(-guesses[best], kind="stable")]
    return float((truth[best] / np.log2(np.arange(len(best)) + 2)).sum())
