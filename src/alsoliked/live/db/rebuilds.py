"""The SQL of refreshing: what has changed, the rows that a table is built from, and the swap."""

from collections import defaultdict
from collections.abc import Callable, Collection, Iterable, Mapping, Sequence
from operator import itemgetter
from typing import Any, NamedTuple

import msgspec

from alsoliked.live.db import batches, blobs
from alsoliked.live.db.events import Pair, rows_of_pairs
from alsoliked.live.db.session import Row, Session, in_chunks
from alsoliked.live.db.state import (
    ETAG,
    NO_ONE,
    Built,
    Failure,
    State,
    as_json,
    note_changes,
    read_state,
)

_TO_BUILD_FROM = "person", "item", "type", "value", "time", "basket", "position", "revenue"
IS_STALE = "CASE WHEN EXISTS (SELECT 1 FROM {changes}) THEN 1 ELSE 0 END"
# Nonces are random, so their sum tells one set of changes from another, rolled back or not.
_CHECKSUM = "CAST(coalesce(sum(nonce >> 24), 0) AS BIGINT)"
_ETAG_AND_CHECKSUM = f"SELECT {ETAG}, {_CHECKSUM} FROM {{changes}}"
_ETAG_AND_IS_STALE = f"SELECT {ETAG}, {IS_STALE}"


class Pending(NamedTuple):
    """The changes that the stored table lacks."""

    changes: int
    events: int
    """Added, less removed."""
    checksum: int


def pending(session: Session) -> Pending:
    count = f"coalesce(sum(CASE WHEN {batches.IS_BATCH} THEN size ELSE 1 END), 0)"
    query = f"SELECT {count}, coalesce(sum(size), 0), {_CHECKSUM} FROM {{changes}}"
    return Pending(*map(int, session.rows(query)[0]))


def etag_and_checksum(session: Session) -> Row:
    return session.rows(_ETAG_AND_CHECKSUM)[0]


def etag_and_is_stale(session: Session) -> Row:
    return session.rows(_ETAG_AND_IS_STALE)[0]


def is_stale(session: Session) -> bool:
    return bool(session.rows("SELECT 1 FROM {changes} LIMIT 1"))


def is_behind(session: Session, state: State) -> bool:
    """Whether the stored table lacks a change, or a scorer that each process has to fit itself."""
    return (state.built is not None and state.built.asked > state.built.fitted) or is_stale(session)


def has_changed_by(session: Session, events: int) -> bool:
    query = "SELECT coalesce(sum(abs(size)), 0) FROM (SELECT size FROM {changes} LIMIT ?) AS a"
    return bool(session.column(query, events)[0] >= events)


def changes(session: Session) -> tuple[dict[int, set[str]], set[int]]:
    """For each person who has changed, for which items: "" is any. And the changes' nonces."""
    rows, changed = session.rows("SELECT person, item, nonce FROM {changes}"), defaultdict(set)
    for person, item, *_ in (*rows, *batches.pairs(session)):
        changed[person].add(item)
    changed.pop(NO_ONE, None)
    return changed, {row[2] for row in rows}


def are_all_pending(session: Session, nonces: set[int]) -> bool:
    query = "SELECT count(DISTINCT nonce) FROM {changes} WHERE nonce IN ?"
    return not nonces or session.column(query, session.many(nonces)) == [len(nonces)]


def all_people(session: Session) -> list[int]:
    return session.column("SELECT person FROM {people}")


def basket_names(session: Session) -> list[str]:
    return session.column("SELECT DISTINCT basket FROM {events} WHERE basket IS NOT NULL")


def event_rows(session: Session, people: Sequence[int]) -> list[Row]:
    query = f"SELECT {', '.join(_TO_BUILD_FROM)} FROM {{events}} WHERE person IN ?"
    return session.rows(f"{query} ORDER BY person, item, arrival", session.many(people))


def pairs_event_rows(session: Session, pairs: Collection[Pair]) -> list[Row]:
    """The same for only some items of each person."""
    rows = rows_of_pairs(session, "events", (*_TO_BUILD_FROM, "arrival"), pairs)
    return [row[:-1] for row in sorted(rows, key=itemgetter(0, 1, -1))]


def departed_since(session: Session, revision: int) -> list[int]:
    return session.column("SELECT person FROM {departed} WHERE revision > ?", revision)


def anyone_forgotten_since(session: Session, revision: int) -> bool:
    query = "SELECT 1 FROM {departed} WHERE revision > ? AND heir IS NULL LIMIT 1"
    return bool(session.rows(query, revision))


def swap(
    session: Session,
    old_id: int,
    new_id: int,
    built: Built,
    contents: Mapping[str, Iterable[bytes | memoryview]],
    nonces: set[int],
) -> bool:
    """Store a table, and delete the changes that it holds. False if the old one has gone."""
    with session.transaction(write=True):
        session.take_turn("swap")
        state = read_state(session)
        if state.table_id != old_id:
            return False
        if (old := state.built) is not None:
            required = max(old.required, built.required)
            built = msgspec.structs.replace(built, required=required, asked=old.asked)
        for name, parts in contents.items():
            blobs.write(session, name, parts)
        for chunk in in_chunks(list(nonces), 100_000):
            session.run("DELETE FROM {changes} WHERE nonce IN ?", session.many(chunk))
        statement = "UPDATE {build} SET table_id = ?, built = ?, failure = NULL"
        session.run(statement, new_id, as_json(built))
    return True


def require_stored_table(session: Session, state: State) -> None:
    """From now on no process may answer from an older one."""
    if state.built is not None and state.built.required < state.built.generation:
        with session.transaction(write=True):
            _amend_built(session, lambda built: {"required": built.generation})


def note_asked(session: Session, name: str, wants_rebuild: bool) -> None:
    built = read_state(session).built
    if built is not None and (wants_rebuild or name not in built.asked):
        with session.transaction(write=True):
            _amend_built(session, lambda built: {"asked": built.asked | {name}})
            if wants_rebuild:
                note_changes(session, {NO_ONE: 0})


def _amend_built(session: Session, changes: Callable[[Built], dict[str, Any]]) -> None:
    session.take_turn("swap")
    if (built := read_state(session).built) is not None:
        amended = msgspec.structs.replace(built, **changes(built))
        session.run("UPDATE {build} SET built = ?", as_json(amended))


def record_failure(session: Session, failure: Failure) -> None:
    with session.transaction(write=True):
        session.run("UPDATE {build} SET failure = ?", as_json(failure))
