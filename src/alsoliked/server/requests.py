"""What reads may ask for, and the limits. Each class checks a request and describes it."""

from typing import Annotated, Any, Literal, TypeVar

import msgspec
from msgspec import Meta

from alsoliked.data.ids import MAX_ID_LENGTH
from alsoliked.server.refusal import Refusal

Row = TypeVar("Row")

MAX_BATCH = 10_000
MAX_N = 1_000
MAX_EXPLAINED = 100
MAX_OFFSET = 100_000
MAX_CART = 1_000
MAX_FILTER = 100_000

Name = Annotated[str, Meta(min_length=1, max_length=MAX_ID_LENGTH)]
Id = Name | int
# A blank may stand in a filter: `only=` is how a query says "only nothing".
Listed = Annotated[str, Meta(max_length=MAX_ID_LENGTH)] | int
Many = Annotated[list[Listed], Meta(max_length=MAX_FILTER)] | Listed | None
Cart = Annotated[list[Id], Meta(max_length=MAX_CART)] | Id

User = Annotated[Id, Meta(description="A person's id.")]
Item = Annotated[Id, Meta(description="An item's id.")]
Fallback = Annotated[bool, Meta(description="Fill a short list with popular items.")]


class Ask(msgspec.Struct, forbid_unknown_fields=True, kw_only=True):
    """A request with nothing to say."""


class Page(Ask, kw_only=True):
    n: Annotated[int, Meta(ge=1, le=MAX_N, description="How many to list.")] = 10
    offset: Annotated[int, Meta(ge=0, le=MAX_OFFSET, description="How many to skip.")] = 0

    def of(self, rows: list[Row]) -> list[Row]:
        return rows[self.offset : self.offset + self.n]


class Listing(Page, kw_only=True, omit_defaults=True):
    """Its fields are the keyword arguments of the library's method of the same name."""

    exclude: Annotated[Many, Meta(description="Leave these out.")] = None
    only: Annotated[Many, Meta(description="Choose among these.")] = None
    explain: Annotated[
        bool, Meta(description=f"Give the reasons. Then n may be {MAX_EXPLAINED} at most.")
    ] = False

    def arguments(self) -> dict[str, Any]:
        if self.explain and self.n > MAX_EXPLAINED:
            raise Refusal(400, f"n: with explain, {MAX_EXPLAINED} is the most.", "n")
        arguments: dict[str, Any] = msgspec.to_builtins(self)
        return arguments

    @property
    def is_plain(self) -> bool:
        """Whether the answer is one short pass over a table."""
        return self.n + self.offset <= 100 and self.only is None and not self.explain


class ItemListing(Listing, kw_only=True):
    category: Annotated[Many, Meta(description="Choose from any of these categories.")] = None
    max_per_group: Annotated[
        Annotated[int, Meta(ge=1, le=MAX_N)] | None,
        Meta(description="The most to list from one catalogue group."),
    ] = None

    @property
    def is_plain(self) -> bool:
        return super().is_plain and self.category is None and self.max_per_group is None


class Recommend(ItemListing, kw_only=True):
    user: Annotated[Id | None, Meta(description="Whom the list is for.")] = None
    items: Annotated[Cart | None, Meta(description="What is in the cart.")] = None
    fallback: Fallback = True
    include_seen: Annotated[bool, Meta(description="Offer what the person already has.")] = False


class SimilarItems(ItemListing, kw_only=True):
    items: Annotated[Cart, Meta(description="One item or several.")]
    by: Annotated[
        Literal["user", "basket"], Meta(description='With basket, this is "bought together".')
    ] = "user"
    fallback: Fallback = False


class SimilarUsers(Listing, kw_only=True):
    user: User


class Popular(ItemListing, kw_only=True):
    days: Annotated[
        Annotated[float, Meta(gt=0, le=1e6)] | None,
        Meta(description="Count only this many days, up to the newest event."),
    ] = None

    @property
    def is_plain(self) -> bool:
        return super().is_plain and self.days is None


class OfUser(Ask, kw_only=True):
    user: User


class OfItem(Ask, kw_only=True):
    item: Item


class OfPair(OfUser, kw_only=True):
    item: Item


class PageOfUser(Page, kw_only=True):
    user: User


class History(PageOfUser, kw_only=True):
    only: Annotated[Many, Meta(description="Give just these items.")] = None


class Search(Page, kw_only=True):
    q: Annotated[
        str, Meta(max_length=MAX_ID_LENGTH, description="Part of an id or a title, in any case.")
    ] = ""
