"""The read methods, shared by a fitted model, a loaded one and the live store."""

import os
from itertools import compress
from typing import TYPE_CHECKING, Any, Unpack, overload

from alsoliked.data.histories import Histories
from alsoliked.data.ids import Id
from alsoliked.files.options import ReadOptions
from alsoliked.models.scorer import Contributions
from alsoliked.models.settings import Model
from alsoliked.ranking import answers
from alsoliked.ranking.parameters import By, Filters, Some, UserFilters
from alsoliked.ranking.results import Reason, Result
from alsoliked.ranking.shelves.shelving import Shelving
from alsoliked.ranking.snapshot import Snapshot
from alsoliked.ranking.stages.listing import Listing
from alsoliked.ranking.stages.pipeline import Query, page, pages, placed_page
from alsoliked.ranking.stages.request import for_items, for_users

if TYPE_CHECKING:
    import polars as pl


class Recommender(Shelving):
    """Answers "for you", "also liked" and "people to follow". Safe to share among threads.

    Lists of items take the filters `exclude`, `only`, `category`, `where` and `offset`, the rules
    `diversity` and `max_per_group`, and `fields`. Lists of people take `exclude`, `only` and
    `offset`.
    """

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
        reasons = answers.reasons(
            snapshot, snapshot.engine.scorer, history, known, snapshot.fallback
        )
        return list(reasons[0]) if reasons else []

    @overload
    def history(self, user: Id) -> list[Reason]: ...

    @overload
    def history(self, user: Id, n: int | None = None, **options: Any) -> list[Result]: ...

    def history(self, user: Id, n: int | None = None, **options: Any) -> list[Any]:
        """Each item that the user has met, by their preference, strongest first.

        With `n`, `types` or a filter it is a list for a page instead: newest first, as in
        `history("ada", types=["view"], n=10)`.
        """
        if n is None and not options:
            return self._preferences_of(user)
        return super().history(user, 10 if n is None else n, **options)

    def _preferences_of(self, user: Id) -> list[Reason]:
        snapshot, history = self.snapshot_for(user)
        snapshot.check_has_people("a history")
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
        predictor, lowest, highest = snapshot.rating
        rating = predictor.predict_one(history, number)
        return lowest if rating < lowest else highest if rating > highest else rating

    def predict_all(self, pairs: Any, **options: Any) -> "pl.DataFrame":
        """`user, item, rating` for each pair of a file, a frame or an iterable, in order.

        An unknown item gets the rating that the user gives in general, and is reported.
        `options` say how to read the pairs, as in `fit`.
        """
        from alsoliked.ranking.frames import predictions

        return predictions(self._whole_snapshot(), pairs, ReadOptions(**options))

    def recommend_all(
        self,
        n: int = 10,
        *,
        fallback: bool = True,
        include_seen: bool = False,
        **filters: Unpack[Filters],
    ) -> "pl.DataFrame":
        """`user, item, rank, score, source` for every user."""
        snapshot = self._whole_snapshot()
        query = self._query(snapshot, snapshot.engine.scorer, n, filters, fallback, include_seen)
        return self._for_everyone(snapshot, query, snapshot.data.preferences.histories)

    def up_next_all(
        self,
        n: int = 10,
        *,
        fallback: bool = True,
        include_seen: bool = False,
        **filters: Unpack[Filters],
    ) -> "pl.DataFrame":
        """As `recommend_all`."""
        snapshot = self._whole_snapshot()
        query = self._query(snapshot, self._up_next(snapshot), n, filters, fallback, include_seen)
        return self._for_everyone(snapshot, query, snapshot.data.preferences.histories)

    def buy_again_all(self, n: int = 10, **filters: Unpack[Filters]) -> "pl.DataFrame":
        """As `recommend_all`."""
        snapshot = self._whole_snapshot()
        query = self._query(snapshot, self._buy_again(snapshot), n, filters, False, True)
        preferences = snapshot.data.preferences
        histories = preferences.histories._replace(timelines=preferences.timelines)
        return self._for_everyone(snapshot, query, histories)

    def _whole_snapshot(self) -> Snapshot:
        """One whose histories are up to date, for answers about everyone."""
        return self.snapshot()

    def _for_everyone(
        self, snapshot: Snapshot, query: Query, histories: Histories
    ) -> "pl.DataFrame":
        from alsoliked.ranking.frames import field_columns, frame

        snapshot.check_has_people("everyone's lists")
        data = snapshot.data
        return frame(
            pages(query, histories, data.rules.threads).of_owners(snapshot.nameable),
            query.request.offset,
            ("user", data.users),
            ("item", data.items),
            (query.scorer.source, (query.fallback or query.scorer).source),
            snapshot.titles,
            data.rules.threads,
            field_columns(snapshot.catalog, query.request.fields),
        )

    def similar_items_all(
        self, n: int = 10, *, by: By = "user", **filters: Unpack[Filters]
    ) -> "pl.DataFrame":
        """`item, similar, rank, score` for every item."""
        from alsoliked.ranking.frames import field_columns, frame

        snapshot = self.snapshot()
        request, table = for_items(snapshot, n, filters, self._strict), self._table(snapshot, by)
        listing = Listing.empty()
        if table is not None:
            listing = placed_page(lambda allowed, n: Listing(table.similar(n, allowed)), request)
        ids, threads = snapshot.data.items, snapshot.data.rules.threads
        columns = ("item", ids), ("similar", ids)
        fields = field_columns(snapshot.catalog, request.fields)
        return frame(listing, request.offset, *columns, None, snapshot.titles, threads, fields)

    def similar_users_all(self, n: int = 10, **filters: Unpack[UserFilters]) -> "pl.DataFrame":
        """`user, similar, rank, score` for every user."""
        from alsoliked.models.knn.shortlists import nearest_of_all
        from alsoliked.ranking.frames import frame

        snapshot = self._whole_snapshot()
        request, similarity = for_users(snapshot, n, filters), snapshot.engine.people.similarity
        listing = page(lambda n: Listing(nearest_of_all(similarity, n, request.allowed)), request)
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
