"""What stands in for a separate store while a project's tests run."""

import sqlite3
import threading
from functools import partial
from typing import TYPE_CHECKING, Any, ClassVar, Generic

from django.db import connections, transaction

from alsoliked.django import compat
from alsoliked.django.backends.base import Backend, Result, Work
from alsoliked.django.conf import Conf
from alsoliked.django.options import apply_options, option_changes
from alsoliked.django.writes import Write

if TYPE_CHECKING:
    from alsoliked.live.store import Store


class LocMemBackend(Backend):
    """A store in memory, whose savepoints follow Django's.

    A `TestCase` never commits, so a write is made at once and left open. Django drops a commit
    callback when its block rolls back, and that is the sign to undo the write.
    """

    _only: ClassVar["LocMemBackend | None"] = None

    @classmethod
    def shared(cls, conf: Conf) -> "LocMemBackend":
        """There is one in a process, so that what it holds outlasts `override_settings`."""
        cls._only = cls._only or cls(conf)
        cls._only.conf = conf
        return cls._only

    def __init__(self, conf: Conf) -> None:
        super().__init__(conf)
        self._lock = threading.RLock()
        self._open_writes: list[_OpenWrite[Any]] = []
        self.flush()

    def use(self, work: Work[Result]) -> Result:
        with self._lock:
            self._keep([write for write in self._open_writes if write.stands()])
            if option_changes(self._memory_store, self.conf):
                self._start(partial(apply_options, conf=self.conf), None)
            return work(self._memory_store)

    def write(self, write: Write, using: str | None = None) -> bool:
        return self.use(lambda store: self._start(write.apply, using))

    def get_store(self) -> "Store":
        """Inside a `TestCase`, what is written straight to it is undone with the test."""
        if compat.in_test_case(connections[self.conf.database]):
            self.use(lambda store: self._start(lambda store: None, None))
        return super().get_store()

    def _start(self, work: Work[Result], using: str | None) -> Result:
        write = _OpenWrite(self, work, connections[using or self.conf.database])
        if not compat.in_atomic_block(write.connection):
            return self.commit(write)
        result = self._open(write)
        transaction.on_commit(write, write.connection.alias)
        return result

    def commit(self, write: "_OpenWrite[Result]") -> Result:
        with self._lock:
            others = [other for other in self._open_writes if other is not write and other.stands()]
            self._keep([])
            result = write.work(self._memory_store)
            self._keep(others)
            return result

    def _open(self, write: "_OpenWrite[Result]") -> Result:
        self._memory.execute(f"SAVEPOINT write{len(self._open_writes)}")
        self._open_writes.append(write)
        return write.work(self._memory_store)

    def _keep(self, wanted: list["_OpenWrite[Any]"]) -> None:
        """Undo back to the first difference, and make the rest again."""
        while self._open_writes != wanted[: len(self._open_writes)]:
            self._open_writes.pop()
            self._memory.execute(f"ROLLBACK TO write{len(self._open_writes)}")
            self._memory.execute(f"RELEASE write{len(self._open_writes)}")
        for write in wanted[len(self._open_writes) :]:
            self._open(write)

    def set_up(self) -> None:
        """It is made ready."""

    def flush(self) -> None:
        with self._lock:
            self.close()
            memory = sqlite3.connect(":memory:", isolation_level=None, check_same_thread=False)
            self._memory, self._open_writes = memory, []
            self._memory_store: Store = self._connect(lambda: memory)
            self._store = self._memory_store

    def close(self) -> None:
        if self._store is not None:
            self._store.close()
            self._memory.close()


class _OpenWrite(Generic[Result]):
    def __init__(self, backend: LocMemBackend, work: Work[Result], connection: Any) -> None:
        self.backend, self.work, self.connection = backend, work, connection

    def stands(self) -> bool:
        return compat.awaits_commit(self.connection, self)

    def __call__(self) -> None:
        # `captureOnCommitCallbacks` calls this with the test's transaction still open.
        if not compat.in_atomic_block(self.connection):
            self.backend.commit(self)
