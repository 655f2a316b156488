"""Copying every table of a store into another, on either database."""

from collections.abc import Iterable

from alsoliked.live.db import batches
from alsoliked.live.db.session import Session
from alsoliked.live.db.state import note_changes
from alsoliked.notices import progress

ROWS_AT_ONCE = 50_000
# A row that holds a piece of a stored table is up to a megabyte.
BLOBS_AT_ONCE = 32


def is_empty(session: Session) -> bool:
    return not session.rows("SELECT 1 FROM {people} UNION ALL SELECT 1 FROM {items} LIMIT 1")


def copy_tables(source: Session, target: Session, tables: Iterable[str]) -> None:
    """Each session is in a transaction. What the target's tables hold is replaced."""
    sizes = {table: source.column(f"SELECT count(*) FROM {{{table}}}")[0] for table in tables}
    with target.in_bulk(), progress("Copying", sum(sizes.values())) as advance:
        for table in sizes:
            target.run(f"DELETE FROM {{{table}}}")
            types = _column_types(target, table)
            columns = [f'"{name}"' for name in types]
            size = BLOBS_AT_ONCE if {"blob", "bytea"} & {*types.values()} else ROWS_AT_ONCE
            query = f"SELECT {', '.join(columns)} FROM {{{table}}}"
            for rows in _batches(source, query, size):
                target.insert(table, columns, rows)
                advance(len(rows))
            if target.dialect == "postgresql":
                _continue_numbering(target, table, types)
    # A read on PostgreSQL looks only for a person's own changes.
    note_changes(target, {person: 0 for person, _ in batches.pairs(source)})


def _column_types(session: Session, table: str) -> dict[str, str]:
    if session.dialect == "sqlite":
        query = "SELECT name, lower(type) FROM pragma_table_info(?)"
        return dict(session.rows(query, session.prefix + table))
    query = (
        "SELECT attname::text, atttypid::regtype::text FROM pg_attribute "
        f"WHERE attrelid = '{{{table}}}'::regclass AND attnum > 0 AND NOT attisdropped"
    )
    return dict(session.rows(query))


def _batches(session: Session, query: str, size: int) -> Iterable[list[tuple[object, ...]]]:
    if session.dialect == "sqlite":
        cursor = session.connection.execute(session.spell(query))
        cursor.row_factory = None
        yield from iter(lambda: cursor.fetchmany(size), [])
        return
    session.run(f"DECLARE alsoliked_copy NO SCROLL CURSOR FOR {query}")
    yield from iter(lambda: session.rows(f"FETCH {size} FROM alsoliked_copy"), [])
    session.run("CLOSE alsoliked_copy")


def _continue_numbering(session: Session, table: str, columns: Iterable[str]) -> None:
    """Rows that are added later must be numbered after those that were copied."""
    for column in columns:
        query = f"SELECT pg_get_serial_sequence('{{{table}}}', ?)"
        if (sequence := session.column(query, column)[0]) is not None:
            session.rows(f'SELECT setval(?, max("{column}")) FROM {{{table}}}', sequence)
