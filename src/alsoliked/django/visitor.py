"""One user or guest: what they did, and what they might like."""

from collections.abc import Iterable, Mapping
from typing import TYPE_CHECKING, Any

from django.db.models import Model

from alsoliked.django.actions import Actions
from alsoliked.django.asynchronous import asynchronous
from alsoliked.django.backends import get_backend
from alsoliked.django.conf import conf
from alsoliked.django.identity import identify
from alsoliked.django.querysets import Among, Candidates, Instance, page_of_mixed
from alsoliked.django.results import ask, ask_for
from alsoliked.django.shelves import Page, filled, ranked

if TYPE_CHECKING:
    from alsoliked.live.events.marks import Mark


def taste(who: Any) -> "Visitor":
    """A user, or whoever made a request, be that a guest."""
    # A request's user is left alone until it is needed: an async view may not load it.
    if issubclass(type(who), Model | str | int | None):
        identify(who)
    return Visitor(who)


class Visitor(Actions):
    """`among` is a model, a manager or a queryset. Async versions start with `a`."""

    def recommended(
        self,
        among: "Among[Instance]",
        n: int = 10,
        *,
        offset: int = 0,
        cart: Model | Iterable[Model] | None = None,
        **options: Any,
    ) -> list[Instance]:
        """The best objects for this person, and for what is in their `cart`.

        `options` are those of `recommend`, such as `fallback` and `include_seen`.
        """
        if cart is not None:
            options["items"] = cart
        return ask("recommend", Candidates(among), n, offset, user=self._who, **options)

    def up_next(
        self, among: "Among[Instance]", n: int = 10, *, offset: int = 0, **options: Any
    ) -> list[Instance]:
        """The next step after this person's latest ones, and then any `items` in their order."""
        return self.ask("up_next", among, n, offset=offset, **options)

    def buy_again(
        self, among: "Among[Instance]", n: int = 10, *, offset: int = 0, **options: Any
    ) -> list[Instance]:
        """What this person has had, by how due it is."""
        return self.ask("buy_again", among, n, offset=offset, **options)

    def history(
        self, among: "Among[Instance]", n: int = 10, *, offset: int = 0, **options: Any
    ) -> list[Instance]:
        """What this person has met, newest first. With `types="view"` it is "recently viewed"."""
        return self.ask("history", among, n, offset=offset, **options)

    def ask(
        self,
        question: str,
        among: "Among[Instance]",
        n: int = 10,
        *,
        offset: int = 0,
        **options: Any,
    ) -> list[Instance]:
        """Any of the library's questions that list items, by its name and with its options."""
        return ask_for(self._who, question, among, n, offset, options)

    def shelf(
        self,
        name: str,
        among: "Among[Instance]",
        n: int | None = None,
        *,
        offset: int = 0,
        **options: Any,
    ) -> Page[Instance]:
        """A shelf's objects for this person. `items` are the objects that the page is about."""
        return filled(self._who, {name: among}, n, offset, options)[name]

    def shelves(
        self, among: "Mapping[str, Among[Any]]", n: int | None = None, **options: Any
    ) -> dict[str, Page[Any]]:
        """Several shelves, as `{"similar": Book, "home": Book}`, with no object twice."""
        return filled(self._who, among, n, 0, options)

    def rank(self, objects: Iterable[Instance], **options: Any) -> list[Instance]:
        """These objects in this person's order, but for the unavailable, hidden and disliked."""
        return ranked(self._who, objects, options)

    def similar_users(
        self, among: "Among[Any] | None" = None, n: int = 10, *, offset: int = 0, **options: Any
    ) -> list[Any]:
        """The users who share a `like` with this person, or several other objects. No guests."""
        return ask(
            "similar_users", Candidates.of_users(among), n, offset, user=self._who, **options
        )

    def likes(
        self, among: "Among[Any] | None" = None, n: int | None = None, *, offset: int = 0
    ) -> list[Any]:
        """Newest first, and by default of every model."""
        return self._marked("like", among, n, offset)

    def dislikes(
        self, among: "Among[Any] | None" = None, n: int | None = None, *, offset: int = 0
    ) -> list[Any]:
        return self._marked("dislike", among, n, offset)

    def hidden(
        self, among: "Among[Any] | None" = None, n: int | None = None, *, offset: int = 0
    ) -> list[Any]:
        return self._marked("hide", among, n, offset)

    def bookmarks(
        self, among: "Among[Any] | None" = None, n: int | None = None, *, offset: int = 0
    ) -> list[Any]:
        return self._marked("bookmark", among, n, offset)

    def likes_in_common_with(self, other: Any, among: "Among[Any] | None" = None) -> list[Any]:
        return self._in_common("like", other, among)

    def dislikes_in_common_with(self, other: Any, among: "Among[Any] | None" = None) -> list[Any]:
        return self._in_common("dislike", other, among)

    def hidden_in_common_with(self, other: Any, among: "Among[Any] | None" = None) -> list[Any]:
        return self._in_common("hide", other, among)

    def bookmarks_in_common_with(self, other: Any, among: "Among[Any] | None" = None) -> list[Any]:
        return self._in_common("bookmark", other, among)

    def has_liked(self, instance: Model) -> bool:
        return self._has("like", instance)

    def has_disliked(self, instance: Model) -> bool:
        return self._has("dislike", instance)

    def has_hidden(self, instance: Model) -> bool:
        return self._has("hide", instance)

    def has_bookmarked(self, instance: Model) -> bool:
        return self._has("bookmark", instance)

    def rating(self, instance: Model) -> float | None:
        """The latest that this person gave; None if they gave none."""
        pair = identify(self._who).key, conf().registry.key(instance)
        return get_backend().use(lambda store: store.rating(*pair))

    def fields(self) -> dict[str, Any]:
        """What `set_fields` has said of this person."""
        person = identify(self._who).key
        return dict(get_backend().use(lambda store: store.user_fields(person)))

    def _has(self, mark: "Mark", instance: Model) -> bool:
        pair = identify(self._who).key, conf().registry.key(instance)
        return get_backend().use(lambda store: store.has_mark(*pair, mark))

    def _marked(
        self, mark: "Mark", among: "Among[Any] | None", n: int | None, offset: int
    ) -> list[Any]:
        person = identify(self._who).key
        keys = get_backend().use(lambda store: store.marked(person, mark))
        return _objects(keys, among, offset, n)

    def _in_common(self, mark: "Mark", other: Any, among: "Among[Any] | None") -> list[Any]:
        pair = identify(self._who).key, identify(other).key
        keys = get_backend().use(lambda store: store.marked_in_common(*pair, mark))
        return _objects(keys, among, 0, None)

    arecommended, asimilar_users = asynchronous(recommended), asynchronous(similar_users)
    aup_next, abuy_again = asynchronous(up_next), asynchronous(buy_again)
    ahistory, aask = asynchronous(history), asynchronous(ask)
    ashelf, ashelves, arank = asynchronous(shelf), asynchronous(shelves), asynchronous(rank)
    alikes, adislikes = asynchronous(likes), asynchronous(dislikes)
    ahidden, abookmarks = asynchronous(hidden), asynchronous(bookmarks)
    alikes_in_common_with = asynchronous(likes_in_common_with)
    adislikes_in_common_with = asynchronous(dislikes_in_common_with)
    ahidden_in_common_with = asynchronous(hidden_in_common_with)
    abookmarks_in_common_with = asynchronous(bookmarks_in_common_with)
    ahas_liked, ahas_disliked = asynchronous(has_liked), asynchronous(has_disliked)
    ahas_hidden, ahas_bookmarked = asynchronous(has_hidden), asynchronous(has_bookmarked)
    arating, afields = asynchronous(rating), asynchronous(fields)


def _objects(keys: list[str], among: "Among[Any] | None", offset: int, n: int | None) -> list[Any]:
    if among is None:
        return page_of_mixed(keys, offset, n)
    return Candidates(among).page_of(lambda _: keys, offset, n)
