"""A store in a SQLite file."""

import os
import sqlite3
import stat
import time
from collections.abc import Iterable, Iterator, Sequence
from contextlib import closing, contextmanager, suppress
from itertools import chain, islice
from pathlib import Path
from typing import Any, ClassVar

import msgspec

from alsoliked.live.db import sqlite_wal
from alsoliked.live.db.address import Address
from alsoliked.live.db.session import Row, Session, SessionOptions
from alsoliked.live.errors import StoreError, StoreMissingError, StoreUnavailableError

# SQLite waits in C, where Ctrl-C cannot reach, so long waits are made of short ones.
WAIT_SECONDS = 0.5
PAUSE_SECONDS = 0.02
BULK_CACHE_KILOBYTES = 256_000
# A batch dirties a page or two for each event. These let it do so once, not over and over.
CACHE_KILOBYTES = 16_000
ROWS_A_STATEMENT = 50


class SQLiteSession(Session):
    dialect = "sqlite"
    placeholders: ClassVar = {"IN ?": "IN (SELECT value FROM json_each(?))", " FOR UPDATE": ""}
    driver_error = sqlite3.Error

    def __init__(self, connection: Any, options: SessionOptions) -> None:
        super().__init__(connection, options)
        self.cursor = connection.cursor(sqlite3.Cursor)
        self.cursor.row_factory = None
        self._next_look = 0
        # What is deleted is overwritten. `forget` rests on this having always been on.
        settings = ["PRAGMA secure_delete = ON"]
        if not self.is_lent:
            settings += [
                f"PRAGMA busy_timeout = {int(1000 * min(WAIT_SECONDS, self.timeout))}",
                "PRAGMA synchronous = FULL",
                f"PRAGMA cache_size = -{CACHE_KILOBYTES}",
                *sqlite_wal.settings(),
            ]
        for setting in settings:
            self.rows(setting)

    @classmethod
    def connect(cls, address: Address, create: bool) -> sqlite3.Connection:
        path = Path(address.location)
        if path.is_dir():
            raise StoreError(f"{address.shown} is a folder. A store is one file, such as shop.db.")
        if not path.parent.is_dir():
            raise StoreMissingError(
                f"There is no store at {address.shown}: no folder {path.parent}."
            )
        if not (create or path.exists()):
            raise StoreMissingError(
                f"There is no store at {address.shown}. Check the name, or make one with "
                "`alsoliked import` or connect()."
            )
        uri = f"{path.as_uri()}?mode={'rwc' if create else 'rw'}"
        return sqlite3.connect(uri, isolation_level=None, check_same_thread=False, uri=True)

    def execute(self, statement: str, parameters: Sequence[Any] = ()) -> Any:
        """Without WAL, reads and commits have to wait as well as writes."""
        deadline = None
        while True:
            try:
                return self.cursor.execute(statement, parameters)
            except sqlite3.OperationalError as error:
                if (
                    error.sqlite_errorcode == sqlite3.SQLITE_ERROR
                    and f'"{self.prefix}' in statement
                ):
                    self._require_store()
                deadline = deadline or time.monotonic() + self.timeout - WAIT_SECONDS
                # The other side may be waiting for the application's transaction to end.
                is_stuck = self.joined and self.connection.in_transaction
                if is_stuck or not sqlite_wal.is_busy(error) or time.monotonic() > deadline:
                    raise
                time.sleep(0.001)

    def _require_store(self) -> None:
        """A missing table has no error code of its own."""
        if not self.cursor.execute(self.spell("PRAGMA table_info({state})")).fetchall():
            raise StoreMissingError(
                f"The store in {self.shown} is missing or not whole: no table {self.prefix}state."
            ) from None

    @property
    def joined(self) -> bool:
        connection = self.connection
        if not self.is_lent or self._has_begun:
            return False
        automatic = getattr(connection, "autocommit", -1)
        by_hand = connection.isolation_level is not None if automatic == -1 else not automatic
        return bool(connection.in_transaction or by_hand)

    def begin(self, write: bool) -> None:
        self.execute("BEGIN IMMEDIATE" if write else "BEGIN")

    def commit(self, write: bool) -> None:
        self.execute("COMMIT")
        if write and self.address is not None and self.connection.total_changes >= self._next_look:
            self._next_look = self.connection.total_changes + sqlite_wal.rows_between_looks()
            sqlite_wal.checkpoint_if_long(self.connection, self.address.location)

    def roll_back(self) -> None:
        self.cursor.execute("ROLLBACK")

    def begin_savepoint(self) -> None:
        if not self.connection.in_transaction:
            self.begin(write=True)
        super().begin_savepoint()
        # A transaction that reads first is refused at once, not queued, when it comes to write.
        with suppress(StoreMissingError):
            self.run("UPDATE {state} SET revision = revision WHERE 0")

    def check_writable(self) -> None:
        """A file has no replica."""

    def many(self, values: Iterable[Any]) -> str:
        return msgspec.json.encode(list(values)).decode()

    def insert(self, table: str, columns: Sequence[str], rows: Iterable[Row]) -> None:
        # With FAIL, no page is copied so as to undo the one statement. The transaction is undone.
        head = f"INSERT OR FAIL INTO {{{table}}} ({', '.join(columns)}) VALUES "
        rows, marks = iter(rows), f"({', '.join('?' * len(columns))})"
        while len(some := list(islice(rows, ROWS_A_STATEMENT))) == ROWS_A_STATEMENT:
            self.run(head + ", ".join([marks] * ROWS_A_STATEMENT), *chain.from_iterable(some))
        self.run_each(head + marks, some)

    def table_names(self) -> list[str]:
        names = self.column("SELECT name FROM sqlite_master WHERE type IN ('table', 'view')")
        return [name for name in names if not name.startswith("sqlite_")]

    def own_address(self) -> Address | None:
        path = self.rows("PRAGMA database_list")[0][2]
        return Address("sqlite", os.path.realpath(path), path) if path else None

    @contextmanager
    def rebuild_lock(self, wait: bool) -> Iterator[bool]:
        if (address := self.own_address()) is None:
            yield True
            return
        # An empty database beside the store: SQLite's locks work on every system.
        path = f"{address.location}-{self.prefix}lock"
        with closing(sqlite3.connect(path, PAUSE_SECONDS, isolation_level=None)) as lock:
            # If root's cron job made it, the application must still be able to lock it.
            with suppress(OSError, AttributeError):
                store = Path(address.location).stat()
                if not Path(path).is_symlink():
                    Path(path).chmod(stat.S_IMODE(store.st_mode))
                    os.lchown(path, store.st_uid, store.st_gid)
            while not (got := _try_to_lock(lock)) and wait:
                time.sleep(PAUSE_SECONDS)
            yield got

    def take_turn(self, work: str) -> None:
        """There is only ever one writer."""

    @contextmanager
    def in_bulk(self) -> Iterator[None]:
        (usual,) = self.column("PRAGMA cache_size")
        self.cursor.execute(f"PRAGMA cache_size = -{BULK_CACHE_KILOBYTES}")
        try:
            yield
        finally:
            self.cursor.execute(f"PRAGMA cache_size = {usual}")

    def settle_new(self) -> None:
        self.rows("PRAGMA journal_mode = WAL")

    def scrub(self) -> None:
        if (address := self.own_address()) is None:
            return
        deadline, is_retry = time.monotonic() + self.timeout, False
        try:
            while not sqlite_wal.empty(self.connection, address.location, patient=is_retry):
                if is_retry and time.monotonic() > deadline:
                    raise StoreUnavailableError(
                        f"That is done, but a long read of {self.shown} keeps old pages in its "
                        "log. When the read is over, call forget again."
                    )
                time.sleep(5 * PAUSE_SECONDS * is_retry)
                is_retry = True
        except sqlite3.OperationalError as error:
            if error.sqlite_errorcode & 0xFF != sqlite3.SQLITE_LOCKED:
                raise
            raise StoreUnavailableError(
                "That is done, but a query still open on this connection keeps old pages in the "
                "log. When it is over, call forget again."
            ) from None

    def is_idle(self) -> bool:
        return not self.connection.in_transaction

    @classmethod
    def translate(cls, error: Any, message: str, shown: str) -> StoreError:
        code = getattr(error, "sqlite_errorcode", 0) & 0xFF
        if code in (sqlite3.SQLITE_FULL, sqlite3.SQLITE_IOERR):
            return StoreUnavailableError(
                f"Cannot use {shown}: {message}. Check that the disk is not full. "
                "Nothing of this call was written."
            )
        if code in (sqlite3.SQLITE_BUSY, sqlite3.SQLITE_LOCKED):
            return StoreUnavailableError(
                f"Another connection is holding {shown} ({message}). Try again when it is done."
            )
        if code in (sqlite3.SQLITE_CANTOPEN, sqlite3.SQLITE_READONLY, sqlite3.SQLITE_PERM):
            return StoreUnavailableError(
                f"Cannot use {shown}: {message}. The file and its folder must both be writable."
            )
        if code == sqlite3.SQLITE_NOTADB:
            return StoreError(f"{shown} is not a store, or is damaged. It was left untouched.")
        if code == sqlite3.SQLITE_CORRUPT:
            return StoreError(f"{shown} is damaged ({message}). Restore it from a backup.")
        return StoreError(f"Cannot use {shown}: {message}.")


def _try_to_lock(lock: sqlite3.Connection) -> bool:
    try:
        lock.execute("PRAGMA journal_mode = OFF")
        lock.execute("BEGIN IMMEDIATE")
    except sqlite3.OperationalError as error:
        if not sqlite_wal.is_busy(error):
            raise
        return False
    return True
