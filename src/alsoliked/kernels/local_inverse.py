"""Rows of (I + Z Z')^-1 for a matrix Z too tall to invert, each solved among its near rows.

Sixteen rows that are near each other share one neighbourhood and are solved at once, a lane each,
by conjugate gradients on the sparse data. That costs little more than one row alone.
"""

from typing import NamedTuple

import numpy as np

from alsoliked.kernels.arrays import CSR, Array
from alsoliked.kernels.jit import kernel, step
from alsoliked.kernels.lanes import WIDTH, Lanes, aligned_zeros, load, spread, store, total
from alsoliked.kernels.lists import Lists
from alsoliked.kernels.selection import keep_best, key_buffer
from alsoliked.kernels.threads import in_blocks
from alsoliked.kernels.views import viewed
from alsoliked.kernels.workspaces import WorkspacePool

MOST_STEPS = 12
TOLERANCE = 1e-5
# A neighbourhood may hold this many entries, and so many more for each entry of its own rows.
# That keeps the whole work in step with rows + entries, however dense the data.
ENTRIES_PER_GROUP, ENTRIES_PER_ENTRY = 400_000, 100


class Factored(NamedTuple):
    """Z Z' as `left` times the transpose of `right`. Both may be Z."""

    left: CSR
    right: CSR


def local_inverse(
    matrix: Factored, width: int, near: CSR, scales: Array, length: int, threads: int | None
) -> tuple[Array, CSR]:
    """The diagonal, and the `length` others of each row that are largest when times `scales`."""
    rows, height = matrix.left, matrix.left.height
    order = np.empty(height, np.int32)
    _group(near, np.argsort(-rows.sizes, kind="stable"), np.zeros(height, np.bool_), order)
    diagonal, most = np.empty(height), min(height, WIDTH * (int(near.sizes.max()) + 1))
    lists = Lists.empty(height, min(length, most))
    workspaces = WorkspacePool(
        lambda: (
            np.zeros(height, np.bool_),
            np.empty((3, most), np.int32),
            aligned_zeros(4, most * WIDTH),
            aligned_zeros(width * WIDTH),
            key_buffer(most),
        )
    )

    def work(start: int, stop: int) -> None:
        workspace = workspaces.take()
        _solve(
            order[start * WIDTH : stop * WIDTH], matrix, near, scales, *workspace, diagonal, lists
        )
        workspaces.append(workspace)

    steps = 4.0 * MOST_STEPS * len(near.values) * len(rows.values) / height
    in_blocks(work, -(-height // WIDTH), steps, threads, "Solving")
    return diagonal, lists.packed()


@kernel
def _group(near: CSR, seeds: Array, is_placed: Array, order: Array) -> None:
    """Put the rows in an order where each run of sixteen is near together, as far as may be."""
    count = 0
    for seed in seeds:
        if is_placed[seed]:
            continue
        order[count], is_placed[seed] = seed, True
        count += 1
        for entry in range(near.starts[seed], near.starts[seed + 1]):
            if count % WIDTH and not is_placed[near.columns[entry]]:
                order[count], is_placed[near.columns[entry]] = near.columns[entry], True
                count += 1


@kernel
def _solve(
    order: Array,
    matrix: Factored,
    near: CSR,
    scales: Array,
    is_member: Array,
    integers: Array,
    vectors: Array,
    turned: Array,
    keys: Array,
    diagonal: Array,
    lists: Lists,
) -> None:
    members, places, bits = integers[0], integers[1], integers[2]
    solution, sizes, best_bits = (
        vectors[0],
        viewed(bits, np.float32),
        viewed(lists.scores, np.int32),
    )
    for place in range(len(places)):
        places[place] = place
    for first in range(0, len(order), WIDTH):
        group = order[first : first + WIDTH]
        count = _gather(group, matrix.left, near, is_member, members)
        _conjugate_gradients(len(group), members[:count], matrix, vectors, turned)
        for lane in range(len(group)):
            row = group[lane]
            for place in range(count):
                sizes[place] = abs(solution[place * WIDTH + lane] * scales[members[place]])
            diagonal[row], sizes[lane] = solution[lane * WIDTH + lane], 0
            best = lists.labels[row]
            lists.counts[row] = keep_best(bits, places, count, keys, best, best_bits[row])
            for rank in range(lists.counts[row]):
                lists.scores[row, rank] = solution[best[rank] * WIDTH + lane]
                best[rank] = members[best[rank]]


@step
def _gather(group: Array, rows: CSR, near: CSR, is_member: Array, members: Array) -> int:
    """List the group, then everyone's nearest, then second nearest, while the allowance lasts."""
    count, allowance, longest = 0, ENTRIES_PER_GROUP, 0
    for row in group:
        members[count], is_member[row] = row, True
        count += 1
        allowance += ENTRIES_PER_ENTRY * (rows.starts[row + 1] - rows.starts[row])
        longest = max(longest, near.starts[row + 1] - near.starts[row])
    for rank in range(longest):
        for row in group:
            if near.starts[row] + rank < near.starts[row + 1]:
                other = near.columns[near.starts[row] + rank]
                if not is_member[other]:
                    members[count], is_member[other] = other, True
                    count += 1
                    allowance -= rows.starts[other + 1] - rows.starts[other]
        if allowance < 0 and rank >= WIDTH:
            break
    for place in range(count):
        is_member[members[place]] = False
    return count


@step
def _conjugate_gradients(
    lanes: int, members: Array, matrix: Factored, vectors: Array, turned: Array
) -> None:
    """Solve for the first `lanes` columns of the members' inverse, into `vectors[0]`."""
    solution, residual, direction, image = vectors[0], vectors[1], vectors[2], vectors[3]
    stop, zero, tiny = len(members) * WIDTH, spread(0), spread(1e-30)
    for at in range(stop):
        solution[at] = residual[at] = direction[at] = 0
    for lane in range(lanes):
        residual[lane * WIDTH + lane] = direction[lane * WIDTH + lane] = 1
    left = spread(1)
    for _ in range(MOST_STEPS):
        pace = left / (_multiply(members, matrix, direction, turned, image) + tiny)
        before, left = left, zero
        for at in range(0, stop, WIDTH):
            store(solution, at, load(solution, at) + pace * load(direction, at))
            rest = load(residual, at) - pace * load(image, at)
            store(residual, at, rest)
            left = left + rest * rest
        if total(left) < TOLERANCE * lanes:
            break
        turn = left / (before + tiny)
        for at in range(0, stop, WIDTH):
            store(direction, at, load(residual, at) + turn * load(direction, at))


@step
def _multiply(members: Array, matrix: Factored, given: Array, turned: Array, image: Array) -> Lanes:
    """image = (I + Z Z') given, over the members' rows. Returns given . image."""
    (starts, columns, values), left, entries = matrix.right, matrix.left, 0
    for place in range(len(members)):
        lanes, row = load(given, place * WIDTH), members[place]
        entries += starts[row + 1] - starts[row]
        for entry in range(np.uint64(starts[row]), np.uint64(starts[row + 1])):
            at = columns[entry] * WIDTH
            store(turned, at, load(turned, at) + spread(values[entry]) * lanes)
    product = spread(0)
    for place in range(len(members)):
        lanes, row = load(given, place * WIDTH), members[place]
        for entry in range(np.uint64(left.starts[row]), np.uint64(left.starts[row + 1])):
            lanes = lanes + spread(left.values[entry]) * load(turned, left.columns[entry] * WIDTH)
        store(image, place * WIDTH, lanes)
        product = product + lanes * load(given, place * WIDTH)
    if entries * WIDTH * 2 > len(turned):
        for at in range(len(turned)):
            turned[at] = 0
    else:
        for row in members:
            for entry in range(np.uint64(starts[row]), np.uint64(starts[row + 1])):
                store(turned, columns[entry] * WIDTH, spread(0))
    return product
