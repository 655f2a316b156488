"""Events as compact columns, so that a rebuild reads only the rows of people who changed."""

from collections.abc import Callable, Iterator
from typing import Any, NamedTuple

import numpy as np

from alsoliked.data.events import UNTYPED, Events
from alsoliked.data.ids import Ids
from alsoliked.kernels.arrays import Array, starts_of
from alsoliked.kernels.sparse import positions_of
from alsoliked.ranking import model_file

# Copying a slice costs about as much as picking this many single entries.
SLICE_COST = 50
# What stands in a column that only some of the events have.
_ABSENT = {
    "value": np.float32(np.nan),
    "basket": np.int64(0),
    **dict.fromkeys(["time", "position", "revenue"], np.float64(np.nan)),
}


class Columns(NamedTuple):
    """Each person's events lie together, ordered by item and then as they came.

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
    position: Array | None = None
    revenue: Array | None = None

    @classmethod
    def empty(cls) -> "Columns":
        return cls(np.empty(0, np.int64), np.empty(0, np.int64), [], [], np.empty(0, np.int32))

    def events(self, names: dict[int, str]) -> Events:
        """For columns that have the users first, and then baskets with no customer."""
        users = users_among(self.people, names)
        numbers = np.full(len(self.people), -1, np.int32)
        numbers[: len(users)] = np.arange(len(users))
        baskets = basket = None
        if self.basket is not None:
            keys, places = np.unique(self.basket, return_inverse=True)
            texts = [key and (names.get(key) or f" {key}") for key in keys.tolist()]
            baskets = Ids(sorted(filter(None, texts)))
            basket = baskets.numbers_of(texts)[places]
        return Events(
            users,
            Ids(self.items),
            np.repeat(numbers, self.sizes),
            self.item,
            tuple(self.types) or (UNTYPED,),
            self.type,
            self.value,
            self.time,
            baskets,
            basket,
            self.position,
            self.revenue,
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
        fields: dict[str, Any] = {**facts, **arrays}
        return cls(**fields)


def users_among(people: Array, names: dict[int, str]) -> Ids:
    # One who has left since is given a name that no id can be.
    return Ids([names.get(key) or f" {n}" for n, key in enumerate(people[people > 0].tolist())])


class Layers:
    """Several sets of columns. Of each person, the last that has them is the one that counts."""

    def __init__(self, *parts: Columns) -> None:
        parts = self._parts = tuple(part for part in parts if len(part.people)) or (
            Columns.empty(),
        )
        self._sizes = np.concatenate([part.sizes for part in parts])
        self._starts = starts_of(self._sizes)
        keys = np.concatenate([part.people for part in parts])
        self.people, from_the_end = np.unique(keys[::-1], return_index=True)
        self._places = len(keys) - 1 - from_the_end
        self.items, items = _united([(part.items, part.item) for part in parts], np.int32)
        kinds = [(part.types, _or_all(part.type, np.int16(0), part)) for part in parts]
        self.types, types = _united(kinds, np.int16)
        self._columns = {"item": items, "type": types}
        for name, absent in _ABSENT.items():
            if any(getattr(part, name) is not None for part in parts):
                self._columns[name] = [_or_all(getattr(part, name), absent, part) for part in parts]

    def sizes_of(self, people: Array) -> Array:
        """0 for a stranger."""
        places = np.searchsorted(self.people, people)
        is_known = np.append(self.people, 0)[places] == people
        return np.asarray(np.append(self._sizes[self._places], 0)[places] * is_known)

    @property
    def with_events(self) -> Array:
        return np.asarray(self.people[self._sizes[self._places] > 0])

    def flattened(self, people: Array) -> Columns:
        """These people in this order, with sorted items and types, and none that they lack."""
        places = self._places[np.searchsorted(self.people, people)]
        pick = self._picker(places)
        picked = {name: pick(columns) for name, columns in self._columns.items()}
        items, item = _only_used(self.items, picked.pop("item").astype(np.int32, copy=False))
        types, kind = _only_used(self.types, picked.pop("type"))
        others = {
            name: column
            for name, column in picked.items()
            if _has_any(column[:1000]) or _has_any(column)
        }
        sizes = self._sizes[places]
        return Columns(people, sizes, items, types, item, kind if types[1:] else None, **others)

    def _picker(self, places: Array) -> Callable[[list[Array]], Array]:
        """What picks, from one column of each part, the entries of the people in these places."""
        starts, firsts = self._starts, starts_of(np.array([len(p.people) for p in self._parts]))
        sources = np.searchsorted(firsts, places, "right") - 1
        # A base is stored in the order wanted, so all but a few people lie in long runs.
        opens = np.ones(len(places) + 1, bool)
        opens[1:-1] = (np.diff(places) != 1) | (np.diff(sources) != 0)
        edges = np.flatnonzero(opens)
        if not len(places) or len(edges) * SLICE_COST > starts[-1]:
            positions = positions_of(starts, places)[1]
            return lambda columns: np.concatenate(columns)[positions]
        sources = sources[edges[:-1]]
        spans = starts[[places[edges[:-1]], places[edges[1:] - 1] + 1]] - starts[firsts[sources]]
        runs = list(zip(sources.tolist(), *spans.tolist(), strict=True))
        return lambda columns: np.concatenate(
            [columns[source][start:stop] for source, start, stop in runs]
        )


def _or_all(column: Array | None, absent: Any, part: Columns) -> Array:
    return np.broadcast_to(absent, len(part.item)) if column is None else column


def _has_any(column: Array) -> bool:
    return bool(column.any() if column.dtype == np.int64 else not np.isnan(column).all())


def _united(parts: list[tuple[list[str], Array]], kind: Any) -> tuple[list[str], list[Array]]:
    """From lists of names and columns of positions in them, one list and columns for that."""
    # The first part is by far the largest, so it keeps its numbers.
    numbers: dict[str, int] = {}
    columns = []
    for names, column in parts:
        is_first = not numbers
        new = np.array([numbers.setdefault(name, len(numbers)) for name in names], kind)
        columns.append(column if is_first else new[column])
    return list(numbers), columns


def _only_used(names: list[str], column: Array) -> tuple[list[str], Array]:
    """The names that the column has positions of, sorted, and its positions among those."""
    is_used = np.zeros(len(names), bool)
    # The first entries often show that each is used.
    for some in (column[:10_000], column[10_000:]):
        if not is_used.all():
            is_used[some] = True
    used = sorted(np.flatnonzero(is_used).tolist(), key=names.__getitem__)
    if used != list(range(len(used))):
        renumbered = np.zeros(len(names), column.dtype)
        renumbered[used] = np.arange(len(used))
        column = renumbered[column]
    return [names[number] for number in used], column
