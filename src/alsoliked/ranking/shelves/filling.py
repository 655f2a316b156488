"""Filling the shelves of one page, from one state and one read of the person's history."""

import functools
import time
from collections.abc import Mapping, Sequence
from typing import Any, cast

import numpy as np
from msgspec.structs import replace

from alsoliked.data.histories import Histories
from alsoliked.data.ids import Id
from alsoliked.errors import InputError
from alsoliked.kernels.arrays import Mask
from alsoliked.kernels.weighing import BLOCKED
from alsoliked.models.popularity.scorer import Popularity
from alsoliked.models.scorer import Scorer
from alsoliked.ranking import answers
from alsoliked.ranking.asking import Asking, query_of
from alsoliked.ranking.parameters import REQUIRED, Filters, Some
from alsoliked.ranking.questions import QUESTIONS
from alsoliked.ranking.results import Page, Reason, Result
from alsoliked.ranking.shelves.shelf import Shelf
from alsoliked.ranking.snapshot import NOBODY, Snapshot
from alsoliked.ranking.stages import filtering
from alsoliked.ranking.stages.boosts import Boosts, Lift
from alsoliked.ranking.stages.pipeline import Query
from alsoliked.ranking.stages.request import (
    NO_ITEMS,
    Request,
    at_least,
    for_items,
    reusable,
    several,
)
from alsoliked.ranking.where.syntax import parse

# A call's own filters narrow every shelf. Its other options take the place of a shelf's.
_NARROWING = ("where", "only", "category")
_OF_OWN_ITEMS = ("history", "buy_again")
_FILTERS = ("where", "category", "diversity", "max_per_group", "fields")


class Visit(Asking):
    """Puts a shelf's questions as they are declared, with the shelf's rules for their filters."""

    _strict = False

    def __init__(
        self,
        source: Asking,
        user: Id | None,
        items: Some | None,
        user_fields: Mapping[str, Any] | None,
        explain: bool,
        filters: Filters,
        timeline: tuple[Snapshot, Histories] | None = None,
    ) -> None:
        filters = reusable(filters) if filters else filters
        self._source, self._filters, self._timeline = source, filters, timeline
        self._explain, self._now = explain, time.time()
        self._snapshot, self._history = timeline or (
            (source.snapshot(), NOBODY) if user is None else source.snapshot_for(user)
        )
        self._about = cast(Any, None if items is None else several(items) or None)
        self._given: dict[str, Any] = {
            "user": user,
            "items": self._about,
            "user_fields": user_fields or {},
        }
        self._options: dict[str, Any] = {k: v for k, v in filters.items() if v is not None}
        find = self._snapshot.data.items.find
        self._excluded = set(map(find, self._about or ()))
        self._offset = 0
        self._allowed: Mask | None = None
        self._listed: list[int] = []
        self._listed_apart: list[Id] = []
        self._fallbacks: set[Id] = set()
        if not self._options:
            return
        self._offset = at_least(0, self._options.pop("offset", 0), "offset")
        self._excluded.update(map(find, several(self._options.pop("exclude", ()))))
        if own := {name: self._options.pop(name) for name in _NARROWING if name in self._options}:
            own["values"] = self._options.get("values")
            narrowed = for_items(self._snapshot, 1, cast(Filters, own), source._strict, self._about)
            self._allowed = narrowed.allowed

    def snapshot(self) -> Snapshot:
        return self._snapshot

    def snapshot_for(self, user: Id) -> tuple[Snapshot, Histories]:
        return self._snapshot, self._history

    def timeline_for(self, user: Id | None) -> tuple[Snapshot, Histories]:
        if self._timeline is None:
            nobodys = self._snapshot, self._snapshot.with_timeline(NOBODY)
            self._timeline = nobodys if user is None else self._source.timeline_for(user)
        return self._timeline

    def _lacking(self, message: str, instead: Scorer) -> Scorer:
        """What the data lacks must not take the page down."""
        return instead

    def pages(self, shelves: Sequence[tuple[str | None, Shelf]], n: int | None) -> list[Page]:
        """Every shelf's pins are set aside first, so that an earlier shelf does not take one."""
        requests = [self._request(shelf, n) for _, shelf in shelves]
        pins = [self._pins(shelf, r) for (_, shelf), r in zip(shelves, requests, strict=True)]
        pages = []
        for (name, shelf), request, own in zip(shelves, requests, pins, strict=True):
            pages.append(page := Page(self._filled(shelf, request, own), name, shelf.title))
            if self._fallbacks:
                page.fallbacks = [result.id for result in page if result.id in self._fallbacks]
        return pages

    def _values(self, shelf: Shelf) -> Mapping[str, Any]:
        given = self._options.get("values")
        return shelf.values | dict(given) if isinstance(given, Mapping) else given or shelf.values

    def _request(self, shelf: Shelf, n: int | None) -> Request:
        filters: Any = {name: value for name in _FILTERS if (value := getattr(shelf, name))}
        if shelf.public_fields and "*" not in shelf.fields:
            filters["fields"] = tuple(dict.fromkeys(shelf.fields + shelf.public_fields))
        filters |= self._options
        if shelf.where is not None:
            filters["values"] = self._values(shelf)
        stop = self._offset + (shelf.n if n is None else at_least(1, n, "n"))
        # A field that has left the catalogue must not take the page down.
        request = for_items(self._snapshot, stop, filters, False, self._about, lenient=True)
        if (narrow := self._allowed) is None:
            return request
        places = tuple(filtering.both(self._snapshot, narrow, part) for part in request.places)
        allowed = filtering.both(self._snapshot, narrow, request.allowed)
        return replace(request, allowed=allowed, places=places)

    def _pins(self, shelf: Shelf, request: Request) -> dict[int, int]:
        """The item at each pinned rank. The shelf's filter binds one only if a call fills it in."""
        if not shelf.pin:
            return {}
        snapshot, history = self._snapshot, self._history
        varies = shelf.where is not None and "VALUE" in parse(shelf.where).token_types
        masks = snapshot.available, self._allowed, request.allowed if varies else None
        barred = {-1, *self._left_out(shelf), *history.items[history.flags & BLOCKED > 0].tolist()}
        pinned: dict[int, int] = {}
        for pin in sorted(shelf.pin, key=lambda pin: pin.at is None):
            item, rank = snapshot.data.items.find(pin.item), (pin.at or 1) - 1
            if item in barred or not pin.holds_at(self._now):
                continue
            if all(mask is None or mask[item] for mask in masks):
                while rank in pinned:
                    rank += 1
                pinned[rank] = item
                barred.add(item)
        self._listed += pinned.values()
        return pinned

    def _left_out(self, shelf: Shelf) -> set[int]:
        return {*self._listed, *self._excluded, *map(self._snapshot.data.items.find, shelf.exclude)}

    def _filled(self, shelf: Shelf, request: Request, pins: dict[int, int]) -> list[Result]:
        room = request.stop - (sum(rank < request.stop for rank in pins) if pins else 0)
        self._shelf, self._boosts = shelf, self._boosts_of(shelf) if shelf.boost else None
        results: list[Result] = []
        for place, ask in enumerate((shelf.ask, *(shelf.fill or ()))):
            if len(results) < room:
                listed = (
                    np.array(self._listed, np.int32) if request.groups is not None else NO_ITEMS
                )
                left_out = self._left_out(shelf)
                skipped = np.array(sorted(left_out), np.int32) if left_out else NO_ITEMS
                self._rules = replace(
                    request, offset=0, stop=room - len(results), skipped=skipped, listed=listed
                )
                results += (found := self._asked(ask, shelf, is_first=not place))
                if place:
                    self._fallbacks.update(result.id for result in found)
        for rank in sorted(pins):
            results.insert(rank, self._pinned(pins[rank], request))
        return results[self._offset : request.stop]

    def _asked(self, ask: str, shelf: Shelf, is_first: bool) -> list[Result]:
        if ask in _OF_OWN_ITEMS:
            later, _ = self.timeline_for(self._given["user"])
            if later.data.items is not self._snapshot.data.items:
                return self._asked_apart(ask, shelf, is_first)
        method, takes, needs_items = _declared(ask)
        if needs_items and self._about is None:
            raise InputError(f"A shelf that asks {ask} needs items: those that the page is about.")
        arguments = {name: self._given[name] for name in takes & self._given.keys()}
        if shelf.fill is not None and "fallback" in takes:
            arguments["fallback"] = False
        if is_first:
            arguments |= shelf.options
        return method(self, explain=self._explain, **arguments)  # type: ignore[no-any-return]

    def _asked_apart(self, ask: str, shelf: Shelf, is_first: bool) -> list[Result]:
        """The person's items are numbered otherwise, as some are new or a rebuild came between."""
        ids, user, given = self._snapshot.data.items, self._given["user"], self._about
        listed = [ids.texts[item] for item in self._listed]
        # A filter may read the page's item, and what is listed counts toward its group.
        about = [ids.texts[item] for item in map(ids.find, given or ()) if item >= 0]
        later, history = self.timeline_for(user)
        later, _ = timeline = later.widened(history, listed + about)
        filters: Filters = {**self._filters, "offset": 0}
        visit = Visit(self._source, user, given, None, self._explain, filters, timeline)
        visit._listed = sorted({*map(later.data.items.find, (*listed, *self._listed_apart))} - {-1})
        options = {} if is_first else dict.fromkeys(shelf.options)
        alone = replace(shelf, ask=ask, fill=(), pin=(), **options)
        (page,) = visit.pages([(None, alone)], self._rules.stop)
        self._listed_apart += [result.id for result in page]
        self._listed += [item for result in page if (item := ids.find(result.id)) >= 0]
        return list(page)

    def _boosts_of(self, shelf: Shelf) -> Boosts | None:
        if not (boosts := [boost for boost in shelf.boost if boost.holds_at(self._now)]):
            return None
        snapshot, values = self._snapshot, self._values(shelf)
        first = snapshot.data.items.find(self._about[0]) if self._about else -1
        masks = (filtering.where(snapshot, b.where, values, lambda: first, True) for b in boosts)
        lifts = [Lift(b.where, b.by, mask) for b, mask in zip(boosts, masks, strict=True)]
        return Boosts(snapshot, lifts)

    def _pinned(self, item: int, request: Request) -> Result:
        snapshot = self._snapshot
        (result,) = answers.results(snapshot, [item], [0.0], ["pinned"], request.fields)
        because = (Reason(result.id, 0.0, "pin", result.title),) if self._explain else None
        return Result(result.id, 0.0, result.source, result.title, because, result.fields)

    def _asker(
        self,
        user: Id | None,
        cart: Some | None,
        may_be_nobody: bool = False,
        in_order: bool = False,
    ) -> tuple[Snapshot, Histories]:
        return super()._asker(user, cart, True, in_order)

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
        include_seen = include_seen or self._shelf.include_seen
        return query_of(snapshot, scorer, self._rules, fallback, include_seen)

    def _answer(
        self, snapshot: Snapshot, query: Query, history: Histories | None, explain: bool
    ) -> list[Result]:
        """A question that is about no one still leaves out what this person must not be shown."""
        if self._boosts:
            query = replace(query, boosts=self._boosts)
        history = self._history if history is None else history
        found = answers.items(snapshot, query, history, explain, self._listed)
        if query.fallback is not None:
            source = query.fallback.source
            self._fallbacks.update([result.id for result in found if result.source == source])
        return found


@functools.cache
def _declared(ask: str) -> tuple[Any, frozenset[str], bool]:
    """A question's method, the names of its parameters, and whether it must have items."""
    question = QUESTIONS[ask]
    defaults = {each.name: each.default for each in question.parameters}
    return question.method, frozenset(defaults), defaults.get("items") is REQUIRED
