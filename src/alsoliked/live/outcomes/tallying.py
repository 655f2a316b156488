"""Writing counts to the store, and taking a person's out again. Each runs in one transaction."""

from collections import Counter, defaultdict
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass, field

from alsoliked.live.db import credits, people, showings
from alsoliked.live.db.session import Row, Session
from alsoliked.live.db.showings import Tally
from alsoliked.live.db.state import NO_ONE, State, read_state
from alsoliked.live.outcomes.list_ids import shelf_key

_PEOPLE, _LAST_SEEN = Tally._fields.index("people"), Tally._fields.index("last_seen")


Entry = tuple[int, int]
"""An experiment's seed, and the number of a variant."""
Source = tuple[int, int, Entry | None, bool]
"""What lists share: the shelf, the revision, the entry, and whether the variant has a list."""
Shown = tuple[int, float, Sequence[str], int]
"""A list's person, time, items and number of fallbacks."""
# The most people whose counts wait through an outage. Further lists count as shown to no one.
MOST_PEOPLE = 250_000


@dataclass
class Batch:
    """What one process has served since it last wrote.

    The store's revision is in each key, so that lists from before and after a `forget` stay apart.
    """

    views: dict[tuple[Source, int], dict[int, Row]] = field(
        default_factory=lambda: defaultdict(dict)
    )
    """By source and day, each person's first time, lists, results and fallbacks."""
    items: dict[tuple[int, int], Counter[str]] = field(default_factory=lambda: defaultdict(Counter))
    """By shelf and day."""
    transaction: int | None = None
    """The last that tried to write it, whose commit may have gone through unanswered."""

    def __bool__(self) -> bool:
        return bool(self.views)

    @property
    def has_entries(self) -> bool:
        return any(source[2] for source, _ in self.views)

    def add(self, lists: Mapping[tuple[Source, int], list[Shown]]) -> None:
        is_full = sum(map(len, self.views.values())) >= MOST_PEOPLE
        for (source, day), group in lists.items():
            views, shown = self.views[source, day], list[str]()
            for person, now, items, fallbacks in group:
                if (old := views.get(key := NO_ONE if is_full else person)) is None:
                    views[key] = now, 1, len(items), fallbacks
                else:
                    views[key] = old[0], old[1] + 1, old[2] + len(items), old[3] + fallbacks
                shown += items
            self.items[source[0], day].update(shown)


def write(session: Session, batch: Batch) -> None:
    session.take_turn(showings.TURN)
    if batch.transaction is not None and showings.has_committed(session, batch.transaction):
        return
    batch.transaction = showings.transaction(session)
    revision = min(source[1] for source, _ in batch.views)
    departures = people.departures(
        session, _in_batch(batch, showings.departed_since(session, revision))
    )
    running = {one.seed for one in read_state(session).settings.experiments.values()}

    def owner(person: int, time: float) -> int | None:
        """They may have been forgotten or merged while this waited."""
        return next((heir for heir, left in departures[person] if time <= left), person)

    for ((shelf, _, entry, has_list), day), views in batch.views.items():
        gone = {person: owner(person, views[person][0]) for person in views.keys() & departures}
        parts = [{person: views[person] for person in views.keys() - gone} if gone else views]
        parts += [{heir: views[person]} for person, heir in gone.items() if heir is not None]
        for part in filter(None, parts):
            if has_list:
                _add_views(session, shelf, day, part)
            if entry is not None and entry[0] in running:
                times = {person: view[0] for person, view in part.items() if person != NO_ONE}
                showings.add_entrants(session, shelf, entry[1], times)
    showings.add_exposures(
        session,
        [
            (shelf, item, day, n)
            for (shelf, day), of in batch.items.items()
            for item, n in of.items()
        ],
    )


def _in_batch(batch: Batch, keys: list[int]) -> list[int]:
    """One `forget` may be of very many people."""
    served = set[int]().union(*batch.views.values()) if keys else ()
    return [key for key in keys if key in served]


def _add_views(session: Session, shelf: int, day: int, views: Mapping[int, Row]) -> None:
    """Each row is as in `Batch.views`, though its time is not used."""
    alike: dict[Row, list[int]] = defaultdict(list)
    days = _no_tallies()
    for person, view in views.items():
        alike[view[1:]].append(person)
    for counts, some in alike.items():
        for column, count in enumerate(counts):
            days[day][column] += count * len(some)
    if NO_ONE in views:
        alike[views[NO_ONE][1:]].remove(NO_ONE)
    last_days = showings.by_last_day(session, shelf, list(views))
    later = [person for last, some in last_days.items() if last > day for person in some]
    earlier = {last: len(some) for last, some in last_days.items() if last < day}
    newly_last = len(views) - (NO_ONE in views) - len(later) - len(last_days.get(day, ()))
    days[day][_LAST_SEEN] = newly_last
    days[day][_PEOPLE] = newly_last + sum(
        not showings.was_seen(session, shelf, person, day) for person in later
    )
    for last, count in earlier.items():
        days[last][_LAST_SEEN] -= count
    showings.add_viewers(session, shelf, day, alike)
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
        for _, day, *counts in _take_views(session, shelf, [guest]):
            _add_views(session, shelf, day, {account: (None, *counts)})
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
        showings.add_entrants(session, shelf, variant, {account: time})
        has_changed |= variant != own[0] and experiment.stopped is None
    return has_changed
