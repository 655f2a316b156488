"""A comparison of vectors too long to hold, whose columns come a range at a time.

It keeps the sums of every pair, so its memory does not depend on how many columns there are.
"""

import copy
from typing import Self

import numpy as np

from alsoliked.kernels.arrays import CSR, Array
from alsoliked.kernels.formulas import NORM_A, SIZE_A, call_at
from alsoliked.kernels.jit import lean_kernel
from alsoliked.kernels.lists import Lists
from alsoliked.kernels.neighbours import Comparison, Scoring, Targets, add_pairs
from alsoliked.kernels.pairs import LAYOUTS
from alsoliked.kernels.ranking import best_of_each
from alsoliked.kernels.sparse import row_sums

ROWS_AT_ONCE = 64


class RunningSums:
    """Answers as one `Comparison` over all the ranges would. They must be added in order."""

    def __init__(self, like: Comparison) -> None:
        height, count = len(like.selves), len(like.targets.sizes)
        self._scoring, self._selves, self._rows = like.scoring, like.selves, np.arange(height)
        self._sums = np.zeros((height, count * len(LAYOUTS[like.scoring.layout])), np.float32)
        # Each vector's size, and its sum of squares.
        self._own, self._theirs = np.zeros((2, height)), np.zeros((2, count))

    def add(self, part: Comparison) -> None:
        vectors, targets = part.vectors, part.targets
        self._own += vectors.sizes, row_sums(vectors, power=2)
        self._theirs += targets.sizes, np.square(targets.norms)
        if len(vectors.values) and len(targets.values):
            # Where all values are equal it holds that value, which an empty side cannot tell.
            self._scoring = part.scoring
            _add(vectors, targets, part.scoring.layout, np.empty(0, np.int32), self._sums)

    def take(self, rows: Array) -> Self:
        some = copy.copy(self)
        some._rows = self._rows[rows]
        return some

    def nearest(self, length: int) -> CSR:
        lists = Lists.empty(len(self._rows), length)
        for start in range(0, len(self._rows), ROWS_AT_ONCE):
            span = np.arange(start, min(start + ROWS_AT_ONCE, len(self._rows)))
            best_of_each(self.take(span).dense(), *(each[start : span[-1] + 1] for each in lists))
        return lists.packed()

    def dense(self) -> Array:
        sizes, squares = self._theirs
        scores = np.empty((len(self._rows), len(sizes)), np.float32)
        scoring = self._scoring._replace(constants=self._scoring.constants.copy())
        _score(self._rows, self._sums, self._own, sizes, np.sqrt(squares), scoring, scores)
        selves = self._selves[self._rows]
        scores[selves >= 0, selves[selves >= 0]] = 0
        return scores


@lean_kernel
def _add(vectors: CSR, targets: Targets, layout: int, unused: Array, sums: Array) -> None:
    for row in range(len(sums)):
        start, stop = vectors.starts[row], vectors.starts[row + 1]
        columns, values = vectors.columns[start:stop], vectors.values[start:stop]
        add_pairs(columns, values, targets, layout, 0, sums[row], False, unused)


@lean_kernel
def _score(
    rows: Array,
    sums: Array,
    own: Array,
    sizes: Array,
    norms: Array,
    scoring: Scoring,
    scores: Array,
) -> None:
    constants = scoring.constants
    for place in range(len(rows)):
        row = rows[place]
        constants[SIZE_A], constants[NORM_A] = own[0, row], np.sqrt(own[1, row])
        call_at(scoring.address, len(sizes), sums[row], scores[place], sizes, norms, constants)
