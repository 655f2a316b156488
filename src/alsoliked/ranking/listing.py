"""Making lists, for one history or many: the model's best, then past its table, then popular."""

from collections.abc import Callable, Sequence
from typing import NamedTuple

import numpy as np

from alsoliked.data.histories import Histories
from alsoliked.kernels.arrays import CSR, Array, Mask
from alsoliked.kernels.lists import Lists
from alsoliked.kernels.sparse import row_sums, stacked, where
from alsoliked.kernels.threads import in_blocks
from alsoliked.models.popularity.scorer import Popularity
from alsoliked.models.scorer import Scorer, Wanted
from alsoliked.ranking.request import Request


class Listing(NamedTuple):
    rows: CSR
    is_fallback: Mask | None = None
    """For each entry; None where none is."""

    @classmethod
    def empty(cls) -> "Listing":
        return cls(Lists.empty(0, 0).packed())

    def of_owners(self, owners: Mask | None) -> "Listing":
        """With every other list emptied."""
        return self if owners is None else self.where(self.rows.per_entry(owners))

    def where(self, kept: Mask) -> "Listing":
        flags = None if self.is_fallback is None else self.is_fallback[kept]
        return Listing(where(self.rows, kept), flags)


def for_histories(
    scorer: Scorer, histories: Histories, wanted: Wanted, fallback: Popularity | None
) -> Listing:
    return completed(scorer.best(histories, wanted), scorer, histories, wanted, fallback)


def completed(
    lists: Lists, scorer: Scorer, histories: Histories, wanted: Wanted, fallback: Popularity | None
) -> Listing:
    """Lengthen the short ones of a scorer's best lists."""
    (short,) = (lists.counts < wanted.length).nonzero()
    if not len(short):
        return Listing(lists.packed())
    if wanted.allowed is not None:
        theirs = histories.take(short)
        is_barred = wanted.allowed[theirs.items] & (theirs.flags & wanted.barred_flags > 0)
        taken = lists.counts[short] + row_sums(theirs.weighted.with_values(is_barred))
        short = short[taken < np.count_nonzero(wanted.allowed)]
    if len(short) and len(short := short[scorer.is_cut(histories.take(short))]):
        for further in scorer.beyond(histories.take(short), wanted):
            lists.extend(short[: len(further.counts)], further)
            short = short[len(further.counts) :]
    if fallback is None:
        return Listing(lists.packed())
    from_model = lists.counts.copy()
    fallback.top_up(lists, histories, wanted)
    rows = lists.packed()
    return Listing(rows, rows.ranks >= rows.per_entry(from_model))


def page(rank: Callable[[int], Listing], request: Request) -> Listing:
    """The ranks that a request asks for. `rank(length)` gives lists at least that deep."""
    length = max(1, request.stop)
    if request.groups is not None:
        # The quota nearly always drops some, and ranking a few more costs far less than twice.
        length = max(1, min(2 * length, request.width))
    while True:
        listing = rank(length)
        if request.groups is None:
            break
        may_go_on = listing.rows.sizes >= length
        listing = listing.where(_within_quota(listing.rows, request.groups, request.max_per_group))
        if length >= request.width or not (may_go_on & (listing.rows.sizes < request.stop)).any():
            break
        length = min(4 * length, request.width)
    if request.offset or listing.rows.sizes.max(initial=0) > request.stop:
        ranks = listing.rows.ranks
        return listing.where((ranks >= request.offset) & (ranks < request.stop))
    return listing


def pages(
    scorer: Scorer,
    histories: Histories,
    request: Request,
    barred_flags: int,
    fallback: Popularity | None,
    threads: int | None,
) -> Listing:
    """A page for each of many histories."""

    def work(start: int, stop: int) -> Listing:
        def rank(length: int) -> Listing:
            wanted = Wanted(length, request.allowed, barred_flags)
            return for_histories(scorer, histories.part(start, stop), wanted, fallback)

        return page(rank, request)

    steps = scorer.steps(histories) + histories.height * request.stop * 30
    return _joined(in_blocks(work, histories.height, steps, threads, "Recommending"))


def _joined(parts: Sequence[Listing]) -> Listing:
    rows = stacked([part.rows for part in parts])
    if all(part.is_fallback is None for part in parts):
        return Listing(rows)
    flags = [
        np.zeros(len(part.rows.values), bool) if part.is_fallback is None else part.is_fallback
        for part in parts
    ]
    return Listing(rows, np.concatenate(flags))


def _within_quota(rows: CSR, groups: Array, most: int) -> Mask:
    """Whether each entry is among its list's first `most` of its group, or has no group."""
    group = groups[rows.columns]
    keys = rows.per_entry(np.arange(rows.height) << 32) + group
    order = np.argsort(keys, kind="stable")
    earlier = np.empty(len(keys), np.int64)
    earlier[order] = np.arange(len(keys)) - np.searchsorted(keys[order], keys[order])
    return np.asarray((earlier < most) | (group < 0))
