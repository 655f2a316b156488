"""The shapes of the replies, for the OpenAPI description."""

from typing import Annotated, Any, NotRequired, TypedDict

from msgspec import Meta

from alsoliked.data.ids import Id


class Problem(TypedDict):
    error: str
    field: NotRequired[str]


class Because(TypedDict):
    """One part of a score. It has one of the keys that come before `score`."""

    item: NotRequired[Id]
    user: NotRequired[Id | None]
    popular: NotRequired[Id]
    trending: NotRequired[Id]
    bought: NotRequired[Id]
    due: NotRequired[Id]
    taste: NotRequired[None]
    segment: NotRequired[str]
    boost: NotRequired[str]
    pin: NotRequired[Id]
    score: float
    title: NotRequired[str]
    input: NotRequired[str]


class ItemRow(TypedDict):
    item: Id
    score: float
    source: Annotated[str, Meta(description="The model's name, `popular`, `pinned` and so on.")]
    title: NotRequired[str | None]
    fields: NotRequired[dict[str, Any]]
    because: NotRequired[list[Because]]


class UserRow(TypedDict):
    user: Id
    score: float
    because: NotRequired[list[Because]]


class ItemList(TypedDict):
    results: list[ItemRow]
    skipped: NotRequired[Annotated[list[Id], Meta(description="Unknown items of the cart.")]]


class UserList(TypedDict):
    results: list[UserRow]


class Prediction(TypedDict):
    user: Id
    item: Id
    rating: float


class Met(TypedDict):
    item: Id
    score: Annotated[float, Meta(description="The person's preference for it.")]
    rating: NotRequired[Annotated[float, Meta(description="The latest that they gave it.")]]
    title: NotRequired[str]
    source: NotRequired[str]
    fields: NotRequired[dict[str, Any]]
    because: NotRequired[list[Because]]
    marks: NotRequired[Annotated[list[str], Meta(description="In a store: like, hide and so on.")]]


class History(TypedDict):
    results: list[Met]
    total: NotRequired[int]


class Item(TypedDict):
    item: Id
    title: str | None
    categories: list[str]
    tags: list[str]
    text: str | None
    group: str | None
    available: bool
    fields: NotRequired[dict[str, Any]]
    liked_by: Annotated[int, Meta(description="How many people like it.")]


class Items(TypedDict):
    results: list[Item]


class Person(TypedDict):
    user: Id
    items: Annotated[int, Meta(description="How many items they have met.")]


class People(TypedDict):
    results: list[Person]


class Period(TypedDict):
    start: str
    events: int


class Rank(TypedDict):
    rank: int
    liked_by: int


class Overview(TypedDict):
    pairs: Annotated[int, Meta(description="Pairs of a person and an item with any event.")]
    period: Annotated[str, Meta(description="The timeline's step: hour, day, week, month or year.")]
    timeline: list[Period]
    popularity: Annotated[list[Rank], Meta(description="Points on the popularity curve.")]
    head_share: Annotated[
        float, Meta(description="The share of all likes that the top tenth of the items have.")
    ]


class Categories(TypedDict):
    results: list[str]


class Profile(TypedDict):
    user: Id
    fields: dict[str, Any]


class Status(TypedDict):
    version: str
    model: str
    users: int
    items: int
    ratings: Annotated[bool, Meta(description="Whether there are ratings to predict from.")]
    baskets: bool
    times: Annotated[bool, Meta(description="Whether there are times, as trending needs.")]
    order: Annotated[bool, Meta(description="Whether anyone has two steps, as up-next needs.")]
    types: Annotated[list[str], Meta(description="The types of the events in the table.")]
    store: Annotated[bool, Meta(description="Whether the source takes writes.")]
    table_age: Annotated[float | None, Meta(description="Seconds since the table was built.")]
    access: Annotated[str, Meta(description="The caller's: `full` or `read`.")]
    keys: Annotated[bool, Meta(description="Whether the service asks for a key.")]
    # The rest are a store's own `status()` and `event_types`.
    events: NotRequired[int]
    stale: NotRequired[bool]
    pending_changes: NotRequired[int]
    small: NotRequired[bool]
    rebuild_seconds: NotRequired[float | None]
    last_error: NotRequired[str | None]
    format: NotRequired[int]
    event_types: NotRequired[list[str]]
