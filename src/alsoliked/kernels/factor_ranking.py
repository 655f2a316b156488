"""Ranking by items' factors: solve for each history's own, and keep the best products."""

from typing import NamedTuple

import numpy as np

from alsoliked.kernels.arrays import Array
from alsoliked.kernels.factors import (
    FOLDING_STEPS,
    PANEL,
    dot,
    dot_products,
    improve_row,
    panels_of,
)
from alsoliked.kernels.jit import kernel, step
from alsoliked.kernels.selection import SPARE, keep_best
from alsoliked.kernels.views import viewed

# Against the highest score of a history's own items (or itself), this is left from the start.
FAINTEST = np.float32(1e-3)
FIRST_PANELS, GROWTH = 8, 8
# A bound is widened by this, for the rounding of the products.
SLACK = 1.001


class LongestFirst(NamedTuple):
    """Items' factors by falling length. No product passes that of the two lengths.

    Lengths are measured with each factor over the root of its ridge, where the bound is tighter.
    """

    panels: Array
    items: Array
    places: Array
    lengths: Array
    """Of each panel's first item."""

    @classmethod
    def of(cls, factors: Array, ridges: Array) -> "LongestFirst":
        lengths = np.sqrt(np.einsum("ij,ij,j->i", factors, factors, 1 / ridges[0]))
        items = np.argsort(-lengths).astype(np.int32)
        places = np.empty_like(items)
        places[items] = np.arange(len(items))
        return cls(panels_of(factors[items]), items, places, SLACK * lengths[items[::PANEL]])


@kernel
def rank_by_factors(
    starts: Array,
    items: Array,
    strengths: Array,
    flags: Array,
    barred_flags: int,
    allowed: Array,
    few: Array,
    confidence: float,
    ridges: Array,
    factors: Array,
    panels: Array,
    order: Array,
    places: Array,
    lengths: Array,
    best: Array,
    best_scores: Array,
    counts: Array,
) -> None:
    """An entry aims at the sign of its strength, with a weight of 1 + confidence x its size.

    An empty `allowed` allows all. `few` lists them in order if they are few, and is else empty.
    The longest items are scored first, and more only for a history whose list they could enter.
    """
    height, width = len(counts), factors.shape[1]
    own, workspace = np.zeros((height, width), np.float32), np.zeros((4, width), np.float32)
    weights, targets = np.empty(len(items), np.float32), np.empty(len(items), np.float32)
    rows, floors = np.empty(height, np.int32), np.empty(height, np.float32)
    for entry in range(len(items)):
        weights[entry] = abs(strengths[entry]) * np.float32(confidence)
        targets[entry] = np.sign(strengths[entry]) * (1 + weights[entry])
    for row in range(height):
        span, top = slice(starts[row], starts[row + 1]), FAINTEST
        entries = items[span], weights[span], targets[span]
        improve_row(*entries, ridges[0], workspace[3], factors, own[row], FOLDING_STEPS, workspace)
        for item in items[span]:
            top = max(top, dot(own[row], factors[item]))
        rows[row], floors[row] = row, FAINTEST * top

    waiting, reach, labels = height, FIRST_PANELS + best.shape[1] // 8, few if len(few) else order
    while waiting:
        reach = reach if 3 * reach < len(panels) and not len(few) else len(panels)
        count = min(len(labels), reach * PANEL)
        scores = np.empty((waiting, len(few) or reach * PANEL), np.float32)
        keys = np.empty(2 * count + SPARE, np.int64)
        dot_products(own[:waiting], panels[: 0 if len(few) else reach], scores)
        for place in range(len(few)):
            for turn in range(waiting):
                scores[turn, place] = dot(own[turn], factors[few[place]])
        turns, waiting, needed = waiting, 0, reach
        for turn in range(turns):
            row, found = rows[turn], scores[turn][:count]
            span = slice(starts[row], starts[row + 1])
            _strike_out(found, items[span], flags[span], barred_flags, allowed, few, order, places)
            bits, best_bits = viewed(found, np.int32), viewed(best_scores[row], np.int32)
            kept = keep_best(bits, labels, count, keys, best[row], best_bits)
            while kept and best_scores[row, kept - 1] <= floors[row]:
                kept -= 1
            counts[row], squares = kept, 0.0
            for factor in range(width):
                squares += own[turn, factor] ** 2 * ridges[0, factor]
                own[waiting, factor] = own[turn, factor]
            last = best_scores[row, kept - 1] if kept == best.shape[1] else floors[row]
            least = last / np.sqrt(squares)
            if reach < len(panels) and lengths[reach] >= least:
                rows[waiting], waiting = row, waiting + 1
                while needed < min(len(panels), GROWTH * reach) and lengths[needed] >= least:
                    needed += 1
        reach = needed


@step
def _strike_out(
    scores: Array,
    items: Array,
    flags: Array,
    barred_flags: int,
    allowed: Array,
    few: Array,
    order: Array,
    places: Array,
) -> None:
    """Zero the scores of a history's barred items, and of those that are not allowed."""
    place = 0
    for entry in range(len(items)):
        while place < len(few) and few[place] < items[entry]:
            place += 1
        place = place if len(few) else places[items[entry]]
        is_scored = place < len(scores) and (not len(few) or few[place] == items[entry])
        if flags[entry] & barred_flags and is_scored:
            scores[place] = 0
    for place in range(len(scores) if len(allowed) and not len(few) else 0):
        scores[place] = scores[place] if allowed[np.uint32(order[place])] else np.float32(0)
