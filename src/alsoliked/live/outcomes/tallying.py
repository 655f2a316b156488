"""Writing counts to the store, and taking a person's out again. Each runs in one transaction."""

from collections import Counter, defaultdict
from collections.abc import Iterable, Sequence
from dataclasses import dataclass, field

from alsoliked.live.db import credits, people, showings
from alsoliked.live.db.session import Row, Session
from alsoliked.live.db.showings import Tally
from alsoliked.live.db.state import NO_ONE, State, read_state
from alsoliked.live.outcomes.list_ids import shelf_key
from alsoliked.live.outcomes.settings import DAY

_PEOPLE, _LAST_SEEN = Tally._fields.index("people"), Tally._fields.index("last_seen")


Shown = tuple[int, int, int, float, Sequence[str], int]
"""A list's shelf, person, revision, time, items and number of fallbacks."""
# The most people whose counts wait through an outage. Further lists count as shown to no one.
MOST_PEOPLE = 250_000


@dataclass
class Batch:
    """What one process has served since it last wrote.

    The store's revision is in each key, so that lists from before and after a `forget` stay apart.
    """

    views: dict[tuple[int, int, int, int], Row] = field(default_factory=dict)
    """By shelf, person, day and revision: the first time, lists, results and fallbacks."""
    items: dict[tuple[int, int], Counter[str]] = field(default_factory=lambda: defaultdict(Counter))
    """By shelf and day."""
    entries: dict[tuple[int, int, int], tuple[float, int]] = field(default_factory=dict)
    """By the experiment's seed, person and revision: the first time, and the variant."""
    transaction: int | None = None
    """The last that tried to write it, whose commit may have gone through unanswered."""

    def __bool__(self) -> bool:
        return bool(self.views or self.entries)

    def add(self, lists: Iterable[Shown]) -> None:
        views, is_full = self.views, len(self.views) >= MOST_PEOPLE
        shown: dict[tuple[int, int], list[str]] = defaultdict(list)
        for shelf, person, revision, now, items, fallbacks in lists:
            day = int(now) // DAY
            key = shelf, NO_ONE if is_full else person, day, revision
            if (old := views.get(key)) is None:
                views[key] = now, 1, len(items), fallbacks
            else:
                views[key] = old[0], old[1] + 1, old[2] + len(items), old[3] + fallbacks
            shown[shelf, day] += items
        for place, all_items in shown.items():
            self.items[place].update(all_items)


def write(session: Session, batch: Batch) -> None:
    session.take_turn(showings.TURN)
    if batch.transaction is not None and showings.has_committed(session, batch.transaction):
        return
    batch.transaction = showings.transaction(session)
    keys = {key[1] for key in batch.views} | {key[1] for key in batch.entries}
    departures = people.departures(session, list(keys))

    def owner(person: int, time: float) -> int | None:
        """They may have been forgotten or merged while this waited."""
        return next((heir for heir, left in departures[person] if time <= left), person)

    views: dict[int, dict[tuple[int, int], Row]] = defaultdict(dict)
    for (shelf, person, day, _), (time, lists, results, fallbacks) in batch.views.items():
        if (key := owner(person, time) if person in departures else person) is not None:
            if old := views[shelf].get((key, day)):
                lists, results, fallbacks = lists + old[2], results + old[3], fallbacks + old[4]
            views[shelf][key, day] = key, day, lists, results, fallbacks
    for shelf, rows in views.items():
        _add_views(session, shelf, list(rows.values()))
    showings.add_exposures(
        session,
        [
            (shelf, item, day, n)
            for (shelf, day), of in batch.items.items()
            for item, n in of.items()
        ],
    )
    shelves = {
        one.seed: shelf_key(name) for name, one in read_state(session).settings.experiments.items()
    }
    entries: dict[tuple[int, int], Row] = {}
    for (seed, person, _), (time, variant) in batch.entries.items():
        key = owner(person, time) if person in departures else person
        if key is not None and seed in shelves:
            entries.setdefault((shelves[seed], key), (variant, time))
    showings.add_entrants(session, [key + entry for key, entry in entries.items()])


def _add_views(session: Session, shelf: int, rows: list[Row]) -> None:
    """Each row is a person, a day, and their lists, results and fallbacks."""
    last_days = showings.last_days(session, shelf, [row[0] for row in rows])
    days = _no_tallies()
    for person, day, lists, results, fallbacks in rows:
        tally = days[day]
        tally[0] += lists
        tally[1] += results
        tally[2] += fallbacks
        if person == NO_ONE or (last := last_days.get(person)) == day:
            continue
        if last is not None and last > day:
            tally[_PEOPLE] += not showings.was_seen(session, shelf, person, day)
            continue
        tally[_PEOPLE] += 1
        tally[_LAST_SEEN] += 1
        last_days[person] = day
        if last is not None:
            days[last][_LAST_SEEN] -= 1
    showings.add_viewers(session, [(shelf, *row) for row in rows if row[0] != NO_ONE])
    showings.add_tallies(session, shelf, days)


def _take_views(session: Session, shelf: int, keys: Iterable[int]) -> list[Row]:
    """The reverse of `_add_views`."""
    rows, days = sorted(showings.take_viewers(session, shelf, keys)), _no_tallies()
    for _, day, *counts in rows:
        for column, count in enumerate((*counts, 1)):
            days[day][column] -= count
    for day in dict(row[:2] for row in rows).values():
        days[day][_LAST_SEEN] -= 1
    showings.add_tallies(session, shelf, days)
    return rows


def _no_tallies() -> dict[int, list[float]]:
    return defaultdict(lambda: list(Tally()))


def erase(session: Session, keys: Sequence[int]) -> None:
    session.take_turn(showings.TURN)
    credits.erase(session, keys)
    for shelf in showings.shelves(session):
        _take_views(session, shelf, keys)
    for name in read_state(session).settings.experiments:
        showings.take_entrants(session, shelf_key(name), keys)


def move(session: Session, guest: int, account: int) -> bool:
    """Returns whether the account's variant has changed, which every process must then learn."""
    session.take_turn(showings.TURN)
    credits.move(session, guest, account)
    for shelf in showings.shelves(session):
        if rows := _take_views(session, shelf, [guest]):
            _add_views(session, shelf, [(account, *row[1:]) for row in rows])
    return _carry_variants(session, read_state(session), guest, account)


def _carry_variants(session: Session, state: State, guest: int, account: int) -> bool:
    """An account that has entered stays where it is. Any other goes on in its guest's variant.

    That is so even if the guest has no entry yet, since another process may be about to write one.
    """
    has_changed = False
    for name, experiment in state.settings.experiments.items():
        entries = showings.take_entrants(session, shelf := shelf_key(name), [guest, account])
        own, brought = (entries.get(k, (experiment.drawn_for(k), None)) for k in (account, guest))
        stays = own[1] is not None or (account in entries and brought[1] is None)
        variant, time = own if stays else brought
        showings.add_entrants(session, [(shelf, account, variant, time)])
        has_changed |= variant != own[0] and experiment.stopped is None
    return has_changed
