"""The read methods, shared by a fitted model, a loaded one and the live store."""

import os
from collections.abc import Iterable
from itertools import compress
from typing import TYPE_CHECKING, Any, Unpack

import numpy as np

from alsoliked.data.histories import Histories
from alsoliked.data.ids import Id, clean_id
from alsoliked.errors import InputError, UnknownIdError
from alsoliked.files.options import ReadOptions
from alsoliked.kernels.arrays import Array
from alsoliked.kernels.weighing import BLOCKED, SEEN
from alsoliked.models.item_table import ItemTable
from alsoliked.models.scorer import Contributions, Scorer
from alsoliked.models.settings import Model
from alsoliked.notices import notice
from alsoliked.ranking import answers
from alsoliked.ranking.parameters import By, Filters, Some, UserFilters
from alsoliked.ranking.questions import Questions
from alsoliked.ranking.results import Reason, Result
from alsoliked.ranking.snapshot import NOBODY, Snapshot
from alsoliked.ranking.stages.listing import Listing
from alsoliked.ranking.stages.pipeline import Query, page, pages
from alsoliked.ranking.stages.request import for_items, for_users, several

if TYPE_CHECKING:
    import polars as pl


class Recommender(Questions):
    """Answers "for you", "also liked" and "people to follow". Safe to share among threads.

    Lists of items take the filters `exclude`, `only`, `category`, `max_per_group` and `offset`.
    Lists of people take `exclude`, `only` and `offset`.
    """

    # Whether an unknown item or category is a mistake. In a live store it may just be new.
    _strict = True

    def __init__(self, snapshot: Snapshot) -> None:
        self._snapshot = snapshot

    def snapshot(self) -> Snapshot:
        return self._snapshot

    def snapshot_for(self, user: Id) -> tuple[Snapshot, Histories]:
        return self._snapshot, self._snapshot.history(user)

    def __repr__(self) -> str:
        data = self.snapshot().data
        sizes = f"{len(data.users):,} users, {len(data.items):,} items"
        return f"<{type(self).__name__} {self.model.name}: {sizes}>"

    @property
    def model(self) -> Model:
        return self.snapshot().engine.model

    @property
    def users(self) -> list[Id]:
        snapshot = self.snapshot()
        labels, nameable = snapshot.data.users.labels, snapshot.nameable
        return list(labels) if nameable is None else list(compress(labels, nameable))

    @property
    def items(self) -> list[Id]:
        return list(self.snapshot().data.items.labels)

    def explain(self, user: Id | None, item: Id, *, items: Some | None = None) -> list[Reason]:
        """The parts that add up to the item's score for a user or a cart, strongest first."""
        snapshot, history = self._asker(user, items)
        known = self._known(snapshot, [item])
        reasons = answers.reasons(snapshot, snapshot.engine.scorer, history, known)
        return list(reasons[0]) if reasons else []

    def history(self, user: Id) -> list[Reason]:
        """Each item that the user has met, scored by their preference for it, strongest first."""
        snapshot, history = self.snapshot_for(user)
        return list(snapshot.reasons([Contributions("item", history.items, history.preferences)]))

    def shared_items(self, user: Id, other: Id) -> list[Reason]:
        """The items that two people have in common, with the product of their values for each."""
        (snapshot, mine), (later, theirs) = self.snapshot_for(user), self.snapshot_for(other)
        if later.data.items is not snapshot.data.items:
            return self.shared_items(user, other)
        return list(answers.shared(snapshot, mine, theirs))

    def predict(self, user: Id, item: Id) -> float:
        """The rating that the user would give. A stranger gets what people in general would."""
        snapshot, history = self.snapshot_for(user)
        # The short way is for a known item, where none can have been deleted.
        if not self._strict or (number := snapshot.data.items.find(item)) < 0:
            number = next(iter(self._known(snapshot, [item])), -1)
        pair = np.array([0, number], np.int32)
        return float(answers.ratings(snapshot, history, pair[:1], pair[1:]).item())

    def predict_all(self, pairs: Any, **options: Any) -> "pl.DataFrame":
        """`user, item, rating` for each pair of a file, a frame or an iterable, in order.

        An unknown item gets the rating that the user gives in general, and is reported.
        `options` say how to read the pairs, as in `fit`.
        """
        from alsoliked.ranking.frames import predictions

        return predictions(self.snapshot(), pairs, ReadOptions(**options))

    def recommend_all(
        self,
        n: int = 10,
        *,
        fallback: bool = True,
        include_seen: bool = False,
        **filters: Unpack[Filters],
    ) -> "pl.DataFrame":
        """`user, item, rank, score, source` for every user."""
        from alsoliked.ranking.frames import frame

        snapshot = self.snapshot()
        data, scorer = snapshot.data, snapshot.engine.scorer
        query = self._query(snapshot, scorer, n, filters, fallback, include_seen)
        listing = pages(query, data.preferences.histories, data.rules.threads)
        return frame(
            listing.of_owners(snapshot.nameable),
            query.request.offset,
            ("user", data.users),
            ("item", data.items),
            (scorer.source, "popular"),
            snapshot.titles,
            data.rules.threads,
        )

    def similar_items_all(
        self, n: int = 10, *, by: By = "user", **filters: Unpack[Filters]
    ) -> "pl.DataFrame":
        """`item, similar, rank, score` for every item."""
        from alsoliked.ranking.frames import frame

        snapshot = self.snapshot()
        request, table = for_items(snapshot, n, filters, self._strict), self._table(snapshot, by)
        listing = Listing.empty()
        if table is not None:
            listing = page(lambda length: Listing(table.similar(length, request.allowed)), request)
        ids, threads = snapshot.data.items, snapshot.data.rules.threads
        columns = ("item", ids), ("similar", ids)
        return frame(listing, request.offset, *columns, None, snapshot.titles, threads)

    def similar_users_all(self, n: int = 10, **filters: Unpack[UserFilters]) -> "pl.DataFrame":
        """`user, similar, rank, score` for every user."""
        from alsoliked.ranking.frames import frame

        snapshot = self.snapshot()
        request, similarity = for_users(snapshot, n, filters), snapshot.engine.people.similarity
        listing = page(lambda length: Listing(similarity.table(length, request.allowed)), request)
        ids, threads = snapshot.data.users, snapshot.data.rules.threads
        listing = listing.of_owners(snapshot.nameable)
        return frame(listing, request.offset, ("user", ids), ("similar", ids), threads=threads)

    def find_item(self, text: Id, *, partly: bool = True) -> Id:
        """The item with this id, or this title, or (with `partly`) these words in its title."""
        return answers.item_named(self.snapshot(), text, self._strict, partly)

    def save(self, path: str | os.PathLike[str]) -> None:
        """Write everything needed to answer to one file, atomically."""
        from alsoliked.ranking.saving import save

        save(self.snapshot(), path)

    def _query(
        self,
        snapshot: Snapshot,
        scorer: Scorer,
        n: int,
        filters: Filters,
        fallback: bool,
        include_seen: bool,
    ) -> Query:
        request = for_items(snapshot, n, filters, self._strict)
        barred = BLOCKED if include_seen else BLOCKED | SEEN
        return Query(scorer, request, barred, snapshot.popularity if fallback else None)

    def _items(
        self,
        snapshot: Snapshot,
        scorer: Scorer,
        history: Histories | None,
        n: int,
        filters: Filters,
        explain: bool,
        fallback: bool = False,
        include_seen: bool = False,
    ) -> list[Result]:
        query = self._query(snapshot, scorer, n, filters, fallback, include_seen)
        return answers.items(snapshot, query, history or NOBODY, explain)

    def _people(
        self, snapshot: Snapshot, history: Histories, n: int, filters: UserFilters, explain: bool
    ) -> list[Result]:
        return answers.users(snapshot, history, for_users(snapshot, n, filters), explain)

    def _seeds(self, snapshot: Snapshot, items: Some) -> Histories:
        return snapshot.cart(self._known(snapshot, several(items)))

    def _asker(self, user: Id | None, cart: Some | None) -> tuple[Snapshot, Histories]:
        if user is None and cart is None:
            raise InputError("Give a user, or a cart as items=[...]. For neither, use popular().")
        snapshot, history = (self.snapshot(), NOBODY) if user is None else self.snapshot_for(user)
        if cart is None:
            return snapshot, history
        given = list(several(cart))
        numbers = snapshot.data.items.find_all(given)
        if self._strict and -1 in numbers.tolist():
            unknown = np.flatnonzero(numbers < 0).tolist()
            named = ", ".join(f'"{clean_id(given[place])}"' for place in unknown[:10])
            notice(f"Skipped what is not in the data, {len(unknown):,} of the cart: {named}.")
        items = snapshot.cart(numbers[numbers >= 0])
        return snapshot, items if history is NOBODY else history.with_cart(items)

    def _known(self, snapshot: Snapshot, items: Iterable[object]) -> Array:
        given = list(items)
        numbers = snapshot.data.items.find_all(given)
        if self._strict and -1 in numbers.tolist():
            raise UnknownIdError(f'Unknown item "{clean_id(given[numbers.argmin()])}".')
        return numbers[numbers >= 0]

    def _table(self, snapshot: Snapshot, by: By) -> ItemTable | None:
        if by not in ("user", "basket"):
            raise InputError(f'by must be "user" or "basket", not {by!r}.')
        table = snapshot.engine.similar_items if by == "user" else snapshot.engine.bought_together
        if table is None and self._strict:
            raise InputError(
                "The data has no baskets. Name the order column with basket_column "
                "(--basket-column), or pass baskets (--baskets) for one basket a line."
            )
        return table
