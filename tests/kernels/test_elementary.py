import numba
import numpy as np

from alsoliked.kernels.elementary import exp, log


def test_log_has_twelve_digits_from_tiny_to_huge_and_next_to_one():
    values = np.concatenate([np.geomspace(1e-30, 1e30, 999), 1 + np.linspace(-1e-6, 1e-6, 9)])
    compiled = numba.njit(lambda x: log(x))
    np.testing.assert_allclose(list(map(compiled, values)), np.log(values), rtol=2e-12)


def test_exp_has_seven_digits_and_overflows_to_infinity():
    values = np.linspace(0, 100, 999)
    np.testing.assert_allclose(list(map(exp, values)), np.exp(values), rtol=1e-7)
    assert exp(1e4) == exp(1e300) == np.inf
