"""The inverse that EASE is read from: Q = (I + Z Z')^-1, where Z has a row for each item."""

from collections.abc import Callable
from typing import NamedTuple

import numpy as np

from alsoliked.data.rules import Rules
from alsoliked.kernels.arrays import Array, Rows
from alsoliked.kernels.dense import invert
from alsoliked.kernels.products import lower_gram, quadratic_forms, times
from alsoliked.kernels.sparse import transposed


class Precision(NamedTuple):
    diagonal: Array
    block: Callable[[int, int], Array]
    """Some rows, for the caller to overwrite. Their entries on the diagonal mean nothing."""
    steps: float
    """The work of making every block."""


def precision_of(by_item: Rows, width: int, rules: Rules) -> Precision:
    turned = transposed(by_item, width)
    if width < 0.7 * by_item.height and by_item.height > 500:
        return _through_people(by_item, _inverse(turned, by_item, rules))
    inverse = _inverse(by_item, turned, rules)
    return Precision(inverse.diagonal().copy(), lambda start, stop: inverse[start:stop], 0)


def _inverse(rows: Rows, turned: Rows, rules: Rules) -> Array:
    gram = lower_gram(rows, turned, rules.threads)
    gram.flat[:: rows.height + 1] += 1
    invert(gram, rules.threads)
    return gram


def _through_people(by_item: Rows, inverse: Array) -> Precision:
    """With fewer people than items, by Woodbury's identity: Q = I - Z (I + Z'Z)^-1 Z'."""

    def block(start: int, stop: int) -> Array:
        return np.ascontiguousarray(times(by_item, -times(by_item.part(start, stop), inverse).T).T)

    steps = len(by_item.values) * (by_item.height + len(inverse)) / 8
    return Precision(1 - quadratic_forms(by_item, inverse), block, steps)
