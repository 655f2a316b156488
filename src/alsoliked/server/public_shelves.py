"""What a browser may see of a shelf: titles and public fields, and no way to work out the rest."""

import functools
from collections.abc import Collection, Iterator
from typing import Any, NotRequired, TypedDict

from alsoliked.data.catalog import Catalog
from alsoliked.data.ids import Id
from alsoliked.notices import notice
from alsoliked.ranking.results import Page
from alsoliked.ranking.shelves.shelf import Shelf
from alsoliked.ranking.where.syntax import parse
from alsoliked.server import shelf_routes
from alsoliked.server.errors import HTTPError

# Any shop's own pages show these.
ALWAYS_PUBLIC = ("id", "title", "category", "categories")
_JOINING = ("either", "both", "negated", "brackets")
_tell_owner = functools.lru_cache(64)(notice)


class PublicItem(TypedDict):
    """It has no score, source or reasons, which tell of other people and of the boosts."""

    item: Id
    title: str | None
    fields: dict[str, Any]


class PublicShelf(TypedDict):
    name: str
    id: NotRequired[str]
    title: NotRequired[str]
    results: list[PublicItem]
    fallbacks: int


def public_part(page: Page, shelf: Shelf) -> PublicShelf:
    filled: Any = shelf_routes.filled(page)
    results: list[PublicItem] = [
        {
            "item": result.id,
            "title": result.title,
            "fields": {name: (result.fields or {}).get(name) for name in shelf.public_fields},
        }
        for result in page
    ]
    heading: Any = {
        key: filled[key] for key in ("name", "id", "title", "fallbacks") if key in filled
    }
    return heading | {"results": results}  # type: ignore[no-any-return]


def check_steering(
    name: str, shelf: Shelf, catalog: Catalog, values: Collection[str], has_items: bool
) -> None:
    """Refuse to compare a private field with anything that the browser chose.

    A few tries of `cost < :top` would give each item's cost, and `cost < item.cost` their order.
    """
    public = {catalog.field_named(each, True) for each in (*ALWAYS_PUBLIC, *shelf.public_fields)}
    for text in filter(None, (shelf.where, *(boost.where for boost in shelf.boost))):
        for fields, value_names, is_about_item in _comparisons(text):
            is_steered = (is_about_item and has_items) or not value_names.isdisjoint(values)
            private = {catalog.field_named(each, True) for each in fields} - public
            if is_steered and private:
                _tell_owner(
                    f'Browsers cannot steer the shelf "{name}" until its public_fields has '
                    f'"{min(private)}".'
                )
                raise HTTPError(
                    403,
                    f'The shelf "{name}" compares what the page sent with a field that is not '
                    "among its public_fields. The service's log names it.",
                )


@functools.lru_cache(1024)
def _comparisons(text: str) -> list[tuple[set[str], set[str], bool]]:
    """The fields and the values that each names, and whether it looks at the page's item."""
    condition, found = parse(text), []
    for part in _parts(condition.tree):
        tokens: Any = [part] if isinstance(part, str) else part.scan_values(lambda token: token)
        fields, values, is_about_item = set(), set(), False
        for token in tokens:
            spelling = condition.spelling(token)
            if token.type == "VALUE":
                values.add(spelling[1:])
            elif token.type == "ITEM_FIELD":
                fields.add(spelling[len("item.") :].strip("`"))
                is_about_item = True
            elif token.type in ("NAME", "QUOTED_NAME"):
                fields.add(spelling.strip("`"))
        found.append((fields, values, is_about_item))
    return found


def _parts(node: Any) -> Iterator[Any]:
    if getattr(node, "data", None) in _JOINING:
        for child in filter(None, node.children):
            yield from _parts(child)
    else:
        yield node
