"""The size, page and filters of a list, checked and turned into numbers."""

import functools
from collections.abc import Iterable
from numbers import Integral
from typing import NamedTuple

import numpy as np

from alsoliked.data.catalog import Catalog, fold
from alsoliked.data.ids import Ids
from alsoliked.errors import InputError, UnknownIdError, suggestion
from alsoliked.kernels.arrays import Array, Mask
from alsoliked.notices import notice
from alsoliked.ranking.parameters import Filters, Some, UserFilters
from alsoliked.ranking.results import Reason, Result
from alsoliked.ranking.snapshot import Snapshot

NO_GROUPS = (
    "max_per_group needs groups, and the catalogue has none. "
    "Give the variants of a product the same value in a column called group."
)
_mention_no_groups = functools.cache(lambda: notice(NO_GROUPS))


class Request(NamedTuple):
    offset: int
    stop: int
    """One past the last rank wanted."""
    width: int
    """How many there are to choose from."""
    allowed: Mask | None
    groups: Array | None = None
    max_per_group: int = 0

    @property
    def has_rules(self) -> bool:
        """Whether the page may be other than the best scores in their order."""
        return self.groups is not None


def for_items(snapshot: Snapshot, n: int, filters: Filters, strict: bool) -> Request:
    """With `strict`, an unknown category is an error; without, it is just empty."""
    if not filters and type(n) is int and 0 < n <= (width := len(snapshot.data.items.texts)):
        return Request(0, n, width, snapshot.available)
    request = _request(snapshot.data.items, n, filters, snapshot.available, Filters)
    if (category := filters.get("category")) is not None:
        members = _in_categories(_catalog(snapshot, "category"), several(category), strict)
        allowed = members if request.allowed is None else members & request.allowed
        request = request._replace(allowed=allowed)
    if (most := filters.get("max_per_group")) is not None:
        most = at_least(1, most, "max_per_group")
        groups = _catalog(snapshot, "max_per_group").groups
        if groups.max(initial=-1) < 0:
            # In a store the first group may be yet to come.
            if strict:
                raise InputError(NO_GROUPS)
            _mention_no_groups()
        request = request._replace(groups=groups, max_per_group=most)
    return request


def for_users(snapshot: Snapshot, n: int, filters: UserFilters) -> Request:
    return _request(snapshot.data.users, n, filters, snapshot.nameable, UserFilters)


def several(values: object) -> Iterable[object]:
    """One id where a list is expected means a list of one. A result stands for its id."""
    if not isinstance(values, Iterable) or isinstance(values, str | bytes):
        values = [values]
    return [value.id if isinstance(value, Result | Reason) else value for value in values]


def at_least(lowest: int, value: object, name: str) -> int:
    whole = type(value) is int or (isinstance(value, Integral) and not isinstance(value, bool))
    if whole and (number := int(value)) >= lowest:  # type: ignore[call-overload]
        return int(number)
    raise InputError(f"{name} must be a whole number of at least {lowest}, not {value!r}.")


def _request(ids: Ids, n: int, filters: UserFilters, allowed: Mask | None, kind: type) -> Request:
    n, width = at_least(1, n, "n"), len(ids.texts)
    for name in filters:
        if name not in kind.__annotations__:
            raise InputError(f'Unknown option "{name}". {suggestion(name, kind.__annotations__)}')
    if (only := filters.get("only")) is not None:
        chosen = _marked(ids, only, True)
        allowed = chosen if allowed is None else chosen & allowed
    if (exclude := filters.get("exclude")) is not None:
        rest = _marked(ids, exclude, False)
        allowed = rest if allowed is None else rest & allowed
    offset = min(at_least(0, filters.get("offset", 0), "offset"), width)
    return Request(offset, min(offset + n, width), width, allowed)


def _marked(ids: Ids, values: Some, mark: bool) -> Mask:
    """Unknown ids are passed over: a filter often comes from a wider database."""
    marks = np.full(len(ids) + 1, not mark)
    marks[ids.find_all(several(values))] = mark
    return marks[:-1]


def _catalog(snapshot: Snapshot, option: str) -> Catalog:
    if snapshot.catalog is None:
        raise InputError(f"{option} needs a catalogue. Pass catalog (--catalog FILE).")
    return snapshot.catalog


def _in_categories(catalog: Catalog, names: Iterable[object], strict: bool) -> Mask:
    members = np.zeros(len(catalog.items), bool)
    for name in names:
        if (items := catalog.categories.get(fold(name))) is not None:
            members[items] = True
        elif strict:
            known = catalog.categories
            hint = suggestion(str(name), known) if known else "The catalogue has none."
            raise UnknownIdError(f'Unknown category "{name}". {hint}')
    return members
