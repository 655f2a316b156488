"""The strongest directions of a sparse matrix, by subspace iteration from a fixed start."""

import numpy as np

from alsoliked.kernels.arrays import CSR, Array
from alsoliked.kernels.dense import one_blas_thread
from alsoliked.kernels.products import times

ROUNDS, SPARE = 6, 32


def leading_vectors(rows: CSR, turned: CSR, count: int, threads: int | None) -> Array:
    """Up to `count` left singular vectors of `rows`, as columns."""
    shape = (rows.height, min(count + SPARE, rows.height, turned.height))
    basis = np.random.default_rng(0).standard_normal(shape, np.float32)
    with one_blas_thread():
        for _ in range(ROUNDS):
            basis = times(rows, times(turned, basis, threads), threads)
            squares, axes = np.linalg.eigh((basis.T @ basis).astype(float))
            # Directions that the matrix lacks would be all rounding error.
            held = np.flatnonzero(squares > 1e-6 * squares.max(initial=0))[::-1]
            basis = basis @ (axes[:, held] / np.sqrt(squares[held])).astype(np.float32)
    return np.ascontiguousarray(basis[:, :count])
