"""Counting which items lie near which in people's sequences."""

from functools import partial
from typing import NamedTuple

import numpy as np

from alsoliked.kernels.arrays import CSR, Array
from alsoliked.kernels.jit import lean_kernel
from alsoliked.kernels.lists import Lists
from alsoliked.kernels.ranking import Workspace
from alsoliked.kernels.selection import keep_best
from alsoliked.kernels.sparse import stacked
from alsoliked.kernels.threads import in_blocks
from alsoliked.kernels.views import viewed
from alsoliked.kernels.workspaces import WorkspacePool


class Sequences(NamedTuple):
    """Everyone's entries, each person's in the order met."""

    entries: Array
    """A row for each: the item, its step, and how many of the person's lie before and after it."""
    by_item: CSR
    """For each item, the entries that hold it."""


class Window(NamedTuple):
    """A pair of entries counts by_gap[entries apart - 1] x by_step[steps apart]."""

    by_gap: Array
    by_step: Array
    both_ways: bool


def count_transitions(
    sequences: Sequences,
    window: Window,
    scales: Array,
    length: int,
    threads: int | None,
    head: Array | None = None,
) -> tuple[CSR, Array]:
    """For each item, the largest of the counts of others times their `scales`.

    Counts among the items of `head` are left out of those, and given whole as a square.
    """
    width, head = len(scales), np.empty(0, np.intp) if head is None else head
    places, square = np.full(width, -1), np.empty((len(head), len(head)), np.float32)
    places[head] = np.arange(len(head))
    workspaces = WorkspacePool(partial(Workspace.of, width))

    def work(start: int, stop: int) -> CSR:
        lists, workspace = Lists.empty(stop - start, min(length, width)), workspaces.take()
        _count(start, sequences, window, scales, places, head, square, workspace, lists)
        workspaces.append(workspace)
        return lists.packed()

    steps = 10 * len(sequences.entries) * len(window.by_gap) + 100 * width * length
    return stacked(in_blocks(work, width, steps, threads, "Counting what follows")), square


@lean_kernel
def _count(
    start: int,
    sequences: Sequences,
    window: Window,
    scales: Array,
    places: Array,
    head: Array,
    square: Array,
    workspace: Workspace,
    lists: Lists,
) -> None:
    (entries, by_item), (by_gap, by_step, both_ways) = sequences, window
    totals, listed, touched = workspace.floats[0], workspace.floats[2], workspace.integers[1]
    bits, best_bits = viewed(listed, np.int32), viewed(lists.scores, np.int32)
    for row in range(len(lists.counts)):
        item, count = start + row, 0
        for entry in by_item.columns[by_item.starts[item] : by_item.starts[item + 1]]:
            before = min(entries[entry, 2], len(by_gap)) if both_ways else 0
            for gap in range(-before, min(entries[entry, 3], len(by_gap)) + 1):
                apart = min(abs(entries[entry, 1] - entries[entry + gap, 1]), len(by_step) - 1)
                if gap and by_step[apart]:
                    touched[count] = other = entries[entry + gap, 0]
                    count += totals[other] == 0
                    totals[other] += by_gap[abs(gap) - 1] * by_step[apart]
        for place in range(len(head) if places[item] >= 0 else 0):
            square[places[item], place], totals[head[place]] = totals[head[place]], 0
        for place in range(count):
            other = touched[place]
            listed[place], totals[other] = totals[other] * scales[other], 0
        best = lists.labels[row]
        lists.counts[row] = keep_best(bits, touched, count, workspace.keys, best, best_bits[row])
