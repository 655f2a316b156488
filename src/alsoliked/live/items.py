"""The catalogue in a store. Each function runs inside one transaction."""

from collections.abc import Iterable, Mapping, Sequence
from typing import Any

import msgspec
from msgspec.structs import replace

from alsoliked.data.catalog import BLANK, Catalog, Entry
from alsoliked.data.ids import Ids, clean_id
from alsoliked.errors import InputError, suggestion
from alsoliked.live.checking import UNSTORABLE, required_id
from alsoliked.live.database import Session, in_chunks
from alsoliked.live.errors import EventError
from alsoliked.live.people import known_item
from alsoliked.live.state import as_json, nonce, read_state, revise

Edits = list[tuple[str, dict[str, Any]]]
"""Items, each with the fields of its entry that are to be set."""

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
        fields = msgspec.to_builtins(entry)
        if states_availability and item not in catalog.unsaid:
            fields["available"] = entry.available
        edits.append(checked_edit(item, fields))
    return edits


def checked_edit(item: object, given: Mapping[str, Any] | Entry) -> tuple[str, dict[str, Any]]:
    item = required_id(item, "item")
    if isinstance(given, Entry):
        given = msgspec.structs.asdict(given)
    if not isinstance(given, Mapping):
        raise InputError(f'The entry of "{item}" must be a dict of fields.')
    fields = {"categories" if name == "category" else name: given[name] for name in given}
    for name, value in fields.items():
        if name not in Entry.__struct_fields__:
            hint = suggestion(str(name), Entry.__struct_fields__)
            raise EventError(str(name), f"there is no such field. {hint}")
        if name == "available":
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


def changed_entries(session: Session, edits: Edits) -> dict[str, Entry]:
    """What the edits would make of the entries that they change."""
    edits = [(known_item(session, item), fields) for item, fields in edits]
    old = entries_of(session, [item for item, _ in edits])
    new = dict(old)
    for item, fields in edits:
        new[item] = replace(new.get(item, BLANK), **fields)
    return {item: entry for item, entry in new.items() if entry != old.get(item)}


def edit(session: Session, edits: Edits) -> int:
    read_state(session, lock=True)
    entries = changed_entries(session, edits)
    _write(session, {item: as_json(entry) for item, entry in entries.items()})
    return len(entries)


def delete(session: Session, items: Sequence[str]) -> int:
    items = [known_item(session, item) for item in items]
    wanted = session.many(items)
    met = session.column("SELECT DISTINCT item FROM {events} WHERE item IN ?", wanted)
    removed = session.remove_events("item IN ?", [wanted], nonce()) if met else 0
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
