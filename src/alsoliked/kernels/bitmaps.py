"""Crowded columns as bitmaps, whose holders are counted hundreds at a time.

A few long histories and blockbuster items make most of the pairs. Holder t of a bitmap with B bytes
is bit `t // B` of byte `t % B`, so that shifting and masking whole words gives counts in order.
"""

import numpy as np

from alsoliked.kernels.arrays import Array, Rows
from alsoliked.kernels.jit import kernel, step
from alsoliked.kernels.pairs import prefetch

# Adding a bitmap costs about as much as walking a list of one target in this many.
CROWDED = 64
SHORTEST_CROWD = 32
AT_ONCE = 8
MOST_IN_A_BYTE = 248
NIBBLE_ONES, LOW_NIBBLES = np.uint64(0x1111111111111111), np.uint64(0x0F0F0F0F0F0F0F0F)


def bitmaps_of(by_column: Rows, count: int, wanted: bool) -> tuple[Array, Array]:
    """Each column's bitmap number, and the bitmaps. Number 0, which is empty, stands for none."""
    crowded = (by_column.sizes >= max(SHORTEST_CROWD, count // CROWDED)) & wanted
    numbers = (np.cumsum(crowded) * crowded).astype(np.int32)
    bitmaps = np.zeros((1 + np.count_nonzero(crowded), 64 * -(-count // 512)), np.uint8)
    if len(bitmaps) > 1:
        bits, places = np.divmod(np.arange(count, dtype=np.uint32), bitmaps.shape[1])
        _fill(by_column, numbers, places, (1 << bits).astype(np.uint8), bitmaps)
    return numbers, bitmaps.view(np.uint64)


@kernel
def _fill(by_column: Rows, numbers: Array, places: Array, masks: Array, bitmaps: Array) -> None:
    for column in range(len(numbers)):
        if numbers[column]:
            bitmap = bitmaps[numbers[column]]
            for holder in by_column.columns[
                by_column.starts[column] : by_column.starts[column + 1]
            ]:
                bitmap[places[np.uint32(holder)]] |= masks[np.uint32(holder)]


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
        a, b = bitmaps[chosen[at]], bitmaps[chosen[at + 1]]
        c, d = bitmaps[chosen[at + 2]], bitmaps[chosen[at + 3]]
        e, f = bitmaps[chosen[at + 4]], bitmaps[chosen[at + 5]]
        g, h = bitmaps[chosen[at + 6]], bitmaps[chosen[at + 7]]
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
