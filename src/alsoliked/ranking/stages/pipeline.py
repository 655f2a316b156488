"""The one way to a list: a question, candidates with their scores, rules, a page."""

from collections.abc import Callable
from functools import partial

from msgspec import Struct
from msgspec.structs import replace

from alsoliked.data.histories import Histories
from alsoliked.kernels.arranging import WINDOW
from alsoliked.kernels.arrays import Array, Mask
from alsoliked.kernels.lists import Lists
from alsoliked.kernels.threads import in_blocks
from alsoliked.models.popularity.scorer import Popularity
from alsoliked.models.scorer import Scorer, Wanted
from alsoliked.ranking.stages.boosts import Boosts
from alsoliked.ranking.stages.candidates import candidates
from alsoliked.ranking.stages.listing import Listing, joined
from alsoliked.ranking.stages.request import Request
from alsoliked.ranking.stages.rules import LEANING_DEPTH, leaned, led_by, thinned


class Query(Struct, frozen=True):
    """A question in the model's own numbers, to be put for any history."""

    scorer: Scorer
    request: Request
    barred_flags: int = 0
    """A history's own items are left out if they have one of these flags."""
    fallback: Popularity | None = None
    taste: Callable[[Array], Array] | None = None
    """How much the person would like some items, for a single list that leans to them."""
    boosts: Boosts | None = None
    """For a single list."""


def page_for_one(query: Query, history: Histories) -> tuple[list[int], list[float], list[str]]:
    """The page's items, their scores, and the name of what offered each."""
    scorer, request, fallback = query.scorer, query.request, query.fallback
    offset, stop = request.offset, request.stop
    if offset >= stop:
        return [], [], []
    best = None
    if not (request.has_rules or query.taste or query.boosts):
        # For the plain question, one kernel finds, filters, scores and cuts.
        best = scorer.best(history, Wanted(stop, request.allowed, query.barred_flags))
        if best.counts.item() == stop:
            sources = [scorer.source] * (stop - offset)
            return best.labels.tolist()[0][offset:], best.scores.tolist()[0][offset:], sources
    rows, is_fallback, _ = placed_page(partial(_ranked, query, history, best), request)
    sources = [scorer.source] * len(rows.values)
    if fallback is not None and is_fallback is not None:
        sources = [fallback.source if flag else scorer.source for flag in is_fallback.tolist()]
    return rows.columns.tolist(), rows.values.tolist(), sources


def pages(query: Query, histories: Histories, threads: int | None) -> Listing:
    """A page for each of many histories."""

    def work(start: int, stop: int) -> Listing:
        some, request = histories.part(start, stop), query.request
        if request.places:
            return placed_page(partial(_ranked, query, some, None), request)

        def ranked(length: int, rows: Array | None = None) -> Listing:
            theirs = some if rows is None else some.take(rows)
            return _ranked(query, theirs, None, request.allowed, length)

        return page(ranked, request, ranked)

    steps = query.scorer.steps(histories) + histories.height * query.request.stop * 30
    return joined(in_blocks(work, histories.height, steps, threads, "Recommending"))


def _ranked(
    query: Query, histories: Histories, best: Lists | None, allowed: Mask | None, length: int
) -> Listing:
    scorer, fallback, taste, boosts = query.scorer, query.fallback, query.taste, query.boosts
    wanted = Wanted(max(length, LEANING_DEPTH) if taste else length, allowed, query.barred_flags)
    if boosts:
        listing = boosts.candidates(scorer, histories, wanted, fallback)
    else:
        listing = candidates(scorer, histories, wanted, fallback, best)
    return leaned(listing, taste) if taste else listing


def placed_page(ranked: Callable[[Mask | None, int], Listing], request: Request) -> Listing:
    """`page`, with a place for each category. `ranked` takes the allowed items first."""
    if not request.places:
        return page(partial(ranked, request.allowed), request)
    first = replace(request, offset=0, stop=1, variety=None, places=())
    leaders = [page(partial(ranked, part), first) for part in request.places]
    return page(lambda length: led_by(leaders, ranked(request.allowed, length)), request)


def page(
    ranked: Callable[[int], Listing],
    request: Request,
    of_rows: Callable[[int, Array], Listing] | None = None,
) -> Listing:
    """The ranks that a request asks for. `ranked(length)` gives candidates at least that deep.

    With `of_rows`, which does that for some of the lists, only the short ones are ranked again.
    """
    offset, stop, width, variety = request.offset, request.stop, request.width, request.variety
    if not request.has_rules:
        listing = ranked(max(1, stop))
        is_cut = listing.rows.sizes.max(initial=0) <= stop
    else:
        wanted = stop + WINDOW if variety else stop
        # Ranking a few more costs far less than ranking twice.
        spare = min(len(request.skipped), 4 * stop) + (0 if request.groups is None else wanted)
        length = max(1, min(wanted + spare, width))
        listing, is_short = thinned(ranked(length), request, wanted, length)
        while is_short and length < width:
            length = min(4 * length, width)
            if of_rows is None:
                listing, is_short = thinned(ranked(length), request, wanted, length)
            else:
                (short,) = (listing.rows.sizes < wanted).nonzero()
                longer, is_short = thinned(of_rows(length, short), request, wanted, length)
                listing = listing.with_lists(short, longer)
        listing, is_cut = variety.applied(listing, stop) if variety else listing, not variety
    if is_cut and not offset:
        return listing
    if listing.rows.height == 1:
        return listing.span(offset, stop)
    ranks = listing.rows.ranks
    return listing.where((ranks >= offset) & (ranks < stop))
