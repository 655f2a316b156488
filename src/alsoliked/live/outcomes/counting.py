"""Counts that wait in memory, and the thread that writes them, so that no read waits."""

import atexit
import os
import threading
import time
import weakref
from collections import defaultdict
from collections.abc import Iterator
from contextlib import closing, suppress

from alsoliked.errors import AlsolikedError
from alsoliked.live.db.address import Address
from alsoliked.live.db.database import Database
from alsoliked.live.errors import StoreMissingError
from alsoliked.live.outcomes import retention, tallying
from alsoliked.live.outcomes.settings import DAY
from alsoliked.live.outcomes.tallying import Batch, Shown, Source
from alsoliked.notices import notice

FLUSH_SECONDS = 0.5
RETRY_SECONDS = 2.0
BRIEF_SECONDS = 0.5
# Lists are added up so many at a time, which costs far less than one by one between reads.
LISTS_AT_ONCE = 128


class Counts:
    def __init__(self, database: Database) -> None:
        self._database, self._address = database, database.address
        self._pruned_on = 0
        self._reset()
        _everyone.add(self)

    def _reset(self) -> None:
        self._lock, self._writing = threading.Lock(), threading.RLock()
        self._shown: dict[tuple[Source, int], list[Shown]] = defaultdict(list)
        self._batch, self._unwritten = Batch(), Batch()
        self._has_thread = self._is_failing = self._is_closed = False
        self._pruning: Iterator[None] = iter(())

    def show(self, source: Source, shown: Shown) -> None:
        with self._lock:
            (group := self._shown[source, int(shown[1]) // DAY]).append(shown)
            if len(group) >= LISTS_AT_ONCE:
                self._add_up()
        if not self._has_thread:
            self._start()

    def _add_up(self) -> None:
        self._batch.add(self._shown)
        self._shown.clear()

    def flush(self, database: Database | None = None) -> None:
        """What cannot be written is kept for the next try."""
        with self._writing:
            for is_last in (False, True):
                if is_last:
                    with self._lock:
                        self._add_up()
                        self._unwritten, self._batch = self._batch, Batch()
                if self._unwritten:
                    (database or self._database).write(
                        lambda on: tallying.write(on, self._unwritten)
                    )
                    self._unwritten = Batch()

    def catch_up(self) -> None:
        """`flush` if that can be done, but not in a transaction that may yet be rolled back."""
        if self._is_waiting:
            with suppress(AlsolikedError):
                if self._address is None or not self._database.use(lambda on: on.joined):
                    self.flush()

    def catch_up_briefly(self) -> None:
        """Before a report, which must not wait for an import to end."""
        if (address := self._address) is None:
            self.catch_up()
        elif self._is_waiting and self._writing.acquire(timeout=BRIEF_SECONDS):
            try:
                with suppress(AlsolikedError), self._own_connection(address, BRIEF_SECONDS) as own:
                    self.flush(own)
            finally:
                self._writing.release()

    def settle_entries(self) -> None:
        """Before a merge, which goes by who has entered an experiment."""
        with self._lock:
            self._add_up()
            has_entries = self._batch.has_entries or self._unwritten.has_entries
        if has_entries:
            self.catch_up()

    def close(self) -> None:
        """What is left, the thread tries once more."""
        self.catch_up()
        self._is_closed = True

    @property
    def _is_waiting(self) -> bool:
        return bool(self._shown or self._batch or self._unwritten)

    def _start(self) -> None:
        with suppress(AlsolikedError, RuntimeError):
            self._address = self._address or self._database.use(lambda lent: lent.own_address())
            with self._lock:
                if self._address is not None and not self._has_thread:
                    # No daemon, so that the interpreter waits for its last write.
                    name, given = "alsoliked-counts", [self._address]
                    threading.Thread(target=self._run, args=given, name=name, daemon=False).start()
                    self._has_thread = True

    def _own_connection(self, address: Address, timeout: float = 0) -> "closing[Database]":
        usual = self._database
        return closing(Database(address, usual.prefix, timeout or usual.timeout))

    def _run(self, address: Address) -> None:
        main = threading.main_thread()
        with self._own_connection(address) as database:
            while True:
                main.join(RETRY_SECONDS if self._is_failing else FLUSH_SECONDS)
                is_ending = self._is_closed or not main.is_alive()
                is_busy = self._try_to_flush(database, is_ending)
                if self._database.address is None:
                    # The application may want to drop its database, and knows nothing of us.
                    database.disconnect()
                with self._lock:
                    if not (is_busy or self._is_waiting):
                        self._has_thread = False
                        return

    def _try_to_flush(self, database: Database, is_last_try: bool) -> bool:
        """Returns whether the thread is worth keeping."""
        try:
            if had_counts := self._is_waiting:
                self.flush(database)
                if self._pruned_on != (today := int(time.time() // DAY)):
                    self._pruned_on, self._pruning = today, retention.prune(database)
            self._is_failing = False
            return not is_last_try and (next(self._pruning, False) is None or had_counts)
        except Exception as error:
            if is_last_try or isinstance(error, StoreMissingError):
                self._shown, self._batch, self._unwritten = defaultdict(list), Batch(), Batch()
                notice(f"The latest counts of lists shown were lost: {error}")
            elif not self._is_failing:
                notice(f"Counts of lists shown are kept until the store can take them: {error}")
            self._is_failing = True
            return False


_everyone: "weakref.WeakSet[Counts]" = weakref.WeakSet()


@atexit.register
def _flush_all() -> None:
    """For what daemon threads served after ours had ended."""
    for counts in list(_everyone):
        if counts._is_waiting and counts._address is not None:
            with counts._own_connection(counts._address) as database:
                counts._try_to_flush(database, is_last_try=True)


def _in_child() -> None:
    """The parent writes what it counted."""
    for counts in _everyone:
        counts._reset()


if hasattr(os, "register_at_fork"):
    os.register_at_fork(after_in_child=_in_child)
