"""Marks that take each other's place: a like, a dislike and a hide of the same item."""

from collections.abc import Iterable, Sequence

from alsoliked.live.db import events as sql
from alsoliked.live.db.session import Row, Session, in_chunks
from alsoliked.live.db.state import nonce

CLEARS = {"like": ("dislike", "hide"), "dislike": ("like", "hide"), "hide": (), "bookmark": ()}
"""The marks, and what each takes the place of."""
# Rows with the same time, or none, have no order that a second import would repeat.
_ON_A_TIE = {"like": 0, "dislike": 1, "hide": 2}


def after_clearing(session: Session, rows: list[Row], stored: list[Row]) -> list[Row]:
    """A mark replaces the same mark, and those it clears, in the store and earlier in `rows`."""
    replaced: set[Row] = set()
    kept, dropped = [], []
    for row in reversed(rows):
        key, item, kind = row[:3]
        if row[:3] not in replaced:
            kept.append(row)
        elif row[-1]:
            dropped.append(row[-1:])
        # Likes in a basket with no customer are no one's marks.
        if kind in CLEARS and key > 0:
            replaced.update((key, item, other) for other in (kind, *CLEARS[kind]))
    if dropped:
        session.run_each("INSERT INTO {spent} VALUES (?) ON CONFLICT DO NOTHING", dropped)
    clear(session, [row[0] for row in stored if row[1:] in replaced])
    return kept[::-1]


def between(session: Session, one: int, other: int) -> list[int]:
    """The marks that would have been cleared had these two been one person all along."""
    marks = session.rows(
        "SELECT item, type, person, arrival FROM {events} WHERE person IN ? AND type IN ? "
        "ORDER BY time NULLS FIRST, arrival",
        session.many([one, other]),
        session.many(CLEARS),
    )
    standing: dict[tuple[str, str, int], list[int]] = {}
    overruled = []
    for item, mark, person, arrival in marks:
        for earlier in (mark, *CLEARS[mark]):
            overruled += standing.pop((item, earlier, one + other - person), [])
        standing.setdefault((item, mark, person), []).append(arrival)
    return overruled


def settle(session: Session, people: Sequence[int]) -> None:
    """After an import, clear each of these people's marks that a later one overrules."""
    contested = (
        "SELECT person, item FROM {events} WHERE person IN ? AND type || '' IN ? "
        "GROUP BY person, item HAVING min(type) <> max(type)"
    )
    query = (
        f"SELECT person, item, type, time, arrival FROM ({contested}) AS pairs "
        "JOIN {events} USING (person, item) WHERE type || '' IN ?"
    )
    kinds = session.many(_ON_A_TIE)
    for chunk in in_chunks(people):
        marks = session.rows(query, session.many(chunk), kinds, kinds)
        marks.sort(key=lambda row: (row[3] is not None, row[3], _ON_A_TIE[row[2]]))
        standing: dict[Row, list[int]] = {}
        overruled = []
        for person, item, mark, _, arrival in marks:
            for earlier in CLEARS[mark]:
                overruled += standing.pop((person, item, earlier), [])
            standing.setdefault((person, item, mark), []).append(arrival)
        clear(session, overruled)


def clear(session: Session, arrivals: Sequence[int]) -> None:
    """Remove marks, and keep their receipts."""
    if arrivals:
        session.run(
            "INSERT INTO {spent} SELECT id_hash FROM {events} "
            "WHERE arrival IN ? AND id_hash IS NOT NULL ON CONFLICT DO NOTHING",
            session.many(arrivals),
        )
        sql.remove_events(session, "arrival IN ?", [session.many(arrivals)], nonce())


def spent_among(session: Session, receipts: Iterable[str]) -> set[str]:
    query = "SELECT id_hash FROM {spent} WHERE id_hash IN ?"
    chunks = (session.column(query, session.many(chunk)) for chunk in in_chunks(list(receipts)))
    return {receipt for chunk in chunks for receipt in chunk}
