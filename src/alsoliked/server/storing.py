"""The operations that only a store has. A write is all or nothing, and durable before its reply."""

from typing import Annotated, Any, TypedDict

import msgspec
from msgspec import UNSET, Meta, UnsetType

from alsoliked.live.events.marks import Mark
from alsoliked.live.store import Store
from alsoliked.ranking.questions import Question
from alsoliked.server import requests as asks
from alsoliked.server.operations import Operations
from alsoliked.server.reads import route
from alsoliked.server.refusal import Refusal
from alsoliked.server.requests import Ask, Id

STORING = Operations()


class Event(Ask, kw_only=True, gc=False):
    user: Annotated[Id | None, Meta(description="May be left out only in a basket.")] = None
    item: Id
    type: Annotated[str | None, Meta(examples=["purchase"])] = None
    value: Annotated[float | None, Meta(description="An amount, or a rating.")] = None
    time: Annotated[
        str | float | None, Meta(description="ISO 8601, or seconds since 1970. By default now.")
    ] = None
    basket: Id | None = None
    id: Annotated[Id | None, Meta(description="A retry with the same id counts once.")] = None


class Undo(Ask, kw_only=True):
    id: Annotated[Id | None, Meta(description="The id that the event was recorded with.")] = None
    user: Id | None = None
    item: Id | None = None
    type: Annotated[asks.Name | None, Meta(description="Only events of this type.")] = None


class Marking(asks.OfPair, kw_only=True):
    mark: Mark


class Marked(asks.PageOfUser, kw_only=True):
    mark: Mark


class Edit(Ask, kw_only=True):
    """A field that is left out stays as it is. Null clears one."""

    item: Id
    title: str | UnsetType | None = UNSET
    categories: list[str] | str | UnsetType | None = UNSET
    tags: list[str] | str | UnsetType | None = UNSET
    text: str | UnsetType | None = UNSET
    group: Id | UnsetType | None = UNSET
    available: bool | UnsetType = UNSET


class Merge(Ask, kw_only=True):
    guest: Id
    account: Id


class Refresh(Ask, kw_only=True):
    full: Annotated[bool, Meta(description="Read every event again.")] = False


Events = Annotated[list[Event], Meta(max_length=asks.MAX_BATCH)]
Edits = Annotated[list[Edit], Meta(max_length=asks.MAX_BATCH)]


class Recorded(TypedDict):
    recorded: int
    retries: Annotated[int, Meta(description="Events whose id the store already had.")]


class EventList(TypedDict):
    results: list[Event]


class ItemId(TypedDict):
    item: str


class ItemIds(TypedDict):
    results: list[ItemId]
    total: int


class Removed(TypedDict):
    removed: Annotated[int, Meta(description="How many events.")]


class Moved(TypedDict):
    moved: Annotated[int, Meta(description="How many events.")]


class Changed(TypedDict):
    changed: Annotated[int, Meta(description="How many were not already so.")]


class Refreshed(TypedDict):
    refreshed: bool


@STORING.on("POST", "/v1/events", lane="write")
def record(store: Store, events: Events) -> Recorded:
    """Record events. If one is bad, none is recorded."""
    recorded = store.record_many(map(msgspec.structs.asdict, events))
    return {"recorded": recorded, "retries": len(events) - recorded}


@STORING.on("GET", "/v1/events")
def events(store: Store, ask: asks.PageOfUser) -> EventList:
    """A person's events, newest first."""
    found = store.events_of(ask.user, ask.n, ask.offset)
    rows: list[dict[str, Any]] = [event._asdict() | {"type": event.type or None} for event in found]
    return {"results": [Event(**row) for row in rows]}


@STORING.on("DELETE", "/v1/events", lane="write")
def undo(store: Store, ask: Undo) -> Removed:
    """Undo the event that has an id, or else a person's events for an item."""
    if ask.id is not None and (ask.user, ask.item, ask.type) == (None, None, None):
        return {"removed": int(store.undo(ask.id))}
    if ask.id is None and ask.user is not None and ask.item is not None:
        return {"removed": store.remove(ask.user, ask.item, ask.type)}
    raise Refusal(400, "id: give an event's id alone, or else both user and item.", "id")


@STORING.on("PUT", "/v1/marks", lane="write")
def mark(store: Store, ask: Marking) -> Changed:
    """Like, dislike, hide or bookmark. A like or a dislike clears the other, and a hide."""
    return {"changed": int(store.mark(ask.user, ask.item, ask.mark))}


@STORING.on("DELETE", "/v1/marks", lane="write")
def unmark(store: Store, ask: Marking) -> Changed:
    """Undo a like, a dislike, a hide or a bookmark."""
    return {"changed": int(store.unmark(ask.user, ask.item, ask.mark))}


@STORING.on("GET", "/v1/marks")
def marked(store: Store, ask: Marked) -> ItemIds:
    """The items that a person has marked so, newest first."""
    items = store.marked(ask.user, ask.mark)
    return {"results": [{"item": item} for item in ask.of(items)], "total": len(items)}


route(Question(Store.top_rated), STORING)


@STORING.on("POST", "/v1/items", lane="write")
def set_items(store: Store, edits: Edits) -> Changed:
    """Add catalogue entries, or change just the fields given, such as `available`."""
    return {"changed": store.set_items(msgspec.to_builtins(edits))}


@STORING.on("DELETE", "/v1/items", lane="write")
def delete_item(store: Store, ask: asks.OfItem) -> Removed:
    """Remove an item's entry and all its events."""
    return {"removed": store.delete_item(ask.item)}


@STORING.on("POST", "/v1/merge", lane="write")
def merge(store: Store, ask: Merge) -> Moved:
    """Move a guest's events to an account."""
    return {"moved": store.merge(ask.guest, ask.account)}


@STORING.on("DELETE", "/v1/users", lane="forget")
def forget(store: Store, ask: asks.OfUser) -> Removed:
    """Erase a person. No answer names them from now on."""
    return {"removed": store.forget(ask.user)}


@STORING.on("POST", "/v1/refresh", lane="rebuild")
def refresh(store: Store, ask: Refresh) -> Refreshed:
    """Rebuild the table, and reply when that is done. Reads go on meanwhile."""
    store.refresh(full=ask.full)
    return {"refreshed": True}
