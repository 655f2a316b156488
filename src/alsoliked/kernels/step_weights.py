"""From histories to the rows of a table that they weigh, and by how much."""

import numpy as np

from alsoliked.kernels.arrays import Array
from alsoliked.kernels.jit import kernel, lean_kernel, step
from alsoliked.kernels.views import viewed
from alsoliked.kernels.weighing import REPEATED

# A flag beside those of `weighing`: the entry is in the cart of the question.
IN_CART = 32
KNOWN = (2, 64)


@lean_kernel
def flatten(
    preferences: Array, power: float, knee: float, scale: float, known: Array, strengths: Array
) -> None:
    """A power is slow, and preferences take few values, so the latest are kept in `known`.

    That starts as zeros in the shape `KNOWN`.
    """
    bits = viewed(preferences, np.uint32)
    for entry in range(len(preferences)):
        given, slot = preferences[entry], bits[entry] * np.uint64(2654435761) >> np.uint64(26) & 63
        if known[0, slot] != given:
            size = abs(given) / knee
            size = scale * size ** (power if size > 1 or power > 0.5 else 0.5)
            known[0, slot], known[1, slot] = given, size if given > 0 else -size
        strengths[entry] = known[1, slot]


@step
def _at(by_step: Array, steps: Array, entry: int) -> float:
    """The last weight is for all older steps, and for every entry where there is no order."""
    last = len(by_step) - 1
    return by_step[min(steps[entry], last) if len(steps) else last]  # type: ignore[no-any-return]


@kernel
def weigh_for_you(
    starts: Array,
    items: Array,
    preferences: Array,
    steps: Array,
    flags: Array,
    settings: Array,
    fading: Array,
    rows: Array,
    weights: Array,
) -> None:
    """Each item's row, by taste and by recency, and then the row of rising items.

    `settings` are the three of `flatten`, the weights of taste and of recency, and that last row.
    """
    known = np.zeros(KNOWN, np.float32)
    for person in range(len(starts) - 1):
        first, last = starts[person], starts[person + 1]
        own = weights[first + person : last + person + 1]
        flatten(preferences[first:last], settings[0], settings[1], settings[2], known, own)
        whole = recent = cart = 0.0
        for entry in range(first, last):
            strength = max(own[entry - first], 0)
            if flags[entry] & IN_CART:
                cart += strength
            else:
                whole, recent = whole + strength, recent + strength * _at(fading, steps, entry)
        taste, recency = settings[3] / np.sqrt(1 + whole), settings[4] / np.sqrt(1 + recent)
        # A cart counts as much as it would alone, so that no history can swamp it.
        alone = (settings[3] + settings[4]) / np.sqrt(1 + cart)
        for entry in range(first, last):
            weight = taste + recency * _at(fading, steps, entry)
            own[entry - first] *= alone if flags[entry] & IN_CART else weight
            rows[entry + person] = items[entry]
        rows[last + person], own[-1] = settings[5], whole + cart > 0


@kernel
def weigh_up_next(
    starts: Array,
    items: Array,
    preferences: Array,
    steps: Array,
    flags: Array,
    by_step: Array,
    width: int,
    ends: Array,
    rows: Array,
    weights: Array,
) -> None:
    """Rows of four tables that lie one under another: latest, earlier, taste and the item itself.

    `by_step` has their weights, and then what an item that came back before adds to its own.
    """
    count = ends[0] = 0
    for person in range(len(starts) - 1):
        for entry in range(starts[person], starts[person + 1]):
            for table in range(4):
                weight = _at(by_step[table], steps, entry)
                if table == 3 and flags[entry] & REPEATED:
                    weight += _at(by_step[4], steps, entry)
                # A dislike counts against taste, and is no step.
                weight *= (preferences[entry] > 0) - (preferences[entry] < 0 and table == 2)
                if weight:
                    rows[count], weights[count] = table * width + items[entry], weight
                    count += 1
        ends[person + 1] = count
