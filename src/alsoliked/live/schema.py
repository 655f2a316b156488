"""Making a store, bringing it to this format, and refusing what is not one."""

from typing import Any

from alsoliked.live.db import migrations
from alsoliked.live.db.address import table_prefix
from alsoliked.live.db.database import Database
from alsoliked.live.db.session import Session
from alsoliked.live.db.state import read_state
from alsoliked.live.errors import StoreError, StoreMissingError

FORMAT = 2
"""The newest revision in `migrations`."""
TABLES = (
    "version",
    "state",
    "people",
    "events",
    "spent",
    "changes",
    "tombstones",
    "mappings",
    "imports",
    "profiles",
    "items",
    "departed",
    "build",
    "blobs",
    "tallies",
    "viewers",
    "exposures",
    "credits",
    "entrants",
)
_FORMER_TABLES = ("readings", "pieces")
DEFAULT_TIMEOUT = 300.0


def migrate(connection: Any, namespace: str | None = None) -> None:
    """Make or upgrade a store on a sqlite3 or psycopg connection, within its transaction."""
    open_store(_lent(connection, namespace), create=True, shared=True)


def drop(connection: Any, namespace: str | None = None) -> None:
    """Undo `migrate`, deleting the store and all that it holds."""
    tables = TABLES + _FORMER_TABLES
    _lent(connection, namespace).write(lambda session: migrations.drop(session, tables))


def _lent(connection: Any, namespace: str | None) -> Database:
    return Database(lambda: connection, table_prefix(namespace), DEFAULT_TIMEOUT)


def open_store(database: Database, create: bool, shared: bool) -> None:
    """With `shared`, a new store may be made beside another program's tables."""

    def work(session: Session) -> None:
        with session.transaction(write=False):
            if _format(session, create, shared) == FORMAT:
                return
            is_empty = not session.table_names()
        if is_empty and not session.is_lent:
            session.settle_new()
        with session.transaction(write=True):
            session.take_turn("migrate")
            if (found := _format(session, create, shared)) < FORMAT:
                migrations.upgrade(session, found, FORMAT)

    database.may_create = create
    try:
        database.use(work)
    finally:
        database.may_create = False


def _format(session: Session, create: bool, shared: bool) -> int:
    """The store's format, or 0 where one may be made."""
    names, shown = session.table_names(), session.shown
    stores = [name for name in names if name.startswith("alsoliked_") and name.endswith("_version")]
    missing = [table for table in TABLES if session.prefix + table not in names]
    if len(missing) == len(TABLES):
        if names and not stores and not (shared and create):
            raise StoreError(
                f"{shown} is another program's database, and was left untouched. To keep a store "
                "beside its tables, give a namespace (--namespace). To read them, use --query."
            )
        if not create:
            spaces = [name[len("alsoliked_") : -len("_version")] or "(none)" for name in stores]
            hint = f"It has these namespaces: {', '.join(sorted(spaces))}."
            raise StoreMissingError(
                f"There is no such store in {shown}. "
                + (hint if stores else "Make one with `alsoliked import` or connect().")
            )
        return 0
    found = 0 if "version" in missing else migrations.stored_format(session)
    if found > FORMAT:
        raise StoreError(
            f"The store in {shown} has format {found}, which is newer than this alsoliked reads "
            f"({FORMAT}). Upgrade alsoliked."
        )
    if not found or (found == FORMAT and missing):
        raise StoreError(
            f"The store in {shown} is damaged: it lacks {', '.join(missing) or 'its format'}. "
            "It was left untouched. Restore it from a backup."
        )
    if found == FORMAT:
        read_state(session)
    return found
