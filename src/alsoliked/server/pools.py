"""Threads for all work but the reading of headers, so that nothing holds up the event loop."""

import asyncio
from collections import deque
from collections.abc import Awaitable, Callable
from concurrent.futures import Future, ThreadPoolExecutor
from contextlib import AbstractContextManager
from typing import Any, Literal, TypeVar

PoolName = Literal["read", "write", "rebuild", "forget", "report", "health"]
Result = TypeVar("Result")
Loop = asyncio.AbstractEventLoop
Together = Callable[[], AbstractContextManager[None]]

PATIENCE_SECONDS = 0.003


class Batch:
    def __init__(self, loop: Loop) -> None:
        self.waiting: deque[tuple[Callable[[], Any], asyncio.Future[Any]]] = deque()
        self.is_overdue = False
        """Whether the loop has stopped waiting, and so must be woken for each outcome."""
        self._done: deque[tuple[asyncio.Future[Any], Callable[[Any], None], object]] = deque()
        self._loop = loop

    def work_through(self, together: Together) -> None:
        with together():
            while True:
                try:
                    work, future = self.waiting.popleft()
                except IndexError:
                    return
                try:
                    self._done.append((future, future.set_result, work()))
                except Exception as error:
                    self._done.append((future, future.set_exception, error))
                if self.is_overdue:
                    self._loop.call_soon_threadsafe(self.settle)

    def settle(self) -> None:
        while self._done:
            future, setter, outcome = self._done.popleft()
            if not future.cancelled():
                setter(outcome)


class Pool:
    """Each kind of work has its own, so a slow kind holds up no other.

    Most reads take less time than it costs two threads to pass the GIL to and fro. So with
    `together`, those that arrive at once go to one thread, which runs them within it, and the loop
    stands aside. After `PATIENCE_SECONDS` it goes on regardless, and other threads take the rest.
    """

    def __init__(self, name: str, threads: int, together: Together | None = None) -> None:
        # These start no thread until they are used, so a server may fork after making the app.
        self._executor = ThreadPoolExecutor(threads, f"alsoliked-{name}")
        # Threads of one executor take turns, and each would find its scratch arrays gone cold.
        self._usual = ThreadPoolExecutor(1, f"alsoliked-{name}-usual")
        self._usual_work: Future[None] | None = None
        self._together = together
        self._batches: dict[Loop, Batch] = {}

    def run(self, work: Callable[[], Result]) -> Awaitable[Result]:
        loop = asyncio.get_running_loop()
        if self._together is None:
            return loop.run_in_executor(self._executor, work)
        if (batch := self._batches.get(loop)) is None:
            batch = self._batches[loop] = Batch(loop)
            loop.call_soon(self._hand_over, loop, self._together)
        batch.waiting.append((work, future := loop.create_future()))
        return future

    def _hand_over(self, loop: Loop, together: Together) -> None:
        batch = self._batches.pop(loop)
        if self._usual_work is None or self._usual_work.done():
            work = self._usual_work = self._usual.submit(batch.work_through, together)
        else:
            work = self._executor.submit(batch.work_through, together)
        try:
            work.result(PATIENCE_SECONDS)
        except TimeoutError:
            batch.is_overdue = True
            for _ in range(len(batch.waiting)):
                self._executor.submit(batch.work_through, together)
        batch.settle()
