"""The catalogue in a store. Each function runs inside one transaction."""

import time
from collections.abc import Iterable, Mapping
from typing import Any

from msgspec.structs import replace

from alsoliked.data.catalog import ATTRIBUTES, BLANK, Catalog, Entry
from alsoliked.data.fields import Fields, checked_fields
from alsoliked.data.ids import clean_id
from alsoliked.errors import InputError, suggestion
from alsoliked.live.db import events
from alsoliked.live.db import items as sql
from alsoliked.live.db.session import Session
from alsoliked.live.db.state import read_state
from alsoliked.live.errors import EventError
from alsoliked.live.events.checking import UNSTORABLE, required_id
from alsoliked.notices import notice

Edits = list[tuple[str, dict[str, Any]]]
"""Items, each with the fields of its entry that are to be set."""

_EDITABLE = (*ATTRIBUTES, "fields")


def checked_edits(entries: Mapping[Any, Any] | Iterable[Mapping[str, Any]] | Catalog) -> Edits:
    if isinstance(entries, Catalog):
        entries = dict(zip(entries.items.texts, entries.entries, strict=True))
    if isinstance(entries, Mapping):
        return [checked_edit(item, fields) for item, fields in entries.items()]
    edits = []
    for position, row in enumerate(entries):
        try:
            if not isinstance(row, Mapping):
                raise InputError(f"an entry is a dict, not {type(row).__name__}.")
            fields = {name: value for name, value in row.items() if name != "item"}
            edits.append(checked_edit(row.get("item"), fields))
        except EventError as error:
            raise EventError(error.field, error.problem, position, "items") from None
        except InputError as error:
            raise InputError(f"items[{position}]: {error}") from None
    return edits


def edits_in(catalog: Catalog, states_availability: bool, is_whole: bool) -> Edits:
    """Only what the source filled in, so that a file of titles puts nothing back on sale.

    A whole catalogue does put its items on sale, unless it says otherwise.
    """
    edits = []
    for item, entry in zip(catalog.items.texts, catalog.entries, strict=True):
        fields = {
            name: value for name, value in _parts(entry).items() if value != getattr(BLANK, name)
        }
        if is_whole or (states_availability and item not in catalog.unsaid):
            fields["available"] = entry.available
        edits.append(checked_edit(item, fields))
    return edits


def _parts(entry: Entry) -> dict[str, Any]:
    return {name: getattr(entry, name) for name in _EDITABLE}


def checked_edit(item: object, given: Mapping[str, Any] | Entry) -> tuple[str, dict[str, Any]]:
    item = required_id(item, "item")
    if isinstance(given, Entry):
        given = _parts(given)
    if not isinstance(given, Mapping):
        raise InputError(f'The entry of "{item}" must be a dict of fields.')
    fields = {"categories" if name == "category" else name: given[name] for name in given}
    for name, value in fields.items():
        if name not in _EDITABLE:
            hint = suggestion(str(name), _EDITABLE)
            raise EventError(str(name), f"there is no such field. {hint}")
        if name == "fields":
            fields[name] = own_fields(value)
        elif name == "available":
            if value not in (True, False):
                raise EventError(name, "it must be true or false.")
            fields[name] = bool(value)
        elif name in ("categories", "tags"):
            several = isinstance(value, Iterable) and not isinstance(value, str)
            texts = (_text(one, name) for one in (value if several else [value]))
            fields[name] = tuple(dict.fromkeys(filter(None, texts)))
        else:
            fields[name] = _text(value, name)
    return item, fields


def own_fields(given: object) -> Fields:
    try:
        return checked_fields(given)
    except InputError as error:
        raise EventError("fields", str(error)) from None


def _text(value: object, field: str) -> str | None:
    if isinstance(value, Iterable) and not isinstance(value, str):
        raise EventError(field, f"it must be text, not {type(value).__name__}.")
    if UNSTORABLE.search(text := clean_id(value)):
        raise EventError(field, "it holds a NUL or a broken character.")
    return text or None


def changed_entries(session: Session, edits: Edits) -> dict[str, Entry]:
    """What the edits would make of the entries that they change."""
    items = sql.known_items(session, [item for item, _ in edits])
    old = sql.entries_of(session, items)
    new = dict(old)
    for item, (_, fields) in zip(items, edits, strict=True):
        entry = new.get(item, BLANK).with_fields(fields.get("fields", {}))
        new[item] = replace(entry, **{**fields, "fields": entry.fields})
    return {item: entry for item, entry in new.items() if entry != old.get(item)}


def edit(session: Session, edits: Edits) -> int:
    read_state(session, lock=True)
    sql.write_entries(session, entries := changed_entries(session, edits))
    return len(entries)


def withdrawals(session: Session, listed: list[str], force: bool) -> Edits:
    """Edits that take off sale whatever a whole catalogue lacks, even an item with no entry."""
    catalog = sql.whole_catalog(session)
    entries = dict(zip(catalog.items.texts, catalog.entries, strict=True)) if catalog else {}
    on_sale = {item for item, entry in entries.items() if entry.available}
    unlisted = set(sql.all_with_events(session)) - entries.keys()
    kept = set(sql.known_items(session, listed))
    usual = on_sale or unlisted
    if not force and (not kept or 2 * len(usual - kept) > len(usual)):
        what = f"lacks {len(usual - kept):,} of the {len(usual):,} items" if kept else "is empty"
        raise InputError(
            f"Nothing was imported: the new catalogue {what}. Check that the file is whole and "
            "has the same ids. If it is right, pass force=True (--force)."
        )
    if missing := sorted((on_sale | unlisted) - kept):
        notice(f"{len(missing):,} item(s) that the catalogue lacks are now unavailable.")
    return [(item, {"available": False}) for item in missing]


def delete(session: Session, items: list[str]) -> int:
    items = sql.known_items(session, items)
    met = sql.with_events(session, items)
    removed = sql.take_back_events(session, met) if met else 0
    events.add_cutoffs(session, items, "deleted", time.time())
    sql.write_entries(session, dict.fromkeys([*met, *sql.entries_of(session, items)]))
    return removed
