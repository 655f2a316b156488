"""A write as data, so that it can wait in the outbox, and the signal that follows it."""

import logging
import secrets
import time
from collections.abc import Callable
from functools import partial
from typing import TYPE_CHECKING, Any

import msgspec
from django.apps import apps
from django.db import router
from django.db.models import Model
from django.dispatch import Signal

from alsoliked.django import signals
from alsoliked.django.conf import conf
from alsoliked.django.querysets import Candidates
from alsoliked.django.registry import Registration

if TYPE_CHECKING:
    from alsoliked.live.store import Store

logger = logging.getLogger("alsoliked.django")

_SIGNALS = {
    "like": (signals.liked, signals.unliked),
    "dislike": (signals.disliked, signals.undisliked),
    "hide": (signals.hidden, signals.unhidden),
    "bookmark": (signals.bookmarked, signals.unbookmarked),
    "rating": (signals.rated, signals.unrated),
}


class Write(msgspec.Struct, frozen=True):
    """A call of one of the store's methods. Its JSON is stored, so its fields must stay."""

    method: str
    arguments: dict[str, Any]
    sender: str | None = None
    """The label of the object's model, if a signal follows."""
    time: float = msgspec.field(default_factory=time.time)
    dates: tuple[str, ...] = ()
    """Which of the argument `fields` are dates, since JSON leaves them as text."""

    @classmethod
    def with_fields(cls, method: str, **arguments: Any) -> "Write":
        from alsoliked.data.fields import date_names

        return cls(method, arguments, dates=date_names(arguments.get("fields", {})))

    def repeatable(self) -> "Write":
        """Such that an event whose fate is unknown counts once if it is sent again."""
        from alsoliked.live.events.identity import is_ordered

        if self.method != "record":
            return self
        given = self.arguments
        # An order line is known by its order. Ids would make two of one that was recorded twice.
        is_line = given["basket"] and is_ordered(given["type"]) and (given["value"] or 0) >= 0
        return (self if given["id"] or is_line else self._with(id=secrets.token_hex(16))).dated()

    def dated(self) -> "Write":
        """With the time at which it was made, however late it reaches the store."""
        if self.method in ("mark", "record") and self.arguments.get("time") is None:
            return self._with(time=self.time)
        return self

    def _with(self, **arguments: Any) -> "Write":
        return msgspec.structs.replace(self, arguments=self.arguments | arguments)

    def apply(self, store: "Store") -> bool:
        """Returns whether it changed anything."""
        if self.method == "mark" and "time" in self.arguments and self._already_stands(store):
            return False
        if self.dates:
            from alsoliked.data.fields import restore_dates

            restore_dates(self.arguments["fields"], self.dates)
        return bool(getattr(store, self.method)(**self.arguments))

    def _already_stands(self, store: "Store") -> bool:
        """The store would take a mark with a time for a new one."""
        from alsoliked.live.events.identity import CLEARS

        has = partial(store.has_mark, self.arguments["user"], self.arguments["item"])
        return has(mark := self.arguments["mark"]) and not any(map(has, CLEARS[mark]))

    def check(self, get_store: Callable[[], "Store"]) -> None:
        """Raise now what `apply` would."""
        from alsoliked.live.events.checking import Event

        if self.method == "record":
            get_store().check(Event(**self.arguments))

    def send_signal(self, instance: Model, user: Model | None) -> None:
        signal, details = self._signal()
        signal.send(instance.__class__, instance=instance, user=user, **details)

    def send_signal_later(self) -> None:
        """From whichever process delivered it. None is sent if the object or user has gone."""
        try:
            if self.sender is None:
                return
            model, users, key = apps.get_model(self.sender), conf().users, self.arguments["user"]
            if self._signal()[0].has_listeners(model):
                instance = _load(model, conf().registry.of(model), self.arguments["item"])
                is_guest = not key.startswith(users.prefix)
                user = None if is_guest else _load(users.model, users, key)
                if instance is not None and (is_guest or user is not None):
                    self.send_signal(instance, user)
        except Exception:
            logger.exception("A receiver failed after a queued %s.", self.method)

    def _signal(self) -> tuple[Signal, dict[str, Any]]:
        is_undo, value = self.method == "remove", self.arguments.get("value")
        type = self.arguments.get("mark") or self.arguments["type"]
        if type in _SIGNALS:
            is_rated = type == "rating" and not is_undo
            return _SIGNALS[type][is_undo], {"rating": value} if is_rated else {}
        if is_undo:
            return signals.unrecorded, {"type": type}
        return signals.recorded, {"type": type, "value": value}


def _load(model: type[Model], registration: Registration, key: str) -> Model | None:
    every_object = model._base_manager.using(router.db_for_write(model))
    return Candidates(every_object, registration).load([key]).get(key)
