"""Crediting an event to the list whose id it carries, in the transaction that records it."""

import time
from collections.abc import Iterable, Iterator

from alsoliked.data.event_types import PURCHASE, meaning_of
from alsoliked.data.events import UNTYPED
from alsoliked.live.db import credits
from alsoliked.live.db.credits import PURCHASE_TURN, Credit
from alsoliked.live.db.events import StoredEvent
from alsoliked.live.db.session import Session
from alsoliked.live.db.state import NO_ONE, State
from alsoliked.live.outcomes import list_ids
from alsoliked.live.outcomes.settings import DAY

CLOCK_SLACK_SECONDS = 300
# Any other event shows that the person took the item up, and counts as a click.
_NO_INTEREST = ("impression", "dislike", "hide", "remove_from_cart", "refund")


def credit(session: Session, state: State, events: Iterable[tuple[StoredEvent, str]]) -> None:
    """An id that is not good is passed over."""
    found = (_credit(session, state, event, list_id) for event, list_id in events)
    # In order, so that two batches cannot each wait for the other.
    if good := sorted(filter(None, found), key=lambda credit: credit[:5]):
        credits.add(session, good)


def _credit(session: Session, state: State, event: StoredEvent, list_id: str) -> Credit | None:
    meaning = meaning_of(event.type)
    if meaning in _NO_INTEREST or min(event.value or 0, event.revenue or 0) < 0:
        return None
    listed = list_ids.read(state.salt, list_id, event.item, _holders(session, event.person))
    when, window = event.time or time.time(), state.settings.reports.credit_days * DAY
    if listed is None or not -CLOCK_SLACK_SECONDS <= when - listed.time <= window:
        return None
    if time.time() - listed.time >= (state.settings.reports.keep_days - 1) * DAY:
        # The clicks that would show it to be a replay may have been deleted.
        return None
    is_bought = meaning == PURCHASE or (meaning == UNTYPED and event.revenue is not None)
    turn, basket = (PURCHASE_TURN, event.basket) if is_bought else (round(when * 1e6), None)
    place = listed.shelf, listed.time // DAY, listed.list, listed.place
    return Credit(*place, turn, event.person, event.item, when, basket)


def _holders(session: Session, person: int) -> Iterator[int]:
    """A person may use their own lists, those for no one, and those that they had as a guest."""
    yield from (person, NO_ONE)
    yield from credits.former_keys(session, person)
