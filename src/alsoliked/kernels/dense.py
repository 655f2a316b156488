"""Dense algebra on our own threads: BLAS does single tiles, and `in_blocks` deals them out.

That binds BLAS to the `threads` setting, gives the same bits on any number of threads, and leaves
room for progress and Ctrl-C, none of which one long LAPACK call does.
"""

import functools
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from typing import Any

import numpy as np

from alsoliked.kernels.arrays import Array
from alsoliked.kernels.threads import in_blocks
from alsoliked.notices import progress

TILE = 384
STRIP = 2 * TILE
# BLAS stays on one thread by itself for a matrix of up to this side.
SMALL = 64

_holders: list[None] = []
_restorers: list[Any] = []


@contextmanager
def one_blas_thread() -> Iterator[None]:
    """The limit is process-wide, so the last to leave lifts it. A fork would strand a lock."""
    _holders.append(None)
    _restorers.append(_blas().limit(limits=1))
    try:
        yield
    finally:
        _holders.pop()
        while _restorers and not _holders:
            _restorers.pop().restore_original_limits()


@functools.cache
def _blas() -> Any:
    from threadpoolctl import ThreadpoolController

    return ThreadpoolController().select(user_api="blas")


def invert(matrix: Array, threads: int | None, first: int | None = None) -> None:
    """Invert a positive definite float32 matrix in place. Only its lower triangle is read.

    With `first`, a multiple of `TILE`, stop after so many rows. If A is their square, the blocks
    [[A, B], [B', C]] then become [[A^-1, -W], [-W', B'W - C]], where W = A^-1 B.
    """
    size = len(matrix)
    if size <= SMALL:
        matrix[:] = np.linalg.inv(_mirrored(matrix))
        return
    with one_blas_thread(), progress("Solving", first or size) as advance:
        for start in range(0, first or size, TILE):
            _sweep(matrix, slice(start, min(start + TILE, size)), threads)
            advance(TILE)

    def turn(rows: slice) -> None:
        matrix[rows, rows] = -_mirrored(matrix[rows, rows])
        for left in range(0, rows.start, TILE):
            tile = matrix[rows, left : left + TILE]
            matrix[left : left + TILE, rows] = np.negative(tile, out=tile).T

    _by_tiles(turn, size, size * size, threads)


def add_square(matrix: Array, factor: Array, weights: Array, threads: int | None) -> None:
    """Add factor diag(weights) factor' to a symmetric matrix."""

    def add(rows: slice) -> None:
        matrix[rows, : rows.stop] += (factor[rows] * weights) @ factor[: rows.stop].T
        matrix[: rows.start, rows] = matrix[rows, : rows.start].T

    with one_blas_thread():
        _by_tiles(add, len(matrix), factor.size * len(matrix) / 16, threads)


def _by_tiles(work: Callable[[slice], None], size: int, steps: float, threads: int | None) -> None:
    """Over the rows of a triangle. The longest go first, for an even finish."""
    tiles = [slice(start, min(start + TILE, size)) for start in range(0, size, TILE)][::-1]
    in_blocks(lambda a, b: list(map(work, tiles[a:b])), len(tiles), steps, threads, "Solving")


def _sweep(matrix: Array, pivot: slice, threads: int | None) -> None:
    """One step of Gauss-Jordan elimination, in the form that keeps a matrix symmetric.

    After a step on every pivot the lower triangle holds minus the inverse.
    """
    size, before, after = len(matrix), slice(pivot.start), slice(pivot.stop, None)
    # In single precision, halving loses every digit where items are alike and the ridge is small.
    inverse = _inverse(_mirrored(matrix[pivot, pivot]).astype(float)).astype(matrix.dtype)
    panel = np.concatenate([matrix[pivot, before].T, inverse, matrix[after, pivot]])

    def work(rows: slice) -> None:
        if rows == pivot:
            return
        solved = panel[rows] @ inverse
        for low, high in ((0, min(pivot.start, rows.stop)), (pivot.stop, rows.stop)):
            for left in range(low, high, STRIP):
                columns = slice(left, min(left + STRIP, high))
                matrix[rows, columns] -= solved @ panel[columns].T
        if rows.start < pivot.start:
            matrix[pivot, rows] = solved.T
        else:
            matrix[rows, pivot] = solved

    _by_tiles(work, size, size * size * TILE / 16, threads)
    matrix[pivot, pivot] = -inverse


def _inverse(matrix: Array) -> Array:
    """By halves, which is several times quicker than LAPACK at the size of a tile."""
    if len(matrix) <= SMALL:
        return np.linalg.inv(matrix)
    half = len(matrix) // 2
    first, below = _inverse(matrix[:half, :half]), matrix[half:, :half]
    solved = below @ first
    second = _inverse(matrix[half:, half:] - solved @ below.T)
    corner = -second @ solved
    return np.block([[first - solved.T @ corner, corner.T], [corner, second]])


def _mirrored(lower: Array) -> Array:
    return np.where(np.tri(len(lower), dtype=bool), lower, lower.T)
