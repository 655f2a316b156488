"""The store's formats: a module of Alembic operations for each, and the SQL that applies them."""

import functools
import importlib
import io
from collections.abc import Iterable

from alsoliked.live.db import routines
from alsoliked.live.db.session import Session
from alsoliked.live.db.state import create_state


def stored_format(session: Session) -> int:
    """0 if it cannot be told."""
    versions = session.column("SELECT version_num FROM {version}")
    return int(versions[0]) if len(versions) == 1 and str(versions[0]).isdecimal() else 0


def upgrade(session: Session, found: int, wanted: int) -> None:
    """From format 0, it makes a new store."""
    if not found:
        session.run("CREATE TABLE {version} (version_num VARCHAR(32) NOT NULL PRIMARY KEY)")
    for number in range(found + 1, wanted + 1):
        for statement in _statements(session.dialect, session.prefix, number):
            session.execute(statement)
    routines.create(session)
    session.run("DELETE FROM {version}")
    session.run("INSERT INTO {version} VALUES (?)", str(wanted))
    if not found:
        create_state(session)


def drop(session: Session, tables: Iterable[str]) -> None:
    routines.drop(session)
    for table in tables:
        session.run(f"DROP TABLE IF EXISTS {{{table}}}")


@functools.cache
def _statements(dialect: str, prefix: str, number: int) -> list[str]:
    """Alembic writes the SQL and we run it, so that it can join the application's transaction."""
    from alembic.migration import MigrationContext
    from alembic.operations import Operations

    output = io.StringIO()
    options = {"as_sql": True, "output_buffer": output}
    context = MigrationContext.configure(dialect_name=dialect, opts=options)
    importlib.import_module(f"{__name__}.format_{number}").upgrade(Operations(context), prefix)
    return [statement for statement in output.getvalue().split(";") if statement.strip()]
