"""Tables from the order of people's items: what follows each item, and what lies near it."""

from contextlib import suppress

import numpy as np

from alsoliked.data.histories import Histories
from alsoliked.data.lazy import lazy
from alsoliked.kernels.arrays import CSR, Array, starts_of
from alsoliked.kernels.sparse import grouped, where
from alsoliked.kernels.sparse_products import diagonal, largest_products, mixed
from alsoliked.kernels.transitions import Sequences, Window, count_transitions

WINDOW, LENGTH = 16, 200
FORWARD, AROUND = 0.75, 0.85
_GAPS = np.arange(WINDOW, dtype=np.float32)
_AHEAD = Window(np.ones_like(_GAPS), np.r_[np.float32(0), FORWARD**_GAPS], False)
_BESIDE = Window(AROUND**_GAPS, np.ones(1, np.float32), True)
RIDGE, RIDGE_A_PERSON = 50, 3
# The regression is solved among this many items that have this many people. For rarer items it
# would differ little from plain counts.
HEAD_ITEMS, HEAD_PEOPLE = 3000, 40


def sequences_of(histories: Histories, width: int) -> Sequences:
    """People's likes in order. Within a step they are shuffled, the same way each time."""
    assert histories.steps is not None
    rows, liked = histories.weighted, histories.preferences > 0
    owners, steps = rows.per_entry(np.arange(rows.height))[liked], histories.steps[liked]
    items, sizes = rows.columns[liked], np.bincount(owners, minlength=rows.height)
    shuffled = (
        items * np.int64(2654435761) + histories.users[owners] * np.int64(40503)
    ) % 1_000_003
    order = np.argsort((rows.starts[1:][owners] - steps << 20) + shuffled)
    before = np.arange(len(order)) - starts_of(sizes)[owners]
    columns = [items[order], steps[order], before, sizes[owners] - 1 - before]
    numbers = np.arange(len(order), dtype=np.int32)
    by_item = grouped(items[order], numbers, np.empty(0, np.float32), width)
    return Sequences(np.stack(columns, axis=1, dtype=np.int32), by_item)


class Transitions:
    """What the tables need of people's sequences. All of it adds up over shares of the people."""

    def __init__(self, histories: Histories, width: int) -> None:
        self._sequences = sequences_of(histories, width)

    @lazy
    def sums(self) -> list[Array]:
        """For each item: its people, how late in their histories it stands, and its reach."""
        entries, by_item = self._sequences
        late = np.exp2(-entries[:, 1].clip(max=60))
        reach = np.r_[0, _BESIDE.by_gap.cumsum()][entries[:, 2:].clip(max=WINDOW)].sum(axis=1)
        sums = (np.bincount(entries[:, 0], each, by_item.height) for each in (late, reach))
        return [by_item.sizes, *sums]

    def count(
        self, window: Window, scales: Array, length: int, threads: int | None, head: Array
    ) -> tuple[CSR, Array]:
        return count_transitions(self._sequences, window, scales, length, threads, head)


def follows(transitions: Transitions, threads: int | None) -> CSR:
    """A ridge regression from a history's fading prefix to its next item.

    For counts C of what followed what, the prefixes' Gram matrix is 0.75 (C + C') off its diagonal.
    """
    people = transitions.sums[0]
    ridges, width = (RIDGE_A_PERSON * people + RIDGE).astype(np.float32), len(people)
    head = np.argsort(-people, kind="stable")[:HEAD_ITEMS]
    head = np.sort(head[people[head] >= HEAD_PEOPLE])
    ones = np.ones(width, np.float32)
    rest, counts = transitions.count(_AHEAD, ones, LENGTH, threads, head)
    rest.values[:] /= rest.per_entry(ridges)
    if not len(head):
        return rest
    from scipy.linalg import LinAlgError, solve

    gram, solved = FORWARD * (counts + counts.T), counts / ridges[head, None]
    np.fill_diagonal(gram, ridges[head])
    # Large baskets can make it indefinite, and then the counts stand.
    with suppress(LinAlgError):
        solved = solve(gram, counts, assume_a="pos", overwrite_a=True, check_finite=False)
    sizes = np.zeros(width, int)
    sizes[head] = len(head)
    among = CSR(
        starts_of(sizes),
        np.tile(head.astype(np.int32), len(head)),
        solved.astype(np.float32).ravel(),
    )
    return mixed([(1, rest), (1, among)], LENGTH, threads)


def onward(follows: CSR, threads: int | None) -> CSR:
    """What follows an item, or what follows that. The root is as in `near`."""
    walks = _and_further(where(follows, follows.values > 0), LENGTH, threads, first_hop=0.1)
    return walks.with_values(0.05 * walks.values**0.4)


def near(transitions: Transitions, threads: int | None) -> CSR:
    """Walks of one to four hops between the items that people met close together."""
    scales = ((transitions.sums[2] + 10) ** -0.5).astype(np.float32)
    hop, _ = transitions.count(_BESIDE, scales, 50, threads, np.empty(0, np.intp))
    hop.values[:] *= hop.per_entry(scales)
    two = _and_further(hop, LENGTH, threads)
    four = _and_further(two, LENGTH, threads)
    # The root rewards an item that several steps agree on.
    return four.with_values(0.02 * four.values**0.3)


def _and_further(walks: CSR, length: int, threads: int | None, first_hop: float = 1) -> CSR:
    """(first_hop x I + W) W, where only the 50 best of the first W are followed."""
    width, best = walks.height, where(walks, walks.ranks < 50)
    itself: Array = np.arange(width, dtype=np.int32)
    places = best.starts[:-1]
    columns, values = (
        np.insert(best.columns, places, itself),
        np.insert(best.values, places, first_hop),
    )
    first = CSR(best.starts + np.arange(width + 1), columns, values)
    return largest_products(first, walks, width, length, threads, diagonal(np.ones(width)))
