"""Sixteen numbers as one value in a kernel: floats with + - * /, or whole numbers and their bits.

Numba vectorises a plain loop well only when it is long, and keeps no vector in a register from one
loop to the next. LLVM splits lanes into whatever vectors the processor has.
"""

import math
import operator
from collections.abc import Callable
from typing import Any, TypeAlias

import numba
import numpy as np
from llvmlite import ir
from numba.core import cgutils, types
from numba.extending import intrinsic, lower_builtin, models, register_model, type_callable

from alsoliked.kernels.arrays import Array

WIDTH = 16
Lanes: TypeAlias = Any

_INT, _LONG = ir.IntType(32), ir.IntType(64)


def padded(count: int) -> int:
    return -(-count // WIDTH) * WIDTH


def aligned_zeros(*shape: int) -> Array:
    """Float32 zeros that start on a cache line, as each of their lanes then does."""
    count = math.prod(shape)
    buffer = np.zeros(count + WIDTH, np.float32)
    skip = -buffer.ctypes.data // 4 % WIDTH
    return buffer[skip : skip + count].reshape(shape)


class LanesType(types.Type):  # type: ignore[misc]
    def __init__(self, lane: Any) -> None:
        self.lane = lane
        super().__init__(f"lanes({lane})")


register_model(LanesType)(
    lambda manager, kind: models.PrimitiveModel(
        manager, kind, ir.VectorType(manager[kind.lane].get_value_type(), WIDTH)
    )
)


def _address(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
    first = context.make_array(signature.args[0])(context, builder, arguments[0]).data
    vector = context.get_value_type(LanesType(signature.args[0].dtype))
    return builder.bitcast(builder.gep(first, [arguments[1]]), vector.as_pointer())


def _load(typing: Any, array: Any, position: Any) -> Any:
    """The lanes from a position on, counted through the whole of a contiguous array."""

    def generate(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
        return builder.load(_address(context, builder, signature, arguments), align=4)

    return (LanesType(array.dtype)(array, numba.int64), generate) if array.layout == "C" else None


def _store(typing: Any, array: Any, position: Any, lanes: Any) -> Any:
    def generate(context: Any, builder: Any, signature: Any, arguments: Any) -> None:
        builder.store(arguments[2], _address(context, builder, signature, arguments), align=4)

    return numba.void(array, numba.int64, LanesType(array.dtype)), generate


def _spreader(lane: Any) -> Callable[[Any], Lanes]:
    """What puts the same value in every lane."""

    def generate(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
        vector = ir.VectorType(arguments[0].type, WIDTH)
        first = builder.insert_element(vector(ir.Undefined), arguments[0], _INT(0))
        return builder.shuffle_vector(first, first, ir.VectorType(_INT, WIDTH)([0] * WIDTH))

    return intrinsic(lambda typing, value: (LanesType(lane)(lane), generate))  # type: ignore[no-any-return]


def _call(builder: Any, name: str, result: Any, *arguments: Any, **options: Any) -> Any:
    kind = ir.FunctionType(result, [argument.type for argument in arguments])
    function = cgutils.get_or_insert_function(builder.module, kind, f"llvm.{name}")
    return builder.call(function, arguments, **options)


def _total(typing: Any, lanes: Any) -> Any:
    def generate(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
        lane = arguments[0].type.element
        if lane == _INT:
            return _call(builder, f"vector.reduce.add.v{WIDTH}i32", lane, *arguments)
        name = f"vector.reduce.fadd.v{WIDTH}f32"
        return _call(builder, name, lane, lane(-0.0), *arguments, fastmath=["reassoc"])

    return lanes.lane(lanes), generate


def _mask_of(typing: Any, lanes: Any) -> Any:
    """A bit for each lane of a comparison."""

    def generate(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
        is_true = builder.icmp_signed("<", arguments[0], arguments[0].type(None))
        return builder.zext(builder.bitcast(is_true, ir.IntType(WIDTH)), _LONG)

    return numba.int64(lanes), generate


def _lowest_bit(typing: Any, mask: Any) -> Any:
    """Its place, in a mask that is not 0."""

    def generate(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
        return builder.cttz(arguments[0], cgutils.true_bit)

    return numba.int64(numba.int64), generate


def larger(a: Lanes, b: Lanes) -> Lanes:
    """Lane by lane, for whole numbers."""


def _define(symbol: Any, emit: Callable[[Any, Any, Any], Any]) -> None:
    def result(a: Any, b: Any) -> Any:
        return a if isinstance(a, LanesType) and a == b else None

    type_callable(symbol)(lambda context: result)
    lower_builtin(symbol, LanesType, LanesType)(
        lambda context, builder, signature, arguments: emit(builder, *arguments)
    )


def _arithmetic(name: str) -> Callable[[Any, Any, Any], Any]:
    def emit(builder: Any, a: Any, b: Any) -> Any:
        if isinstance(a.type.element, ir.IntType):
            return getattr(builder, name)(a, b)
        return getattr(builder, "f" + name)(a, b, flags=["contract"])

    return emit


for _name in ("add", "sub", "mul", "truediv", "and_", "or_", "xor"):
    _define(getattr(operator, _name), _arithmetic(_name.removeprefix("true")))
_define(operator.lshift, _arithmetic("shl"))
_define(operator.rshift, _arithmetic("ashr"))
# True is -1, so that subtracting comparisons counts them.
_define(operator.gt, lambda builder, a, b: builder.sext(builder.icmp_signed(">", a, b), a.type))
_define(larger, lambda builder, a, b: builder.select(builder.icmp_signed(">", a, b), a, b))

load: Callable[[Array, int], Lanes] = intrinsic(_load)
store: Callable[[Array, int, Lanes], None] = intrinsic(_store)
spread, spread_int32, spread_int64 = map(_spreader, (numba.float32, numba.int32, numba.int64))
total: Callable[[Lanes], Any] = intrinsic(_total)
mask_of: Callable[[Lanes], int] = intrinsic(_mask_of)
lowest_bit: Callable[[int], int] = intrinsic(_lowest_bit)
