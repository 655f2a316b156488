"""The inverse that EASE is read from: Q = (I + Z Z')^-1, where Z has a row for each item."""

from collections.abc import Callable
from typing import NamedTuple

import numpy as np

from alsoliked.data.rules import Rules
from alsoliked.kernels.arrays import Array, Rows
from alsoliked.kernels.dense import invert
from alsoliked.kernels.products import lower_gram, quadratic_forms, times
from alsoliked.kernels.sparse import row_sums, transposed
from alsoliked.models.measures import Measure
from alsoliked.models.similarity import Similarity

# Going through the people still visits every pair of items, so it is for catalogues up to here,
MOST_ITEMS_PER_SIDE = 4
# and it pays only if they are clearly fewer than the items, and the items more than a few.
PEOPLE_PER_ITEM, FEW_ITEMS = 0.7, 500
NEAR_ITEMS = 300


class Precision(NamedTuple):
    diagonal: Array
    block: Callable[[int, int], Array]
    """Some rows, for the caller to overwrite. Their entries on the diagonal mean nothing."""
    steps: float = 0
    """The work of making every block."""
    sparse: Rows | None = None
    """The largest entries off the diagonal, where only those were worked out."""


def precision_of(by_item: Rows, width: int, scales: Array, length: int, rules: Rules) -> Precision:
    """Exact if a square of the items or of the people fits in the memory budget.

    If not, each row is approximate and has the `length` entries that are largest times `scales`.
    """
    side, height = int((rules.memory_budget * 2**20 / 4) ** 0.5), by_item.height
    turned = transposed(by_item, width)
    has_fewer_people = width < PEOPLE_PER_ITEM * height and height > FEW_ITEMS
    if has_fewer_people and width <= side and height <= MOST_ITEMS_PER_SIDE * side:
        return _through_people(by_item, _inverse(turned, by_item, rules))
    if height > side:
        return _among_near_items(by_item, turned, scales, length, rules)
    inverse = _inverse(by_item, turned, rules)
    return Precision(inverse.diagonal().copy(), lambda start, stop: inverse[start:stop])


def _inverse(rows: Rows, turned: Rows, rules: Rules) -> Array:
    gram = lower_gram(rows, turned, rules.threads)
    gram.flat[:: rows.height + 1] += 1
    invert(gram, rules.threads)
    return gram


def _through_people(by_item: Rows, inverse: Array) -> Precision:
    """By Woodbury's identity, Q = I - Z (I + Z'Z)^-1 Z'."""

    def block(start: int, stop: int) -> Array:
        return np.ascontiguousarray(times(by_item, -times(by_item.part(start, stop), inverse).T).T)

    # Understated, since the products run best on blocks of some dozens of rows.
    steps = min(len(by_item.values) / 4, 50_000) * by_item.height
    return Precision(1 - quadratic_forms(by_item, inverse), block, steps)


def inner_product(dot: float) -> float:
    return dot


def _among_near_items(
    by_item: Rows, turned: Rows, scales: Array, length: int, rules: Rules
) -> Precision:
    from alsoliked.kernels.local_inverse import local_inverse

    measure, width = Measure("dot", inner_product, "preferences"), turned.height
    near = Similarity(by_item, width, measure, 0, rules.threads, turned=turned).table(NEAR_ITEMS)
    # The weights will be divided by the diagonal, which is about 1 / (1 + the sum of squares).
    scales = scales * (1 + row_sums(by_item, power=2))
    diagonal, sparse = local_inverse(by_item, width, near, scales, length, rules.threads)

    def block(start: int, stop: int) -> Array:
        dense, part = np.zeros((stop - start, by_item.height), np.float32), sparse.part(start, stop)
        dense[part.per_entry(np.arange(stop - start)), part.columns] = part.values
        return dense

    return Precision(diagonal, block, 0, sparse)
