"""The connections that a store holds or borrows."""

import os
import threading
import time
import weakref
from collections.abc import Callable
from contextlib import suppress
from typing import Any, Concatenate, ParamSpec, TypeVar

from alsoliked.errors import InputError
from alsoliked.live.db.address import Address
from alsoliked.live.db.session import Row, Session, within
from alsoliked.live.errors import ConflictError, StoreError

Result = TypeVar("Result")
Rest = ParamSpec("Rest")
Lender = Callable[[], Any]

ATTEMPTS = 5
FORK_PATIENCE_SECONDS = 10


class Database:
    """A pool of connections to an address, or else whatever connection the lender gives."""

    def __init__(self, source: Address | Lender, prefix: str, timeout: float) -> None:
        self.address = source if isinstance(source, Address) else None
        self.lender = None if isinstance(source, Address) else source
        self.prefix, self.timeout = prefix, timeout
        self.shown = self.address.shown if self.address else "the application's database"
        self.spelled: dict[str, str] = {}
        self.may_create = self.closed = False
        self._idle: list[Session] = []
        self._busy: set[Session] = set()
        self._lent = threading.local()
        _databases.add(self)
        weakref.finalize(self, _close_all, self._idle)

    def rows(self, statement: str, *parameters: Any) -> list[Row]:
        """One statement, with no transaction round it."""
        return self.use(Session.rows, statement, *parameters)

    def use(
        self,
        work: Callable[Concatenate[Session, Rest], Result],
        *rest: Rest.args,
        **named: Rest.kwargs,
    ) -> Result:
        session = self._take()
        try:
            return work(session, *rest, **named)
        except session.driver_error as error:
            raise self._translated(type(session), error) from None
        finally:
            self._give_back(session)

    def read(self, work: Callable[[Session], Result]) -> Result:
        return self.use(within, False, work)

    def write(self, work: Callable[[Session], Result]) -> Result:
        """Run `work` in a transaction, again if it loses a race. It is durable on return."""
        for _ in range(ATTEMPTS - 1):
            with suppress(ConflictError):
                return self.use(within, True, work)
        return self.use(within, True, work)

    def close(self) -> None:
        self.closed = True
        self.disconnect()

    def disconnect(self) -> None:
        _close_all(self._idle)

    def _take(self) -> Session:
        if self.closed:
            raise StoreError("This store is closed. Call connect() again.")
        if self.lender is not None:
            return self._borrow(self.lender())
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
        try:
            return kind(kind.connect(self.address, self.may_create), self)
        except kind.driver_error as error:
            raise self._translated(kind, error) from None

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
            try:
                session = self._lent.session = kind(connection, self)
            except kind.driver_error as error:
                raise self._translated(kind, error) from None
        return session

    def _give_back(self, session: Session) -> None:
        if session in self._busy:
            self._idle.append(session)
            self._busy.discard(session)
            if self.closed:
                _close_all(self._idle)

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
