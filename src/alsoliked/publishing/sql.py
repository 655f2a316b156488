"""Lists as plain SQL tables, refilled in one transaction so that grants and views survive."""

from collections.abc import Callable
from contextlib import closing
from pathlib import Path

import polars as pl

from alsoliked.errors import InputError
from alsoliked.live.db.address import Address, is_store
from alsoliked.live.db.database import Database
from alsoliked.live.db.session import Session
from alsoliked.publishing.frames import Frames

ROWS_AT_ONCE = 100_000
WAIT_SECONDS = 60
_TYPES = {"rank": "INTEGER", "score": "DOUBLE PRECISION"}


def writer(url: str, prefix: str) -> Callable[[Frames], None]:
    if not is_store(url):
        raise InputError("Publish to redis://..., postgresql://..., or a SQLite file named *.db.")
    address = Address.of(url)

    def write(frames: Frames) -> None:
        with closing(Database(address, f"{prefix}_", WAIT_SECONDS)) as database:
            database.may_create = True
            database.write(lambda session: _replace(session, frames))

    if address.kind != "sqlite" or Path(address.location).exists():
        write({})
    return write


def _replace(session: Session, frames: Frames) -> None:
    is_sqlite = session.dialect == "sqlite"
    if is_sqlite and session.rows("SELECT 1 FROM sqlite_master WHERE name GLOB 'alsoliked_*state'"):
        raise InputError(
            f"{session.shown} holds a store, and forget() could not clear a person from lists "
            "published there. Publish to another file."
        )
    # Readers see the old rows until the commit.
    session.take_turn("publish")
    for name, parts in frames.items():
        table = session.prefix + name
        for number, frame in enumerate(parts.read()):
            if not number:
                session.run(_creation(table, frame) + (" WITHOUT ROWID" if is_sqlite else ""))
                session.run(f"DELETE FROM {table}")
            _add(session, name, frame)


def _add(session: Session, name: str, frame: pl.DataFrame) -> None:
    if session.dialect == "sqlite":
        session.insert(name, frame.columns, frame.iter_rows(buffer_size=ROWS_AT_ONCE))
        return
    # Polars writes CSV many times faster than the driver takes rows.
    copy = f"COPY {session.prefix}{name} ({', '.join(frame.columns)}) FROM STDIN (FORMAT CSV)"
    with session.cursor.copy(copy) as stream:
        for part in frame.iter_slices(ROWS_AT_ONCE):
            stream.write(part.write_csv(include_header=False, quote_style="non_numeric"))


def _creation(table: str, frame: pl.DataFrame) -> str:
    columns = [f"{name} {_TYPES.get(name, 'TEXT')} NOT NULL" for name in frame.columns]
    owner = frame.columns[: frame.columns.index("rank") - 1]
    key = f"PRIMARY KEY ({', '.join([*owner, 'rank'])})"
    return f"CREATE TABLE IF NOT EXISTS {table} ({', '.join([*columns, key])})"
