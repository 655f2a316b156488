import numpy as np
import pytest
from threadpoolctl import threadpool_info, threadpool_limits

from alsoliked.kernels import dense, threads


def positive_definite(size):
    half = np.random.default_rng(size).standard_normal((size, 50))
    return half @ half.T / 50 + np.eye(size)


@pytest.mark.parametrize("size", [1, 7, 65, 384, 385, 1000])
def test_the_inverse_is_numpys_and_reads_only_the_lower_triangle(size, monkeypatch):
    monkeypatch.setattr(dense, "STRIP", 200)
    matrix = positive_definite(size)
    lower = np.tril(matrix).astype(np.float32)
    dense.invert(lower, threads=2)
    np.testing.assert_allclose(lower, np.linalg.inv(matrix), atol=2e-5)


def test_the_inverse_holds_for_twin_rows_with_little_ridge():
    generator = np.random.default_rng(0)
    rows = (generator.random((400, 2000)) < 0.05).repeat(2, axis=0)[generator.permutation(800)]
    rows = rows / np.sqrt(0.01 * rows.sum(axis=1, keepdims=True))
    matrix = rows @ rows.T + np.eye(len(rows))
    found = matrix.astype(np.float32)
    dense.invert(found, threads=1)
    np.testing.assert_allclose(found, np.linalg.inv(matrix), atol=1e-3)


def test_stopping_early_leaves_the_regression_on_the_first_rows_and_its_residue():
    matrix, first = positive_definite(900), dense.TILE
    inverse, across = np.linalg.inv(matrix[:first, :first]), matrix[:first, first:]
    weights = inverse @ across
    rest = across.T @ weights - matrix[first:, first:]
    lower = np.tril(matrix).astype(np.float32)
    dense.invert(lower, 2, first)
    expected = np.block([[inverse, -weights], [-weights.T, rest]])
    np.testing.assert_allclose(lower, expected, atol=2e-5)


def test_threads_change_no_bit_of_the_inverse(monkeypatch):
    monkeypatch.setattr(threads, "STEPS_PER_BLOCK", 1)
    alone, together = (positive_definite(1200).astype(np.float32) for _ in range(2))
    dense.invert(alone, threads=1)
    dense.invert(together, threads=3)
    assert np.array_equal(alone, together)


def test_blas_gets_its_threads_back_when_overlapping_fits_end():
    def counts():
        return {one["num_threads"] for one in threadpool_info() if "numpy" in one["filepath"]}

    with threadpool_limits(2, "blas"):
        first, second = dense.one_blas_thread(), dense.one_blas_thread()
        first.__enter__()
        second.__enter__()
        first.__exit__(None, None, None)
        assert counts() == {1}
        second.__exit__(None, None, None)
        assert counts() == {2}
