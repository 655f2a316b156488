"""What reads may ask for. Each class checks a request and describes it."""

from collections.abc import Callable
from typing import Annotated, Any, TypeVar

import msgspec
from msgspec import Meta

from alsoliked.data.ids import MAX_ID_LENGTH
from alsoliked.ranking.parameters import (
    MAX_EXPLAINED,
    MAX_OFFSET,
    REQUIRED,
    JsonCount,
    JsonId,
    parameters_of,
)
from alsoliked.ranking.parameters import Name as Name
from alsoliked.ranking.questions import Questions
from alsoliked.server.errors import HTTPError

Row = TypeVar("Row")

MAX_BATCH = 10_000

Id = JsonId
User = Annotated[Id, Meta(description="A person's id.")]
Item = Annotated[Id, Meta(description="An item's id.")]


class Request(msgspec.Struct, forbid_unknown_fields=True, kw_only=True):
    """A request with no fields, and the base of all others."""


class Page(Request, kw_only=True):
    n: Annotated[JsonCount, Meta(description="How many to list.")] = 10
    offset: Annotated[int, Meta(ge=0, le=MAX_OFFSET, description="How many to skip.")] = 0

    def of(self, rows: list[Row]) -> list[Row]:
        return rows[self.offset : self.offset + self.n]


class Listing(Request, kw_only=True, omit_defaults=True):
    """Its fields are the keyword arguments of the method that `listing_for` was given."""

    def arguments(self) -> dict[str, Any]:
        arguments: dict[str, Any] = msgspec.to_builtins(self)
        if arguments.get("explain") and arguments.get("n", 0) > MAX_EXPLAINED:
            raise HTTPError(400, f"n: with explain, {MAX_EXPLAINED} is the most.", "n")
        return arguments


def listing_for(method: Callable[..., Any]) -> type[Listing]:
    """The request for a question, made from its signature."""
    fields: list[Any] = []
    for name, default, about in parameters_of(method):
        kind = about.json | None if default is None else about.json
        described = Annotated[kind, Meta(description=about.description)]  # type: ignore[valid-type]
        fields.append((name, described) if default is REQUIRED else (name, described, default))
    name = method.__name__.title().replace("_", "")
    return msgspec.defstruct(name, fields, bases=(Listing,), kw_only=True)  # type: ignore[return-value]


class OfUser(Request, kw_only=True):
    user: User


class OfItem(Request, kw_only=True):
    item: Item


class OfPair(OfUser, kw_only=True):
    item: Item


class PageOfUser(Page, kw_only=True):
    user: User


class History(listing_for(Questions.history), kw_only=True):  # type: ignore[call-arg, misc]
    newest_first: Annotated[bool, Meta(description="In order of time, and not of preference.")] = (
        False
    )


class Search(Page, kw_only=True):
    q: Annotated[
        str, Meta(max_length=MAX_ID_LENGTH, description="Part of an id or a title, in any case.")
    ] = ""
