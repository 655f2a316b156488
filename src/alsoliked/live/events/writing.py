"""Adding and removing events, as `identity` decides. Each function runs in one transaction."""

from collections.abc import Collection, Iterable, Sequence
from functools import partial
from time import time as now

from alsoliked.data.events import RATING
from alsoliked.data.ids import without_point_zero
from alsoliked.live.db import events as sql
from alsoliked.live.db import people
from alsoliked.live.db.events import Pair, StoredEvent
from alsoliked.live.db.items import known_item
from alsoliked.live.db.session import Session
from alsoliked.live.db.state import State, read_state, save_settings
from alsoliked.live.errors import EventError
from alsoliked.live.events import guests
from alsoliked.live.events.checking import Event, check_against
from alsoliked.live.events.identity import (
    CLEARS,
    IdClash,
    Line,
    is_mark,
    is_order_line,
    is_ordered,
    is_return,
)
from alsoliked.live.events.reconciliation import Reconciliation
from alsoliked.live.outcomes import crediting


def add_plainly(session: Session, event: Event) -> bool:
    """The short way, in a transaction of its own, for an event that is plainly new.

    False leaves it to `add`.
    """
    user, item, kind, value, time, basket, own_id, position, revenue, list_id = event
    state: State | None = session.state
    if state is None or user is None or kind in CLEARS or list_id or is_return(event):
        return False
    if (without_point_zero(user), without_point_zero(item)) != (user, item):
        return False
    settings = state.settings
    if kind not in settings.plain_types and not (kind == RATING and settings.takes_rating(value)):
        return False
    time, id_hash = now() if time is None else time, own_id and state.id_hash(own_id)
    row = state.user_key(user), item, kind, value, time, basket, own_id, id_hash, position, revenue
    stand_ins = guests.stand_in_keys(state, basket) if basket and is_ordered(kind) else []
    return sql.add_one(session, row, user, state.revision_id, stand_ins)


def add(session: Session, events: Sequence[Event], numbered: bool, renew: bool = True) -> int:
    """Returns how many were new. With `numbered`, an error names the position.

    Without `renew`, a lone mark that already stands is left as it is and not counted.
    """
    state = read_state(session)
    _check(state, events, numbered)
    given, names = _keyed(session, state, events)
    contested = [event for event in given if _is_contested(event)]
    takes_turns = contested or any(event.id for event in given)
    erased = people.enrol(session, names, people.IN_TURN if takes_turns else people.PRESENT)
    claimants, nameless_tombstones = guests.claim_lines(session, state, contested)
    outcome = Reconciliation()
    try:
        given = without_retries(session, outcome, given)
    except IdClash as clash:
        (event,) = clash.args
        problem = f'"{event.id}" is the id of a different event. Give each event its own.'
        raise EventError("id", problem, -event.arrival - 1 if numbered else None) from None
    stored = sql.of_pairs(session, {event[:2] for event in contested})
    if not renew:
        kind, standing = events[0].type, {event.type for event in stored}
        if kind in standing and standing.isdisjoint(CLEARS[kind]):
            return 0
    if contested:
        dated = {event[:2] for event in contested if event.time is not None}
        outcome.consider(stored, sql.tombstones_of_pairs(session, dated) + nameless_tombstones)
        outcome.receive(given)
    else:
        outcome.added |= {event.arrival: event for event in given}
    if erased:
        present = claimants | {event.person for event in outcome.added.values()}
        people.write_names(session, {key: names[key] for key in erased if key in present})
    write(session, outcome)
    if any(event.recommendation for event in events):
        list_ids = ((event, events[-event.arrival - 1].recommendation) for event in given)
        crediting.credit(session, state, ((event, own) for event, own in list_ids if own))
    if state.settings.lowest_rating is None and any(event.type == RATING for event in events):
        _fix_scale(session, events, numbered)
    return len(events) - outcome.repeated - outcome.taken_back


def _is_contested(event: StoredEvent) -> bool:
    """Whether the store may have another account of it, or something that it overrules."""
    return event.type in CLEARS or is_order_line(event) or is_return(event)


def _keyed(
    session: Session, state: State, events: Sequence[Event]
) -> tuple[list[StoredEvent], dict[int, str]]:
    """The events as they would be stored, and the name of each of their people."""
    keys: dict[str, int] = {}
    names: dict[int, str] = {}
    rows = []
    for number, event in enumerate(events, 1):
        user, item, kind, value, time, basket, own_id, position, revenue, _ = event
        if user is None:
            assert basket is not None
            names[key := state.basket_key(basket)] = basket
        elif not (key := keys.get(user, 0)):
            name = people.known_user(session, state, user)
            key = keys[user] = state.user_key(name)
            names[key] = name
        if time is None and (user is None or kind not in CLEARS):
            time = now()
        content = key, known_item(session, item), kind, value, time, basket
        details = own_id, own_id and state.id_hash(own_id), position, revenue
        rows.append(tuple.__new__(StoredEvent, (*content, *details, None, -number)))
    return rows, names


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


def without_retries(
    session: Session, outcome: Reconciliation, events: list[StoredEvent]
) -> list[StoredEvent]:
    if not (hashes := [event.id_hash for event in events if event.id_hash]):
        return events
    # In this order, as an undo that commits in between moves an id from the one to the other.
    known = sql.with_ids(session, hashes)
    spent = sql.spent_among(session, list({*hashes} - {event.id_hash for event in known}))
    return outcome.without_retries(events, known, spent, partial(people.may_be_one, session))


def consider(session: Session, outcome: Reconciliation, pairs: Collection[Pair]) -> None:
    outcome.consider(sql.of_pairs(session, pairs), sql.tombstones_of_pairs(session, pairs))


def write(session: Session, outcome: Reconciliation) -> None:
    sql.delete_rows(session, list(outcome.deleted))
    sql.add(session, list(outcome.added.values()))
    sql.add_tombstones(session, outcome.tombstones)
    sql.spend(session, outcome.spent)


def reconcile_stored(session: Session, events: Iterable[StoredEvent]) -> None:
    """Judge stored events again, as if they were only now arriving beside the others."""
    events = [
        event for event in events if is_mark(event) or is_order_line(event) or is_return(event)
    ]
    waiting = {event.arrival for event in events}
    for is_imported in (False, True):
        batch = [event for event in events if bool(event.imported) == is_imported]
        stored = sql.of_pairs(session, {event[:2] for event in batch})
        outcome = Reconciliation()
        outcome.consider([event for event in stored if event.arrival not in waiting], [])
        # An undated mark is no later for being judged now.
        outcome.receive(
            event._replace(imported=event.imported or sql.IMPORTED) if event.time is None else event
            for event in batch
        )
        outcome.added = {n: event for n, event in outcome.added.items() if n in outcome.deleted}
        write(session, outcome)
        # Returns that were stored side by side have been found to differ.
        waiting -= {event.arrival for event in batch if not is_return(event)}


def cancel(session: Session, lines: Collection[Line], is_final: bool) -> int:
    """Remove the lines of orders that do not stand. Returns how many events they were."""
    outcome = Reconciliation()
    consider(session, outcome, {line[:2] for line in lines})
    outcome.cancel(lines, is_final)
    write(session, outcome)
    return len(outcome.deleted)


def remove(session: Session, user: str, item: str, kind: str | None) -> int:
    pair = people.key_of(session, user), known_item(session, item)
    return sql.take_back_pair(session, pair, kind)


def undo(session: Session, event_id: str) -> int:
    """A row that gave a rating as well is two events, and a basket is several."""
    state = read_state(session)
    if removed := sql.undo_ids(session, map(state.id_hash, (event_id, f"{event_id}:{RATING}"))):
        return removed
    firsts = [state.id_hash(line_id(event_id, kind, 1)) for kind in state.settings.types]
    owners = {event.person for event in sql.with_ids(session, firsts)}
    return len(owners) and sql.undo_basket(session, owners, event_id)


def line_id(basket: str, kind: str, number: int) -> str:
    return f"{basket}/{kind}/{number}"
