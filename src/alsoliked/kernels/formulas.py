"""Turns a plain function of pair statistics into the compiled scorer that the kernel calls."""

import functools
import inspect
from collections.abc import Callable
from pathlib import Path
from types import CellType, FunctionType
from typing import Any

import numba
import numpy as np
from numba.core import cgutils, types
from numba.extending import intrinsic

from alsoliked.kernels.cache import source_digest
from alsoliked.kernels.elementary import inlined
from alsoliked.kernels.jit import callback
from alsoliked.kernels.pairs import COUNTED, LAYOUTS, SUMMED, WITH_ALL
from alsoliked.kernels.views import viewed

Formula = Callable[..., float]

STATISTICS = (*SUMMED, "size_a", "size_b", "norm_a", "norm_b", "total", "span")
MOST_PARAMETERS = 4
# Sums of scores below this stay finite in float32.
LARGEST_SCORE = 1e24
# Places in the array of numbers that hold for a whole row.
SIZE_A, NORM_A, TOTAL, SPAN, SHRINK, VALUE_A, VALUE_B, PARAMETERS = range(8)

_POINTERS = (*[numba.float32] * 2, *[numba.float64] * 3)
SCORER = numba.void(numba.int64, *map(types.CPointer, _POINTERS))


def frozen(formula: Formula) -> Formula:
    """A copy that holds the values its globals and closure have now, as compiled code will.

    A function that has not changed gives the same copy, which is compiled already.
    """
    outside = inspect.getclosurevars(formula)
    return _frozen(formula, repr((outside.nonlocals, outside.globals)))


@functools.lru_cache(maxsize=256)
def _frozen(formula: Any, state: str) -> Formula:
    cells = tuple(CellType(cell.cell_contents) for cell in formula.__closure__ or ())
    names = dict(formula.__globals__)
    return FunctionType(formula.__code__, names, formula.__name__, formula.__defaults__, cells)


@functools.lru_cache(maxsize=256)
def scorer_for(formula: Formula, layout: int, cached: bool) -> Any:
    """`score(count, sums, scores, sizes, norms, constants)`, as a C callback.

    The formula's arguments are passed by name: statistics, then parameters of its own.
    """
    names = list(inspect.signature(formula).parameters)
    known = [*STATISTICS, *(name for name in names if name not in STATISTICS)]
    order = tuple(known.index(name) for name in names)
    width = len(LAYOUTS[layout])
    _make_callable(formula)

    def score(count: int, sums: Any, scores: Any, sizes: Any, norms: Any, constants: Any) -> None:
        counts = viewed(numba.carray(sums, count), np.int32)
        size_a, norm_a, shrink = constants[SIZE_A], constants[NORM_A], constants[SHRINK]
        a, b, total, span = (
            constants[VALUE_A],
            constants[VALUE_B],
            constants[TOTAL],
            constants[SPAN],
        )
        own = numba.carray(constants, PARAMETERS + MOST_PARAMETERS)[PARAMETERS:]
        shared = (total, span, own[0], own[1], own[2], own[3])
        for pair in range(count):
            at = pair * width
            if layout == COUNTED:
                # Every value is the same, so the other sums follow from the count.
                n = np.float64(counts[pair])
                first = (n, n * a * b, n * (a - b) * (a - b), n * abs(a - b))
                second = (n * a, n * b, n * a * a, n * b * b)
            elif layout == WITH_ALL:
                first = _four(sums, at)
                second = _four(sums, at + 4)
            else:
                other = np.float64(sums[at + 1])
                first = second = (np.float64(sums[at]), other, other, other)
            overlap = first[0]
            whole = (size_a, sizes[pair], norm_a, norms[pair])
            similarity = np.float32(0)
            if overlap > 0:
                raw = formula(*_pick(first + second + whole + shared, order))
                similarity = np.float32(raw * (overlap / (overlap + shrink)) if shrink else raw)
            scores[pair] = similarity if abs(similarity) < LARGEST_SCORE else np.float32(0)

    if cached:
        # A cache file of its own, which a change to the formula or its helpers leaves behind.
        source = source_digest(Path(formula.__code__.co_filename))[:12]
        score.__qualname__ = f"score_{formula.__name__}_{layout}_{source}"
    return callback(score, SCORER, cached)


@functools.cache
def _make_callable(formula: Formula) -> None:
    inlined(formula)


@inlined
def _four(sums: Any, at: int) -> Any:
    wide = np.float64
    return wide(sums[at]), wide(sums[at + 1]), wide(sums[at + 2]), wide(sums[at + 3])


@intrinsic  # type: ignore[untyped-decorator]
def _pick(typing: Any, values: Any, order: Any) -> Any:
    """`tuple(values[place] for place in order)`, which Numba cannot write itself."""
    picked = types.UniTuple(numba.float64, len(order))

    def generate(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
        stored = cgutils.alloca_once_value(builder, arguments[0])
        first = context.get_constant(numba.int32, 0)
        places = cgutils.unpack_tuple(builder, arguments[1])
        loaded = [builder.load(builder.gep(stored, [first, place])) for place in places]
        return context.make_tuple(builder, picked, loaded)

    return picked(values, order), generate


@intrinsic  # type: ignore[untyped-decorator]
def call_at(typing: Any, address: Any, count: Any, a: Any, b: Any, c: Any, d: Any, e: Any) -> Any:
    """Call the callback at `address` with a count and pointers to five arrays."""

    def generate(context: Any, builder: Any, signature: Any, arguments: Any) -> None:
        arrays = zip(signature.args[2:], arguments[2:], strict=True)
        passed = [arguments[1]]
        passed += [context.make_array(kind)(context, builder, array).data for kind, array in arrays]
        kind = cgutils.ir.FunctionType(cgutils.ir.VoidType(), [value.type for value in passed])
        builder.call(builder.inttoptr(arguments[0], kind.as_pointer()), passed)

    return numba.void(numba.int64, numba.int64, a, b, c, d, e), generate
