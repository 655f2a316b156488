"""The parameters of questions, each described once for Python, flags, HTTP and Django.

Nothing heavy is imported here, so that `--help` is quick.
"""

import inspect
from collections.abc import Callable, Iterable, Mapping
from typing import Annotated, Any, Literal, NamedTuple, TypeAlias, TypedDict, get_args
from typing import get_type_hints as hints_of

from msgspec import Meta

from alsoliked.data.ids import MAX_ID_LENGTH, Id
from alsoliked.errors import InputError

REQUIRED = inspect.Parameter.empty
MAX_N = 1_000
MAX_EXPLAINED = 100
MAX_OFFSET = 100_000
MAX_CART = 1_000
MAX_FILTER = 100_000
MAX_FIELDS = 200
MAX_SHELVES_A_PAGE = 20
MAX_WHERE_LENGTH = 2_000
MAX_WHERE_NESTING = 20

# Values as they come over HTTP, with the service's limits.
Name = Annotated[str, Meta(min_length=1, max_length=MAX_ID_LENGTH)]
JsonId = Name | int
# A blank may stand in a filter: `only=` is how a query says "only nothing".
_Listed = Annotated[str, Meta(max_length=MAX_ID_LENGTH)] | int
JsonFilter = Annotated[list[_Listed], Meta(max_length=MAX_FILTER)] | _Listed
JsonCart = Annotated[list[JsonId], Meta(max_length=MAX_CART)] | JsonId
JsonCount = Annotated[int, Meta(ge=1, le=MAX_N)]
JsonNames = Annotated[list[Name], Meta(max_length=MAX_FIELDS)] | Name
_Scalar = Annotated[str, Meta(max_length=MAX_ID_LENGTH)] | bool | int | float
_Value = _Scalar | Annotated[list[_Scalar], Meta(max_length=MAX_FILTER)] | None
JsonValues = Annotated[dict[str, _Value], Meta(max_length=MAX_FIELDS)]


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
    describes_asker: bool = False
    """Whether it may stand in the place of a user."""
    keeps_unknown: bool = False
    """Whether an id that the data lacks is no mistake, but comes back in the answer."""


Some: TypeAlias = Id | Iterable[Id]

User = Annotated[Id, About("A person's id.", JsonId, "user")]
Asker = Annotated[Id | None, About("Whom the list is for.", JsonId, "user")]
Ranker = Annotated[Id | None, About("Whose order it is.", JsonId, "user")]
Items = Annotated[Some, About("One item or several.", JsonCart, "item")]
Cart = Annotated[Some | None, About("What is in the cart.", JsonCart, "item", is_revealing=True)]
Visited = Annotated[
    Some | None, About("A visit's items, in the order met.", JsonCart, "item", is_revealing=True)
]
Types = Annotated[
    str | Iterable[str] | None, About("Only what they met by these types of event.", JsonNames)
]
Item = Annotated[Id, About("An item's id.", JsonId, "item")]
ToRank = Annotated[
    Some,
    About("The items to put in order.", JsonCart, "item", is_revealing=True, keeps_unknown=True),
]
Viewer = Annotated[
    Id | None,
    About("Leave out what they have, and lean to their taste.", JsonId, "user", is_revealing=True),
]
UserFields = Annotated[
    Mapping[str, Any] | None,
    About("What is known of a stranger, such as their country.", JsonValues, describes_asker=True),
]
AtMost = Annotated[int | None, About("How many to list, if not all.", JsonCount)]
Count = Annotated[int, About("How many to list.", JsonCount)]
Fallback = Annotated[bool, About("Fill a short list with trending or popular items.", bool)]
IncludeSeen = Annotated[bool, About("Offer what the person already has.", bool, is_revealing=True)]
Explain = Annotated[bool, About("Give the reasons.", bool, is_revealing=True)]
_By: TypeAlias = Literal["user", "basket", "content"]
By = Annotated[_By, About("Alike in who likes them, in orders, or in the catalogue.", _By)]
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
    where: Annotated[
        str | None,
        About(
            'Choose by fields, as in "price < 20".',
            Annotated[str, Meta(max_length=MAX_WHERE_LENGTH)],
            is_revealing=True,
        ),
    ]
    values: Annotated[
        Mapping[str, Any] | None,
        About("What each :name in where stands for.", JsonValues, is_revealing=True),
    ]
    fields: Annotated[
        str | Iterable[str] | None,
        About("The catalogue's fields to give, or * for all.", JsonNames),
    ]
    diversity: Annotated[
        float | None,
        About(
            "From 0 to 1: how far to trade score for variety.", Annotated[float, Meta(ge=0, le=1)]
        ),
    ]
    max_per_group: Annotated[
        int | Literal["all"] | None,
        About(
            "The most to list from one catalogue group. By default 1.", JsonCount | Literal["all"]
        ),
    ]


class Parameter(NamedTuple):
    name: str
    default: Any
    about: About

    @property
    def singular(self) -> str:
        return singular(self.name)


def singular(name: str) -> str:
    """Flags and queries repeat `item` where Python and JSON take a list of `items`."""
    return (
        name[:-1]
        if name in ("items", "names", "fields", "values", "user_fields", "types")
        else name
    )


def named_values(texts: Iterable[str]) -> dict[str, Any]:
    """A dict as flags and queries give it: NAME=VALUE, with a name repeated for a list."""
    found: dict[str, list[str]] = {}
    for text in texts:
        name, equals, value = text.partition("=")
        if not (name and equals):
            raise InputError(f"{text!r:.100} is not NAME=VALUE, as in country=DE.")
        found.setdefault(name, []).append(value)
    return {name: values if len(values) > 1 else values[0] for name, values in found.items()}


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
