"""The approximate inverse, from sums over people where the people themselves are out of reach.

Items are put in groups, and each group is solved exactly among the items nearest to it. That needs
a small square of G = Z Z' for each group. Cutting G itself to its largest entries would be simpler,
but leaves it indefinite wherever tastes are broad.
"""

from functools import reduce
from typing import NamedTuple

import numpy as np

from alsoliked.kernels.arrays import CSR, Array, starts_of
from alsoliked.kernels.dense import one_blas_thread
from alsoliked.kernels.products import times
from alsoliked.kernels.sparse import positions_of, row_sums, stacked, taken, transposed, where
from alsoliked.kernels.sparse_products import diagonal, largest_products
from alsoliked.kernels.spectrum import orthonormal
from alsoliked.kernels.threads import in_blocks
from alsoliked.models.ease.precision import Precision, largest_in
from alsoliked.models.measures import DOT
from alsoliked.models.similarity import Similarity

GROUP_SIZE = 256
# So many of each item's nearest make the graph whose directions are found.
EDGES = 15
# A step along the graph with a loop of x at each item wipes out the directions whose eigenvalue
# is -x. These are spread over the unwanted ones.
LOOPS = (0.4, 0.1, -0.15), (0.3, 0, -0.15)
GROUPING_RANK, SPLITTING_ROUNDS = 128, 6
STRIP = 64


class Reach(NamedTuple):
    """How many of each item's nearest are found, and how many members a neighbourhood has."""

    nearest: int
    members: int

    @classmethod
    def of(cls, entries: int, items: int) -> "Reach":
        """An item with few people says little of more than its nearest."""
        nearest, members = (
            round(np.interp(entries / items, (25, 50), ends)) for ends in ((100, 300), (1024, 1536))
        )
        return cls(nearest, members)


class Neighbourhood(NamedTuple):
    group: Array
    others: Array
    outside: CSR
    """The group's entries of G for near items that are no members, over those items' diagonal."""
    inside: Array
    """The same for those that are, times the entries of G, and added up."""

    @property
    def members(self) -> Array:
        return np.concatenate([self.others, self.group])


class Solved(NamedTuple):
    """A group's rows of the inverse."""

    diagonal: Array
    rows: CSR
    """The other entries that are largest when times their items' scales."""


def nearest_in(rows: CSR, width: int, length: int, threads: int | None) -> CSR:
    """Each item's largest entries of G, from some rows of Z'."""
    by_item = transposed(rows, width)
    return Similarity(by_item, rows.height, DOT, 0, threads, turned=rows).table(length)


def directions_of(near: CSR, roots: Array, rank: int, threads: int | None) -> Array:
    """As `evidence.directions`, from each item's largest entries of G alone."""
    edges, count = where(near, near.ranks < EDGES), near.height
    edges = edges.with_values(edges.values * edges.per_entry(roots) * roots[edges.columns])
    graph = _sum_of([edges, transposed(edges, count)])
    scales = (row_sums(graph) + 1e-9) ** -0.5
    graph = graph.with_values(graph.values * graph.per_entry(scales) * scales[graph.columns])
    basis = np.random.default_rng(0).random((count, min(rank, count)), np.float32)
    basis -= 0.5
    for loops in LOOPS:
        _step(graph, loops, basis, threads)
        basis = orthonormal(basis, threads)
    return basis


def _step(graph: CSR, loops: tuple[float, ...], basis: Array, threads: int | None) -> None:
    """A few columns at a time, which stay in the processor's cache from one step to the next."""
    graphs = [_sum_of([diagonal(np.full(graph.height, loop)), graph]) for loop in loops]

    def work(start: int, stop: int) -> None:
        for first in range(start * STRIP, stop * STRIP, STRIP):
            strip = basis[:, first : first + STRIP]
            strip[:] = reduce(lambda some, looped: times(looped, some), graphs, strip)

    steps = len(graph.values) * basis.shape[1]
    in_blocks(work, -(-basis.shape[1] // STRIP), steps, threads, "Multiplying")


def _sum_of(parts: list[CSR]) -> CSR:
    """Each row of the sum is left as the parts' rows side by side."""
    order = np.arange(len(parts) * parts[0].height).reshape(len(parts), -1).T.ravel()
    rows = taken(stacked(parts), order)
    return rows._replace(starts=rows.starts[:: len(parts)].copy())


def neighbourhoods_of(
    near: CSR, vectors: Array, weights: Array, own: Array, members: int, threads: int | None
) -> list[Neighbourhood]:
    """Each item has `weights` votes to share among its nearest. `own` is the diagonal of G."""
    groups, count = _groups(vectors[:, :GROUPING_RANK]), near.height
    starts = starts_of(np.array(list(map(len, groups))))
    voters = CSR(starts, np.concatenate(groups), np.ones(count, np.float32))
    shares = (weights / row_sums(near).clip(1e-30)).astype(np.float32)
    votes = voters.with_values(shares[voters.columns])
    others = largest_products(votes, near, count, members - GROUP_SIZE, threads, voters)
    whole = (1 + own).astype(np.float32)

    def around(group: Array, others: Array) -> Neighbourhood:
        rows, is_member = taken(near, group), np.zeros(count, bool)
        is_member[group] = is_member[others] = True
        shapes, is_inside = rows.values / whole[rows.columns], is_member[rows.columns]
        inside = row_sums(rows.with_values(shapes * rows.values * is_inside))
        return Neighbourhood(group, others, where(rows.with_values(shapes), ~is_inside), inside)

    return [around(group, others.row(place)[0]) for place, group in enumerate(groups)]


def _groups(vectors: Array) -> list[Array]:
    """By halving again and again, across the direction in which the items differ most."""
    vectors = vectors / np.linalg.norm(vectors, axis=1, keepdims=True).clip(1e-20)
    groups, waiting = [], [np.arange(len(vectors), dtype=np.int32)]
    with one_blas_thread():
        while waiting:
            if (count := -(-len(items := waiting.pop()) // GROUP_SIZE)) == 1:
                groups.append(np.sort(items))
                continue
            points = vectors[items]
            points -= points.mean(axis=0)
            direction = points[0] + 1e-3
            for _ in range(SPLITTING_ROUNDS):
                direction = (points @ direction) @ points
                direction /= np.linalg.norm(direction) + 1e-20
            order = items[np.argsort(points @ direction, kind="stable")]
            waiting += np.split(order, [len(items) * (count // 2) // count])
    return groups


def solved_in(
    neighbourhood: Neighbourhood, gram: Array, own: Array, scales: Array, length: int
) -> Solved:
    """`gram` is the members' square of G below its diagonal, and `own` the whole diagonal."""
    from scipy.linalg import cholesky, solve_triangular

    members, count = neighbourhood.members, len(neighbourhood.group)
    np.fill_diagonal(gram, 1 + own[members])
    factor = cholesky(gram.T, overwrite_a=True, check_finite=False)
    # The group comes last, so the first of the two triangular solves is zero but for its corner.
    wanted, corner = np.zeros((len(members), count), np.float32, "F"), factor[-count:, -count:]
    wanted[-count:] = solve_triangular(corner, np.eye(count, dtype=np.float32), trans="T")
    rows = solve_triangular(factor, wanted, overwrite_b=True, check_finite=False).T
    diagonal = rows[:, -count:].diagonal().copy()
    np.fill_diagonal(rows[:, -count:], 0)
    estimates = _estimates(neighbourhood, diagonal, own[neighbourhood.group])
    return Solved(diagonal, _largest_of(rows, members, estimates, scales.astype("f4"), length))


def _estimates(neighbourhood: Neighbourhood, diagonal: Array, own: Array) -> CSR:
    """For each near item that is no member: in proportion to its entry of G.

    The proportion is that of the members, whose entries times G's add up to 1 along a row.
    """
    outside, sums = neighbourhood.outside, neighbourhood.inside
    slopes = np.divide(diagonal * (1 + own) - 1, sums, out=diagonal.astype(float), where=sums > 0)
    return outside.with_values(outside.values * outside.per_entry(-slopes.clip(0, diagonal)))


def _largest_of(rows: Array, members: Array, more: CSR, scales: Array, length: int) -> CSR:
    """Of dense rows with a column for each member, and of some more entries."""
    shape = len(rows), len(members) + int(more.sizes.max())
    block, items = np.zeros(shape, np.float32), np.empty(shape, np.int32)
    np.multiply(rows, scales[members], out=block[:, : len(members)])
    items[:, : len(members)] = members
    places = more.per_entry(np.arange(len(rows))), len(members) + more.ranks
    block[places], items[places] = more.values * scales[more.columns], more.columns
    best = largest_in(block, length)
    columns = items.take(best.per_entry(np.arange(len(rows)) * shape[1]) + best.columns)
    return best._replace(columns=columns).with_values(best.values / scales[columns])


def assembled(neighbourhoods: list[Neighbourhood], solved: list[Solved]) -> Precision:
    order = np.argsort(np.concatenate([each.group for each in neighbourhoods]))
    starts = starts_of(np.concatenate([each.rows.sizes for each in solved])[order])
    rows = CSR(starts, np.empty(starts[-1], np.int32), np.empty(starts[-1], np.float32))
    for neighbourhood, (_, part) in zip(neighbourhoods, solved, strict=True):
        _, entries = positions_of(starts, neighbourhood.group)
        rows.columns[entries], rows.values[entries] = part.columns, part.values
    return Precision(np.concatenate([each.diagonal for each in solved])[order], rows)
