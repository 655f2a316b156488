"""Preferences as EASE and ALS see them: flattened by a power, and about 1 on average."""

from typing import NamedTuple

import numpy as np

from alsoliked.data.profiles import Profiles
from alsoliked.kernels.arrays import Array, Rows
from alsoliked.kernels.jit import kernel
from alsoliked.models.dataset import Dataset


class Strengths(NamedTuple):
    """sign(p) x |p / unit| ** power. The unit is the data's, so the weights' scale cancels out."""

    power: float
    unit: float

    @classmethod
    def of(cls, data: Dataset, power: float) -> "Strengths":
        def build() -> Array:
            sizes = np.abs(data.preferences.for_tables.profiles.felt.values)
            if not len(sizes) or (largest := sizes.max()) == sizes.min():
                return np.array([sizes[0] if len(sizes) else 1], float)
            # Under a power near 0 the mean is ill-conditioned, and hardly matters.
            gentle = np.float32(max(power, 0.01))
            return np.array(
                [largest * ((sizes / largest) ** gentle).mean(dtype=float) ** (1 / gentle)]
            )

        return cls(power, float(data.keep("unit", build)[0]))

    def rows(self, preferences: Rows) -> Rows:
        starts, items, values = preferences
        strengths = np.empty(len(values), np.float32)
        flatten(values, self.power, self.unit, strengths)
        return Rows(starts, items, strengths)

    def queries(self, profiles: Profiles) -> Rows:
        return self.rows(profiles.weighted)


@kernel
def flatten(preferences: Array, power: float, unit: float, strengths: Array) -> None:
    last = strength = np.float32(0)
    for entry in range(len(preferences)):
        # A power is slow, and most preferences are the same as the one before.
        if preferences[entry] != last:
            last = preferences[entry]
            size = np.float32(abs(last) / unit) ** np.float32(power)
            strength = size if last > 0 else -size
        strengths[entry] = strength
