"""The two questions about shelves, from which their commands and routes are made."""

import functools
from abc import ABC, abstractmethod
from collections.abc import Callable, Iterable, Mapping
from typing import Annotated, Any, Unpack

from msgspec import Meta

from alsoliked.data.ids import Id
from alsoliked.errors import InputError, suggestion
from alsoliked.ranking.parameters import (
    MAX_SHELVES_A_PAGE,
    About,
    Asker,
    Explain,
    Filters,
    JsonCart,
    JsonCount,
    Name,
    Some,
    UserFields,
)
from alsoliked.ranking.questions import QUESTIONS, Question
from alsoliked.ranking.results import Page
from alsoliked.ranking.shelves.shelf import MAX_SHELVES, Shelf, checked_name

_Name = Annotated[str | Shelf, About("The shelf's name.", Name)]
_Names = Annotated[
    Iterable[str],
    About(
        "The shelves, in order.", Annotated[list[Name], Meta(max_length=MAX_SHELVES_A_PAGE)] | Name
    ),
]
_Items = Annotated[
    Some | None, About("What the page is about, or the cart.", JsonCart, "item", is_revealing=True)
]
_Count = Annotated[int | None, About("How many to list, if not the shelf's number.", JsonCount)]


class ShelfQuestions(ABC):
    def shelf(
        self,
        name: _Name,
        user: Asker = None,
        n: _Count = None,
        *,
        items: _Items = None,
        user_fields: UserFields = None,
        explain: Explain = False,
        **filters: Unpack[Filters],
    ) -> Page:
        """A shelf's items, for a person or for anyone."""
        return self._pages([name], user, items, n, user_fields, explain, filters)[0]

    def shelves(
        self,
        names: _Names,
        user: Asker = None,
        n: _Count = None,
        *,
        items: _Items = None,
        user_fields: UserFields = None,
        explain: Explain = False,
        **filters: Unpack[Filters],
    ) -> dict[str, Page]:
        """Several shelves for one page, by name, with no item twice. Earlier ones choose first."""
        pages = self._pages(names, user, items, n, user_fields, explain, filters)
        return {str(page.name): page for page in pages}

    @abstractmethod
    def _pages(
        self,
        names: str | Shelf | Iterable[str | Shelf],
        user: Id | None,
        items: Some | None,
        n: int | None,
        user_fields: Mapping[str, Any] | None,
        explain: bool,
        filters: Filters,
    ) -> list[Page]: ...


SHELF = Question(ShelfQuestions.shelf, needs_model=True, needs_subject=False)
SHELVES = SHELF._replace(method=ShelfQuestions.shelves)  # type: ignore[arg-type]


def shelf_questions() -> list[str]:
    return [name for name, question in QUESTIONS.items() if question.fills_shelves]


def check_questions(shelf: Shelf) -> None:
    _check_questions((shelf.ask, *(shelf.fill or ())), frozenset(shelf.options))


@functools.lru_cache(maxsize=256)
def _check_questions(asks: tuple[str, ...], options: frozenset[str]) -> None:
    for ask in asks:
        if ask not in (known := shelf_questions()):
            raise InputError(f"A shelf cannot ask {ask!r:.100}. {suggestion(ask, known)}")
    for name in options - {each.name for each in QUESTIONS[asks[0]].parameters}:
        raise InputError(f"{name} is not a setting of {asks[0]}. Leave it out.")


def shelves_from(
    tables: object, check: Callable[[Shelf], None] = check_questions
) -> dict[str, Shelf]:
    """From the `shelves` of a config file."""
    if not isinstance(tables, Mapping) or len(tables) > MAX_SHELVES:
        raise InputError(f"shelves is up to {MAX_SHELVES} tables by name, as in [shelves.home].")
    shelves = {}
    for name, settings in tables.items():
        try:
            shelves[checked_name(name)] = Shelf.of(settings)
            check(shelves[name])
        except InputError as error:
            raise InputError(f"The shelf {name!r:.100}: {error}") from None
    return shelves
