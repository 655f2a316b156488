"""What the store asks of a database.

Statements go straight to the driver. In them `{events}` is a table of this namespace, `?` a
parameter, and `IN ?` takes `many(values)`.
"""

import re
from abc import ABC, abstractmethod
from collections.abc import Callable, Iterable, Iterator, Sequence
from contextlib import AbstractContextManager, contextmanager, suppress
from typing import TYPE_CHECKING, Any, ClassVar, TypeVar

from alsoliked.live.db.address import Address
from alsoliked.live.errors import StoreError

if TYPE_CHECKING:
    from alsoliked.live.db.database import Database

Result = TypeVar("Result")
Value = TypeVar("Value")
Row = tuple[Any, ...]

KEYS_AT_ONCE = 5000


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
        """The store's state as it was last read here."""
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


def within(session: Session, write: bool, work: Callable[[Session], Result]) -> Result:
    with session.transaction(write):
        if write and session.is_lent:
            session.lock_for_writing()
        return work(session)
