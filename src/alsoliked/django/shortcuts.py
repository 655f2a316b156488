"""Questions about objects, which are the same for everyone."""

from collections.abc import Iterable
from typing import TYPE_CHECKING, Any, Literal

from django.db.models import Model

from alsoliked.django.asynchronous import asynchronous
from alsoliked.django.backends import get_backend
from alsoliked.django.conf import conf
from alsoliked.django.querysets import Among, Candidates, Instance
from alsoliked.django.results import as_list, ask
from alsoliked.django.writes import Write
from alsoliked.errors import InputError

if TYPE_CHECKING:
    from alsoliked.live.db.queries import VoteCounts


def similar(
    objects: Model | Iterable[Model],
    among: "Among[Any] | None" = None,
    n: int = 10,
    *,
    offset: int = 0,
    **options: Any,
) -> list[Any]:
    """What people who liked an object, or several, also liked. By default of the same model.

    `options` are those of `similar_items`: `by="basket"` is "bought together".
    """
    seeds = as_list(objects)
    if among is None:
        if not seeds:
            return []
        conf().registry.key(seeds[0])
        among, *others = {seed.__class__ for seed in seeds}
        if others:
            raise InputError("These objects are of several models. Say which to list: among=Book.")
    return ask("similar_items", Candidates(among), n, offset, items=seeds, **options)


def top(
    among: "Among[Instance]", n: int = 10, *, offset: int = 0, fallback: bool = True, **options: Any
) -> list[Instance]:
    """By share of likes, so that 9 of 10 beats 1 of 1. Then trending or popular objects."""
    return ask("top_rated", Candidates(among), n, offset, fallback=fallback, **options)


def popular(
    among: "Among[Instance]", n: int = 10, *, offset: int = 0, **options: Any
) -> list[Instance]:
    """What the most people liked, bought or played: ever, or in the `days` up to the last event."""
    return ask("popular", Candidates(among), n, offset, **options)


def trending(
    among: "Among[Instance]", n: int = 10, *, offset: int = 0, **options: Any
) -> list[Instance]:
    """What the most people have liked, bought or played lately."""
    return ask("trending", Candidates(among), n, offset, **options)


def set_item(instance: Model, **changes: Any) -> bool | None:
    """Give an object `fields` for `where`, a `group`, `categories` and so on, as a store takes."""
    from alsoliked.live.events.items import checked_edit

    item, checked = checked_edit(conf().registry.key(instance), changes)
    return get_backend().write(Write.with_fields("set_item", item=item, **checked))


def audience(
    instance: Model, among: "Among[Any] | None" = None, n: int = 10, *, offset: int = 0
) -> list[Any]:
    """The users most likely to want an object, among those who do not have it."""
    key = conf().registry.key(instance)

    def best(count: int | None) -> list[str]:
        return [
            str(one.id) for one in get_backend().use(lambda store: store.audience(key, count or n))
        ]

    return Candidates.of_users(among).page_of(best, offset, n)


def counts(instance: Model) -> "VoteCounts":
    """How many people, guests included, like an object and dislike it: `.likes`, `.dislikes`."""
    key = conf().registry.key(instance)
    return get_backend().use(lambda store: store.vote_counts(key))


def liked_by(
    instance: Model, among: "Among[Any] | None" = None, n: int | None = None, *, offset: int = 0
) -> list[Any]:
    """The users who like an object, newest first."""
    return _marked_by("like", instance, among, n, offset)


def disliked_by(
    instance: Model, among: "Among[Any] | None" = None, n: int | None = None, *, offset: int = 0
) -> list[Any]:
    return _marked_by("dislike", instance, among, n, offset)


def _marked_by(
    mark: Literal["like", "dislike"],
    instance: Model,
    among: "Among[Any] | None",
    n: int | None,
    offset: int,
) -> list[Any]:
    key = conf().registry.key(instance)

    def newest(count: int | None) -> list[str]:
        return get_backend().use(lambda store: store.marked_by(key, mark, count))

    return Candidates.of_users(among).page_of(newest, offset, n)


asimilar = asynchronous(similar)
atop = asynchronous(top)
apopular = asynchronous(popular)
atrending = asynchronous(trending)
aset_item = asynchronous(set_item)
aaudience = asynchronous(audience)
acounts = asynchronous(counts)
aliked_by = asynchronous(liked_by)
adisliked_by = asynchronous(disliked_by)
