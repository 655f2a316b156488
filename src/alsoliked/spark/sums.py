"""Adding up what each block of people gives. No task, and not the driver, holds all the parts."""

from collections.abc import Callable, Iterator
from functools import reduce
from itertools import pairwise
from typing import TypeVar

import numpy as np

from alsoliked.data.preferences import Preferences
from alsoliked.kernels.arrays import CSR, Array
from alsoliked.kernels.sparse import stacked
from alsoliked.kernels.sparse_products import diagonal, largest_products
from alsoliked.spark.people import People
from alsoliked.spark.shuffle import Keyed
from alsoliked.spark.tiles import Tile, joined

T = TypeVar("T")

# While parts are still to come, a row keeps this many times the entries that are wanted.
SPARE = 3


def summed(people: People, work: Callable[[Preferences], list[Array]]) -> list[Array]:
    return people.each(work, list[Array]).reduce(_added)


def summed_table(
    people: People, table_of: Callable[[Preferences], CSR], width: int, length: int
) -> CSR:
    """About the `length` largest sums in each row, from each block's own largest entries."""
    most = people.sizing.batch_size
    edges = _edges(width, people.sizing.batches(width * min(length, width)))
    count = len(edges) - 1

    def cut(key: int, table: CSR) -> Keyed[Tile]:
        for stripe, (start, stop) in enumerate(pairwise(edges)):
            yield key * count + stripe, Tile(np.arange(start, stop), table.part(start, stop), key)

    def largest(tiles: list[Tile], length: int) -> Tile:
        tile = joined(tiles)
        rows = largest_products(tile.rows, diagonal(np.ones(width)), width, length, 1)
        return Tile(tile.numbers, rows)

    def add(stripe: int, tiles: Iterator[Tile]) -> Keyed[CSR]:
        held: list[Tile] = []
        for tile in tiles:
            if sum(len(each.rows.values) for each in held[1:]) > most:
                held = [largest(held, SPARE * length)]
            held.append(tile)
        return [(stripe, largest(held, length).rows)]

    tiles = people.each(table_of, CSR).flat_map(cut, Tile, people.blocks.keys * count)
    return stacked(tiles.streamed(count, add, CSR, count).collect())


def summed_square(
    people: People,
    part_of: Callable[[Preferences], T],
    kind: type[T],
    add: Callable[[T, Array], object],
    side: int,
    is_lower: bool = False,
) -> Array:
    """A dense square, onto which each core adds its share of the blocks."""
    edges = _edges(side, people.sizing.batches(side * side))
    count, shares = len(edges) - 1, min(people.sizing.cores, people.blocks.keys)

    def fill(share: int, parts: Iterator[T]) -> Keyed[list[Array]]:
        square = np.zeros((side, side), np.float32)
        for part in parts:
            add(part, square)
        for stripe, (start, stop) in enumerate(pairwise(edges)):
            yield share * count + stripe, [square[start:stop, : stop if is_lower else side].ravel()]

    def total(stripe: int, parts: Iterator[list[Array]]) -> Keyed[list[Array]]:
        return [(stripe, reduce(lambda first, second: _added([first, second]), parts))]

    stripes = people.each(part_of, kind).streamed(shares, fill, list[Array], shares * count)
    found = stripes.streamed(count, total, list[Array], count).collect()
    square = np.zeros((side, side), np.float32)
    for (start, stop), (values,) in zip(pairwise(edges), found, strict=True):
        square[start:stop, : stop if is_lower else side] = values.reshape(stop - start, -1)
    return square


def _added(parts: list[list[Array]]) -> list[Array]:
    return [sum(rest, first) for first, *rest in zip(*parts, strict=True)]


def _edges(size: int, count: int) -> list[int]:
    return sorted({size * place // count for place in range(count + 1)})
