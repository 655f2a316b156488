"""Reading what a table is built from.

`base` is everyone's events as columns, and is seldom rewritten. `recent` holds the people who have
changed since. Only what has changed since the last rebuild is read as rows.
"""

from collections import defaultdict
from contextlib import suppress
from typing import NamedTuple

import numpy as np

from alsoliked.data.catalog import Catalog
from alsoliked.data.events import Events
from alsoliked.errors import ModelFileError
from alsoliked.kernels.arrays import Array
from alsoliked.live.db import blobs, rebuilds
from alsoliked.live.db.items import whole_catalog
from alsoliked.live.db.people import all_names
from alsoliked.live.db.session import Session
from alsoliked.live.db.state import State, read_state
from alsoliked.live.refresh.event_columns import Columns, Layers
from alsoliked.live.refresh.fetching import fetch, fetch_changed
from alsoliked.live.refresh.sizing import is_small
from alsoliked.models.engine import follows_time

# `base` is rewritten when `recent` has grown to this share of it.
RECENT_SHARE = 1 / 8


class TrainingData(NamedTuple):
    """All that a table is built from, as it stood at one moment."""

    state: State
    columns: Columns
    """Users in the order of their names, then baskets with no customer."""
    layers: list[Columns] | None
    """The stored base, and what lies over it. None if every event was read as a row."""
    names: dict[int, str]
    catalog: Catalog | None
    nonces: set[int]
    """Of the changes that it holds."""
    provisional: bool

    @property
    def is_small(self) -> bool:
        columns, catalog = self.columns, self.catalog
        items = len({*columns.items, *(catalog.items.texts if catalog else ())})
        model, rules, _ = self.state.settings.resolved
        learns_time = columns.time is not None and follows_time(model, rules)
        return is_small(model, columns.sizes, items, catalog, learns_time)


def read(session: Session, state: State, full: bool = False) -> TrainingData:
    """With `full`, every event is read again and the stored columns are not trusted."""
    while True:
        # The changes first: whatever commits later leaves rows that this build will not delete.
        changed, nonces = rebuilds.changes(session)
        try:
            stored = None if full or state.built is None else stored_columns(session)
        except ModelFileError:
            stored = None
        if stored is None:
            parts = fetch(session, state, rebuilds.all_people(session))
        else:
            parts = [*stored, *fetch_changed(session, state, stored, changed)]
        layers = Layers(*parts)
        people = layers.with_events.tolist()
        names, catalog = all_names(session), whole_catalog(session)
        if not was_replaced(session, state):
            break
        state = read_state(session)
    users = sorted([key for key in people if key > 0], key=defaultdict(str, names).__getitem__)
    columns = layers.flattened(np.array(users + [key for key in people if key < 0], np.int64))
    return TrainingData(state, columns, stored and parts, names, catalog, nonces, session.joined)


def columns_to_store(session: Session, data: TrainingData) -> dict[str, Columns]:
    built = data.state.built
    # The events of the forgotten must leave `base` too, not just be covered by `recent`.
    if data.layers and built and not rebuilds.anyone_forgotten_since(session, built.revision):
        base, newer = data.layers[0], Layers(*data.layers[1:])
        recent = newer.flattened(newer.people)
        if len(recent.item) + len(recent.people) <= len(base.item) * RECENT_SHARE:
            return {"recent": recent}
    return {"base": data.columns, "recent": Columns.empty()}


def was_replaced(session: Session, state: State) -> bool:
    """In the application's transaction, a statement may see a newer table than the last did."""
    return read_state(session).table_id != state.table_id


def stored_columns(session: Session) -> list[Columns]:
    return [Columns.unpacked(blobs.read(session, name)) for name in ("base", "recent")]


def all_events(session: Session) -> Events:
    data = read(session, read_state(session))
    baskets = rebuilds.basket_names(session) if data.columns.basket is not None else []
    return data.columns.events(data.names | {data.state.basket_key(name): name for name in baskets})


def events_of(session: Session, people: Array) -> Columns:
    """The events of these sorted people, by whichever way is shorter."""
    state, parts = read_state(session), None
    if state.built is not None and len(people) * 50 >= state.built.users:
        changed = rebuilds.changes(session)[0]
        with suppress(ModelFileError):
            stored = stored_columns(session)
            # A rebuild that ended in between has taken changes away, or columns.
            if not was_replaced(session, state):
                theirs = {key: changed[key] for key in changed.keys() & people.tolist()}
                parts = [*stored, *fetch_changed(session, state, stored, theirs)]
    layers = Layers(*(parts or fetch(session, state, people.tolist())))
    return layers.flattened(np.intersect1d(layers.people, people))
