"""A store's functions in PostgreSQL. They hold no data, so each new format makes them anew.

The server keeps a function's plans even where the client prepares nothing, as under Django or
behind a pooler, and a function runs several statements in one round trip.
"""

from alsoliked.live.db import events, own_events
from alsoliked.live.db.session import Session

_ROUTINES = {"{changed}": own_events.CHANGED_ROUTINE, "{addline}": events.ADD_LINE_ROUTINE}
# A plan that is made while a table is empty must still use its index later. A person's rows are
# few, and a bitmap takes longer to set up than they do to read.
_SETTINGS = (
    "SET enable_seqscan = off SET enable_bitmapscan = off SET jit = off "
    "SET plan_cache_mode = force_generic_plan"
)


def create(session: Session) -> None:
    if session.dialect == "postgresql":
        drop(session)
        for name, definition in _ROUTINES.items():
            session.run(f"CREATE FUNCTION {name} {definition} LANGUAGE plpgsql {_SETTINGS}")


def drop(session: Session) -> None:
    if session.dialect == "postgresql":
        session.run(f"DROP FUNCTION IF EXISTS {', '.join(_ROUTINES)}")
