"""Pair statistics: what is summed over the columns two vectors share, and how it is laid out."""

from collections.abc import Callable, Collection
from typing import Any

import numba
import numpy as np
from llvmlite import ir
from numba.extending import intrinsic

from alsoliked.kernels.arrays import Array
from alsoliked.kernels.jit import step

# Each statistic adds the product of two forms, given as coefficients of (1, a, b).
_ONE, _A, _B, _DIFFERENCE = (1, 0, 0), (0, 1, 0), (0, 0, 1), (0, 1, -1)
SUMMED = {
    "overlap": (_ONE, _ONE),
    "dot": (_A, _B),
    "squared_difference": (_DIFFERENCE, _DIFFERENCE),
    "absolute_difference": (_ONE, _DIFFERENCE),
    "sum_a": (_A, _ONE),
    "sum_b": (_ONE, _B),
    "squares_a": (_A, _A),
    "squares_b": (_B, _B),
}
# A layout is the statistics kept side by side for each pair; the narrower, the faster.
LAYOUTS = (
    ("overlap",),
    ("overlap", "dot"),
    ("overlap", "squared_difference"),
    ("overlap", "absolute_difference"),
    tuple(SUMMED),
)
COUNTED, WITH_DOT, WITH_SQUARED, WITH_ABSOLUTE, WITH_ALL = range(len(LAYOUTS))


def layout_for(needs: Collection[str]) -> int:
    summed = set(needs) & set(SUMMED)
    return next(number for number, names in enumerate(LAYOUTS) if summed <= set(names))


def adder(layout: int) -> Callable[[Array, int | np.uint64, float, float], None]:
    """`add(sums, pair, a, b)`, which updates all of a pair's statistics as one vector.

    Numba does not merge neighbouring scalar updates itself, and this is several times faster.
    """
    names = LAYOUTS[layout]
    floats, integers = (ir.VectorType(lane, len(names)) for lane in (ir.FloatType(), _INT))
    signs = [0x7FFFFFFF if name == "absolute_difference" else -1 for name in names]

    def generate(context: Any, builder: Any, signature: Any, arguments: Any) -> None:
        sums, pair, a, b = arguments

        def form(side: int) -> Any:
            ones, *factors = zip(*(SUMMED[name][side] for name in names), strict=True)
            total = floats(list(map(float, ones)))
            for value, factor in zip((a, b), factors, strict=True):
                if any(factor):
                    scaled = floats(list(map(float, factor)))
                    term = builder.fmul(
                        _spread(builder, value, len(names)), scaled, flags=["contract"]
                    )
                    total = builder.fadd(total, term, flags=["contract"])
            return total

        product = builder.bitcast(builder.fmul(form(0), form(1)), integers)
        product = builder.bitcast(builder.and_(product, integers(signs)), floats)
        start = _data(context, builder, signature.args[0], sums)
        place = builder.gep(builder.bitcast(start, floats.as_pointer()), [pair])
        builder.store(builder.fadd(builder.load(place, align=4), product), place, align=4)

    def add(typing: Any, sums: Any, pair: Any, a: Any, b: Any) -> Any:
        return numba.void(sums, numba.uint64, numba.float32, numba.float32), generate

    return intrinsic(add)  # type: ignore[no-any-return]


_INT = ir.IntType(32)


def _spread(builder: Any, value: Any, count: int) -> Any:
    first = builder.insert_element(ir.VectorType(value.type, count)(ir.Undefined), value, _INT(0))
    return builder.shuffle_vector(first, first, ir.VectorType(_INT, count)([0] * count))


def _data(context: Any, builder: Any, kind: Any, array: Any) -> Any:
    return context.make_array(kind)(context, builder, array).data


def _add_four(typing: Any, sums: Any, columns: Any, values: Any, place: Any, weight: Any) -> Any:
    """`sums[columns[p]] += weight * values[p]` for four places, with half of the loads."""
    if {sums.layout, columns.layout, values.layout} != {"C"} or values.dtype != numba.float32:
        return None

    def generate(context: Any, builder: Any, signature: Any, arguments: Any) -> None:
        first, *rows = (
            _data(context, builder, *pair)
            for pair in zip(signature.args[:3], arguments, strict=False)
        )
        bits = columns.dtype.bitwidth
        floats, word = ir.VectorType(ir.FloatType(), 4), ir.IntType(4 * bits)
        places, products = (
            builder.load(
                builder.bitcast(builder.gep(row, [arguments[3]]), kind.as_pointer()), align=1
            )
            for row, kind in zip(rows, (word, floats), strict=True)
        )
        products = builder.fmul(_spread(builder, arguments[4], 4), products)
        for lane in range(4):
            column = builder.trunc(builder.lshr(places, word(lane * bits)), ir.IntType(bits))
            total = builder.gep(first, [builder.zext(column, ir.IntType(64))])
            product = builder.extract_element(products, _INT(lane))
            builder.store(builder.fadd(builder.load(total), product), total)

    return numba.void(sums, columns, values, numba.uint64, numba.float32), generate


add_four: Callable[[Array, Array, Array, np.uint64, float], None] = intrinsic(_add_four)


@step
def add_row(
    sums: Array, columns: Array, values: Array, start: Any, stop: Any, weight: float, soon: int
) -> None:
    """Add `weight` times some entries to `sums`, and start loading as many from `soon` on."""
    place, four = np.uint64(start), np.uint64(4)
    while place + np.uint64(16) <= np.uint64(stop):
        prefetch(columns, soon)
        prefetch(values, soon)
        soon += 16
        for _ in range(4):
            add_four(sums, columns, values, place, weight)
            place += four
    prefetch(columns, soon)
    prefetch(values, soon)
    prefetch(values, soon + 16)
    while place + four <= np.uint64(stop):
        add_four(sums, columns, values, place, weight)
        place += four
    for last in range(place, np.uint64(stop)):
        sums[columns[last]] += weight * values[last]


def _prefetch(typing: Any, array: Any, position: Any) -> Any:
    """Start loading `array[position]`. A position past the end does no harm."""

    def generate(context: Any, builder: Any, signature: Any, arguments: Any) -> None:
        address = ir.IntType(8).as_pointer()
        kind = ir.FunctionType(ir.VoidType(), [address, _INT, _INT, _INT])
        function = builder.module.declare_intrinsic("llvm.prefetch", [address], kind)
        place = builder.gep(_data(context, builder, array, arguments[0]), [arguments[1]])
        builder.call(function, [builder.bitcast(place, address), _INT(0), _INT(3), _INT(1)])

    return numba.void(array, numba.int64), generate


prefetch: Callable[[Array, int | np.integer], None] = intrinsic(_prefetch)

# Past this many entries, the processor's own prefetching has caught on.
PREFETCHED = 384


@step
def prefetch_row(starts: Array, columns: Array, values: Array, row: Any, with_values: Any) -> None:
    """Rows are visited in no order, so waiting for memory would take longer than the sums do."""
    start = starts[row]
    for place in range(start, min(starts[row + 1], start + PREFETCHED), 32):
        prefetch(columns, place)
        if with_values:
            prefetch(values, place)
            prefetch(values, place + 16)


FIRST_FEW = 8


@step
def prefetch_next(
    query: int, query_starts: Array, query_rows: Array, starts: Array, columns: Array, values: Array
) -> None:
    """The first rows of the queries to come. A short query is over before its own would arrive."""
    if query + 3 < len(query_starts):
        next_one, after, end = (
            query_starts[query + 1],
            query_starts[query + 2],
            query_starts[query + 3],
        )
        for entry in range(after, min(end, after + FIRST_FEW)):
            prefetch(starts, query_rows[entry])
        for entry in range(next_one, min(after, next_one + FIRST_FEW)):
            prefetch(columns, starts[np.uint32(query_rows[entry])])
            prefetch(values, starts[np.uint32(query_rows[entry])])
