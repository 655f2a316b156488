"""Crowded columns, stored dense so that their holders are counted dozens at a time.

A few long histories and blockbuster items make most of the pairs. Where only the overlap is needed
a crowd is a bitmap: with B bytes, target t is bit `t // B` of byte `t % B`, so that shifting and
masking whole words gives counts in order. For dot products of ratings it is likewise half a byte a
target, which counts notches: half stars, or whole ones on a longer scale. Either way the sums are
exact, and so equal to those from walking the lists.
"""

import functools
from typing import Any, NamedTuple

import numba
import numpy as np
from numba.extending import register_jitable

from alsoliked.kernels.arrays import CSR, Array
from alsoliked.kernels.jit import callback, kernel, step
from alsoliked.kernels.lanes import WIDTH, Lanes, aligned_zeros, load, spread_int32, store
from alsoliked.kernels.pairs import COUNTED, WITH_DOT, prefetch
from alsoliked.kernels.threads import in_blocks
from alsoliked.kernels.views import viewed

# Adding a dense column costs about as much as walking a list of one target in this many.
CROWDED = {COUNTED: 96, WITH_DOT: 28}
SHORTEST_CROWD = 32
AT_ONCE = 8
MOST_IN_A_BYTE = 248
# Room, in crowds, for a byte a target and 32 binary digits.
TALLIES = 40
MOST_NOTCHES = 15
NIBBLE_ONES, LOW_NIBBLES = np.uint64(0x1111111111111111), np.uint64(0x0F0F0F0F0F0F0F0F)
SEVENS = np.uint64(0x7777777777777777)


class Crowds(NamedTuple):
    numbers: Array
    """Each column's crowd. Number 0, which is empty, stands for none."""
    words: Array
    shape: Array
    """What an adder, which gets bare pointers, must know: see `_unpacked`."""
    per_star: float
    """The notches in a star; 0 for bitmaps."""
    adder: int
    """The address of what adds them, which is compiled only for data that has crowds; else 0."""


def split_workspace(columns: int) -> Array:
    """For a vector's other columns and their values, its crowds and their weights, and a spare."""
    return np.empty((5, columns + 4 * AT_ONCE), np.int32)


def crowds_of(by_column: CSR, count: int, layout: int, threads: int | None) -> Crowds:
    crowded = np.zeros(by_column.height, bool)
    if layout in CROWDED:
        crowded = by_column.sizes >= max(SHORTEST_CROWD, count // CROWDED[layout])
    numbers = (np.cumsum(crowded) * crowded).astype(np.int32)
    width = 1 if layout == COUNTED else 4
    size, per_star, adder = 64 * -(-count * width // 512), 0.0, 0
    crowds = aligned_zeros(1 + int(crowded.sum()), size // 4).view(np.uint8)
    if len(crowds) > 1:
        if layout != COUNTED:
            per_star = 2.0 if 2 * by_column.values.max() <= MOST_NOTCHES else 1.0
        slots, places = np.divmod(np.arange(count, dtype=np.uint32), size)
        ones = (1 << slots * width).astype(np.uint8)

        def fill(start: int, stop: int) -> None:
            _fill(by_column.part(start, stop), numbers[start:stop], places, ones, per_star, crowds)

        in_blocks(fill, len(numbers), 4 * len(by_column.columns), threads, "Counting pairs")
        adder = adder_for(layout).address
    words = size // (4 if layout == COUNTED else 8)
    shape = np.array([by_column.height + 4 * AT_ONCE, len(crowds), words, count, per_star], int)
    return Crowds(numbers, crowds.view(np.uint64), shape, per_star, adder)


@functools.cache
def adder_for(layout: int) -> Any:
    word = numba.int32 if layout == COUNTED else numba.uint64
    kinds = numba.int32, word, word, numba.float32, numba.int64
    signature = numba.void(numba.int64, *map(numba.types.CPointer, kinds))
    return callback(_add_counted if layout == COUNTED else _add_rated, signature, cached=True)


def _add_counted(count: int, split: Any, words: Any, tallies: Any, sums: Any, shape: Any) -> None:
    split, words, tallies = _unpacked(split, words, tallies, shape)
    add_bitmaps(split[2], count, words, tallies, viewed(numba.carray(sums, shape[3]), np.int32))


def _add_rated(count: int, split: Any, words: Any, tallies: Any, sums: Any, shape: Any) -> None:
    split, words, tallies = _unpacked(split, words, tallies, shape)
    sums = numba.carray(sums, 2 * shape[3])
    add_ratings(split[2][:count], split[3], split[4], words, float(shape[4]), tallies, sums)


@register_jitable(inline="always")  # type: ignore[untyped-decorator]
def _unpacked(split: Any, words: Any, tallies: Any, shape: Any) -> tuple[Array, Array, Array]:
    return (
        numba.carray(split, (5, shape[0])),
        numba.carray(words, (shape[1], shape[2])),
        numba.carray(tallies, TALLIES * shape[2]),
    )


@step
def notches(rating: float, per_star: float) -> int:
    """0 for a value that is not a whole number of them, or is too many."""
    count = per_star * rating
    return int(count) if 0 < count <= MOST_NOTCHES and count == int(count) else 0


@kernel
def _fill(
    by_column: CSR, numbers: Array, places: Array, ones: Array, per_star: float, crowds: Array
) -> None:
    starts, holders, values = by_column
    for column in range(len(numbers)):
        if not numbers[column]:
            continue
        crowd = crowds[numbers[column]]
        for entry in range(np.uint64(starts[column]), np.uint64(starts[column + 1])):
            holder, held = np.uint32(holders[entry]), 1
            if per_star:
                held = notches(values[entry], per_star)
            crowd[places[holder]] |= ones[holder] * held
            if not held:
                numbers[column] = 0
                break


@step
def add_ratings(
    chosen: Array,
    weights: Array,
    alike: Array,
    crowds: Array,
    per_star: float,
    tallies: Array,
    sums: Array,
) -> None:
    """Add the chosen crowds to each target's overlap and dot product. `weights` are in notches.

    Those of one weight are added as bytes and multiplied once. `alike` is room for their numbers
    and a few more, and `tallies` is zeroed room for eight crowds.
    """
    words, unit, pending = crowds.shape[1], np.float32(per_star**-2), 0
    added, tallied = viewed(tallies[: 2 * words], np.uint8), viewed(tallies[2 * words :], np.uint8)
    dots = viewed(tallies[4 * words :], np.uint16)
    for weight in range(1, MOST_NOTCHES + 2):
        count = 0
        for entry in range(len(chosen)):
            alike[np.uint64(count)] = chosen[entry]
            count += weights[entry] == weight
        for spare in range(count, count + 2 * AT_ONCE):
            alike[spare] = 0
        # One turn past the last weight hands over what is left.
        for at in range(0, count + (weight > MOST_NOTCHES), AT_ONCE):
            if count:
                _add_nibbles(crowds, alike, at, tallies)
                for target in range(len(added)):
                    dots[target] += np.uint16(weight) * added[target]
                pending += AT_ONCE
            if pending == MOST_IN_A_BYTE or not count:
                for target in range(len(sums) // 2):
                    sums[2 * target] += np.float32(tallied[target])
                    sums[2 * target + 1] += np.float32(dots[target]) * unit
                for word in range(8 * words):
                    tallies[word] = 0
                pending = 0


@step
def _add_nibbles(crowds: Array, chosen: Array, at: int, tallies: Array) -> None:
    """For each target, set one byte to the sum of eight crowds, and count them in another."""
    a, b, c, d, e, f, g, h = _eight(crowds, chosen, at)
    words, four, mask = len(a), np.uint64(4), LOW_NIBBLES
    low, high = tallies[:words], tallies[words:]
    for word in range(words):
        lows = (a[word] & mask) + (b[word] & mask) + (c[word] & mask) + (d[word] & mask)
        lows += (e[word] & mask) + (f[word] & mask) + (g[word] & mask) + (h[word] & mask)
        highs = (a[word] >> four & mask) + (b[word] >> four & mask) + (c[word] >> four & mask)
        highs += (d[word] >> four & mask) + (e[word] >> four & mask) + (f[word] >> four & mask)
        low[word], high[word] = lows, highs + (g[word] >> four & mask) + (h[word] >> four & mask)
    for soon in range(at + AT_ONCE, at + 2 * AT_ONCE):
        for word in range(0, 64, 8):
            prefetch(crowds[chosen[soon]], word)
    low, high = tallies[2 * words :], tallies[3 * words :]
    for word in range(words):
        held = _held(a[word]) + _held(b[word]) + _held(c[word]) + _held(d[word])
        held += _held(e[word]) + _held(f[word]) + _held(g[word]) + _held(h[word])
        low[word] += held & mask
        high[word] += held >> four & mask


@step
def _held(nibbles: np.uint64) -> np.uint64:
    """1 in each half byte that is not 0."""
    return ((nibbles & SEVENS) + SEVENS | nibbles) >> np.uint64(3) & NIBBLE_ONES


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

    The sums are kept in binary, as a bitmap for each digit, so that adding is logic on whole
    vectors. `tallies` is zeroed room for those, after a byte for each target.
    """
    words, depth = bitmaps.shape[1], 4
    digits = tallies[8 * words :]
    for spare in range(count, count + 4 * AT_ONCE):
        chosen[spare] = 0
    for at in range(0, count, 2 * AT_ONCE):
        depth += (at + 2 * AT_ONCE) >> depth
        for word in range(0, words, WIDTH):
            first = _add_eight(bitmaps, chosen[at:], word, digits)
            second = _add_eight(bitmaps, chosen[at + AT_ONCE :], word, digits)
            carry, eights = _added(load(digits, 3 * words + word), first, second)
            store(digits, 3 * words + word, eights)
            for place in range(4 * words + word, depth * words, words):
                digit = load(digits, place)
                store(digits, place, digit ^ carry)
                carry = digit & carry
    tallied, ones = viewed(tallies, np.uint8), spread_int32(0x01010101)
    for lowest in range(0, depth, 8):
        for bit in range(8):
            for word in range(0, words, WIDTH):
                sums = spread_int32(0)
                for place in range(
                    (lowest + 8 if lowest + 8 < depth else depth) - 1, lowest - 1, -1
                ):
                    digit = load(digits, place * words + word) >> spread_int32(bit) & ones
                    sums = sums + sums + digit
                store(tallies, bit * words + word, sums)
        for target in range(len(counts)):
            counts[target] += np.int32(tallied[target]) << lowest
    for word in range((8 + depth) * words):
        tallies[word] = 0


@step
def _add_eight(bitmaps: Array, chosen: Array, word: int, digits: Array) -> Lanes:
    """Add a part of eight bitmaps to the three lowest digits, and return what they carry."""
    words = bitmaps.shape[1]
    for soon in range(2 * AT_ONCE, 3 * AT_ONCE):
        prefetch(bitmaps, chosen[soon] * words + word)
    a, b, c, d, e, f, g, h = _eight(bitmaps, chosen, 0)
    ones, twos, fours = (
        load(digits, word),
        load(digits, words + word),
        load(digits, 2 * words + word),
    )
    ab, ones = _added(ones, load(a, word), load(b, word))
    cd, ones = _added(ones, load(c, word), load(d, word))
    ef, ones = _added(ones, load(e, word), load(f, word))
    gh, ones = _added(ones, load(g, word), load(h, word))
    first, twos = _added(twos, ab, cd)
    second, twos = _added(twos, ef, gh)
    carry, fours = _added(fours, first, second)
    store(digits, word, ones)
    store(digits, words + word, twos)
    store(digits, 2 * words + word, fours)
    return carry


@step
def _added(a: Lanes, b: Lanes, c: Lanes) -> tuple[Lanes, Lanes]:
    """The high and the low digit of three bits' sum."""
    return a & b | (a ^ b) & c, a ^ b ^ c
