"""People's fields, and their leaving: by being forgotten, or merged into an account."""

import time
from collections.abc import Mapping, Sequence

from alsoliked.data.fields import Fields
from alsoliked.live.db import events, people
from alsoliked.live.db.events import StoredEvent
from alsoliked.live.db.session import Session
from alsoliked.live.db.state import read_state, revise
from alsoliked.live.events.writing import reconcile_stored
from alsoliked.live.outcomes import tallying


def set_fields(session: Session, users: Mapping[str, Fields], imported: bool = False) -> int:
    """None removes a field. Returns how many people changed.

    A people file has no dates, so an import passes over all who have ever been forgotten.
    """
    state = read_state(session)
    names = {user: people.known_user(session, state, user) for user in users}
    changes = {state.user_key(name): users[user] for user, name in names.items()}
    named = {state.user_key(name): name for name in names.values()}
    erased = set(people.enrol(session, named, people.IN_TURN))
    if imported:
        for key, departures in people.departures(session, list(changes)).items():
            if key in erased or any(heir is None for heir, _ in departures):
                del changes[key]
    old, new = people.fields_of(session, list(changes)), {}
    for key, change in changes.items():
        fields = {name: v for name, v in (old.get(key, {}) | change).items() if v is not None}
        if fields != old.get(key, {}):
            new[key] = fields
    if new:
        people.write_names(session, {key: named[key] for key in erased if key in new})
        people.write_fields(session, new)
    return len(new)


def forget(session: Session, users: Sequence[str]) -> int:
    state = read_state(session)
    users = [people.known_user(session, state, user) for user in users]
    blanks = {state.user_key(user): events.blank(user) for user in users}
    people.enrol(session, blanks, people.ALONE)
    times = people.latest_times(session, list(blanks), time.time())
    removed = people.erase(session, list(blanks))
    tallying.erase(session, list(blanks))
    people.write_names(session, blanks)
    people.add_departures(session, times, None, revise(session))
    return removed


def finish_departures(session: Session) -> None:
    """A `forget` or `merge` under REPEATABLE READ does not see what committed since it began."""
    if session.dialect != "postgresql" or not (keys := people.left_with_events(session)):
        return
    with session.transaction(write=True):
        # Whoever has come back meanwhile has a name again.
        keys = people.enrol(session, dict.fromkeys(keys, " "), people.ALONE)
        for key, departures in people.departures(session, keys).items():
            if (heir := departures[-1].heir) is None:
                people.erase(session, [key])
                tallying.erase(session, [key])
            else:
                _move(session, key, heir, events.of_person(session, key))


def _move(session: Session, old: int, new: int, moving: list[StoredEvent]) -> bool:
    """Returns whether there was anything to move."""
    people.move(session, old, new)
    reconcile_stored(session, (event._replace(person=new) for event in moving))
    return bool(tallying.move(session, old, new) or moving)


def merge(session: Session, guest: str, account: str) -> int:
    """It is noted even for a guest with no events, since theirs may come with an import."""
    state = read_state(session)
    guest, account = (people.known_user(session, state, user) for user in (guest, account))
    old, new, blank = state.user_key(guest), state.user_key(account), events.blank(guest)
    if old == new:
        return 0
    erased = people.enrol(session, {old: blank, new: account}, people.ALONE)
    moving = events.of_person(session, old)
    fields = people.fields_of(session, [old, new])
    if new in erased and not moving and old not in fields:
        # A late retry must not name someone who has been forgotten since.
        return 0
    times = people.latest_times(session, [old], time.time())
    is_news = _move(session, old, new, moving)
    if old in fields:
        people.write_fields(session, {new: fields[old] | fields.get(new, {})})
    people.write_names(session, {old: blank} | ({new: account} if new in erased else {}))
    people.add_departures(session, times, new, revise(session) if is_news else state.revision)
    return len(moving)
