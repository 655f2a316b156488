"""Number the distinct values of a column as its batches go by."""

import os
from dataclasses import dataclass

import numpy as np
import polars as pl
from numpy.typing import NDArray

from alsoliked.kernels.arrays import Array
from alsoliked.kernels.jit import lean_kernel, step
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
        old = self._slots
        self._slots = np.zeros(((4 if len(old) < _MANY_SLOTS else 2) * len(old), 2), np.uint64)
        _move(old, self._slots)


@lean_kernel
def _move(old: Array, slots: Array) -> None:
    for row in range(len(old)):
        if old[row, 1]:
            slot = _slot_of(slots, old[row, 0])
            slots[slot, 0], slots[slot, 1] = old[row, 0], old[row, 1]


@step
def _mixed(key: np.uint64) -> np.uint64:
    return key * _MIXER >> np.uint64(32)


@step
def _slot_of(slots: Array, key: np.uint64) -> np.uint64:
    """The key's slot, or the free one that it would have."""
    mask = np.uint64(len(slots) - 1)
    slot = _mixed(key) & mask
    while slots[slot, 1] and slots[slot, 0] != key:
        slot = (slot + np.uint64(1)) & mask
    return slot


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
    one, mask = np.uint64(1), np.uint64(len(slots) - 1)
    for row in range(start, len(keys)):
        if row + _AHEAD < len(keys):
            prefetch(slots, (_mixed(keys[row + _AHEAD]) & mask) << one)
        key = keys[row]
        slot = _slot_of(slots, key)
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
