"""Checkpoints of SQLite's write-ahead log that never run beside a write.

Before 3.51.3 (but for 3.44.6 and 3.50.7), SQLite can lose commits if a write starts the log again
while another connection starts a checkpoint: its "WAL-reset bug". Automatic checkpoints take no
write lock, and the other kinds go on without it when it is busy. So here a second connection holds
the lock, which keeps out every writer of every process and program.
"""

import os
import sqlite3
import time
from collections.abc import Iterator
from contextlib import closing, contextmanager, suppress
from pathlib import Path

# A checkpoint copies each page once, however many batches have written it.
LOG_BYTES = 128 << 20
WAIT_SECONDS = 0.02
# The log's header and one frame's.
_HEADER_BYTES = 32 + 24


def settings() -> tuple[str, ...]:
    """For a connection that calls `checkpoint_if_long` after its commits."""
    # A log that starts again is cut to the limit, so a longer file is always a longer log.
    return "PRAGMA wal_autocheckpoint = 0", f"PRAGMA journal_size_limit = {LOG_BYTES}"


def rows_between_looks() -> int:
    """Asking for the log's size slows the next commit. No row adds more than a megabyte to it."""
    return LOG_BYTES >> 20


def checkpoint_if_long(connection: sqlite3.Connection, path: str) -> None:
    if _log_bytes(path) > LOG_BYTES:
        # The commit stands whatever happens here, and the next one will try again.
        with suppress(sqlite3.Error), _write_lock(path):
            _checkpoint(connection)


def empty(connection: sqlite3.Connection, path: str, patient: bool) -> bool:
    """Leave no old page in the log. False if a reader or a writer was in the way.

    With `patient`, writers are held up a little so that short reads can end.
    """
    if not _log_bytes(path):
        return True
    try:
        with _write_lock(path) as writer:
            pause = WAIT_SECONDS * patient
            if not _checkpoint(connection):
                time.sleep(pause)
                if not _checkpoint(connection):
                    return False
            time.sleep(pause)
            (page_bytes,) = writer.execute("PRAGMA page_size").fetchone()
            writer.execute("ROLLBACK")
            # A write that changes nothing starts the log again, and cuts the file after itself.
            writer.execute("PRAGMA journal_size_limit = 0")
            writer.execute("BEGIN IMMEDIATE")
            (version,) = writer.execute("PRAGMA user_version").fetchone()
            writer.execute(f"PRAGMA user_version = {version}")
            writer.execute("COMMIT")
            return bool(_log_bytes(path) <= _HEADER_BYTES + page_bytes)
    except sqlite3.OperationalError as error:
        if not is_busy(error):
            raise
        return False


def is_busy(error: sqlite3.Error) -> bool:
    return error.sqlite_errorcode & 0xFF == sqlite3.SQLITE_BUSY


@contextmanager
def _write_lock(path: str) -> Iterator[sqlite3.Connection]:
    uri = f"{Path(path).as_uri()}?mode=rw"
    with closing(sqlite3.connect(uri, WAIT_SECONDS, isolation_level=None, uri=True)) as writer:
        writer.execute("PRAGMA wal_autocheckpoint = 0")
        writer.execute("BEGIN IMMEDIATE")
        yield writer


def _checkpoint(connection: sqlite3.Connection) -> bool:
    """Whether the database now has all that the log has."""
    cursor = connection.cursor(sqlite3.Cursor)
    cursor.row_factory = None
    ((was_busy, frames, copied),) = cursor.execute("PRAGMA main.wal_checkpoint(PASSIVE)")
    return not was_busy and frames == copied


def _log_bytes(path: str) -> int:
    try:
        return os.stat(f"{path}-wal").st_size  # noqa: PTH116
    except OSError:
        return 0
