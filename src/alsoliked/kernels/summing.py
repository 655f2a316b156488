"""The best of a weighted sum of sparse similarities, plus a dot product over broad columns.

Most targets that share a broad column share nothing else. Those that can be among the best are
given as leaders, so the rest are never visited.
"""

from typing import NamedTuple

import numpy as np

from alsoliked.kernels.arrays import CSR, Array
from alsoliked.kernels.jit import lean_kernel, step
from alsoliked.kernels.lists import Lists
from alsoliked.kernels.pairs import prefetch
from alsoliked.kernels.selection import keep_best, key_buffer
from alsoliked.kernels.views import viewed

LOOK_AHEAD = 8


class Broad(NamedTuple):
    sources: CSR
    targets: CSR
    kinds: Array
    """Each source's row of `leaders`."""
    leaders: CSR
    """The targets with the highest dot products, best first."""


class SumWorkspace(NamedTuple):
    """Working space for one thread, which the kernel leaves as it found it."""

    places: Array
    """For each target, 1 + where it is in `touched`; else 0."""
    touched: Array
    sums: Array
    own: Array
    keys: Array

    @classmethod
    def of(cls, count: int, broad_width: int) -> "SumWorkspace":
        places, touched = np.zeros((2, count), np.int32)
        sums, own = np.empty(count, np.float32), np.zeros(broad_width, np.float32)
        return cls(places, touched, sums, own, key_buffer(count))


@lean_kernel
def best_of_sums(
    parts: CSR,
    weights: Array,
    sources: Array,
    selves: Array,
    broad: Broad,
    workspace: SumWorkspace,
    lists: Lists,
) -> None:
    """`parts` has a row for each of `sources` under the first weight, then the second, and so on.

    `selves` holds each source's own number among the targets, or -1.
    """
    places, touched, sums = workspace.places, workspace.touched, workspace.sums
    for row in range(len(sources)):
        count = 0
        for part in range(len(weights)):
            at = part * len(sources) + row
            for entry in range(np.uint64(parts.starts[at]), np.uint64(parts.starts[at + 1])):
                target = np.uint32(parts.columns[entry])
                if not places[target]:
                    touched[count], sums[count], places[target] = target, 0, count + 1
                    count += 1
                sums[places[target] - 1] += weights[part] * parts.values[entry]
        kind, wanted = broad.kinds[sources[row]], lists.labels.shape[1]
        for entry in range(broad.leaders.starts[kind], broad.leaders.starts[kind + 1]):
            leader = broad.leaders.columns[entry]
            if wanted and leader != selves[row]:
                if not places[leader]:
                    touched[count], sums[count], places[leader] = leader, 0, count + 1
                    count += 1
                wanted -= sums[places[leader] - 1] >= 0
        _add_broad(broad, sources[row], workspace.own, touched[:count], sums)
        for place in range(count):
            places[np.uint32(touched[place])] = 0
        best, best_bits = lists.labels[row], viewed(lists.scores[row], np.int32)
        bits = viewed(sums, np.int32)
        lists.counts[row] = keep_best(bits, touched, count, workspace.keys, best, best_bits)


@step
def _add_broad(broad: Broad, source: int, own: Array, touched: Array, sums: Array) -> None:
    first, last = broad.sources.starts[source], broad.sources.starts[source + 1]
    if first == last:
        return
    for entry in range(first, last):
        own[broad.sources.columns[entry]] = broad.sources.values[entry]
    starts, columns, values = broad.targets
    for place in range(len(touched)):
        if place + 2 * LOOK_AHEAD < len(touched):
            prefetch(starts, touched[place + 2 * LOOK_AHEAD])
            prefetch(columns, starts[touched[place + LOOK_AHEAD]])
            prefetch(values, starts[touched[place + LOOK_AHEAD]])
        target = np.uint32(touched[place])
        for entry in range(np.uint64(starts[target]), np.uint64(starts[target + 1])):
            sums[place] += own[np.uint32(columns[entry])] * values[entry]
    for entry in range(first, last):
        own[broad.sources.columns[entry]] = 0
