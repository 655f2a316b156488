"""Adding and removing events. All but `add_plainly` run inside one transaction."""

from collections import Counter
from collections.abc import Sequence

from alsoliked.data.events import RATING
from alsoliked.live.db import events as sql
from alsoliked.live.db.queries import OF_PAIR
from alsoliked.live.db.session import Row, Session, in_chunks
from alsoliked.live.db.state import State, nonce, note_changes, read_state, save_settings
from alsoliked.live.errors import EventError
from alsoliked.live.events import exclusive_marks as rivals
from alsoliked.live.events import people
from alsoliked.live.events.checking import Event, check_against
from alsoliked.live.events.exclusive_marks import CLEARS
from alsoliked.live.events.items import known_item
from alsoliked.live.events.people import key_of, known_user

COLUMNS = ("person", "item", "type", "value", "time", "basket", "id", "id_hash")


def add_plainly(session: Session, event: Event) -> bool:
    """The short way for the usual event, outside any transaction. False leaves it to `add`."""
    user, item, kind, value, time, basket, own_id = event
    state: State | None = session.state
    if state is None or user is None or kind in CLEARS or ".0" in (user[-2:], item[-2:]):
        return False
    settings = state.settings
    if kind not in settings.plain_types and not (kind == RATING and settings.takes_rating(value)):
        return False
    receipt = own_id and state.receipt(own_id)
    row = state.user_key(user), item, kind, value, time, basket, own_id, receipt
    return sql.add_plainly(session, row, user, state.stamp, nonce())


def add(session: Session, events: Sequence[Event], numbered: bool, renew: bool = True) -> int:
    """Returns how many were not retries. With `numbered`, an error names the position.

    Without `renew`, a lone mark that already stands is left as it is and not counted.
    """
    state = read_state(session)
    _check(state, events, numbered)
    keys: dict[str, int] = {}
    names: dict[int, str] = {}
    rows: list[Row] = []
    for user, item, kind, value, time, basket, own_id in events:
        if user is None:
            assert basket is not None
            names[key := state.basket_key(basket)] = basket
        elif not (key := keys.get(user, 0)):
            name = known_user(session, state, user)
            key = keys[user] = state.user_key(name)
            names[key] = name
        if item.endswith(".0"):
            item = known_item(session, item)
        rows.append(
            (key, item, kind, value, time, basket, own_id, own_id and state.receipt(own_id))
        )
    has_marks = any(event.type in CLEARS for event in events)
    has_ids = any(event.id for event in events)
    erased = sql.enrol(session, names, people.IN_TURN if has_marks or has_ids else people.PRESENT)
    if has_ids:
        rows = _without_retries(session, rows, numbered)
    added = len(rows)
    if has_marks:
        stored = sql.events_among(session, {row[:2] for row in rows if row[2] in CLEARS})
        kind, standing = events[0].type, {row[-1] for row in stored}
        if not renew and kind in standing and standing.isdisjoint(CLEARS[kind]):
            return 0
        rows = rivals.after_clearing(session, rows, stored)
    sizes = Counter(row[0] for row in rows)
    people.write_names(session, {key: names[key] for key in erased if key in sizes})
    session.insert("events", COLUMNS, rows)
    sole_items: dict[int, str] = {}
    for row in rows:
        if sole_items.setdefault(row[0], row[1]) != row[1]:
            sole_items[row[0]] = ""
    note_changes(session, sizes, sole_items)
    if state.settings.lowest_rating is None and any(event.type == RATING for event in events):
        _fix_scale(session, events, numbered)
    return added


def _check(state: State, events: Sequence[Event], numbered: bool) -> None:
    settings = state.settings
    plain = settings.plain_types
    for position, event in enumerate(events):
        if event.type not in plain:
            check_against(settings, event, position if numbered else None)


def _fix_scale(session: Session, events: Sequence[Event], numbered: bool) -> None:
    """The first rating settles the scale, unless an import has done so in the meantime."""
    state = read_state(session, lock=True)
    _check(state, events, numbered)
    if (settings := state.settings).lowest_rating is None:
        save_settings(session, settings, settings.with_scale(settings.scale, 0.0))


def recorded_under(session: Session, receipts: Sequence[str]) -> dict[str, Row]:
    """The person, item, type, value and time of the events that have these receipts."""
    query = "SELECT id_hash, person, item, type, value, time FROM {events} WHERE id_hash IN ?"
    chunks = (session.rows(query, session.many(chunk)) for chunk in in_chunks(receipts))
    return {row[0]: row[1:] for rows in chunks for row in rows}


def _without_retries(session: Session, rows: list[Row], numbered: bool) -> list[Row]:
    known = recorded_under(session, [row[-1] for row in rows if row[-1]])
    spent = rivals.spent_among(session, (row[-1] for row in rows if row[-1] and row[2] in CLEARS))
    fresh = []
    for position, row in enumerate(rows):
        if row[-1] in spent:
            continue
        if (earlier := known.get(row[-1])) is None:
            fresh.append(row)
            if row[-1]:
                known[row[-1]] = row[:3]
        elif earlier[:3] != row[:3]:
            was_merged = row[0] in people.departures(session, [row[0]])
            if earlier[1:3] != row[1:3] or not was_merged:
                problem = f'"{row[-2]}" is the id of a different event. Give each event its own.'
                raise EventError("id", problem, position if numbered else None)
    return fresh


def remove(session: Session, user: str, item: str, kind: str | None) -> int:
    pair = [key_of(session, user), known_item(session, item)]
    if kind is None:
        return sql.remove_events(session, "person = ? AND item = ?", pair, nonce())
    return sql.remove_events(session, OF_PAIR, [*pair, kind], nonce())


def undo(session: Session, event_id: str) -> int:
    """A row that gave a rating as well is two events, and a basket is several."""
    state = read_state(session)
    own = [state.receipt(name) for name in (event_id, f"{event_id}:{RATING}")]
    if removed := sql.remove_events(session, "id_hash IN ?", [session.many(own)], nonce()):
        return removed
    firsts = [state.receipt(line_id(event_id, kind, 1)) for kind in state.settings.types]
    owners = {row[0] for row in recorded_under(session, firsts).values()}
    condition = "person IN ? AND basket = ?"
    return len(owners) and sql.remove_events(
        session, condition, [session.many(owners), event_id], nonce()
    )


def line_id(basket: str, kind: str, number: int) -> str:
    return f"{basket}/{kind}/{number}"


def prune(session: Session, before: float) -> int:
    return sql.remove_events(session, "time < ?", [before], nonce())
