"""Keeping this process's answers in step with the store, at one query a read."""

import gc
import os
import threading
import weakref
from dataclasses import replace
from typing import NamedTuple

from alsoliked.data.histories import Histories
from alsoliked.data.ids import WHOLE_FLOAT, Id, clean_id
from alsoliked.live.db import own_events
from alsoliked.live.db.database import Database
from alsoliked.live.db.session import Session
from alsoliked.live.db.state import State, read_state
from alsoliked.live.errors import StoreError, StoreUnavailableError
from alsoliked.live.events.people import known_user
from alsoliked.live.refresh import building as tables
from alsoliked.live.refresh.background import Keeper, report_failure
from alsoliked.live.refresh.building import Table
from alsoliked.live.refresh.event_columns import Columns
from alsoliked.live.refresh.sizing import MOST_EVENTS
from alsoliked.live.refresh.training_data import Material, gather
from alsoliked.live.refresh.views import View
from alsoliked.live.refresh.worker import described
from alsoliked.models.dataset import Dataset
from alsoliked.ranking.results import Reason
from alsoliked.ranking.snapshot import Snapshot

# A new table with no more events than this loads in a moment, so a reader does that itself.
QUICK_TO_LOAD = 300_000
# A small store is rebuilt in memory. Past this many changes, the result is worth storing.
UNSAVED_CHANGES = 200
GARBAGE_BYTES = 32 << 20

# Nonces are random, so their sum tells one set of changes from another, rolled back or not.
_MARKER = "(SELECT CAST(coalesce(sum(nonce >> 24), 0) AS BIGINT) FROM {changes})"
_SMALL_HEAD = f"SELECT stamp, {_MARKER} FROM {{state}}"
_HEAD = f"SELECT stamp, {own_events.ANY_CHANGE} FROM {{state}}"


class _Outgrown(NamedTuple):
    """A stored table whose changes proved too much to fit at a read."""

    salt: str
    token: int
    nonces: list[int]
    """Those changes, if a lender may yet roll some of them back."""
    first: Table | None

    def as_of(self, session: Session, state: State) -> "_Outgrown | None":
        if (state.salt, state.token) != (self.salt, self.token):
            return None
        if not self.nonces:
            return self
        query = "SELECT count(DISTINCT nonce) FROM {changes} WHERE nonce IN ?"
        if session.column(query, session.many(self.nonces))[0] < len(self.nonces):
            return None
        return self if session.joined else self._replace(nonces=[])


class Freshness:
    def __init__(self, database: Database, automatic: bool, threads: int | None) -> None:
        self._database, self._automatic, self._threads = database, automatic, threads
        self.keeper = Keeper(database, automatic, weakref.WeakMethod(self._load_if_new))
        self._failures: dict[int, str] = {}
        self._view: View | None = None
        self._stored: Table | None = None
        self._outgrown: _Outgrown | None = None
        self._served: weakref.WeakSet[Dataset] = weakref.WeakSet()
        self._lock = threading.Lock()
        _everyone.add(self)

    def view(self) -> View:
        view = self._view
        if view is None:
            return self._catch_up()
        is_small = view.marker is not None
        head = self._database.rows(_SMALL_HEAD if is_small else _HEAD)
        if not head or head[0][0] != view.stamp or (is_small and head[0][1] != view.marker):
            return self._catch_up()
        if not is_small:
            self._mind(view, head[0][1])
        return view

    def person(self, user: Id) -> tuple[Snapshot, Histories]:
        view = self._view
        if view is None or view.marker is not None:
            view = self.view()
            if view.marker is not None:
                return view.snapshot, view.snapshot.history(user)
        name, state = clean_id(user), view.state
        if name.endswith(".0") and WHOLE_FLOAT.fullmatch(name):
            name = self._database.use(lambda session: known_user(session, state, name))
        key = state.user_key(name)
        fetch = own_events.changed if view.token == state.token else own_events.whole
        stamp, is_stale, are_all, rows = self._database.use(fetch, key, view.fades)
        if stamp != view.stamp:
            view = self._catch_up()
            if view.state.salt != state.salt or view.marker is not None:
                return self.person(user)
        else:
            self._mind(view, is_stale)
        # Changes count from the stored table, and cannot be weighed into a history by other rules.
        has_moved_on = view.token != state.token or view.token != view.state.token
        if not are_all and (has_moved_on or (rows and not view.weighs_as_table)):
            _, _, are_all, rows = self._database.use(own_events.whole, key, view.fades)
        if are_all:
            return view.snapshot, view.history(name, rows)
        return view.snapshot, view.amended_history(name, rows)

    def history(self, user: Id) -> list[Reason]:
        rows = self._database.use(own_events.history, clean_id(user))
        return self.view().listed_history(rows)

    def wrote(self) -> None:
        if self._automatic:
            view = self._view
            self.keeper.wake(unless_small=view is None or view.marker is not None)

    def _mind(self, view: View, is_stale: object) -> None:
        if (is_stale and self._automatic) or view.token != view.state.token:
            self.keeper.wake()

    def refresh(self, full: bool) -> None:
        self.keeper.stand_down()
        table = tables.refresh(self._database, self._threads, full)
        if table is None:
            try:
                self._load_if_new(self._database)
            except StoreUnavailableError:
                raise
            except StoreError:
                table = tables.refresh(self._database, self._threads, full=True)
        if table is not None:
            self._adopt(table)

    def failure(self, state: State) -> str | None:
        """Why this process could not rebuild in memory, if no table has been stored since."""
        return self._failures.get(state.token)

    def close(self) -> None:
        self.keeper.close()
        self._view = self._stored = self._outgrown = None

    def _adopt(self, table: Table) -> None:
        with self._lock:
            self._stored, self._view = table, None
            self._tidy(table)

    def _tidy(self, serving: Table) -> None:
        """Models refer to themselves, and the collector cannot see how large an old one is."""
        held = [serving.snapshot.data, self._stored and self._stored.snapshot.data]
        self._served.add(serving.snapshot.data)
        if sum(_size(data) for data in self._served if data not in held) > GARBAGE_BYTES:
            gc.collect()

    def _load_if_new(self, database: Database, only_if_reading: bool = False) -> None:
        if only_if_reading and (self._stored is None or self._stored.provisional):
            return
        if database.use(read_state).token not in (0, self._stored and self._stored.token):
            table = database.read(lambda session: tables.load(session, self._threads))()
            # Now, while the old table still serves, and not at some reader's expense.
            _ = table.snapshot.data.baskets
            self._adopt(table)

    def _catch_up(self) -> View:
        with self._lock:
            view, unsaved = self._database.read(self._new_view)
            # A rollback would not change the stamp, so such a view is checked at every read.
            is_in_doubt = view.marker is None and self._outgrown and self._outgrown.nonces
            self._view = None if is_in_doubt else view
            self._tidy(view.table)
        self._mind(view, unsaved > (0 if view.marker is None else UNSAVED_CHANGES))
        return view

    def _new_view(self, session: Session) -> tuple[View, int]:
        """With the number of changes that the stored table lacks."""
        state = read_state(session)
        built, old = state.built, self._view
        outgrown = self._outgrown = self._outgrown and self._outgrown.as_of(session, state)
        if self._automatic and not outgrown and (built is None or built.is_small):
            ((marker, unsaved, added),) = session.rows(
                f"SELECT {_MARKER}, count(*), coalesce(sum(size), 0) FROM {{changes}}"
            )
            if old is not None and (old.stamp, old.marker) == (state.stamp, marker):
                return old, unsaved
            if built is not None and not unsaved:
                return View(session, state, self._last_table(session, state), marker), unsaved
            first = None
            if built is None or built.events + added <= MOST_EVENTS:
                material = gather(session)
                if material.is_small and (table := self._built_in_memory(material)):
                    return View(session, material.state, table, marker), unsaved
                # A store that was never refreshed has no last table to serve meanwhile.
                first = tables.build(material, self._threads) if built is None else None
            nonces = (
                session.column("SELECT DISTINCT nonce FROM {changes}") if session.joined else []
            )
            outgrown = self._outgrown = _Outgrown(state.salt, state.token, nonces, first)
        table = (outgrown and outgrown.first) or self._last_table(session, state)
        return View(session, state, table, None, old), int(tables.is_stale(session))

    def _built_in_memory(self, material: Material) -> Table | None:
        try:
            return tables.build(material, self._threads)
        except Exception as error:
            if material.state.built is None:
                raise
            message = described(error)
            self._failures = {material.state.token: message}
            report_failure(message)
            return None

    def _last_table(self, session: Session, state: State) -> Table:
        """The stored table, or the one before it while that is loaded in the background."""
        held, built = self._stored, state.built
        if held is not None and held.salt == state.salt:
            if held.token == state.token:
                return held
            is_older = built is not None and held.generation < built.generation
            if built and is_older and built.events > QUICK_TO_LOAD and not held.provisional:
                return held
        if built is None:
            nothing = Material(state, Columns.empty(), None, {}, None, [], session.joined)
            return replace(tables.build(nothing, self._threads), time=None)
        self._stored = tables.load(session, self._threads)()
        return self._stored


def _size(data: Dataset) -> int:
    kept = sum(array.nbytes for array in list(data.kept.values()))
    return kept + 20 * len(data.preferences.histories.items) + 100 * len(data.users)


_everyone: "weakref.WeakSet[Freshness]" = weakref.WeakSet()


def _in_child() -> None:
    """Threads do not cross a fork, so neither may what they hold."""
    for freshness in _everyone:
        freshness._lock = threading.Lock()
        freshness.keeper.reset()


if hasattr(os, "register_at_fork"):
    os.register_at_fork(after_in_child=_in_child)
