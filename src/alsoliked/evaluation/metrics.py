"""The measures of quality, each with what it takes to put an interval on it."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from alsoliked.evaluation.heldout import HeldOut, Ranked
from alsoliked.kernels.arrays import Array

# With fewer people than this, an interval is not to be trusted.
FEWEST_PEOPLE = 10
CONFIDENCE = 0.95


@dataclass(frozen=True)
class Estimate:
    """A figure, and how far each person moves it from where the others would put it.

    People are the independent units, however many ratings or folds each appears in. The influence
    on a difference is the difference of the influences, which makes a comparison paired.
    """

    value: float
    influences: Array
    """NaN for a person who had no part in it."""

    @classmethod
    def of_mean(cls, values: Array, people: Array, everyone: int) -> "Estimate":
        """The mean of values, each of which comes from the person in that place of `people`."""
        mean = float(values.mean())
        influences = np.bincount(people, (values - mean) / len(values), everyone)
        return cls(mean, np.where(np.bincount(people, minlength=everyone) > 0, influences, np.nan))

    @classmethod
    def across(cls, folds: Sequence["Estimate"]) -> "Estimate":
        influences = np.array([fold.influences for fold in folds])
        mean = np.where(np.isnan(influences).all(0), np.nan, np.nansum(influences, 0) / len(folds))
        return cls(float(np.mean([fold.value for fold in folds])), mean)

    def __sub__(self, other: "Estimate") -> "Estimate":
        return Estimate(self.value - other.value, self.influences - other.influences)

    @property
    def people(self) -> int:
        return int(np.count_nonzero(~np.isnan(self.influences)))

    @property
    def margin(self) -> float:
        """Half the width of Student's interval; infinite for one person."""
        from scipy.special import stdtrit

        if (count := self.people) < 2:
            return np.inf
        error = np.sqrt(np.nansum(self.influences**2) * count / (count - 1))
        return float(stdtrit(count - 1, (1 + CONFIDENCE) / 2) * error)


def ndcg(ranked: Ranked, n: int) -> Array:
    """Each hit counts 1 / log2(1 + rank), over the most that the person's likes allow."""
    owners, ranks = _hits(ranked)
    possible = np.minimum(ranked.like_counts, n)
    ideal = np.cumsum(1 / np.log2(np.arange(possible.max()) + 2))[possible - 1]
    return np.asarray(np.bincount(owners, 1 / np.log2(ranks + 1), len(possible)) / ideal)


def list_metrics(part: HeldOut, ranked: Ranked, n: int) -> dict[str, Estimate]:
    (owners, ranks), everyone = _hits(ranked), part.histories.height
    height, likes = len(ranked.people), ranked.like_counts
    hits = np.bincount(owners, minlength=height)
    hits_so_far = np.arange(1, len(owners) + 1) - np.searchsorted(owners, owners)
    by_person = {
        "ndcg": ndcg(ranked, n),
        "precision": hits / n,
        "recall": hits / likes,
        "map": np.bincount(owners, hits_so_far / ranks, height) / np.minimum(likes, n),
        "mrr": np.bincount(owners, (hits_so_far == 1) / ranks, height),
        "hit_rate": hits > 0,
    }
    means = {
        name: Estimate.of_mean(each, ranked.people, everyone) for name, each in by_person.items()
    }
    return {**means, "coverage": coverage(part, ranked)}


def rating_metrics(errors: Array, people: Array, everyone: int) -> dict[str, Estimate]:
    squared = Estimate.of_mean(errors.astype(float) ** 2, people, everyone)
    root = float(np.sqrt(squared.value))
    return {
        "rmse": Estimate(root, squared.influences / (2 * root or 1)),
        "mae": Estimate.of_mean(np.abs(errors, dtype=float), people, everyone),
    }


def recall_by_length(ranked: Ranked, longest: int) -> Array:
    """The mean recall of the first 1, 2, ... entries."""
    owners, ranks = _hits(ranked)
    found = np.bincount(ranks - 1, 1 / ranked.like_counts[owners], longest)
    return np.cumsum(found) / len(ranked.people)


def _hits(ranked: Ranked) -> tuple[Array, Array]:
    """The list that each hit is in, and its rank there from 1."""
    places, starts = np.flatnonzero(ranked.is_hit), ranked.lists.starts
    owners = np.searchsorted(starts, places, "right") - 1
    return owners, places - starts[owners] + 1


def coverage(part: HeldOut, ranked: Ranked) -> Estimate:
    """The share of items in any list. By the jackknife, a person counts for those only they got."""
    lists, catalog, everyone = ranked.lists, part.train.catalog, part.histories.height
    items = len(part.train.items) if catalog is None else max(1, int(catalog.available.sum()))
    shown, height = np.bincount(lists.columns), lists.height
    alone = np.bincount(lists.per_entry(np.arange(height)), shown[lists.columns] == 1, height)
    influences = Estimate.of_mean(alone * (height - 1) / items, ranked.people, everyone).influences
    return Estimate(int(np.count_nonzero(shown)) / items, influences)
