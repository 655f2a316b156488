"""The connections that a store holds or borrows."""

import os
import threading
import time
import weakref
from collections.abc import Callable, Iterator
from contextlib import ExitStack, contextmanager, suppress
from typing import Any, Concatenate, ParamSpec, TypeVar

from alsoliked.errors import InputError
from alsoliked.live.db.address import Address
from alsoliked.live.db.session import Session, SessionOptions
from alsoliked.live.errors import ConflictError, ReadOnlyError, StoreError

Result = TypeVar("Result")
Rest = ParamSpec("Rest")
GetConnection = Callable[[], Any]
"""Gives the connection that the application lends to this thread."""

ATTEMPTS = 5
FORK_PATIENCE_SECONDS = 10


class Database:
    """A pool of connections to an address, or else whatever connection the application lends."""

    def __init__(self, source: Address | GetConnection, prefix: str, timeout: float) -> None:
        self.address = source if isinstance(source, Address) else None
        self._get_connection = None if isinstance(source, Address) else source
        self.prefix, self.timeout = prefix, timeout
        self.shown = self.address.shown if self.address else "the application's database"
        self._options = SessionOptions(self.address, prefix, self.shown, timeout)
        self.may_create = self.closed = False
        self._idle: list[Session] = []
        self._busy: set[Session] = set()
        self._lent = threading.local()
        _databases.add(self)
        weakref.finalize(self, _close_all, self._idle)

    def use(
        self,
        work: Callable[Concatenate[Session, Rest], Result],
        *rest: Rest.args,
        **named: Rest.kwargs,
    ) -> Result:
        """Run `work` with no transaction round it."""
        for _ in range(2):
            session = self._take()
            try:
                return work(session, *rest, **named)
            except session.driver_error as error:
                failure = self._translated(type(session), error)
                if session.is_lent or not isinstance(failure, ReadOnlyError):
                    break
                # After a failover the same address leads to another server.
                session.connection.close()
                self.disconnect()
            finally:
                self._give_back(session)
        raise failure from None

    @contextmanager
    def reading(self) -> Iterator[Session]:
        """A session that sees one moment of the data."""
        session = self._take()
        try:
            with self._translating(type(session)), session.transaction(write=False):
                yield session
        finally:
            self._give_back(session)

    def read(self, work: Callable[[Session], Result]) -> Result:
        with self.reading() as session:
            return work(session)

    def write(self, work: Callable[[Session], Result]) -> Result:
        """Run `work` in a transaction, again if it loses a race. It is durable on return."""

        def in_transaction(session: Session) -> Result:
            with session.transaction(write=True):
                return work(session)

        for _ in range(ATTEMPTS - 1):
            with suppress(ConflictError):
                return self.use(in_transaction)
        return self.use(in_transaction)

    def close(self) -> None:
        self.closed = True
        self.disconnect()

    def disconnect(self) -> None:
        _close_all(self._idle)

    def _take(self) -> Session:
        if self.closed:
            raise StoreError("This store is closed. Call connect() again.")
        if self._get_connection is not None:
            return self._borrow(self._get_connection())
        if _forking.locked():
            with _forking:
                pass
        session = self._next_idle() or self._open()
        self._busy.add(session)
        return session

    def _next_idle(self) -> Session | None:
        try:
            # A server that has restarted has closed every one of them.
            while not (session := self._idle.pop()).is_idle():
                session.connection.close()
        except IndexError:
            return None
        return session

    def _open(self) -> Session:
        assert self.address is not None
        kind = _session_class(self.address.kind)
        with self._translating(kind), ExitStack() as on_failure:
            connection = kind.connect(self.address, self.may_create)
            on_failure.callback(connection.close)
            session = kind(connection, self._options)
            on_failure.pop_all()
        return session

    def _borrow(self, connection: Any) -> Session:
        session: Session | None = getattr(self._lent, "session", None)
        if session is None or session.connection is not connection:
            drivers = {kind.__module__.partition(".")[0] for kind in type(connection).__mro__}
            if not drivers & {"sqlite3", "psycopg"}:
                raise InputError(
                    "A lent connection must be from sqlite3 or psycopg 3, "
                    f"not {type(connection).__module__}.{type(connection).__name__}."
                )
            kind = _session_class("sqlite" if "sqlite3" in drivers else "postgresql")
            with self._translating(kind):
                session = self._lent.session = kind(connection, self._options)
        return session

    def _give_back(self, session: Session) -> None:
        if session in self._busy:
            self._idle.append(session)
            self._busy.discard(session)
            if self.closed:
                _close_all(self._idle)

    @contextmanager
    def _translating(self, kind: type[Session]) -> Iterator[None]:
        try:
            yield
        except kind.driver_error as error:
            raise self._translated(kind, error) from None

    def _translated(self, kind: type[Session], error: Exception) -> StoreError:
        message = " ".join(str(error).split())
        if self.address is not None:
            message = self.address.without_secrets(message)
        return kind.translate(error, message.rstrip("."), self.shown)


def _session_class(kind: str) -> type[Session]:
    if kind == "sqlite":
        from alsoliked.live.db.sqlite import SQLiteSession

        return SQLiteSession
    from alsoliked.errors import import_extra

    import_extra("psycopg", "postgres")
    from alsoliked.live.db.postgres import PostgresSession

    return PostgresSession


def _close_all(idle: list[Session]) -> None:
    with suppress(IndexError):
        while True:
            idle.pop().connection.close()


# No connection may cross a fork. A child would share a PostgreSQL socket with its parent, and
# SQLite would believe that it held the parent's file locks.
_databases: "weakref.WeakSet[Database]" = weakref.WeakSet()
_forking = threading.Lock()
_stranded: list[Session] = []


def _before_fork() -> None:
    _forking.acquire()
    deadline = time.monotonic() + FORK_PATIENCE_SECONDS
    for database in list(_databases):
        while database._busy and time.monotonic() < deadline:
            time.sleep(0.001)
        _close_all(database._idle)


def _in_child() -> None:
    for database in _databases:
        _stranded.extend([*database._busy, *database._idle])
        database._busy.clear()
        database._idle.clear()
    _forking.release()


if hasattr(os, "register_at_fork"):
    os.register_at_fork(
        before=_before_fork, after_in_parent=_forking.release, after_in_child=_in_child
    )
