import numba
import numpy as np
import pytest
import scipy.sparse

from alsoliked.kernels import products
from alsoliked.kernels.arrays import CSR
from alsoliked.kernels.factors import Problems, dot_products, improve, paired_products, panels_of
from alsoliked.kernels.products import lower_gram, quadratic_forms, times
from alsoliked.kernels.spectrum import leading_vectors


def normal(*shape):
    return np.random.default_rng(shape).standard_normal(shape, np.float32)


MATRIX = normal(70, 90) * (np.linspace(-1, 4, 70)[:, None] < normal(90, 70).T)


def rows_of(matrix):
    sparse = scipy.sparse.csr_array(matrix)
    return CSR(sparse.indptr.astype(np.int64), sparse.indices, sparse.data)


def assert_close(found, expected):
    np.testing.assert_allclose(found, expected, atol=2e-4, rtol=1e-4)


@pytest.mark.parametrize("at_a_time", [100, 10**6])
def test_sparse_products_equal_dense_ones(at_a_time, monkeypatch):
    monkeypatch.setattr(products, "ENTRIES_IN_CACHE", at_a_time)
    rows, square = rows_of(MATRIX), normal(90, 90) + normal(90, 90).T
    assert_close(lower_gram(rows, rows_of(MATRIX.T), 2), np.tril(MATRIX @ MATRIX.T))
    assert_close(times(rows, normal(90, 21), 2), MATRIX @ normal(90, 21))
    assert_close(quadratic_forms(rows, square), np.diag(MATRIX @ square @ MATRIX.T))


@pytest.mark.parametrize("width", [16, 48])
def test_factor_products_equal_dense_ones(width):
    own, others = normal(70, width), normal(90, width)
    products = np.empty((70, 128), np.float32)
    numba.njit(lambda *arrays: dot_products(*arrays))(own, panels_of(others), products)
    assert_close(products[:, :90], own @ others.T)
    assert not products[:, 90:].any()
    assert_close(paired_products(rows_of(MATRIX), own, others, 1), (own @ others.T)[MATRIX != 0])


@pytest.mark.parametrize("width", [16, 48])
def test_enough_steps_solve_each_rows_least_squares(width):
    weights, others, own = np.abs(MATRIX), normal(90, width), np.ones((70, width), np.float32)
    ridges, pulls = 3 + normal(70, width) ** 2, normal(70, width)
    improve(Problems(rows_of(weights), rows_of(MATRIX).values, ridges, pulls), others, own, 100)
    for row in range(70):
        matrix = np.diag(ridges[row]) + (others.T * weights[row]) @ others
        assert_close(own[row], np.linalg.solve(matrix, pulls[row] + MATRIX[row] @ others))


def test_leading_vectors_span_the_singular_ones_and_stop_at_the_rank():
    vectors = leading_vectors(rows_of(MATRIX), rows_of(MATRIX.T), 5, 1)
    exact = np.linalg.svd(MATRIX)[0][:, :5]
    np.testing.assert_allclose(vectors @ vectors.T, exact @ exact.T, atol=0.02)
    flat = np.ones((9, 8), np.float32)
    assert leading_vectors(rows_of(flat), rows_of(flat.T), 5, 1).shape == (9, 1)
