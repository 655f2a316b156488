import numpy as np
import pytest
import scipy.sparse
from hypothesis import given
from hypothesis import strategies as st

from alsoliked.kernels import sparse
from alsoliked.kernels.arrays import CSR
from alsoliked.kernels.sparse import grouped, row_sums, stacked, taken, transposed, where


def dense(rows, width):
    shape = (rows.height, width)
    return scipy.sparse.csr_matrix((rows.values, rows.columns, rows.starts), shape).toarray()


@given(st.integers(0, 10**6), st.integers(1, 20), st.integers(1, 20))
def test_regrouping_agrees_with_scipy(seed, height, width):
    matrix = scipy.sparse.random(height, width, 0.3, "csr", np.float32, seed)
    full, rows = matrix.toarray(), CSR(matrix.indptr.astype(np.int64), matrix.indices, matrix.data)
    some = np.random.default_rng(seed).integers(height, size=5)
    assert (dense(transposed(rows, width), height) == full.T).all()
    assert (dense(taken(rows, some), width) == full[some]).all()
    assert (dense(where(rows, rows.values > 0.5), width) == full * (full > 0.5)).all()
    assert (dense(stacked([rows, rows.part(1, height)]), width) == [*full, *full[1:]]).all()
    assert np.allclose(row_sums(rows, power=2), (full**2).sum(axis=1))


@given(st.integers(0, 10**6), st.integers(2, 5))
def test_threads_regroup_in_the_same_order(seed, threads):
    random = np.random.default_rng(seed)
    entries = random.integers(-1, 9, 300), random.integers(-1, 7, 300), random.random(300, "f4")
    alone = transposed(grouped(*entries, 12), 7)
    with pytest.MonkeyPatch.context() as patch:
        patch.setattr(sparse, "SMALLEST_SHARE", 1)
        shared = transposed(grouped(*entries, 12, threads), 7, threads)
    assert all(map(np.array_equal, shared, alone))


def test_grouping_keeps_the_order_given_and_drops_row_minus_one():
    values = np.arange(4, dtype=np.float32)
    rows = grouped(np.array([1, -1, 1, 0]), np.array([9, 8, 7, 6]), values, 3)
    assert [part.tolist() for part in rows] == [[0, 1, 3, 3], [6, 9, 7], [3, 0, 2]]
