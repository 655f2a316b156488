"""Run a kernel over blocks of rows on several threads."""

import functools
import math
import os
import threading
import time
from collections.abc import Callable, Iterator
from contextlib import contextmanager, suppress
from contextvars import ContextVar
from pathlib import Path, PurePosixPath
from typing import TypeVar

from alsoliked.notices import progress

Result = TypeVar("Result")

# About 5 ms of work: long enough to hide a call, short enough for Ctrl-C and an even finish.
STEPS_PER_BLOCK = 8_000_000

_deadline: ContextVar[float] = ContextVar("deadline", default=math.inf)


class OutOfTime(BaseException):
    """Like Ctrl-C it is no `Exception`, so that nothing on the way out takes it for a failure."""


@contextmanager
def time_limit(seconds: float) -> Iterator[None]:
    """Once the time is up, the next block of work that this thread starts raises `OutOfTime`."""
    token = _deadline.set(time.monotonic() + seconds)
    try:
        yield
    finally:
        _deadline.reset(token)


def _check_time() -> None:
    if time.monotonic() > _deadline.get():
        raise OutOfTime


def usable_cores() -> int:
    cores = len(os.sched_getaffinity(0)) if hasattr(os, "sched_getaffinity") else os.cpu_count()
    return math.ceil(min(cores or 1, cpu_quota()))


@functools.cache
def cpu_quota(root: Path = Path("/")) -> float:
    """The cores' worth of time that Linux allows this process, as `docker run --cpus` sets it."""
    quota, mount = math.inf, root / "sys/fs/cgroup"
    with suppress(OSError):
        for line in (root / "proc/self/cgroup").read_text().splitlines():
            _, controllers, path = line.split(":", 2)
            if not controllers:
                files = [mount / "cpu.max"]
            elif "cpu" in controllers.split(","):
                files = [mount / "cpu/cpu.cfs_quota_us", mount / "cpu/cpu.cfs_period_us"]
            else:
                continue
            # A limit on any group above binds too, and a container sees its own group at the top.
            group = PurePosixPath(path.lstrip("/"))
            for folder in (group, *group.parents):
                with suppress(OSError, ValueError):  # No limit is written "max", or -1.
                    text = " ".join(
                        (file.parent / folder / file.name).read_text() for file in files
                    )
                    allowed, period = map(int, text.split())
                    quota = min(quota, allowed / period) if allowed > 0 else quota
    return quota


def in_blocks(
    work: Callable[[int, int], Result], count: int, steps: float, threads: int | None, label: str
) -> list[Result]:
    """The results, in order, of `work(start, stop)` over `count` rows of `steps` steps in all.

    Threads are made for each call, since a pool inherited through a fork would hang.
    """
    _check_time()
    size = max(1, int(count * STEPS_PER_BLOCK / max(steps, 1)))
    if count <= size:
        return [work(0, count)]
    # Blocks of one size, and an even number of them, so that two threads finish together.
    size = math.ceil(count / (2 * math.ceil(count / size / 2)))
    results: dict[int, Result] = {}
    pending = iter(range(0, count, size))
    failures: list[BaseException] = []

    def drain(reached: Callable[[int], None] = lambda stop: None) -> None:
        try:
            for start in pending:
                if failures:
                    return
                _check_time()
                results[start] = work(start, stop := min(start + size, count))
                reached(stop)
        except BaseException as error:
            failures.append(error)

    helper_count = min(threads or usable_cores(), -(-count // size)) - 1
    helpers = [threading.Thread(target=drain, daemon=True) for _ in range(helper_count)]
    with progress(label, count) as advance:
        shown = 0

        def show(stop: int) -> None:
            nonlocal shown
            advance(stop - shown)
            shown = stop

        for helper in helpers:
            helper.start()
        drain(show)
        for helper in helpers:
            helper.join()
    if failures:
        raise failures[0]
    return [results[start] for start in sorted(results)]


def at_once(work: Callable[[int], Result], count: int) -> list[Result]:
    """`work(0)`, `work(1)` and so on, each on a thread of its own."""
    if count == 1:
        return [work(0)]
    return in_blocks(lambda share, _: work(share), count, math.inf, count, "Sorting events")
