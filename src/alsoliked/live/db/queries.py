"""Questions that go to the events themselves, so that the answer is never behind."""

import time
from typing import NamedTuple

import msgspec

from alsoliked.data.catalog import fold
from alsoliked.data.events import RATING
from alsoliked.live.db.events import OF_PAIR
from alsoliked.live.db.items import entries_of, known_item
from alsoliked.live.db.people import key_of, known_user
from alsoliked.live.db.session import Row, Session
from alsoliked.live.db.state import read_state

_NEWEST_FIRST = "ORDER BY time DESC NULLS LAST, arrival DESC"
EVERYTHING = 1 << 62


class VoteCounts(NamedTuple):
    likes: int
    dislikes: int


class Status(msgspec.Struct, frozen=True):
    events: int
    users: int
    """In the table that serves, as `items` is."""
    items: int
    model: str
    stale: bool
    """Whether there are changes that the answers of other people do not yet reflect."""
    pending_changes: int
    """One for each person in each write since the stored table was built."""
    small: bool
    """Whether it is rebuilt at every read."""
    table_age: float | None
    """Seconds since the table that serves was built; None if there is none."""
    rebuild_seconds: float | None
    last_error: str | None
    """Why the last rebuild failed; None once one has succeeded."""
    format: int


def has_mark(session: Session, user: str, item: str, mark: str) -> bool:
    pair = key_of(session, user), known_item(session, item)
    return bool(session.rows(f"SELECT 1 FROM {{events}} WHERE {OF_PAIR} LIMIT 1", *pair, mark))


def rating(session: Session, user: str, item: str) -> float | None:
    query = f"SELECT value FROM {{events}} WHERE {OF_PAIR} {_NEWEST_FIRST} LIMIT 1"
    values = session.column(query, key_of(session, user), known_item(session, item), RATING)
    return values[0] if values else None


def marked(session: Session, user: str, mark: str, categories: list[object] | None) -> list[str]:
    query = f"SELECT item FROM {{events}} WHERE person = ? AND type || '' = ? {_NEWEST_FIRST}"
    items: list[str] = list(dict.fromkeys(session.column(query, key_of(session, user), mark)))
    if categories is None:
        return items
    wanted, entries = set(map(fold, categories)), entries_of(session, items)
    return [
        item
        for item in items
        if item in entries and not wanted.isdisjoint(map(fold, entries[item].categories))
    ]


def _marks_of_item(mark: str) -> str:
    # Spelt out, since the index of marks serves only a query that names one.
    return f"FROM {{events}} WHERE item = ? AND type = '{mark}' AND person + 0 > 0"


def marked_by(session: Session, item: str, mark: str, n: int, offset: int) -> list[str]:
    query = (
        "SELECT (SELECT name FROM {people} WHERE person = {events}.person) "
        f"{_marks_of_item(mark)} {_NEWEST_FIRST} LIMIT ?"
    )
    item, limit = known_item(session, item), offset + n
    while True:
        rows = session.column(query, item, min(limit, EVERYTHING))
        # In format 1, an import may have brought one person's mark more than once.
        names = list(dict.fromkeys(rows))
        if len(rows) < limit or len(names) >= offset + n:
            return names[offset : offset + n]
        limit *= 4


def vote_counts(session: Session, item: str) -> VoteCounts:
    counts = (f"(SELECT count(DISTINCT person) {_marks_of_item(m)})" for m in ("like", "dislike"))
    item = known_item(session, item)
    return VoteCounts(*session.rows(f"SELECT {', '.join(counts)}", item, item)[0])


def events_of(session: Session, user: str, n: int, offset: int) -> list[Row]:
    state = read_state(session)
    user = known_user(session, state, user)
    rows = session.rows(
        "SELECT item, type, value, time, basket, id, position, revenue FROM {events} "
        "WHERE person = ? "
        "ORDER BY time DESC NULLS LAST, position DESC NULLS LAST, arrival DESC LIMIT ? OFFSET ?",
        state.user_key(user),
        n,
        offset,
    )
    return [(user, *row) for row in rows]


def age(since: float) -> float:
    return max(0.0, time.time() - since)
