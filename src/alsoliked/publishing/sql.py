"""Lists as plain SQL tables, refilled in one transaction so that grants and views survive."""

import sqlite3
from collections.abc import Callable, Iterator
from contextlib import closing
from pathlib import Path

import polars as pl

from alsoliked.errors import InputError, import_extra
from alsoliked.live.db.address import Address, is_store
from alsoliked.live.errors import StoreUnavailableError
from alsoliked.publishing.lists import Frames

ROWS_AT_ONCE = 100_000
_TYPES = {"rank": "INTEGER", "score": "DOUBLE PRECISION"}


def writer(url: str, prefix: str) -> Callable[[Frames], None]:
    if not is_store(url):
        raise InputError("Publish to redis://..., postgresql://..., or a SQLite file named *.db.")
    address = Address.of(url)
    if address.kind == "sqlite":
        fill, failure = _fill_sqlite, sqlite3.Error
    else:
        fill, failure = _fill_postgres, import_extra("psycopg", "postgres").Error

    def write(frames: Frames) -> None:
        try:
            fill(address, {f"{prefix}_{name}": frame for name, frame in frames.items()})
        except failure as error:
            cause = address.without_secrets(str(error).strip())
            raise StoreUnavailableError(f"Could not publish to {address.shown}: {cause}") from None

    if address.kind != "sqlite" or Path(address.location).exists():
        write({})
    return write


def _emptied(table: str, frame: pl.DataFrame, options: str = "") -> Iterator[str]:
    columns = [f"{name} {_TYPES.get(name, 'TEXT')} NOT NULL" for name in frame.columns]
    owner = frame.columns[: frame.columns.index("rank") - 1]
    key = f"PRIMARY KEY ({', '.join([*owner, 'rank'])})"
    yield f"CREATE TABLE IF NOT EXISTS {table} ({', '.join([*columns, key])}){options}"
    yield f"DELETE FROM {table}"


def _fill_sqlite(address: Address, tables: Frames) -> None:
    connection = sqlite3.connect(address.location, timeout=60, isolation_level=None)
    with closing(connection), connection:
        connection.execute("BEGIN IMMEDIATE")
        stores = "SELECT 1 FROM sqlite_master WHERE name GLOB 'alsoliked_*state'"
        if connection.execute(stores).fetchone():
            raise InputError(
                f"{address.shown} holds a store, and forget() could not clear a person from lists "
                "published there. Publish to another file."
            )
        for table, frame in tables.items():
            for statement in _emptied(table, frame, " WITHOUT ROWID"):
                connection.execute(statement)
            places = ", ".join("?" * frame.width)
            insert = f"INSERT INTO {table} ({', '.join(frame.columns)}) VALUES ({places})"
            connection.executemany(insert, frame.iter_rows(buffer_size=ROWS_AT_ONCE))


def _fill_postgres(address: Address, tables: Frames) -> None:
    import psycopg

    with psycopg.connect(
        address.location, connect_timeout=10, client_encoding="utf8"
    ) as connection:
        for table, frame in tables.items():
            # Publishers take turns. Readers see the old rows until the commit.
            connection.execute("SELECT pg_advisory_xact_lock(hashtext(%s))", [table])
            for statement in _emptied(table, frame):
                connection.execute(statement.encode())
            copy = f"COPY {table} ({', '.join(frame.columns)}) FROM STDIN (FORMAT CSV)"
            with connection.cursor().copy(copy.encode()) as stream:
                for part in frame.iter_slices(ROWS_AT_ONCE):
                    stream.write(part.write_csv(include_header=False, quote_style="non_numeric"))
