"""Comparing given pairs of vectors. Nothing is turned or laid out, so a few pairs cost little."""

from typing import NamedTuple

import numpy as np

from alsoliked.kernels.arrays import CSR, Array
from alsoliked.kernels.formulas import NORM_A, SIZE_A, call_at
from alsoliked.kernels.jit import lean_kernel, step
from alsoliked.kernels.neighbours import Scoring
from alsoliked.kernels.pairs import COUNTED, LAYOUTS, WITH_ALL, adder, prefetch
from alsoliked.kernels.views import viewed

# A binary search costs about as much as walking this many entries.
SEARCH_STEPS = 100
LOOK_AHEAD = 8

_add_all = adder(WITH_ALL)


class Side(NamedTuple):
    vectors: CSR
    """Each with its columns in ascending order."""
    norms: Array


def similarities(
    sources: Side, targets: Side, numbers: Array, pairs: CSR, scoring: Scoring, marks: Array
) -> Array:
    """For each entry of `pairs`: its row's source, by `numbers`, compared with its column's target.

    The layout is `COUNTED` or `WITH_ALL`. `marks` has an int32 zero a column, and is left so.
    """
    scores, longest = np.empty(len(pairs.columns), np.float32), pairs.sizes.max(initial=0)
    sums = np.empty(longest * len(LAYOUTS[scoring.layout]), np.float32)
    scoring = scoring._replace(constants=scoring.constants.copy())
    workspace = marks, sums, np.empty((2, longest))
    _compare_pairs(sources, targets, numbers, *pairs[:2], scoring, *workspace, scores)
    return scores


@lean_kernel
def _compare_pairs(
    sources: Side,
    targets: Side,
    numbers: Array,
    starts: Array,
    others: Array,
    scoring: Scoring,
    marks: Array,
    sums: Array,
    listed: Array,
    scores: Array,
) -> None:
    ours, theirs, constants = sources.vectors, targets.vectors, scoring.constants
    is_counted, sizes, norms = scoring.layout == COUNTED, listed[0], listed[1]
    for row in range(len(numbers)):
        source, first, count = numbers[row], starts[row], starts[row + 1] - starts[row]
        own = slice(ours.starts[source], ours.starts[source + 1])
        columns, values = ours.columns[own], ours.values[own]
        for entry in range(len(columns)):
            marks[np.uint32(columns[entry])] = entry + 1
        for place in range(count * (1 if is_counted else 8)):
            sums[place] = 0
        for pair in range(count):
            if first + pair + 2 * LOOK_AHEAD < len(others):
                prefetch(theirs.starts, others[first + pair + 2 * LOOK_AHEAD])
                soon = np.uint32(others[first + pair + LOOK_AHEAD])
                prefetch(theirs.columns, theirs.starts[soon])
                prefetch(targets.norms, soon)
            target = np.uint32(others[first + pair])
            start, stop = np.uint64(theirs.starts[target]), np.uint64(theirs.starts[target + 1])
            sizes[pair], norms[pair], shared = stop - start, targets.norms[target], 0
            if stop - start > SEARCH_STEPS * len(columns):
                for entry in range(len(columns)):
                    start = _first_at_least(theirs.columns, start, stop, columns[entry])
                    if start < stop and theirs.columns[start] == columns[entry]:
                        shared += 1
                        if not is_counted:
                            _add_all(sums, pair, values[entry], theirs.values[start])
            elif is_counted:
                for place in range(start, stop):
                    shared += marks[np.uint32(theirs.columns[place])] > 0
            else:
                for place in range(start, stop):
                    mark = marks[np.uint32(theirs.columns[place])]
                    if mark:
                        _add_all(sums, pair, values[mark - 1], theirs.values[place])
            if is_counted:
                viewed(sums, np.int32)[pair] = shared
        for entry in range(len(columns)):
            marks[np.uint32(columns[entry])] = 0
        constants[SIZE_A], constants[NORM_A] = len(columns), sources.norms[source]
        call_at(scoring.address, count, sums, scores[first:], sizes, norms, constants)


@step
def _first_at_least(columns: Array, start: np.uint64, stop: np.uint64, column: int) -> np.uint64:
    while start < stop:
        middle = (start + stop) >> np.uint64(1)
        if columns[middle] < column:
            start = middle + np.uint64(1)
        else:
            stop = middle
    return start
