"""The operations that only a store has. A write is all or nothing, and durable before its reply."""

from typing import Annotated, Any, NotRequired, TypedDict, get_args

import msgspec
from msgspec import UNSET, Meta, UnsetType

from alsoliked.live.events.checking import FIELDS
from alsoliked.live.events.marks import Mark
from alsoliked.live.store import Store
from alsoliked.ranking.questions import Question
from alsoliked.server import requests
from alsoliked.server.access import Access
from alsoliked.server.errors import HTTPError
from alsoliked.server.operations import Operations
from alsoliked.server.read_routes import route
from alsoliked.server.requests import Id, Request

STORE_ROUTES = Operations()
_PURCHASE = {"user": "ada", "item": "Doom", "type": "purchase", "id": "order-1"}
_PROFILE = {"user": "ada", "fields": {"country": "DE"}}


class Event(Request, kw_only=True, gc=False):
    user: Annotated[Id | None, Meta(description="May be left out only in a basket.")] = None
    item: Id
    type: Annotated[str | None, Meta(examples=["purchase"])] = None
    value: Annotated[float | None, Meta(description="An amount, or a rating.")] = None
    time: Annotated[
        str | float | None, Meta(description="ISO 8601, or seconds since 1970. By default now.")
    ] = None
    basket: Id | None = None
    id: Annotated[Id | None, Meta(description="A retry with the same id counts once.")] = None
    position: Annotated[float | None, Meta(description="Orders events of the same time.")] = None
    revenue: Annotated[float | None, Meta(description="What the whole line earned.")] = None


ListId = Annotated[Any, Meta(description="The id of the shelf's reply that led to it.")]


class NewEvent(Event, kw_only=True, gc=False):
    recommendation: ListId = None


class Undo(Request, kw_only=True):
    id: Annotated[Id | None, Meta(description="The id that the event was recorded with.")] = None
    user: Id | None = None
    item: Id | None = None
    type: Annotated[requests.Name | None, Meta(description="Only events of this type.")] = None


class Marking(requests.OfPair, kw_only=True):
    mark: Mark


class MarkPage(requests.Page, kw_only=True):
    mark: Annotated[Mark | None, Meta(description="By default, every kind in turn.")] = None


class Marked(MarkPage, kw_only=True):
    user: requests.User


class Edit(Request, kw_only=True):
    """A field that is left out stays as it is. Null clears one."""

    item: Id
    title: str | UnsetType | None = UNSET
    categories: list[str] | str | UnsetType | None = UNSET
    tags: list[str] | str | UnsetType | None = UNSET
    text: str | UnsetType | None = UNSET
    group: Id | UnsetType | None = UNSET
    available: bool | UnsetType = UNSET
    fields: (
        Annotated[dict[str, Any], Meta(description="Such as a price. Null removes one.")]
        | UnsetType
    ) = UNSET


class Profile(requests.OfUser, kw_only=True):
    fields: Annotated[dict[str, Any], Meta(description="Such as a country. Null removes one.")]


class Merge(Request, kw_only=True):
    guest: Id
    account: Id


class Refresh(Request, kw_only=True):
    full: Annotated[bool, Meta(description="Read every event again.")] = False


Events = Annotated[list[NewEvent], Meta(max_length=requests.MAX_BATCH)]
Edits = Annotated[list[Edit], Meta(max_length=requests.MAX_BATCH)]


class Recorded(TypedDict):
    recorded: int
    retries: Annotated[int, Meta(description="Events whose id the store already had.")]


class EventList(TypedDict):
    results: list[Event]


class MarkRow(TypedDict):
    item: str
    mark: Mark
    title: NotRequired[str]


class MarkList(TypedDict):
    results: list[MarkRow]
    total: int


class Removed(TypedDict):
    removed: Annotated[int, Meta(description="How many events.")]


class Moved(TypedDict):
    moved: Annotated[int, Meta(description="How many events.")]


class Changed(TypedDict):
    changed: Annotated[int, Meta(description="How many were not already so.")]


class MarkSet(Changed):
    replaced: NotRequired[Annotated[list[Mark], Meta(description="The marks that it cleared.")]]


class Refreshed(TypedDict):
    refreshed: bool


@STORE_ROUTES.on("POST", "/v1/events", Access.WRITE, "write", [_PURCHASE])
def record(store: Store, events: Events) -> Recorded:
    """Record events. If one is bad, none is recorded."""
    recorded = store.record_many(map(msgspec.structs.asdict, events))
    return {"recorded": recorded, "retries": len(events) - recorded}


@STORE_ROUTES.on("GET", "/v1/events")
def events(store: Store, request: requests.PageOfUser) -> EventList:
    """A person's events, newest first."""
    found = store.events_of(request.user, request.n, request.offset)
    rows: list[dict[str, Any]] = [event._asdict() | {"type": event.type or None} for event in found]
    return {"results": [Event(**{key: row[key] for key in FIELDS}) for row in rows]}


@STORE_ROUTES.on("DELETE", "/v1/events", pool="write", example={"id": _PURCHASE["id"]})
def undo(store: Store, request: Undo) -> Removed:
    """Undo the event that has an id, or else a person's events for an item."""
    if request.id is not None and (request.user, request.item, request.type) == (None, None, None):
        return {"removed": int(store.undo(request.id))}
    if request.id is None and request.user is not None and request.item is not None:
        return {"removed": store.remove(request.user, request.item, request.type)}
    raise HTTPError(400, "id: give an event's id alone, or else both user and item.", "id")


@STORE_ROUTES.on("PUT", "/v1/marks", pool="write")
def mark(store: Store, request: Marking) -> MarkSet:
    """Like, dislike, hide or bookmark. A like or a dislike clears the other, and a hide."""
    pair = request.user, request.item
    others = [each for each in get_args(Mark) if each != request.mark]
    before = [each for each in others if store.has_mark(*pair, each)]
    reply: MarkSet = {"changed": int(store.mark(*pair, request.mark))}
    if replaced := [each for each in before if not store.has_mark(*pair, each)]:
        reply["replaced"] = replaced
    return reply


@STORE_ROUTES.on("DELETE", "/v1/marks", pool="write")
def unmark(store: Store, request: Marking) -> Changed:
    """Undo a like, a dislike, a hide or a bookmark."""
    return {"changed": int(store.unmark(request.user, request.item, request.mark))}


@STORE_ROUTES.on("GET", "/v1/marks")
def marked(store: Store, request: Marked) -> MarkList:
    """The items that a person has marked, newest first within each kind of mark."""
    kinds = [request.mark] if request.mark else get_args(Mark)
    rows: list[MarkRow] = [
        {"item": item, "mark": kind} for kind in kinds for item in store.marked(request.user, kind)
    ]
    shown = request.of(rows)
    for row in shown:
        if (entry := store.item(row["item"])) and entry.title:
            row["title"] = entry.title
    return {"results": shown, "total": len(rows)}


route(Question(Store.top_rated), STORE_ROUTES)


@STORE_ROUTES.on("POST", "/v1/items", pool="write", example=[{"item": "Doom", "available": True}])
def set_items(store: Store, edits: Edits) -> Changed:
    """Add catalogue entries, or change just the fields given, such as `available`."""
    return {"changed": store.set_items(msgspec.to_builtins(edits))}


@STORE_ROUTES.on("DELETE", "/v1/items", pool="write")
def delete_item(store: Store, request: requests.OfItem) -> Removed:
    """Remove an item's entry and all its events."""
    return {"removed": store.delete_item(request.item)}


@STORE_ROUTES.on("POST", "/v1/merge", pool="write")
def merge(store: Store, request: Merge) -> Moved:
    """Move a guest's events to an account."""
    return {"moved": store.merge(request.guest, request.account)}


@STORE_ROUTES.on("POST", "/v1/users", pool="write", example=_PROFILE)
def set_user(store: Store, request: Profile) -> Changed:
    """Change just the given fields of a person."""
    return {"changed": int(store.set_user(request.user, fields=request.fields))}


@STORE_ROUTES.on("DELETE", "/v1/users", pool="forget")
def forget(store: Store, request: requests.OfUser) -> Removed:
    """Erase a person. No answer names them from now on."""
    return {"removed": store.forget(request.user)}


@STORE_ROUTES.on("POST", "/v1/refresh", pool="rebuild")
def refresh(store: Store, request: Refresh) -> Refreshed:
    """Rebuild the table, and reply when that is done. Reads go on meanwhile."""
    store.refresh(full=request.full)
    return {"refreshed": True}
