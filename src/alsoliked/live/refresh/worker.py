"""One rebuild in the background: this module run as a script, with its job on stdin.

A process of its own takes its memory with it, and never holds the application's GIL. It prints
only a failure that it could not record in the store.
"""

import dataclasses
import os
import shutil
import subprocess
import sys
import sysconfig
import time
from collections.abc import Callable
from contextlib import suppress
from pathlib import Path

import msgspec

from alsoliked.errors import AlsolikedError
from alsoliked.live.db import rebuilds
from alsoliked.live.db.address import Address
from alsoliked.live.db.database import Database
from alsoliked.live.db.session import Session
from alsoliked.live.db.state import Failure, State, read_state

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
    kind = "" if isinstance(error, AlsolikedError) else f"{type(error).__name__}: "
    return f"{kind}{error}".rstrip(": ")[:1000]


def record_failure(session: Session, message: str, processor_seconds: float) -> None:
    rebuilds.record_failure(session, Failure(message, time.time(), processor_seconds))


def start(database: Database) -> "subprocess.Popen[bytes]":
    assert database.address is not None
    one_thread = dict.fromkeys(["OPENBLAS_NUM_THREADS", "OMP_NUM_THREADS", "MKL_NUM_THREADS"], "1")
    path = os.pathsep.join(folder for folder in sys.path if folder)
    process = subprocess.Popen(
        [python(), "-P", "-m", __name__],
        stdin=subprocess.PIPE,
        stdout=subprocess.PIPE,
        stderr=subprocess.DEVNULL,
        env={**os.environ, **one_thread, "PYTHONPATH": path},
        start_new_session=True,
    )
    # Through a pipe, since any user of the machine can read a command line.
    job = dataclasses.astuple(database.address), database.prefix, database.timeout
    assert process.stdin is not None
    with suppress(OSError), process.stdin as pipe:
        pipe.write(msgspec.json.encode(job))
    return process


def failure_of(process: "subprocess.Popen[bytes]") -> str | None:
    """Waits for it to end."""
    assert process.stdout is not None
    with process.stdout as pipe:
        said = pipe.read().decode(errors="replace")
    if not (code := process.wait()):
        return None
    return said or f"The rebuild's process ended with status {code}. Is memory short?"


def python() -> str:
    """Inside uWSGI or Apache, `sys.executable` is the server."""
    if Path(sys.executable).name.lower().startswith(("python", "pypy")):
        return sys.executable
    folders = os.pathsep.join([sysconfig.get_path("scripts"), sys.exec_prefix])
    names = f"python{sysconfig.get_python_version()}", "python3", "python"
    return next(filter(None, (shutil.which(name, path=folders) for name in names)), "python")


def _rebuild(session: Session) -> None:
    with session.rebuild_lock(wait=False) as is_ours:
        if is_ours and is_due(state := read_state(session)) and rebuilds.is_behind(session, state):
            # Only now is Numba worth importing.
            from alsoliked.live.refresh.building import rebuild

            attempt(session, lambda: rebuild(session, threads=1))


def main() -> None:
    if hasattr(os, "nice"):
        os.nice(5)
    address, prefix, timeout = msgspec.json.decode(sys.stdin.buffer.read())
    database = Database(Address(*address), prefix, timeout)
    try:
        database.use(_rebuild)
    except Exception as error:
        sys.stdout.buffer.write(described(error).encode(errors="replace"))
        sys.exit(1)
    finally:
        database.close()


if __name__ == "__main__":
    main()
