"""Parts of a sparse matrix that is spread over a cluster, and cutting and joining them."""

from collections.abc import Iterator, Sequence
from itertools import pairwise
from operator import attrgetter

import msgspec
import numpy as np
from msgspec.structs import replace

from alsoliked.kernels.arrays import CSR, Array, starts_of
from alsoliked.kernels.sparse import grouped, stacked, taken, where
from alsoliked.ranking.stages.listing import Listing
from alsoliked.ranking.stages.pipeline import page
from alsoliked.ranking.stages.request import Request


class Tile(msgspec.Struct):
    """Some rows of a matrix, or those rows' entries in some of its columns."""

    numbers: Array
    """The rows' numbers, ascending."""
    rows: CSR
    origin: int = 0
    """Tiles are joined in this order, so the order in which a shuffle delivers has no effect."""
    sizes: Array | None = None
    """The number of entries in each whole row, for measures that need it."""
    sums: Array | None = None

    def rows_for(self, numbers: Array) -> CSR:
        """A row for each of some ascending numbers: an empty one where this tile has none."""
        places = places_in(self.numbers, numbers)
        held = places >= 0
        whole = np.count_nonzero(held) == len(self.numbers)
        rows = self.rows if whole else taken(self.rows, places[held])
        sizes = np.zeros(len(numbers), np.int64)
        sizes[held] = rows.sizes
        return rows._replace(starts=starts_of(sizes))


def places_in(ascending: Array, numbers: Array) -> Array:
    """Where each number stands, or -1."""
    places = np.searchsorted(ascending, numbers).astype(np.int32)
    places[np.append(ascending, -1)[places] != numbers] = -1
    return places


def shifted(rows: CSR, by: int) -> CSR:
    return rows._replace(columns=rows.columns + np.int32(by))


def onto(queries: CSR, tile: Tile) -> CSR:
    """Weights on a matrix's rows, as weights on those of them that a tile holds."""
    places = places_in(tile.numbers, queries.columns)
    return where(queries._replace(columns=places), places >= 0)


def split(tile: Tile, edges: Array) -> Iterator[tuple[int, Tile]]:
    """A tile for each range of columns between two edges, without its empty rows."""
    rows, count = tile.rows, len(edges) - 1
    keys = np.repeat(np.arange(count, dtype=np.int32), np.diff(edges))[rows.columns]
    entries = grouped(keys, rows.columns, rows.values, count)
    row_of = rows.per_entry(np.arange(rows.height, dtype=np.int32))
    row_of = grouped(keys, row_of, rows.values, count).columns
    for key, (start, stop) in enumerate(pairwise(entries.starts.tolist())):
        if start < stop:
            own = row_of[start:stop]
            starts = np.flatnonzero(np.diff(own, prepend=-1, append=-1))
            held = own[starts[:-1]]
            sizes, sums = (None if each is None else each[held] for each in (tile.sizes, tile.sums))
            part = CSR(starts, *entries.row(key))
            yield key, Tile(tile.numbers[held], part, tile.origin, sizes, sums)


def joined(tiles: Sequence[Tile]) -> Tile:
    """One tile of them all. Where several hold a row, its entries follow by origin."""
    if not tiles:
        return Tile(np.empty(0, np.int32), Listing.empty().rows)
    tiles = sorted(tiles, key=attrgetter("origin"))
    numbers = np.concatenate([tile.numbers for tile in tiles])
    rows = stacked([tile.rows for tile in tiles])
    if (numbers[1:] > numbers[:-1]).all():
        return Tile(numbers, rows, tiles[0].origin)
    numbers, places = np.unique(numbers, return_inverse=True)
    row_of = rows.per_entry(places.astype(np.int32))
    return Tile(numbers, grouped(row_of, rows.columns, rows.values, len(numbers)), tiles[0].origin)


def best_of(tiles: Sequence[Tile], request: Request) -> Tile:
    """Merge ranked lists over different ranges of columns, whose starts are their origins."""
    tile = joined(tiles)
    rows = tile.rows
    # Positive floats order as their bits do. A stable sort leaves ties by ascending column.
    keys = rows.per_entry(np.arange(rows.height, dtype=np.int64) << 32) - rows.values.view(np.int32)
    order = np.argsort(keys, kind="stable")
    rows = CSR(rows.starts, rows.columns[order], rows.values[order])
    return Tile(tile.numbers, paged(rows, replace(request, offset=0)))


def paged(rows: CSR, request: Request) -> CSR:
    return page(lambda length: Listing(rows), request).rows


def batches(first: int, count: int, size: int) -> Iterator[tuple[int, int, int]]:
    """Cut `count` rows, numbered from `first`, at each multiple of `size`: key, start and stop."""
    for key in range(first // size, (first + count - 1) // size + 1 if count else 0):
        yield key, max(0, key * size - first), min(count, (key + 1) * size - first)


def even_edges(sizes: Array, count: int) -> Array:
    """Edges that cut a row of sizes into at most `count` ranges of about equal sum."""
    ends = np.cumsum(sizes)
    inner = np.searchsorted(ends, np.arange(1, count) * (ends[-1] / count)) + 1
    return np.unique(np.concatenate([[0], inner, [len(sizes)]]))
