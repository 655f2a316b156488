"""A weighted sum of similarities, which stands in for one."""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from alsoliked.data.lazy import lazy
from alsoliked.kernels.arrays import CSR, Array, Mask
from alsoliked.kernels.lists import Lists
from alsoliked.kernels.sparse import row_sums, stacked, taken, where
from alsoliked.kernels.summing import Broad, SumWorkspace, best_of_sums
from alsoliked.kernels.threads import in_blocks
from alsoliked.kernels.workspaces import WorkspacePool
from alsoliked.models.measures import DOT
from alsoliked.models.scorer import TableRanker
from alsoliked.models.similarity import Among, Similarity

# A term that more items hold is broad: visiting every pair of them would cost its square.
MOST_HOLDERS_TO_VISIT = 1000


class ByContent(Similarity):
    """The cosine of term vectors of length 1."""

    def __init__(self, terms: CSR, width: int, threads: int | None) -> None:
        super().__init__(terms, width, DOT, 0, threads)

    def without(self, dropped: Mask) -> Similarity:
        terms = where(self.vectors, ~dropped[self.vectors.columns])
        return Similarity(terms, self.width, DOT, 0, self.threads)


class AmongEach(NamedTuple):
    numbers: Array
    places: Array
    each: list[Among]


class Sum:
    def __init__(self, weights: Sequence[float], parts: Sequence[Similarity]) -> None:
        self.weights, self.parts = np.array(weights, np.float32), parts

    def among(self, allowed: Mask | None) -> AmongEach:
        each = [part.among(allowed) for part in self.parts]
        return AmongEach(each[0].numbers, each[0].places, each)

    @lazy
    def reach(self) -> Array:
        return np.asarray(sum(part.reach for part in self.parts))

    def positive_rows(self, numbers: Array, among: AmongEach) -> CSR:
        count, kinds = len(numbers), np.arange(len(self.parts))
        # An item's sum is a query that takes its own row from each part.
        own = (np.arange(count)[:, None] + kinds * count).astype(np.int32).ravel()
        sums = CSR(np.arange(count + 1) * len(kinds), own, np.tile(self.weights, count))
        rows = _stacked(self.parts, numbers, among.each)
        return self._ranker.on(rows._replace(columns=among.numbers[rows.columns])).totals(sums)

    def between(self, numbers: Array, others: Array) -> Array:
        return np.asarray(self.shares(numbers, others).sum(axis=0))

    def shares(self, numbers: Array, others: Array) -> Array:
        """`between` from each part, weighted."""
        parts = zip(self.weights, self.parts, strict=True)
        return np.array([weight * part.between(numbers, others) for weight, part in parts])

    def table(
        self, neighbours: int, allowed: Mask | None = None, sources: Array | None = None
    ) -> CSR:
        """Each item's nearest, best first; or those of the `sources` alone."""
        height, threads = self.parts[0].vectors.height, self.parts[0].threads
        sources = np.arange(height) if sources is None else sources
        width = height if allowed is None else int(np.count_nonzero(allowed))
        length = max(1, min(neighbours, width))
        parts, broad = self._split(length, allowed)
        each = [part.among(allowed) for part in parts]
        numbers, places = each[0].numbers, each[0].places
        broad = broad._replace(
            targets=taken(broad.targets, numbers),
            leaders=broad.leaders._replace(columns=places[broad.leaders.columns]),
        )
        workspaces = WorkspacePool(
            lambda: SumWorkspace.of(width, max(part.width for part in parts))
        )

        def work(start: int, stop: int) -> CSR:
            some, workspace, lists = (
                sources[start:stop],
                workspaces.take(),
                Lists.empty(stop - start, length),
            )
            rows = _stacked(parts, some, each)
            best_of_sums(rows, self.weights, some, places[some], broad, workspace, lists)
            workspaces.append(workspace)
            found = lists.packed()
            return found if allowed is None else found._replace(columns=numbers[found.columns])

        count = len(sources)
        steps = sum(2 * part.steps(count, own) for part, own in zip(parts, each, strict=True))
        steps += 30 * length * count
        return stacked(in_blocks(work, count, steps, threads, "Finding neighbours"))

    def _split(self, length: int, allowed: Mask | None) -> tuple[list[Similarity], Broad]:
        """The parts without their broad terms, and those."""
        parts, height = list(self.parts), self.parts[0].vectors.height
        for place, (part, weight) in enumerate(zip(parts, self.weights, strict=True)):
            is_broad = part.whole.column_sizes > max(MOST_HOLDERS_TO_VISIT, 2 * length)
            if isinstance(part, ByContent) and weight > 0 and is_broad.any():
                parts[place] = part.without(is_broad)
                return parts, _broad(part.without(~is_broad), weight, length, allowed)
        nothing = Lists.empty(height, 0).packed()
        return parts, Broad(nothing, nothing, np.zeros(height, np.int64), nothing)

    @lazy
    def _ranker(self) -> TableRanker:
        return TableRanker(Lists.empty(0, 0).packed(), self.parts[0].vectors.height)


def _stacked(parts: Sequence[Similarity], numbers: Array, each: Sequence[Among]) -> CSR:
    pairs = zip(parts, each, strict=True)
    return stacked([part.sparse(taken(part.vectors, numbers), numbers, own) for part, own in pairs])


def _broad(similarity: Similarity, weight: float, length: int, allowed: Mask | None) -> Broad:
    """Items whose broad terms point the same way have the same leaders, which are found once."""
    terms = similarity.vectors
    directions = (terms.values / terms.per_entry(row_sums(terms))).round(4)
    salts = np.random.default_rng(0).random(similarity.width)[terms.columns]
    keys = np.bincount(terms.per_entry(np.arange(terms.height)), directions * salts, terms.height)
    _, firsts, kinds = np.unique(keys, return_index=True, return_inverse=True)
    # Twice as many as are wanted, since another part may count against some.
    nobody, count = np.full(len(firsts), -1), 2 * length + 1
    leaders = similarity.nearest(taken(terms, firsts), nobody, count, allowed)
    return Broad(terms.with_values(terms.values * weight), terms, kinds, leaders)
