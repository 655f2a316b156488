"""Sums of likes that fade, at several half-lives in one pass."""

import numpy as np

from alsoliked.kernels.arrays import Array
from alsoliked.kernels.jit import lean_kernel


@lean_kernel
def add_faded(
    targets: Array,
    people: Array,
    moments: Array,
    worths: Array,
    fading: Array,
    scales: Array,
    sums: Array,
) -> None:
    """Add to each like's target its moment's fading, times its worth and its person's scale.

    The last three have a column for each half-life. With no `worths`, each is 1.
    """
    for like in range(len(targets)):
        target, person = np.uint32(targets[like]), np.uint32(people[like])
        moment, worth = np.uint32(moments[like]), worths[like] if len(worths) else np.float32(1)
        for column in range(sums.shape[1]):
            sums[target, column] += fading[moment, column] * worth * scales[person, column]
