"""One process's recommender, its threads, and whether it is ready."""

import asyncio
import os
import threading
import time
from collections.abc import Callable
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import alsoliked
from alsoliked.notices import log
from alsoliked.ranking.recommender import Recommender
from alsoliked.server import replies
from alsoliked.server.operations import Lane
from alsoliked.server.warming import warm

THREADS: dict[Lane, int] = {"read": 4, "write": 2, "rebuild": 1}
SECONDS_BETWEEN_TRIES = 1


@dataclass(frozen=True)
class Crew:
    """The workers of one service. Each leaves a file in `folder` once it is warm."""

    folder: Path
    size: int

    def report_warm(self) -> None:
        (self.folder / f"{os.getpid()}.warm").touch()

    def is_warm(self) -> bool:
        return len(list(self.folder.glob("*.warm"))) >= self.size


class Service:
    def __init__(self, recommender: Recommender, crew: Crew | None = None) -> None:
        self.recommender = recommender
        self.is_store = False
        self.answers_at_once = False
        """Whether a plain read is sure not to wait, and so can skip the trip to a thread."""
        self._crew, self._created = crew, time.time()
        self._started = self._warm = self._ready = False
        self._stopping = threading.Event()
        # These start no thread until they are used, so a server may fork after making the app.
        self._lanes = {
            lane: ThreadPoolExecutor(threads, f"alsoliked-{lane}")
            for lane, threads in THREADS.items()
        }

    def start(self) -> None:
        """Called at start-up and again by requests, since a mounted app may get no start-up."""
        if not self._started:
            self._started = True
            threading.Thread(target=self._warm_up, name="alsoliked-warm", daemon=True).start()

    def stop(self) -> None:
        self._stopping.set()
        for lane in self._lanes.values():
            lane.shutdown()

    def run(self, lane: Lane, work: Callable[..., Any], *arguments: Any) -> "asyncio.Future[Any]":
        self.start()
        return asyncio.get_running_loop().run_in_executor(self._lanes[lane], work, *arguments)

    def is_warm(self) -> bool:
        """Whether this worker and every other one is."""
        self._ready = self._ready or (self._warm and (self._crew is None or self._crew.is_warm()))
        return self._ready

    def status(self) -> replies.Status:
        snapshot = self.recommender._current()
        data = snapshot.data
        return {
            "version": alsoliked.__version__,
            "model": snapshot.engine.model.name,
            "users": len(data.users) if snapshot.nameable is None else int(snapshot.nameable.sum()),
            "items": len(data.items),
            "ratings": data.preferences.summary.highest_rating is not None,
            "baskets": data.baskets is not None,
            "store": self.is_store,
            "table_age": time.time() - self._created,
        }

    def readings(self) -> dict[str, float | None]:
        """The gauges of `/metrics`."""
        if not self.is_warm():
            return {"ready": 0}
        status = self.status()
        return {
            "ready": 1,
            "table_age_seconds": status["table_age"],
            "users": status["users"],
            "items": status["items"],
        }

    def _warm_up(self) -> None:
        while not self._warm:
            try:
                warm(self.recommender)
                self._warm = True
            except alsoliked.AlsolikedError as error:
                log.warning("Not ready yet. %s", error)
                if self._stopping.wait(SECONDS_BETWEEN_TRIES):
                    return
        self.answers_at_once = True
        if self._crew is not None:
            self._crew.report_warm()
