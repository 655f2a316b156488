"""The SQL that adds and removes events."""

from collections.abc import Iterable, Sequence
from typing import Any

import msgspec

from alsoliked.live.db.session import Row, Session

_SOLE_ITEM = "CASE WHEN min(item) = max(item) THEN min(item) ELSE '' END"
_ADD_ONE = """
WITH given AS (
    SELECT (e->>0)::int8 AS person, e FROM CAST(? AS jsonb) AS e, {state}
    WHERE stamp = (e->>9)::int8
), known AS (
    SELECT person, name FROM {people} WHERE person = (SELECT person FROM given) FOR KEY SHARE
), enrolled AS (
    INSERT INTO {people} SELECT person, e->>8 FROM given WHERE NOT EXISTS (TABLE known)
    ON CONFLICT DO NOTHING RETURNING person, name
), added AS (
    INSERT INTO {events} (person, item, type, value, time, basket, id, id_hash)
    SELECT given.person, e->>1, e->>2, (e->>3)::float8, (e->>4)::float8, e->>5, e->>6, e->>7
    FROM given, (TABLE known UNION ALL TABLE enrolled) AS held WHERE name = e->>8
    ON CONFLICT (id_hash) WHERE id_hash IS NOT NULL DO NOTHING RETURNING 1
)
INSERT INTO {changes} SELECT person, e->>1, (e->>10)::int8, 1 FROM given, added
"""


def add_plainly(session: Session, row: Row, name: str, stamp: int, nonce: int) -> bool:
    if session.dialect == "postgresql":
        return bool(session.run(_ADD_ONE, msgspec.json.encode([*row, name, stamp, nonce]).decode()))
    return False


def enrol(session: Session, names: dict[int, str], lock: str) -> list[int]:
    keys = sorted(names)
    query = "SELECT person, substr(name, 1, 1) = ' ' FROM {people} WHERE person IN ?"
    if session.dialect == "sqlite":
        session.run_each("INSERT OR IGNORE INTO {people} VALUES (?, ?)", names.items())
    else:
        session.run(
            "INSERT INTO {people} SELECT * FROM unnest(?::int8[], ?::text[]) "
            "ON CONFLICT DO NOTHING",
            keys,
            [names[key] for key in keys],
        )
        query += f" ORDER BY person FOR {lock}"
    return [key for key, erased in session.rows(query, session.many(keys)) if erased]


def events_among(session: Session, pairs: Iterable[Row]) -> list[Row]:
    query = "SELECT arrival, person, item, type FROM {events} WHERE person = ? AND item = ?"
    return [row for pair in pairs for row in session.rows(query, *pair)]


def remove_events(session: Session, condition: str, parameters: Sequence[Any], nonce: int) -> int:
    noted = session.run(
        f"INSERT INTO {{changes}} SELECT person, {_SOLE_ITEM}, ?, -count(*) FROM {{events}} "
        f"WHERE {condition} GROUP BY person",
        nonce,
        *parameters,
    )
    return noted and session.run(f"DELETE FROM {{events}} WHERE {condition}", *parameters)
