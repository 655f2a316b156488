"""The inverse that EASE is read from: Q = (I + Z Z')^-1, where Z has a row for each item."""

from collections.abc import Callable
from typing import Literal, NamedTuple

import numpy as np

from alsoliked.data.rules import Rules
from alsoliked.kernels.arrays import CSR, Array, Mask
from alsoliked.kernels.dense import TILE, add_square, invert, one_blas_thread
from alsoliked.kernels.lists import Lists
from alsoliked.kernels.local_inverse import Factored, local_inverse
from alsoliked.kernels.products import lower_gram, quadratic_forms, times
from alsoliked.kernels.ranking import best_of_each
from alsoliked.kernels.sparse import row_sums, rows_with, stacked, transposed, where
from alsoliked.kernels.threads import in_blocks
from alsoliked.models.measures import DOT
from alsoliked.models.similarity import Similarity

# Going through the people still visits every pair of items, so it is for catalogues up to here,
MOST_ITEMS_PER_SIDE = 4
# and it pays only if they are clearly fewer than the items, and the items more than a few.
PEOPLE_PER_ITEM, FEW_ITEMS = 0.7, 500
NEAR_ITEMS = 300
SHORT_HISTORY = 12
# So many items take a tenth of a second to solve exactly, and there is nothing to save.
FEWEST_SOLVED_EXACTLY = 3072
DAMPING = 0.5


class Blocks(NamedTuple):
    rows: Callable[[int, int], Array]
    """Some rows, for the caller to overwrite. Their entries on the diagonal mean nothing."""
    steps: float = 0
    """The work of making every block."""
    order: Array | None = None
    """The item of each column, if they are not in order."""


class Precision(NamedTuple):
    diagonal: Array
    rest: Blocks | CSR
    """All the entries off the diagonal, or the largest where only those were worked out."""


def method_for(
    items: int, people: int, entries: int, rules: Rules
) -> Literal["items", "people", "near items"]:
    """Exact, through a square of the items or of the people, if that fits in the memory budget."""
    side = int((rules.memory_budget * 2**20 / 4) ** 0.5)
    if entries <= SHORT_HISTORY * people:
        # Short histories tie few items together, so the cube buys next to nothing.
        side //= 3
    has_fewer_people = people < PEOPLE_PER_ITEM * items and items > FEW_ITEMS
    if has_fewer_people and people <= side and items <= MOST_ITEMS_PER_SIDE * side:
        return "people"
    return "near items" if items > side else "items"


def precision_of(
    by_item: CSR, is_broad: Mask, scales: Array, length: int, exact_share: float, rules: Rules
) -> Precision:
    """Where it is approximate, each row has the `length` entries that are largest times `scales`.

    Sharing a column that `is_broad` then makes no two items near. `by_item` may be overwritten.
    """
    width = len(is_broad)
    method = method_for(by_item.height, width, len(by_item.values), rules)
    if method == "near items":
        return _among_near_items(by_item, is_broad, scales, length, rules)
    if method == "people":
        gram = lower_gram(transposed(by_item, width), by_item, rules.threads)
        return _through_people(by_item, _inverse(gram, rules.threads))
    order = np.argsort(-by_item.sizes, kind="stable")
    needed = by_item.sizes[order].cumsum().searchsorted(exact_share * len(by_item.values)) + 1
    common = -(-max(int(needed), FEWEST_SOLVED_EXACTLY) // TILE) * TILE
    if common >= by_item.height:
        return exactly(_gram(by_item, width, rules.threads), rules.threads)
    # In place, since the fit's memory is about to peak.
    by_item.starts[:], by_item.columns[:], by_item.values[:] = stacked(
        [by_item.part(item, item + 1) for item in order]
    )
    return _rare_ones_roughly(_gram(by_item, width, rules.threads), order, common, rules.threads)


def exactly(gram: Array, threads: int | None) -> Precision:
    """From the lower triangle of Z Z', which is overwritten."""
    inverse = _inverse(gram, threads)
    return Precision(inverse.diagonal().copy(), Blocks(lambda start, stop: inverse[start:stop]))


def near_items(by_item: CSR, width: int, threads: int | None) -> CSR:
    return Similarity(by_item, width, DOT, 0, threads).table(NEAR_ITEMS)


def largest_in(block: Array, length: int) -> CSR:
    """Each row's largest entries of either sign."""
    lists = Lists.empty(len(block), min(length, block.shape[1]))
    best_of_each(np.abs(block), *lists)
    rows = lists.packed()
    return rows.with_values(block[rows.per_entry(np.arange(len(block))), rows.columns])


def _gram(by_item: CSR, width: int, threads: int | None) -> Array:
    return lower_gram(by_item, transposed(by_item, width, threads), threads)


def _inverse(gram: Array, threads: int | None, first: int | None = None) -> Array:
    gram.flat[:: len(gram) + 1] += 1
    invert(gram, threads, first)
    return gram


def _rare_ones_roughly(gram: Array, order: Array, common: int, threads: int | None) -> Precision:
    """Exact among the first `common` items. Each other is regressed on those, also exactly.

    What that leaves of the rare items' square, S, is then nearly its diagonal D. So its inverse is
    taken to first order, D^-1 (2 D - S) D^-1, and damped for items that are tied to many others.
    """
    matrix, factors = _inverse(gram, threads, common), np.ones(len(gram), np.float32)
    square, across, left = (
        matrix[:common, :common],
        matrix[:common, common:],
        matrix[common:, common:],
    )
    variances = -left.diagonal()
    with one_blas_thread():
        ties = -(left @ variances**-0.5) * variances**-0.5 - 1
    damped = variances * (1 + DAMPING * ties.clip(0))
    add_square(square, across, 1 / damped, threads)
    factors[common:] = (variances * damped) ** -0.5

    places = order.argsort()

    def block(start: int, stop: int) -> Array:
        rows = matrix[places[start:stop]]
        rows[:, common:] *= factors[common:]
        rows *= factors[places[start:stop], None]
        return rows

    diagonal = np.concatenate([square.diagonal(), 1 / variances])
    return Precision(diagonal[places], Blocks(block, order=order))


def _through_people(by_item: CSR, inverse: Array) -> Precision:
    """By Woodbury's identity, Q = I - Z (I + Z'Z)^-1 Z'."""

    def block(start: int, stop: int) -> Array:
        return np.ascontiguousarray(times(by_item, -times(by_item.part(start, stop), inverse).T).T)

    # Understated, since the products run best on blocks of some dozens of rows.
    steps = min(len(by_item.values) / 4, 50_000) * by_item.height
    return Precision(1 - quadratic_forms(by_item, inverse), Blocks(block, steps))


def _among_near_items(
    by_item: CSR, is_broad: Mask, scales: Array, length: int, rules: Rules
) -> Precision:
    width, telling = len(is_broad), where(by_item, ~is_broad[by_item.columns])
    near = near_items(telling, width, rules.threads)
    # The weights will be divided by the diagonal, which is about 1 / (1 + the sum of squares).
    scales = scales * (1 + row_sums(by_item, power=2))
    factored = _factored(by_item, width, rules.threads)
    return Precision(*local_inverse(*factored, near, scales, length, rules.threads))


def _factored(by_item: CSR, width: int, threads: int | None) -> tuple[Factored, int]:
    """Z Z' in the form that is quicker to multiply by, and the width of its factors.

    A blockbuster can have far more people than there are items. Short histories then cost less
    as their Gram matrix.
    """
    height, is_short = (
        by_item.height,
        np.bincount(by_item.columns, minlength=width) <= SHORT_HISTORY,
    )
    sizes = row_sums(by_item.with_values(is_short[by_item.columns]))
    # An item is met in about as many neighbourhoods as it has people.
    if (sizes * np.minimum(sizes * SHORT_HISTORY, height)).sum() >= 2 * np.square(sizes).sum():
        return Factored(by_item, by_item), width
    short = Similarity(where(by_item, is_short[by_item.columns]), width, DOT, 0, threads)

    def work(start: int, stop: int) -> CSR:
        return short.sparse(short.vectors.part(start, stop), np.full(stop - start, -1))

    gram = in_blocks(work, height, short.steps(height), threads, "Counting pairs")
    identity = CSR(np.arange(height + 1), np.arange(height, dtype=np.int32), np.ones(height, "f4"))
    long = rows_with(transposed(by_item, width), ~is_short)
    left, right = (transposed(stacked([*square, long]), height) for square in (gram, [identity]))
    return Factored(left, right), height + long.height
