"""The fitted table of a store: building, saving and loading it.

Only what the model learned is stored. Weighing the columns again is quicker than writing and
reading everyone's preferences would be.
"""

import threading
import time
from collections import deque
from collections.abc import Callable
from contextlib import nullcontext
from dataclasses import dataclass, replace
from typing import Any

import numpy as np

from alsoliked.data.catalog import BLANK, Catalog
from alsoliked.data.events import Events
from alsoliked.data.lazy import lazy
from alsoliked.data.rules import Rules
from alsoliked.errors import ModelFileError
from alsoliked.kernels.arrays import Array
from alsoliked.live.db import blobs as pieces
from alsoliked.live.db.database import Database
from alsoliked.live.db.session import Session, in_chunks, within
from alsoliked.live.db.state import Built, State, as_json, nonce, read_state
from alsoliked.live.errors import StoreError
from alsoliked.live.events import votes
from alsoliked.live.events.people import names_of
from alsoliked.live.refresh.event_columns import Columns, Layers
from alsoliked.live.refresh.training_data import Material, gather, stored_columns
from alsoliked.live.settings import with_threads
from alsoliked.models.dataset import Dataset
from alsoliked.models.popularity.settings import Popular
from alsoliked.models.settings import Model
from alsoliked.ranking import model_file, saving
from alsoliked.ranking.snapshot import Snapshot

_provisional_tokens: deque[int] = deque(maxlen=100)


@dataclass(frozen=True)
class Table:
    snapshot: Snapshot
    keys: Array
    """Of the users in the order of their numbers, then of baskets with no customer."""
    salt: str
    revision: int
    token: int
    generation: int
    provisional: bool
    """Built inside a lender's transaction, which may yet roll back."""
    time: float | None
    """When it was built; None for the stand-in of a store that has no table."""

    @lazy
    def blank_catalog(self) -> Catalog:
        items = self.snapshot.data.items
        return Catalog(items, [BLANK] * len(items))

    @lazy
    def top_rated(self) -> votes.TopRated:
        return votes.TopRated(self.snapshot.data.kept[votes.KEPT_AS])


def build(material: Material, threads: int | None) -> Table:
    state, keys = material.state, material.columns.people
    settings = with_threads(state.settings.resolved, threads)
    events = material.columns.events(material.names)
    data = Dataset.of(events, settings.rules, material.catalog, quiet=True)
    snapshot = _snapshot(data, settings.model)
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


def _snapshot(data: Dataset, model: Model) -> Snapshot:
    data.keep(votes.KEPT_AS, lambda: votes.wilson_bounds(data))
    snapshot = Snapshot.of(model if len(data.items) else Popular(), data)
    # No name begins with a space but a stand-in's.
    named = np.array([text[0] != " " for text in data.users.texts], bool)
    return snapshot if named.all() else replace(snapshot, nameable=named)


def load(session: Session, threads: int | None) -> Callable[[], Table]:
    """Read the stored table. What is returned finishes the work, and needs no connection."""
    while True:
        state = read_state(session)
        try:
            layers = _layers(session, state)
            facts, arrays = model_file.unpack(pieces.read(session, "table"), "The stored table")
        except ModelFileError:
            if read_state(session).token != state.token:
                continue
            raise StoreError(
                f"The table in {session.shown} is damaged. The events are not affected: "
                "build it again with `alsoliked refresh --full` or refresh(full=True)."
            ) from None
        names = names_of(session, layers.people.tolist())
        if read_state(session).token == state.token:
            break

    def finish() -> Table:
        assert state.built is not None
        keys, learnt = arrays["keys"], saving.read_learnt(_upgraded(facts), arrays, threads)
        events = layers.flattened(keys).events(names)
        data = Dataset.of(events, learnt.rules, learnt.catalog, quiet=True)
        data.kept, data.kept_for_baskets = learnt.kept, learnt.kept_for_baskets
        snapshot = _snapshot(data, learnt.model)
        built = state.built
        return Table(
            snapshot,
            keys,
            state.salt,
            built.revision,
            state.token,
            built.generation,
            state.token in _provisional_tokens,
            built.time,
        )

    return finish


def _layers(session: Session, state: State) -> Layers:
    if state.built is None or state.built.events < 1_000_000:
        return Layers(*stored_columns(session))
    # Numba takes about as long to start as a large base takes to arrive, so they overlap.
    (starting := threading.Thread(target=_start_kernels)).start()
    try:
        return Layers(*stored_columns(session))
    finally:
        starting.join()


def _start_kernels() -> None:
    Dataset.of(Events.from_columns(["user"], ["item"]), Rules())


def _upgraded(facts: dict[str, Any]) -> dict[str, Any]:
    """Format 1 named a table's facts otherwise than a saved model's."""
    if "settings" not in facts:
        return facts
    rules = dict(facts["settings"])
    model, items = rules.pop("model"), [facts["items"], False]
    return {"model": model, "rules": rules, "items": items, "catalog": facts["entries"]}


def _packed(table: Table) -> list[bytes | memoryview]:
    facts, arrays = saving.describe_learnt(table.snapshot)
    return list(model_file.pack(facts, {**arrays, "keys": table.keys}))


def rebuild(session: Session, threads: int | None, full: bool = False) -> Table:
    """Build a table from everything committed so far, and swap it in."""
    while True:
        started, used = time.monotonic(), time.process_time()
        material = within(session, False, lambda session: gather(session, full))
        table = build(material, threads)
        values = {"table": _packed(table)}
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
        if table.provisional:
            _provisional_tokens.append(table.token)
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
