"""The SQL for people: their names, their fields, and their leaving."""

from collections import defaultdict
from collections.abc import Mapping, Sequence
from typing import NamedTuple

import msgspec

from alsoliked.data.catalog import BLANK, Entry
from alsoliked.data.fields import Fields
from alsoliked.data.ids import without_point_zero
from alsoliked.live.db import events
from alsoliked.live.db.session import KEYS_AT_ONCE, Session, in_chunks
from alsoliked.live.db.state import NO_ONE, State, as_json, note_changes, read_state

# How a write holds its people, on PostgreSQL: against their leaving; against each other's
# marks and retries as well; against every other write.
PRESENT, IN_TURN, ALONE = "KEY SHARE", "NO KEY UPDATE", "UPDATE"

_NAMES = "SELECT person, name FROM {people} WHERE substr(name, 1, 1) <> ' '"
_decode = msgspec.json.Decoder(Entry).decode


class Departure(NamedTuple):
    """A merge or a forgetting."""

    heir: int | None
    """Who now has the events up to `time`; None if they were erased."""
    time: float


def known_user(session: Session, state: State, user: str) -> str:
    """`17850.0` means `17850` if only that is in the store, as it does in a file."""
    if (whole := without_point_zero(user)) == user:
        return user
    known = names_of(session, [state.user_key(user), state.user_key(whole)])
    return whole if list(known.values()) == [whole] else user


def key_of(session: Session, user: str) -> int:
    state = read_state(session)
    return state.user_key(known_user(session, state, user))


def everyone(session: Session) -> list[int]:
    return session.column("SELECT person FROM {people}")


def all_names(session: Session) -> dict[int, str]:
    """Without those who have left."""
    return dict(session.rows(_NAMES))


def names_of(session: Session, keys: Sequence[int]) -> dict[int, str]:
    """The same for some. Asked for very many, it gives everyone, which is quicker."""
    if len(keys) > 4 * KEYS_AT_ONCE:
        return all_names(session)
    query = f"{_NAMES} AND person IN ?"
    return dict(row for some in in_chunks(keys) for row in session.rows(query, session.many(some)))


def enrol(session: Session, names: Mapping[int, str], lock: str) -> list[int]:
    """Give these people rows and hold them with `lock`. Returns those whose name is erased."""
    # In key order, so that two batches cannot each wait for the other.
    keys = sorted(names)
    if session.dialect == "sqlite":
        query = (
            "SELECT value, name IS NULL FROM json_each(?) LEFT JOIN {people} ON person = value "
            "WHERE name IS NULL OR substr(name, 1, 1) = ' '"
        )
        is_new: dict[int, bool] = dict(session.rows(query, session.many(keys)))
        new = (row for row in names.items() if is_new.get(row[0]))
        session.insert("people", ("person", "name"), new)
        return [key for key in is_new if not is_new[key] or names[key].startswith(" ")]
    add = "INSERT INTO {people} SELECT * FROM unnest(?::int8[], ?::text[]) ON CONFLICT DO NOTHING"
    session.run(add, keys, [names[key] for key in keys])
    query = "SELECT person, substr(name, 1, 1) = ' ' FROM {people} WHERE person IN ?"
    rows = session.rows(f"{query} ORDER BY person FOR {lock}", session.many(keys))
    return [key for key, is_erased in rows if is_erased]


def write_names(session: Session, names: Mapping[int, str]) -> None:
    if names:
        rows = [(name, key) for key, name in names.items()]
        session.run_each("UPDATE {people} SET name = ? WHERE person = ?", rows)


def latest_times(session: Session, keys: Sequence[int], now: float) -> dict[int, float]:
    """For each person `now`, or the time of their last event if that is later."""
    query = "SELECT person, max(time) FROM {events} WHERE person IN ? AND time > ? GROUP BY person"
    return dict.fromkeys(keys, now) | dict(session.rows(query, session.many(keys), now))


def erase(session: Session, keys: Sequence[int]) -> int:
    """Delete all that is kept under these keys, and every link to them. Returns how many events."""
    many = session.many(keys)
    removed = events.take_back(session, None, "person IN ?", many)
    session.run("DELETE FROM {tombstones} WHERE person IN ?", many)
    session.run("DELETE FROM {profiles} WHERE person IN ?", many)
    session.run("UPDATE {departed} SET heir = NULL WHERE heir IN ? OR person IN ?", many, many)
    return removed


def move(session: Session, old: int, new: int) -> None:
    """All that is kept under one key goes to another, except fields, which are dropped."""
    if moved := session.run("UPDATE {events} SET person = ? WHERE person = ?", new, old):
        note_changes(session, {old: -moved, new: moved})
    session.run("UPDATE {tombstones} SET person = ? WHERE person = ?", new, old)
    session.run("UPDATE {departed} SET heir = ? WHERE heir = ?", new, old)
    session.run("DELETE FROM {profiles} WHERE person = ?", old)


def left_with_events(session: Session) -> list[int]:
    """Those who have left, and yet have events."""
    return session.column(
        "SELECT person FROM {people} AS p WHERE substr(name, 1, 1) = ' ' "
        "AND (SELECT 1 FROM {events} WHERE person = p.person LIMIT 1) = 1"
    )


def add_departures(
    session: Session, times: Mapping[int, float], heir: int | None, revision: int
) -> None:
    session.run_each(
        "INSERT INTO {departed} VALUES (?, ?, ?, ?) "
        "ON CONFLICT (person, time) DO UPDATE SET revision = excluded.revision",
        [(key, heir, time, revision) for key, time in times.items()],
    )


def departures(session: Session, keys: Sequence[int]) -> dict[int, list[Departure]]:
    """Each time that one of these people left, in order."""
    query = "SELECT person, heir, time FROM {departed} WHERE person IN ? ORDER BY revision, time"
    found = defaultdict(list)
    for some in in_chunks(keys):
        for person, heir, time in session.rows(query, session.many(some)):
            found[person].append(Departure(heir, time))
    return dict(found)


def may_be_one(session: Session, given: int, stored: int) -> bool:
    """Whether a merge explains why an event of `given` is stored under another person."""
    query = "SELECT 1 FROM {departed} WHERE person = ? OR heir = ? LIMIT 1"
    has_left = session.rows("SELECT 1 FROM {departed} WHERE person = ? LIMIT 1", given)
    return bool(has_left) or all(session.rows(query, key, key) for key in (given, stored))


def fields_of(session: Session, keys: Sequence[int]) -> dict[int, Fields]:
    query = "SELECT person, fields FROM {profiles} WHERE person IN ?"
    chunks = (session.rows(query, session.many(some)) for some in in_chunks(keys))
    return {key: _decode(text).fields for rows in chunks for key, text in rows}


def all_fields(session: Session) -> dict[str, Fields]:
    """Of everyone who has any, in the order of their names."""
    rows = session.rows("SELECT name, fields FROM {profiles} JOIN {people} USING (person)")
    return {name: _decode(text).fields for name, text in sorted(rows)}


def write_fields(session: Session, fields: Mapping[int, Fields]) -> None:
    """They are kept as a catalogue entry's are, so that dates come back as dates."""
    for some in in_chunks(list(fields)):
        session.run("DELETE FROM {profiles} WHERE person IN ?", session.many(some))
    rows = ((key, as_json(BLANK.with_fields(own))) for key, own in fields.items() if own)
    session.insert("profiles", ("person", "fields"), rows)
    # No one's events have changed, so no read need fetch them.
    note_changes(session, {NO_ONE: 0})
