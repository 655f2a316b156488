"""Reading shelves, and setting them."""

from typing import Annotated, Any, NotRequired, TypedDict

import msgspec
from msgspec import Meta

from alsoliked.live.store import Store
from alsoliked.ranking.parameters import MAX_EXPLAINED, JsonCart, JsonValues
from alsoliked.ranking.recommender import Recommender
from alsoliked.ranking.results import Page, as_rows
from alsoliked.ranking.shelves.questions import SHELF, SHELVES, shelf_questions
from alsoliked.ranking.shelves.shelf import Shelf
from alsoliked.server import privacy, replies, requests
from alsoliked.server.access import Access
from alsoliked.server.operations import Operations
from alsoliked.server.store_routes import Changed

SHELF_ROUTES, SHELF_WRITES = Operations(), Operations()
_Name = Annotated[requests.Name, Meta(description="The shelf's name.")]
_Settings = Annotated[dict[str, Any], Meta(description="As set_shelf takes them.")]
_EXAMPLE = {"ask": "recommend", "n": 8, "diversity": 0.3}
OfShelf: Any = requests.listing_for(SHELF.method)
OfShelves: Any = requests.listing_for(SHELVES.method)
privacy.guard(OfShelf, SHELF)
privacy.guard(OfShelves, SHELVES)


class Named(requests.Request, kw_only=True):
    name: _Name


class Setting(Named, kw_only=True):
    settings: _Settings


class Preview(requests.Request, kw_only=True):
    settings: _Settings
    user: requests.Id | None = None
    items: JsonCart | None = None
    values: JsonValues | None = None


class FilledShelf(TypedDict):
    name: str | None
    title: NotRequired[str]
    id: NotRequired[Annotated[str, Meta(description="Give it with an event, as recommendation.")]]
    variant: NotRequired[Annotated[str, Meta(description="The person's, in an experiment.")]]
    results: list[replies.ItemRow]
    fallbacks: Annotated[int, Meta(description="How many of them fill in for want of better.")]


class FilledShelves(TypedDict):
    shelves: list[FilledShelf]


class ShelfSettings(TypedDict):
    shelves: dict[str, Shelf]
    questions: Annotated[list[str], Meta(description="What a shelf may ask.")]
    fields: Annotated[list[str], Meta(description="The catalogue's.")]


def filled(page: Page) -> FilledShelf:
    reply: Any = {"name": page.name, "results": as_rows(page), "fallbacks": len(page.fallbacks)}
    for key, value in (("title", page.title), ("id", page.id), ("variant", page.variant)):
        if value is not None:
            reply[key] = value
    return reply  # type: ignore[no-any-return]


@SHELF_ROUTES.on("GET POST", "/v1/shelf", Access.READ)
def shelf(recommender: Recommender, request: OfShelf) -> FilledShelf:
    """A shelf's items, for a person or for anyone."""
    return filled(recommender.shelf(**request.arguments()))


@SHELF_ROUTES.on("GET POST", "/v1/shelves", Access.READ)
def shelves(recommender: Recommender, request: OfShelves) -> FilledShelves:
    """Several shelves for one page, with no item twice. Earlier ones choose first."""
    return {"shelves": list(map(filled, recommender.shelves(**request.arguments()).values()))}


@SHELF_ROUTES.on("GET", "/v1/shelf-settings")
def shelf_settings(recommender: Recommender, request: requests.Request) -> ShelfSettings:
    """Every shelf's settings, by name."""
    catalog = recommender.snapshot().catalog
    return {
        "shelves": msgspec.to_builtins(recommender.shelf_settings()),
        "questions": shelf_questions(),
        "fields": list(catalog.field_names if catalog else ()),
    }


@SHELF_ROUTES.on("POST", "/v1/shelf-preview", example={"settings": _EXAMPLE, "user": "ada"})
def preview_shelf(recommender: Recommender, request: Preview) -> FilledShelf:
    """What a shelf with these settings would hold, with reasons. Nothing is saved."""
    draft = Shelf.of(request.settings)
    recommender.check_shelf(draft)
    n, items, values = min(draft.n, MAX_EXPLAINED), request.items, request.values
    return filled(
        recommender.shelf(draft, request.user, n, items=items, values=values, explain=True)
    )


@SHELF_WRITES.on(
    "PUT", "/v1/shelf-settings", pool="write", example={"name": "home", "settings": _EXAMPLE}
)
def set_shelf(store: Store, request: Setting) -> Shelf:
    """Make a shelf, or replace one whole."""
    return store.set_shelf(request.name, Shelf.of(request.settings))


@SHELF_WRITES.on("DELETE", "/v1/shelf-settings", pool="write")
def delete_shelf(store: Store, request: Named) -> Changed:
    """Delete a shelf."""
    return {"changed": int(store.delete_shelf(request.name))}
