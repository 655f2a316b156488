"""Threads for all work but the reading of headers, so that nothing holds up the event loop."""

import asyncio
from collections import deque
from collections.abc import Awaitable, Callable
from concurrent.futures import ThreadPoolExecutor
from typing import Any, Literal, TypeVar

PoolName = Literal["read", "write", "rebuild", "forget", "report", "health"]
Result = TypeVar("Result")
Loop = asyncio.AbstractEventLoop
Batch = deque[tuple[Callable[[], Any], "asyncio.Future[Any]"]]

PATIENCE_SECONDS = 0.003


class Pool:
    """Each kind of work has its own, so a slow kind holds up no other.

    Most reads take less time than it costs two threads to pass the GIL to and fro. So with
    `batched`, those that arrive together go to one thread, and the loop stands aside for them.
    After `PATIENCE_SECONDS` it goes on regardless, and other threads take what is left.
    """

    def __init__(self, name: str, threads: int, batched: bool = False) -> None:
        # This starts no thread until it is used, so a server may fork after making the app.
        self._executor = ThreadPoolExecutor(threads, f"alsoliked-{name}")
        self._batched = batched
        self._batches: dict[Loop, Batch] = {}

    def run(self, work: Callable[[], Result]) -> Awaitable[Result]:
        loop = asyncio.get_running_loop()
        if not self._batched:
            return loop.run_in_executor(self._executor, work)
        if loop not in self._batches:
            self._batches[loop] = deque()
            loop.call_soon(self._hand_over, loop)
        self._batches[loop].append((work, future := loop.create_future()))
        return future

    def _hand_over(self, loop: Loop) -> None:
        batch = self._batches.pop(loop)
        try:
            self._executor.submit(_work_through, batch, loop).result(PATIENCE_SECONDS)
        except TimeoutError:
            for _ in range(len(batch)):
                self._executor.submit(_work_through, batch, loop)


def _work_through(batch: Batch, loop: Loop) -> None:
    while True:
        try:
            work, future = batch.popleft()
        except IndexError:
            return
        try:
            loop.call_soon_threadsafe(_settle, future, future.set_result, work())
        except Exception as error:
            loop.call_soon_threadsafe(_settle, future, future.set_exception, error)


def _settle(future: "asyncio.Future[Any]", setter: Callable[[Any], None], outcome: object) -> None:
    if not future.cancelled():
        setter(outcome)
