"""The SQL that finds orders by their numbers, and that prunes them."""

from collections.abc import Collection, Iterable

from alsoliked.live.db.events import ORDER_OF, Tombstone, add_tombstones
from alsoliked.live.db.session import Row, Session

_ORDER = ORDER_OF % "basket"


def _among(session: Session, kind: str) -> str:
    """`IN ?` for a scan. A prepared `= ANY` would go through the whole list for each row."""
    return "IN ?" if session.dialect == "sqlite" else f"IN (SELECT unnest(?::{kind}[]))"


def lines_of_others(session: Session, orders: Collection[str], people: Iterable[int]) -> list[Row]:
    """What anyone but these people has or had in these orders. It reads every event.

    A row has person, item, order, type, time and `imported`.
    """
    lines = f"SELECT person, item, {_ORDER}, type, time, %s WHERE basket IS NOT NULL"
    lines += f" AND person NOT {_among(session, 'int8')} AND {_ORDER} {_among(session, 'text')}"
    query = f"{lines % 'imported FROM {events}'} UNION ALL {lines % 'NULL FROM {tombstones}'}"
    return session.rows(query, *[session.many(people), session.many(orders)] * 2)


def older_than(session: Session, cutoff: float, person: int, limit: int) -> list[Row]:
    """Person, arrival, time, type and order of events from before `cutoff`, from `person` on."""
    query = f"SELECT person, arrival, time, type, {_ORDER} FROM {{events}} WHERE person >= ?"
    return session.rows(f"{query} AND time < ? ORDER BY person LIMIT ?", person, cutoff, limit)


def note_pruned(session: Session, orders: Iterable[tuple[int, str]], now: float) -> None:
    """Each is a person and the hash of an order. Its tombstone has no item."""
    add_tombstones(
        session, [Tombstone(key, "", "", None, None, order, "pruned", now) for key, order in orders]
    )


def pruned_among(session: Session, hashes: Collection[str]) -> set[tuple[int, str]]:
    query = "SELECT person, basket FROM {tombstones} WHERE item = '' AND basket "
    return set(session.rows(query + _among(session, "text"), session.many(hashes)))
