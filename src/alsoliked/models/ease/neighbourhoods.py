"""The approximate inverse, from sums over people where the people themselves are out of reach.

Items are put in groups, and each group is solved exactly among the items nearest to it. That needs
a small square of G = Z Z' for each group. Cutting G itself to its largest entries would be simpler,
but leaves it indefinite wherever tastes are broad.
"""

from typing import NamedTuple

import numpy as np

from alsoliked.kernels.arrays import CSR, Array, starts_of
from alsoliked.kernels.dense import one_blas_thread
from alsoliked.kernels.sparse import positions_of, row_sums, stacked, taken, transposed, where
from alsoliked.kernels.sparse_products import diagonal, largest_products, mixed
from alsoliked.kernels.spectrum import leading_vectors
from alsoliked.models.ease.precision import Precision, largest_in

GROUP_SIZE, MOST_MEMBERS = 256, 1536
# So many of each item's nearest make the graph whose directions are found, and vote for members.
EDGES, VOTES = 30, 100
# A loop at each item keeps directions that alternate along the edges from leading.
LOOP = 0.15
GROUPING_RANK, SPLITTING_ROUNDS = 128, 6


class Neighbourhood(NamedTuple):
    group: Array
    others: Array

    @property
    def members(self) -> Array:
        return np.concatenate([self.others, self.group])


class Solved(NamedTuple):
    """A group's rows of the inverse."""

    diagonal: Array
    rows: CSR
    """The largest other entries, times their items' scales."""


def directions_of(near: CSR, roots: Array, rank: int, threads: int | None) -> Array:
    """As `evidence.directions`, from each item's largest entries of G alone."""
    edges, count = where(near, near.ranks < EDGES), near.height
    edges = edges.with_values(edges.values * edges.per_entry(roots) * roots[edges.columns])
    both_ways = edges, transposed(edges, count)
    scales = sum(map(row_sums, both_ways), np.full(count, 1e-9)) ** -0.5
    parts = [
        way.with_values(way.values * way.per_entry(scales) * scales[way.columns])
        for way in both_ways
    ]
    parts.append(diagonal(np.full(count, LOOP)))
    # Each row of the sum is left as the three rows side by side.
    order = np.arange(3 * count).reshape(3, count).T.ravel()
    graph = taken(stacked(parts), order)
    graph = graph._replace(starts=graph.starts[::3].copy())
    return leading_vectors(graph, graph, rank, threads)


def neighbourhoods_of(
    near: CSR, vectors: Array, weights: Array, threads: int | None
) -> list[Neighbourhood]:
    """Each item has `weights` votes to share among its nearest."""
    groups, count = _groups(vectors), near.height
    starts = starts_of(np.array(list(map(len, groups))))
    own = CSR(starts, np.concatenate(groups), np.ones(count, np.float32))
    votes = where(near, near.ranks < VOTES)
    votes = votes.with_values(votes.values * votes.per_entry(weights / row_sums(votes).clip(1e-30)))
    others = largest_products(own, votes, count, MOST_MEMBERS - GROUP_SIZE, threads, own)
    return [Neighbourhood(group, others.row(place)[0]) for place, group in enumerate(groups)]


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
    from scipy.linalg import cho_factor, cho_solve

    members, count = neighbourhood.members, len(neighbourhood.group)
    np.fill_diagonal(gram, 1 + own[members])
    wanted = np.eye(len(members), count, count - len(members), np.float32, "F")
    factor = cho_factor(gram.T, overwrite_a=True, check_finite=False)
    rows = cho_solve(factor, wanted, overwrite_b=True, check_finite=False).T
    diagonal = rows[:, -count:].diagonal().copy()
    np.fill_diagonal(rows[:, -count:], 0)
    best = largest_in(rows * scales[members].astype(np.float32), length)
    return Solved(diagonal, best._replace(columns=members[best.columns]))


def completed(
    neighbourhoods: list[Neighbourhood],
    solved: list[Solved],
    near: CSR,
    own: Array,
    scales: Array,
    length: int,
    threads: int | None,
) -> Precision:
    """With an estimate for each near item that was no member: in proportion to its entry of G.

    The proportion is that of the members, whose entries times G's add up to 1 along a row.
    """
    order = np.argsort(np.concatenate([each.group for each in neighbourhoods]))
    diagonal = np.concatenate([each.diagonal for each in solved])[order]
    is_member, is_solved = np.zeros(near.height, bool), np.empty(len(near.columns), bool)
    for each in neighbourhoods:
        _, entries = positions_of(near.starts, each.group)
        is_member[each.members] = True
        is_solved[entries] = is_member[near.columns[entries]]
        is_member[each.members] = False
    shapes = near.values / (1 + own).astype(np.float32)[near.columns]
    sums = row_sums(near.with_values(shapes * near.values * is_solved))
    slopes = np.divide(diagonal * (1 + own) - 1, sums, out=diagonal.astype(float), where=sums > 0)
    shapes *= near.per_entry(-slopes.clip(0, diagonal).astype(np.float32))
    shapes *= scales.astype(np.float32)[near.columns]
    exact = taken(stacked([each.rows for each in solved]), order)
    rows = mixed([(1, exact), (1, where(near.with_values(shapes), ~is_solved))], length, threads)
    rows.values[:] /= scales.astype(np.float32)[rows.columns]
    return Precision(diagonal, rows)
