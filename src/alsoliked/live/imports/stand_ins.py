"""Orders with no customer, each of which is kept as a person, and their lines that have one."""

from collections import defaultdict

import numpy as np

from alsoliked.files.columns.baskets import ORDER
from alsoliked.kernels.arrays import Mask
from alsoliked.live.db import orders, people
from alsoliked.live.db.session import Session
from alsoliked.live.events import writing
from alsoliked.live.events.identity import is_ordered, may_be_then
from alsoliked.live.imports.rows import ImportRows


def nameless(rows: ImportRows) -> Mask:
    events = rows.events
    is_order = [user.startswith(ORDER) for user in events.users.texts]
    return np.asarray(np.array([*is_order, True])[events.user])


def find_customers(session: Session, rows: ImportRows, chosen: Mask) -> None:
    """Give each of these nameless rows to the one person who has or had its order's line.

    A shop's export has no customer for a guest, whom the site recorded under an id of its own.
    """
    events = rows.events
    if events.basket is None or not len(places := np.flatnonzero(chosen)):
        return
    numbers = {rows.orders[basket] for basket in np.unique(events.basket[places]).tolist()}
    own, holders = np.unique(rows.person[places]).tolist(), defaultdict(list)
    if not (held := orders.lines_of_others(session, numbers, own)):
        return
    # Where each customer's orders count from 1, a file has their order 1 beside another.
    named = rows.lines(~nameless(rows) & (events.basket >= 0), rows.person)
    for person, item, order, kind, time, imported in held:
        if is_ordered(kind) and (person, item, order) not in named:
            holders[item, order].append((person, time, imported))
    found = {}
    for place, (item, time) in zip(
        places.tolist(), rows.values(["item", "time"], places), strict=True
    ):
        others = holders.get((item, rows.orders[events.basket[place]]), ())
        if len(fitting := {key for key, *held in others if may_be_then(time, *held)}) == 1:
            found[place] = fitting.pop()
    rows.give(np.array(list(found), np.intp), np.array(list(found.values()), np.int64))


def drop(session: Session, rows: ImportRows, wanted: Mask) -> None:
    """Remove what was stored of a basket with no customer, where these rows now have one."""
    events, state = rows.events, rows.state
    if events.basket is None:
        return
    named = (
        wanted & (events.basket >= 0) & ((events.user >= 0) | (rows.person != rows.named_person))
    )
    spellings = {tuple(rows.baskets), tuple(rows.orders), tuple(f"#{n}" for n in rows.orders)}
    stand_ins = [map(state.basket_key, names) for names in spellings]
    for keys in (*stand_ins, (state.user_key(ORDER + name) for name in rows.baskets)):
        stand_in = np.array([*keys, 0], np.int64)[events.basket]
        others = named & (stand_in != rows.person)
        if known := people.names_of(session, np.unique(stand_in[others]).tolist()):
            lines = rows.lines(others & np.isin(stand_in, list(known)), stand_in)
            writing.cancel(session, lines, is_final=False)
