"""Ranking by items' factors: solve for each history's own, and keep the best products."""

import numpy as np

from alsoliked.kernels.arrays import Array
from alsoliked.kernels.factors import FOLDING_STEPS, PANEL, dot, dot_products, improve_row
from alsoliked.kernels.jit import kernel
from alsoliked.kernels.selection import keep_best
from alsoliked.kernels.views import viewed

# Against the highest score of a history's own items (or itself), this is left from the start.
FAINTEST = np.float32(1e-3)
# With fewer allowed than one item in this many, only those are scored.
NARROW = 8


@kernel
def rank_by_factors(
    starts: Array,
    items: Array,
    strengths: Array,
    flags: Array,
    barred_flags: int,
    allowed: Array,
    confidence: float,
    ridges: Array,
    factors: Array,
    panels: Array,
    everyone: Array,
    best: Array,
    best_scores: Array,
    counts: Array,
) -> None:
    """An entry aims at the sign of its strength, with a weight of 1 + confidence x its size.

    `everyone` is the items' numbers, in order. An empty `allowed` allows all.
    """
    height, width, count = len(counts), factors.shape[1], 0
    own, workspace = np.zeros((height, width), np.float32), np.zeros((4, width), np.float32)
    weights, targets = np.empty(len(items), np.float32), np.empty(len(items), np.float32)
    for entry in range(len(items)):
        weights[entry] = abs(strengths[entry]) * np.float32(confidence)
        targets[entry] = np.sign(strengths[entry]) * (1 + weights[entry])
    for row in range(height):
        span = slice(starts[row], starts[row + 1])
        entries = items[span], weights[span], targets[span]
        improve_row(*entries, ridges[0], workspace[3], factors, own[row], FOLDING_STEPS, workspace)

    for item in range(len(allowed)):
        count += allowed[item]
    is_narrow = count * NARROW < len(allowed)
    labels = np.empty(count + 1, np.int32) if is_narrow else everyone
    scores = np.empty((height, count if is_narrow else len(panels) * PANEL), np.float32)
    if is_narrow:
        count = 0
        for item in range(len(allowed)):
            labels[count] = item
            count += allowed[item]
        for place in range(count):
            for row in range(height):
                scores[row, place] = dot(own[row], factors[labels[place]])
    else:
        count = len(everyone)
        dot_products(own, panels, scores)

    keys = np.empty(2 * count + 2, np.int64)
    for row in range(height):
        found, top, place = scores[row], FAINTEST, 0
        for entry in range(starts[row], starts[row + 1]):
            item = items[entry]
            top = max(top, dot(own[row], factors[item]))
            while is_narrow and place < count and labels[place] < item:
                place += 1
            place = place if is_narrow else item
            if flags[entry] & barred_flags and place < count and labels[place] == item:
                found[place] = 0
        for item in range(0 if is_narrow else len(allowed)):
            found[item] = found[item] if allowed[item] else np.float32(0)
        best_bits = viewed(best_scores[row], np.int32)
        kept = keep_best(viewed(found, np.int32), labels, count, keys, best[row], best_bits)
        while kept and best_scores[row, kept - 1] <= FAINTEST * top:
            kept -= 1
        counts[row] = kept
