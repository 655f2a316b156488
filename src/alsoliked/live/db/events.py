"""The SQL that adds and removes events, and keeps what is needed of those that have left."""

import time
from collections import Counter
from collections.abc import Collection, Iterable, Sequence
from typing import Any, Literal, NamedTuple

import msgspec

from alsoliked.live.db import batches
from alsoliked.live.db.session import Row, Session, in_chunks
from alsoliked.live.db.state import NO_ONE, nonce, note_changes

Cause = Literal["removed", "undone", "overruled", "cancelled", "deleted", "pruned"]
Pair = tuple[int, str]

IMPORTED, IMPORTED_AND_RECORDED = 1, 2
# `|| ''` keeps the planner off the index of marks, where a popular item has many rows.
OF_PAIR = "person = ? AND item = ? AND type || '' = ?"
_BEFORE_A_NUMBER = "#0 "
ORDER_OF = f"ltrim(%s, '{_BEFORE_A_NUMBER}')"


def order_of(basket: str) -> str:
    """What all the spellings of an order's number share. `ORDER_OF` is the same in SQL."""
    return basket.lstrip(_BEFORE_A_NUMBER)


def _is_order(given: str) -> str:
    return f"{ORDER_OF % 'basket'} = {ORDER_OF % given}"


class StoredEvent(NamedTuple):
    person: int
    item: str
    type: str
    value: float | None
    time: float | None
    basket: str | None
    id: str | None
    id_hash: str | None
    position: float | None
    revenue: float | None
    imported: int | None
    """`IMPORTED_AND_RECORDED` where an export's row bears the id that `record` was given, or is
    a return that was recorded as well."""
    arrival: int
    """Its row's number. Until it has a row, its place in the call, counted from -1 downward."""


class Tombstone(NamedTuple):
    """An event that was taken back at the time `until`. With no person, all events before then."""

    person: int
    item: str
    type: str
    value: float | None
    time: float | None
    basket: str | None
    cause: Cause
    until: float


_COLUMNS = StoredEvent._fields[:-1]
_CONTENT = "person, item, type, value, time, basket"
_TOMBSTONES = f"{{tombstones}} ({_CONTENT}, cause, until)"
_WITH_ROWS = (
    "SELECT person FROM {events} WHERE person IN ? "
    "UNION ALL SELECT person FROM {tombstones} WHERE person IN ?"
)

# One parameter, since the driver takes longer over each than the server does. A retry's id is
# sought in both tables, as an undo may move it from one to the other meanwhile.
_ADD_ONE_IF = f"""
WITH given AS (
    SELECT (e->>0)::int8 AS person, e FROM CAST(? AS jsonb) AS e, {{state}}
    WHERE %s AND revision_id = (e->>11)::int8 AND (e->>7 IS NULL OR (
        NOT EXISTS (SELECT FROM {{events}} WHERE id_hash = e->>7)
        AND NOT EXISTS (SELECT FROM {{spent}} WHERE id_hash = e->>7)
    ))
), known AS (
    SELECT person, name FROM {{people}} WHERE person = (SELECT person FROM given) FOR KEY SHARE
), enrolled AS (
    INSERT INTO {{people}} SELECT person, e->>10 FROM given WHERE NOT EXISTS (TABLE known)
    ON CONFLICT DO NOTHING RETURNING person, name
), added AS (
    INSERT INTO {{events}} ({_CONTENT}, id, id_hash, position, revenue)
    SELECT given.person, e->>1, e->>2, (e->>3)::float8, (e->>4)::float8, e->>5, e->>6, e->>7,
        (e->>8)::float8, (e->>9)::float8
    FROM given, (TABLE known UNION ALL TABLE enrolled) AS held WHERE name = e->>10
    ON CONFLICT (id_hash) WHERE id_hash IS NOT NULL DO NOTHING RETURNING 1
)
INSERT INTO {{changes}} SELECT person, e->>1, (e->>12)::int8, 1 FROM given, added
"""
_ADD_ONE_TO_POSTGRES = _ADD_ONE_IF % "true"
_OF_LINE = f"WHERE person = (e->>0)::int8 AND item = e->>1 AND {_is_order('e->>5')}"
_IS_NEW_LINE = f"""(is_held OR NOT EXISTS (SELECT FROM {{people}} WHERE person = (e->>0)::int8))
    AND NOT EXISTS (SELECT FROM {{events}} {_OF_LINE})
    AND NOT EXISTS (SELECT FROM {{tombstones}} {_OF_LINE})"""
# Only a statement that begins once the person is held sees every line that others have added.
ADD_LINE_ROUTINE = f"""(jsonb) RETURNS boolean AS $$ DECLARE is_held boolean; BEGIN
IF current_setting('transaction_isolation') <> 'read committed' THEN RETURN false; END IF;
PERFORM FROM {{people}} WHERE person = ($1->>0)::int8 FOR NO KEY UPDATE SKIP LOCKED;
is_held := FOUND;
{(_ADD_ONE_IF % _IS_NEW_LINE).replace("?", "$1")};
RETURN FOUND;
END $$"""
_ADD_ONE_TO_SQLITE = f"""
INSERT OR IGNORE INTO {{events}} ({_CONTENT}, id, id_hash, position, revenue)
SELECT ?1, ?2, ?3, ?4, ?5, ?6, ?7, ?8, ?9, ?10 FROM {{people}}, {{state}}
WHERE person = ?1 AND name = ?11 AND revision_id = ?12
AND (?8 IS NULL OR NOT EXISTS (SELECT 1 FROM {{spent}} WHERE id_hash = ?8))
AND NOT (?13 AND EXISTS (
    SELECT 1 FROM {{events}} WHERE person = ?1 AND item = ?2 AND {_is_order("?6")}
    UNION ALL SELECT 1 FROM {{tombstones}} WHERE person = ?1 AND item = ?2 AND {_is_order("?6")}
))
"""


def add_one(
    session: Session, row: Row, name: str, revision_id: int, stand_ins: Sequence[int]
) -> bool:
    """Add the first ten columns of an event, in a transaction of its own, if nothing is in the way.

    In the way are another revision of the store, an id or an order's line that is known, and an
    erased name. Only an order's line has `stand_ins`, under whom it may be known too.
    """
    is_of_order, others = bool(stand_ins), [session.many(stand_ins)] * 2 if stand_ins else []
    if session.dialect == "postgresql":
        given = msgspec.json.encode([*row, name, revision_id, nonce()]).decode()
        if is_of_order:
            query = f"SELECT {{addline}}(CAST(? AS jsonb)) WHERE NOT EXISTS ({_WITH_ROWS})"
            return any(session.column(query, given, *others))
        return bool(session.run(_ADD_ONE_TO_POSTGRES, given))
    if session.joined:
        return False
    with session.transaction(write=True):
        if is_of_order and session.rows(f"{_WITH_ROWS} LIMIT 1", *others):
            return False
        is_new = session.run("INSERT OR IGNORE INTO {people} VALUES (?, ?)", row[0], name)
        if added := session.run(_ADD_ONE_TO_SQLITE, *row, name, revision_id, is_of_order):
            session.run("INSERT INTO {changes} VALUES (?, ?, ?, 1)", row[0], row[1], nonce())
        elif is_new:
            session.run("UPDATE {people} SET name = ? WHERE person = ?", blank(name), row[0])
    return bool(added)


def blank(name: str) -> str:
    """No id begins with a space. At the same length, SQLite overwrites the old bytes."""
    return " " * len(name.encode())


def add(session: Session, events: Sequence[StoredEvent]) -> None:
    if not events:
        return
    columns = dict(zip(_COLUMNS, zip(*events, strict=True), strict=False))
    sizes = Counter(columns["person"])
    if session.dialect == "sqlite" and len(sizes) >= batches.FEWEST_PEOPLE:
        batches.note(session, last_arrival(session) + 1, len(events))
    else:
        sole_items: dict[int, str] = {}
        for person, item in zip(columns["person"], columns["item"], strict=True):
            sole_items[person] = item if sole_items.get(person, item) == item else ""
        note_changes(session, sizes, sole_items)
    # The drivers take longer over a None than over a value.
    filled = {name: values for name, values in columns.items() if values.count(None) < len(events)}
    session.insert("events", list(filled), zip(*filled.values(), strict=True))


def _where(session: Session, condition: str, *parameters: Any) -> list[StoredEvent]:
    query = f"SELECT {', '.join(StoredEvent._fields)} FROM {{events}} WHERE {condition}"
    return list(map(StoredEvent._make, session.rows(query, *parameters)))


def with_ids(session: Session, hashes: Sequence[str]) -> list[StoredEvent]:
    chunks = (_where(session, "id_hash IN ?", session.many(some)) for some in in_chunks(hashes))
    return [event for chunk in chunks for event in chunk]


def spent_among(session: Session, hashes: Sequence[str]) -> set[str]:
    query = "SELECT id_hash FROM {spent} WHERE id_hash IN ?"
    chunks = (session.column(query, session.many(some)) for some in in_chunks(hashes))
    return {found for chunk in chunks for found in chunk}


def columns_by_id(session: Session, columns: Sequence[str], hashes: Sequence[str]) -> set[Row]:
    query = f"SELECT {', '.join(columns)} FROM {{events}} WHERE id_hash IN ?"
    return {row for some in in_chunks(hashes) for row in session.rows(query, session.many(some))}


def has_events(session: Session, person: int) -> bool:
    return bool(session.rows("SELECT 1 FROM {events} WHERE person = ? LIMIT 1", person))


def people_with_rows(session: Session, people: Sequence[int]) -> set[int]:
    """Those of them who have events or tombstones."""
    chunks = (session.column(_WITH_ROWS, *[session.many(some)] * 2) for some in in_chunks(people))
    return {person for chunk in chunks for person in chunk}


def has_any_ids(session: Session) -> bool:
    query = "SELECT 1 FROM {events} WHERE id_hash IS NOT NULL LIMIT 1"
    return bool(session.rows(query) or session.rows("SELECT 1 FROM {spent} LIMIT 1"))


def of_person(session: Session, person: int) -> list[StoredEvent]:
    return _where(session, "person = ? ORDER BY arrival", person)


def recorded_after(session: Session, arrival: int) -> list[StoredEvent]:
    return _where(session, "arrival > ? AND imported IS NULL ORDER BY arrival", arrival)


def last_arrival(session: Session) -> int:
    """0 in a store with no events."""
    return session.column("SELECT max(arrival) FROM {events}")[0] or 0


def of_pairs(session: Session, pairs: Collection[Pair]) -> list[StoredEvent]:
    return list(
        map(StoredEvent._make, rows_of_pairs(session, "events", StoredEvent._fields, pairs))
    )


def tombstones_of_pairs(session: Session, pairs: Collection[Pair]) -> list[Tombstone]:
    return list(
        map(Tombstone._make, rows_of_pairs(session, "tombstones", Tombstone._fields, pairs))
    )


def rows_of_pairs(
    session: Session, table: str, columns: Sequence[str], pairs: Collection[Pair]
) -> list[Row]:
    query = f"SELECT {', '.join(columns)} FROM {{{table}}}"
    if session.dialect == "sqlite" or len(pairs) < 2:
        query += " WHERE person = ? AND item = ?"
        return [row for pair in pairs for row in session.rows(query, *pair)]
    query += " JOIN unnest(?::int8[], ?::text[]) AS pair (person, item) USING (person, item)"
    return session.rows(query, *map(list, zip(*pairs, strict=True)))


def pairs_with_tombstones(session: Session, people: Sequence[int]) -> list[Row]:
    if not session.rows("SELECT 1 FROM {tombstones} LIMIT 1"):
        return []
    query = "SELECT DISTINCT person, item FROM {tombstones} WHERE person IN ? AND item > ''"
    return [row for some in in_chunks(people) for row in session.rows(query, session.many(some))]


def cutoffs(session: Session) -> dict[str, float]:
    """When each deleted item was deleted, and under "" the time before which all was pruned."""
    query = "SELECT item, max(until) FROM {tombstones} WHERE person = ? GROUP BY item"
    return dict(session.rows(query, NO_ONE))


def add_cutoffs(session: Session, items: Iterable[str], cause: Cause, until: float) -> None:
    add_tombstones(
        session, [Tombstone(NO_ONE, item, "", None, None, None, cause, until) for item in items]
    )


def add_tombstones(session: Session, tombstones: Sequence[Tombstone]) -> None:
    if tombstones:
        session.insert("tombstones", Tombstone._fields, tombstones)


def spend(session: Session, hashes: Collection[str]) -> None:
    if hashes:
        rows = [(one,) for one in sorted(hashes)]
        session.run_each("INSERT INTO {spent} VALUES (?) ON CONFLICT DO NOTHING", rows)


def take_back(session: Session, cause: Cause | None, condition: str, *parameters: Any) -> int:
    """Delete events for good: their ids are spent, and with a cause they leave tombstones."""
    keep: dict[str, Row] = {
        "INSERT INTO {spent} SELECT id_hash FROM %s WHERE id_hash IS NOT NULL "
        "ON CONFLICT DO NOTHING": ()
    }
    if cause is not None:
        keep[f"INSERT INTO {_TOMBSTONES} SELECT {_CONTENT}, ?, ? FROM %s"] = cause, time.time()
    return _delete(session, condition, parameters, keep)


def take_back_pair(session: Session, pair: Pair, kind: str | None) -> int:
    if kind is None:
        return take_back(session, "removed", "person = ? AND item = ?", *pair)
    return take_back(session, "removed", OF_PAIR, *pair, kind)


def undo_ids(session: Session, hashes: Iterable[str]) -> int:
    return take_back(session, "undone", "id_hash IN ?", session.many(hashes))


def undo_basket(session: Session, people: Iterable[int], basket: str) -> int:
    condition = f"person IN ? AND {_is_order('?')}"
    return take_back(session, "undone", condition, session.many(people), basket)


def take_back_rows(session: Session, cause: Cause | None, arrivals: Sequence[int]) -> int:
    return take_back(session, cause, "arrival IN ?", session.many(arrivals)) if arrivals else 0


def delete_rows(session: Session, arrivals: Sequence[int]) -> int:
    """Leaving no trace, as they make way for others."""
    return sum(
        _delete(session, "arrival IN ?", [session.many(some)], {}) for some in in_chunks(arrivals)
    )


def _delete(
    session: Session, condition: str, parameters: Sequence[Any], keep: dict[str, Row]
) -> int:
    """Each of `keep` is run, with its parameters, on the rows deleted, which are its `%s`."""
    note = (
        "INSERT INTO {changes} SELECT person, CASE WHEN min(item) = max(item) THEN min(item) "
        "ELSE '' END, ?, -count(*) FROM %s GROUP BY +person"
    )
    steps, delete = {note: (nonce(),), **keep}, f"DELETE FROM {{events}} WHERE {condition}"
    if session.dialect == "postgresql":
        # One statement, so that every step sees the same rows.
        parts = (f"step{n} AS ({step % 'gone'})" for n, step in enumerate(steps))
        query = f"WITH gone AS ({delete} RETURNING *), {', '.join(parts)} SELECT count(*) FROM gone"
        given = (value for values in steps.values() for value in values)
        return int(session.column(query.replace("BY +", "BY "), *parameters, *given)[0])
    gone = f"(SELECT * FROM {{events}} WHERE {condition})"
    for step, values in steps.items():
        if not session.run(step % gone, *values, *parameters) and step is note:
            return 0
    return session.run(delete, *parameters)
