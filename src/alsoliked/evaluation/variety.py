"""How unlike each other a list's items are, and how far they are from what everyone knows."""

import numpy as np

from alsoliked.evaluation.heldout import Ranked
from alsoliked.evaluation.metrics import Estimate
from alsoliked.kernels.arrays import CSR, Array
from alsoliked.kernels.sparse import row_sums, taken, transposed
from alsoliked.models.dataset import Dataset

# Variety is measured on at most about this many lists, and by the likes of this many people.
MOST_LISTS, MOST_PEOPLE = 1_000, 20_000
LISTS_AT_ONCE = 100


def variety_and_novelty(ranked: Ranked, train: Dataset) -> dict[str, Estimate]:
    lists, everyone = ranked.lists, len(train.users)
    surprises = -np.log2((train.preferences.popularity + 1) / (everyone + 1))
    with np.errstate(invalid="ignore"):
        novelty = row_sums(lists.with_values(surprises[lists.columns])) / lists.sizes
    sample = _evenly(lists.height, MOST_LISTS)
    variety = variety_of(train, *taken(lists, sample)[:2])
    found = {"variety": (variety, ranked.people[sample]), "novelty": (novelty, ranked.people)}
    # A list that is too short to have any counts as 0.
    return {
        name: Estimate.of_mean(np.nan_to_num(values), people, everyone)
        for name, (values, people) in found.items()
    }


def variety_of(data: Dataset, starts: Array, items: Array) -> Array:
    """For each list, 1 - the mean cosine of its pairs: by likers, and by any content."""
    liked = data.preferences.histories.liked
    by_item = transposed(taken(liked, _evenly(liked.height, MOST_PEOPLE)), len(data.items))
    views = [by_item.with_values(by_item.per_entry(by_item.sizes.clip(1) ** -0.5))]
    views += [] if data.terms is None else [data.terms]
    lists = CSR(starts, items, np.ones(len(items), np.float32))
    with np.errstate(invalid="ignore", divide="ignore"):
        cosines = [_pair_sums(lists, view) / (lists.sizes * (lists.sizes - 1)) for view in views]
    return np.where(lists.sizes > 1, 1 - np.mean(cosines, axis=0), np.nan)


def _pair_sums(lists: CSR, vectors: CSR) -> Array:
    """The dot products of all ordered pairs: the square of the sum, less the squares."""
    from scipy.sparse import csr_array

    width = int(vectors.columns.max(initial=0)) + 1
    right = csr_array(vectors[::-1], shape=(vectors.height, width))
    left = csr_array(lists[::-1], shape=(lists.height, vectors.height))
    parts = (left[at : at + LISTS_AT_ONCE] @ right for at in range(0, lists.height, LISTS_AT_ONCE))
    squares = np.concatenate([part.power(2).sum(axis=1) for part in parts])
    return np.asarray(squares - left @ row_sums(vectors, power=2))


def _evenly(count: int, most: int) -> Array:
    return np.arange(0, count, max(1, -(-count // most)))
