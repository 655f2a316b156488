"""The SQL for the catalogue, and for finding an item's events."""

from collections.abc import Mapping, Sequence
from typing import Any

import msgspec

from alsoliked.data.catalog import Catalog, Entry
from alsoliked.data.ids import Ids, without_point_zero
from alsoliked.live.db import events
from alsoliked.live.db.session import Session, in_chunks
from alsoliked.live.db.state import as_json, revise

# For more items than this, one pass over the events is quicker than a seek in every stretch.
MOST_SOUGHT = 2000

_SHIFT = ">> 14"
_STRETCH = f"(arrival {_SHIFT})"
_decode = msgspec.json.Decoder(Entry).decode


def known_item(session: Session, item: str) -> str:
    return known_items(session, [item])[0] if without_point_zero(item) != item else item


def known_items(session: Session, items: list[str]) -> list[str]:
    """`17850.0` means `17850` if only that is in the store, as it does in a file."""

    def known(some: list[str]) -> set[str]:
        listed = session.column("SELECT item FROM {items} WHERE item IN ?", session.many(some))
        return {*listed, *with_events(session, list(set(some).difference(listed)))}

    floats = [item for item in items if without_point_zero(item) != item]
    if not floats or not (unknown := set(floats) - known(floats)):
        return items
    as_whole = {item: without_point_zero(item) for item in unknown}
    whole = known(list(as_whole.values()))
    return [as_whole[item] if as_whole.get(item) in whole else item for item in items]


def _stretches(session: Session) -> Any:
    """All that the index by item is divided into, as a parameter."""
    ((first, last),) = session.rows(
        f"SELECT (SELECT min(arrival) FROM {{events}}) {_SHIFT}, "
        f"(SELECT max(arrival) FROM {{events}}) {_SHIFT}"
    )
    return session.many(range(first or 0, (last or 0) + 1))


def with_events(session: Session, items: list[str]) -> list[str]:
    if len(items) > MOST_SOUGHT:
        query = "SELECT DISTINCT item FROM {events} WHERE item IN ?"
        return session.column(query, session.many(items))
    query = f"SELECT 1 FROM {{events}} WHERE {_STRETCH} IN ? AND item = ? LIMIT 1"
    stretches = items and _stretches(session)
    return [item for item in items if session.rows(query, stretches, item)]


def all_with_events(session: Session) -> list[str]:
    return session.column("SELECT DISTINCT item FROM {events}")


def take_back_events(session: Session, items: list[str]) -> int:
    if len(items) > MOST_SOUGHT:
        return events.take_back(session, "removed", "item IN ?", session.many(items))
    condition = f"item IN ? AND {_STRETCH} IN ?"
    return events.take_back(session, "removed", condition, session.many(items), _stretches(session))


def write_entries(session: Session, entries: Mapping[str, Entry | None]) -> None:
    """None marks an item as deleted."""
    if entries:
        revision = revise(session)
        session.run_each(
            "INSERT INTO {items} VALUES (?, ?, ?) ON CONFLICT (item) "
            "DO UPDATE SET entry = excluded.entry, revision = excluded.revision",
            [(item, entry and as_json(entry), revision) for item, entry in entries.items()],
        )


def entries_of(session: Session, items: Sequence[str]) -> dict[str, Entry]:
    query = "SELECT item, entry FROM {items} WHERE item IN ? AND entry IS NOT NULL"
    chunks = (session.rows(query, session.many(chunk)) for chunk in in_chunks(items))
    return {item: _decode(entry) for rows in chunks for item, entry in rows}


def without_entries(session: Session, items: list[str]) -> set[str]:
    """None of them, in a store that has no catalogue."""
    if not session.rows("SELECT 1 FROM {items} LIMIT 1"):
        return set()
    names = known_items(session, items)
    listed = entries_of(session, names)
    return {item for item, name in zip(items, names, strict=True) if name not in listed}


def edited_since(session: Session, revision: int) -> dict[str, Entry | None]:
    """None for an item that was deleted."""
    rows = session.rows("SELECT item, entry FROM {items} WHERE revision > ?", revision)
    return {item: entry and _decode(entry) for item, entry in rows}


def whole_catalog(session: Session) -> Catalog | None:
    rows = session.rows("SELECT item, entry FROM {items} WHERE entry IS NOT NULL ORDER BY item")
    if not rows:
        return None
    return Catalog(Ids([item for item, _ in rows]), [_decode(entry) for _, entry in rows])
