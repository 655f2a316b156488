"""What makes two events the same, and which of two is later. Every write goes by these rules.

- Events with one id are the same. An import may correct such an event; a retry changes nothing.
- A person's purchases of an item in one order are one order line. An export knows a line better
  than `record` does, and a later export better than an earlier one. `1001`, `#1001` and
  `0001001` are one order.
- An exported return takes the place of the one recorded return that it is most like, whichever
  comes first.
- A person has one of each mark for an item, and of marks that exclude each other the later stands.
- Other rows of an import are the same if all their `content` is, and identical rows are counted.

An event that is taken back spends its id and leaves a tombstone. Neither a retry nor an import
brings it back, while a new call of `record` is a new event.
"""

import functools
import math
from collections.abc import Callable, Collection, Iterable, Sequence
from typing import Any

import numpy as np

from alsoliked.data.event_types import PURCHASE, REFUND, UNRATED, meaning_of
from alsoliked.data.events import RATING, UNTYPED
from alsoliked.live.db.events import (
    IMPORTED,
    StoredEvent,
    Tombstone,
    order_of,
)
from alsoliked.live.events.checking import Event

CLEARS = {"like": ("dislike", "hide"), "dislike": ("like", "hide"), "hide": (), "bookmark": ()}
"""The marks, and what each takes the place of. On a tie, the later in this order is the later."""
TICKS = 1e6
"""Times are compared to the microsecond, as files hold them."""
ZONE_SECONDS = 15 * 3600
"""How far an export's time may be from the true one, since it need not name its zone."""
# A credit note has a number of its own, and may be written days after the refund.
RETURN_SECONDS = 7 * 86_400
Line = tuple[int, str, str | None]
Happening = StoredEvent | Tombstone

_ON_A_TIE = {mark: number for number, mark in enumerate(CLEARS)}


class IdClash(Exception):
    """Its argument is an event whose id is that of a different one."""


def is_mark(event: Happening) -> bool:
    """Likes in a basket with no customer are no one's marks."""
    return event.type in CLEARS and event.person > 0


@functools.lru_cache(maxsize=1024)
def is_ordered(kind: str) -> bool:
    """Whether an order's lines may have this type."""
    return meaning_of(kind) in (PURCHASE, UNTYPED)


def is_order_line(event: Happening) -> bool:
    """A negative amount is a return, which subtracts from the line."""
    return event.basket is not None and is_ordered(event.type) and (event.value or 0) >= 0


def is_return(event: Happening | Event) -> bool:
    return meaning_of(event.type) == REFUND or (is_ordered(event.type) and (event.value or 0) < 0)


def same_return(given: StoredEvent, held: Iterable[StoredEvent]) -> StoredEvent | None:
    """The other account of it, which has the same amount at about the same time.

    For an export's row it is enough that one was recorded for its order. An export cannot speak
    for what is recorded after it, which may be another part of that order.
    """

    def may_be_same(other: StoredEvent) -> bool:
        if given.imported and other.imported:
            is_alike = line_of(other) == line_of(given) and content(other)[:4] == content(given)[:4]
            return is_alike and other.basket != given.basket
        if IMPORTED not in (given.imported, other.imported):
            # Both were recorded, or the exported one already stands for one that was.
            return False
        in_order, in_amount, seconds = differences(other)
        is_near = not in_amount and seconds <= RETURN_SECONDS
        if given.imported:
            return is_near or not in_order
        return is_near and not (in_order and other.time is None)

    def differences(other: StoredEvent) -> tuple[bool, bool, float]:
        return (
            given.basket is None or line_of(other) != line_of(given),
            _amounts_differ(given, other),
            abs(given.time - other.time) if given.time and other.time else 0,
        )

    return min(filter(may_be_same, held), key=differences, default=None)


def _amounts_differ(one: StoredEvent, other: StoredEvent) -> bool:
    """By their quantities, or else by their revenues."""
    for ours, theirs in ((one.value, other.value), (one.revenue, other.revenue)):
        if ours is not None and theirs is not None:
            return not math.isclose(abs(ours), abs(theirs), rel_tol=1e-6)
    return False


def content(event: Happening) -> tuple[Any, ...]:
    """What an event says, apart from its type. A value is compared as a file's is read."""
    value = event.value and float(np.float32(event.value))
    return event.person, event.item, value, moment(event), event.basket


def moment(event: Happening) -> float:
    return -math.inf if event.time is None else round(event.time * TICKS)


def line_of(event: Happening) -> Line:
    return event.person, event.item, event.basket and order_of(event.basket)


def overrules(mark: Happening, other: Happening) -> bool:
    if mark.type == other.type:
        return moment(mark) > moment(other)
    is_later = (moment(mark), _ON_A_TIE[mark.type]) > (moment(other), _ON_A_TIE[other.type])
    return is_later and other.type in CLEARS[mark.type]


def details(event: StoredEvent) -> tuple[Any, ...]:
    return *content(event), event.type, event.position, event.revenue


def quantity(line: Iterable[StoredEvent]) -> float:
    return float(np.float32(sum(1 if event.value is None else event.value for event in line)))


def is_outdated(given: Sequence[StoredEvent], held: Sequence[StoredEvent]) -> bool:
    """Whether an export's rows are dated before those they would replace."""
    if any(not event.imported and is_order_line(event) for event in held):
        # It was recorded a moment after the time that the shop gave the order.
        return False
    return -math.inf < max(map(moment, given)) < max(map(moment, held))


def may_be_then(time: float | None, held: float | None, imported: int | None) -> bool:
    """Receipt 17 of another day is another receipt, though a line may be recorded late."""
    if time is None or held is None:
        return True
    return held > time - ZONE_SECONDS and not (imported and held > time + ZONE_SECONDS)


def may_share_an_id(
    event: StoredEvent, held: StoredEvent, may_be_one: Callable[[int, int], bool]
) -> bool:
    types = {event.type, held.type}
    is_same_type = len(types) == 1 or (UNTYPED in types and RATING not in types)
    is_same_type = is_same_type or (is_return(event) and is_return(held))
    return (
        event.item == held.item
        and is_same_type
        and (event.person == held.person or may_be_one(event.person, held.person))
    )


def stored_forms(
    row: StoredEvent, type_is_implied: bool, unread: Collection[str] | None
) -> list[tuple[Any, ...]]:
    """A row's type and content, and then each other that an earlier import may have given it.

    `unread` is None, unless its file was imported in format 1. Then it has the fields that were
    not read. Nor was it known that a 0 or a -1 may stand for no value.
    """
    forms = [row]
    if unread is not None:
        forms.append(row._replace(**{name: None for name in unread if name != "type"}))  # type: ignore[arg-type]
        if row.type == UNRATED:
            forms += [forms[-1]._replace(type=RATING, value=value) for value in (0, -1)]
        elif row.value is None:
            forms.append(forms[-1]._replace(value=0))
    if type_is_implied or "type" in (unread or ()):
        forms += [form._replace(type=UNTYPED) for form in forms]
    return list(dict.fromkeys((form.type, *content(form)) for form in forms))
