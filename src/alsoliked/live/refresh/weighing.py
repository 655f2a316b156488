"""From stored columns to a data set, without the sorting that is most of a fit's weighing."""

from collections.abc import Callable
from itertools import pairwise
from typing import Any

import numpy as np

from alsoliked.data.catalog import Catalog
from alsoliked.data.histories import Histories
from alsoliked.data.ids import Ids
from alsoliked.data.lazy import lazy
from alsoliked.data.preferences import Preferences, Summary
from alsoliked.data.rules import Rules
from alsoliked.data.weighing import Weigher
from alsoliked.kernels.arrays import Array, starts_of
from alsoliked.live.refresh.event_columns import Columns, Layers, users_among
from alsoliked.models.dataset import Dataset

# Fresh memory costs more than the arithmetic, so events pass through a little of it.
EVENTS_AT_ONCE = 100_000


def dataset(
    columns: Columns, names: dict[int, str], rules: Rules, catalog: Catalog | None
) -> Dataset:
    """What `Dataset.of` gives for the same events."""
    events = columns.events(names)
    if not len(events.users):
        return Dataset.of(events, rules, catalog, quiet=True)
    if catalog is not None:
        events = events.with_items(events.items.union(catalog.items))
        catalog = catalog.over(events.items)
    summary = Summary.of(events, rules)
    weighed = preferences(
        Layers(columns), columns.people, events.users, events.items, summary, rules
    )
    return Dataset(weighed, catalog, events, quiet=True)


def restored(
    layers: Layers,
    people: Array,
    names: dict[int, str],
    items: Ids,
    summary: Summary,
    rules: Rules,
    catalog: Catalog | None,
    arrays: dict[str, Array],
) -> Dataset:
    """The data set of a stored table, whose `arrays` are named `people/...` and `baskets/...`."""

    def kept(part: str) -> dict[str, Array]:
        return {key.removeprefix(part): arrays[key] for key in arrays if key.startswith(part)}

    def baskets() -> Dataset | None:
        events = layers.flattened(people).events(names).with_items(items)
        if (found := Dataset(weighed, catalog, events).baskets) is not None:
            found.kept = kept("baskets/")
        return found

    if len(users := users_among(people, names)):
        weighed = preferences(layers, people, users, items, summary, rules)
    else:
        weighed = dataset(layers.flattened(people), names, rules, catalog).preferences
    data = _Restored(weighed, catalog, kept=kept("people/"), quiet=True)
    data.weigh_baskets = baskets if layers.has_baskets else None
    return data


class _Restored(Dataset):
    """Baskets take longer to weigh than all the rest, and most answers do without them."""

    weigh_baskets: Callable[[], Dataset | None] | None

    @lazy
    def baskets(self) -> Dataset | None:
        return self.weigh_baskets() if self.weigh_baskets else None


def preferences(
    layers: Layers, people: Array, users: Ids, items: Ids, summary: Summary, rules: Rules
) -> Preferences:
    """Of the `users`, who are the first of these people."""
    weigher = Weigher(summary.types, rules, summary.top_rating, summary.newest or 0.0)
    item_numbers = items.numbers_of(layers.items)
    type_numbers = Ids(list(summary.types)).numbers_of(layers.types).astype(np.int16)
    given = starts_of(layers.sizes_of(people[: len(users)]))
    edges = np.searchsorted(given, np.arange(0, given[-1], EVENTS_AT_ONCE)).tolist()
    numbers, starts = np.arange(len(users), dtype=np.int32), np.zeros_like(given)
    whole: list[Array | None] = []
    for start, stop in pairwise(sorted({*edges, len(users)})):
        columns = layers.picked(people[start:stop])
        block, ages = weigher.histories(
            given[start : stop + 1] - given[start],
            numbers[start:stop],
            item_numbers.take(columns["item"]),
            type_numbers.take(columns["type"]),
            columns.get("value"),
            None if summary.newest is None else columns["time"],
        )
        parts, first = (*block[2:], ages), starts[start]
        whole = whole or [p if p is None else np.empty(given[-1], p.dtype) for p in parts]
        for target, part in zip(whole, parts, strict=True):
            if target is not None and part is not None:
                target[first : first + len(part)] = part
        starts[start : stop + 1] = first + block.starts
    kept: list[Any] = [None if target is None else target[: starts[-1]] for target in whole]
    return Preferences(
        users, items, Histories(starts, numbers, *kept[:-1]), kept[-1], summary, rules
    )
