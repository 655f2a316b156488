"""From the rows of the table of events to columns."""

from collections.abc import Mapping, Sequence
from itertools import count
from operator import itemgetter
from typing import Any

import numpy as np

from alsoliked.kernels.arrays import Array
from alsoliked.live.db.rebuilds import event_rows, pairs_event_rows
from alsoliked.live.db.session import Row, Session, in_chunks
from alsoliked.live.db.state import State
from alsoliked.live.refresh.event_columns import Columns, Layers

PEOPLE_AT_ONCE = 500
# Finding one item's events takes about as long as reading this many of a person's.
ROWS_A_LOOK_UP = 5


def fetch(session: Session, state: State, people: Sequence[int]) -> list[Columns]:
    """From the rows, in parts small enough that Python's objects take little room."""
    chunks = in_chunks(sorted(people), PEOPLE_AT_ONCE)
    return [_columns(state, chunk, event_rows(session, chunk)) for chunk in chunks]


def fetch_changed(
    session: Session, state: State, stored: list[Columns], changed: Mapping[int, set[str]]
) -> list[Columns]:
    """All the events of these people. Of a long history, only the changed items are read."""
    some = [person for person, items in changed.items() if "" not in items]
    if not some:
        return fetch(session, state, list(changed))
    layers, keys = Layers(*stored), np.array(sorted(some), np.int64)
    counts = np.array([len(changed[person]) for person in keys.tolist()])
    keys = keys[layers.sizes_of(keys) > counts * ROWS_A_LOOK_UP]
    parts = fetch(session, state, list(changed.keys() - keys.tolist()))
    if len(keys):
        items = [changed[person] for person in keys.tolist()]
        pairs = [(person, item) for person in keys.tolist() for item in changed[person]]
        new = _columns(state, keys.tolist(), pairs_event_rows(session, pairs))
        parts.append(_patched(layers.flattened(keys), new, items))
    return parts


def _patched(old: Columns, new: Columns, replaced: list[set[str]]) -> Columns:
    """For the same people: `new`, and what `old` has but for each one's `replaced` items."""
    count = len(old.people)
    both = Layers(
        old._replace(people=np.arange(count)), new._replace(people=np.arange(count, 2 * count))
    ).flattened(np.arange(2 * count))
    numbers, width = dict(zip(both.items, range(len(both.items)), strict=True)), len(both.items)
    owners = np.tile(np.arange(count), 2).repeat(both.sizes)
    pairs = owners * width + both.item
    gone = [
        n * width + numbers[i] for n, items in enumerate(replaced) for i in items if i in numbers
    ]
    is_kept = ~np.isin(pairs, gone)
    is_kept[len(old.item) :] = True
    (kept,) = is_kept.nonzero()
    kept = kept[pairs[kept].argsort(kind="stable")]
    columns: Any = (None if column is None else column[kept] for column in both[4:])
    sizes = np.bincount(owners[kept], minlength=count)
    return Columns(old.people, sizes, both.items, both.types, *columns)


def _columns(state: State, people: Sequence[int], rows: list[Row]) -> Columns:
    keys = np.array(people, np.int64)
    if not rows:
        return Columns.empty()._replace(people=keys, sizes=np.zeros_like(keys))
    columns = [list(map(itemgetter(place), rows)) for place in range(len(rows[0]))]
    person, item, kind, value, time, basket, *others = columns
    ends = np.searchsorted(np.array(person, np.int64), keys, "right")
    baskets = {name: state.basket_key(name) if name else 0 for name in set(basket)}
    (items, item_numbers), (types, type_numbers) = _numbered(item), _numbered(kind)
    return Columns(
        keys,
        np.diff(ends, prepend=0),
        items,
        types,
        item_numbers,
        type_numbers.astype(np.int16) if len(types) > 1 else None,
        floats(value, np.float32),
        floats(time, np.float64),
        np.array([baskets[name] for name in basket], np.int64) if any(baskets) else None,
        *(floats(column, np.float64) for column in others),
    )


def floats(values: Sequence[float | None], kind: Any) -> Array | None:
    """NaN for None, or no column at all if there is nothing else."""
    if values[0] is None and values.count(None) == len(values):
        return None
    return np.array(values, kind)


def _numbered(texts: Sequence[str]) -> tuple[list[str], Array]:
    numbers = dict(zip(dict.fromkeys(texts), count()))
    return list(numbers), np.fromiter(map(numbers.__getitem__, texts), np.int32, len(texts))
