"""Candidates with their scores: the table's best, then those past the table, then the fallback."""

import numpy as np

from alsoliked.data.histories import Histories
from alsoliked.kernels.lists import Lists
from alsoliked.kernels.sparse import row_sums
from alsoliked.models.popularity.scorer import Popularity
from alsoliked.models.scorer import Scorer, Wanted
from alsoliked.ranking.stages.listing import Listing


def candidates(
    scorer: Scorer,
    histories: Histories,
    wanted: Wanted,
    fallback: Popularity | None,
    best: Lists | None = None,
) -> Listing:
    """Filters are part of `wanted`, so they come before the cut. Pass `best` if it is at hand."""
    lists = scorer.best(histories, wanted) if best is None else best
    if lists.are_full:
        return Listing(lists.packed())
    _go_past_the_table(lists, scorer, histories, wanted)
    if fallback is None:
        return Listing(lists.packed())
    from_model = lists.counts.copy()
    fallback.top_up(lists, histories, wanted)
    rows = lists.packed()
    return Listing(rows, rows.ranks >= rows.per_entry(from_model))


def _go_past_the_table(lists: Lists, scorer: Scorer, histories: Histories, wanted: Wanted) -> None:
    (short,) = (lists.counts < wanted.length).nonzero()
    theirs, allowed = histories.take(short), wanted.allowed
    is_barred, choices = theirs.flags & wanted.barred_flags > 0, scorer.width
    if allowed is not None:
        is_barred, choices = is_barred & allowed[theirs.items], int(np.count_nonzero(allowed))
    # There is nothing to look for where every item is listed or barred.
    short = short[lists.counts[short] + row_sums(theirs.weighted.with_values(is_barred)) < choices]
    if len(short) and len(short := short[scorer.is_cut(histories.take(short))]):
        for further in scorer.beyond(histories.take(short), wanted):
            lists.extend(short[: len(further.counts)], further)
            short = short[len(further.counts) :]
