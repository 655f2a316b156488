"""Preferences as EASE and ALS see them: flattened, and about 1 for a typical one."""

from typing import NamedTuple

import numpy as np

from alsoliked.data.histories import Histories
from alsoliked.data.preferences import Preferences
from alsoliked.kernels.arrays import CSR, Array, spans
from alsoliked.kernels.sparse import SMALLEST_SHARE
from alsoliked.kernels.step_weights import KNOWN, flatten
from alsoliked.models.dataset import Dataset


class Strengths(NamedTuple):
    """scale x (preference / knee) ** power; below the knee the power is at least a half.

    A hundred hours of play say little more than one, but a view or a faded like does say less
    than a purchase. The knee is half the heaviest event's weight, so the weights' scale cancels.
    """

    power: float
    knee: float
    scale: float

    @classmethod
    def of(cls, data: Dataset, power: float) -> "Strengths":
        def build() -> Array:
            present = [abs(data.rules.weight(name)) for name in data.preferences.summary.types]
            knee = max(present, default=0) / 2 or 1.0
            ((total, squares),) = data.population.summed(cls(power, knee, 1.0).sums)
            return np.array([knee, total / squares if squares else 1])

        return cls(power, *data.keep("strengths", build).tolist())

    def sums(self, preferences: Preferences) -> list[Array]:
        """Of everyone's strengths, and of their squares."""
        weighted, sums = preferences.for_tables.histories.weighted, np.zeros(2)
        for start, stop in spans(weighted.sizes, SMALLEST_SHARE):
            sizes = np.abs(self.rows(weighted.part(start, stop)).values)
            sums += sizes.sum(dtype=float), np.square(sizes, out=sizes).sum(dtype=float)
        return [sums]

    def rows(self, preferences: CSR) -> CSR:
        starts, items, values = preferences
        strengths = np.empty(len(values), np.float32)
        flatten(values, *self, np.zeros(KNOWN, np.float32), strengths)
        return CSR(starts, items, strengths)

    def queries(self, histories: Histories) -> CSR:
        return self.rows(histories.weighted)
