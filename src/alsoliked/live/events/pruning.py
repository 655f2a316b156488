"""Removing old events in short transactions, so that no other write waits long."""

import time

from alsoliked.live.db import events as sql
from alsoliked.live.db.database import Database
from alsoliked.live.db.session import Row, Session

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
    while rows := database.use(sql.older_than, before, person, size):
        if must_pause:
            time.sleep(max(0.0, paused_since + PAUSE_SECONDS - time.monotonic()))
        started = time.monotonic()
        removed += database.write(lambda session: _remove(session, rows, now))
        paused_since, person = time.monotonic(), rows[-1][0]
        size = max(100, int(size * min(2, BATCH_SECONDS / max(paused_since - started, 1e-3))))
    return removed


def _remove(session: Session, rows: list[Row], now: float) -> int:
    """The cutoff does not reach into the future, so events there need tombstones."""
    past = [arrival for _, arrival, moment in rows if moment < now]
    future = [arrival for _, arrival, moment in rows if moment >= now]
    return sql.take_back_rows(session, None, past) + sql.take_back_rows(session, "pruned", future)
