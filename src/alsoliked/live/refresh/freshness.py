"""Keeping this process's answers in step with the store, at one query a read.

A read checks that its view still holds. If not, `_next_view` moves to the next `Phase`:

    SMALL    -- a change too large to fit at a read --> OUTGROWN, or UNCOMMITTED till it commits
    OUTGROWN -- a rebuild ----------------------------> STORED, or SMALL if it has shrunk
    STORED   -- a rebuild in the background ----------> LOADING
    LOADING  -- it has loaded, or anyone's refresh() -> STORED
"""

import os
import threading
import weakref
from collections.abc import Iterable, Iterator
from contextlib import contextmanager, suppress

from alsoliked.data.histories import Histories
from alsoliked.data.ids import Id, clean_id, without_point_zero
from alsoliked.kernels.weighing import BLOCKED, SEEN
from alsoliked.live.db import own_events, rebuilds
from alsoliked.live.db.database import Database
from alsoliked.live.db.people import known_user
from alsoliked.live.db.session import Session
from alsoliked.live.db.state import NO_ONE, State, read_state
from alsoliked.live.errors import StoreError, StoreUnavailableError
from alsoliked.live.outcomes import retention
from alsoliked.live.profiles import StoredProfiles
from alsoliked.live.refresh import building, training_data
from alsoliked.live.refresh.background import Background, report_failure
from alsoliked.live.refresh.building import Table
from alsoliked.live.refresh.on_demand import Demand
from alsoliked.live.refresh.sizing import MOST_EVENTS
from alsoliked.live.refresh.table_cache import TableCache
from alsoliked.live.refresh.training_data import TrainingData
from alsoliked.live.refresh.views import Phase, Sources, View
from alsoliked.live.refresh.worker import described
from alsoliked.ranking.results import Reason
from alsoliked.ranking.snapshot import Snapshot

# A small store is rebuilt in memory. Past this many changes, the result is worth storing.
UNSAVED_CHANGES = 200

# In these phases the etag says all. The others can end without its changing.
_STEADY = (Phase.STORED, Phase.OUTGROWN)


class _Round(threading.local):
    """What this thread has learnt in `Freshness.together`."""

    is_open = False
    view: View | None = None
    is_stale = True


class Freshness:
    def __init__(self, database: Database, automatic: bool, threads: int | None) -> None:
        self._database, self._automatic, self._threads = database, automatic, threads
        self._tables = TableCache(threads)
        self.profiles = StoredProfiles(database)
        self.background = Background(database, automatic, weakref.WeakMethod(self._preload))
        self._demand = Demand(database, automatic, self.background.wake)
        self._sources = Sources(self.profiles, self._demand)
        self._failures: dict[int, str] = {}
        self._view: View | None = None
        self._last_keyed: tuple[Id | None, State | None, int] = None, None, NO_ONE
        self._lock, self._round = threading.Lock(), _Round()
        _everyone.add(self)

    @contextmanager
    def together(self) -> Iterator[None]:
        """For reads that have all been asked already: what one finds is new enough for the rest."""
        self._round.is_open = True
        try:
            yield
        finally:
            self._round.is_open, self._round.view = False, None

    def _found_to_hold(self, view: View, is_stale: int) -> View:
        if is_stale and self._automatic:
            self.background.wake()
        if (shared := self._round).is_open:
            shared.view, shared.is_stale = view, bool(is_stale)
        return view

    def view(self) -> View:
        view = self._view
        if view is not None and view is self._round.view:
            return view
        if view is not None and view.pending is not None:
            expected = view.state.etag, view.pending.checksum
            if self._database.use(rebuilds.etag_and_checksum) == expected:
                return self._found_to_hold(view, is_stale=False)
        elif view is not None and view.phase in _STEADY:
            etag, is_stale = self._database.use(rebuilds.etag_and_is_stale)
            if etag == view.state.etag:
                return self._found_to_hold(view, is_stale)
        return self._advance()

    def latest_state(self) -> State:
        """As the last read found it."""
        return (self._view or self.view()).state

    def keyed(self, user: Id | None) -> tuple[State, int]:
        """The latest state and a person's key, which the read that was just made has worked out."""
        state, (asked, asked_in, key) = self.latest_state(), self._last_keyed
        if asked is user and asked_in is state:
            return state, key
        name = "" if user is None else self._known_name(state, user)
        return state, state.user_key(name) if name else NO_ONE

    def _known_name(self, state: State, user: Id) -> str:
        if without_point_zero(name := clean_id(user)) == name:
            return name
        return self._database.use(known_user, state, name)

    def person(self, user: Id, with_timeline: bool = False) -> tuple[Snapshot, Histories]:
        view = self._view
        if view is None or view.phase not in _STEADY:
            view = self.view()
            if view.is_small:
                return view.snapshot, view.snapshot.history(user)
        name = self._known_name(state := view.state, user)
        key = state.user_key(name)
        self._last_keyed = user, state, key if name else NO_ONE
        if view is self._round.view and not self._round.is_stale:
            return view.snapshot, view.amended_history(name, [])
        # Changes count from the stored table.
        fetch = own_events.whole if view.phase is Phase.LOADING else own_events.changed
        etag, is_stale, are_all, rows = self._database.use(fetch, key)
        if etag != state.etag:
            view = self._advance()
            if view.state.salt != state.salt or view.is_small:
                return self.person(user, with_timeline)
        elif view.phase in _STEADY:
            self._found_to_hold(view, is_stale)
        elif is_stale and self._automatic:
            self.background.wake()
        has_moved_on = not (view.table.id == state.table_id == view.state.table_id)
        if not are_all and (has_moved_on or (rows and (with_timeline or not view.weighs_as_table))):
            _, _, are_all, rows = self._database.use(own_events.whole, key)
        if are_all and with_timeline:
            return view.timeline(name, rows, self._database)
        if are_all:
            return view.snapshot, view.history(name, rows)
        return view.snapshot, view.amended_history(name, rows)

    def history(self, user: Id) -> list[Reason]:
        rows = self._database.use(own_events.history, clean_id(user))
        return self.view().listed_history(rows)

    def who_has_met(self, item: str, users: Iterable[Id]) -> list[Id]:
        """Those for whom it is now seen, hidden or disliked."""
        view = self.view()
        named = {view.state.user_key(str(user)): user for user in users}
        found = self._database.use(own_events.of_item, item, named)
        flags = {named[key]: view.history("", rows).flags for key, rows in found.items()}
        return [user for user, own in flags.items() if (own & (SEEN | BLOCKED)).any()]

    def wrote(self) -> None:
        if self._automatic:
            view = self._view
            self.background.wake(unless_small=view is None or view.is_small)

    def refresh(self, full: bool) -> None:
        self.background.stop_worker()
        table = self._database.use(building.refresh, self._threads, full)
        if table is None:
            try:
                self._tables.load_if_new(self._database, self._prepare)
            except StoreUnavailableError:
                raise
            except StoreError:
                table = self._database.use(building.refresh, self._threads, full=True)
        if table is not None:
            self._tables.stored = table
        self.background.error = None
        self._drop_old_view()
        with suppress(StoreUnavailableError):
            retention.prune_now(self._database)

    def last_error(self, state: State) -> str | None:
        """The store's own record, or else what this process could not put there."""
        if state.failure is not None:
            return state.failure.message
        return self._failures.get(state.table_id) or self.background.error

    def close(self) -> None:
        self.background.close()
        self._view = self._tables.stored = None

    def _preload(self, database: Database) -> None:
        """Only for a process that reads."""
        self._demand.record(database)
        stored = self._tables.stored
        if stored is not None and not stored.provisional:
            self._tables.load_if_new(database, self._prepare)
            self._drop_old_view()

    def _prepare(self, session: Session, table: Table) -> None:
        """Work out what readers have needed of the table before, and not at their expense."""
        new, view = table.snapshot, self._view
        _ = new.data.baskets
        if view is not None:
            _ = new.titles, new.variants, new.popularity
            if new.catalog and (old := view.snapshot.catalog):
                new.catalog.prepare_as(old)
            self.profiles.prepare(session, new.data, view.snapshot.data)

    def _drop_old_view(self) -> None:
        with self._lock:
            view, stored = self._view, self._tables.stored
            if view is not None and stored is not None and view.table.id != stored.id:
                self._view = view = None
                self._tables.collect_old(stored)

    def _advance(self) -> View:
        with self._lock, self._database.reading() as session:
            view = self._view = self._next_view(session, self._view)
            pending = view.pending
            is_stale = pending.changes > UNSAVED_CHANGES if pending else rebuilds.is_stale(session)
            self._tables.collect_old(view.table)
        if (is_stale and self._automatic) or view.phase is Phase.LOADING:
            self.background.wake()
        return view

    def _next_view(self, session: Session, old: View | None) -> View:
        state = read_state(session)
        if self._automatic and (state.built is None or state.built.is_small):
            if old is not None and _is_still_outgrown(session, state, old):
                return _outgrown(session, state, old.table, self._sources, old.uncommitted, old)
            return self._small_or_outgrown(session, state, old)
        table = self._tables.previous(state) or self._tables.current(session, state)
        phase = Phase.STORED if table.id == state.table_id else Phase.LOADING
        return View(phase, session, state, table, self._sources, old)

    def _small_or_outgrown(self, session: Session, state: State, old: View | None) -> View:
        built, pending = state.built, rebuilds.pending(session)
        if old is not None and (old.state.etag, old.pending) == (state.etag, pending):
            return old
        table = None
        if built is not None and not pending.changes:
            table = self._tables.current(session, state)
            return View(Phase.SMALL, session, state, table, self._sources, pending=pending)
        if built is None or built.events + pending.events <= MOST_EVENTS:
            data = training_data.read(session, state)
            if data.is_small and (table := self._built_in_memory(data)):
                return View(Phase.SMALL, session, data.state, table, self._sources, pending=pending)
            if built is None:
                # A store that was never refreshed has no last table to serve meanwhile.
                table = building.build(data, self._threads)
        uncommitted = rebuilds.changes(session)[1] if session.joined else set()
        table = table or self._tables.current(session, state)
        return _outgrown(session, state, table, self._sources, uncommitted, old)

    def _built_in_memory(self, data: TrainingData) -> Table | None:
        try:
            return building.build(data, self._threads)
        except Exception as error:
            if data.state.built is None:
                raise
            message = described(error)
            self._failures = {data.state.table_id: message}
            report_failure(message)
            return None


def _is_still_outgrown(session: Session, state: State, old: View) -> bool:
    return (
        old.phase in (Phase.OUTGROWN, Phase.UNCOMMITTED)
        and (old.state.salt, old.table.id) == (state.salt, state.table_id)
        and rebuilds.are_all_pending(session, old.uncommitted)
    )


def _outgrown(
    session: Session,
    state: State,
    table: Table,
    sources: Sources,
    nonces: set[int],
    old: View | None,
) -> View:
    if nonces and session.joined:
        return View(Phase.UNCOMMITTED, session, state, table, sources, old, uncommitted=nonces)
    return View(Phase.OUTGROWN, session, state, table, sources, old)


_everyone: "weakref.WeakSet[Freshness]" = weakref.WeakSet()


def _in_child() -> None:
    """Threads do not cross a fork, so neither may what they hold."""
    for freshness in _everyone:
        freshness._lock, freshness._tables.lock = threading.Lock(), threading.Lock()
        freshness._demand.lock = threading.Lock()
        freshness.background.reset()


if hasattr(os, "register_at_fork"):
    os.register_at_fork(after_in_child=_in_child)
