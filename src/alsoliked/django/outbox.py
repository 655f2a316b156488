"""Writes that wait in the project's own database until the store has taken them.

A write is queued in the transaction that made it, so it is there exactly if that committed. Any
process delivers: oldest first, each in a transaction that deletes its row. The row's lock keeps
others from overtaking, and a crash repeats only that one write, which changes nothing.
"""

import logging
import math
import threading
import time
from collections.abc import Callable, Iterator
from contextlib import contextmanager, suppress
from typing import Any

import msgspec
from django.apps import apps
from django.db import connections, router, transaction

from alsoliked.django import compat, sqlite
from alsoliked.django.conf import Conf
from alsoliked.django.querysets import KEYS_PER_QUERY
from alsoliked.django.writes import Write
from alsoliked.errors import InputError

logger = logging.getLogger("alsoliked.django")

RETRY_SECONDS = 1.0
"""Between tries while the store is down, and between looks for what another process left."""
MOST_SECONDS_AT_ONCE = 1.0
"""How long a request may spend on a backlog. The rest is delivered in the background."""


class Outbox:
    def __init__(
        self, conf: Conf, apply: Callable[[Write], bool], ping: Callable[[], object]
    ) -> None:
        self._apply, self._ping = apply, ping
        watched = (router.db_for_write(one.model) for one in (conf.users, *conf.registry))
        self._aliases = {conf.database, *watched}
        self._next_look = self._stalled_until = 0.0
        self._is_failing = False
        self._timer: threading.Timer | None = None

    def add(self, write: Write, alias: str) -> None:
        if write.method in ("forget", "delete_items"):
            self._drop_what_it_erases(write, alias)
        _queue(alias).create(write=msgspec.json.encode(write.dated()).decode())
        if compat.in_atomic_block(connections[alias]):
            transaction.on_commit(self.deliver, alias)
        else:
            self._retry_later()

    def _drop_what_it_erases(self, erasure: Write, alias: str) -> None:
        """What a forgotten person did must not linger here while the store is down."""
        users, items = (set(erasure.arguments.get(name, ())) for name in ("users", "items"))
        erased = []
        # Backwards, so that a login is met before what its guest did.
        for pk, text in _queue(alias).order_by("-pk").values_list("pk", "write"):
            arguments = _decode(text).arguments
            if arguments.get("account") in users:
                users.add(arguments["guest"])
            elif arguments.get("user") in users or arguments.get("item") in items:
                erased.append(pk)
        for start in range(0, len(erased), KEYS_PER_QUERY):
            _delete(alias, erased[start : start + KEYS_PER_QUERY])
        if erased and users:
            sqlite.scrub_on_commit(alias)

    @property
    def is_stalled(self) -> bool:
        """Whether the store is being slow to fail, so that no request should wait to try it."""
        return time.monotonic() < self._stalled_until

    def catch_up(self) -> None:
        """`deliver`, unless the outbox was empty a moment ago."""
        if time.monotonic() >= self._next_look:
            self.deliver()

    def deliver(self) -> bool:
        """Returns whether none is left. It never raises: what fails is tried again."""
        if not self.is_stalled:
            with suppress(Exception), self.noting_failure():
                if self.drain(MOST_SECONDS_AT_ONCE):
                    return True
        self._retry_later()
        return False

    def drain(self, seconds: float = math.inf) -> bool:
        """Deliver for so long, or raise. Returns whether none is left."""
        # Inside a transaction, its own rows would be seen before they are committed.
        if any(map(_is_uncommitted, self._aliases)):
            return False
        deadline, changes = time.monotonic() + seconds, []
        try:
            if oldest := self._oldest():
                self._next_look = 0.0
                # So as to hold no lock of the project's while connecting.
                self._ping()
            while oldest and time.monotonic() < deadline:
                if self._hand_over(*oldest):
                    changes.append(oldest[0])
                oldest = self._oldest()
            if oldest is None:
                self._next_look = time.monotonic() + RETRY_SECONDS
            self._is_failing, self._stalled_until = False, 0.0
        finally:
            # Only now, since a receiver may itself write.
            for write in changes:
                write.send_signal_later()
        return oldest is None

    def _oldest(self) -> tuple[Write, str, int] | None:
        heads = [
            (_decode(text), alias, pk)
            for alias in self._aliases
            for pk, text in _queue(alias).order_by("pk").values_list("pk", "write")[:1]
        ]
        return min(heads, key=lambda head: head[0].time, default=None)

    def _hand_over(self, write: Write, alias: str, pk: int) -> bool:
        with transaction.atomic(alias):
            try:
                return _delete(alias, [pk]) and self._apply(write)
            except InputError as error:
                logger.error("The store refused a queued %s: %s", write.method, error)
                return False

    @contextmanager
    def noting_failure(self) -> Iterator[None]:
        """Logs an outage once, and keeps requests away for longer the longer a try took."""
        started = time.monotonic()
        try:
            yield
        except InputError:
            raise
        except Exception as error:
            if not self._is_failing:
                logger.warning("Writes are queued until the store can take them: %s", error)
            now = time.monotonic()
            self._is_failing, self._next_look = True, 0.0
            if now - started > RETRY_SECONDS:
                self._stalled_until = now + 2 * (now - started)
            raise

    def _retry_later(self, seconds: float = RETRY_SECONDS) -> None:
        # After a fork the parent's timer is not alive.
        if not (self._timer and self._timer.is_alive()):
            timer = threading.Timer(seconds, self._retry)
            timer.daemon, self._timer = True, timer
            timer.start()

    def _retry(self) -> None:
        self._timer = None
        try:
            with self.noting_failure():
                while not self.drain(MOST_SECONDS_AT_ONCE):
                    pass
        except Exception:
            self._retry_later()
        finally:
            connections.close_all()

    def close(self) -> None:
        if self._timer is not None:
            self._timer.cancel()


_decode = msgspec.json.Decoder(Write).decode


def _is_uncommitted(alias: str) -> bool:
    """In a `TestCase` nothing commits, and `captureOnCommitCallbacks` stands in for that."""
    return not (transaction.get_autocommit(alias) or compat.in_test_case(connections[alias]))


def _delete(alias: str, pks: list[int]) -> bool:
    sqlite.overwrite_deleted_rows(alias)
    return bool(_queue(alias).filter(pk__in=pks).delete()[0])


def _queue(alias: str) -> Any:
    """This module is imported before the models are loaded."""
    return apps.get_model("alsoliked.QueuedWrite")._default_manager.using(alias)
