"""The thread that has a stale table rebuilt, and loads new ones. It ends when all is current."""

import atexit
import dataclasses
import os
import subprocess
import sys
import threading
import time
import weakref
from collections.abc import Callable
from contextlib import suppress
from pathlib import Path

import msgspec

from alsoliked.errors import AlsolikedError
from alsoliked.live.db.address import Address
from alsoliked.live.db.database import Database
from alsoliked.live.db.queries import pending
from alsoliked.live.db.session import Session
from alsoliked.live.db.state import read_state
from alsoliked.live.refresh import building as tables
from alsoliked.live.refresh import worker
from alsoliked.live.refresh.sizing import MOST_EVENTS
from alsoliked.live.refresh.training_data import gather
from alsoliked.notices import notice

LOOK_SECONDS = 1.0
# Changes that a process which only writes lets a small store gather before it is stored.
UNREAD_CHANGES = 5000

Loader = Callable[[Database, bool], None]


class Keeper:
    def __init__(
        self, database: Database, rebuilds: bool, loader: "weakref.WeakMethod[Loader]"
    ) -> None:
        self._database, self._rebuilds, self._loader = database, rebuilds, loader
        self._address = database.address
        self._reported: float | None = None
        self.reset()

    def reset(self) -> None:
        self._running, self._stopping = threading.Lock(), threading.Event()
        self._has_looked = threading.Event()
        self._thread: threading.Thread | None = None
        self._child: subprocess.Popen[bytes] | None = None
        self._quiet_until = self._next_sizing = 0.0
        self._is_large = self._is_wanted = False

    def wake(self, unless_small: bool = False) -> None:
        """Costs almost nothing, so it is called at every sign of staleness."""
        self._is_wanted = True
        if self._running.locked() or (now := time.monotonic()) < self._quiet_until:
            return
        # Neither a read nor a write that has succeeded may fail here.
        with suppress(AlsolikedError, RuntimeError):
            if unless_small and not self._is_large:
                if now < self._next_sizing:
                    return
                self._next_sizing = now + LOOK_SECONDS
                if not self._database.use(self._is_worth_storing):
                    return
            if self._database.lender is not None:
                self._address = self._database.use(lambda session: session.own_address())
            if self._address is None:
                self._quiet_until = now + LOOK_SECONDS
            elif not self._stopping.is_set() and self._running.acquire(blocking=False):
                self._start(self._address)

    def _is_worth_storing(self, session: Session) -> bool:
        built = read_state(session).built
        self._is_large = built is not None and not built.is_small
        query = "SELECT coalesce(sum(abs(size)), 0) FROM (SELECT size FROM {changes} LIMIT ?) AS a"
        return self._is_large or session.column(query, UNREAD_CHANGES)[0] >= UNREAD_CHANGES

    def _start(self, address: Address) -> None:
        self._has_looked.clear()
        thread = threading.Thread(target=self._run, args=[address], name="alsoliked", daemon=True)
        try:
            thread.start()
        except RuntimeError:
            self._running.release()
            raise
        self._thread = thread
        _keepers.add(self)

    def stand_down(self) -> None:
        """End this process's background rebuild, which one in the foreground would wait for."""
        if (child := self._child) is not None:
            self._child = None
            child.kill()
            child.wait()

    def close(self) -> None:
        self._stopping.set()
        self.stand_down()
        if self._thread is not None and self._thread is not threading.current_thread():
            self._thread.join(2)

    def _run(self, address: Address) -> None:
        # Its own connection, so that it never sees what a lender has not committed.
        database = Database(address, self._database.prefix, self._database.timeout)
        try:
            is_busy = False
            while (is_busy or self._is_wanted) and not self._stopping.is_set():
                self._is_wanted = False
                is_busy = self._look(database)
                self._has_looked.set()
                if self._database.lender is not None:
                    # The lender may want to drop its database, and knows nothing of us.
                    database.disconnect()
                self._stopping.wait(0.1 if self._child else LOOK_SECONDS)
        except Exception as error:
            self._quiet_until = time.monotonic() + 5 * LOOK_SECONDS
            if not self._stopping.is_set() and _exists(address):
                notice(f"The table could not be brought up to date: {error}")
        finally:
            if self._stopping.is_set():
                self.stand_down()
            database.close()
            self._has_looked.set()
            self._running.release()

    def _look(self, database: Database) -> bool:
        """Take the next step. Returns whether there is more to do."""
        if (child := self._child) is not None:
            if (code := child.poll()) is None:
                return True
            # A child that was stood down is no longer `_child`.
            if code and self._child is child:
                message = f"The rebuild's process ended with status {code}. Is memory short?"
                database.use(lambda session: worker.record_failure(session, message, 0))
            self._child = None
        if (load := self._loader()) is None:
            return False
        load(database, True)
        del load
        return self._rebuilds and database.use(self._rebuild_if_due)

    def _rebuild_if_due(self, session: Session) -> bool:
        state = read_state(session)
        if state.failure is not None and state.failure.time != self._reported:
            self._reported = state.failure.time
            report_failure(state.failure.message)
        if not tables.is_stale(session):
            return False
        if not worker.is_due(state):
            return True
        with session.rebuild_lock(wait=False) as is_free:
            if not is_free:
                return True
            if _is_small(session):
                worker.attempt(session, lambda: tables.rebuild(session, 1))
                return False
        try:
            self._child = self._spawn()
        except OSError as error:
            worker.record_failure(session, f"Cannot start {_python()}: {error.strerror}.", 0)
        return True

    def _spawn(self) -> "subprocess.Popen[bytes]":
        """A process of its own takes its memory with it, and never holds the application's GIL."""
        assert self._address is not None
        one_thread = dict.fromkeys(
            ["OPENBLAS_NUM_THREADS", "OMP_NUM_THREADS", "MKL_NUM_THREADS"], "1"
        )
        path = os.pathsep.join(folder for folder in sys.path if folder)
        child = subprocess.Popen(
            [_python(), "-P", "-m", worker.__name__],
            stdin=subprocess.PIPE,
            stdout=subprocess.DEVNULL,
            stderr=subprocess.DEVNULL,
            env={**os.environ, **one_thread, "PYTHONPATH": path},
            start_new_session=True,
        )
        # Through a pipe, since any user of the machine can read a command line.
        job = dataclasses.astuple(self._address), self._database.prefix, self._database.timeout
        assert child.stdin is not None
        with suppress(BrokenPipeError), child.stdin as pipe:
            pipe.write(msgspec.json.encode(job))
        return child


def report_failure(message: str) -> None:
    notice(f"The table could not be rebuilt, so the last one serves: {message}")


def _is_small(session: Session) -> bool:
    built = read_state(session).built
    if built is not None and not built.is_small:
        return False
    _, added = pending(session)
    if (built.events if built else 0) + added > MOST_EVENTS:
        return False
    with session.transaction(write=False):
        return gather(session).is_small


def _exists(address: Address) -> bool:
    return address.kind != "sqlite" or Path(address.location).exists()


def _python() -> str:
    """Inside uWSGI or Apache, `sys.executable` is the server."""
    if Path(sys.executable).name.lower().startswith(("python", "pypy")):
        return sys.executable
    return str(Path(sys.exec_prefix, "bin", "python3"))


_keepers: "weakref.WeakSet[Keeper]" = weakref.WeakSet()


@atexit.register
def _let_rebuilds_start() -> None:
    """A script that finds the table stale is often gone before its keeper has looked."""
    for keeper in list(_keepers):
        if keeper._running.locked():
            keeper._has_looked.wait(2)
