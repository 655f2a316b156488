"""The methods of a store that write."""

import uuid
from collections.abc import Iterable, Mapping
from time import time as now
from typing import Any

from alsoliked.data.catalog import Catalog
from alsoliked.data.events import RATING, clean_type
from alsoliked.data.ids import Id
from alsoliked.errors import InputError
from alsoliked.live.db.state import read_state
from alsoliked.live.events import items as catalogue
from alsoliked.live.events import people, pruning, writing
from alsoliked.live.events.checking import (
    Event,
    When,
    check_against,
    checked_batch,
    checked_event,
    optional_id,
    required_id,
    seconds,
)
from alsoliked.live.events.marks import Marks
from alsoliked.live.outcomes.serving import Server
from alsoliked.ranking.parameters import Some
from alsoliked.ranking.stages.request import several


class Recording(Marks):
    """Each call but `prune` is all or nothing, and durable when it returns."""

    _server: Server

    def record(
        self,
        user: Id | None,
        item: Id,
        type: str | None = None,
        *,
        value: float | None = None,
        time: When | None = None,
        basket: Id | None = None,
        id: Id | None = None,
        position: float | None = None,
        revenue: float | None = None,
        recommendation: str | None = None,
    ) -> bool:
        """Record one event. Returns False if its `id`, or its line of an order, is not new.

        `value` is an amount, or the rating of a `rating`. `time` is a datetime, ISO text or
        seconds since 1970; by default now. `user` may be None only with a `basket`. The types
        like, dislike, hide and bookmark act as those methods do. `position` orders events of the
        same time, and `revenue` is what the whole line earned. `recommendation` is the `id` of the
        shelf's page that led to it; one that is not good is ignored.
        """
        details = value, time, basket, id, position, revenue, recommendation
        event = checked_event(user, item, type, *details)
        return bool(self._add([event], numbered=False))

    def record_many(self, events: Iterable[Mapping[str, Any]]) -> int:
        """Record dicts of `record`'s arguments. Returns how many were new.

        If one is bad, none is recorded, and an `EventError` gives its `position` and `field`.
        """
        checked = checked_batch(events)
        return self._add(checked, numbered=True) if checked else 0

    def check(self, event: Event) -> None:
        """Raise now what recording it would: for a type that is not known, or a bad rating."""
        check_against(self._database.use(read_state).settings, event, None)

    def _add(self, events: list[Event], numbered: bool) -> int:
        if len(events) == 1 and self._database.use(writing.add_plainly, events[0]):
            self._freshness.wrote()
            return 1
        return self._write(lambda session: writing.add(session, events, numbered))

    def rate(
        self, user: Id, item: Id, rating: float, *, time: When | None = None, id: Id | None = None
    ) -> bool:
        """Record a rating within the store's scale. A person's latest for an item counts."""
        return self.record(user, item, RATING, value=rating, time=time, id=id)

    def unrate(self, user: Id, item: Id) -> bool:
        """Remove a person's ratings of an item. Returns False if there was none."""
        return bool(self.remove(user, item, RATING))

    def add_basket(
        self,
        items: Some,
        type: str | None = "purchase",
        *,
        id: Id | None = None,
        user: Id | None = None,
        time: When | None = None,
    ) -> str:
        """Record items that went together, with or without a customer. Returns the basket's id.

        A retry with the same `id` counts once.
        """
        basket = uuid.uuid4().hex if id is None else required_id(id, "id")
        names = sorted(required_id(item, "items") for item in several(items))
        if not names:
            raise InputError("A basket needs at least one item.")
        first = checked_event(
            user, names[0], type, None, now() if time is None else time, basket, None
        )
        events = [
            first._replace(
                item=item, id=required_id(writing.line_id(basket, first.type, number), "id")
            )
            for number, item in enumerate(names, 1)
        ]
        self._add(events, numbered=False)
        return basket

    def undo(self, id: Id) -> bool:
        """Remove the event or basket that has this id. Returns False if there is none."""
        name = required_id(id, "id")
        return bool(self._write(lambda session: writing.undo(session, name)))

    def remove(self, user: Id, item: Id, type: str | None = None) -> int:
        """Remove a person's events for an item: all, or those of a type. Returns how many."""
        pair = required_id(user, "user"), required_id(item, "item")
        kind = None if type is None else optional_id(clean_type(type), "type") or ""
        return self._write(lambda session: writing.remove(session, *pair, kind))

    def prune(self, *, before: When) -> int:
        """Remove the events from before a time, but none that has no time. Returns how many.

        It works in short transactions, between which others write. If it fails, call it again.
        """
        removed = pruning.prune(self._database, seconds(before, "before"))
        self._freshness.wrote()
        return removed

    def set_item(self, item: Id, **changes: Any) -> bool:
        """Add an item to the catalogue, or change just what is given.

        That is title, categories (or category), tags, text, available, group, and `fields`: a dict
        of anything else, in which None removes one. Returns False, having written nothing, if the
        entry was already so.
        """
        return bool(self.set_items({required_id(item, "item"): changes}))

    def set_items(self, entries: Mapping[Any, Any] | Iterable[Mapping[str, Any]] | Catalog) -> int:
        """`set_item` for dicts that each have an `item`, or for a dict from item to fields.

        Returns how many entries changed.
        """
        edits = catalogue.checked_edits(entries)
        if not self._database.use(lambda session: catalogue.changed_entries(session, edits)):
            return 0
        return self._write(lambda session: catalogue.edit(session, edits))

    def set_available(self, items: Some, available: bool = True) -> int:
        """Say whether one item or several may be shown. Every process obeys at its next read."""
        return self.set_items({item: {"available": available} for item in _ids(items, "item")})

    def delete_item(self, item: Id) -> int:
        """Remove an item's entry and all its events. Returns the number of events."""
        return self.delete_items([item])

    def delete_items(self, items: Some) -> int:
        """`delete_item` for several, in one transaction. Neither method rebuilds."""
        names = _ids(items, "item")
        return self._write(lambda session: catalogue.delete(session, names)) if names else 0

    def set_user(self, user: Id, *, fields: Mapping[str, Any]) -> bool:
        """Change just these fields of a person; None removes one. Returns False if none changed."""
        changes = {required_id(user, "user"): catalogue.own_fields(fields)}
        return bool(self._write(lambda session: people.set_fields(session, changes)))

    def merge(self, guest: Id, account: Id) -> int:
        """Move a guest's events and fields to an account. Returns the number of events."""
        pair = required_id(guest, "guest"), required_id(account, "account")
        self._server.counts.settle_entries()
        return self._write(lambda session: people.merge(session, *pair))

    def forget(self, users: Some) -> int:
        """Erase one user or several, with no rebuild. Returns the number of events removed.

        No answer names them from now on, and the next refresh removes their influence. An import
        skips their rows, except those dated later than this.
        """
        names = _ids(users, "user")
        removed = self._write(lambda session: people.forget(session, names)) if names else 0
        self.scrub()
        return removed

    def scrub(self) -> None:
        """Empty SQLite's log of the old pages that `forget` replaced.

        `forget` does this itself, except in the application's transaction: call it after that.
        """
        self._database.use(lambda session: None if session.joined else session.scrub())


def _ids(values: Some, field: str) -> list[str]:
    return list(dict.fromkeys(required_id(value, field) for value in several(values)))
