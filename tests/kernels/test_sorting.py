import numba
import numpy as np
import pytest

from alsoliked.kernels.sorting import SCRATCH_ROWS, places_among, sort_stably

RANDOM = np.random.default_rng(0)
KEYS = {
    "none": [],
    "few": [3, 1, 3, 2],
    "even": RANDOM.uniform(1.7e9, 1.8e9, 500),
    "ties": RANDOM.integers(0, 4, 500),
    "bursts": RANDOM.integers(0, 5, 500) * 1e7 + RANDOM.integers(0, 60, 500),
    "every magnitude": RANDOM.permutation(2.0 ** np.arange(-1074, 1024)),
    "infinite": RANDOM.choice([-np.inf, np.inf, 1e308, -1e308, 0, 5e-324, 7], 500),
}


@numba.njit
def sort(order, keys, scratch):
    sort_stably(order, keys, scratch)


@pytest.mark.parametrize("name", KEYS)
def test_it_sorts_as_numpy_does_and_keeps_ties_in_order(name):
    keys = np.array(KEYS[name], float)
    order = np.arange(len(keys))
    sort(order, keys, np.empty((SCRATCH_ROWS, len(keys) + 1), int))
    assert order.tolist() == np.argsort(keys, kind="stable").tolist()


@pytest.mark.parametrize("count", [0, 1, 2, 3, 7, 8, 100])
def test_it_searches_as_numpy_does(count):
    bounds = np.sort(RANDOM.integers(0, 50, count)).astype(np.float32)
    values = np.r_[RANDOM.integers(-1, 52, 600), np.inf].astype(np.float32)
    assert places_among(bounds, values).tolist() == bounds.searchsorted(values).tolist()
