"""A store of its own, at ALSOLIKED["URL"], which the project's transactions do not cover."""

from contextlib import suppress
from typing import TYPE_CHECKING

from django.db import transaction

from alsoliked.django import sqlite
from alsoliked.django.backends.base import Backend, Result, Work
from alsoliked.django.options import apply_options
from alsoliked.django.writes import Write
from alsoliked.live.errors import StoreError, StoreMissingError

if TYPE_CHECKING:
    from alsoliked.live.store import Store


class SeparateBackend(Backend):
    def use(self, work: Work[Result]) -> Result:
        self.outbox.catch_up()
        return work(self._open())

    def write(self, write: Write, using: str | None = None) -> bool | None:
        write, alias = write.repeatable(), using or self.conf.database
        if not self.outbox.is_stalled:
            with suppress(StoreError), self.outbox.noting_failure():
                if not transaction.get_autocommit(alias):
                    # After the commit it would be too late to refuse.
                    write.check(self._open)
                elif self.outbox.deliver():
                    return self._apply(write)
        self.outbox.add(write, alias)
        return None

    def _apply(self, write: Write) -> bool:
        has_changed = write.apply(self._open())
        if write.method == "forget":
            # Their earlier writes went through the outbox.
            sqlite.scrub_on_commit(self.conf.database)
        return has_changed

    def _ping(self) -> object:
        return self._open().settings

    def _open(self, create: bool = False) -> "Store":
        if self._store is not None:
            return self._store
        try:
            store = self._connect(self.conf.url, create=create)
        except StoreMissingError as error:
            if create:
                raise
            raise StoreMissingError(
                'There is no store at ALSOLIKED["URL"]. Check it, or run `manage.py migrate`.'
            ) from error
        # It may have other owners, whose settings stand unless this project has its own.
        if self.conf.options is not None:
            apply_options(store, self.conf)
        self._store = store
        return store

    def set_up(self) -> None:
        self._open(create=True)

    def flush(self) -> None:
        """It is not part of the database that was flushed, and may have other owners."""
