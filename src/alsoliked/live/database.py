"""What the store asks of a database, and the connections it asks on.

Statements go straight to the driver. In them `{events}` is a table of this namespace, `?` a
parameter, and `IN ?` takes `many(values)`.
"""

import os
import re
import threading
import time
import weakref
from abc import ABC, abstractmethod
from collections.abc import Callable, Iterable, Iterator, Sequence
from contextlib import AbstractContextManager, contextmanager, suppress
from typing import Any, ClassVar, Concatenate, ParamSpec, TypeVar

from alsoliked.errors import InputError
from alsoliked.live.address import Address
from alsoliked.live.errors import ConflictError, StoreError

Result = TypeVar("Result")
Value = TypeVar("Value")
Rest = ParamSpec("Rest")
Row = tuple[Any, ...]
Lender = Callable[[], Any]

ATTEMPTS = 5
FORK_PATIENCE_SECONDS = 10
KEYS_AT_ONCE = 5000
SOLE_ITEM = "CASE WHEN min(item) = max(item) THEN min(item) ELSE '' END"
"""What `changes` notes as the item of a group of events."""


def in_chunks(values: Sequence[Value], size: int = KEYS_AT_ONCE) -> Iterator[Sequence[Value]]:
    return (values[start : start + size] for start in range(0, len(values), size))


class Session(ABC):
    """One connection, used by one thread at a time. Driver errors pass through it."""

    dialect: ClassVar[str]
    placeholders: ClassVar[dict[str, str]]
    driver_error: ClassVar[type[Exception]]

    def __init__(self, connection: Any, database: "Database") -> None:
        self.connection, self.cursor = connection, self.prepare(connection)
        self.prefix, self.shown, self.timeout = database.prefix, database.shown, database.timeout
        self.state: Any = None
        """The store's state when this session last read it."""
        self.is_lent, self._spelled = database.lender is not None, database.spelled

    def spell(self, statement: str) -> str:
        if (spelled := self._spelled.get(statement)) is None:
            spelled = re.sub(r"\{(\w+)\}", rf'"{self.prefix}\1"', statement)
            for ours, theirs in self.placeholders.items():
                spelled = spelled.replace(ours, theirs)
            self._spelled[statement] = spelled
        return spelled

    def rows(self, statement: str, *parameters: Any) -> list[Row]:
        spelled = self._spelled.get(statement) or self.spell(statement)
        return self.cursor.execute(spelled, parameters).fetchall()  # type: ignore[no-any-return]

    def run(self, statement: str, *parameters: Any) -> int:
        """Returns how many rows it changed."""
        spelled = self._spelled.get(statement) or self.spell(statement)
        return self.cursor.execute(spelled, parameters).rowcount  # type: ignore[no-any-return]

    def run_each(self, statement: str, rows: Iterable[Row]) -> None:
        self.cursor.executemany(self.spell(statement), rows)

    def column(self, statement: str, *parameters: Any) -> list[Any]:
        return [row[0] for row in self.rows(statement, *parameters)]

    def blob(self, statement: str, *parameters: Any) -> bytes:
        return b"".join(self.column(statement, *parameters))

    @contextmanager
    def transaction(self, write: bool) -> Iterator[None]:
        """All or nothing, and one view of the data. Inside the lender's, it is a savepoint."""
        if not self.joined:
            begin, end, undo = self.begin, ["COMMIT"], ["ROLLBACK"]
        elif write:
            begin, end = self.begin_inside, ["RELEASE SAVEPOINT alsoliked"]
            undo = ["ROLLBACK TO SAVEPOINT alsoliked", *end]
        else:
            yield
            return
        try:
            begin(write)
            yield
            self.cursor.execute(*end)
        except BaseException:
            # The database may have rolled back already, as when the disk fills.
            with suppress(self.driver_error):
                for statement in undo:
                    self.cursor.execute(statement)
            raise

    @abstractmethod
    def prepare(self, connection: Any) -> Any:
        """Make a cursor that gives plain tuples, whatever the connection's habits."""

    @property
    @abstractmethod
    def joined(self) -> bool:
        """Whether it is the lender who will commit."""

    @abstractmethod
    def begin(self, write: bool) -> None: ...

    def begin_inside(self, write: bool) -> None:
        self.cursor.execute("SAVEPOINT alsoliked")

    @abstractmethod
    def lock_for_writing(self) -> None:
        """The first step of a write inside the lender's transaction."""

    @abstractmethod
    def many(self, values: Iterable[Any]) -> Any:
        """The parameter for `IN ?`."""

    @abstractmethod
    def insert(self, table: str, columns: Sequence[str], rows: Iterable[Row]) -> None:
        """By the quickest way there is."""

    @abstractmethod
    def add_plainly(self, row: Row, name: str, stamp: int, nonce: int) -> bool:
        """Add one event in a transaction of its own, if nothing is in the way.

        In the way are a state with another stamp, a receipt that is known, and an erased name.
        """

    @abstractmethod
    def enrol(self, names: dict[int, str], lock: str) -> list[int]:
        """Give these people rows and hold them with `lock`. Returns those whose name is erased."""

    @abstractmethod
    def events_among(self, pairs: Iterable[Row]) -> list[Row]:
        """The arrival, person, item and type of the events of these pairs of person and item."""

    @abstractmethod
    def remove_events(self, condition: str, parameters: Sequence[Any], nonce: int) -> int:
        """Delete events and note a change for each person who had any. Returns how many."""

    @abstractmethod
    def table_names(self) -> list[str]: ...

    @abstractmethod
    def own_address(self) -> Address | None:
        """How to reach a lent connection's database; None if no one else can."""

    @abstractmethod
    def rebuild_lock(self, wait: bool) -> AbstractContextManager[bool]:
        """Held by one process at a time, and freed if that dies. Yields whether it was got."""

    @abstractmethod
    def take_turn(self, work: str) -> None:
        """Wait until no other transaction is doing the same work."""

    @abstractmethod
    def in_bulk(self) -> AbstractContextManager[None]:
        """Tune for a great many writes."""

    @abstractmethod
    def settle_new(self) -> None:
        """Set up a database of our own, outside any transaction."""

    @abstractmethod
    def scrub(self) -> None:
        """Leave no old version of a changed row on disk, where the database allows that."""

    @abstractmethod
    def is_idle(self) -> bool:
        """Still connected, and in no transaction."""

    @classmethod
    @abstractmethod
    def connect(cls, address: Address, create: bool) -> Any: ...

    @classmethod
    @abstractmethod
    def translate(cls, error: Any, message: str, shown: str) -> StoreError: ...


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


def within(session: Session, write: bool, work: Callable[[Session], Result]) -> Result:
    with session.transaction(write):
        if write and session.is_lent:
            session.lock_for_writing()
        return work(session)


def _session_class(kind: str) -> type[Session]:
    if kind == "sqlite":
        from alsoliked.live.sqlite import SQLiteSession

        return SQLiteSession
    from alsoliked.errors import import_extra

    import_extra("psycopg", "postgres")
    from alsoliked.live.postgres import PostgresSession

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
