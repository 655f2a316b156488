"""Comparing people, on request."""

import numpy as np

from alsoliked.data.profiles import Profiles
from alsoliked.kernels.arrays import Mask, Rows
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

    def vectors(self, profiles: Profiles) -> Rows:
        return self._basis.vectors(profiles, self.similarity.measure)

    def nearest(self, profiles: Profiles, length: int, allowed: Mask | None = None) -> Rows:
        """Each profile's nearest people, best first."""
        vectors, selves = self.vectors(profiles), profiles.users
        if allowed is None:
            return self.similarity.nearest(vectors, selves, length)
        # Either way is far cheaper than narrowing the matrix for each new filter.
        if (barred := len(allowed) - int(np.count_nonzero(allowed))) <= MOST_TO_PASS_OVER:
            rows = self.similarity.nearest(vectors, selves, length + barred)
            rows = where(rows, allowed[rows.columns])
            return where(rows, rows.ranks < length)
        lists, scores = Lists.empty(profiles.height, length), self.similarity.dense(vectors, selves)
        best_of_each(np.multiply(scores, allowed, out=scores), *lists)
        return lists.packed()

    def everyone(self, profiles: Profiles) -> Rows:
        """Each profile's similarities that are not zero, by person, so that sums round alike."""
        rows = self.similarity.sparse(self.vectors(profiles), profiles.users)
        order = (rows.per_entry(np.arange(rows.height) << 32) + rows.columns).argsort(kind="stable")
        return Rows(rows.starts, rows.columns[order], rows.values[order])
