"""The parameters of questions, each described once for Python, flags, HTTP and Django.

Nothing heavy is imported here, so that `--help` is quick.
"""

import inspect
from collections.abc import Callable, Iterable
from typing import Annotated, Any, Literal, NamedTuple, TypeAlias, TypedDict, get_args
from typing import get_type_hints as hints_of

from msgspec import Meta

from alsoliked.data.ids import MAX_ID_LENGTH, Id

REQUIRED = inspect.Parameter.empty
MAX_N = 1_000
MAX_EXPLAINED = 100
MAX_OFFSET = 100_000
MAX_CART = 1_000
MAX_FILTER = 100_000

# Values as they come over HTTP, with the service's limits.
Name = Annotated[str, Meta(min_length=1, max_length=MAX_ID_LENGTH)]
JsonId = Name | int
# A blank may stand in a filter: `only=` is how a query says "only nothing".
_Listed = Annotated[str, Meta(max_length=MAX_ID_LENGTH)] | int
JsonFilter = Annotated[list[_Listed], Meta(max_length=MAX_FILTER)] | _Listed
JsonCart = Annotated[list[JsonId], Meta(max_length=MAX_CART)] | JsonId
JsonCount = Annotated[int, Meta(ge=1, le=MAX_N)]


class About(NamedTuple):
    """What the interfaces need to know of a parameter."""

    description: str
    json: Any
    """Its type over HTTP, from which its flag is made too."""
    ids: Literal["item", "user", "listed"] | None = None
    """What its ids name. `listed` is whichever the question lists."""
    default: Any = None
    """For a filter. Other parameters have theirs in the method's signature."""
    is_revealing: bool = False
    """Whether, beside a user, a request or two with it would tell what that person has met."""


Some: TypeAlias = Id | Iterable[Id]

User = Annotated[Id, About("A person's id.", JsonId, "user")]
Asker = Annotated[Id | None, About("Whom the list is for.", JsonId, "user")]
Items = Annotated[Some, About("One item or several.", JsonCart, "item")]
Cart = Annotated[Some | None, About("What is in the cart.", JsonCart, "item", is_revealing=True)]
Count = Annotated[int, About("How many to list.", JsonCount)]
Fallback = Annotated[bool, About("Fill a short list with popular items.", bool)]
IncludeSeen = Annotated[bool, About("Offer what the person already has.", bool, is_revealing=True)]
Explain = Annotated[bool, About("Give the reasons.", bool, is_revealing=True)]
_By: TypeAlias = Literal["user", "basket"]
By = Annotated[_By, About('With basket, this is "bought together".', _By)]
Days = Annotated[
    float | None,
    About(
        "Count only this many days, up to the newest event.", Annotated[float, Meta(gt=0, le=1e6)]
    ),
]


class UserFilters(TypedDict, total=False):
    offset: Annotated[
        int,
        About(
            "How many to skip, for paging.", Annotated[int, Meta(ge=0, le=MAX_OFFSET)], default=0
        ),
    ]
    exclude: Annotated[Some | None, About("Leave these out.", JsonFilter, "listed")]
    only: Annotated[
        Some | None, About("Choose among these.", JsonFilter, "listed", is_revealing=True)
    ]


class Filters(UserFilters, total=False):
    category: Annotated[
        str | Iterable[str] | None, About("Choose from any of these categories.", JsonFilter)
    ]
    max_per_group: Annotated[
        int | None, About("The most to list from one catalogue group.", JsonCount)
    ]


class Parameter(NamedTuple):
    name: str
    default: Any
    about: About

    @property
    def singular(self) -> str:
        """Flags and queries repeat `item` where Python and JSON take a list of `items`."""
        return "item" if self.name == "items" else self.name


def parameters_of(method: Callable[..., Any]) -> list[Parameter]:
    """Those of a method whose annotations hold an `About`, with its filters spelt out."""
    hints, found = hints_of(method, include_extras=True), []
    for name, given in inspect.signature(method).parameters.items():
        if given.kind is given.VAR_KEYWORD:
            filters = hints_of(get_args(hints[name])[0], include_extras=True)
            abouts = {name: get_args(hint)[1] for name, hint in filters.items()}
            found += [Parameter(name, about.default, about) for name, about in abouts.items()]
        elif name != "self":
            found.append(Parameter(name, given.default, get_args(hints[name])[1]))
    return found
