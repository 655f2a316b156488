"""The SQL for what shelves showed, and for who entered their experiments.

Every write here is made in the turn "showings", so that the totals agree with the people's rows.
"""

from collections.abc import Iterable, Mapping, Sequence
from typing import NamedTuple

import msgspec

from alsoliked.live.db.session import Row, Session
from alsoliked.live.db.state import as_json

TURN = "showings"
COUNTS = ("lists", "results", "fallbacks")
_OF_PEOPLE = "shelf = ? AND person IN ?"


class Tally(NamedTuple):
    """A shelf's day. The last four are 0 until it is closed, and its clicks are deleted."""

    lists: int = 0
    results: int = 0
    fallbacks: int = 0
    people: int = 0
    last_seen: int = 0
    """The people who have not been back since. Summed from a day on, each counts once."""
    clicked: int = 0
    clicks: int = 0
    purchases: int = 0
    revenue: float = 0.0


def _add_up(session: Session, table: str, key: str, sums: Sequence[str], rows: list[Row]) -> None:
    """In one step. Row by row, it would wait for the GIL each time, and hold up the readers."""
    if not rows:
        return
    columns = [*key.split(", "), *sums]
    statement = f"INSERT INTO {{{table}}} AS old ({', '.join(columns)}) %s "
    statement += f"ON CONFLICT ({key}) DO UPDATE SET {_sums(sums)}"
    if session.dialect == "sqlite":
        cells = ", ".join(f"json_extract(value, '$[{n}]')" for n in range(len(columns)))
        session.run(statement % f"SELECT {cells} FROM json_each(?) WHERE true", session.many(rows))
    else:
        types = {"item": "text", "revenue": "float8"}
        arrays = ", ".join(f"?::{types.get(name, 'int8')}[]" for name in columns)
        values = map(list, zip(*rows, strict=True))
        session.run(statement % f"SELECT * FROM unnest({arrays})", *values)


def _sums(columns: Sequence[str]) -> str:
    return ", ".join(f"{name} = old.{name} + excluded.{name}" for name in columns)


def add_tallies(session: Session, shelf: int, days: Mapping[int, Sequence[float]]) -> None:
    rows = [(shelf, day, *tally) for day, tally in days.items()]
    _add_up(session, "tallies", "shelf, day", Tally._fields, rows)


def add_viewers(session: Session, shelf: int, day: int, alike: Mapping[Row, list[int]]) -> None:
    """`alike` has the people with each set of counts. Most have the same, so there are few."""
    key = "shelf, person, day"
    if session.dialect != "sqlite":
        rows = [(shelf, one, day, *counts) for counts, some in alike.items() for one in some]
        _add_up(session, "viewers", key, COUNTS, rows)
        return
    # Each person is then one number to read from the JSON, and not six.
    counts = ", ".join(f"json_extract(value, '$[0][{n}]') AS n{n}" for n in range(len(COUNTS)))
    session.run(
        f"WITH alike AS MATERIALIZED (SELECT {counts}, json_extract(value, '$[1]') AS people "
        f"FROM json_each(?)) INSERT INTO {{viewers}} AS old ({key}, {', '.join(COUNTS)}) "
        "SELECT ?, value, ?, n0, n1, n2 FROM alike, json_each(people) WHERE true "
        f"ON CONFLICT ({key}) DO UPDATE SET {_sums(COUNTS)}",
        *(session.many(alike.items()), shelf, day),
    )


def add_exposures(session: Session, rows: list[Row]) -> None:
    _add_up(session, "exposures", "shelf, item, day", ["lists"], rows)


def add_entrants(
    session: Session, shelf: int, variant: int, times: Mapping[int, float | None]
) -> None:
    """Whoever has a variant keeps it, and their earliest time."""
    each = "json_each(?)" if session.dialect == "sqlite" else "json_each_text(?::json)"
    session.run(
        "INSERT INTO {entrants} AS old (shelf, person, variant, time) "
        f"SELECT ?, CAST(key AS bigint), ?, CAST(value AS double precision) FROM {each} WHERE true "
        "ON CONFLICT (shelf, person) DO UPDATE SET time = excluded.time "
        "WHERE old.time IS NULL OR old.time > excluded.time",
        *(shelf, variant, as_json(times)),
    )


def transaction(session: Session) -> int | None:
    """The number of this one, where the answer to a commit can be lost on its way."""
    return None if session.dialect == "sqlite" else session.column("SELECT txid_current()")[0]


def has_committed(session: Session, number: int) -> bool:
    """One that held the turn before this has ended. After a failover it may be unheard of."""
    query = "SELECT CASE WHEN ? < txid_current() THEN txid_status(?) END"
    return session.column(query, number, number) == ["committed"]


def shelves(session: Session) -> list[int]:
    return session.column("SELECT DISTINCT shelf FROM {tallies}")


def by_last_day(session: Session, shelf: int, people: Sequence[int]) -> dict[int, list[int]]:
    """Those of them who were last served on each day."""
    last = f"SELECT person, max(day) AS day FROM {{viewers}} WHERE {_OF_PEOPLE} GROUP BY person"
    gather = "json_group_array(person)" if session.dialect == "sqlite" else "json_agg(person)::text"
    query = f"SELECT day, {gather} FROM ({last}) AS last GROUP BY day"
    rows = session.rows(query, shelf, session.many(people))
    return {day: msgspec.json.decode(some) for day, some in rows}


def was_seen(session: Session, shelf: int, person: int, day: int) -> bool:
    query = "SELECT 1 FROM {viewers} WHERE shelf = ? AND person = ? AND day = ?"
    return bool(session.rows(query, shelf, person, day))


def take_viewers(session: Session, shelf: int, people: Iterable[int]) -> list[Row]:
    """Delete their rows, and return each one's person, day and counts."""
    query = f"DELETE FROM {{viewers}} WHERE {_OF_PEOPLE} RETURNING person, day, {', '.join(COUNTS)}"
    return session.rows(query, shelf, session.many(people))


def take_entrants(session: Session, shelf: int, people: Iterable[int]) -> dict[int, Row]:
    """Delete their rows, and return each one's variant and time."""
    query = f"DELETE FROM {{entrants}} WHERE {_OF_PEOPLE} RETURNING person, variant, time"
    return {row[0]: row[1:] for row in session.rows(query, shelf, session.many(people))}


def has_entrants(session: Session, shelf: int) -> bool:
    return bool(session.rows("SELECT 1 FROM {entrants} WHERE shelf = ? LIMIT 1", shelf))


def clear_entrants(session: Session, shelf: int) -> None:
    session.run("DELETE FROM {entrants} WHERE shelf = ?", shelf)


def departed_since(session: Session, revision: int) -> list[int]:
    """A merge that had nothing to move began no new revision, so this one's own are included."""
    return list({*session.column("SELECT person FROM {departed} WHERE revision >= ?", revision)})


def variants_since(session: Session, shelf: int, revision: int) -> list[Row]:
    """Each person whom a merge or a forgetting has touched since, and their variant if any."""
    return session.rows(
        "SELECT touched, (SELECT variant FROM {entrants} WHERE shelf = ? AND person = touched) "
        "FROM (SELECT person AS touched FROM {departed} WHERE revision > ? "
        "UNION SELECT heir FROM {departed} WHERE revision > ? AND heir IS NOT NULL) AS people",
        shelf,
        revision,
        revision,
    )


def count_entrants(session: Session, shelf: int, variants: int, until: float) -> Row:
    counts = ", ".join(f"count(*) FILTER (WHERE variant = {number})" for number in range(variants))
    query = f"SELECT {counts} FROM {{entrants}} WHERE shelf = ? AND time <= ?"
    return session.rows(query, shelf, until)[0]


def tallies(session: Session, shelf: int, first_day: int) -> dict[int, Tally]:
    query = f"SELECT day, {', '.join(Tally._fields)} FROM {{tallies}} WHERE shelf = ? AND day >= ?"
    return {day: Tally(*rest) for day, *rest in session.rows(query, shelf, first_day)}


def most_shown(session: Session, shelf: int, first_day: int, n: int) -> list[Row]:
    return session.rows(
        "SELECT item, CAST(sum(lists) AS bigint) AS shown FROM {exposures} "
        "WHERE shelf = ? AND day >= ? GROUP BY item ORDER BY shown DESC, item LIMIT ?",
        shelf,
        first_day,
        n,
    )


def shelves_open_before(session: Session, day: int) -> list[int]:
    query = "SELECT DISTINCT shelf FROM {tallies} WHERE day < ? AND closed IS NULL"
    return session.column(query, day)


def delete_viewers(session: Session, shelf: int, before: int, people: range) -> None:
    query = "DELETE FROM {viewers} WHERE shelf = ? AND person BETWEEN ? AND ? AND day < ?"
    session.run(query, shelf, people[0], people[-1], before)


def close_days(session: Session, shelf: int, before: int) -> None:
    session.run("DELETE FROM {exposures} WHERE shelf = ? AND day < ?", shelf, before)
    session.run("UPDATE {tallies} SET closed = 1 WHERE shelf = ? AND day < ?", shelf, before)
