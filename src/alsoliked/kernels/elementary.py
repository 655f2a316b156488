"""`log` and `exp` in plain arithmetic. A loop that calls those of `math` cannot be vectorised."""

import math
from collections.abc import Callable

import numpy as np
from numba.extending import register_jitable

from alsoliked.kernels.jit import Function

_ROOT_OF_HALF = int(np.float64(0.5**0.5).view(np.int64))
_LOG_OF_TWO = math.log(2)


def inlined(function: Function) -> Function:
    """Let formulas call this too."""
    register: Callable[[Function], Function] = register_jitable(
        error_model="numpy", forceinline=True
    )
    return register(function)


@inlined
def log(x: float) -> float:
    """For x > 0, to 12 digits: a power of two times a number near 1, whose log is 2 atanh(z)."""
    bits = np.float64(x).view(np.int64)
    power = (bits - _ROOT_OF_HALF) >> 52
    near = np.int64(bits - (power << 52)).view(np.float64)
    z = (near - 1) / (near + 1)
    s = z * z
    series = 1 + s * (1 / 3 + s * (1 / 5 + s * (1 / 7 + s * (1 / 9 + s * (1 / 11 + s / 13)))))
    return float(power * _LOG_OF_TWO + 2 * z * series)


@inlined
def exp(x: float) -> float:
    """For x >= 0, to 7 digits up to 100: the series of a 1024th of it, squared ten times."""
    z = x / 1024
    result = 1 + z * (1 + z * (1 / 2 + z * (1 / 6 + z * (1 / 24 + z * (1 / 120 + z / 720)))))
    for _ in range(10):
        result *= result
    return result
