"""The thread that has a stale table rebuilt, and loads new ones. It ends when all is current."""

import atexit
import subprocess
import threading
import time
import weakref
from collections.abc import Callable
from pathlib import Path

from alsoliked.errors import AlsolikedError
from alsoliked.live.db import rebuilds
from alsoliked.live.db.address import Address
from alsoliked.live.db.database import Database
from alsoliked.live.db.session import Session
from alsoliked.live.db.state import read_state
from alsoliked.live.outcomes import retention
from alsoliked.live.refresh import building, training_data, worker
from alsoliked.live.refresh.sizing import MOST_EVENTS
from alsoliked.notices import notice

LOOK_SECONDS = 1.0
# Changes that a process which only writes lets a small store gather before it is stored.
UNREAD_CHANGES = 5000

Loader = Callable[[Database], None]


class Background:
    """It works only in transactions, where a lent connection's role and schema are taken on."""

    def __init__(
        self, database: Database, automatic: bool, loader: "weakref.WeakMethod[Loader]"
    ) -> None:
        self._database, self._automatic, self._loader = database, automatic, loader
        self.error: str | None = None
        """The last failure, if it could not be recorded in the store."""
        self._reported: float | None = None
        self.reset()

    def reset(self) -> None:
        self._running, self._stopping = threading.Lock(), threading.Event()
        self._has_looked = threading.Event()
        self._thread: threading.Thread | None = None
        self._worker: subprocess.Popen[bytes] | None = None
        self._quiet_until = self._rest_until = self._next_sizing = 0.0
        self._is_large = self._is_wanted = False

    def wake(self, unless_small: bool = False) -> None:
        """Costs almost nothing, so it is called at every sign of staleness."""
        self._is_wanted = True
        if self._running.locked() or (now := time.monotonic()) < self._quiet_until:
            return
        # Neither a read nor a write that has succeeded may fail here.
        try:
            if unless_small and not self._is_large:
                if now < self._next_sizing:
                    return
                self._next_sizing = now + LOOK_SECONDS
                if not self._database.use(self._is_worth_storing):
                    return
            address = self._database.address or self._database.use(lambda lent: lent.own_address())
            if address is None:
                self._quiet_until = now + LOOK_SECONDS
            elif not self._stopping.is_set() and self._running.acquire(blocking=False):
                self._start(address)
        except (AlsolikedError, RuntimeError) as error:
            self.error = worker.described(error)

    def _is_worth_storing(self, session: Session) -> bool:
        built = read_state(session).built
        self._is_large = built is not None and not built.is_small
        return self._is_large or rebuilds.has_changed_by(session, UNREAD_CHANGES)

    def _start(self, address: Address) -> None:
        self._has_looked.clear()
        thread = threading.Thread(target=self._run, args=[address], name="alsoliked", daemon=True)
        try:
            thread.start()
        except RuntimeError:
            self._running.release()
            raise
        self._thread = thread
        _started.add(self)

    def stop_worker(self) -> None:
        """End this process's background rebuild, which one in the foreground would wait for."""
        if (process := self._worker) is not None:
            self._worker = None
            process.kill()
            with process:
                process.wait()

    def close(self) -> None:
        self._stopping.set()
        self.stop_worker()
        if self._thread is not None and self._thread is not threading.current_thread():
            self._thread.join(2)

    def _run(self, address: Address) -> None:
        # Its own connection, so that it never sees what the application has not committed.
        database = Database(address, self._database.prefix, self._database.timeout)
        try:
            is_busy = False
            while (is_busy or self._is_wanted) and not self._stopping.is_set():
                self._is_wanted = False
                is_busy = self._look(database)
                if self._worker is None and time.monotonic() >= self._rest_until:
                    self.error = None
                self._has_looked.set()
                if self._database.address is None:
                    # The application may want to drop its database, and knows nothing of us.
                    database.disconnect()
                self._stopping.wait(0.1 if self._worker else LOOK_SECONDS)
        except Exception as error:
            self._quiet_until = time.monotonic() + 5 * LOOK_SECONDS
            if not self._stopping.is_set() and _exists(address):
                self.error = worker.described(error)
                notice(f"The table could not be brought up to date: {error}")
        finally:
            if self._stopping.is_set():
                self.stop_worker()
            database.close()
            self._has_looked.set()
            self._running.release()

    def _look(self, database: Database) -> bool:
        """Take the next step. Returns whether there is more to do."""
        if (process := self._worker) is not None:
            if process.poll() is None:
                return True
            # One that `stop_worker` killed is no longer `_worker`.
            if self._worker is process:
                self._worker = None
                if message := worker.failure_of(process):
                    self._record(database, message)
        if (load := self._loader()) is None:
            return False
        load(database)
        del load
        if not self._automatic:
            return False
        with database.reading() as session:
            is_stale = rebuilds.is_behind(session, state := read_state(session))
        if state.failure is not None and state.failure.time != self._reported:
            self._reported = state.failure.time
            report_failure(state.failure.message)
        if is_stale and worker.is_due(state) and time.monotonic() >= self._rest_until:
            retention.prune_now(database)
            return database.use(self._rebuild, database)
        return is_stale

    def _rebuild(self, session: Session, database: Database) -> bool:
        """A small store here and now, any other in a worker. Returns whether to keep looking."""
        with session.rebuild_lock(wait=False) as is_free:
            if not is_free:
                return True
            if _is_small(session):
                worker.attempt(session, lambda: building.rebuild(session, 1))
                return False
        try:
            self._worker = worker.start(database)
        except OSError as error:
            worker.record_failure(session, f"Cannot start {worker.python()}: {error.strerror}.", 0)
        return True

    def _record(self, database: Database, message: str) -> None:
        try:
            database.use(worker.record_failure, message, 0)
        except AlsolikedError:
            self.error = message
            self._rest_until = time.monotonic() + worker.REST_AFTER_FAILURE_SECONDS
            report_failure(message)


def report_failure(message: str) -> None:
    notice(f"The table could not be rebuilt, so the last one serves: {message}")


def _is_small(session: Session) -> bool:
    with session.transaction(write=False):
        state = read_state(session)
        if state.built is not None and not state.built.is_small:
            return False
        events = (state.built.events if state.built else 0) + rebuilds.pending(session).events
        return events <= MOST_EVENTS and training_data.read(session, state).is_small


def _exists(address: Address) -> bool:
    return address.kind != "sqlite" or Path(address.location).exists()


_started: "weakref.WeakSet[Background]" = weakref.WeakSet()


@atexit.register
def _let_rebuilds_start() -> None:
    """A script that finds the table stale is often gone before the thread has looked."""
    for background in list(_started):
        if background._running.locked():
            background._has_looked.wait(2)
