"""The rows of a SQL query as a table, streamed."""

from collections.abc import Iterator, Sequence
from itertools import chain
from pathlib import Path
from typing import Any

import polars as pl
import sqlalchemy
from sqlalchemy.exc import ArgumentError, NoSuchModuleError, SQLAlchemyError

from alsoliked.errors import InputError, MissingExtraError
from alsoliked.files.formats.cells import frame_of
from alsoliked.files.formats.records import ROWS_AT_ONCE
from alsoliked.files.formats.table import SAMPLE_ROWS, Batch, Table, column_names


def query_tables(source: Any, query: str | None) -> Iterator[Table]:
    """`source` is a URL or an engine. Nothing is committed, and no message shows a password."""
    borrowed = isinstance(source, sqlalchemy.Engine)
    engine = source if borrowed else _engine(source)
    name = engine.url.set(query={}).render_as_string(hide_password=True)
    if not query:
        raise InputError(
            f'{name} is a database. Say what to read, as in --query "select * from orders".'
        )
    try:
        with engine.connect() as connection:
            _forbid_writes(connection, borrowed)
            streaming = connection.execution_options(stream_results=True, no_parameters=True)
            result = streaming.exec_driver_sql(query)
            if not result.returns_rows:
                raise InputError("The query returns no rows. Give a SELECT.")
            yield _table(result, name)
    except SQLAlchemyError as error:
        raise _failed(name, error) from None
    finally:
        if not borrowed:
            engine.dispose()


def _engine(source: Any) -> sqlalchemy.Engine:
    try:
        url = sqlalchemy.make_url(source)
        if url.drivername in ("postgres", "postgresql"):
            url = url.set(drivername="postgresql+psycopg")
        file = url.database if url.get_backend_name() == "sqlite" else None
        if file and file != ":memory:" and "uri" not in url.query and not Path(file).exists():
            raise InputError(f"There is no database file {file}.")
        return sqlalchemy.create_engine(url)
    except InputError:
        raise
    except NoSuchModuleError:
        raise InputError(
            f'"{url.drivername}://" is not a SQL database that SQLAlchemy knows. '
            "Export or download the data, and give the file."
        ) from None
    except (ArgumentError, ValueError):
        raise InputError("That is not a database URL, such as postgresql://host/name.") from None
    except ImportError as error:
        raise MissingExtraError(
            f"This database needs a driver, {error.name or error}. Install it with pip."
        ) from None


def _forbid_writes(connection: sqlalchemy.Connection, borrowed: bool) -> None:
    # SQLite's driver would commit a DROP at once. The setting lasts as long as the connection.
    if connection.dialect.name == "sqlite" and not borrowed:
        connection.exec_driver_sql("PRAGMA query_only = ON")
    elif connection.dialect.name in ("postgresql", "mysql", "mariadb"):
        connection.exec_driver_sql("SET TRANSACTION READ ONLY")


def _failed(name: str, error: SQLAlchemyError) -> InputError:
    reason = str(getattr(error, "orig", None) or error).strip().splitlines()[0]
    return InputError(f"Cannot run the query on {name}: {reason.rstrip('.')}.")


def _table(result: sqlalchemy.CursorResult[Any], name: str) -> Table:
    keys = list(result.keys())
    columns = column_names(keys, len(keys), name)
    parts = result.partitions(ROWS_AT_ONCE)
    head = next(parts, [])

    def read(wanted: Sequence[str], spread: bool) -> Iterator[Batch]:
        first = 1
        try:
            for rows in chain([head], parts):
                yield Batch(frame_of(rows, columns, wanted), first)
                first += len(rows)
        except SQLAlchemyError as error:
            raise _failed(name, error) from None

    def peek(column: str) -> pl.Series:
        return frame_of(head[:SAMPLE_ROWS], columns, [column]).to_series()

    return Table(name, columns, peek, read, {"format": "SQL query"})
