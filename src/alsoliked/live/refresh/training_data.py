"""Gathering what a table is built from.

`base` is everyone's events as columns, and is seldom rewritten. `recent` holds the people who have
changed since. Only those who have changed since the last rebuild are read as rows.
"""

from contextlib import suppress
from typing import NamedTuple

import numpy as np

from alsoliked.data.catalog import Catalog
from alsoliked.data.events import Events
from alsoliked.errors import ModelFileError
from alsoliked.kernels.arrays import Array
from alsoliked.live.db import blobs as pieces
from alsoliked.live.db.session import Session
from alsoliked.live.db.state import NO_ONE, State, read_state
from alsoliked.live.events.items import whole_catalog
from alsoliked.live.events.people import names_of
from alsoliked.live.refresh.event_columns import Columns, Layers, fetch
from alsoliked.live.refresh.sizing import is_small

# `base` is rewritten when `recent` has grown to this share of it.
RECENT_SHARE = 1 / 8


class Material(NamedTuple):
    """All that a table is built from, as it stood at one moment."""

    state: State
    columns: Columns
    """Users in the order of their names, then baskets with no customer."""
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


def gather(session: Session, full: bool = False) -> Material:
    """With `full`, every event is read again and the stored columns are not trusted."""
    while True:
        state = read_state(session)
        # The changes first: whatever commits later leaves rows that this build will not delete.
        changes = session.rows("SELECT person, nonce FROM {changes}")
        try:
            stored = None if full or not state.token else stored_columns(session)
        except ModelFileError:
            stored = None
        recent = None
        if stored is None:
            layers = Layers(*fetch(session, state, session.column("SELECT person FROM {people}")))
        else:
            base, changed = stored[0], list({person for person, _ in changes} - {NO_ONE})
            newer = Layers(stored[1], *fetch(session, state, changed))
            recent = newer.flattened(newer.people)
            layers = Layers(base, recent)
            has_grown = len(recent.item) + len(recent.people) > len(base.item) * RECENT_SHARE
            if has_grown or _anyone_forgotten(session, state):
                recent = None
        people = layers.with_events.tolist()
        names, catalog = names_of(session, people), whole_catalog(session)
        # In a lender's transaction each statement may see a later moment than the last.
        if read_state(session).token == state.token:
            break
    users = sorted((key for key in people if key > 0), key=lambda key: names.get(key, ""))
    columns = layers.flattened(np.array(users + [key for key in people if key < 0], np.int64))
    nonces = list({change for _, change in changes})
    return Material(state, columns, recent, names, catalog, nonces, session.joined)


def stored_columns(session: Session) -> list[Columns]:
    return [Columns.unpacked(pieces.read(session, name)) for name in ("base", "recent")]


def _anyone_forgotten(session: Session, state: State) -> bool:
    """Then their events must leave `base` too, not just be covered by `recent`."""
    query = "SELECT 1 FROM {departed} WHERE revision > ? AND heir IS NULL LIMIT 1"
    return bool(session.rows(query, state.built.revision if state.built else 0))


def all_events(session: Session) -> Events:
    material = gather(session)
    names = material.names
    if material.columns.basket is not None:
        baskets = session.column("SELECT DISTINCT basket FROM {events} WHERE basket IS NOT NULL")
        names = names | {material.state.basket_key(name): name for name in baskets}
    return material.columns.events(names)


def events_of(session: Session, people: Array) -> Columns:
    """The events of these sorted people, by whichever way is shorter."""
    state, stored, unread = read_state(session), [], people
    if state.built is not None and len(people) * 50 >= state.built.users:
        changed = session.column("SELECT DISTINCT person FROM {changes}")
        with suppress(ModelFileError):
            columns = stored_columns(session)
            # A rebuild that ended in between has taken changes away, or columns.
            if read_state(session).token == state.token:
                stored, unread = columns, np.intersect1d(people, np.array(changed, np.int64))
    layers = Layers(*stored, *fetch(session, state, unread.tolist()))
    return layers.flattened(np.intersect1d(layers.people, people))
