"""The catalogue in a store. Each function runs inside one transaction."""

from collections.abc import Iterable, Mapping, Sequence
from typing import Any

import msgspec
from msgspec.structs import replace

from alsoliked.data.catalog import ATTRIBUTES, BLANK, Catalog, Entry
from alsoliked.data.fields import checked_fields
from alsoliked.data.ids import WHOLE_FLOAT, Ids, clean_id
from alsoliked.errors import InputError, suggestion
from alsoliked.live.db import events as sql
from alsoliked.live.db.session import Session, in_chunks
from alsoliked.live.db.state import as_json, nonce, read_state, revise
from alsoliked.live.errors import EventError
from alsoliked.live.events.checking import UNSTORABLE, required_id

Edits = list[tuple[str, dict[str, Any]]]
"""Items, each with the fields of its entry that are to be set."""

# For more items than this, one pass over the events is quicker than a seek in every stretch.
MOST_SOUGHT = 2000

_SHIFT = ">> 14"
_STRETCH = f"(arrival {_SHIFT})"
_EDITABLE = (*ATTRIBUTES, "fields")
_decode = msgspec.json.Decoder(Entry).decode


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


def edits_in(catalog: Catalog, states_availability: bool) -> Edits:
    """Only what the source filled in, so that a file of titles puts nothing back on sale."""
    edits = []
    for item, entry in zip(catalog.items.texts, catalog.entries, strict=True):
        fields = {
            name: value for name, value in _parts(entry).items() if value != getattr(BLANK, name)
        }
        if states_availability and item not in catalog.unsaid:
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
            fields[name] = checked_fields(value)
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


def _text(value: object, field: str) -> str | None:
    if isinstance(value, Iterable) and not isinstance(value, str):
        raise EventError(field, f"it must be text, not {type(value).__name__}.")
    if UNSTORABLE.search(text := clean_id(value)):
        raise EventError(field, "it holds a NUL or a broken character.")
    return text or None


def known_item(session: Session, item: str) -> str:
    return known_items(session, [item])[0] if item.endswith(".0") else item


def known_items(session: Session, items: list[str]) -> list[str]:
    """`17850.0` means `17850` if only that is in the store, as it does in a file."""

    def known(some: list[str]) -> set[str]:
        listed = session.column("SELECT item FROM {items} WHERE item IN ?", session.many(some))
        return {*listed, *_with_events(session, list(set(some).difference(listed)))}

    floats = [item for item in items if item.endswith(".0") and WHOLE_FLOAT.fullmatch(item)]
    if not floats or not (unknown := set(floats) - known(floats)):
        return items
    whole = known([item[:-2] for item in unknown])
    return [item[:-2] if item in unknown and item[:-2] in whole else item for item in items]


def _stretches(session: Session) -> Any:
    """All that the index by item is divided into, as a parameter."""
    ((first, last),) = session.rows(
        f"SELECT (SELECT min(arrival) FROM {{events}}) {_SHIFT}, "
        f"(SELECT max(arrival) FROM {{events}}) {_SHIFT}"
    )
    return session.many(range(first or 0, (last or 0) + 1))


def _with_events(session: Session, items: list[str]) -> list[str]:
    if len(items) > MOST_SOUGHT:
        query = "SELECT DISTINCT item FROM {events} WHERE item IN ?"
        return session.column(query, session.many(items))
    query = f"SELECT 1 FROM {{events}} WHERE {_STRETCH} IN ? AND item = ? LIMIT 1"
    stretches = items and _stretches(session)
    return [item for item in items if session.rows(query, stretches, item)]


def changed_entries(session: Session, edits: Edits) -> dict[str, Entry]:
    """What the edits would make of the entries that they change."""
    items = known_items(session, [item for item, _ in edits])
    old = entries_of(session, items)
    new = dict(old)
    for item, (_, fields) in zip(items, edits, strict=True):
        entry = new.get(item, BLANK).with_fields(fields.get("fields", {}))
        new[item] = replace(entry, **{**fields, "fields": entry.fields})
    return {item: entry for item, entry in new.items() if entry != old.get(item)}


def edit(session: Session, edits: Edits) -> int:
    read_state(session, lock=True)
    entries = changed_entries(session, edits)
    _write(session, {item: as_json(entry) for item, entry in entries.items()})
    return len(entries)


def delete(session: Session, items: list[str]) -> int:
    items = known_items(session, items)
    met = _with_events(session, items)
    condition, parameters = "item IN ?", [session.many(met)]
    if len(met) <= MOST_SOUGHT:
        condition, parameters = (
            f"{condition} AND {_STRETCH} IN ?",
            [*parameters, _stretches(session)],
        )
    removed = sql.remove_events(session, condition, parameters, nonce()) if met else 0
    _write(session, dict.fromkeys([*met, *entries_of(session, items)]))
    return removed


def _write(session: Session, entries: Mapping[str, str | None]) -> None:
    if entries:
        revision = revise(session)
        session.run_each(
            "INSERT INTO {items} VALUES (?, ?, ?) ON CONFLICT (item) "
            "DO UPDATE SET entry = excluded.entry, revision = excluded.revision",
            [(item, entry, revision) for item, entry in entries.items()],
        )


def entries_of(session: Session, items: Sequence[str]) -> dict[str, Entry]:
    query = "SELECT item, entry FROM {items} WHERE item IN ? AND entry IS NOT NULL"
    chunks = (session.rows(query, session.many(chunk)) for chunk in in_chunks(items))
    return {item: _decode(entry) for rows in chunks for item, entry in rows}


def edited_since(session: Session, revision: int) -> dict[str, Entry | None]:
    """None for an item that was deleted."""
    rows = session.rows("SELECT item, entry FROM {items} WHERE revision > ?", revision)
    return {item: entry and _decode(entry) for item, entry in rows}


def whole_catalog(session: Session) -> Catalog | None:
    rows = session.rows("SELECT item, entry FROM {items} WHERE entry IS NOT NULL ORDER BY item")
    if not rows:
        return None
    return Catalog(Ids([item for item, _ in rows]), [_decode(entry) for _, entry in rows])
