"""The neighbour kernel: compare vectors with every target that shares a column, exactly.

One row at a time, so that the same code fills a table, answers for one person and runs on a block.
"""

from functools import partial
from typing import NamedTuple

import numpy as np

from alsoliked.kernels.arrays import CSR, Array, most_reached, narrowed, starts_of
from alsoliked.kernels.crowds import TALLIES, Crowds, crowds_of, notches, split_workspace
from alsoliked.kernels.formulas import NORM_A, SIZE_A, call_at
from alsoliked.kernels.jit import lean_kernel, step
from alsoliked.kernels.lanes import aligned_zeros
from alsoliked.kernels.lists import Lists
from alsoliked.kernels.pairs import (
    COUNTED,
    LAYOUTS,
    WITH_ABSOLUTE,
    WITH_ALL,
    WITH_DOT,
    WITH_SQUARED,
    adder,
    prefetch_next,
    prefetch_row,
)
from alsoliked.kernels.selection import keep_best, key_buffer
from alsoliked.kernels.sparse import taken
from alsoliked.kernels.views import viewed
from alsoliked.kernels.workspaces import WorkspacePool

# With fewer steps than targets by this factor, listing the touched beats scanning them all.
SPARSE_FACTOR = 3
LOOK_AHEAD = 4
BEST, DENSE, SPARSE = range(3)


class Targets(NamedTuple):
    """The vectors to compare with, turned so that a column lists the targets that hold it."""

    starts: Array
    holders: Array
    values: Array
    sizes: Array
    norms: Array
    crowd_layout: int
    crowds: Crowds

    @classmethod
    def of(
        cls, by_column: CSR, sizes: Array, norms: Array, layout: int, threads: int | None = 1
    ) -> "Targets":
        """`layout` is the one that comparisons are likely to use."""
        holders = narrowed(by_column.columns, len(sizes))
        sizes, crowds = sizes.astype(np.float64), crowds_of(by_column, len(sizes), layout, threads)
        return cls(by_column.starts, holders, by_column.values, sizes, norms, layout, crowds)


class Scoring(NamedTuple):
    """A compiled formula, the layout of sums it reads, its constants, and what else it reads."""

    address: int
    layout: int
    constants: Array
    reads_sizes: bool
    reads_norms: bool


class Workspace(NamedTuple):
    """Working space for one thread, which the kernel leaves as it found it."""

    sums: Array
    listed_sums: Array
    listed: Array
    scores: Array
    everyone: Array
    touched: Array
    split: Array
    tallies: Array
    keys: Array

    @classmethod
    def of(cls, targets: Targets, layout: int) -> "Workspace":
        count, width = len(targets.sizes), len(LAYOUTS[layout])
        return cls(
            aligned_zeros(count * width),
            np.empty((count + 1) * width, np.float32),
            np.zeros((2, count), np.float64),
            aligned_zeros(count),
            np.arange(count, dtype=np.int32),
            np.empty(count + 1, np.int32),
            split_workspace(len(targets.starts) - 1),
            aligned_zeros(2 * TALLIES * targets.crowds.words.shape[1] * bool(targets.crowds.adder)),
            key_buffer(count),
        )


def workspaces_for(targets: Targets) -> list[WorkspacePool[Workspace]]:
    """By layout."""
    return [WorkspacePool(partial(Workspace.of, targets, layout)) for layout in range(len(LAYOUTS))]


class Comparison(NamedTuple):
    vectors: CSR
    selves: Array
    """Each vector's own number among the targets, or -1."""
    targets: Targets
    scoring: Scoring
    workspaces: list[WorkspacePool[Workspace]]

    def part(self, start: int, stop: int) -> "Comparison":
        return self._replace(vectors=self.vectors.part(start, stop), selves=self.selves[start:stop])

    def take(self, rows: Array) -> "Comparison":
        return self._replace(vectors=taken(self.vectors, rows), selves=self.selves[rows])

    def nearest(self, length: int) -> CSR:
        """Each vector's nearest, best first."""
        lists = Lists.empty(len(self.selves), length)
        self._run(BEST, lists)
        return lists.packed()

    def dense(self) -> Array:
        """Every similarity, negative ones too: a row a vector, a column a target."""
        scores = np.zeros((len(self.selves), len(self.targets.sizes)), np.float32)
        self._run(DENSE, Lists.empty(len(scores), 0)._replace(scores=scores))
        return scores

    def sparse(self) -> CSR:
        """The same without the zeros, in no order."""
        most = most_reached(self.vectors, self.targets.starts, len(self.targets.sizes)).sum()
        lists = Lists.empty(1, most + 1)._replace(counts=np.empty(len(self.selves), np.int32))
        self._run(SPARSE, lists)
        starts = starts_of(lists.counts)
        return CSR(starts, lists.labels[0, : starts[-1]], lists.scores[0, : starts[-1]])

    def _run(self, form: int, lists: Lists) -> None:
        vectors, selves, targets, scoring, workspaces = self
        workspace, width = workspaces[scoring.layout].take(), len(LAYOUTS[scoring.layout])
        scoring = scoring._replace(constants=scoring.constants.copy())
        results = lists.labels, lists.scores.view(np.int32), lists.counts
        _compare(vectors, selves, targets, scoring, width, *workspace, form, *results)
        workspaces[scoring.layout].append(workspace)


@lean_kernel
def _compare(
    vectors: CSR,
    selves: Array,
    targets: Targets,
    scoring: Scoring,
    width: int,
    sums: Array,
    listed_sums: Array,
    listed: Array,
    scores: Array,
    everyone: Array,
    touched: Array,
    split: Array,
    tallies: Array,
    keys: Array,
    form: int,
    best: Array,
    best_bits: Array,
    counts: Array,
) -> None:
    bits, constants, layout = viewed(scores, np.int32), scoring.constants, scoring.layout
    written = np.uint64(0)
    for row in range(len(selves)):
        start, stop = vectors.starts[row], vectors.starts[row + 1]
        columns, values = vectors.columns[start:stop], vectors.values[start:stop]
        prefetch_next(
            row, vectors.starts, vectors.columns, targets.starts, targets.holders, targets.values
        )
        steps, squares = 0, 0.0
        for entry in range(len(columns)):
            steps += targets.starts[columns[entry] + 1] - targets.starts[columns[entry]]
            squares += np.float64(values[entry]) * np.float64(values[entry])
        constants[SIZE_A], constants[NORM_A] = len(columns), np.sqrt(squares)
        sparse = steps * SPARSE_FACTOR < len(everyone)

        if not sparse and layout == targets.crowd_layout and targets.crowds.adder:
            rest = _add_crowds(columns, values, targets, split, tallies, sums)
            columns, values = split[0][:rest], viewed(split[1][:rest], np.float32)
        count = add_pairs(columns, values, targets, layout, width, sums, sparse, touched)
        if selves[row] >= 0:
            for lane in range(width):
                sums[selves[row] * width + lane] = 0

        if sparse:
            _move_touched(touched[:count], targets, scoring, width, sums, listed_sums, listed)
            labels = touched
            call_at(scoring.address, count, listed_sums, scores, listed[0], listed[1], constants)
        else:
            count, labels = len(everyone), everyone
            sizes, norms = targets.sizes, targets.norms
            call_at(scoring.address, count, sums, scores, sizes, norms, constants)
            for place in range(len(sums)):
                sums[place] = 0

        if form == BEST:
            counts[row] = keep_best(bits, labels, count, keys, best[row], best_bits[row])
        elif form == DENSE:
            for place in range(count):
                best_bits[row, np.uint32(labels[place])] = bits[place]
        else:
            before = written
            for place in range(count):
                best[0, written], best_bits[0, written] = labels[place], bits[place]
                written += np.uint64(scores[place] != 0)
            counts[row] = written - before


_add_dot, _add_squared, _add_absolute, _add_all = map(
    adder, (WITH_DOT, WITH_SQUARED, WITH_ABSOLUTE, WITH_ALL)
)


@step
def add_pairs(
    columns: Array,
    values: Array,
    targets: Targets,
    layout: int,
    width: int,
    sums: Array,
    sparse: bool,
    touched: Array,
) -> int:
    """If `sparse`, also list each target as it is first met, and say how many there are."""
    starts, holders, theirs = targets.starts, targets.holders, targets.values
    counts, met, stride = viewed(sums, np.int32), np.uint64(0), np.uint64(width)
    for entry in range(len(columns)):
        if entry + LOOK_AHEAD < len(columns):
            later = np.uint32(columns[entry + LOOK_AHEAD])
            prefetch_row(starts, holders, theirs, later, layout != COUNTED)
        column, value = np.uint32(columns[entry]), values[entry]
        places = range(np.uint64(starts[column]), np.uint64(starts[column + 1]))
        if sparse and layout != COUNTED:
            for place in places:
                touched[met] = holders[place]
                met += np.uint64(counts[holders[place] * stride] == 0)
        if sparse and layout == COUNTED:
            for place in places:
                target = holders[place]
                before = counts[target]
                counts[target], touched[met] = before + 1, target
                met += np.uint64(before == 0)
        elif layout == COUNTED:
            for place in places:
                counts[holders[place]] += 1
        elif layout == WITH_DOT:
            for place in places:
                _add_dot(sums, holders[place], value, theirs[place])
        elif layout == WITH_SQUARED:
            for place in places:
                _add_squared(sums, holders[place], value, theirs[place])
        elif layout == WITH_ABSOLUTE:
            for place in places:
                _add_absolute(sums, holders[place], value, theirs[place])
        else:
            for place in places:
                _add_all(sums, holders[place], value, theirs[place])
    return np.int64(met)  # type: ignore[return-value]


@step
def _add_crowds(
    columns: Array, values: Array, targets: Targets, split: Array, tallies: Array, sums: Array
) -> int:
    """Add the crowded columns. Put the others and their values in `split`, and say how many."""
    others, other_values = split[0], viewed(split[1], np.float32)
    chosen, weights, crowds, count = split[2], split[3], targets.crowds, 0
    for entry in range(len(columns)):
        number = crowds.numbers[np.uint32(columns[entry])]
        crowded, other = np.uint64(count), np.uint64(entry - count)
        chosen[crowded], weights[crowded] = number, notches(values[entry], crowds.per_star)
        others[other], other_values[other] = columns[entry], values[entry]
        count += (number > 0) & ((crowds.per_star == 0) | (weights[crowded] > 0))
    call_at(crowds.adder, count, split, crowds.words, tallies, sums, crowds.shape)
    return len(columns) - count


@step
def _move_touched(
    touched: Array,
    targets: Targets,
    scoring: Scoring,
    width: int,
    sums: Array,
    listed_sums: Array,
    listed: Array,
) -> None:
    """Pack the touched targets' numbers side by side for the scorer, and clear their sums."""
    stride = np.uint64(width)
    for lane in range(stride):
        for place in range(np.uint64(len(touched))):
            target = np.uint32(touched[place])
            at = target * stride + lane
            listed_sums[place * stride + lane], sums[at] = sums[at], 0
            if scoring.reads_norms:
                listed[1, place] = targets.norms[target]
            if scoring.reads_sizes:
                listed[0, place] = targets.sizes[target]
