"""The operations that questions are made of. `asking` and `timed` carry them out.

They stand apart so that a question can be declared without importing anything heavy.
"""

from abc import ABC, abstractmethod
from typing import TYPE_CHECKING

from alsoliked.data.ids import Id
from alsoliked.ranking.parameters import (
    By,
    Filters,
    Some,
    Types,
    UserFields,
    UserFilters,
)
from alsoliked.ranking.results import Result

if TYPE_CHECKING:
    from alsoliked.data.histories import Histories
    from alsoliked.models.item_table import ItemTable
    from alsoliked.models.popularity.scorer import Popularity
    from alsoliked.models.scorer import Scorer
    from alsoliked.ranking.snapshot import Snapshot


class Answering(ABC):
    @abstractmethod
    def snapshot(self) -> "Snapshot":
        """The state to answer from. It is for the package's own adapters, and may change."""

    @abstractmethod
    def snapshot_for(self, user: Id) -> "tuple[Snapshot, Histories]":
        """The state to answer from, and the user's history in its numbers."""

    @abstractmethod
    def timeline_for(self, user: Id) -> "tuple[Snapshot, Histories]":
        """The same, with the events behind the history. The state may hold no other items."""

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
