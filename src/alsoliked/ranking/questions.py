"""The questions that have a list for an answer.

A method marked `@question` is the whole declaration: its command, its route and their
documentation are made from its signature. Nothing heavy is imported here, so `--help` is quick.
"""

from collections.abc import Callable, Iterator
from typing import TYPE_CHECKING, Any, Literal, NamedTuple, TypeVar, Unpack

from alsoliked.ranking.answering import Answering
from alsoliked.ranking.parameters import (
    Asker,
    AtMost,
    By,
    Cart,
    Count,
    Days,
    Explain,
    Fallback,
    Filters,
    IncludeSeen,
    Item,
    Items,
    Parameter,
    Ranker,
    ToRank,
    Types,
    User,
    UserFields,
    UserFilters,
    Viewer,
    Visited,
    parameters_of,
)
from alsoliked.ranking.results import Result

if TYPE_CHECKING:
    from alsoliked.models.popularity.scorer import Popularity

Method = TypeVar("Method", bound=Callable[..., list[Result]])


class Question(NamedTuple):
    method: Callable[..., list[Result]]
    lists: Literal["item", "user"] = "item"
    in_bulk: bool = False
    """Whether a method of the same name, with `_all`, makes every such list."""
    singly: tuple[str, ...] = ("explain",)
    """The options that it lacks."""
    needs_model: bool = False
    """Whether the answer depends on the ranking model, which is then worth fitting."""
    is_private: bool = False
    """Whether any answer tells what people did, so that it needs the full key."""
    needs_subject: bool = True
    """Whether, if it takes a user or items, it must be given one of them."""

    @property
    def name(self) -> str:
        return self.method.__name__

    @property
    def command(self) -> str:
        return self.name.replace("_", "-")

    @property
    def fills_shelves(self) -> bool:
        return self.lists == "item" and self.name != "rank"

    @property
    def parameters(self) -> list[Parameter]:
        return parameters_of(self.method)


QUESTIONS: dict[str, Question] = {}


def question(**facts: Any) -> Callable[[Method], Method]:
    def declare(method: Method) -> Method:
        QUESTIONS[method.__name__] = Question(method, **facts)
        return method

    return declare


def _kept(items: Any) -> Any:
    """Items that can be gone through twice."""
    return items if items is None or not isinstance(items, Iterator) else list(items)


class Questions(Answering):
    @question(in_bulk=True, singly=("explain", "user_fields"), needs_model=True)
    def recommend(
        self,
        user: Asker = None,
        n: Count = 10,
        *,
        items: Cart = None,
        user_fields: UserFields = None,
        fallback: Fallback = True,
        include_seen: IncludeSeen = False,
        explain: Explain = False,
        **filters: Unpack[Filters],
    ) -> list[Result]:
        """The best items for a user, for a guest's cart, or for a user with a cart."""
        snapshot, history = self._asker(user, items := _kept(items), user_fields is not None)
        filler: bool | Popularity = fallback
        if fallback and (user_fields or not len(history.items)):
            filler = self._people_like(snapshot, user, user_fields)
        scorer = snapshot.engine.scorer
        return self._items(
            snapshot, scorer, history, n, filters, explain, filler, include_seen, about=items
        )

    @question(in_bulk=True, needs_model=True)
    def up_next(
        self,
        user: Asker = None,
        n: Count = 10,
        *,
        items: Visited = None,
        fallback: Fallback = True,
        include_seen: IncludeSeen = False,
        explain: Explain = False,
        **filters: Unpack[Filters],
    ) -> list[Result]:
        """The next step after a user's latest ones, or after a visit's items."""
        snapshot, history = self._asker(user, items := _kept(items), in_order=True)
        scorer = self._up_next(snapshot)
        return self._items(
            snapshot, scorer, history, n, filters, explain, fallback, include_seen, about=items
        )

    @question(in_bulk=True, is_private=True)
    def buy_again(
        self, user: User, n: Count = 10, *, explain: Explain = False, **filters: Unpack[Filters]
    ) -> list[Result]:
        """What a user has had, by how due it is."""
        snapshot, history = self.timeline_for(user)
        scorer = self._buy_again(snapshot)
        return self._items(snapshot, scorer, history, n, filters, explain, include_seen=True)

    @question(is_private=True)
    def history(
        self,
        user: User,
        n: Count = 10,
        *,
        types: Types = None,
        explain: Explain = False,
        **filters: Unpack[Filters],
    ) -> list[Result]:
        """The items that a user has met, newest first."""
        snapshot, scorer, history = self._recent(user, types)
        return self._items(snapshot, scorer, history, n, filters, explain, include_seen=True)

    @question(in_bulk=True, singly=("explain", "fallback", "user"))
    def similar_items(
        self,
        items: Items,
        n: Count = 10,
        *,
        user: Viewer = None,
        by: By = "user",
        fallback: Fallback = False,
        explain: Explain = False,
        **filters: Unpack[Filters],
    ) -> list[Result]:
        """What those who liked an item, or several, also liked."""
        snapshot, viewer = (self.snapshot(), None) if user is None else self.snapshot_for(user)
        scorer = self._table(snapshot, by) or snapshot.nothing
        seeds = self._seeds(snapshot, items := _kept(items))
        return self._items(
            snapshot, scorer, seeds, n, filters, explain, fallback, about=items, viewer=viewer
        )

    @question(lists="user", in_bulk=True)
    def similar_users(
        self, user: User, n: Count = 10, *, explain: Explain = False, **filters: Unpack[UserFilters]
    ) -> list[Result]:
        """The people nearest to a user. The reasons are their shared items."""
        return self._people(*self.snapshot_for(user), n, filters, explain)

    @question()
    def popular(
        self,
        n: Count = 10,
        *,
        days: Days = None,
        explain: Explain = False,
        **filters: Unpack[Filters],
    ) -> list[Result]:
        """The items that the most people like."""
        snapshot = self.snapshot()
        scorer = snapshot.popularity if days is None else snapshot.popularity_within(days)
        return self._items(snapshot, scorer, None, n, filters, explain)

    @question()
    def trending(
        self, n: Count = 10, *, explain: Explain = False, **filters: Unpack[Filters]
    ) -> list[Result]:
        """The items that the most people have liked lately."""
        snapshot = self.snapshot()
        return self._items(snapshot, self._trending(snapshot), None, n, filters, explain)

    @question(needs_model=True)
    def rank(
        self,
        user: Ranker,
        items: ToRank,
        n: AtMost = None,
        *,
        user_fields: UserFields = None,
        explain: Explain = False,
        **filters: Unpack[Filters],
    ) -> list[Result]:
        """These items in a person's order, but for the unavailable, the hidden and the disliked."""
        return self._in_order(user, items, n, user_fields, explain, filters)

    @question(lists="user", needs_model=True, is_private=True)
    def audience(
        self, item: Item, n: Count = 10, *, explain: Explain = False, **filters: Unpack[UserFilters]
    ) -> list[Result]:
        """The people most likely to want an item, among those who do not have it."""
        return self._audience(item, n, filters, explain)
