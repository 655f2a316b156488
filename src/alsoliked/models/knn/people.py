"""Comparing people, on request."""

import numpy as np

from alsoliked.data.histories import Histories
from alsoliked.data.lazy import lazy
from alsoliked.kernels.arrays import CSR, Array, Mask
from alsoliked.kernels.lists import Lists
from alsoliked.kernels.ranking import best_of_each
from alsoliked.kernels.sparse import taken, transposed, where
from alsoliked.kernels.weighing import AGAINST
from alsoliked.models.dataset import Basis
from alsoliked.models.measures import Measure
from alsoliked.models.similarity import Similarity

MOST_TO_PASS_OVER = 500


class People:
    """With `likes_only`, no list or reason can give away what someone dislikes."""

    def __init__(self, basis: Basis, measure: Measure, shrink: float, likes_only: bool) -> None:
        self._basis, self._measure, self._likes_only = basis, measure, likes_only
        data = basis.data
        everyone = self.vectors(data.preferences.histories)
        self.similarity = Similarity(everyone, len(data.items), measure, shrink, data.rules.threads)

    def vectors(self, histories: Histories) -> CSR:
        if self._likes_only:
            return likes_of(histories)
        return self._basis.vectors(histories, self._measure)

    def count_shared_likes(self, history: Histories) -> Array:
        """For each person, how many items count as liked both by them and in this history."""
        fans = taken(self._fans, likes_of(history).columns)
        return np.bincount(fans.columns, minlength=self.similarity.vectors.height)

    @lazy
    def _fans(self) -> CSR:
        if self._likes_only:
            return self.similarity.turned
        data = self._basis.data
        return transposed(likes_of(data.preferences.histories), len(data.items))

    def nearest(self, histories: Histories, length: int, allowed: Mask | None = None) -> CSR:
        """Each history's nearest people, best first."""
        vectors, selves = self.vectors(histories), histories.users
        if allowed is None:
            return self.similarity.nearest(vectors, selves, length)
        # Either way is far cheaper than narrowing the matrix for each new filter.
        if (barred := len(allowed) - int(np.count_nonzero(allowed))) <= MOST_TO_PASS_OVER:
            rows = self.similarity.nearest(vectors, selves, length + barred)
            rows = where(rows, allowed[rows.columns])
            return where(rows, rows.ranks < length)
        lists, scores = (
            Lists.empty(histories.height, length),
            self.similarity.dense(vectors, selves),
        )
        best_of_each(np.multiply(scores, allowed, out=scores), *lists)
        return lists.packed()

    def everyone(self, histories: Histories) -> CSR:
        """Each history's similarities that are not zero, by person, so that sums round alike."""
        rows = self.similarity.sparse(self.vectors(histories), histories.users)
        order = (rows.per_entry(np.arange(rows.height) << 32) + rows.columns).argsort(kind="stable")
        return CSR(rows.starts, rows.columns[order], rows.values[order])


def likes_of(histories: Histories) -> CSR:
    """Not an item that was disliked or rated low, even if purchases outweigh that."""
    return where(histories.weighted, (histories.preferences > 0) & (histories.flags & AGAINST == 0))
