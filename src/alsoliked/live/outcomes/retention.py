"""Deleting what is known of people and items once it is old. Each day's totals stay."""

import time
from collections.abc import Iterator
from functools import partial

from alsoliked.live.db import credits, showings
from alsoliked.live.db.credits import Scope
from alsoliked.live.db.database import Database
from alsoliked.live.db.session import Session
from alsoliked.live.db.state import read_state
from alsoliked.live.outcomes import earnings
from alsoliked.live.outcomes.list_ids import shelf_key
from alsoliked.live.outcomes.settings import DAY
from alsoliked.live.settings import StoredSettings

SLICES = 32
_SLICE = 2**63 // SLICES


def first_kept_day(settings: StoredSettings) -> int:
    return int(time.time() // DAY) - settings.reports.keep_days


def prune(database: Database) -> Iterator[None]:
    """It yields after each short transaction, so that counts are written in between."""
    before = first_kept_day(database.read(read_state).settings)
    if database.read(_old_experiments):
        database.write(_drop_old_experiments)
    for shelf in database.read(partial(showings.shelves_open_before, day=before)):
        for start in range(0, 2**63, _SLICE):
            people = range(start, start + _SLICE)
            database.write(partial(_delete_viewers, shelf=shelf, before=before, people=people))
            yield
        database.write(partial(_close_days, shelf=shelf, before=before))


def prune_now(database: Database) -> None:
    """For a process that serves no shelf. Where nothing is old, it writes nothing."""
    for _ in prune(database):
        pass


def _old_experiments(session: Session) -> list[int]:
    """The shelves of those that still have their people."""
    settings = read_state(session).settings
    shelves = (
        shelf_key(name)
        for name, experiment in settings.experiments.items()
        if experiment.stopped is not None and experiment.stopped < first_kept_day(settings) * DAY
    )
    return [shelf for shelf in shelves if showings.has_entrants(session, shelf)]


def _drop_old_experiments(session: Session) -> None:
    session.take_turn(showings.TURN)
    for shelf in _old_experiments(session):
        showings.clear_entrants(session, shelf)


def _delete_viewers(session: Session, shelf: int, before: int, people: range) -> None:
    session.take_turn(showings.TURN)
    showings.delete_viewers(session, shelf, before, people)


def _close_days(session: Session, shelf: int, before: int) -> None:
    session.take_turn(showings.TURN)
    settings, days = read_state(session).settings, range(before)
    scope = Scope(shelf, 0, settings.reports.credit_days * DAY, None, before)
    earned = earnings.by_day(session, shelf, days, earnings.purchases(session, settings, scope))
    showings.add_tallies(session, shelf, earned)
    credits.delete_days(session, shelf, days)
    showings.close_days(session, shelf, before)
