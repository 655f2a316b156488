"""The one way to a list: a question, candidates with their scores, rules, a page."""

from collections.abc import Callable
from typing import NamedTuple

from alsoliked.data.histories import Histories
from alsoliked.kernels.lists import Lists
from alsoliked.kernels.threads import in_blocks
from alsoliked.models.popularity.scorer import Popularity
from alsoliked.models.scorer import Scorer, Wanted
from alsoliked.ranking.stages.candidates import candidates
from alsoliked.ranking.stages.listing import Listing, joined
from alsoliked.ranking.stages.request import Request
from alsoliked.ranking.stages.rules import apply_rules


class Query(NamedTuple):
    """A question in the model's own numbers, to be put for any history."""

    scorer: Scorer
    request: Request
    barred_flags: int = 0
    """A history's own items are left out if they have one of these flags."""
    fallback: Popularity | None = None


def page_for_one(query: Query, history: Histories) -> tuple[list[int], list[float], list[str]]:
    """The page's items, their scores, and the name of what offered each."""
    scorer, request, barred_flags, fallback = query
    offset, stop = request.offset, request.stop
    if offset >= stop:
        return [], [], []
    best = None
    if not request.has_rules:
        # For the plain question, one kernel finds, filters, scores and cuts.
        best = scorer.best(history, Wanted(stop, request.allowed, barred_flags))
        if best.counts.item() == stop:
            sources = [scorer.source] * (stop - offset)
            return best.labels.tolist()[0][offset:], best.scores.tolist()[0][offset:], sources
    rows, is_fallback = _pages(query, history, best)
    sources = [scorer.source] * len(rows.values)
    if fallback is not None and is_fallback is not None:
        sources = [fallback.source if flag else scorer.source for flag in is_fallback.tolist()]
    return rows.columns.tolist(), rows.values.tolist(), sources


def pages(query: Query, histories: Histories, threads: int | None) -> Listing:
    """A page for each of many histories."""

    def work(start: int, stop: int) -> Listing:
        return _pages(query, histories.part(start, stop))

    steps = query.scorer.steps(histories) + histories.height * query.request.stop * 30
    return joined(in_blocks(work, histories.height, steps, threads, "Recommending"))


def _pages(query: Query, histories: Histories, best: Lists | None = None) -> Listing:
    scorer, request, barred_flags, fallback = query

    def ranked(length: int) -> Listing:
        wanted = Wanted(length, request.allowed, barred_flags)
        return candidates(scorer, histories, wanted, fallback, best)

    return page(ranked, request)


def page(ranked: Callable[[int], Listing], request: Request) -> Listing:
    """The ranks that a request asks for. `ranked(length)` gives candidates at least that deep."""
    if not request.has_rules:
        listing = ranked(max(1, request.stop))
    else:
        # Rules nearly always drop some, and ranking a few more costs far less than twice.
        length = max(1, min(2 * request.stop, request.width))
        while True:
            found = ranked(length)
            listing = apply_rules(found, request)
            is_short = (found.rows.sizes >= length) & (listing.rows.sizes < request.stop)
            if length >= request.width or not is_short.any():
                break
            length = min(4 * length, request.width)
    if request.offset or listing.rows.sizes.max(initial=0) > request.stop:
        ranks = listing.rows.ranks
        return listing.where((ranks >= request.offset) & (ranks < request.stop))
    return listing
