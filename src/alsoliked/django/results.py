"""Ranked lists of model instances, each with its `recommendation`."""

from collections.abc import Callable
from typing import TYPE_CHECKING

from alsoliked.django.backends import get_backend
from alsoliked.django.querysets import Candidates, Instance, check_page
from alsoliked.django.reasons import Reasons, Recommendation

if TYPE_CHECKING:
    from alsoliked.ranking.results import Result

Ask = Callable[..., "list[Result]"]
"""Takes a `Section`, a length, and `only` or `explain` as the engine does."""


def ranked(
    rows: Candidates[Instance],
    ask: Ask,
    n: int,
    offset: int,
    *,
    person: str | None = None,
    has_causes: bool = True,
) -> list[Instance]:
    from alsoliked.django.recommender import Section

    check_page(offset, n)
    backend, results = get_backend(), {}
    items, users = rows.registration.prefix, backend.conf.users.prefix
    section: Section = backend.use(lambda store: Section(store, items, users, person))

    def rank(length: int, only: list[str] | None = None) -> list[str]:
        found = ask(section, length) if only is None else ask(section, length, only=only)
        latest = {str(result.id): result for result in found}
        results.update(latest)
        return list(latest)

    def explain(keys: list[str]) -> "list[Result]":
        found = ask(section, len(keys), only=keys, explain=True)
        return list(map(section.without_dislikes, found))

    page = rows.page(rank, offset, offset + n, best_of=rank)
    shown = [results[key] for key in page]
    reasons = Reasons(
        shown, explain if has_causes else None, rows.registration is backend.conf.users
    )
    attribute = backend.conf.attribute
    for (key, row), result in zip(page.items(), shown, strict=True):
        setattr(row, attribute, Recommendation(key, result.score, result.source, reasons))
    return list(page.values())
