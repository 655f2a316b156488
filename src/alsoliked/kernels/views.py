"""`array.view(kind)` for kernels. Numba's own compiles a check of its own for each use."""

from collections.abc import Callable
from typing import Any

from numba.core import cgutils
from numba.extending import intrinsic

from alsoliked.kernels.arrays import Array


def _viewed(typing: Any, array: Any, kind: Any) -> Any:
    """The same bytes as another type. Only a row may change the size of its elements."""
    result = array.copy(dtype=kind.instance_type)
    before, after = (each.dtype.bitwidth // 8 for each in (array, result))
    if array.layout != "C" or (array.ndim > 1 and before != after):
        return None

    def generate(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
        old = context.make_array(array)(context, builder, arguments[0])
        new, number = context.make_array(result)(context, builder), cgutils.intp_t
        shape, strides = old.shape, old.strides
        if before != after:
            shape = [builder.udiv(builder.mul(old.nitems, number(before)), number(after))]
            strides = [number(after)]
        data = builder.bitcast(old.data, new.data.type)
        context.populate_array(
            new, data=data, shape=shape, strides=strides, itemsize=number(after), meminfo=None
        )
        return new._getvalue()

    return result(array, kind), generate


# The view does not keep the array alive, so it is for a kernel's arguments and their parts.
viewed: Callable[[Array, type], Array] = intrinsic(_viewed)
