"""The strongest directions of a sparse matrix, by subspace iteration from a fixed start."""

import numpy as np

from alsoliked.kernels.arrays import CSR, Array
from alsoliked.kernels.dense import one_blas_thread
from alsoliked.kernels.products import times
from alsoliked.kernels.threads import STEPS_PER_BLOCK, in_blocks

ROUNDS, SPARE = 6, 32


def leading_vectors(rows: CSR, turned: CSR, count: int, threads: int | None) -> Array:
    """Up to `count` left singular vectors of `rows`, as columns."""
    shape = (rows.height, min(count + SPARE, rows.height, turned.height))
    basis = np.random.default_rng(0).standard_normal(shape, np.float32)
    for _ in range(ROUNDS):
        basis = orthonormal(times(rows, times(turned, basis, threads), threads), threads)
    return np.ascontiguousarray(basis[:, :count])


def orthonormal(basis: Array, threads: int | None) -> Array:
    """Columns at right angles that span the same, strongest first. `basis` is overwritten."""
    height, width = basis.shape
    steps = height * width * width / 128

    def square(start: int, stop: int) -> Array:
        return np.asarray(basis[start:stop].T @ basis[start:stop])

    def turn(start: int, stop: int) -> None:
        basis[start:stop, : len(held)] = basis[start:stop] @ axes

    with one_blas_thread():
        # Each block's square is held until they are added, so the blocks are few.
        parts = in_blocks(square, height, min(steps, 16 * STEPS_PER_BLOCK), threads, "Multiplying")
        squares, axes = np.linalg.eigh(sum(parts, np.zeros((width, width))))
        # Directions that the matrix lacks would be all rounding error.
        held = np.flatnonzero(squares > 1e-6 * squares.max(initial=0))[::-1]
        axes = (axes[:, held] / np.sqrt(squares[held])).astype(np.float32)
        in_blocks(turn, height, steps, threads, "Multiplying")
    return np.ascontiguousarray(basis[:, : len(held)])
