"""The questions that have a list for an answer.

A method marked `@question` is the whole declaration: its command, its route and their
documentation are made from its signature. Nothing heavy is imported here, so `--help` is quick.
"""

from abc import ABC, abstractmethod
from collections.abc import Callable
from typing import TYPE_CHECKING, Any, Literal, NamedTuple, TypeVar, Unpack

from alsoliked.data.ids import Id
from alsoliked.ranking.parameters import (
    Asker,
    By,
    Cart,
    Count,
    Days,
    Explain,
    Fallback,
    Filters,
    IncludeSeen,
    Items,
    Parameter,
    Some,
    User,
    UserFilters,
    parameters_of,
)
from alsoliked.ranking.results import Result

if TYPE_CHECKING:
    from alsoliked.data.histories import Histories
    from alsoliked.models.item_table import ItemTable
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

    @property
    def name(self) -> str:
        return self.method.__name__

    @property
    def command(self) -> str:
        return self.name.replace("_", "-")

    @property
    def parameters(self) -> list[Parameter]:
        return parameters_of(self.method)


QUESTIONS: dict[str, Question] = {}


def question(**facts: Any) -> Callable[[Method], Method]:
    def declare(method: Method) -> Method:
        QUESTIONS[method.__name__] = Question(method, **facts)
        return method

    return declare


class Questions(ABC):
    @question(in_bulk=True, needs_model=True)
    def recommend(
        self,
        user: Asker = None,
        n: Count = 10,
        *,
        items: Cart = None,
        fallback: Fallback = True,
        include_seen: IncludeSeen = False,
        explain: Explain = False,
        **filters: Unpack[Filters],
    ) -> list[Result]:
        """The best items for a user, for a guest's cart, or for a user with a cart."""
        snapshot, history = self._asker(user, items)
        scorer = snapshot.engine.scorer
        return self._items(snapshot, scorer, history, n, filters, explain, fallback, include_seen)

    @question(in_bulk=True, singly=("explain", "fallback"))
    def similar_items(
        self,
        items: Items,
        n: Count = 10,
        *,
        by: By = "user",
        fallback: Fallback = False,
        explain: Explain = False,
        **filters: Unpack[Filters],
    ) -> list[Result]:
        """What those who liked an item, or several, also liked."""
        snapshot = self.snapshot()
        scorer = self._table(snapshot, by) or snapshot.nothing
        seeds = self._seeds(snapshot, items)
        return self._items(snapshot, scorer, seeds, n, filters, explain, fallback)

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

    @abstractmethod
    def snapshot(self) -> "Snapshot":
        """The state to answer from. It is for the package's own adapters, and may change."""

    @abstractmethod
    def snapshot_for(self, user: Id) -> "tuple[Snapshot, Histories]":
        """The state to answer from, and the user's history in its numbers."""

    @abstractmethod
    def _asker(self, user: Id | None, cart: Some | None) -> "tuple[Snapshot, Histories]":
        """The same for a user, a cart or both."""

    @abstractmethod
    def _seeds(self, snapshot: "Snapshot", items: Some) -> "Histories":
        """The items that a question is about, as a history."""

    @abstractmethod
    def _table(self, snapshot: "Snapshot", by: By) -> "ItemTable | None":
        """The table of similar items; None where a store has no baskets yet."""

    @abstractmethod
    def _items(
        self,
        snapshot: "Snapshot",
        scorer: "Scorer",
        history: "Histories | None",
        n: int,
        filters: Filters,
        explain: bool,
        fallback: bool = False,
        include_seen: bool = False,
    ) -> list[Result]:
        """Put a history through the pipeline."""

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
