"""Putting a person's new entries into their history, in one pass."""

import numpy as np

from alsoliked.kernels.arrays import Array
from alsoliked.kernels.jit import kernel

Entries = tuple[Array, Array, Array, Array, Array, Array]
"""Items in order, preferences, flags, ratings, ages and steps. The last three may be empty."""


@kernel
def amend(old: Entries, new: Entries, replaced: Array) -> tuple[Array, Array, Array]:
    """Rows of items and steps, of preferences, ratings and ages, and the flags.

    The entries of `old` for the sorted `replaced` are left out.
    """
    most = len(old[0]) + len(new[0])
    integers, flags = np.empty((2, most), np.int32), np.empty(most, np.uint8)
    floats, sides = np.full((3, most), np.nan, np.float32), np.empty(most, np.uint8)
    # For each side's steps: how long ago, or NaN for a step that no entry is left in.
    ages = np.full((2, most + 1), np.nan, np.float32)
    count = in_old = in_new = gone = 0
    while in_old < len(old[0]) or in_new < len(new[0]):
        is_new = in_old == len(old[0]) or (in_new < len(new[0]) and new[0][in_new] < old[0][in_old])
        side, entry = (new, in_new) if is_new else (old, in_old)
        in_new, in_old, item = in_new + is_new, in_old + (not is_new), side[0][entry]
        while gone < len(replaced) and replaced[gone] < item:
            gone += 1
        if not is_new and gone < len(replaced) and replaced[gone] == item:
            continue
        taken = side[5][entry] if len(side[5]) else 0
        integers[0, count], integers[1, count], sides[count] = item, taken, is_new
        floats[0, count], flags[count] = side[1][entry], side[2][entry]
        floats[1, count] = side[3][entry] if len(side[3]) else np.nan
        floats[2, count] = age = side[4][entry] if len(side[4]) else np.nan
        is_step = (floats[0, count] > 0 or not np.isnan(floats[1, count])) and not np.isnan(age)
        ages[sides[count], taken] = np.fmin(ages[sides[count], taken], age if is_step else np.inf)
        count += 1
    merged = _merged_steps(ages)
    for entry in range(count):
        integers[1, entry] = merged[sides[entry], integers[1, entry]]
    return integers[:, :count], floats[:, :count], flags[:count]


@kernel
def _merged_steps(ages: Array) -> Array:
    """Number both sides' steps together, youngest first. Two of one age become one."""
    merged, last = np.empty(ages.shape, np.int32), ages.shape[1] - 1
    old = new = taken = 0
    ages[0, last] = ages[1, last] = np.inf
    while old < last or new < last:
        if np.isnan(ages[0, old]) or np.isnan(ages[1, new]):
            old, new = old + np.isnan(ages[0, old]), new + np.isnan(ages[1, new])
            continue
        takes_old = old < last and ages[0, old] <= ages[1, new]
        takes_new = new < last and ages[1, new] <= ages[0, old]
        merged[0, old] = merged[1, new] = taken
        old, new, taken = old + takes_old, new + takes_new, taken + 1
    return merged
