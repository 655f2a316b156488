"""Removing old events in short transactions, so that no other write waits long."""

import time

from alsoliked.live.db import events as sql
from alsoliked.live.db import orders
from alsoliked.live.db.database import Database
from alsoliked.live.db.session import Row, Session
from alsoliked.live.db.state import read_state
from alsoliked.live.events.identity import is_ordered

FIRST_BATCH = 1000
BATCH_SECONDS = 0.2
# A writer that waits for SQLite tries again every 100 ms.
PAUSE_SECONDS = 0.12


def prune(database: Database, before: float) -> int:
    now = time.time()
    # The cutoff comes first, so that an import cannot refill what is emptied.
    database.write(lambda session: sql.add_cutoffs(session, [""], "pruned", min(before, now)))
    must_pause = database.use(lambda session: session.dialect == "sqlite" and not session.joined)
    removed, person, size, paused_since = 0, -(1 << 63), FIRST_BATCH, 0.0
    while rows := database.use(orders.older_than, before, person, size):
        if must_pause:
            time.sleep(max(0.0, paused_since + PAUSE_SECONDS - time.monotonic()))
        started = time.monotonic()
        removed += database.write(lambda session: _remove(session, rows, now))
        paused_since, person = time.monotonic(), rows[-1][0]
        size = max(100, int(size * min(2, BATCH_SECONDS / max(paused_since - started, 1e-3))))
    return removed


def _remove(session: Session, rows: list[Row], now: float) -> int:
    """The cutoff stops neither a row from the future nor one with no time, as tombstones do."""
    past = [row[1] for row in rows if row[2] < now]
    future = [row[1] for row in rows if row[2] >= now]
    pruned = {
        (key, order) for key, *_, kind, order in rows if order is not None and is_ordered(kind)
    }
    id_hash = read_state(session).id_hash
    orders.note_pruned(session, ((key, id_hash(order)) for key, order in pruned), now)
    return sql.take_back_rows(session, None, past) + sql.take_back_rows(session, "pruned", future)
