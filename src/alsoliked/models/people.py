"""Comparing people, on request."""

from alsoliked.data.profiles import Profiles
from alsoliked.kernels.arrays import Array, Mask, Rows
from alsoliked.kernels.lists import Lists
from alsoliked.kernels.ranking import best_of_each
from alsoliked.models.dataset import Basis
from alsoliked.models.measures import Measure


class People:
    def __init__(self, basis: Basis, measure: Measure, shrink: float) -> None:
        self.similarity = basis.between_users(measure, shrink)
        self._basis = basis

    def vectors(self, profiles: Profiles) -> Rows:
        return self._basis.vectors(profiles, self.similarity.measure)

    def nearest(self, profiles: Profiles, length: int, allowed: Mask | None = None) -> Rows:
        """Each profile's nearest people, best first."""
        if allowed is None:
            return self.similarity.nearest(self.vectors(profiles), profiles.users, length)
        # Masking the scores is far cheaper than narrowing the matrix for each new filter.
        lists = Lists.empty(profiles.height, length)
        best_of_each(self.dense(profiles) * allowed, *lists)
        return lists.packed()

    def dense(self, profiles: Profiles) -> Array:
        """Each profile's similarity to everyone."""
        return self.similarity.dense(self.vectors(profiles), profiles.users)
