"""Questions about objects, which are the same for everyone."""

from collections.abc import Iterable
from functools import partial
from typing import TYPE_CHECKING, Any, Literal

from django.db.models import Model

from alsoliked.django.asynchronous import asynchronous
from alsoliked.django.backends import get_backend
from alsoliked.django.conf import conf
from alsoliked.django.querysets import Among, Candidates, Instance
from alsoliked.django.registry import Registration
from alsoliked.django.results import ranked
from alsoliked.errors import InputError

if TYPE_CHECKING:
    from alsoliked.django.recommender import Section
    from alsoliked.live.db.queries import VoteCounts
    from alsoliked.ranking.results import Result


def similar(
    objects: Model | Iterable[Model],
    among: "Among[Any] | None" = None,
    n: int = 10,
    *,
    offset: int = 0,
    by: Literal["user", "basket"] = "user",
    fallback: bool = False,
) -> list[Any]:
    """What people who liked an object, or several, also liked. By default of the same model.

    `by="basket"` is "bought together". With `fallback`, popular objects fill a short list.
    """
    is_several = isinstance(objects, Iterable) and not isinstance(objects, Model | str)
    seeds: list[Any] = list(objects) if is_several else [objects]  # type: ignore[arg-type]
    registry = conf().registry
    keys = [registry.key(seed) for seed in seeds]
    if among is None:
        if not seeds:
            return []
        models = {seed.__class__ for seed in seeds}
        if len(models) > 1:
            raise InputError("These objects are of several models. Say which to list: among=Book.")
        (among,) = models

    def ask(section: "Section", length: int, **options: Any) -> "list[Result]":
        return section.similar_items(keys, length, by=by, fallback=fallback, **options)

    return ranked(Candidates(among, registry.of), ask, n, offset)


def top(
    among: "Among[Instance]", n: int = 10, *, offset: int = 0, fallback: bool = True
) -> list[Instance]:
    """The best liked by share of votes, so that 9 of 10 beats 1 of 1. Then the most popular."""

    def ask(section: "Section", length: int, only: list[str] | None = None) -> "list[Result]":
        return section.top_rated(length, fallback=fallback, only=only)

    return ranked(Candidates(among, conf().registry.of), ask, n, offset, has_causes=False)


def popular(
    among: "Among[Instance]", n: int = 10, *, offset: int = 0, days: float | None = None
) -> list[Instance]:
    """What the most people liked, bought or played: ever, or in the `days` up to the last event."""

    def ask(section: "Section", length: int, **options: Any) -> "list[Result]":
        return section.popular(length, days=days, **options)

    return ranked(Candidates(among, conf().registry.of), ask, n, offset, has_causes=False)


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

    return user_candidates(among).page_of(newest, offset, n)


def user_candidates(among: "Among[Any] | None") -> Candidates[Any]:
    users = conf().users
    return Candidates(users.model if among is None else among, partial(_as_users, users))


def _as_users(users: Registration, model: type[Model]) -> Registration:
    if not issubclass(model, users.model):
        raise InputError(f"Give a queryset of {users.model._meta.label}, not {model._meta.label}.")
    return users


asimilar = asynchronous(similar)
atop = asynchronous(top)
apopular = asynchronous(popular)
acounts = asynchronous(counts)
aliked_by = asynchronous(liked_by)
adisliked_by = asynchronous(disliked_by)
