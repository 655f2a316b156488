from abc import ABC, abstractmethod
from collections.abc import Callable
from typing import TYPE_CHECKING, Any, TypeVar

from alsoliked.django.conf import Conf
from alsoliked.django.outbox import Outbox
from alsoliked.django.writes import Write

if TYPE_CHECKING:
    from alsoliked.live.store import Store

Result = TypeVar("Result")
Work = Callable[["Store"], Result]


class Backend(ABC):
    def __init__(self, conf: Conf) -> None:
        self.conf = conf
        self.outbox = Outbox(conf, self._apply, self._ping)
        self._store: Store | None = None

    @abstractmethod
    def use(self, work: Work[Result]) -> Result:
        """Run `work` on the store now."""

    @abstractmethod
    def write(self, write: Write, using: str | None = None) -> bool | None:
        """Make a write that stands or falls with the transaction on `using`.

        Returns whether it changed anything, or None if it was queued.
        """

    @abstractmethod
    def set_up(self) -> None:
        """Make or upgrade the tables, and save the options in them."""

    @abstractmethod
    def flush(self) -> None:
        """Follow the project's database, which has been emptied."""

    def erase(self, users: list[str], items: list[str], using: str | None = None) -> None:
        """Take people and objects out of the store."""
        from alsoliked.live.events.checking import LONGEST_ID

        for method, name, keys in (("delete_items", "items", items), ("forget", "users", users)):
            if storable := [key for key in keys if len(key) <= LONGEST_ID]:
                self.write(Write(method, {name: storable}), using)

    def get_store(self) -> "Store":
        return self.use(lambda store: store)

    def close(self) -> None:
        self.outbox.close()
        if self._store is not None:
            self._store.close()

    def _apply(self, write: Write) -> bool:
        return self.use(write.apply)

    def _ping(self) -> object:
        """Raise if the store cannot be reached."""
        return self.use(lambda store: store.settings)

    def _connect(self, target: Any, **how: Any) -> "Store":
        from alsoliked.live.store import connect

        conf = self.conf
        if threads := (conf.options or {}).get("threads"):
            how["threads"] = threads
        return connect(target, namespace=conf.namespace, auto_refresh=conf.auto_refresh, **how)
