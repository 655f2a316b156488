"""The questions that have a list for an answer.

A method marked `@question` is the whole declaration: its command, its route and their
documentation are made from its signature. Nothing heavy is imported here, so `--help` is quick.
"""

from abc import ABC, abstractmethod
from collections.abc import Callable, Iterator
from typing import TYPE_CHECKING, Any, Literal, NamedTuple, TypeVar, Unpack

from alsoliked.data.ids import Id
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
    Some,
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
    from alsoliked.data.histories import Histories
    from alsoliked.models.item_table import ItemTable
    from alsoliked.models.popularity.scorer import Popularity
    from alsoliked.models.scorer import Scorer
    from alsoliked.ranking.snapshot import Snapshot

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


class Questions(ABC):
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

    @abstractmethod
    def snapshot(self) -> "Snapshot":
        """The state to answer from. It is for the package's own adapters, and may change."""

    @abstractmethod
    def snapshot_for(self, user: Id) -> "tuple[Snapshot, Histories]":
        """The state to answer from, and the user's history in its numbers."""

    @abstractmethod
    def timeline_for(self, user: Id) -> "tuple[Snapshot, Histories]":
        """The same, with the events behind the history."""

    @abstractmethod
    def _asker(
        self,
        user: Id | None,
        cart: Some | None,
        may_be_nobody: bool = False,
        in_order: bool = False,
    ) -> "tuple[Snapshot, Histories]":
        """The same for a user, a cart or both. A cart is one step, unless it is `in_order`."""

    @abstractmethod
    def _up_next(self, snapshot: "Snapshot") -> "Scorer":
        """This and the next three say what is missing where the data cannot answer."""

    @abstractmethod
    def _buy_again(self, snapshot: "Snapshot") -> "Scorer": ...

    @abstractmethod
    def _trending(self, snapshot: "Snapshot") -> "Scorer": ...

    @abstractmethod
    def _recent(self, user: Id, types: Types) -> "tuple[Snapshot, Scorer, Histories]": ...

    @abstractmethod
    def _people_like(
        self, snapshot: "Snapshot", user: Id | None, fields: UserFields
    ) -> "Popularity":
        """The fallback for a person with these fields, and with their own."""

    @abstractmethod
    def _seeds(self, snapshot: "Snapshot", items: Some) -> "Histories":
        """The items that a question is about, as a history."""

    @abstractmethod
    def _table(self, snapshot: "Snapshot", by: By) -> "ItemTable | None":
        """The table of similar items; None where a store has no baskets or no content yet."""

    @abstractmethod
    def _items(
        self,
        snapshot: "Snapshot",
        scorer: "Scorer",
        history: "Histories | None",
        n: int,
        filters: Filters,
        explain: bool,
        fallback: "bool | Popularity" = False,
        include_seen: bool = False,
        about: Some | None = None,
        viewer: "Histories | None" = None,
    ) -> list[Result]:
        """Put a history through the pipeline.

        `about` are the items that the question names. A `viewer` is who sees a list about them.
        """

    @abstractmethod
    def _in_order(
        self,
        user: Id | None,
        items: Some,
        n: int | None,
        user_fields: UserFields,
        explain: bool,
        filters: Filters,
    ) -> list[Result]:
        """Put given items through it."""

    @abstractmethod
    def _audience(self, item: Id, n: int, filters: UserFilters, explain: bool) -> list[Result]:
        """The people for whom an item scores most."""

    @abstractmethod
    def _people(
        self,
        snapshot: "Snapshot",
        history: "Histories",
        n: int,
        filters: UserFilters,
        explain: bool,
    ) -> list[Result]:
        """The people nearest to a history."""
