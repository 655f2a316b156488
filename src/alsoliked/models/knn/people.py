"""Comparing people, on request."""

import numpy as np

from alsoliked.data.histories import Histories
from alsoliked.kernels.arrays import CSR, Mask
from alsoliked.kernels.lists import Lists
from alsoliked.kernels.ranking import best_of_each
from alsoliked.kernels.sparse import where
from alsoliked.models.dataset import Basis
from alsoliked.models.measures import Measure

MOST_TO_PASS_OVER = 500


class People:
    def __init__(self, basis: Basis, measure: Measure, shrink: float) -> None:
        self.similarity = basis.between_users(measure, shrink)
        self._basis = basis

    def vectors(self, histories: Histories) -> CSR:
        return self._basis.vectors(histories, self.similarity.measure)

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
