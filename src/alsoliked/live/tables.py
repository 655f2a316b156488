"""The fitted table of a store: gathering what it is made from, building, saving and loading it.

Three values are stored. `base` is everyone's events as columns, and is seldom rewritten. `recent`
holds the people who have changed since. `table` is what the model learned. Preferences are not
stored: weighing the columns again is quicker than writing and reading them.
"""

import time
from collections.abc import Callable
from contextlib import nullcontext
from dataclasses import dataclass, replace
from typing import Any, NamedTuple

import msgspec
import numpy as np

from alsoliked.data.catalog import BLANK, Catalog, Entry
from alsoliked.data.events import Events
from alsoliked.data.ids import Ids
from alsoliked.data.lazy import lazy
from alsoliked.data.options import changed
from alsoliked.errors import ModelFileError
from alsoliked.kernels.arrays import Array
from alsoliked.live import pieces, votes
from alsoliked.live.columns import Columns
from alsoliked.live.database import Database, Session, within
from alsoliked.live.errors import StoreError
from alsoliked.live.items import whole_catalog
from alsoliked.live.people import in_chunks, names_of
from alsoliked.live.settings import with_threads
from alsoliked.live.sizing import is_small
from alsoliked.live.state import NO_ONE, Built, State, as_json, nonce, read_state
from alsoliked.models.configuration import Settings, settings_from
from alsoliked.models.dataset import Dataset
from alsoliked.models.settings import Popular
from alsoliked.ranking import model_file
from alsoliked.ranking.snapshot import Snapshot

# `base` is rewritten when `recent` has grown to this share of it.
RECENT_SHARE = 1 / 8


@dataclass(frozen=True)
class Table:
    snapshot: Snapshot
    keys: Array
    """Of the users, in the order of their numbers."""
    salt: str
    revision: int
    token: int
    generation: int
    provisional: bool
    """Seen inside the lender's transaction, which may yet roll back."""
    time: float | None
    """When it was built; None for the stand-in of a store that has no table."""

    @lazy
    def blank_catalog(self) -> Catalog:
        items = self.snapshot.data.items
        return Catalog(items, [BLANK] * len(items))

    @lazy
    def top_rated(self) -> votes.TopRated:
        return votes.TopRated(self.snapshot.data.kept[votes.KEPT_AS])


class Material(NamedTuple):
    """All that a table is built from, as it stood at one moment."""

    state: State
    columns: Columns
    recent: Columns | None
    """None when `columns` are to be the new base."""
    names: dict[int, str]
    catalog: Catalog | None
    nonces: list[int]
    provisional: bool

    @property
    def is_small(self) -> bool:
        columns, catalog = self.columns, self.catalog
        items = len({*columns.items, *(catalog.items.texts if catalog else ())})
        return is_small(self.state.settings.resolved.model, columns.sizes, items, catalog)

    def events(self, basket_names: dict[int, str] | None = None) -> tuple[Events, Array]:
        """The events, and the keys of their users."""
        names = self.names
        keys = [key for key in self.columns.people.tolist() if key > 0]
        keys.sort(key=lambda key: names.get(key, ""))
        users = np.array(keys, np.int64)
        return _events(self.columns, users, basket_names or {}, names), users


def gather(session: Session, full: bool = False) -> Material:
    """With `full`, every event is read again and the stored columns are not trusted."""
    while True:
        state = read_state(session)
        # The changes first: whatever commits later leaves rows that this build will not delete.
        changes = session.rows("SELECT person, nonce FROM {changes}")
        try:
            base, recent = (None, None) if full or not state.token else _stored_columns(session)
        except ModelFileError:
            base = recent = None
        if base is None or recent is None:
            everyone = session.column("SELECT person FROM {people}")
            columns, recent = Columns.fetch(session, state, everyone).tidied(), None
        else:
            people = list({person for person, _ in changes} - {NO_ONE})
            recent = recent.overlaid(Columns.fetch(session, state, people))
            columns = base.overlaid(recent).tidied()
            grown = len(recent.item) + len(recent.people) > len(base.item) * RECENT_SHARE
            if grown or _anyone_forgotten(session, state):
                recent = None
        names, catalog = names_of(session, columns.people.tolist()), whole_catalog(session)
        # In a lender's transaction each statement may see a later moment than the last.
        if read_state(session).token == state.token:
            nonces = list({change for _, change in changes})
            return Material(state, columns, recent, names, catalog, nonces, session.joined)


def all_events(session: Session) -> Events:
    material, baskets = gather(session), {}
    if material.columns.basket is not None:
        names = session.column("SELECT DISTINCT basket FROM {events} WHERE basket IS NOT NULL")
        baskets = {material.state.basket_key(name): name for name in names}
    return material.events(baskets)[0]


def events_of(session: Session, people: Array) -> Columns:
    """Some people's events, by whichever way is shorter."""
    state = read_state(session)
    if state.built is None or len(people) * 50 < state.built.users:
        return Columns.fetch(session, state, people.tolist())
    columns = gather(session).columns
    return columns.of_people(np.isin(columns.people, people))


def _stored_columns(session: Session) -> tuple[Columns, Columns]:
    return Columns.unpacked(pieces.read(session, "base")), Columns.unpacked(
        pieces.read(session, "recent")
    )


def _anyone_forgotten(session: Session, state: State) -> bool:
    """Then their events must leave `base` too, not just be covered by `recent`."""
    query = "SELECT 1 FROM {departed} WHERE revision > ? AND heir IS NULL LIMIT 1"
    return bool(session.rows(query, state.built.revision if state.built else 0))


def _events(
    columns: Columns, users: Array, baskets: dict[int, str], names: dict[int, str]
) -> Events:
    # One who has left since is given a name that no id can be.
    texts = [names.get(key) or f" {number}" for number, key in enumerate(users.tolist())]
    return columns.events(users, texts, baskets or names)


def build(material: Material, threads: int | None) -> Table:
    state, (events, keys) = material.state, material.events()
    settings = with_threads(state.settings.resolved, threads)
    snapshot = _snapshot(events, settings, material.catalog, {})
    generation = state.built.generation if state.built else 0
    return Table(
        snapshot,
        keys,
        state.salt,
        state.revision,
        state.token,
        generation,
        material.provisional,
        time.time(),
    )


def _snapshot(
    events: Events, settings: Settings, catalog: Catalog | None, arrays: dict[str, Array]
) -> Snapshot:
    data = Dataset.of(events, settings.rules, catalog, quiet=True)
    for key, array in arrays.items():
        part, _, name = key.partition("/")
        if (owner := data if part == "people" else data.baskets) is not None:
            owner.kept[name] = array
    data.keep(votes.KEPT_AS, lambda: votes.wilson_bounds(data))
    snapshot = Snapshot.of(settings.model if len(data.items) else Popular(), data)
    # No name begins with a space but a stand-in's.
    named = np.array([text[0] != " " for text in data.users.texts], bool)
    return snapshot if named.all() else replace(snapshot, nameable=named)


def load(session: Session, threads: int | None) -> Callable[[], Table]:
    """Read the stored table. What is returned finishes the work, and needs no connection."""
    while True:
        state = read_state(session)
        try:
            base, recent = _stored_columns(session)
            facts, arrays = model_file.unpack(pieces.read(session, "table"), "The stored table")
        except ModelFileError:
            if read_state(session).token != state.token:
                continue
            raise StoreError(
                f"The table in {session.shown} is damaged. The events are not affected: "
                "build it again with `alsoliked refresh --full` or refresh(full=True)."
            ) from None
        people = np.union1d(base.people, recent.people)
        names, provisional = names_of(session, people.tolist()), session.joined
        if read_state(session).token == state.token:
            break

    def finish() -> Table:
        assert state.built is not None
        keys, catalog = arrays.pop("keys"), None
        if facts["catalog"] is not None:
            items, entries = facts["catalog"]
            catalog = Catalog(Ids(items), msgspec.convert(entries, list[Entry]))
        events = _events(base.overlaid(recent).tidied(), keys, {}, names)
        settings = with_threads(settings_from(facts["settings"]), threads)
        snapshot = _snapshot(events, settings, catalog, arrays)
        built = state.built
        return Table(
            snapshot,
            keys,
            state.salt,
            built.revision,
            state.token,
            built.generation,
            provisional,
            built.time,
        )

    return finish


def _packed(table: Table, catalog: Catalog | None) -> list[bytes | memoryview]:
    engine, data = table.snapshot.engine, table.snapshot.data
    engine.complete()
    arrays = {"keys": table.keys}
    for part, owner in (("people", data), ("baskets", data.baskets)):
        arrays |= {f"{part}/{name}": array for name, array in (owner.kept if owner else {}).items()}
    rules = msgspec.to_builtins(changed(data.rules, threads=None))
    facts: dict[str, Any] = {
        "settings": {"model": msgspec.to_builtins(engine.model), **rules},
        "catalog": catalog and (catalog.items.texts, catalog.entries),
    }
    return list(model_file.pack(facts, arrays))


def rebuild(session: Session, threads: int | None, full: bool = False) -> Table:
    """Build a table from everything committed so far, and swap it in."""
    while True:
        started, used = time.monotonic(), time.process_time()
        material = within(session, False, lambda session: gather(session, full))
        table = build(material, threads)
        values = {"table": _packed(table, material.catalog)}
        if material.recent is None:
            values["base"] = list(material.columns.packed())
        values["recent"] = list((material.recent or Columns.empty()).packed())
        data = table.snapshot.data
        built = Built(
            table.generation + 1,
            time.time(),
            time.monotonic() - started,
            time.process_time() - used,
            table.revision,
            len(material.columns.item),
            len(data.users),
            len(data.items),
            material.is_small,
        )
        table = replace(table, token=nonce(), generation=built.generation)
        with session.transaction(write=True):
            session.lock_for_writing()
            if _swap(session, material, values, table.token, built):
                return table


def _swap(
    session: Session,
    material: Material,
    values: dict[str, list[bytes | memoryview]],
    token: int,
    built: Built,
) -> bool:
    """False if another table has been stored since this one's material was gathered."""
    session.take_turn("swap")
    if read_state(session).token != material.state.token:
        return False
    for name, parts in values.items():
        pieces.write(session, name, parts)
    for nonces in in_chunks(material.nonces, 100_000):
        session.run("DELETE FROM {changes} WHERE nonce IN ?", session.many(nonces))
    session.run(
        "UPDATE {state} SET stamp = ?, token = ?, built = ?, failure = NULL",
        nonce(),
        token,
        as_json(built),
    )
    return True


def is_stale(session: Session) -> bool:
    return bool(session.rows("SELECT 1 FROM {changes} LIMIT 1"))


def refresh(database: Database, threads: int | None, full: bool) -> Table | None:
    """Rebuild now, after any rebuild that is under way. None if the stored table is current."""

    def work(session: Session) -> Table | None:
        # Whoever has the lock may be waiting for the lender's transaction, so that does without.
        with nullcontext() if session.joined else session.rebuild_lock(wait=True):
            if full or is_stale(session) or not read_state(session).token:
                return rebuild(session, threads, full)
        return None

    return database.use(work)
