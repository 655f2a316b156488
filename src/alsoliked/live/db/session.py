"""What the store asks of a database.

Statements go straight to the driver. In them `{events}` is a table of this namespace, `?` a
parameter, and `IN ?` takes `many(values)`.
"""

import re
from abc import ABC, abstractmethod
from collections.abc import Iterable, Iterator, Sequence
from contextlib import AbstractContextManager, contextmanager, nullcontext, suppress
from typing import Any, ClassVar, NamedTuple, TypeVar

from alsoliked.live.db.address import Address
from alsoliked.live.errors import StoreError

Value = TypeVar("Value")
Row = tuple[Any, ...]

KEYS_AT_ONCE = 5000


def in_chunks(values: Sequence[Value], size: int = KEYS_AT_ONCE) -> Iterator[Sequence[Value]]:
    return (values[start : start + size] for start in range(0, len(values), size))


class SessionOptions(NamedTuple):
    address: Address | None
    """None on a connection that the application has lent."""
    prefix: str
    shown: str
    timeout: float


class Session(ABC):
    """One connection, used by one thread at a time. Driver errors pass through it."""

    dialect: ClassVar[str]
    placeholders: ClassVar[dict[str, str]]
    driver_error: ClassVar[type[Exception]]
    cursor: Any

    def __init__(self, connection: Any, options: SessionOptions) -> None:
        self.connection = connection
        self.address, self.prefix, self.shown, self.timeout = options
        self.is_lent = self.address is None
        self.state: Any = None
        """The store's state as it was last read here."""
        self.keeps_plans = True
        """Whether a statement that is run again need not be planned again."""
        self._has_begun = False
        self._spelled: dict[str, str] = {}

    def spell(self, statement: str) -> str:
        if (spelled := self._spelled.get(statement)) is None:
            spelled = re.sub(r"\{(\w+)\}", rf'"{self.prefix}\1"', statement)
            for ours, theirs in self.placeholders.items():
                spelled = spelled.replace(ours, theirs)
            self._spelled[statement] = spelled
        return spelled

    def rows(self, statement: str, *parameters: Any) -> list[Row]:
        spelled = self._spelled.get(statement) or self.spell(statement)
        return self.execute(spelled, parameters).fetchall()  # type: ignore[no-any-return]

    def run(self, statement: str, *parameters: Any) -> int:
        """Returns how many rows it changed."""
        spelled = self._spelled.get(statement) or self.spell(statement)
        return self.execute(spelled, parameters).rowcount  # type: ignore[no-any-return]

    def run_each(self, statement: str, rows: Iterable[Row]) -> None:
        self.cursor.executemany(self.spell(statement), rows)

    def column(self, statement: str, *parameters: Any) -> list[Any]:
        return [row[0] for row in self.rows(statement, *parameters)]

    @contextmanager
    def transaction(self, write: bool) -> Iterator[None]:
        """All or nothing, and one view of the data. Inside another, it is a savepoint."""
        if self._has_begun or self.joined:
            with self._savepoint() if write else nullcontext():
                yield
            return
        self._has_begun = True
        try:
            self.begin(write)
            yield
            self.commit(write)
        except BaseException:
            # The database may have rolled back already, as when the disk fills.
            with suppress(self.driver_error):
                self.roll_back()
            raise
        finally:
            self._has_begun = False

    @contextmanager
    def _savepoint(self) -> Iterator[None]:
        try:
            self.begin_savepoint()
            yield
            self.execute("RELEASE SAVEPOINT alsoliked")
        except BaseException:
            with suppress(self.driver_error):
                self.execute("ROLLBACK TO SAVEPOINT alsoliked")
                self.execute("RELEASE SAVEPOINT alsoliked")
            raise

    def begin_savepoint(self) -> None:
        self.execute("SAVEPOINT alsoliked")

    @abstractmethod
    def execute(self, statement: str, parameters: Sequence[Any] = ()) -> Any:
        """A statement as the driver spells it. Returns the cursor, whose rows are plain tuples."""

    @property
    @abstractmethod
    def joined(self) -> bool:
        """Whether it is the application that will commit."""

    @abstractmethod
    def begin(self, write: bool) -> None: ...

    @abstractmethod
    def commit(self, write: bool) -> None: ...

    @abstractmethod
    def roll_back(self) -> None: ...

    @abstractmethod
    def check_writable(self) -> None:
        """Fail as a write would on a replica, but wait for no lock."""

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
        """Spares two processes one rebuild, and is freed if its holder dies. Yields if got."""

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
