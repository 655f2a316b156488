"""People's names, and their leaving: by being forgotten, or merged into an account."""

import time
from collections.abc import Sequence

from alsoliked.data.ids import WHOLE_FLOAT
from alsoliked.live.db import events as sql
from alsoliked.live.db.session import KEYS_AT_ONCE, Session, in_chunks
from alsoliked.live.db.state import State, nonce, note_changes, read_state, revise
from alsoliked.live.events import exclusive_marks as rivals

# How a write holds its people, on PostgreSQL: against their leaving; against each other's
# marks and retries as well; against every other write.
PRESENT, IN_TURN, ALONE = "KEY SHARE", "NO KEY UPDATE", "UPDATE"


def known_user(session: Session, state: State, user: str) -> str:
    """`17850.0` means `17850` if only that is in the store, as it does in a file."""
    if not (user.endswith(".0") and WHOLE_FLOAT.fullmatch(user)):
        return user
    known = names_of(session, [state.user_key(user), state.user_key(user[:-2])])
    return user[:-2] if list(known.values()) == [user[:-2]] else user


def key_of(session: Session, user: str) -> int:
    state = read_state(session)
    return state.user_key(known_user(session, state, user))


def names_of(session: Session, keys: Sequence[int]) -> dict[int, str]:
    """Without those who have left. Asked for very many, it gives everyone, which is quicker."""
    query = "SELECT person, name FROM {people} WHERE substr(name, 1, 1) <> ' '"
    if len(keys) > 4 * KEYS_AT_ONCE:
        return dict(session.rows(query))
    query += " AND person IN ?"
    names: dict[int, str] = {}
    for chunk in in_chunks(keys):
        names.update(session.rows(query, session.many(chunk)))
    return names


def write_names(session: Session, names: dict[int, str]) -> None:
    if names:
        rows = [(name, key) for key, name in names.items()]
        session.run_each("UPDATE {people} SET name = ? WHERE person = ?", rows)


def forget(session: Session, users: Sequence[str]) -> int:
    state = read_state(session)
    users = [known_user(session, state, user) for user in users]
    blanks = {state.user_key(user): _blank(user) for user in users}
    sql.enrol(session, blanks, ALONE)
    cutoffs = _cutoffs(session, list(blanks))
    removed = sql.remove_events(session, "person IN ?", [session.many(blanks)], nonce())
    _depart(session, blanks, cutoffs, None)
    return removed


def merge(session: Session, guest: str, account: str) -> int:
    state = read_state(session)
    guest, account = known_user(session, state, guest), known_user(session, state, account)
    old, new = state.user_key(guest), state.user_key(account)
    if old == new or not session.rows("SELECT 1 FROM {events} WHERE person = ? LIMIT 1", old):
        return 0
    names = {old: guest, new: account}
    write_names(session, {key: names[key] for key in sql.enrol(session, names, ALONE)})
    cutoffs, overruled = _cutoffs(session, [old]), rivals.between(session, old, new)
    moved = session.run("UPDATE {events} SET person = ? WHERE person = ?", new, old)
    note_changes(session, {old: -moved, new: moved})
    rivals.clear(session, overruled)
    _depart(session, {old: _blank(guest)}, cutoffs, new)
    return moved


def _blank(name: str) -> str:
    """No id begins with a space. At the same length, SQLite overwrites the old bytes."""
    return " " * len(name.encode())


def _cutoffs(session: Session, keys: list[int]) -> dict[int, float]:
    """The time up to which an old export may hold each person's rows."""
    now = time.time()
    latest = session.rows(
        "SELECT person, max(time) FROM {events} WHERE person IN ? AND time > ? GROUP BY person",
        session.many(keys),
        now,
    )
    return {**dict.fromkeys(keys, now), **dict(latest)}


def _depart(
    session: Session, blanks: dict[int, str], cutoffs: dict[int, float], heir: int | None
) -> None:
    write_names(session, blanks)
    revision = revise(session)
    session.run_each(
        "INSERT INTO {departed} VALUES (?, ?, ?, ?) ON CONFLICT (person, time) DO UPDATE SET "
        "heir = excluded.heir, revision = excluded.revision",
        [(key, heir, cutoff, revision) for key, cutoff in cutoffs.items()],
    )


def departures(session: Session, keys: Sequence[int]) -> dict[int, tuple[int | None, float]]:
    """The heir and the cutoff of each of these people who has left."""
    query = "SELECT person, heir, time FROM {departed} WHERE person IN ? ORDER BY time"
    rows = (row for chunk in in_chunks(keys) for row in session.rows(query, session.many(chunk)))
    return {person: (heir, cutoff) for person, heir, cutoff in rows}
