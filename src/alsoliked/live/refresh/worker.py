"""One rebuild in the background: this module run as a script, with its job on stdin."""

import os
import sys
import time
from collections.abc import Callable

import msgspec

from alsoliked.errors import AlsolikedError
from alsoliked.live.db.address import Address
from alsoliked.live.db.database import Database
from alsoliked.live.db.session import Session
from alsoliked.live.db.state import Failure, State, as_json, read_state

# After a rebuild comes a rest of four times its processor time: a fifth of one core at most.
REST_FACTOR = 4
START_UP_SECONDS = 1.0
REST_AFTER_FAILURE_SECONDS = 30.0


def is_due(state: State) -> bool:
    last = state.failure or state.built
    if last is None or (last is state.built and last.is_small):
        return True
    rest = REST_FACTOR * (last.processor_seconds + START_UP_SECONDS)
    if state.failure is not None:
        rest = max(rest, REST_AFTER_FAILURE_SECONDS)
    # A time far ahead is another machine's wrong clock.
    return abs(time.time() - last.time) >= rest


def attempt(session: Session, rebuild: Callable[[], object]) -> None:
    """A failure is kept in the store, where every process's `status()` finds it."""
    used = time.process_time()
    try:
        rebuild()
    except Exception as error:
        record_failure(session, described(error), time.process_time() - used)


def described(error: Exception) -> str:
    if isinstance(error, AlsolikedError):
        return str(error)
    return f"{type(error).__name__}: {error}".rstrip(": ")


def record_failure(session: Session, message: str, processor_seconds: float) -> None:
    failure = Failure(message[:1000], time.time(), processor_seconds)
    with session.transaction(write=True):
        session.run("UPDATE {state} SET failure = ?", as_json(failure))


def _rebuild(session: Session) -> None:
    with session.rebuild_lock(wait=False) as is_ours:
        if is_ours and is_due(read_state(session)):
            # Only now is Numba worth importing.
            from alsoliked.live.refresh import building as tables

            if tables.is_stale(session):
                attempt(session, lambda: tables.rebuild(session, threads=1))


def main() -> None:
    if hasattr(os, "nice"):
        os.nice(5)
    address, prefix, timeout = msgspec.json.decode(sys.stdin.buffer.read())
    database = Database(Address(*address), prefix, timeout)
    try:
        database.use(_rebuild)
    finally:
        database.close()


if __name__ == "__main__":
    main()
