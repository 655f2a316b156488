"""Shelves and `rank`, in model instances."""

from collections.abc import Iterable, Mapping
from typing import TYPE_CHECKING, Any

from alsoliked.django.backends import get_backend
from alsoliked.django.conf import conf
from alsoliked.django.identity import identify
from alsoliked.django.querysets import Among, Candidates, Instance
from alsoliked.django.reasons import Reasons, Recommendation
from alsoliked.django.results import as_list, ask

if TYPE_CHECKING:
    from alsoliked.ranking.results import Result


class Page(list[Instance]):
    """A shelf's objects."""

    def __init__(self, objects: Iterable[Instance], name: str, title: str | None) -> None:
        super().__init__(objects)
        self.name, self.title = name, title


def filled(
    who: Any, among: "Mapping[str, Among[Any]]", n: int | None, offset: int, options: dict[str, Any]
) -> dict[str, Page[Any]]:
    """Each shelf has its own queryset, so each is asked in turn, without what came before."""
    settings, pages = get_backend().use(lambda store: store.shelf_settings()), {}
    shown = as_list(options.pop("exclude", None) or [])
    for name, objects in among.items():
        shelf = settings.get(name)
        length = n if n is not None else shelf.n if shelf else 1
        own = {"name": name, "user": who, "exclude": shown, **options}
        found = ask("shelf", Candidates(objects), length, offset, **own)
        pages[name], shown = Page(found, name, shelf.title if shelf else None), shown + found
    return pages


def ranked(who: Any, objects: Iterable[Instance], options: dict[str, Any]) -> list[Instance]:
    by_key, user = {conf().registry.key(one): one for one in objects}, identify(who).key

    def rank(keys: list[str], explain: bool = True) -> "list[Result]":
        return get_backend().use(lambda store: store.rank(user, keys, explain=explain, **options))

    results = rank(list(by_key), explain=False)
    reasons = Reasons(results, rank, False)
    for result in results:
        recommendation = Recommendation(key := str(result.id), result.score, result.source, reasons)
        setattr(by_key[key], get_backend().conf.attribute, recommendation)
    return [by_key[str(result.id)] for result in results]
