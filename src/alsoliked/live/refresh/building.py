"""The fitted table of a store: building, saving and loading it.

Only what the model learned is stored. Weighing the columns again is quicker than writing and
reading everyone's preferences would be.
"""

import threading
import time
from collections import deque
from collections.abc import Collection
from contextlib import nullcontext, suppress
from dataclasses import dataclass, replace
from typing import Any

import msgspec
import numpy as np

from alsoliked.data.catalog import BLANK, Catalog
from alsoliked.data.events import Events
from alsoliked.data.lazy import lazy
from alsoliked.data.rules import Rules
from alsoliked.errors import ModelFileError
from alsoliked.kernels.arrays import Array
from alsoliked.kernels.threads import usable_cores
from alsoliked.live.db import blobs, rebuilds
from alsoliked.live.db.people import all_names
from alsoliked.live.db.session import Session
from alsoliked.live.db.state import Built, State, nonce, read_state
from alsoliked.live.errors import StoreError
from alsoliked.live.events import votes
from alsoliked.live.events.people import finish_departures
from alsoliked.live.refresh import training_data
from alsoliked.live.refresh.event_columns import Layers
from alsoliked.live.refresh.training_data import TrainingData, stored_columns, was_replaced
from alsoliked.live.settings import with_threads
from alsoliked.models.dataset import Dataset
from alsoliked.models.ease.settings import EASE
from alsoliked.models.engine import Engine
from alsoliked.models.popularity.settings import Popular
from alsoliked.models.settings import Model
from alsoliked.ranking import model_file, saving
from alsoliked.ranking.snapshot import Snapshot

# A new table with no more events than this loads in a moment, so a reader does that itself.
QUICK_TO_LOAD = 300_000


_provisional_ids: deque[int] = deque(maxlen=100)


@dataclass(frozen=True)
class Table:
    snapshot: Snapshot
    keys: Array
    """Of the users in the order of their numbers, then of baskets with no customer."""
    salt: str
    revision: int
    id: int
    """Of the stored table that it is, or that it was built upon."""
    generation: int
    provisional: bool
    """Built inside the application's transaction, which may yet roll back."""
    time: float | None
    """When it was built; None for the stand-in of a store that has no table."""

    @lazy
    def blank_catalog(self) -> Catalog:
        items = self.snapshot.data.items
        return Catalog(items, [BLANK] * len(items))


def build(data: TrainingData, threads: int | None, asked: Collection[str] | None = None) -> Table:
    """Given the scorers on demand that have been `asked` for, it fits every part that is stored."""
    state = data.state
    model, rules, _ = with_threads(state.settings.resolved, threads)
    dataset = Dataset.of(data.columns.events(data.names), rules, data.catalog, quiet=True)
    return Table(
        _snapshot(dataset, model) if asked is None else _completed(dataset, model, asked),
        data.columns.people,
        state.salt,
        state.revision,
        state.table_id,
        state.built.generation if state.built else 0,
        data.provisional,
        time.time(),
    )


def _snapshot(data: Dataset, model: Model) -> Snapshot:
    data.keep(votes.KEPT_AS, lambda: votes.wilson_bounds(data))
    snapshot = Snapshot.of(model if len(data.items) else Popular(), data)
    # No name begins with a space but a stand-in's.
    named = np.array([text[0] != " " for text in data.users.texts], bool)
    return snapshot if named.all() else replace(snapshot, nameable=named)


def _completed(data: Dataset, model: Model, asked: Collection[str]) -> Snapshot:
    """EASE leaves cores idle for much of its fit, so the parts that do not need it go alongside."""
    beside = threading.Thread(target=_complete_but_for_taste, args=[data, asked], daemon=True)
    if is_beside := isinstance(model, EASE) and (data.rules.threads or usable_cores()) > 1:
        _ = data.terms, data.preferences.for_tables
        beside.start()
    snapshot = _snapshot(data, model)
    if is_beside:
        beside.join()
    snapshot.engine.complete(asked)
    return snapshot


def _complete_but_for_taste(data: Dataset, asked: Collection[str]) -> None:
    """What they build is kept in `data`. Whatever fails here is tried again, and raises then."""
    with suppress(Exception):
        Engine(Popular(), data).complete({*asked} - {"up_next"})


def load(session: Session, threads: int | None) -> Table:
    while True:
        state = read_state(session)
        try:
            layers = _layers(session, state)
            facts, arrays = model_file.unpack(blobs.read(session, "table"), "The stored table")
        except ModelFileError:
            if was_replaced(session, state):
                continue
            raise StoreError(
                f"The table in {session.shown} is damaged. The events are not affected: "
                "build it again with `alsoliked refresh --full` or refresh(full=True)."
            ) from None
        names = all_names(session)
        if not was_replaced(session, state):
            break
    assert state.built is not None
    arrays = _columns_as(np.int32, arrays)
    keys, learnt = arrays["keys"], saving.read_learnt(_upgraded(facts, state), arrays, threads)
    events = layers.flattened(keys).events(names)
    del layers
    data = Dataset.of(events, learnt.rules, learnt.catalog, quiet=True)
    data.kept, data.kept_for_baskets = learnt.kept, learnt.kept_for_baskets
    return Table(
        _snapshot(data, learnt.model),
        keys,
        state.salt,
        state.built.revision,
        state.table_id,
        state.built.generation,
        state.table_id in _provisional_ids,
        state.built.time,
    )


def _columns_as(kind: type, arrays: dict[str, Array]) -> dict[str, Array]:
    """With the tables' columns in this type, where they fit. Writing is most of a swap."""
    return arrays | {
        name: array.astype(kind, copy=False)
        for name, array in arrays.items()
        if name.endswith(".columns") and array.max(initial=0) <= np.iinfo(kind).max
    }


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


def _upgraded(facts: dict[str, Any], state: State) -> dict[str, Any]:
    """Format 1 named a table's facts otherwise than a saved model's."""
    if "settings" not in facts:
        return facts
    given = dict(facts["settings"])
    model, items = given.pop("model"), [facts["items"], False]
    rules = msgspec.to_builtins(state.settings.with_defaults(given).rules)
    return {"model": model, "rules": rules, "items": items, "catalog": facts["entries"]}


def rebuild(
    session: Session, threads: int | None, full: bool = False, required: bool = False
) -> Table:
    """Build a table from everything committed so far, and swap it in.

    If it is `required`, no process goes on answering from the last while it loads.
    """
    finish_departures(session)
    while True:
        started, used = time.monotonic(), time.process_time()
        with session.transaction(write=False):
            data = training_data.read(session, read_state(session), full)
            columns = training_data.columns_to_store(session, data)
        # The old base would take as much room again.
        data = data._replace(layers=None)
        old = data.state.built
        table = build(data, threads, asked := old.asked if old else frozenset())
        # A table that only gains a scorer is still as `refresh()` left it.
        is_as_left = (
            old and not data.nonces and asked > old.fitted and old.required == old.generation
        )
        table = replace(table, id=nonce(), generation=table.generation + 1)
        facts, arrays = saving.describe_learnt(table.snapshot)
        contents = {name: list(part.packed()) for name, part in columns.items()}
        arrays = _columns_as(np.uint16, arrays) | {"keys": table.keys}
        contents["table"] = list(model_file.pack(facts, arrays))
        built = Built(
            table.generation,
            time.time(),
            time.monotonic() - started,
            time.process_time() - used,
            table.revision,
            len(data.columns.item),
            len(table.snapshot.data.users),
            len(table.snapshot.data.items),
            data.is_small,
            table.generation if required or is_as_left else 0,
            fitted=asked,
        )
        if table.provisional:
            _provisional_ids.append(table.id)
        if rebuilds.swap(session, data.state.table_id, table.id, built, contents, data.nonces):
            return table


def refresh(session: Session, threads: int | None, full: bool) -> Table | None:
    """Rebuild now, after any rebuild that is under way. None if the stored table is current."""
    # Whoever has the lock may be waiting for the application's transaction, so that does without.
    with nullcontext() if session.joined else session.rebuild_lock(wait=True):
        if full or rebuilds.is_behind(session, state := read_state(session)) or state.built is None:
            return rebuild(session, threads, full, required=True)
        if state.built.events > QUICK_TO_LOAD:
            rebuilds.require_stored_table(session, state)
    return None
