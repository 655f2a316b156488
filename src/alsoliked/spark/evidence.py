"""EASE's inverse, from squares of sums that are added up where the people are."""

import math
from collections.abc import Callable, Iterator
from typing import NamedTuple

import numpy as np

from alsoliked.data.preferences import Preferences
from alsoliked.kernels.arrays import CSR, Array
from alsoliked.kernels.products import lower_gram
from alsoliked.kernels.sparse import rows_with, stacked, taken, transposed, where
from alsoliked.kernels.sparse_products import mixed
from alsoliked.models.ease import neighbourhoods as local
from alsoliked.models.ease.evidence import Evidence, Solution, Weighting, padded
from alsoliked.models.ease.precision import Precision, exactly, method_for
from alsoliked.models.knn.sums import MOST_HOLDERS_TO_VISIT
from alsoliked.spark.people import People
from alsoliked.spark.shuffle import Keyed
from alsoliked.spark.sums import summed, summed_square, summed_table

# A task holds neighbourhoods' squares with this many entries between them.
MOST_SUMS = 100_000_000
RowsOf = Callable[[Preferences], CSR]


class _Scaling(NamedTuple):
    """From rows of X to those of Z', with the items by their places."""

    places: Array
    roots: Array

    def __call__(self, rows: CSR) -> CSR:
        columns = self.places[rows.columns]
        return rows._replace(columns=columns).with_values(rows.values / self.roots[columns])


class SpreadEvidence(Evidence):
    def __init__(self, people: People, weighting: Weighting, terms: CSR) -> None:
        width, counts = len(people.shared.items), people.counts
        usual = counts.likers_for_tables.sum() / max(1, counts.people_with_likes)

        def rows_of(some: Preferences) -> CSR:
            return weighting.rows(some, usual)

        def sums_of(rows: CSR) -> list[Array]:
            values = rows.values.astype(float)
            return [np.bincount(rows.columns, values**power, width) for power in (0, 1, 2)]

        theirs = summed(people, lambda some: sums_of(rows_of(some)))
        sizes, degrees, squares = np.add(theirs, sums_of(terms))
        self.items = np.flatnonzero(sizes).astype(np.int32)
        self.squares, self._degrees = squares[self.items], degrees[self.items]
        self._people, self._rows_of, self._terms = people, rows_of, terms
        self._shape = len(self.items), counts.people_with_likes + terms.height, int(sizes.sum())

    def solved(
        self, roots: Array, scales: Array, length: int, rank: int, exact_share: float
    ) -> Solution:
        people, count, unscaled = self._people, len(self.items), self._rows_of
        places, rules = np.zeros(len(people.shared.items), np.int32), people.shared.rules
        places[self.items] = np.arange(count)
        scaled = _Scaling(places, roots.astype(np.float32))
        terms, threads = scaled(self._terms), rules.threads

        def rows_of(some: Preferences) -> CSR:
            return scaled(unscaled(some))

        fits = 4 * count**2 <= rules.memory_budget * 2**20
        is_exact = fits and method_for(*self._shape, rules) != "near items"
        reach = local.Reach.of(self._shape[2], count)
        if rank or not is_exact:
            near = _near(people, rows_of, terms, count, reach.nearest)
            vectors = local.directions_of(near, roots, rank or local.GROUPING_RANK, threads)
        if is_exact:
            precision = _exact(people, rows_of, terms, count)
        else:
            own = self.squares / roots**2
            # The weights will be divided by the diagonal, which is about 1 / (1 + own).
            scales = scales * (1 + own)
            votes = np.sqrt(self.squares)
            found = local.neighbourhoods_of(near, vectors, votes, own, reach.members, threads)
            solved = _solved(people, rows_of, terms, found, own, scales, length)
            precision = local.assembled(found, solved)
        return precision, (padded(vectors), self._degrees) if rank else None


def _exact(people: People, rows_of: RowsOf, terms: CSR, count: int) -> Precision:
    def add(rows: CSR, gram: Array) -> None:
        lower_gram(transposed(rows, count), rows, 1, gram)

    add(terms, gram := summed_square(people, rows_of, CSR, add, count, is_lower=True))
    return exactly(gram, people.shared.rules.threads)


def _near(people: People, rows_of: RowsOf, terms: CSR, count: int, length: int) -> CSR:
    def near_in(rows: CSR, threads: int | None = 1) -> CSR:
        return local.nearest_in(rows, count, length, threads)

    near = summed_table(people, lambda some: near_in(rows_of(some)), count, length)
    if not (telling := rows_with(terms, terms.sizes <= MOST_HOLDERS_TO_VISIT)).height:
        return near
    threads = people.shared.rules.threads
    return mixed([(1, near), (1, near_in(telling, threads))], length, threads)


def _solved(
    people: People,
    rows_of: RowsOf,
    terms: CSR,
    neighbourhoods: list[local.Neighbourhood],
    own: Array,
    scales: Array,
    length: int,
) -> list[local.Solved]:
    """A task takes some neighbourhoods, and is sent the part of each history that lies in them."""
    width, count = len(own), len(neighbourhoods)
    sums = sum(len(each.members) ** 2 for each in neighbourhoods)
    tasks = max(math.ceil(sums / MOST_SUMS), min(count, people.sizing.cores))
    tasks = min(count, tasks + -tasks % people.sizing.cores)
    shares, most_held = np.array_split(np.arange(count), tasks), people.sizing.batch_size
    wanted = [np.concatenate([neighbourhoods[at].members for at in share]) for share in shares]

    def cut(key: int, rows: CSR) -> Keyed[CSR]:
        for task, members in enumerate(wanted):
            is_member = np.zeros(width, bool)
            is_member[members] = True
            some = where(rows, is_member[rows.columns])
            # One entry makes no pair.
            yield key * tasks + task, rows_with(some, some.sizes > 1)

    def solve(task: int, parts: Iterator[CSR]) -> Keyed[local.Solved]:
        grams: dict[int, Array | None] = dict.fromkeys(shares[task].tolist())

        def added(held: list[CSR]) -> Iterator[tuple[int, Array]]:
            by_item = transposed(rows := stacked(held), width)
            for place, gram in grams.items():
                theirs = taken(by_item, neighbourhoods[place].members)
                yield place, lower_gram(theirs, transposed(theirs, rows.height), 1, gram)

        # If the parts are few, only one square is ever held.
        held = [terms]
        for part in parts:
            if sum(len(each.values) for each in held) > most_held:
                grams, held = dict(added(held)), []
            held.append(part)
        for place, gram in added(held):
            yield place, local.solved_in(neighbourhoods[place], gram, own, scales, length)

    parts = people.each(rows_of, CSR).flat_map(cut, CSR, people.blocks.keys * tasks)
    return parts.streamed(tasks, solve, local.Solved, count).collect()
