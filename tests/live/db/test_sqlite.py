"""SQLite beside other connections: checkpoints, and files that are not in WAL mode."""

import sqlite3
import subprocess
import sys
import threading
import time
from contextlib import closing, contextmanager
from pathlib import Path

import pytest

import alsoliked
from alsoliked.live.db import sqlite, sqlite_wal
from alsoliked.live.errors import StoreUnavailableError
from tests.live.support import sql

TRY_TO_WRITE = "import sqlite3, sys; sqlite3.connect(sys.argv[1], 0).execute('BEGIN IMMEDIATE')"


def test_no_process_can_write_while_a_checkpoint_runs(tmp_path, monkeypatch):
    path, connect, refusals = str(tmp_path / "shop.db"), sqlite3.connect, []

    def watch(statement):
        if "wal_checkpoint" in statement:
            line = [sys.executable, "-S", "-c", TRY_TO_WRITE, path]
            refusals.append(b"database is locked" in subprocess.run(line, stderr=-1).stderr)

    def watched(*given, **options):
        connection = connect(*given, **options)
        connection.set_trace_callback(watch)
        return connection

    monkeypatch.setattr(sqlite3, "connect", watched)
    monkeypatch.setattr(sqlite_wal, "LOG_BYTES", 300_000)
    with alsoliked.connect(path, auto_refresh=False) as store:
        assert store._database.use(lambda own: own.column("PRAGMA wal_autocheckpoint")) == [0]
        for turn in range(60):
            store.record("ada", turn)
            assert Path(f"{path}-wal").stat().st_size < 400_000
        after_writes = len(refusals)
        store.forget("ada")
    assert 0 < after_writes < len(refusals) < 20
    assert all(refusals)


def test_forgetting_empties_the_log_beside_busy_readers_and_writers(tmp_path, monkeypatch):
    monkeypatch.setattr(sqlite_wal, "LOG_BYTES", 300_000)
    done, counts = threading.Event(), [0, 0]
    with alsoliked.connect(tmp_path / "shop.db", auto_refresh=False, timeout=30) as store:

        def work(number):
            while not done.wait(0.001):
                counts[number] += store.record(number, "Doom")
                store.events_of(number, 5)

        threads = [threading.Thread(target=work, args=[number]) for number in range(2)]
        for thread in threads:
            thread.start()
        try:
            for turn in range(5):
                store.record(f"secret-{turn}", "Myst")
                store.forget(f"secret-{turn}")
                assert b"secret-" not in (tmp_path / "shop.db-wal").read_bytes()
        finally:
            done.set()
            for thread in threads:
                thread.join()
        assert len(store.events()) == sum(counts) > 0
    assert sql(str(tmp_path / "shop.db"), "PRAGMA integrity_check") == [("ok",)]


@contextmanager
def held(path, seconds, *statements):
    with closing(sqlite3.connect(path, isolation_level=None, check_same_thread=False)) as other:
        for statement in statements:
            other.execute(statement).fetchall()
        (release := threading.Timer(seconds, other.rollback)).start()
        try:
            yield
        finally:
            release.cancel()
            release.join()


def test_without_wal_everything_waits_for_the_timeout_and_no_longer(tmp_path, monkeypatch):
    monkeypatch.setattr(sqlite, "WAIT_SECONDS", 0.01)
    original, path = str(tmp_path / "original.db"), str(tmp_path / "shop.db")
    alsoliked.connect(original).close()
    sql(original, f"VACUUM INTO '{path}'")
    assert sql(path, "PRAGMA journal_mode") == [("delete",)]
    reading = "BEGIN", "SELECT * FROM alsoliked_state"
    with held(path, 0.3, "BEGIN EXCLUSIVE"):
        patient = alsoliked.connect(path)
    with patient, alsoliked.connect(path, timeout=0.1) as hasty:
        with held(path, 0.3, *reading):
            patient.record("ada", "Doom")
        with held(path, 0.3, "BEGIN EXCLUSIVE"):
            assert patient.items == ["Doom"]
        for lock, call in [
            (reading, lambda: hasty.record("ada", "Myst")),
            (["BEGIN EXCLUSIVE"], hasty.popular),
        ]:
            started = time.monotonic()
            with held(path, 30, *lock), pytest.raises(StoreUnavailableError, match="holding"):
                call()
            assert time.monotonic() - started > 0.08
        assert hasty.items == ["Doom"]
