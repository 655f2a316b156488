"""From a question in the user's own ids to the pipeline, whatever holds the state."""

from collections.abc import Iterable
from functools import partial

import numpy as np
from msgspec.structs import replace

from alsoliked.data.fields import checked_fields
from alsoliked.data.histories import Histories
from alsoliked.data.ids import Id, clean_id
from alsoliked.errors import InputError, UnknownIdError
from alsoliked.kernels.arrays import Array
from alsoliked.kernels.weighing import BLOCKED, SEEN
from alsoliked.models.item_table import ItemTable
from alsoliked.models.popularity.scorer import Popularity
from alsoliked.models.scorer import Scorer
from alsoliked.notices import notice
from alsoliked.ranking import answers
from alsoliked.ranking.parameters import By, Filters, Some, UserFields, UserFilters
from alsoliked.ranking.results import Result
from alsoliked.ranking.snapshot import NOBODY, Snapshot
from alsoliked.ranking.stages.pipeline import Query
from alsoliked.ranking.stages.request import Request, at_least, for_items, for_users, several
from alsoliked.ranking.timed import TimedQuestions

# For each `by`, the engine's table and what to say where there is none.
_TABLES = {
    "user": ("similar_items", ""),
    "basket": (
        "bought_together",
        "The data has no baskets. Name the order column with basket_column "
        "(--basket-column), or pass baskets (--baskets) for one basket a line.",
    ),
    "content": (
        "alike_in_content",
        'by="content" needs a catalogue whose items share words, tags or categories. '
        "Pass catalog (--catalog FILE).",
    ),
}


class Asking(TimedQuestions):
    def _items(
        self,
        snapshot: Snapshot,
        scorer: Scorer,
        history: Histories | None,
        n: int,
        filters: Filters,
        explain: bool,
        fallback: bool | Popularity = False,
        include_seen: bool = False,
        about: Some | None = None,
        viewer: Histories | None = None,
    ) -> list[Result]:
        query = self._query(snapshot, scorer, n, filters, fallback, include_seen, about)
        if viewer is not None and len(viewer.items):
            request, skipped = query.request, viewer.items[viewer.flags & query.barred_flags > 0]
            if len(request.skipped):
                skipped = np.concatenate([skipped, request.skipped])
                skipped.sort()
            request = replace(request, skipped=skipped)
            taste = partial(snapshot.engine.similar_items.score, viewer, beyond=False)
            query = Query(scorer, request, query.barred_flags, query.fallback, taste)
        return self._answer(snapshot, query, history, explain)

    def _query(
        self,
        snapshot: Snapshot,
        scorer: Scorer,
        n: int,
        filters: Filters,
        fallback: bool | Popularity,
        include_seen: bool,
        about: Some | None = None,
    ) -> Query:
        request = for_items(snapshot, n, filters, self._strict, about)
        return query_of(snapshot, scorer, request, fallback, include_seen)

    def _answer(
        self, snapshot: Snapshot, query: Query, history: Histories | None, explain: bool
    ) -> list[Result]:
        return answers.items(snapshot, query, history or NOBODY, explain)

    def _people_like(self, snapshot: Snapshot, user: Id | None, fields: UserFields) -> Popularity:
        profiles, given = snapshot.profiles, checked_fields(fields or {})
        segments = profiles.segments(snapshot.data)
        if segments.names and user is not None:
            given = profiles.of(user) | given
        return segments.list_for(snapshot.fallback, given, self._strict)

    def _in_order(
        self,
        user: Id | None,
        items: Some,
        n: int | None,
        user_fields: UserFields,
        explain: bool,
        filters: Filters,
    ) -> list[Result]:
        snapshot, history = self._asker(user, None, may_be_nobody=True)
        given, ids = several(items), snapshot.data.items
        numbers = dict.fromkeys(found := ids.find_list(given))
        unknown = []
        if numbers.pop(-1, True) is None:
            named = {clean_id(item): item for item, n in zip(given, found, strict=True) if n < 0}
            unknown = [named[text] for text in self._not_withheld(user, list(named), filters)]
        count = len(numbers) + len(unknown) if n is None else at_least(1, n, "n")
        fallback: bool | Popularity = True
        if user_fields or not len(history.items):
            fallback = self._people_like(snapshot, user, user_fields)
        # The page is cut here, since unknown items belong to it too.
        rules: Filters = {"max_per_group": "all", **filters}
        offset = at_least(0, rules.pop("offset", 0), "offset")
        stop = max(1, offset + count)
        query = self._query(snapshot, snapshot.engine.scorer, stop, rules, fallback, True)
        known = np.fromiter(numbers, np.int32, len(numbers))
        results = answers.ranked(snapshot, query, history, known, explain)
        if unknown:
            because, names = () if explain else None, query.request.fields
            for item in unknown:
                fields = None if names is None else dict.fromkeys(name for name, _ in names)
                label = item if isinstance(item, str | int) else clean_id(item)
                results.append(Result(label, 0.0, "unknown", None, because, fields))
        return results[offset:stop]

    def _not_withheld(self, user: Id | None, unknown: list[str], filters: Filters) -> list[str]:
        """The unknown items that `rank` gives back. No filter on the catalogue can pass one."""
        if filters.get("where") is not None or filters.get("category") is not None:
            return []
        only, exclude = filters.get("only"), filters.get("exclude")
        kept = set(unknown if only is None else map(clean_id, several(only)))
        kept -= {"", *map(clean_id, several(exclude))}
        return [text for text in unknown if text in kept]

    def _audience(self, item: Id, n: int, filters: UserFilters, explain: bool) -> list[Result]:
        snapshot = self.snapshot()
        request, known = for_users(snapshot, n, filters), self._known(snapshot, several(item))
        if len(known) > 1:
            raise InputError("audience takes one item.")
        return answers.audience(snapshot, known.item(), request, explain) if len(known) else []

    def _people(
        self, snapshot: Snapshot, history: Histories, n: int, filters: UserFilters, explain: bool
    ) -> list[Result]:
        return answers.users(snapshot, history, for_users(snapshot, n, filters), explain)

    def _seeds(self, snapshot: Snapshot, items: Some) -> Histories:
        return snapshot.cart(self._known(snapshot, several(items)))

    def _asker(
        self,
        user: Id | None,
        cart: Some | None,
        may_be_nobody: bool = False,
        in_order: bool = False,
    ) -> tuple[Snapshot, Histories]:
        if user is None and cart is None and not may_be_nobody:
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
        known = numbers[numbers >= 0]
        items = Histories.of_visit(known.tolist()) if in_order else snapshot.cart(known)
        return snapshot, items if history is NOBODY else history.with_cart(items)

    def _known(self, snapshot: Snapshot, items: Iterable[object]) -> Array:
        given = list(items)
        numbers = snapshot.data.items.find_all(given)
        if self._strict and -1 in numbers.tolist():
            raise UnknownIdError(f'Unknown item "{clean_id(given[numbers.argmin()])}".')
        return numbers[numbers >= 0]

    def _table(self, snapshot: Snapshot, by: By) -> ItemTable | None:
        if not isinstance(by, str) or by not in _TABLES:
            raise InputError(f'by must be "user", "basket" or "content", not {by!r}.')
        name, lack = _TABLES[by]
        table: ItemTable | None = getattr(snapshot.engine, name)
        if table is None and self._strict:
            raise InputError(lack)
        return table


def query_of(
    snapshot: Snapshot,
    scorer: Scorer,
    request: Request,
    fallback: bool | Popularity,
    include_seen: bool,
) -> Query:
    filler = snapshot.fallback if fallback is True else fallback or None
    return Query(scorer, request, BLOCKED if include_seen else BLOCKED | SEEN, filler)
