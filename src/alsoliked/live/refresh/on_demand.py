"""The scorers that a rebuild fits only once the store has been asked for them.

They cost more than the table itself, and many sites never ask. The first to ask waits for one if
that is quick, or if `refresh()` has promised its answers. Otherwise a stand-in answers until the
next rebuild.
"""

import threading
import weakref
from collections.abc import Callable
from dataclasses import replace

from alsoliked.live.db import rebuilds
from alsoliked.live.db.database import Database
from alsoliked.live.db.session import Session
from alsoliked.live.db.state import read_state
from alsoliked.live.errors import StoreError
from alsoliked.models.dataset import Dataset
from alsoliked.models.engine import Engine, OnDemand
from alsoliked.models.scorer import Scorer
from alsoliked.models.sequence.buy_again import BuyAgain
from alsoliked.models.sequence.learning import people_with

# On no more pairs of a person and an item than this, a scorer is fitted in about a second.
QUICK_TO_FIT = 100_000
PAIRS_FOR_A_STAND_IN = 20_000


class Demand:
    """`wake` has `record` called soon. A read must not write: its transaction may not be ours."""

    def __init__(self, database: Database, automatic: bool, wake: Callable[[], None]) -> None:
        self._database, self._wake = database, wake
        self._expects_rebuilds = automatic
        self._asked: set[OnDemand] = set()
        self._unrecorded: dict[OnDemand, bool] = {}
        """For each, whether a stand-in is waiting for a rebuild."""
        self._stand_ins: weakref.WeakKeyDictionary[Engine, dict[OnDemand, Scorer | None]] = (
            weakref.WeakKeyDictionary()
        )
        self.lock = threading.Lock()
        """Held while fitting, so that threads which ask together share one fit."""

    def scorer(self, engine: Engine, name: OnDemand, may_stand_in: bool) -> Scorer:
        if name not in self._asked:
            self._asked.add(name)
            self._unrecorded.setdefault(name, False)
            self._wake()
        if engine.has_fitted(name):
            return engine.on_demand(name)
        if may_stand_in and self._is_worth_standing_in(engine):
            return self._stand_in(engine, name)
        with self.lock:
            return engine.on_demand(name)

    def record(self, database: Database) -> None:
        """Tell every later rebuild what has been asked."""
        while self._unrecorded:
            name, wants_rebuild = self._unrecorded.popitem()
            try:
                database.use(rebuilds.note_asked, name, wants_rebuild)
            except StoreError:
                # As on a replica. No rebuild will hear of it, so this process fits its own.
                self._expects_rebuilds = False

    def _is_worth_standing_in(self, engine: Engine) -> bool:
        is_slow = len(engine.data.preferences.histories.items) > QUICK_TO_FIT
        return is_slow and self._expects_rebuilds and self._database.use(_may_lag)

    def _stand_in(self, engine: Engine, name: OnDemand) -> Scorer:
        known = self._stand_ins.setdefault(engine, {})
        if name not in known:
            known[name] = _sampled_buy_again(engine) if name == "buy_again" else None
            self._unrecorded[name] = True
            self._wake()
        return known[name] or engine.scorer


def _may_lag(session: Session) -> bool:
    """Unless it is just as `refresh()` left it, or no other connection could rebuild it."""
    if (built := read_state(session).built) is None:
        return False
    has_moved_on = built.required < built.generation or rebuilds.is_stale(session)
    return has_moved_on and (not session.is_lent or session.own_address() is not None)


def _sampled_buy_again(engine: Engine) -> BuyAgain:
    preferences = engine.data.preferences
    everyone = preferences.histories._replace(timelines=preferences.timelines)
    some = people_with(everyone, PAIRS_FOR_A_STAND_IN)
    sample = replace(preferences, histories=some._replace(timelines=None), repeats=some.timelines)
    return BuyAgain(Dataset(sample), engine.own_items)
