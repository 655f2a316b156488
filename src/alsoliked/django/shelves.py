"""Shelves and `rank`, in model instances."""

from collections.abc import Iterable, Mapping
from typing import TYPE_CHECKING, Any

from alsoliked.django import compat
from alsoliked.django.backends import get_backend
from alsoliked.django.conf import conf
from alsoliked.django.identity import STRANGER, identify
from alsoliked.django.querysets import Among, Candidates, Instance
from alsoliked.django.reasons import Reasons, Recommendation
from alsoliked.django.results import as_list, ask, replace_with_ids

if TYPE_CHECKING:
    from alsoliked.live.store import Store
    from alsoliked.ranking import results
    from alsoliked.ranking.results import Result
    from alsoliked.ranking.shelves.shelving import NamedShelves


class Page(list[Instance]):
    """A shelf's objects. Give its `id` to `record` as `recommendation`."""

    def __init__(self, objects: Iterable[Instance], served: "results.Page") -> None:
        super().__init__(objects)
        self.name, self.title = served.name, served.title
        self.id, self.variant = served.id, served.variant


def filled(
    who: Any, among: "Mapping[str, Among[Any]]", n: int | None, offset: int, options: dict[str, Any]
) -> dict[str, Page[Any]]:
    """Each shelf has its own queryset, so each is asked in turn, without what came before."""
    from alsoliked.ranking.shelves.shelving import shelf_named

    backend, identity, found = get_backend(), identify(who), dict[str, list[Any]]()
    excluded = as_list(options.pop("exclude", None) or [])

    def fill(chosen: "NamedShelves") -> "list[results.Page]":
        for name, shelf in ((str(name), shelf) for name, shelf in chosen):
            shown = [*excluded, *(one for page in found.values() for one in page)]
            own = {"name": shelf, "user": who, "exclude": shown, **options}
            length = shelf.n if n is None else n
            found[name] = ask("shelf", Candidates(among[name]), length, offset, **own)
        return [_as_shown(found[str(name)], name, shelf.title) for name, shelf in chosen]

    def serve(store: "Store") -> "list[results.Page]":
        known, user = store.shelf_settings(), identity.key
        shelves: NamedShelves = [(name, shelf_named(name, known)) for name in among]
        is_new = user == STRANGER and identity.session is not None
        if is_new and any(len(store.shelf_forms(name)) > 1 for name in among):
            # To stay in one variant, a guest needs an id before they have done anything.
            user = identity.for_writing().key
        return store.served(shelves, None if user == STRANGER else user, fill)

    pages = dict(zip(among, backend.use(serve), strict=True))
    if compat.in_test_environment():
        # So that the counts are rolled back with the test.
        backend.get_store().flush()
    return {name: Page(found.get(name, ()), page) for name, page in pages.items()}


def _as_shown(objects: list[Any], name: str | None, title: str | None) -> "results.Page":
    """Only what passed the queryset counts as shown."""
    from alsoliked.ranking.results import Page, Result

    listed = {conf().registry.key(one): getattr(one, conf().attribute) for one in objects}
    page = Page((Result(key, one.score, one.source) for key, one in listed.items()), name, title)
    page.fallbacks = [key for key, one in listed.items() if one.is_fallback]
    return page


def ranked(who: Any, objects: Iterable[Instance], options: dict[str, Any]) -> list[Instance]:
    by_key, user = {conf().registry.key(one): one for one in objects}, identify(who).key
    backend = get_backend()
    replace_with_ids("rank", options)

    def explain(keys: list[str]) -> "list[Result]":
        from alsoliked.django.recommender import ScopedRecommender

        scoped = backend.use(lambda store: ScopedRecommender(store, "", user))
        return list(map(scoped.without_dislikes, scoped.rank(user, keys, explain=True)))

    results = backend.use(lambda store: store.rank(user, list(by_key), **options))
    reasons = Reasons(results, explain, False)
    for result in results:
        setattr(by_key[str(result.id)], backend.conf.attribute, Recommendation(result, reasons))
    return [by_key[str(result.id)] for result in results]
