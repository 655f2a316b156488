"""The kernels of matrix factorisation: solving for each row's factors, and scoring by them.

Factor matrices are contiguous float32, their rows padded with zeros to whole lanes.
"""

from typing import NamedTuple

import numpy as np

from alsoliked.kernels.arrays import CSR, Array
from alsoliked.kernels.jit import kernel, step
from alsoliked.kernels.lanes import WIDTH, aligned_zeros, load, spread, store, total
from alsoliked.kernels.pairs import prefetch
from alsoliked.kernels.row_blocks import in_row_blocks
from alsoliked.kernels.threads import in_blocks

PANEL = 4 * WIDTH
LOOK_AHEAD = 8
TOLERANCE = 1e-12
# More than solving for one history ever takes.
FOLDING_STEPS = 100


class Problems(NamedTuple):
    """For each row, (diag(ridges) + the sum of weight x y y') x = pulls + the sum of target x y.

    The sums run over the row's entries, y being the other side's factors. `weighted` holds the
    weights. `ridges` and `pulls` have one row for all, or one for each.
    """

    weighted: CSR
    targets: Array
    ridges: Array
    pulls: Array


def improve(
    problems: Problems, others: Array, own: Array, steps: int, threads: int | None = 1
) -> None:
    """Move each row of `own` towards its solution, by at most `steps` of conjugate gradients."""
    rows, targets, ridges, pulls = problems

    def work(start: int, stop: int) -> None:
        workspace = aligned_zeros(3, own.shape[1])
        _improve(*rows, targets, ridges, pulls, others, own, start, stop, steps, workspace)

    in_row_blocks(work, rows, own.shape[1] * min(steps + 1, 10) / 3, threads, "Factorising")


@kernel
def _improve(
    starts: Array,
    columns: Array,
    weights: Array,
    targets: Array,
    ridges: Array,
    pulls: Array,
    others: Array,
    own: Array,
    start: int,
    stop: int,
    steps: int,
    workspace: Array,
) -> None:
    for row in range(start, stop):
        span, which = slice(starts[row], starts[row + 1]), row if len(ridges) > 1 else 0
        entries = columns[span], weights[span], targets[span]
        improve_row(*entries, ridges[which], pulls[which], others, own[row], steps, workspace)


@step
def improve_row(
    columns: Array,
    weights: Array,
    targets: Array,
    ridge: Array,
    pull: Array,
    others: Array,
    factors: Array,
    steps: int,
    workspace: Array,
) -> None:
    """With the ridge as preconditioner. `workspace` is three rows."""
    gradient, direction, image = workspace[0], workspace[1], workspace[2]
    _apply(columns, weights, targets, ridge, others, factors, gradient)
    for at in range(0, len(factors), WIDTH):
        store(gradient, at, load(gradient, at) - load(pull, at))
    left = first = turn = np.float32(0)
    for done in range(steps):
        lanes = spread(0)
        for at in range(0, len(factors), WIDTH):
            slope = load(gradient, at)
            lanes = lanes + slope * slope / load(ridge, at)
        before, left = left, np.float32(total(lanes))
        first, turn = (first, left / before) if done else (left, np.float32(0))
        if not left > first * TOLERANCE + 1e-30:
            break
        for at in range(0, len(factors), WIDTH):
            downhill = load(gradient, at) / load(ridge, at)
            store(direction, at, spread(turn) * load(direction, at) - downhill)
        _apply(columns, weights, weights[:0], ridge, others, direction, image)
        lanes = spread(0)
        for at in range(0, len(factors), WIDTH):
            lanes = lanes + load(direction, at) * load(image, at)
        pace = spread(left / total(lanes))
        for at in range(0, len(factors), WIDTH):
            store(factors, at, load(factors, at) + pace * load(direction, at))
            store(gradient, at, load(gradient, at) + pace * load(image, at))


@step
def _apply(
    columns: Array,
    weights: Array,
    targets: Array,
    ridge: Array,
    others: Array,
    given: Array,
    image: Array,
) -> None:
    """image = ridge x given + the sum of (weight x y . given - target) y. No targets means zeros.

    Entries go four at a time, so that their sums overlap and the image is stored once.
    """
    width, count = len(given), len(columns)
    for at in range(0, width, WIDTH):
        store(image, at, load(ridge, at) * load(given, at))
    for entry in range(0, count - 3, 4):
        if entry + LOOK_AHEAD + 3 < count and (len(targets) or count > 1000):
            for soon in range(entry + LOOK_AHEAD, entry + LOOK_AHEAD + 4):
                for at in range(0, width, WIDTH):
                    prefetch(others, columns[np.uint64(soon)] * width + at)
        ys, scales = columns[entry : entry + 4], weights[entry : entry + 4]
        a, b, c, d = ys[0] * width, ys[1] * width, ys[2] * width, ys[3] * width
        dot_a = dot_b = dot_c = dot_d = spread(0)
        for at in range(0, width, WIDTH):
            lanes = load(given, at)
            dot_a, dot_b = (
                dot_a + lanes * load(others, a + at),
                dot_b + lanes * load(others, b + at),
            )
            dot_c, dot_d = (
                dot_c + lanes * load(others, c + at),
                dot_d + lanes * load(others, d + at),
            )
        by_a, by_b = total(dot_a) * scales[0], total(dot_b) * scales[1]
        by_c, by_d = total(dot_c) * scales[2], total(dot_d) * scales[3]
        if len(targets):
            aims = targets[entry : entry + 4]
            by_a, by_b, by_c, by_d = by_a - aims[0], by_b - aims[1], by_c - aims[2], by_d - aims[3]
        for at in range(0, width, WIDTH):
            one = spread(by_a) * load(others, a + at) + spread(by_b) * load(others, b + at)
            two = spread(by_c) * load(others, c + at) + spread(by_d) * load(others, d + at)
            store(image, at, load(image, at) + (one + two))
    for entry in range(count - count % 4, count):
        a, dot_a = columns[entry] * width, spread(0)
        for at in range(0, width, WIDTH):
            dot_a = dot_a + load(given, at) * load(others, a + at)
        by_a = total(dot_a) * weights[entry] - (targets[entry] if len(targets) else np.float32(0))
        for at in range(0, width, WIDTH):
            store(image, at, load(image, at) + spread(by_a) * load(others, a + at))


@step
def dot(first: Array, second: Array) -> np.float32:
    lanes = spread(0)
    for at in range(0, len(first), WIDTH):
        lanes = lanes + load(first, at) * load(second, at)
    return np.float32(total(lanes))


def paired_products(rows: CSR, own: Array, others: Array, threads: int | None) -> Array:
    """For each entry, the dot product of its row's factors and its column's."""
    products = np.empty(len(rows.columns), np.float32)

    def work(start: int, stop: int) -> None:
        starts = rows.starts[start : stop + 1]
        _paired_products(starts, rows.columns, own[start:stop], others, products)

    in_blocks(work, rows.height, len(products) * own.shape[1] / 4, threads, "Factorising")
    return products


@kernel
def _paired_products(
    starts: Array, columns: Array, own: Array, others: Array, products: Array
) -> None:
    for row in range(len(own)):
        for entry in range(np.uint64(starts[row]), np.uint64(starts[row + 1])):
            products[entry] = dot(own[row], others[columns[entry]])


def panels_of(factors: Array) -> Array:
    """Factors laid out for `dot_products`: some rows at a time, turned."""
    count, width = -(-len(factors) // PANEL), factors.shape[1]
    whole, panels = np.zeros((count * PANEL, width), np.float32), aligned_zeros(count, width, PANEL)
    whole[: len(factors)] = factors
    panels[:] = whole.reshape(count, PANEL, width).transpose(0, 2, 1)
    return panels


@step
def dot_products(own: Array, panels: Array, products: Array) -> None:
    """products = own @ factors', and then zeros up to a whole panel.

    BLAS would round one row differently from many, and bring its own threads to a server.
    """
    width = own.shape[1]
    for panel in range(len(panels)):
        for row in range(len(own)):
            a = b = c = d = spread(0)
            for factor in range(width):
                lanes, at = spread(own[row, factor]), (panel * width + factor) * PANEL
                a, b = a + lanes * load(panels, at), b + lanes * load(panels, at + WIDTH)
                c = c + lanes * load(panels, at + 2 * WIDTH)
                d = d + lanes * load(panels, at + 3 * WIDTH)
            at = (row * len(panels) + panel) * PANEL
            store(products, at, a)
            store(products, at + WIDTH, b)
            store(products, at + 2 * WIDTH, c)
            store(products, at + 3 * WIDTH, d)
