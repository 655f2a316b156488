"""What is known of items apart from events."""

import functools
from collections import defaultdict
from collections.abc import Container, Iterable, Sequence

import msgspec
import numpy as np
from numpy.typing import NDArray

from alsoliked.data.fields import Fields, date_names, restore_dates
from alsoliked.data.ids import Ids, clean_id
from alsoliked.data.lazy import lazy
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

    def over(self, items: Ids) -> "Catalog":
        """The same entries lined up with other items, blank where there is none."""
        if items is self.items:
            return self
        entries = [BLANK] * len(items)
        for number, entry in zip(self.items.numbers_in(items).tolist(), self.entries, strict=True):
            if number >= 0:
                entries[number] = entry
        return Catalog(items, entries)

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


def _members(names_by_item: Iterable[tuple[str, ...]]) -> dict[str, NDArray[np.int32]]:
    members, distinct = defaultdict(list), functools.cache(folded)
    for number, names in enumerate(names_by_item):
        for name in distinct(names):
            members[name].append(number)
    return {name: np.array(numbers, np.int32) for name, numbers in members.items()}
