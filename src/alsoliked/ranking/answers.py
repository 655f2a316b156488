"""Single answers, in the user's own ids. Nothing here runs Polars, so all is safe after a fork."""

import re

import numpy as np
from msgspec.structs import replace

from alsoliked.data.catalog import fold
from alsoliked.data.events import RATING
from alsoliked.data.histories import Histories
from alsoliked.data.ids import Id, clean_id
from alsoliked.data.titles import as_typed
from alsoliked.errors import InputError, UnknownIdError
from alsoliked.kernels.arrays import Array
from alsoliked.models.scorer import Contributions, Scorer
from alsoliked.notices import notice
from alsoliked.ranking.results import Reason, Result
from alsoliked.ranking.snapshot import Snapshot
from alsoliked.ranking.stages.listing import Listing
from alsoliked.ranking.stages.pipeline import Query, page, page_for_one
from alsoliked.ranking.stages.request import Request


def items(snapshot: Snapshot, query: Query, history: Histories, explain: bool) -> list[Result]:
    listed, scores, sources = page_for_one(query, history)
    labels, titles = snapshot.data.items.labels, snapshot.titles
    shown = [[titles[number] for number in listed]] if titles else ()
    results = list(map(Result, [labels[number] for number in listed], scores, sources, *shown))
    if explain and results:
        numbers = np.array(listed, np.int32)
        explained = zip(results, reasons(snapshot, query.scorer, history, numbers), strict=True)
        return [replace(result, because=because) for result, because in explained]
    return results


def reasons(
    snapshot: Snapshot, scorer: Scorer, history: Histories, numbers: Array
) -> list[tuple[Reason, ...]]:
    """For each item the scorer's reasons, or else its popularity."""
    found = scorer.explain(history, numbers)
    if not all(found):
        counts = snapshot.popularity.explain(history, numbers)
        found = [parts or count for parts, count in zip(found, counts, strict=True)]
    return [snapshot.reasons(parts) for parts in found]


def users(snapshot: Snapshot, history: Histories, request: Request, explain: bool) -> list[Result]:
    if not len(history.items):
        return []
    people, data = snapshot.engine.people, snapshot.data
    rows, _ = page(lambda most: Listing(people.nearest(history, most, request.allowed)), request)
    return [
        Result(
            data.users.labels[number],
            score,
            "user-knn",
            because=shared(snapshot, history, data.preferences.histories.one(number))
            if explain
            else None,
        )
        for number, score in zip(rows.columns.tolist(), rows.values.tolist(), strict=True)
    ]


def shared(snapshot: Snapshot, mine: Histories, theirs: Histories) -> tuple[Reason, ...]:
    """The items on which two people are compared."""
    a, b = map(snapshot.engine.people.vectors, (mine, theirs))
    common, in_a, in_b = np.intersect1d(a.columns, b.columns, True, return_indices=True)
    return snapshot.reasons([Contributions("item", common, a.values[in_a] * b.values[in_b])])


def ratings(snapshot: Snapshot, histories: Histories, rows: Array, numbers: Array) -> Array:
    """Predictions, kept within the ratings that people gave."""
    summary = snapshot.data.preferences.summary
    if RATING in summary.types and not len(snapshot.data.users):
        raise InputError("This model holds no people, so it predicts no ratings.")
    if summary.lowest_rating is None or summary.highest_rating is None:
        raise InputError(
            "The data has no ratings to predict from. If a column holds them, name it with "
            "rating_column (--rating-column)."
        )
    predicted = snapshot.engine.predictor.predict(histories, rows, numbers)
    # Quicker than `clip` for a single one.
    return np.asarray(
        np.minimum(np.maximum(predicted, summary.lowest_rating), summary.highest_rating)
    )


def item_named(snapshot: Snapshot, text: Id, strict: bool, partly: bool = True) -> Id:
    """By id, else by title. With `partly`, else by the one title that holds these words."""
    ids = snapshot.data.items
    if (number := ids.find(text)) >= 0:
        return ids.labels[number]
    titles, wanted = snapshot.catalog.titles if snapshot.catalog else {}, fold(text)
    close, typed = [wanted], {}
    if wanted not in titles:
        typed, wanted = {title: as_typed(title) for title in titles}, as_typed(wanted)
        # "Toy Story" means "Toy Story (1995)" sooner than "Toy Story 2 (1999)".
        close = [t for t, plain in typed.items() if plain == wanted]
        close = close or [t for t, plain in typed.items() if plain.startswith(f"{wanted} (")]
        close = [t for t in close if t.startswith(fold(text))] or close
    is_guess = not close and partly and strict and any(map(str.isalpha, wanted))
    if is_guess:
        words = re.compile(rf"(?<!\w){re.escape(wanted)}(?!\w)")
        close = [t for t, plain in typed.items() if wanted in plain and words.search(plain)]
    matches = [int(number) for title in close for number in titles[title]]
    if not matches or not snapshot.titles:
        if strict:
            raise UnknownIdError(f'Unknown item "{clean_id(text)}".')
        return text
    listed = "; ".join(f"{ids.texts[n]} is {snapshot.titles[n]}" for n in matches[:10])
    if len(matches) > 1:
        raise InputError(f'"{text}" fits {len(matches):,} items. Give one by its id: {listed}.')
    if is_guess:
        notice(f'Took "{text}" for part of a title: {listed}.')
    return ids.labels[matches[0]]
