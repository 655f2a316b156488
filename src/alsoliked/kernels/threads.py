"""Run a kernel over blocks of rows on several threads."""

import math
import os
import threading
from collections.abc import Callable
from typing import TypeVar

from alsoliked.notices import progress

Result = TypeVar("Result")

# About 5 ms of work: long enough to hide a call, short enough for Ctrl-C and an even finish.
STEPS_PER_BLOCK = 8_000_000


def usable_cores() -> int:
    if hasattr(os, "sched_getaffinity"):
        return len(os.sched_getaffinity(0))
    return os.cpu_count() or 1


def in_blocks(
    work: Callable[[int, int], Result], count: int, steps: float, threads: int | None, label: str
) -> list[Result]:
    """The results, in order, of `work(start, stop)` over `count` rows of `steps` steps in all.

    Threads are made for each call, since a pool inherited through a fork would hang.
    """
    size = max(1, int(count * STEPS_PER_BLOCK / max(steps, 1)))
    if count <= size:
        return [work(0, count)]
    results: dict[int, Result] = {}
    pending = iter(range(0, count, size))
    failures: list[BaseException] = []

    def drain(reached: Callable[[int], None] = lambda stop: None) -> None:
        try:
            for start in pending:
                if failures:
                    return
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
