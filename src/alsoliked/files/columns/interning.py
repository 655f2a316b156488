"""Number the distinct values of a column as its batches go by."""

import os
from dataclasses import dataclass

import numpy as np
import polars as pl
from numpy.typing import NDArray

from alsoliked.kernels.arrays import Array
from alsoliked.kernels.jit import lean_kernel
from alsoliked.kernels.pairs import prefetch

_MIXER, _AHEAD = np.uint64(0x9E3779B97F4A7C15), 12
_MANY_SLOTS = 1 << 20


@dataclass
class Fault:
    """Rows of a table whose value in one column cannot be read."""

    rows: Array
    values: pl.Series
    complaint: str
    fix: str | None = None
    """For a value that is ambiguous rather than wrong. Such a row is never just skipped."""


class Interner:
    """Values are matched by a 64-bit hash, three times as fast as by a cast to Categorical.

    The seed is random, so no input can be made to collide. Among a million distinct values, the
    chance that any two do is 3 in 100 million.
    """

    def __init__(self) -> None:
        self._seed = int.from_bytes(os.urandom(8))
        # A slot is a key and its number plus one, side by side so that one fetch brings both.
        self._slots = np.zeros((1 << 12, 2), np.uint64)
        self.count = 0

    def add(self, values: pl.Series) -> tuple[NDArray[np.int32], pl.Series]:
        """The number of each value, and the values not met before, in the order of theirs."""
        keys = values.hash(self._seed).to_numpy()
        keys.flags.writeable = False
        codes, firsts = np.empty(len(keys), np.int32), np.empty(len(keys), np.int32)
        known, done = self.count, 0
        while True:
            done, self.count = _number(keys, done, self._slots, self.count, codes, firsts, known)
            if done == len(keys):
                return codes, values.gather(firsts[: self.count - known])
            self._grow()

    def _grow(self) -> None:
        used = self._slots[self._slots[:, 1] > 0]
        keys = np.empty(self.count, np.uint64)
        keys[used[:, 1] - 1] = used[:, 0]
        keys.flags.writeable = False
        self._slots = np.zeros((2 * len(self._slots), 2), np.uint64)
        spare = np.empty(self.count, np.int32)
        _number(keys, 0, self._slots, 0, spare, spare, 0)


@lean_kernel
def _number(
    keys: Array,
    start: int,
    slots: Array,
    count: int,
    codes: Array,
    firsts: Array,
    known: int,
) -> tuple[int, int]:
    """Open addressing. Stops early when the table is too full; returns where, and the count."""
    # In a large table, fresh memory costs more than collisions do.
    most = len(slots) // (5 if len(slots) < _MANY_SLOTS else 2)
    one, half, mask = np.uint64(1), np.uint64(32), np.uint64(len(slots) - 1)
    for row in range(start, len(keys)):
        if row + _AHEAD < len(keys):
            prefetch(slots, (keys[row + _AHEAD] * _MIXER >> half & mask) << one)
        key = keys[row]
        slot = key * _MIXER >> half & mask
        while slots[slot, 1] and slots[slot, 0] != key:
            slot = (slot + one) & mask
        if not slots[slot, 1]:
            if count > most:
                return row, count
            firsts[count - known] = row
            count += 1
            slots[slot, 0], slots[slot, 1] = key, count
        codes[row] = slots[slot, 1] - one
    return len(keys), count


class Growing:
    """An array that is added to. Its spare room costs nothing until it is written."""

    def __init__(self, dtype: type) -> None:
        self._room: Array = np.empty(0, dtype)
        self.length = 0

    def add(self, part: Array) -> None:
        end = self.length + len(part)
        if end > len(self._room):
            old, self._room = (
                self._room,
                np.empty(4 * end if self.length else end, self._room.dtype),
            )
            self._room[: self.length] = old[: self.length]
        self._room[self.length : end] = part
        self.length = end

    @property
    def array(self) -> Array:
        return self._room[: self.length]


def renumber(codes: Array, numbers: Array) -> Array:
    """`numbers[codes]` in place, in pieces, as NumPy first widens the codes to 64 bits."""
    for start in range(0, len(codes), 1 << 16):
        piece = codes[start : start + (1 << 16)]
        piece[:] = numbers.take(piece)
    return codes
