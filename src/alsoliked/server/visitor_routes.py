"""All that a browser may do. An operation is open to visitors if, and only if, it is here.

Each has a request class of its own and takes the person from the token, so a field that is added
for the keys is never open to visitors by mistake.
"""

import hashlib
from typing import Annotated, Literal, NotRequired, TypedDict

from msgspec import Meta

from alsoliked.data.ids import clean_id
from alsoliked.errors import UnknownIdError
from alsoliked.live.events.marks import Mark
from alsoliked.live.store import Store
from alsoliked.ranking.parameters import MAX_SHELVES_A_PAGE, JsonCart, JsonValues
from alsoliked.server import public_shelves, requests, store_routes, tokens
from alsoliked.server.access import Access
from alsoliked.server.operations import Operations
from alsoliked.server.requests import Id, Request
from alsoliked.server.visitors import Stranger, Visitor

VISITOR_ROUTES = Operations()
MAX_BATCH = 100


class OwnEvent(Request, kw_only=True):
    item: requests.Item
    type: Literal["view", "click", "like", "dislike", "hide", "bookmark"] = "view"
    id: Annotated[Id | None, Meta(description="A retry with the same id counts once.")] = None
    recommendation: store_routes.ListId = None


class OwnMark(requests.OfItem, kw_only=True):
    mark: Mark


class OwnShelves(Request, kw_only=True):
    names: Annotated[
        list[requests.Name], Meta(max_length=MAX_SHELVES_A_PAGE, description="In order.")
    ]
    items: Annotated[JsonCart | None, Meta(description="The page's item, or the cart.")] = None
    exclude: Annotated[JsonCart | None, Meta(description="Leave these out.")] = None
    values: Annotated[JsonValues | None, Meta(description="What each :name stands for.")] = None


class Arrival(Request, kw_only=True):
    token: Annotated[str | None, Meta(description="A guest's earlier token, to renew.")] = None


OwnEvents = Annotated[list[OwnEvent], Meta(max_length=MAX_BATCH)]


class OwnRecorded(store_routes.Recorded):
    skipped: NotRequired[Annotated[list[Id], Meta(description="Items that are not known.")]]


class PublicShelves(TypedDict):
    shelves: list[public_shelves.PublicShelf]


class Guest(TypedDict):
    user: Annotated[str, Meta(description="The guest's id.")]
    token: str
    expires: Annotated[int, Meta(description="Seconds since 1970.")]


@VISITOR_ROUTES.on("POST", "/v1/guests", Access.STRANGER)
def guest(store: Store, request: Arrival, stranger: Stranger) -> Guest:
    """A token for a new guest, or a fresh one for a guest whose token is still good."""
    user = stranger.guest_id(request.token)
    token, expires = tokens.sign_guest_token(user, stranger.visitors.secret)
    return {"user": user, "token": token, "expires": expires}


@VISITOR_ROUTES.on("POST", "/v1/me/shelves", Access.VISITOR)
def own_shelves(store: Store, request: OwnShelves, visitor: Visitor) -> PublicShelves:
    """The visitor's shelves for one page, with their public fields and no item twice."""
    known, catalog = store.shelf_settings(), store.snapshot().catalog
    values, has_items = request.values or {}, request.items is not None
    for name in request.names:
        if name not in known:
            # The library's message would name the other shelves.
            raise UnknownIdError(f"Unknown shelf {name!r:.100}.")
        if catalog is not None:
            for form in store.shelf_forms(name):
                public_shelves.check_steering(name, form, catalog, values, has_items)
    fields = {field for name in request.names for field in known[name].public_fields}
    pages = store.shelves(
        request.names,
        visitor.user,
        items=request.items,
        exclude=request.exclude,
        values=values or None,
        fields=sorted(fields) or None,
    )
    return {"shelves": [public_shelves.public_part(pages[name], known[name]) for name in pages]}


@VISITOR_ROUTES.on(
    "POST", "/v1/me/events", Access.VISITOR, "write", [{"item": "Doom", "type": "view"}]
)
def record_own(store: Store, events: OwnEvents, visitor: Visitor) -> OwnRecorded:
    """Record the visitor's views, clicks and marks, as of now."""
    visitor.charge_batch(len(events))
    skipped = _unknown(store, [event.item for event in events])
    known = [
        {"user": visitor.user, "item": event.item, "type": event.type, "id": _id(visitor, event)}
        | {"recommendation": event.recommendation}
        for event in events
        if event.item not in skipped
    ]
    recorded = store.record_many(known)
    reply: OwnRecorded = {"recorded": recorded, "retries": len(known) - recorded}
    if skipped:
        reply["skipped"] = skipped
    return reply


@VISITOR_ROUTES.on("PUT", "/v1/me/marks", Access.VISITOR, "write")
def mark_own(store: Store, request: OwnMark, visitor: Visitor) -> store_routes.MarkSet:
    """Like, dislike, hide or bookmark, as the visitor."""
    if _unknown(store, [request.item]):
        raise UnknownIdError(f'Unknown item "{clean_id(request.item)}".')
    return store_routes.mark(store, _marking(request, visitor))


@VISITOR_ROUTES.on("DELETE", "/v1/me/marks", Access.VISITOR, "write")
def unmark_own(store: Store, request: OwnMark, visitor: Visitor) -> store_routes.Changed:
    """Undo one of the visitor's marks."""
    return store_routes.unmark(store, _marking(request, visitor))


@VISITOR_ROUTES.on("GET", "/v1/me/marks", Access.VISITOR)
def own_marks(
    store: Store, request: store_routes.MarkPage, visitor: Visitor
) -> store_routes.MarkList:
    """The items that the visitor has marked."""
    theirs = store_routes.Marked(
        user=visitor.user, mark=request.mark, n=request.n, offset=request.offset
    )
    return store_routes.marked(store, theirs)


def _marking(request: OwnMark, visitor: Visitor) -> store_routes.Marking:
    return store_routes.Marking(user=visitor.user, item=request.item, mark=request.mark)


def _id(visitor: Visitor, event: OwnEvent) -> str | None:
    """Apart from everyone else's, or a visitor could use up the id of an order yet to come."""
    if event.id is None:
        return None
    whose = f"{visitor.user}\0{event.id}".encode()
    return f"visitor:{hashlib.blake2s(whose, digest_size=16).hexdigest()}"


def _unknown(store: Store, items: list[Id]) -> list[Id]:
    """Where a catalogue names the items, a visitor cannot put a made-up one in others' lists."""
    # The catalogue first, since a small store fits its model to give a snapshot after a write.
    if not (doubtful := store.uncatalogued(items)) or not (snapshot := store.snapshot()).titles:
        return []
    ids, deleted = snapshot.data.items, store.deleted_items
    return [item for item in doubtful if ids.find(item) < 0 or clean_id(item) in deleted]
