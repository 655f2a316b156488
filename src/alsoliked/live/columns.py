"""Events as compact columns, so that a rebuild reads only the rows of people who changed."""

from collections.abc import Iterable, Iterator, Sequence
from itertools import count
from typing import Any, NamedTuple

import numpy as np

from alsoliked.data.events import UNTYPED, Events
from alsoliked.data.ids import Ids
from alsoliked.kernels.arrays import Array
from alsoliked.live.database import Session
from alsoliked.live.people import in_chunks
from alsoliked.live.state import State
from alsoliked.ranking import model_file

PEOPLE_AT_ONCE = 500
# What stands in a column that only some of the events have.
_ABSENT = {
    "value": np.float32(np.nan),
    "time": np.float64(np.nan),
    "basket": np.int64(0),
}
_PER_EVENT = ("item", "type", *_ABSENT)


class Columns(NamedTuple):
    """Each person's events lie together, and each pair's are in the order they came.

    People and baskets appear as keys, so there is no name here to erase.
    """

    people: Array
    sizes: Array
    """Each person's number of events. A 0 still replaces what was known of them."""
    items: list[str]
    types: list[str]
    item: Array
    type: Array | None = None
    """None when every event has the first."""
    value: Array | None = None
    time: Array | None = None
    basket: Array | None = None

    @classmethod
    def empty(cls) -> "Columns":
        return cls(np.empty(0, np.int64), np.empty(0, np.int64), [], [], np.empty(0, np.int32))

    @classmethod
    def fetch(cls, session: Session, state: State, people: Sequence[int]) -> "Columns":
        chunks = in_chunks(sorted(people), PEOPLE_AT_ONCE)
        return cls.joined([_fetch(session, state, chunk) for chunk in chunks])

    @classmethod
    def joined(cls, parts: Sequence["Columns"]) -> "Columns":
        """The parts have no person in common."""
        if len(parts := [part for part in parts if len(part.people)]) < 2:
            return parts[0] if parts else cls.empty()
        people = np.concatenate([part.people for part in parts])
        sizes = np.concatenate([part.sizes for part in parts])
        parts = [part for part in parts if len(part.item)] or parts[:1]
        items, item = _renumbered([(part.items, part.item) for part in parts])
        types, kind = list(dict.fromkeys(name for part in parts for name in part.types)), None
        if len(types) > 1:
            zeros = (np.zeros(len(part.item), np.int16) for part in parts)
            kinds = [
                (part.types, zero if part.type is None else part.type)
                for part, zero in zip(parts, zeros, strict=True)
            ]
            types, kind = _renumbered(kinds, np.int16)
        others = {name: _concatenated(parts, name) for name in _ABSENT}
        return cls(people, sizes, items, types, item, kind, **others)

    def overlaid(self, newer: "Columns") -> "Columns":
        """With all that `newer` says of a person in place of what this says."""
        if not len(newer.people):
            return self
        return Columns.joined([self.of_people(~np.isin(self.people, newer.people)), newer])

    def of_people(self, kept: Array) -> "Columns":
        if kept.all():
            return self
        chosen = np.repeat(kept, self.sizes)
        columns = {name: getattr(self, name) for name in _PER_EVENT}
        taken = {name: array[chosen] for name, array in columns.items() if array is not None}
        return self._replace(people=self.people[kept], sizes=self.sizes[kept], **taken)

    def tidied(self) -> "Columns":
        """With items and types sorted, and nothing listed that no event has."""
        items, item = _sorted_and_used(self.items, self.item, np.int32)
        types, kind = self.types[: bool(len(item))], None
        if self.type is not None:
            types, kind = _sorted_and_used(self.types, self.type, np.int16)
        present = self.sizes > 0
        return Columns(
            self.people[present],
            self.sizes[present],
            items,
            types,
            item,
            kind if len(types) > 1 else None,
            _unless_all_nan(self.value),
            _unless_all_nan(self.time),
            self.basket if self.basket is not None and self.basket.any() else None,
        )

    def events(self, users: Array, names: Sequence[str], basket_names: dict[int, str]) -> Events:
        """From tidied columns. `users` are the keys of `names`, in the order to number them."""
        numbers = np.full(len(self.people), -1, np.int32)
        order = np.argsort(self.people)
        numbers[order[np.searchsorted(self.people, users, sorter=order)]] = np.arange(len(users))
        baskets = basket = None
        if self.basket is not None:
            keys, places = np.unique(self.basket, return_inverse=True)
            texts = [key and (basket_names.get(key) or f" {key}") for key in keys.tolist()]
            baskets = Ids(sorted(filter(None, texts)))
            basket = baskets.numbers_of(texts)[places]
        return Events(
            Ids(list(names)),
            Ids(self.items),
            np.repeat(numbers, self.sizes),
            self.item,
            tuple(self.types) or (UNTYPED,),
            self.type,
            self.value,
            self.time,
            baskets,
            basket,
        )

    def packed(self) -> Iterator[bytes | memoryview]:
        fields = self._asdict()
        facts = {name: fields.pop(name) for name in ("items", "types")}
        if len(self.items) <= 1 << 16:
            fields["item"] = self.item.astype(np.uint16)
        arrays = {name: array for name, array in fields.items() if array is not None}
        return model_file.pack(facts, arrays)

    @classmethod
    def unpacked(cls, content: memoryview) -> "Columns":
        facts, arrays = model_file.unpack(content, "The stored table")
        return cls(**(facts | arrays))


def _fetch(session: Session, state: State, people: Sequence[int]) -> Columns:
    rows = session.rows(
        "SELECT person, item, type, value, time, basket FROM {events} WHERE person IN ? "
        "ORDER BY person, item, arrival",
        session.many(people),
    )
    keys = np.array(people, np.int64)
    if not rows:
        return Columns.empty()._replace(people=keys, sizes=np.zeros_like(keys))
    person, item, kind, value, time, basket = ([row[n] for row in rows] for n in range(6))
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
    )


def floats(values: Sequence[float | None], kind: Any) -> Array | None:
    """NaN for None, or no column at all if there is nothing else."""
    if values[0] is None and values.count(None) == len(values):
        return None
    return np.array(values, kind)


def _numbered(texts: Sequence[str]) -> tuple[list[str], Array]:
    numbers = dict(zip(dict.fromkeys(texts), count()))
    return list(numbers), np.fromiter(map(numbers.__getitem__, texts), np.int32, len(texts))


def _renumbered(
    parts: Iterable[tuple[list[str], Array]], kind: Any = np.int32
) -> tuple[list[str], Array]:
    """One list of names, and one column of positions in it."""
    numbers: dict[str, int] = {}
    columns = []
    for names, column in parts:
        is_first = not numbers
        new = np.array([numbers.setdefault(name, len(numbers)) for name in names], kind)
        columns.append(column if is_first else new[column])
    return list(numbers), np.concatenate(columns, dtype=kind)


def _concatenated(parts: Sequence[Columns], name: str) -> Array | None:
    columns = [getattr(part, name) for part in parts]
    if all(column is None for column in columns):
        return None
    return np.concatenate(
        [
            np.full(len(part.item), _ABSENT[name]) if column is None else column
            for part, column in zip(parts, columns, strict=True)
        ]
    )


def _sorted_and_used(names: list[str], column: Array, kind: Any) -> tuple[list[str], Array]:
    is_used = np.zeros(len(names), bool)
    is_used[column] = True
    used = sorted(np.flatnonzero(is_used).tolist(), key=names.__getitem__)
    if used == list(range(len(names))):
        return names, column.astype(kind, copy=False)
    numbers = np.zeros(len(names), kind)
    numbers[used] = np.arange(len(used))
    return [names[number] for number in used], numbers[column]


def _unless_all_nan(column: Array | None) -> Array | None:
    if column is None or (np.isnan(column[:1000]).all() and np.isnan(column).all()):
        return None
    return column
