"""Any of the store's questions, asked and answered in model instances."""

import functools
from collections.abc import Iterable, Sequence
from typing import TYPE_CHECKING, Any

from django.db.models import Model

from alsoliked.django.backends import get_backend
from alsoliked.django.conf import conf
from alsoliked.django.identity import identify
from alsoliked.django.querysets import Among, Candidates, Instance, check_page
from alsoliked.django.reasons import Reasons, Recommendation
from alsoliked.errors import InputError, suggestion

if TYPE_CHECKING:
    from alsoliked.django.recommender import ScopedRecommender
    from alsoliked.ranking.results import Result

_NOT_OPTIONS = {
    "only": "Filter the queryset instead.",
    "explain": "Each object has its reason in its recommendation.",
}


def ask(
    question: str, candidates: Candidates[Instance], n: int, offset: int, **options: Any
) -> list[Instance]:
    """`options` are the question's own, with instances, or a request, in the place of ids."""
    check_page(offset, n)
    backend, registration = get_backend(), candidates.registration
    is_of_users = registration is backend.conf.users
    replace_with_ids(question, options, is_of_users)
    recommender = backend.use(
        lambda store: _scoped_recommender()(store, registration.prefix, options.get("user"))
    )
    method = getattr(recommender, question)
    results: dict[str, Result] = {}
    fallbacks: set[str] = set()

    def rank(length: int, only: list[str] | None = None, dropped: Sequence[str] = ()) -> list[str]:
        narrowed = options if only is None else {**options, "only": only}
        if dropped:
            narrowed = {**narrowed, "exclude": [*(options.get("exclude") or ()), *dropped]}
        found = method(n=length, **narrowed)
        latest = {result.id: result for result in found}
        results.update(latest)
        fallbacks.update(getattr(found, "fallbacks", ()))
        return list(latest)

    def explain(keys: list[str]) -> "list[Result]":
        found = method(n=len(keys), only=keys, explain=True, **options)
        return list(map(recommender.without_dislikes, found))

    is_shelf = question == "shelf"
    has_rules = is_shelf or options.get("diversity") or options.get("category") is not None
    if candidates.is_filtered and (has_rules or recommender.snapshot().variants is not None):
        page = candidates.page_under_rules(rank, offset, offset + n)
    else:
        page = candidates.page(rank, offset, offset + n, best_of=rank)
    shown = [results[key] for key in page]
    reasons, attribute = Reasons(shown, explain, is_of_users, is_shelf), backend.conf.attribute
    for (key, instance), result in zip(page.items(), shown, strict=True):
        setattr(instance, attribute, Recommendation(result, reasons, key in fallbacks))
    return list(page.values())


def ask_for(
    who: Any, question: str, among: "Among[Instance]", n: int, offset: int, options: dict[str, Any]
) -> list[Instance]:
    """Any declared question that lists items, for this person if it takes one."""
    from alsoliked.ranking.shelves.questions import shelf_questions

    if question not in (known := shelf_questions()):
        raise InputError(f"Unknown question {question!r:.100}. {suggestion(question, known)}")
    person = {"user": who} if "user" in _id_parameters(question) else {}
    return ask(question, Candidates(among), n, offset, **person, **options)


@functools.cache
def _scoped_recommender() -> "type[ScopedRecommender]":
    """Imported at the first question, since it loads the engine."""
    from alsoliked.django.recommender import ScopedRecommender

    return ScopedRecommender


@functools.cache
def _id_parameters(question: str) -> dict[str, str]:
    """Those that name an `item`, a `user`, or whichever is `listed`."""
    from alsoliked.ranking.parameters import parameters_of
    from alsoliked.ranking.questions import QUESTIONS

    declared = QUESTIONS.get(question)
    method = declared.method if declared else getattr(_scoped_recommender(), question)
    return {one.name: one.about.ids for one in parameters_of(method) if one.about.ids}


def replace_with_ids(question: str, options: dict[str, Any], is_of_users: bool = False) -> None:
    named = _id_parameters(question)
    for name, value in options.items():
        if name in _NOT_OPTIONS:
            raise InputError(f"There is no option {name} in Django. {_NOT_OPTIONS[name]}")
        if value is None or name not in named:
            continue
        if named[name] == "user":
            options[name] = identify(value).key
        elif named[name] == "listed" and is_of_users:
            options[name] = [identify(user).key for user in as_list(value)]
        else:
            options[name] = list(map(conf().registry.key, as_list(value)))


def as_list(objects: Any) -> list[Any]:
    is_several = not isinstance(objects, Model | str) and isinstance(objects, Iterable)
    return list(objects) if is_several else [objects]
