"""A line that was exported with no customer, and is then recorded with one.

`imports.stand_ins` does the same where the export comes second.
"""

from collections import defaultdict
from collections.abc import Iterable

from alsoliked.files.columns.baskets import ORDER
from alsoliked.live.db import events as sql
from alsoliked.live.db.events import StoredEvent, Tombstone, order_of
from alsoliked.live.db.session import Session
from alsoliked.live.db.state import State
from alsoliked.live.events.identity import (
    is_order_line,
    is_ordered,
    is_return,
    line_of,
    may_be_then,
)


def stand_in_keys(state: State, basket: str) -> list[int]:
    """The people as whom this order may be kept, if it came with no customer."""
    spellings = {basket, number := order_of(basket), f"#{number}"}
    return [
        key for name in spellings for key in (state.basket_key(name), state.user_key(ORDER + name))
    ]


def claim_lines(
    session: Session, state: State, events: Iterable[StoredEvent]
) -> tuple[set[int], list[Tombstone]]:
    """Give the people of these recorded events what exports had of their lines for no one.

    Returns who got any, and the tombstones of cancelled ones, as if they were these people's.
    """
    of_order = defaultdict(list)
    for event in events:
        if event.basket is not None and (is_order_line(event) or is_return(event)):
            of_order[event.basket].append(event)
    keys = {basket: stand_in_keys(state, basket) for basket in of_order}
    known = sql.people_with_rows(session, [key for some in keys.values() for key in some])
    claimants, tombstones = set(), []
    for basket, given in of_order.items():
        for event in given if known else ():
            pairs = [
                (key, event.item) for key in keys[basket] if key in known and key != event.person
            ]
            if pairs and not _is_settled(session, event):
                tombstones += [
                    old._replace(person=event.person)
                    for old in sql.tombstones_of_pairs(session, pairs)
                    if old.cause == "cancelled"
                ]
                if _take(session, event, sql.of_pairs(session, pairs)):
                    claimants.add(event.person)
    return claimants, tombstones


def _is_settled(session: Session, event: StoredEvent) -> bool:
    """Whether it was taken back, or an export has given its person a line of their own."""
    if event.id_hash and sql.spent_among(session, [event.id_hash]):
        return True
    own = sql.of_pairs(session, [event[:2]])
    return any(one.imported and line_of(one) == line_of(event) for one in own)


def _take(session: Session, event: StoredEvent, held: list[StoredEvent]) -> bool:
    rows = [one for one in held if one.imported and is_ordered(one.type)]
    # The line's returns go with it, though they are dated later.
    if not any(may_be_then(one.time, event.time, None) for one in rows):
        return False
    # Another writer may have taken them meanwhile.
    if is_taken := bool(sql.delete_rows(session, [one.arrival for one in rows])):
        sql.add(session, [one._replace(person=event.person) for one in rows])
    return is_taken
