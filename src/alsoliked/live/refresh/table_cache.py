"""This process's copy of the stored table."""

import gc
import threading
import weakref
from collections.abc import Callable
from dataclasses import replace

from alsoliked.live.db.database import Database
from alsoliked.live.db.session import Session
from alsoliked.live.db.state import State, read_state
from alsoliked.live.refresh import building
from alsoliked.live.refresh.building import Table
from alsoliked.live.refresh.event_columns import Columns
from alsoliked.live.refresh.training_data import TrainingData
from alsoliked.models.dataset import Dataset

GARBAGE_BYTES = 32 << 20
Prepare = Callable[[Session, Table], None]
"""Work on a table that has loaded, before it serves."""


class TableCache:
    def __init__(self, threads: int | None) -> None:
        self.stored: Table | None = None
        self.lock = threading.Lock()
        """Held while loading, so that a reader waits for a load that is under way."""
        self._threads = threads
        self._served: weakref.WeakSet[Dataset] = weakref.WeakSet()

    def previous(self, state: State) -> Table | None:
        """The table before the stored one, if it may serve while that is loaded."""
        held, built = self.stored, state.built
        if held is None or built is None or held.salt != state.salt or held.provisional:
            return None
        is_recent = built.required <= held.generation < built.generation
        return held if is_recent and built.events > building.QUICK_TO_LOAD else None

    def current(self, session: Session, state: State, prepare: Prepare | None = None) -> Table:
        """The stored table, or an empty one if there is none."""
        if state.built is None:
            nothing = TrainingData(state, Columns.empty(), None, {}, None, set(), session.joined)
            return replace(building.build(nothing, self._threads), time=None)
        with self.lock:
            if self.stored is None or self.stored.id != state.table_id:
                table = building.load(session, self._threads)
                if prepare is not None:
                    prepare(session, table)
                self.stored = table
            return self.stored

    def load_if_new(self, database: Database, prepare: Prepare) -> None:
        with database.reading() as session:
            if (state := read_state(session)).built is not None:
                self.current(session, state, prepare)

    def collect_old(self, serving: Table) -> None:
        """Models refer to themselves, and the collector cannot see how large an old one is."""
        held = [serving.snapshot.data, self.stored and self.stored.snapshot.data]
        self._served.add(serving.snapshot.data)
        if sum(_size(data) for data in self._served if data not in held) > GARBAGE_BYTES:
            gc.collect()


def _size(data: Dataset) -> int:
    kept = sum(array.nbytes for array in list(data.kept.values()))
    return kept + 20 * len(data.preferences.histories.items) + 100 * len(data.users)
