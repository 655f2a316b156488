"""Crowded columns, stored dense so that their holders are counted dozens at a time.

A few long histories and blockbuster items make most of the pairs. Where only the overlap is needed
a crowd is a bitmap: with B bytes, target t is bit `t // B` of byte `t % B`, so that shifting and
masking whole words gives counts in order. For dot products of ratings it is a byte a target, which
counts half stars. Either way the sums are exact, and so equal to those from walking the lists.
"""

import numpy as np
from numba.extending import register_jitable

from alsoliked.kernels.arrays import Array, Rows
from alsoliked.kernels.jit import kernel, step
from alsoliked.kernels.pairs import COUNTED, WITH_DOT, prefetch

# Adding a dense column costs about as much as walking a list of one target in this many.
CROWDED = {COUNTED: 64, WITH_DOT: 20}
SHORTEST_CROWD = 32
AT_ONCE = 8
MOST_IN_A_BYTE = 248
NIBBLE_ONES, LOW_NIBBLES = np.uint64(0x1111111111111111), np.uint64(0x0F0F0F0F0F0F0F0F)


def crowds_of(by_column: Rows, count: int, layout: int) -> tuple[Array, Array]:
    """Each column's crowd number, and the crowds. Number 0, which is empty, stands for none."""
    crowded = np.zeros(by_column.height, bool)
    if layout in CROWDED:
        crowded = by_column.sizes >= max(SHORTEST_CROWD, count // CROWDED[layout])
    numbers = (np.cumsum(crowded) * crowded).astype(np.int32)
    size = 64 * -(-count // (512 if layout == COUNTED else 64))
    crowds = np.zeros((1 + np.count_nonzero(crowded), size), np.uint8)
    if len(crowds) > 1:
        bits, places = np.divmod(np.arange(count, dtype=np.uint32), size)
        masks = (1 << bits).astype(np.uint8)
        _fill(by_column, numbers, places, masks, layout == COUNTED, crowds)
    return numbers, crowds


@kernel
def _fill(
    by_column: Rows, numbers: Array, places: Array, masks: Array, as_bits: bool, crowds: Array
) -> None:
    starts, holders, values = by_column
    for column in range(len(numbers)):
        if not numbers[column]:
            continue
        crowd = crowds[numbers[column]]
        for entry in range(np.uint64(starts[column]), np.uint64(starts[column + 1])):
            holder, halves = np.uint32(holders[entry]), 2 * values[entry]
            if as_bits:
                crowd[places[holder]] |= masks[holder]
            elif 0 < halves < 256 and halves == int(halves):
                crowd[holder] = halves
            else:
                numbers[column] = 0
                break


@step
def add_ratings(
    chosen: Array, weights: Array, count: int, crowds: Array, tallies: Array, sums: Array
) -> None:
    """Add the first `count` chosen crowds to each target's overlap and dot product.

    `chosen` and `weights` have room for a few more. `tallies` is zeroed room for five crowds.
    """
    size, real = crowds.shape[1], np.float32
    dots, tallied = tallies.view(np.float32)[:size], tallies.view(np.uint8)[4 * size : 5 * size]
    for spare in range(count, count + AT_ONCE):
        chosen[spare] = weights[spare] = 0
    for at in range(0, count, AT_ONCE):
        a, b, c, d, e, f, g, h = _eight(crowds, chosen, at)
        wa, wb, wc, wd = weights[at], weights[at + 1], weights[at + 2], weights[at + 3]
        we, wf, wg, wh = weights[at + 4], weights[at + 5], weights[at + 6], weights[at + 7]
        for t in range(len(dots)):
            dots[t] += (
                (wa * real(a[t]) + wb * real(b[t])) + (wc * real(c[t]) + wd * real(d[t]))
            ) + ((we * real(e[t]) + wf * real(f[t])) + (wg * real(g[t]) + wh * real(h[t])))
        for t in range(len(tallied)):
            held = (a[t] > 0) + (b[t] > 0) + (c[t] > 0) + (d[t] > 0)
            tallied[t] += held + (e[t] > 0) + (f[t] > 0) + (g[t] > 0) + (h[t] > 0)
        if at + AT_ONCE >= count or (at + AT_ONCE) % MOST_IN_A_BYTE == 0:
            for t in range(len(sums) // 2):
                sums[2 * t] += real(tallied[t])
                sums[2 * t + 1] += dots[t] * real(0.5)
            for t in range(len(tallies)):
                tallies[t] = 0


@register_jitable(inline="always")  # type: ignore[untyped-decorator]
def _eight(crowds: Array, chosen: Array, at: int) -> tuple[Array, ...]:
    return (
        crowds[chosen[at]],
        crowds[chosen[at + 1]],
        crowds[chosen[at + 2]],
        crowds[chosen[at + 3]],
        crowds[chosen[at + 4]],
        crowds[chosen[at + 5]],
        crowds[chosen[at + 6]],
        crowds[chosen[at + 7]],
    )


@step
def add_bitmaps(chosen: Array, count: int, bitmaps: Array, tallies: Array, counts: Array) -> None:
    """Add the first `count` chosen bitmaps to `counts`. `chosen` has room for a few more.

    `tallies` is zeroed room for eight bitmaps: a byte for each target.
    """
    words = bitmaps.shape[1]
    for spare in range(count, count + 2 * AT_ONCE):
        chosen[spare] = 0
    for at in range(0, count, AT_ONCE):
        for soon in range(at + AT_ONCE, at + 2 * AT_ONCE):
            prefetch(bitmaps[chosen[soon]], 0)
            prefetch(bitmaps[chosen[soon]], 8)
        a, b, c, d, e, f, g, h = _eight(bitmaps, chosen, at)
        for bit in range(4):
            shift, ones = np.uint64(bit), NIBBLE_ONES
            low, high = tallies[bit * words :], tallies[(bit + 4) * words :]
            for word in range(words):
                nibbles = (a[word] >> shift & ones) + (b[word] >> shift & ones)
                nibbles += (c[word] >> shift & ones) + (d[word] >> shift & ones)
                nibbles += (e[word] >> shift & ones) + (f[word] >> shift & ones)
                nibbles += (g[word] >> shift & ones) + (h[word] >> shift & ones)
                low[word] += nibbles & LOW_NIBBLES
                high[word] += nibbles >> np.uint64(4) & LOW_NIBBLES
        if at + AT_ONCE >= count or (at + AT_ONCE) % MOST_IN_A_BYTE == 0:
            tallied = tallies.view(np.uint8)
            for target in range(len(counts)):
                counts[target] += tallied[target]
                tallied[target] = 0
