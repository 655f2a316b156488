"""One process's recommender, its threads, and whether it is ready."""

import os
import threading
import time
from collections.abc import Awaitable, Callable
from contextlib import nullcontext
from dataclasses import dataclass
from pathlib import Path
from typing import TypeVar, cast

import msgspec

import alsoliked
from alsoliked.live.errors import StoreError
from alsoliked.live.store import Store
from alsoliked.notices import log
from alsoliked.ranking.recommender import Recommender
from alsoliked.server import replies
from alsoliked.server.pools import Pool, PoolName
from alsoliked.server.warming import warm

Result = TypeVar("Result")

SECONDS_BETWEEN_TRIES = 1
SECONDS_BETWEEN_COMPLAINTS = 10


@dataclass(frozen=True)
class Workers:
    """The workers of one service. Each leaves a file in `folder` once it is warm."""

    folder: Path
    count: int

    def report_warm(self) -> None:
        (self.folder / f"{os.getpid()}.warm").touch()

    def is_warm(self) -> bool:
        return len(list(self.folder.glob("*.warm"))) >= self.count


class Service:
    """`built` is when a model that is not a store was fitted; by default now."""

    def __init__(
        self, recommender: Recommender, workers: Workers | None = None, built: float | None = None
    ) -> None:
        self.recommender = recommender
        self._workers, self._built = workers, built or time.time()
        self._started = self._warm = self._ready = False
        self._stopping, self._next_complaint = threading.Event(), 0.0
        is_local = not isinstance(recommender, Store) or _is_sqlite(recommender)
        together = recommender.answering_together if isinstance(recommender, Store) else nullcontext
        self._pools = {
            "read": Pool("read", 8, together if is_local else None),
            # SQLite has one writer at a time, and a queue here is fairer than its own waiting.
            "write": Pool("write", 1 if is_local else 4),
            **{name: Pool(name, 1) for name in ("rebuild", "forget", "report", "health")},
        }

    def start(self) -> None:
        """Called at start-up and again by requests, since a mounted app may get no start-up."""
        if not self._started:
            self._started = True
            threading.Thread(target=self._warm_up, name="alsoliked-warm", daemon=True).start()

    def stop(self) -> None:
        """Uvicorn ends by raising its signal again, so nothing that waits for the exit is run."""
        self._stopping.set()
        if isinstance(self.recommender, Store):
            try:
                self.recommender.flush()
            except StoreError as error:
                self.complain(error)

    def run(self, pool: PoolName, work: Callable[[], Result]) -> Awaitable[Result]:
        self.start()
        return self._pools[pool].run(work)

    def swap(self, recommender: Recommender, built: float) -> None:
        """Answer from another model, once it is warm. Requests in flight keep the old one."""
        warm(recommender)
        self.recommender, self._built = recommender, built

    def is_warm(self) -> bool:
        """Whether this worker and every other one is."""
        self.start()
        self._ready = self._ready or (
            self._warm and (self._workers is None or self._workers.is_warm())
        )
        return self._ready

    def complain(self, error: Exception) -> None:
        """An outage fails every request, and one line now and then says as much."""
        if (now := time.monotonic()) >= self._next_complaint:
            self._next_complaint = now + SECONDS_BETWEEN_COMPLAINTS
            log.error("%s", error, exc_info=None if isinstance(error, StoreError) else error)

    def status(self) -> replies.Status:
        snapshot = self.recommender.snapshot()
        data = snapshot.data
        status = {
            "version": alsoliked.__version__,
            "model": snapshot.engine.model.name,
            "users": len(data.users),
            "items": len(data.items),
            "ratings": data.preferences.summary.highest_rating is not None,
            "baskets": data.baskets is not None,
            "times": data.preferences.is_dated,
            "order": data.preferences.has_order,
            "types": list(filter(None, data.preferences.summary.types)),
            "store": isinstance(self.recommender, Store),
            "table_age": max(0.0, time.time() - self._built),
        }
        if isinstance(store := self.recommender, Store):
            status |= {**msgspec.structs.asdict(store.status()), "event_types": store.event_types}
        return cast(replies.Status, status)

    def status_if_ready(self) -> replies.Status | None:
        try:
            return self.status() if self.is_warm() else None
        except StoreError as error:
            self.complain(error)
            return None

    def _warm_up(self) -> None:
        while not self._warm:
            try:
                warm(self.recommender)
                self._warm = True
            except Exception as error:
                self.complain(error)
                if self._stopping.wait(SECONDS_BETWEEN_TRIES):
                    return
        if self._workers is not None:
            self._workers.report_warm()


def _is_sqlite(store: Store) -> bool:
    """There, no reader waits for a writer or for a network."""
    address = store.address
    return address is not None and address.kind == "sqlite"
