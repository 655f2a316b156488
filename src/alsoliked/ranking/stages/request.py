"""The size, page, filters and rules of a list, checked and turned into numbers."""

import functools
from collections.abc import Iterable, Iterator, Mapping, Sequence
from numbers import Integral, Real
from typing import Any

import numpy as np
from msgspec import Struct

from alsoliked.data.ids import Ids
from alsoliked.errors import InputError, suggestion
from alsoliked.kernels.arrays import Array, Mask
from alsoliked.notices import notice
from alsoliked.ranking.parameters import Filters, Some, UserFilters
from alsoliked.ranking.results import Reason, Result
from alsoliked.ranking.snapshot import Snapshot
from alsoliked.ranking.stages import filtering
from alsoliked.ranking.stages.variety import Variety

NO_GROUPS = (
    "max_per_group needs groups, and the catalogue has none. "
    "Give the variants of a product the same value in a column called group."
)
NO_ITEMS = np.empty(0, np.int32)
# Each costs a list of its own.
MOST_CATEGORIES_WITH_A_PLACE = 50
_mention_no_groups = functools.cache(lambda: notice(NO_GROUPS))


class Request(Struct, frozen=True):
    offset: int
    stop: int
    """One past the last rank wanted."""
    width: int
    """How many there are to choose from."""
    allowed: Mask | None
    groups: Array | None = None
    max_per_group: int = 0
    variety: Variety | None = None
    places: tuple[Mask, ...] = ()
    """The best of each of these parts of `allowed` come first."""
    fields: Sequence[tuple[str, str]] | None = None
    skipped: Array = NO_ITEMS
    """Sorted items to leave out, where they are too few to be worth a mask."""
    listed: Array = NO_ITEMS
    """Items that are on the page already, and count toward their groups."""

    @property
    def has_rules(self) -> bool:
        """Whether the page may be other than the best scores in their order."""
        return self.groups is not None or bool(self.variety or self.places or len(self.skipped))


def for_items(
    snapshot: Snapshot,
    n: int,
    filters: Filters,
    strict: bool,
    about: Some | None = None,
    lenient: bool = False,
) -> Request:
    """`about` are the items that the question is about.

    With `strict`, an unknown category is an error. With `lenient`, an unknown field is not.
    """
    ids, allowed, groups = snapshot.data.items, snapshot.available, snapshot.variants
    if not filters and type(n) is int and 0 < n <= (width := len(ids.texts)):
        return Request(0, n, width, allowed, groups, 1)
    span, most = _span(ids, n, filters, Filters), 1
    variety, places, fields = None, list[Mask](), None
    if (where := filters.get("where")) is not None:
        first = None if about is None else functools.partial(_first, ids, about)
        allowed = filtering.where(snapshot, where, filters.get("values"), first, lenient)
    if "only" in filters or "exclude" in filters:
        allowed = _chosen(ids, filters, allowed)
    if (category := filters.get("category")) is not None:
        names = filtering.known_categories(snapshot, several(category), strict)
        if 1 < len(names) <= MOST_CATEGORIES_WITH_A_PLACE:
            places = [filtering.in_categories(snapshot, [name], allowed) for name in names]
        allowed = filtering.in_categories(snapshot, names, allowed)
    if (given := filters.get("max_per_group")) == "all":
        groups = None
    elif given is not None:
        most = at_least(1, given, 'max_per_group, unless it is "all",')
        if not filtering.catalog_for(snapshot, "max_per_group").has_groups:
            # In a store the first group may be yet to come.
            if strict:
                raise InputError(NO_GROUPS)
            _mention_no_groups()
    if (diversity := filters.get("diversity")) is not None:
        if not (isinstance(diversity, float | Real) and 0 <= diversity <= 1):
            raise InputError(f"diversity must be a number from 0 to 1, not {diversity!r}.")
        variety = Variety.of(snapshot, float(diversity)) if diversity else None
    if (wanted := filters.get("fields")) is not None:
        fields = filtering.catalog_for(snapshot, "fields").fields_named(wanted, lenient)
    return Request(*span, allowed, groups, min(most, span[2]), variety, tuple(places), fields)


def for_users(snapshot: Snapshot, n: int, filters: UserFilters) -> Request:
    snapshot.check_has_people("lists of people")
    ids = snapshot.data.users
    return Request(*_span(ids, n, filters, UserFilters), _chosen(ids, filters, snapshot.nameable))


def several(values: object) -> list[object]:
    """One id where a list is expected means a list of one. A result stands for its id."""
    if type(values) is list and {str, int}.issuperset(map(type, values)):
        return values.copy()
    if isinstance(values, str | bytes) or not isinstance(values, Iterable):
        values = [values]
    return [value.id if isinstance(value, Result | Reason) else value for value in values]


def reusable(filters: Mapping[str, Any]) -> Any:
    """For those that are read more than once, which would leave a generator empty."""
    return {name: list(one) if isinstance(one, Iterator) else one for name, one in filters.items()}


def at_least(lowest: int, value: object, name: str) -> int:
    whole = type(value) is int or (isinstance(value, Integral) and not isinstance(value, bool))
    if whole and (number := int(value)) >= lowest:  # type: ignore[call-overload]
        return int(number)
    raise InputError(f"{name} must be a whole number of at least {lowest}, not {value!r}.")


def _span(ids: Ids, n: int, filters: UserFilters, kind: type) -> tuple[int, int, int]:
    """The offset, the stop and the width."""
    n, width, known = at_least(1, n, "n"), len(ids.texts), kind.__annotations__
    for name in filters:
        if name not in known:
            raise InputError(f'Unknown option "{name}". {suggestion(name, known)}')
    offset = min(at_least(0, filters["offset"], "offset"), width) if "offset" in filters else 0
    return offset, min(offset + n, width), width


def _first(ids: Ids, items: Some) -> int:
    return next(map(ids.find, several(items)), -1)


def _chosen(ids: Ids, filters: UserFilters, allowed: Mask | None) -> Mask | None:
    if (only := filters.get("only")) is not None:
        chosen = _marked(ids, only, True)
        allowed = chosen if allowed is None else chosen & allowed
    if (exclude := filters.get("exclude")) is not None:
        rest = _marked(ids, exclude, False)
        allowed = rest if allowed is None else rest & allowed
    return allowed


def _marked(ids: Ids, values: Some, mark: bool) -> Mask:
    """Unknown ids are passed over: a filter often comes from a wider database."""
    marks = np.full(len(ids) + 1, not mark)
    marks[ids.find_all(several(values))] = mark
    return marks[:-1]
