"""Single answers, in the user's own ids. Nothing here runs Polars, so all is safe after a fork."""

import re
from collections.abc import Iterable, Sequence
from functools import partial
from itertools import repeat
from typing import Any

import numpy as np
from msgspec.structs import replace

from alsoliked.data.catalog import fold
from alsoliked.data.histories import Histories
from alsoliked.data.ids import Id, clean_id
from alsoliked.data.titles import as_typed
from alsoliked.errors import InputError, UnknownIdError
from alsoliked.kernels.arrays import Array
from alsoliked.kernels.lists import Lists
from alsoliked.kernels.ranking import best_of_each
from alsoliked.kernels.weighing import BLOCKED, SEEN
from alsoliked.models.scorer import Contributions, Scorer
from alsoliked.notices import notice
from alsoliked.ranking.results import Reason, Result
from alsoliked.ranking.segments import PeopleLikeYou
from alsoliked.ranking.snapshot import Snapshot
from alsoliked.ranking.stages.given import ordered
from alsoliked.ranking.stages.pipeline import Query, page_for_one, placed_page
from alsoliked.ranking.stages.request import Request

# Sums of single precision differ by less than this share.
ROUNDING = 1e-5


def items(
    snapshot: Snapshot,
    query: Query,
    history: Histories,
    explain: bool,
    listed: list[int] | None = None,
) -> list[Result]:
    """The items' numbers are added to `listed`."""
    numbers, scores, sources = page_for_one(query, history)
    found = results(snapshot, numbers, scores, sources, query.request.fields)
    if listed is not None:
        listed += numbers
    return _explained(snapshot, query, history, numbers, found) if explain else found


def results(
    snapshot: Snapshot,
    numbers: list[int],
    scores: list[float],
    sources: list[str],
    fields: Sequence[tuple[str, str]] | None,
) -> list[Result]:
    labels, titles = snapshot.data.items.labels, snapshot.titles
    rest: list[Iterable[Any]] = [[titles[number] for number in numbers]] if titles else []
    if fields is not None and snapshot.catalog is not None:
        rest = [
            *(rest or [repeat(None)]),
            repeat(None),
            snapshot.catalog.fields_of(numbers, fields),
        ]
    return list(map(Result, [labels[number] for number in numbers], scores, sources, *rest))


def ranked(
    snapshot: Snapshot, query: Query, history: Histories, given: Array, explain: bool
) -> list[Result]:
    """The page of these distinct, known items."""
    rows, is_fallback, _ = placed_page(partial(ordered, query, history, given), query.request)
    numbers, scores = rows.columns.tolist(), rows.values.tolist()
    sources = [query.scorer.source] * len(numbers)
    for place in () if is_fallback is None else is_fallback.nonzero()[0].tolist():
        sources[place] = query.fallback.source if query.fallback and scores[place] else "unscored"
    found = results(snapshot, numbers, scores, sources, query.request.fields)
    return _explained(snapshot, query, history, numbers, found) if explain else found


def _explained(
    snapshot: Snapshot, query: Query, history: Histories, numbers: list[int], found: list[Result]
) -> list[Result]:
    """The scorer's reasons, and then what each rule added to them."""
    if not found:
        return found
    explained, fallback = [], query.fallback
    parts = reasons(snapshot, query.scorer, history, np.array(numbers, np.int32), fallback)
    for number, result, own in zip(numbers, found, parts, strict=True):
        because = [*own, *(query.boosts.reasons(number, result.score) if query.boosts else ())]
        rest = result.score - sum(reason.score for reason in because)
        if abs(rest) > ROUNDING * result.score:
            if isinstance(fallback, PeopleLikeYou) and result.source == fallback.source:
                because.append(Reason(fallback.label, rest, "segment"))
            elif query.taste:
                because.append(Reason(None, rest, "taste"))
        because.sort(key=lambda reason: -reason.score)
        explained.append(replace(result, because=tuple(because) if result.score else ()))
    return explained


def reasons(
    snapshot: Snapshot,
    scorer: Scorer,
    history: Histories,
    numbers: Array,
    fallback: Scorer | None = None,
) -> list[tuple[Reason, ...]]:
    """For each item the scorer's reasons, or else the fallback's."""
    found = scorer.explain(history, numbers)
    if not all(found):
        counts = (fallback or snapshot.popularity).explain(history, numbers)
        found = [parts or count for parts, count in zip(found, counts, strict=True)]
    return [snapshot.reasons(parts) for parts in found]


def audience(snapshot: Snapshot, item: int, request: Request, explain: bool) -> list[Result]:
    data, scorer = snapshot.data, snapshot.engine.scorer
    histories = data.preferences.histories
    scores = scorer.audience(histories, item, BLOCKED | SEEN)
    if request.allowed is not None:
        scores = scores * request.allowed
    best = Lists.empty(1, max(1, request.stop))
    best_of_each(scores[None], *best)
    people, values = (
        column[request.offset : request.stop].tolist() for column in best.packed()[1:]
    )
    found = [
        Result(data.users.labels[person], score, scorer.source)
        for person, score in zip(people, values, strict=True)
    ]
    if explain:
        one = np.array([item], np.int32)
        whys = (reasons(snapshot, scorer, histories.one(person), one)[0] for person in people)
        return [replace(result, because=why) for result, why in zip(found, whys, strict=True)]
    return found


def users(snapshot: Snapshot, history: Histories, request: Request, explain: bool) -> list[Result]:
    if not len(history.items):
        return []
    people, data = snapshot.engine.people, snapshot.data
    _, numbers, scores = people.nearest(history, max(1, request.stop), request.allowed)
    span, labels = slice(request.offset, request.stop), data.users.labels
    found, names = numbers.tolist()[span], repeat("user-knn")
    results = list(map(Result, [labels[number] for number in found], scores.tolist()[span], names))
    if explain:
        whys = (shared(snapshot, history, data.preferences.histories.one(n)) for n in found)
        return [replace(result, because=why) for result, why in zip(results, whys, strict=True)]
    return results


def shared(snapshot: Snapshot, mine: Histories, theirs: Histories) -> tuple[Reason, ...]:
    """The items on which two people are compared."""
    a, b = map(snapshot.engine.people.vectors, (mine, theirs))
    common, in_a, in_b = np.intersect1d(a.columns, b.columns, True, return_indices=True)
    return snapshot.reasons([Contributions("item", common, a.values[in_a] * b.values[in_b])])


def ratings(snapshot: Snapshot, histories: Histories, rows: Array, numbers: Array) -> Array:
    """Predictions, kept within the ratings that people gave."""
    predictor, lowest, highest = snapshot.rating
    return predictor.predict(histories, rows, numbers).clip(lowest, highest)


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
