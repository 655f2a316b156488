"""The SQL for what a store knows of its imports, and for its exports."""

from collections.abc import Iterable, Iterator

from alsoliked.live.db.session import Row, Session

ROWS_AT_ONCE = 100_000
_EXPORTED = (
    "SELECT CASE WHEN person > 0 THEN name END, item, nullif(type, ''), value, time, basket, id, "
    "position, revenue, arrival FROM {events} JOIN {people} USING (person)"
)


def mappings(session: Session) -> list[Row]:
    """Each layout of columns that has been imported, with each way in which it was read."""
    return session.rows("SELECT layout, mapping FROM {mappings}")


def add_mappings(session: Session, rows: Iterable[Row]) -> None:
    session.run_each("INSERT INTO {mappings} VALUES (?, ?) ON CONFLICT DO NOTHING", rows)


def clear_mappings(session: Session) -> None:
    session.run("DELETE FROM {mappings}")


def note_fingerprint(session: Session, fingerprint: int) -> bool:
    """Returns whether it was known."""
    return not session.run("INSERT INTO {imports} VALUES (?) ON CONFLICT DO NOTHING", fingerprint)


def exported_events(session: Session, person: int | None) -> Iterator[list[Row]]:
    """The fields of events, and last their arrival, in which order they come."""
    if person is not None:
        yield session.rows(f"{_EXPORTED} WHERE person = ? ORDER BY arrival", person)
        return
    query, last = f"{_EXPORTED} WHERE arrival > ? ORDER BY arrival LIMIT {ROWS_AT_ONCE}", 0
    while rows := session.rows(query, last):
        yield rows
        last = rows[-1][-1]
