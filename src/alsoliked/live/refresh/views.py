"""A table, together with what has changed since it was built and must be seen at once."""

import functools
from collections.abc import Sequence
from dataclasses import dataclass
from enum import Enum, auto
from itertools import compress
from typing import NamedTuple

import msgspec
import numpy as np

from alsoliked.data.catalog import Entry
from alsoliked.data.histories import Histories, starts_of_one
from alsoliked.data.ids import Ids
from alsoliked.data.lazy import lazy
from alsoliked.data.options import changed
from alsoliked.data.weighing import EventColumns, Weigher
from alsoliked.kernels.arrays import Array, Mask
from alsoliked.live.db.database import Database
from alsoliked.live.db.items import edited_since, entries_of
from alsoliked.live.db.rebuilds import Pending, departed_since
from alsoliked.live.db.session import Row, Session, Value
from alsoliked.live.db.state import State, settings_in
from alsoliked.live.refresh.building import Table
from alsoliked.live.refresh.fetching import floats
from alsoliked.live.refresh.on_demand import Demand
from alsoliked.live.refresh.own_items import OwnItems
from alsoliked.models.engine import OnDemand
from alsoliked.models.scorer import Scorer
from alsoliked.ranking.results import Reason
from alsoliked.ranking.segments import Profiles
from alsoliked.ranking.shelves.keeping import Shelves
from alsoliked.ranking.snapshot import NOBODY, Snapshot


@dataclass(frozen=True)
class Amended(Snapshot):
    deleted: Mask | None = None
    """The items that are in the table but no longer in the store."""
    demand: Demand | None = None
    """None in a small store, which fits whatever is asked there and then."""
    may_stand_in: bool = True

    def on_demand(self, name: OnDemand) -> Scorer:
        if self.demand is None:
            return self.engine.on_demand(name)
        return self.demand.scorer(self.engine, name, self.may_stand_in)


class Sources(NamedTuple):
    """What every view of a store shares."""

    profiles: Profiles
    demand: Demand


class Phase(Enum):
    """How the table that serves stands to the store."""

    SMALL = auto()
    """It holds every change, since it is rebuilt in memory by the first read after one."""
    STORED = auto()
    """It is the stored table. A person's own changes are fetched at each read."""
    LOADING = auto()
    """It is the one before, and serves while the stored table loads."""
    OUTGROWN = auto()
    """It is the last that was small. The changes since are left for a rebuild."""
    UNCOMMITTED = auto()
    """As `OUTGROWN`, but the application may yet roll those changes back."""


class View:
    """Given the `earlier` view, it reads only what has changed since that one, where it can."""

    def __init__(
        self,
        phase: Phase,
        session: Session,
        state: State,
        table: Table,
        sources: Sources,
        earlier: "View | None" = None,
        pending: Pending | None = None,
        uncommitted: set[int] | None = None,
    ) -> None:
        self.phase, self.state, self.table = phase, state, table
        self.is_small = phase is Phase.SMALL
        self.pending = pending
        """When `SMALL`, the changes that are in this table but not in the stored one."""
        self.uncommitted = uncommitted or set()
        """When `UNCOMMITTED`, the nonces of the changes."""
        self._is_committed: bool = not session.joined
        revision, old = table.revision, table.snapshot
        self.deleted: set[str] = set()
        if (
            earlier is not None
            and earlier.table is table
            and earlier._is_committed
            and earlier.state.revision <= state.revision
        ):
            revision, old, self.deleted = earlier.state.revision, earlier.snapshot, earlier.deleted
        edits: dict[str, Entry | None] = {}
        departed: list[int] = []
        if state.revision != revision:
            edits = edited_since(session, revision)
            departed = departed_since(session, revision)
        if edits:
            gone = {item for item, entry in edits.items() if entry is None}
            self.deleted = self.deleted.difference(edits) | gone
        demand = None if state.built is None or state.built.is_small else sources.demand
        self.snapshot: Amended = _amended(
            table, old, edits, departed, Shelves(state.settings.shelves), sources.profiles, demand
        )

    @lazy
    def weighs_as_table(self) -> bool:
        return changed(self.snapshot.data.rules, threads=None) == self.state.settings.resolved.rules

    @lazy
    def _weigher(self) -> tuple[Weigher, dict[str, int]]:
        newest = self.snapshot.data.preferences.summary.newest
        return _weigher_for(self.state.settings_text, newest or 0.0)

    def history(self, user: str, rows: list[Row]) -> Histories:
        """From sorted rows of item, arrival, type, value, time, position and basket."""
        data = self.snapshot.data
        return self._weighed(rows, data.items, np.array([data.users.find(user)], np.int32))

    def timeline(
        self, user: str, rows: list[Row], database: Database
    ) -> tuple[Snapshot, Histories]:
        """As `history`, and with the items that are newer than the table."""
        whole, texts = self.snapshot, list(dict.fromkeys(row[0] for row in rows))
        if not (newer := list(compress(texts, whole.data.items.numbers_of(texts) < 0))):
            return whole, self.history(user, rows)
        history = self._weighed(rows, items := Ids(texts))
        return OwnItems.of_person(whole, items, history, database.use(entries_of, newer)), history

    def amended_history(self, user: str, rows: list[Row]) -> Histories:
        """The table's history, with the items of `rows` weighed afresh from those alone."""
        old, items = self.snapshot.history(user), self.snapshot.data.items
        if not rows:
            return old
        replaced = items.numbers_of([row[0] for row in rows])
        left = [row for row in rows if row[2] is not None]
        numbers = replaced.copy() if len(left) == len(rows) else None
        # One item has no order of its own.
        new = self._weighed(left, items, old.users, numbers, ordered=rows[0][0] != rows[-1][0])
        return old.amended(new, replaced)

    def listed_history(self, rows: list[Row]) -> list[Reason]:
        """Numbered among themselves, so that items newer than the table are not lost."""
        items, titles = Ids(list(dict.fromkeys(row[0] for row in rows))), self.snapshot.titles
        scores = self._weighed(rows, items).preferences.tolist()
        places = self.snapshot.data.items.numbers_of(items.texts).tolist()
        reasons = [
            Reason(item, score, title=titles[place] if titles and place >= 0 else None)
            for item, score, place in zip(items.texts, scores, places, strict=True)
        ]
        return sorted(reasons, key=lambda reason: -reason.score)

    def _weighed(
        self,
        rows: list[Row],
        items: Ids,
        users: Array = NOBODY.users,
        numbers: Array | None = None,
        ordered: bool = True,
    ) -> Histories:
        """Pass the rows' `numbers` among `items` if they are at hand."""
        if not rows:
            return NOBODY
        texts, _, types, values, times, positions, baskets = zip(*rows, strict=True)
        numbers = items.numbers_of(texts) if numbers is None else numbers
        if -1 in numbers.tolist():
            # An item that is newer than the table says nothing yet.
            return self._weighed(list(compress(rows, numbers >= 0)), items, users, None, ordered)
        weigher, type_numbers = self._weigher
        places: dict[str, int] = {}
        columns = EventColumns(
            np.fromiter(map(type_numbers.__getitem__, types), np.int16, len(rows)),
            floats(values, np.float32),
            floats(times, np.float64),
            floats(positions, np.float64),
            np.array([places.setdefault(b, len(places)) if b else -1 for b in baskets], np.int32)
            if any(baskets)
            else None,
        )
        return weigher.histories(starts_of_one(len(rows)).copy(), users, numbers, columns, ordered)


@functools.lru_cache(maxsize=16)
def _weigher_for(settings_text: str, newest: float) -> tuple[Weigher, dict[str, int]]:
    """Making one takes ten times as long as a read, and every edit makes a new view."""
    settings = settings_in(settings_text)
    weigher = Weigher(settings.types, settings.resolved.rules, settings.scale, newest)
    return weigher, {name: number for number, name in enumerate(settings.types)}


def _amended(
    table: Table,
    old: Snapshot,
    edits: dict[str, Entry | None],
    departed: list[int],
    shelves: Shelves,
    profiles: Profiles,
    demand: Demand | None,
) -> Amended:
    items, available, nameable, titles = old.data.items, old.available, old.nameable, old.titles
    # With no catalogue a category is empty, not a mistake: its first item may be yet to come.
    catalog = old.catalog or table.blank_catalog
    described: dict[int, Entry] = {}
    deleted = old.deleted if isinstance(old, Amended) else None
    if edits:
        deleted = np.zeros(len(items), bool) if deleted is None else deleted.copy()
        available = np.ones(len(items), bool) if available is None else available.copy()
        for number, entry in zip(
            items.numbers_of(list(edits)).tolist(), edits.values(), strict=True
        ):
            if number >= 0:
                available[number] = entry is not None and entry.available
                deleted[number] = entry is None
                before = catalog.entries[number]
                if entry and msgspec.structs.replace(entry, available=before.available) != before:
                    described[number] = entry
    if described:
        catalog = catalog.with_entries(described)
    if new_titles := {
        n: e.title for n, e in described.items() if e.title != (titles and titles[n])
    }:
        titles = _with(titles or [None] * len(items), new_titles)
    if departed and len(keys := table.keys[table.keys > 0]):
        present = ~np.isin(keys, departed)
        nameable = present if nameable is None else nameable & present
    new = Amended(old.engine, catalog, available, nameable, shelves, profiles, deleted, demand)
    vars(new).update(popularity=old.popularity, titles=titles if any(titles or ()) else None)
    return new


def _with(values: Sequence[Value], changes: dict[int, Value]) -> list[Value]:
    copy = list(values)
    for place, value in changes.items():
        copy[place] = value
    return copy
