"""Polars's threads do not cross a fork, and a child that needs them waits for ever."""

import os
import sys
from pathlib import Path

from alsoliked.errors import AlsolikedError

_THREAD_NAMES = ("polars-0", "async-executor", "tokio-")
_started = _stranded = False
_TASKS = Path("/proc/self/task")
_FORKED_WITHOUT_EXEC = 0x40


def check_polars() -> None:
    """Call this before any work with Polars."""
    global _stranded, _missed_the_fork
    if _missed_the_fork:
        _stranded, _missed_the_fork = _stranded or not _starts_threads(), False
    if _stranded:
        raise AlsolikedError(
            "This would hang: reading or writing data and making all lists use Polars, which "
            "cannot run in a process that was forked after its parent used it. In the parent, "
            "open a saved model (alsoliked.load) or a store and read no files; or start workers "
            "afresh, with multiprocessing's \"spawn\", gunicorn without --preload, or Celery's "
            "--pool threads."
        )


def _has_threads() -> bool:
    """Importing Polars starts none. Only Linux shows whether anything since has."""
    if sys.platform != "linux":
        return True
    for name in _TASKS.glob("*/comm"):
        try:
            if name.read_text(errors="replace").startswith(_THREAD_NAMES):
                return True
        except OSError:  # The thread has just ended.
            continue
    return False


def _starts_threads() -> bool:
    """Asked for its pool, Polars starts one, unless it believes that it has the parent's."""
    before = set(_TASKS.iterdir())
    sys.modules["polars"].thread_pool_size()
    return bool(set(_TASKS.iterdir()) - before) or _has_threads()


def _is_a_fork() -> bool:
    try:
        flags = Path("/proc/self/stat").read_bytes().rpartition(b")")[2].split()[6]
    except OSError:
        return False
    return bool(int(flags) & _FORKED_WITHOUT_EXEC)


def _before_fork() -> None:
    global _started
    _started = _started or ("polars" in sys.modules and _has_threads())


def _in_child() -> None:
    global _stranded
    _stranded = _started


_missed_the_fork = "polars" in sys.modules and _is_a_fork()
if hasattr(os, "register_at_fork"):
    os.register_at_fork(before=_before_fork, after_in_child=_in_child)
