"""A recommender that an application writes to."""

import os
from collections.abc import Iterable, Mapping
from contextlib import AbstractContextManager
from dataclasses import replace
from typing import TYPE_CHECKING, Any, Self, Unpack

import numpy as np

from alsoliked.data.catalog import Catalog, Entry
from alsoliked.data.events import Events
from alsoliked.data.fields import Fields
from alsoliked.data.histories import Histories
from alsoliked.data.ids import Id, clean_id
from alsoliked.errors import InputError
from alsoliked.files.options import DEFAULTS
from alsoliked.kernels.arrays import Array
from alsoliked.live import schema
from alsoliked.live.db import items as catalogue
from alsoliked.live.db import queries, rebuilds
from alsoliked.live.db.address import Address, refuse_database, table_prefix
from alsoliked.live.db.database import Database, GetConnection
from alsoliked.live.db.queries import Status
from alsoliked.live.db.state import configure, put_shelf, read_state
from alsoliked.live.events.checking import Event, required_id
from alsoliked.live.events.marks import page
from alsoliked.live.events.votes import RecommenderWithVotes
from alsoliked.live.imports.transfers import Path, Transfers
from alsoliked.live.outcomes.measuring import Measuring
from alsoliked.live.outcomes.serving import Server
from alsoliked.live.refresh import training_data
from alsoliked.live.refresh.freshness import Freshness
from alsoliked.live.refresh.views import Amended
from alsoliked.live.settings import StoredSettings, split_options, with_threads
from alsoliked.models.configuration import Config, Settings
from alsoliked.models.settings import Model
from alsoliked.ranking.parameters import By, Filters, UserFilters
from alsoliked.ranking.results import Reason, Result
from alsoliked.ranking.shelves.shelf import Shelf
from alsoliked.ranking.snapshot import Snapshot
from alsoliked.ranking.stages.request import at_least, reusable, several

if TYPE_CHECKING:
    import polars as pl


def connect(
    target: Path | GetConnection,
    model: Model | str | Mapping[str, Any] | None = None,
    *,
    namespace: str | None = None,
    create: bool = True,
    auto_refresh: bool = True,
    timeout: float = schema.DEFAULT_TIMEOUT,
    config: Config | None = None,
    **settings: Any,
) -> "Store":
    """Open the store in a SQLite file or at a postgresql:// URL, making it if `create` allows.

    `target` may instead be a function that gives the current thread's sqlite3 or psycopg
    connection. The store then joins that connection's transactions. With `create=False` and no
    settings it asks nothing of it until first used; `live.schema.migrate` makes the tables.

    A `namespace` keeps several stores apart in one database. With `auto_refresh=False`, tables
    are rebuilt only by `refresh()` and imports. A write to SQLite waits `timeout` seconds for its
    turn. `model`, `config` and `settings` are as in `fit`, and are saved by `configure`.
    """
    options, threads = _to_keep(config, {"model": model, **settings})
    StoredSettings().with_options(options)
    if not (callable(target) or isinstance(target, str | os.PathLike)):
        raise InputError(
            "Give a file name, a postgresql:// URL, or a function that returns a connection."
        )
    source = target if callable(target) else Address.of(target)
    database = Database(source, table_prefix(namespace), timeout)
    store = Store(database, auto_refresh, threads)
    try:
        if create or database.address is not None:
            schema.open_store(database, create, shared=callable(target) or namespace is not None)
        if options:
            store.configure(**options)
    except BaseException:
        store.close()
        raise
    return store


def _to_keep(config: Config | None, given: Mapping[str, Any]) -> tuple[dict[str, Any], int | None]:
    options, how_to_read, threads = split_options(None, given)
    if how_to_read != DEFAULTS:
        raise InputError("Settings for reading a file belong to import_events (alsoliked import).")
    return (options, threads) if config is None else split_options(config, given)[::2]


class Store(Transfers, RecommenderWithVotes, Measuring):
    """Records events and answers from them. Safe to share among threads, and across a fork.

    Ids come back as text. Bad input raises `InputError`. A database that is unreachable, locked
    or full raises `StoreUnavailableError`, and any other trouble with it `StoreError`.
    """

    _strict = False

    def __init__(self, database: Database, auto_refresh: bool, threads: int | None) -> None:
        self._database, self._auto_refresh, self._threads = database, auto_refresh, threads
        self._freshness = Freshness(database, auto_refresh, threads)
        self._server = Server(database)

    def __repr__(self) -> str:
        return f"<Store in {self._database.shown}>"

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *error: object) -> None:
        self.close()

    def close(self) -> None:
        """Let go of the store's own connections, and stop its background work."""
        self._server.counts.close()
        self._freshness.close()
        self._database.close()

    def snapshot(self) -> Snapshot:
        return self._freshness.view().snapshot

    def answering_together(self) -> AbstractContextManager[None]:
        """For a server's reads that are already waiting. They share one look for changes.

        So what is written meanwhile, even by this thread, may not count until it ends.
        """
        return self._freshness.together()

    def snapshot_for(self, user: Id) -> tuple[Snapshot, Histories]:
        return self._freshness.person(user)

    def timeline_for(self, user: Id) -> tuple[Snapshot, Histories]:
        snapshot, history = self._freshness.person(user, with_timeline=True)
        return snapshot, snapshot.with_timeline(history)

    def _known(self, snapshot: Snapshot, items: Iterable[object]) -> Array:
        numbers = super()._known(snapshot, items)
        deleted = snapshot.deleted if isinstance(snapshot, Amended) else None
        return numbers if deleted is None else numbers[~deleted[numbers]]

    def _not_withheld(self, user: Id | None, unknown: list[str], filters: Filters) -> list[str]:
        """An item that is newer than the table may yet be unavailable, hidden or disliked."""
        kept = super()._not_withheld(user, unknown, filters)
        entries = self._database.use(catalogue.entries_of, kept)
        barred = {item for item, entry in entries.items() if not entry.available}
        if user is not None and kept:
            barred.update(self.hidden(user), self.dislikes(user))
        return [item for item in kept if item not in barred]

    def _put_shelf(self, name: str, shelf: Shelf | None) -> None:
        self._database.write(lambda session: put_shelf(session, name, shelf))

    @property
    def address(self) -> Address | None:
        """Where the store is; None on a lent connection."""
        return self._database.address

    @property
    def deleted_items(self) -> frozenset[str]:
        """Those that have been deleted since the table that serves was built."""
        return frozenset(self._freshness.view().deleted)

    def refresh(self, *, full: bool = False) -> None:
        """Rebuild now, if anything has changed. Every answer then equals `fit` on the same events.

        Only the events that have changed are read, unless `full` is set.
        """
        self._freshness.refresh(full)

    def check_writable(self) -> None:
        """Raise `StoreUnavailableError` if the database is read-only, even on a new connection."""
        self._database.use(lambda session: session.check_writable())

    def status(self) -> Status:
        """Counts, the age of the table, and why the last rebuild failed if it did."""
        view = self._freshness.view()
        state, (changes, added, _) = self._database.read(
            lambda session: (read_state(session), rebuilds.pending(session))
        )
        built, data, is_small = state.built, view.snapshot.data, view.is_small
        nameable = view.snapshot.nameable
        return Status(
            events=(built.events if built else 0) + added,
            users=len(data.users) if nameable is None else int(np.count_nonzero(nameable)),
            items=len(data.items) - sum(data.items.find(item) >= 0 for item in view.deleted),
            model=state.settings.resolved.model.name,
            stale=not is_small and (changes > 0 or view.table.id != state.table_id),
            pending_changes=changes,
            small=is_small,
            table_age=view.table.time and queries.age(view.table.time),
            rebuild_seconds=built.seconds if built else None,
            last_error=self._freshness.last_error(state),
            format=schema.FORMAT,
        )

    @property
    def settings(self) -> Settings:
        """The store's `.model` and `.rules`, as they stand now."""
        return with_threads(self._database.use(read_state).settings.resolved, self._threads)

    @property
    def model(self) -> Model:
        return self.settings.model

    @property
    def event_types(self) -> list[str]:
        """The types that `record` takes: the usual ones, those with a weight, those imported."""
        return list(filter(None, self._database.use(read_state).settings.listed_types))

    def configure(
        self,
        model: Model | str | Mapping[str, Any] | None = None,
        *,
        config: Config | None = None,
        **settings: Any,
    ) -> None:
        """Change the model or other settings, for every process. The rest stay as they are.

        A weight declares its type of event. Nothing is written if nothing would change. A large
        store's answers follow at its next rebuild.
        """
        options, _ = _to_keep(config, {"model": model, **settings})
        old = self._database.use(read_state).settings
        if old.with_options(options) != old:
            self._write(lambda session: configure(session, options))

    def events(self) -> Events:
        """Every event as it stands now, in the form that `fit` and `evaluate` take."""
        return self._database.read(training_data.all_events)

    def catalog(self) -> Catalog | None:
        """Every catalogue entry as it stands now; None if there is none."""
        return self._database.use(catalogue.whole_catalog)

    def item(self, item: Id) -> Entry | None:
        """An item's catalogue entry; None if it has none."""
        name = required_id(item, "item")
        entries = self._database.use(
            lambda session: catalogue.entries_of(session, [catalogue.known_item(session, name)])
        )
        return next(iter(entries.values()), None)

    def uncatalogued(self, items: Iterable[Id]) -> list[Id]:
        """Those that the catalogue lacks, if there is a catalogue."""
        names = {item: required_id(item, "item") for item in items}
        lacking = self._database.use(catalogue.without_entries, list(names.values()))
        return [item for item, name in names.items() if name in lacking]

    def events_of(self, user: Id, n: int | None = None, offset: int = 0) -> list[Event]:
        """A person's events, newest first."""
        name, span = required_id(user, "user"), page(n, offset)
        return [Event(*row) for row in self._database.use(queries.events_of, name, *span)]

    def user_fields(self, user: Id) -> Fields:
        """What `set_user` or an import has said of a person."""
        return self._freshness.profiles.of(required_id(user, "user"))

    def rating(self, user: Id, item: Id) -> float | None:
        """The latest rating that a person gave an item; None if they gave none."""
        pair = required_id(user, "user"), required_id(item, "item")
        return self._database.use(lambda session: queries.rating(session, *pair))

    def _preferences_of(self, user: Id) -> list[Reason]:
        return self._freshness.history(user)

    @property
    def items(self) -> list[Id]:
        view = self._freshness.view()
        return [item for item in view.snapshot.data.items.texts if item not in view.deleted]

    def similar_items_all(
        self, n: int = 10, *, by: By = "user", **filters: Unpack[Filters]
    ) -> "pl.DataFrame":
        frame = super().similar_items_all(n, by=by, **filters)
        deleted = self._freshness.view().deleted
        return frame.filter(~frame["item"].is_in(list(deleted))) if deleted else frame

    def save(self, path: Path) -> None:
        """Refresh, and write the model to one file that `alsoliked.load` opens."""
        from alsoliked.ranking.saving import save

        refuse_database(path)
        if not self._freshness.view().is_small:
            self.refresh()
        save(self.snapshot(), path)

    def _audience(self, item: Id, n: int, filters: UserFilters, explain: bool) -> list[Result]:
        """Without those who have met the item since the table was built."""
        view = self._freshness.view()
        if view.is_small:
            return super()._audience(item, n, filters, explain)
        ids, given = view.snapshot.data.items, list(map(clean_id, several(item)))
        if (
            self._auto_refresh
            and len(given) == 1
            and ids.find(given[0]) < 0
            and self._has(given[0])
        ):
            self.refresh()
        filters = reusable(filters)
        offset = at_least(0, filters.get("offset", 0), "offset")
        stop, left_out = offset + at_least(1, n, "n"), several(filters.get("exclude", ()))
        checked: set[Id] = set()
        while True:
            narrowed: Any = {**filters, "exclude": left_out or None, "offset": 0}
            found = super()._audience(item, stop, narrowed, False)
            people = {result.id for result in found} - checked
            if not (met := people and self._freshness.who_has_met(given[0], people)):
                break
            left_out, checked = [*left_out, *met], checked | people
        narrowed["offset"] = offset
        return super()._audience(item, n, narrowed, True) if explain else found[offset:]

    def _has(self, item: str) -> bool:
        return bool(self.item(item) or self._database.use(catalogue.with_events, [item]))

    def _whole_snapshot(self) -> Snapshot:
        """Answers for everyone at once cannot fetch each person's events, so they catch up."""
        if self._auto_refresh and not self._freshness.view().is_small:
            self.refresh()
        return replace(self._freshness.view().snapshot, may_stand_in=False)
