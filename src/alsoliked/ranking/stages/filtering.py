"""The available items that pass a filter on the catalogue. Filters recur, so masks are kept."""

from collections.abc import Callable, Iterable, Mapping, Sequence
from typing import Any

import numpy as np

from alsoliked.data.catalog import Catalog, fold
from alsoliked.data.fields import checked_fields
from alsoliked.errors import InputError, UnknownIdError, suggestion
from alsoliked.kernels.arrays import Mask
from alsoliked.ranking.snapshot import Snapshot
from alsoliked.ranking.where.masks import Scope, passing, today
from alsoliked.ranking.where.syntax import parse


def catalog_for(snapshot: Snapshot, option: str) -> Catalog:
    if snapshot.catalog is None:
        raise InputError(f"{option} needs a catalogue. Pass catalog (--catalog FILE).")
    return snapshot.catalog


def where(
    snapshot: Snapshot,
    text: str,
    values: Mapping[str, Any] | None,
    find_item: Callable[[], int] | None,
    lenient: bool,
) -> Mask:
    """`find_item` gives the number of the item asked about."""
    if not isinstance(text, str):
        raise InputError(f'where is text, such as "price < 20", not a {type(text).__name__}.')
    condition = parse(text)
    uses = condition.token_types
    item = find_item() if find_item and "ITEM_FIELD" in uses else None
    given = _frozen(values) if values is not None and "VALUE" in uses else ()
    key = text, given, item, lenient, "TODAY" in uses and today()
    if (mask := snapshot.masks.get(key)) is None:
        mask = passing(condition, Scope(catalog_for(snapshot, "where"), dict(given), item, lenient))
        if snapshot.available is not None:
            mask &= snapshot.available
        snapshot.masks.keep(key, mask)
    return mask


def _frozen(values: Mapping[str, Any]) -> tuple[tuple[str, Any], ...]:
    if type(values) is dict and {str, int, float}.issuperset(map(type, values.values())):
        return tuple(values.items())
    checked = checked_fields(values).items()
    return tuple((name, tuple(value) if type(value) is list else value) for name, value in checked)


def known_categories(snapshot: Snapshot, names: Iterable[object], strict: bool) -> list[str]:
    known, given = catalog_for(snapshot, "category").categories, {fold(n): n for n in names}
    for name in given if strict else ():
        if name not in known:
            hint = suggestion(name, known) if known else "The catalogue has none."
            raise UnknownIdError(f'Unknown category "{given[name]}". {hint}')
    return [name for name in given if name in known]


def in_categories(snapshot: Snapshot, names: Sequence[str], allowed: Mask | None) -> Mask:
    if (members := snapshot.masks.get(key := frozenset(names))) is None:
        catalog = catalog_for(snapshot, "category")
        members = np.zeros(len(catalog.entries), bool)
        for name in names:
            members[catalog.categories[name]] = True
        snapshot.masks.keep(key, members)
    return both(snapshot, members, allowed)


def both(snapshot: Snapshot, first: Mask, second: Mask | None, negated: bool = False) -> Mask:
    """The items in the second and in the first or, if `negated`, not in it."""
    if second is None and not negated:
        return first
    if (kept := snapshot.masks.get(key := (id(first), id(second), negated))) is None:
        mask = ~first if negated else first
        # The two are kept with it, so that no other array can take their ids.
        kept = mask if second is None else mask & second, first, second
        snapshot.masks.keep(key, kept)
    return kept[0]
