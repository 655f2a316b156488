"""What is known of items apart from events."""

import functools
import re
from collections import defaultdict
from collections.abc import Container, Iterable, Mapping, Sequence
from itertools import chain
from operator import attrgetter
from typing import Any

import msgspec
import numpy as np
from numpy.typing import NDArray

from alsoliked.data.columns import Column
from alsoliked.data.fields import Fields, date_names, restore_dates
from alsoliked.data.ids import Ids, clean_id
from alsoliked.data.lazy import lazy
from alsoliked.errors import InputError, suggestion
from alsoliked.kernels.arrays import Mask


class Entry(msgspec.Struct, frozen=True, omit_defaults=True, gc=False):
    """One item's catalogue entry."""

    title: str | None = None
    categories: tuple[str, ...] = ()
    tags: tuple[str, ...] = ()
    text: str | None = None
    available: bool = True
    group: str | None = None
    fields: Fields = {}
    """Everything else that is known of it, such as its price. Change them by `with_fields`."""
    date_fields: tuple[str, ...] = ()

    def __post_init__(self) -> None:
        if self.date_fields:
            restore_dates(self.fields, self.date_fields)

    def with_fields(self, changes: Fields) -> "Entry":
        """With these checked fields set, or removed where they are None."""
        fields = {name: v for name, v in (self.fields | changes).items() if v is not None}
        return msgspec.structs.replace(self, fields=fields, date_fields=date_names(fields))


BLANK = Entry()
# What every entry has, apart from its fields.
ATTRIBUTES = ("title", "categories", "tags", "text", "available", "group")
# What a condition or `fields=` may name besides the fields.
_ATTRIBUTES_BY_NAME = {name: name for name in ("title", "categories", "tags", "text", "group")}
_ATTRIBUTES_BY_NAME |= {"category": "categories", "tag": "tags"}
# For more changes, building a column again is as quick as amending it.
MOST_CHANGES_TO_AMEND = 5000


def fold(name: object) -> str:
    """Titles and categories are matched whatever their case."""
    return clean_id(name).casefold()


def folded(names: tuple[str, ...]) -> set[str]:
    return set(map(fold, names))


class Catalog:
    """An entry for each of `items`, in the same order.

    `unsaid` are the items that are available only because the source did not say.
    """

    def __init__(self, items: Ids, entries: Sequence[Entry], unsaid: Container[str] = ()) -> None:
        self.items, self.entries, self.unsaid = items, entries, unsaid
        self._columns: dict[str, Column] = {}

    def over(self, items: Ids) -> "Catalog":
        """The same entries lined up with other items, blank where there is none."""
        if items is self.items:
            return self
        entries = [BLANK] * len(items)
        for number, entry in zip(self.items.numbers_in(items).tolist(), self.entries, strict=True):
            if number >= 0:
                entries[number] = entry
        return Catalog(items, entries)

    def with_entries(self, changes: Mapping[int, Entry]) -> "Catalog":
        """A copy with these entries, which keeps or amends what has been worked out here."""
        entries = list(self.entries)
        for number, entry in changes.items():
            entries[number] = entry
        new, known = Catalog(self.items, entries), vars(self)
        for index, name in {
            "categories": "categories",
            "groups": "group",
            "titles": "title",
        }.items():
            of = attrgetter(name)
            if index in known and all(of(entries[n]) == of(self.entries[n]) for n in changes):
                vars(new)[index] = known[index]
        if "field_names" in known:
            added = _field_names(changes.values())
            vars(new)["field_names"] = self.field_names | added
        for name, column in list(self._columns.items()):
            values = {n: v for n in changes if (v := new.value(n, name)) != self.value(n, name)}
            if len(values) <= MOST_CHANGES_TO_AMEND:
                new._columns[name] = column.with_values(values) if values else column
        return new

    def prepare_as(self, other: "Catalog") -> None:
        """Work out now what has been asked of the other."""
        for index in vars(other).keys() & {"categories", "titles", "field_names"}:
            getattr(self, index)
        for name in list(other._columns):
            self.column(name)

    @lazy
    def field_names(self) -> dict[str, None]:
        """Those that any entry has, in the order in which they first come."""
        return _field_names(self.entries)

    def field_named(self, text: str, lenient: bool = False) -> str:
        """`variant_price` finds `Variant Price`. With `lenient`, it may be one that no item has."""
        if text in self.field_names:
            return text
        known = {_plain(name): name for name in ("id", *_ATTRIBUTES_BY_NAME, *self.field_names)}
        if (name := known.get(_plain(text))) is None and not lenient:
            names = sorted(set(known.values()) - {"category", "tag"})
            hints = dict.fromkeys(suggestion(word, names) for word in (text[:100], ""))
            raise InputError(f"Unknown field {text!r:.100}. {' '.join(hints)}")
        return name or text

    def fields_named(self, texts: object, lenient: bool = False) -> list[tuple[str, str]]:
        """One name or several, or `*` for every field: each as it was given and as it is kept."""
        known, names = self.field_names, []
        is_several = type(texts) is list or (isinstance(texts, Iterable) and type(texts) is not str)
        for text in texts if is_several else [texts]:  # type: ignore[attr-defined]
            if not isinstance(text, str):
                raise InputError(f"fields is a list of names, and {text!r:.50} is not one.")
            if text in known:
                names.append((text, text))
            elif text == "*":
                names += zip(known, known, strict=True)
            else:
                names.append((text, self.field_named(text, lenient)))
        return names

    def value(self, number: int, name: str) -> Any:
        """An item's attribute of this name, or else its field; None if it has neither."""
        entry, attribute = self.entries[number], _ATTRIBUTES_BY_NAME.get(name.casefold())
        value = (attribute and getattr(entry, attribute)) or entry.fields.get(name)
        if name == "id" and name not in self.field_names:
            return self.items.labels[number]
        return list(value) if isinstance(value, list | tuple) else value

    def fields_of(self, numbers: Iterable[int], names: Sequence[tuple[str, str]]) -> list[Fields]:
        """Copies, which a caller may change."""
        entries, found = self.entries, []
        for number in numbers:
            own, fields = entries[number].fields, {}
            for given, name in names:
                value = own.get(name)
                is_plain = value is not None and type(value) is not list
                fields[given] = value if is_plain else self.value(number, name)
            found.append(fields)
        return found

    def column(self, name: str) -> Column:
        if (column := self._columns.get(name)) is None:
            if name in self.field_names and name.casefold() not in _ATTRIBUTES_BY_NAME:
                values = [entry.fields.get(name) for entry in self.entries]
            else:
                values = [self.value(number, name) for number in range(len(self.entries))]
            column = self._columns[name] = Column.of(values)
        return column

    def each_title(self) -> list[str | None]:
        return [entry.title for entry in self.entries]

    @lazy
    def has_groups(self) -> bool:
        return bool(self.groups.max(initial=-1) >= 0)

    @lazy
    def available(self) -> Mask:
        return np.array([entry.available for entry in self.entries], bool)

    @lazy
    def groups(self) -> NDArray[np.int32]:
        """A number for each item's group, or -1."""
        return Ids.intern([entry.group for entry in self.entries], column=False)[1]

    @lazy
    def categories(self) -> dict[str, NDArray[np.int32]]:
        """The items in each category, by folded name."""
        return _members(entry.categories for entry in self.entries)

    @lazy
    def titles(self) -> dict[str, NDArray[np.int32]]:
        """The items that bear each title, by folded title."""
        return _members((entry.title,) if entry.title else () for entry in self.entries)


def _field_names(entries: Iterable[Entry]) -> dict[str, None]:
    return dict.fromkeys(chain.from_iterable(entry.fields for entry in entries))


def _plain(name: str) -> str:
    return re.sub(r"[\W_]+", "", fold(name)) or name


def _members(names_by_item: Iterable[tuple[str, ...]]) -> dict[str, NDArray[np.int32]]:
    members, distinct = defaultdict(list), functools.cache(folded)
    for number, names in enumerate(names_by_item):
        for name in distinct(names):
            members[name].append(number)
    return {name: np.array(numbers, np.int32) for name, numbers in members.items()}
