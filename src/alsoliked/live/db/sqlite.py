"""A store in a SQLite file."""

import os
import sqlite3
import stat
import time
from collections.abc import Callable, Iterable, Iterator, Sequence
from contextlib import closing, contextmanager, suppress
from pathlib import Path
from typing import Any, ClassVar

import msgspec

from alsoliked.live.db.address import Address
from alsoliked.live.db.session import Row, Session
from alsoliked.live.errors import StoreError, StoreMissingError, StoreUnavailableError

# SQLite waits in C, where Ctrl-C cannot reach, so long waits are made of short ones.
WAIT_SECONDS = 2
PAUSE_SECONDS = 0.02
BULK_CACHE_KILOBYTES = 256_000
# A batch dirties a page or two for each event. These let it do so once, not over and over.
CACHE_KILOBYTES = 16_000
LOG_PAGES = 8000


class SQLiteSession(Session):
    dialect = "sqlite"
    placeholders: ClassVar = {"IN ?": "IN (SELECT value FROM json_each(?))", " FOR UPDATE": ""}
    driver_error = sqlite3.Error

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
        connection = sqlite3.connect(
            f"{path.as_uri()}?mode={'rwc' if create else 'rw'}",
            timeout=WAIT_SECONDS,
            isolation_level=None,
            check_same_thread=False,
            uri=True,
        )
        try:
            connection.execute("PRAGMA synchronous = FULL")
            connection.execute(f"PRAGMA cache_size = -{CACHE_KILOBYTES}")
            connection.execute(f"PRAGMA wal_autocheckpoint = {LOG_PAGES}")
            connection.execute(f"PRAGMA journal_size_limit = {2 * LOG_PAGES * 4096}")
        except sqlite3.Error:
            connection.close()
            raise
        return connection

    def prepare(self, connection: Any) -> Any:
        cursor = connection.cursor(sqlite3.Cursor)
        cursor.row_factory = None
        # What is deleted is overwritten. `forget` rests on this having always been on.
        cursor.execute("PRAGMA secure_delete = ON").fetchall()
        return cursor

    @property
    def joined(self) -> bool:
        connection = self.connection
        if not self.is_lent:
            return False
        automatic = getattr(connection, "autocommit", -1)
        by_hand = connection.isolation_level is not None if automatic == -1 else not automatic
        return bool(connection.in_transaction or by_hand)

    def begin(self, write: bool) -> None:
        if not write:
            self.cursor.execute("BEGIN")
            return
        self._patiently(lambda: self.cursor.execute("BEGIN IMMEDIATE"))

    def begin_inside(self, write: bool) -> None:
        if not self.connection.in_transaction:
            self.begin(write)
        super().begin_inside(write)

    def lock_for_writing(self) -> None:
        # A transaction that reads first is refused at once, not queued, when it comes to write.
        self.run("UPDATE {state} SET stamp = stamp WHERE 0")

    def _patiently(self, attempt: Callable[[], object]) -> None:
        deadline = None
        while True:
            try:
                attempt()
                return
            except sqlite3.OperationalError as error:
                deadline = deadline or time.monotonic() + self.timeout
                if not _is_busy(error) or time.monotonic() > deadline:
                    raise
                time.sleep(0.001)

    def many(self, values: Iterable[Any]) -> str:
        return msgspec.json.encode(list(values)).decode()

    def insert(self, table: str, columns: Sequence[str], rows: Iterable[Row]) -> None:
        marks = ", ".join("?" * len(columns))
        self.run_each(f"INSERT INTO {{{table}}} ({', '.join(columns)}) VALUES ({marks})", rows)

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
        self._patiently(lambda: self.rows("PRAGMA journal_mode = WAL"))

    def scrub(self) -> None:
        if self.column("PRAGMA journal_mode") != ["wal"]:
            return
        deadline = time.monotonic() + self.timeout
        while not self._empty_log():
            if time.monotonic() > deadline:
                raise StoreUnavailableError(
                    f"That is done, but a long read of {self.shown} keeps old pages in its log. "
                    "When the read is over, call forget again."
                )
            time.sleep(10 * PAUSE_SECONDS)

    def _empty_log(self) -> bool:
        # This holds up every writer for as long as it waits for readers, so it waits only briefly.
        (patience,) = self.column("PRAGMA busy_timeout")
        self.rows(f"PRAGMA busy_timeout = {int(PAUSE_SECONDS * 1000)}")
        try:
            return not self.column("PRAGMA wal_checkpoint(TRUNCATE)")[0]
        except sqlite3.OperationalError as error:
            if error.sqlite_errorcode & 0xFF != sqlite3.SQLITE_LOCKED:
                raise
            raise StoreUnavailableError(
                "That is done, but a query still open on this connection keeps old pages in the "
                "log. When it is over, call forget again."
            ) from None
        finally:
            self.rows(f"PRAGMA busy_timeout = {patience}")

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
        if "no such table" in message:
            return StoreMissingError(f"The store in {shown} is missing or not whole: {message}.")
        return StoreError(f"Cannot use {shown}: {message}.")


def _is_busy(error: sqlite3.Error) -> bool:
    return error.sqlite_errorcode & 0xFF == sqlite3.SQLITE_BUSY


def _try_to_lock(lock: sqlite3.Connection) -> bool:
    try:
        lock.execute("PRAGMA journal_mode = OFF")
        lock.execute("BEGIN IMMEDIATE")
    except sqlite3.OperationalError as error:
        if not _is_busy(error):
            raise
        return False
    return True
