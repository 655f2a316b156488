"""Sixteen floats as one value in a kernel, with + - * / between them.

Numba vectorises a plain loop well only when it is long. The rows of a factor matrix are short.
"""

import math
import operator
from collections.abc import Callable
from typing import Any, TypeAlias

import numba
import numpy as np
from llvmlite import ir
from numba.core import cgutils, types
from numba.extending import intrinsic, models, overload, register_model

from alsoliked.kernels.arrays import Array

WIDTH = 16
Lanes: TypeAlias = Any

_VECTOR, _INT = ir.VectorType(ir.FloatType(), WIDTH), ir.IntType(32)


def padded(count: int) -> int:
    return -(-count // WIDTH) * WIDTH


def aligned_zeros(*shape: int) -> Array:
    """Float32 zeros that start on a cache line, as each of their lanes then does."""
    count = math.prod(shape)
    buffer = np.zeros(count + WIDTH, np.float32)
    skip = -buffer.ctypes.data // 4 % WIDTH
    return buffer[skip : skip + count].reshape(shape)


class LanesType(types.Type):  # type: ignore[misc]
    pass


_LANES = LanesType("lanes")
register_model(LanesType)(lambda manager, kind: models.PrimitiveModel(manager, kind, _VECTOR))


def _address(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
    first = context.make_array(signature.args[0])(context, builder, arguments[0]).data
    return builder.bitcast(builder.gep(first, [arguments[1]]), _VECTOR.as_pointer())


def _load(typing: Any, array: Any, position: Any) -> Any:
    """The lanes from a position on, counted through the whole of a contiguous float32 array."""

    def generate(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
        return builder.load(_address(context, builder, signature, arguments), align=4)

    return _LANES(array, numba.int64), generate


def _store(typing: Any, array: Any, position: Any, lanes: Any) -> Any:
    def generate(context: Any, builder: Any, signature: Any, arguments: Any) -> None:
        builder.store(arguments[2], _address(context, builder, signature, arguments), align=4)

    return numba.void(array, numba.int64, _LANES), generate


def _spread(typing: Any, value: Any) -> Any:
    """The same value in every lane."""

    def generate(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
        first = builder.insert_element(_VECTOR(ir.Undefined), arguments[0], _INT(0))
        return builder.shuffle_vector(first, first, ir.VectorType(_INT, WIDTH)([0] * WIDTH))

    return _LANES(numba.float32), generate


def _total(typing: Any, lanes: Any) -> Any:
    def generate(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
        kind = ir.FunctionType(ir.FloatType(), [ir.FloatType(), _VECTOR])
        name = f"llvm.vector.reduce.fadd.v{WIDTH}f32"
        add_up = cgutils.get_or_insert_function(builder.module, kind, name)
        return builder.call(add_up, [ir.FloatType()(-0.0), arguments[0]], fastmath=["reassoc"])

    return numba.float32(_LANES), generate


def _define(symbol: Callable[[Any, Any], Any], instruction: str) -> None:
    def generate(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
        return getattr(builder, instruction)(*arguments, flags=["contract"])

    apply = intrinsic(lambda typing, a, b: (_LANES(_LANES, _LANES), generate))
    overload(symbol)(lambda a, b: (lambda a, b: apply(a, b)) if a == b == _LANES else None)


for _name in ("add", "sub", "mul", "truediv"):
    _define(getattr(operator, _name), "f" + _name.removeprefix("true"))

load: Callable[[Array, int], Lanes] = intrinsic(_load)
store: Callable[[Array, int, Lanes], None] = intrinsic(_store)
spread: Callable[[Any], Lanes] = intrinsic(_spread)
total: Callable[[Lanes], float] = intrinsic(_total)
