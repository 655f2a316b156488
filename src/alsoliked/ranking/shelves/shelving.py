"""Setting shelves, and reading them."""

from collections.abc import Callable, Iterable, Mapping, Sequence
from typing import Any

from alsoliked.data.ids import Id
from alsoliked.errors import InputError, UnknownIdError, suggestion
from alsoliked.notices import notice
from alsoliked.ranking.asking import Asking
from alsoliked.ranking.parameters import MAX_SHELVES_A_PAGE, Filters, Some
from alsoliked.ranking.results import Page
from alsoliked.ranking.shelves.filling import Visit
from alsoliked.ranking.shelves.questions import ShelfQuestions, check_questions
from alsoliked.ranking.shelves.shelf import MAX_SHELVES, Shelf, checked_name
from alsoliked.ranking.snapshot import Snapshot
from alsoliked.ranking.stages import filtering
from alsoliked.ranking.stages.request import for_items
from alsoliked.ranking.where.syntax import parse

NamedShelves = list[tuple[str | None, Shelf]]
"""A draft has no name."""
Fill = Callable[[NamedShelves], list[Page]]


class Shelving(Asking, ShelfQuestions):
    counts_shelves = True
    """Set it to False to look at a store's shelves: nothing is counted, and a page has no id."""

    def set_shelf(self, name: str, shelf: Shelf | None = None, /, **settings: Any) -> Shelf:
        """Make a shelf, or replace one whole. The settings are `Shelf`'s, and are checked now."""
        new = Shelf.of(settings) if shelf is None else shelf.changed(**settings)
        known = self.shelf_settings()
        if checked_name(name) not in known and len(known) >= MAX_SHELVES:
            raise InputError(f"There may be {MAX_SHELVES} shelves at most. Delete some.")
        self.check_shelf(new)
        self._put_shelf(name, new)
        return new

    def delete_shelf(self, name: str) -> bool:
        """Whether there was such a shelf."""
        if was_there := name in self.shelf_settings():
            self._put_shelf(name, None)
        return was_there

    def shelf_settings(self) -> dict[str, Shelf]:
        """Every shelf, by name."""
        return dict(self.snapshot().shelves.current())

    def shelf_forms(self, name: str) -> list[Shelf]:
        """Each way in which a shelf may be served: as it is, and as its running variants."""
        return [shelf_named(name, self.snapshot().shelves.current())]

    def check_shelf(self, shelf: Shelf) -> None:
        """Refuse a shelf that names a field, a category or an item that the data lacks."""
        check_questions(shelf)
        snapshot = self.snapshot()
        conditions = [text for text in (shelf.where, *(b.where for b in shelf.boost)) if text]
        values = dict.fromkeys(n for text in conditions for n in parse(text).value_names)
        for text in conditions:
            filtering.where(snapshot, text, values | shelf.values, lambda: -1, lenient=False)
        named: Any = {"category": shelf.category, "fields": shelf.fields + shelf.public_fields}
        for_items(snapshot, 1, {k: v for k, v in named.items() if v}, self._strict)  # type: ignore[arg-type]
        if shelf.by is not None:
            self._table(snapshot, shelf.by)  # type: ignore[arg-type]
        if shelf.types:
            self.history("", 1, types=shelf.types)
        self._check_pins(snapshot, shelf)
        Visit(self, None, [""], None, False, {"values": values | shelf.values}).pages(
            [("", shelf)], 1
        )

    def _check_pins(self, snapshot: Snapshot, shelf: Shelf) -> None:
        for pin in shelf.pin:
            if snapshot.data.items.find(pin.item) < 0:
                if self._strict:
                    raise UnknownIdError(f"Unknown item {pin.item!r:.100} in pin.")
                notice(f"The pinned item {pin.item!r:.100} is not known yet, and shows once it is.")

    def _put_shelf(self, name: str, shelf: Shelf | None) -> None:
        self.snapshot().shelves.put(name, shelf)

    def _pages(
        self,
        names: "str | Shelf | Iterable[str | Shelf]",
        user: Id | None,
        items: Some | None,
        n: int | None,
        user_fields: Mapping[str, Any] | None,
        explain: bool,
        filters: Filters,
    ) -> list[Page]:
        wanted: Sequence[Any] = list(names) if _is_several(names) else [names]  # type: ignore[arg-type]
        if len(wanted) > MAX_SHELVES_A_PAGE:
            raise InputError(f"A page may have {MAX_SHELVES_A_PAGE} shelves at most.")
        visit = Visit(self, user, items, user_fields, explain, filters)
        known = visit.snapshot().shelves.current()
        shelves: NamedShelves = []
        for name in wanted:
            if isinstance(name, Shelf):
                check_questions(name)
                shelves.append((None, name))
            elif wanted.count(name) > 1:
                raise InputError(f'The shelf "{name}" is named twice.')
            else:
                shelves.append((name, shelf_named(name, known)))
        return self.served(shelves, user, lambda chosen: visit.pages(chosen, n))

    def served(self, shelves: NamedShelves, user: Id | None, fill: Fill) -> list[Page]:
        """The pages that `fill` makes. A store chooses the variants first, and then counts."""
        return fill(shelves)


def shelf_named(name: object, known: Mapping[str, Shelf]) -> Shelf:
    if not isinstance(name, str) or name not in known:
        hint = suggestion(str(name)[:100], known) if known else "Make one with set_shelf."
        raise UnknownIdError(f"Unknown shelf {name!r:.100}. {hint}")
    return known[name]


def _is_several(names: object) -> bool:
    return type(names) is list or (not isinstance(names, str) and isinstance(names, Iterable))
