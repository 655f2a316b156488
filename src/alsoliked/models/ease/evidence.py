"""X, the matrix that EASE is fitted on: a row for each person, and for each catalogue term."""

from abc import ABC, abstractmethod
from collections.abc import Callable
from typing import NamedTuple

import numpy as np

from alsoliked.data.preferences import Preferences
from alsoliked.kernels.arrays import CSR, Array, starts_of
from alsoliked.kernels.lanes import WIDTH
from alsoliked.kernels.sparse import by_rows, row_sums, rows_with, stacked, transposed
from alsoliked.kernels.spectrum import leading_vectors
from alsoliked.models.ease.precision import Precision, precision_of
from alsoliked.models.knn.sums import MOST_HOLDERS_TO_VISIT

Solution = tuple[Precision, tuple[Array, Array] | None]
"""With what `directions` gives, if a rank was asked for."""


class Weighting(NamedTuple):
    strengths: Callable[[CSR], CSR]
    activity_discount: float

    def rows(self, preferences: Preferences, usual: float | None = None) -> CSR:
        """For those who like anything. `usual` is their mean number of likes."""
        # Weights that had learnt a dislike would keep the item from that person after its undoing.
        people = self.strengths(preferences.for_tables.histories.liked)
        sizes = people.sizes
        usual = usual or len(people.values) / max(1, int(np.count_nonzero(sizes))) or 1
        discounts = (sizes.clip(1) / usual) ** -self.activity_discount
        by_rows(np.multiply, people, discounts)
        return rows_with(people, sizes > 0)


class Evidence(ABC):
    items: Array
    """Those that X has an entry for. Here they go by their places in this."""
    squares: Array

    @abstractmethod
    def solved(
        self, roots: Array, scales: Array, length: int, rank: int, exact_share: float
    ) -> Solution:
        """As `precision_of`, with each item divided by its root. It can be called once."""


class EvidenceHere(Evidence):
    def __init__(self, preferences: Preferences, weighting: Weighting, terms: CSR) -> None:
        people, self._rules = weighting.rows(preferences), preferences.rules
        self._is_broad = np.r_[np.zeros(people.height, bool), terms.sizes > MOST_HOLDERS_TO_VISIT]
        people = stacked([people, terms]) if terms.height else people
        by_item = transposed(people, len(preferences.items), self._rules.threads)
        self.items = np.flatnonzero(by_item.sizes).astype(np.int32)
        self._by_item = by_item._replace(starts=starts_of(by_item.sizes[self.items]))
        self.squares = row_sums(self._by_item, power=2)

    def solved(
        self, roots: Array, scales: Array, length: int, rank: int, exact_share: float
    ) -> Solution:
        by_item, is_broad, rules = self._by_item, self._is_broad, self._rules
        low_rank = directions(by_item, len(is_broad), rank, rules.threads) if rank else None
        by_rows(np.divide, by_item, roots)
        return precision_of(by_item, is_broad, scales, length, exact_share, rules), low_rank


def directions(by_item: CSR, width: int, rank: int, threads: int | None) -> tuple[Array, Array]:
    """The low-rank term's V and the diagonal of its D, from each item's people."""
    sizes = np.abs(by_item.values)
    degrees, theirs = row_sums(by_item.with_values(sizes)), np.bincount(by_item.columns, sizes)
    graph = by_item.with_values(
        by_item.values / np.sqrt(by_item.per_entry(degrees) * theirs[by_item.columns])
    )
    vectors = leading_vectors(graph, transposed(graph, width), rank, threads)
    return padded(vectors), degrees


def padded(vectors: Array) -> Array:
    return np.pad(vectors, [(0, 0), (0, -vectors.shape[1] % WIDTH)])
