"""Where the store lives, and when a write reaches it."""

import functools
from abc import ABC, abstractmethod
from collections.abc import Callable
from typing import TYPE_CHECKING, Any, TypeVar

from django.db import connections, transaction
from django.db.backends.base.base import BaseDatabaseWrapper

from alsoliked.django import locks, testing
from alsoliked.django.conf import Conf, SettingsError, conf
from alsoliked.django.options import apply_options
from alsoliked.live.errors import StoreError

if TYPE_CHECKING:
    from alsoliked.live.store import Store

Result = TypeVar("Result")
Work = Callable[["Store"], Result]
Announce = Callable[[Result], object]

SQLITE_TIMEOUT = 5.0
"""What Django's own queries wait for a lock, unless DATABASES says otherwise."""


class Storage(ABC):
    def __init__(self, conf: Conf) -> None:
        self.conf = conf
        self._store: Store | None = None

    @abstractmethod
    def use(self, work: Work[Result]) -> Result:
        """Run `work` on the store now."""

    @abstractmethod
    def set_up(self) -> None:
        """Make or upgrade the tables, and save the options in them."""

    @abstractmethod
    def flush(self) -> None:
        """Follow the project's database, which has been emptied."""

    def hand_out(self) -> "Store":
        return self.use(lambda store: store)

    def defers(self, using: str | None = None) -> bool:
        """Whether a write must wait for the transaction on `using` to commit."""
        return connections[using or self.conf.database].in_atomic_block

    def write(
        self, work: Work[Result], then: Announce[Result] | None = None, using: str | None = None
    ) -> Result | None:
        """Run `work` only if the transaction on `using` commits. Returns None if it must wait."""

        def run() -> Result:
            result = self.use(work)
            if then is not None:
                then(result)
            return result

        if not self.defers(using):
            return run()
        # The commit cannot be taken back, so a failure is logged and stops no other callback.
        transaction.on_commit(run, using or self.conf.database, robust=True)
        return None

    def erase(self, work: Work[object], using: str | None = None) -> None:
        """`write`, for what removes people or items and so locks what the whole store shares."""
        self.write(work, using=using)

    def close(self) -> None:
        if self._store is not None:
            self._store.close()

    def _connect(self, target: Any, **how: Any) -> "Store":
        from alsoliked.live.store import connect

        conf = self.conf
        if threads := (conf.options or {}).get("threads"):
            how["threads"] = threads
        return connect(target, namespace=conf.namespace, auto_refresh=conf.auto_refresh, **how)


class InProject(Storage):
    """Tables in the project's database, reached through Django's connection."""

    def __init__(self, conf: Conf) -> None:
        super().__init__(conf)
        check_database(conf)
        self._is_configured = self._had_to_configure = False

    def use(self, work: Work[Result]) -> Result:
        if self._store is None:
            given = connections[self.conf.database].settings_dict["OPTIONS"]
            timeout = given.get("timeout", SQLITE_TIMEOUT)
            self._store = self._connect(self._lend, create=False, timeout=timeout)
        try:
            if not self._is_configured:
                self._configure(self._store)
            return work(self._store)
        except StoreError as error:
            # As for Django's own queries: test a kept connection before the next request uses it.
            connections[self.conf.database].errors_occurred = True
            if "missing or not whole" in str(error):
                raise StoreError(f"{error} Run `manage.py migrate`.") from None
            raise

    def _configure(self, store: "Store") -> None:
        self._had_to_configure |= apply_options(store, self.conf)
        may_roll_back = connections[self.conf.database].in_atomic_block
        self._is_configured = not (self._had_to_configure and may_roll_back)

    def _lend(self) -> Any:
        connection = connections[self.conf.database]
        if testing.in_test_environment():
            testing.require_test_database(connection)
        return _raw(connection)

    def defers(self, using: str | None = None) -> bool:
        return using not in (None, self.conf.database) and super().defers(using)

    def erase(self, work: Work[object], using: str | None = None) -> None:
        """On PostgreSQL, work that would wait for another transaction waits for our commit."""
        connection = connections[self.conf.database]

        def attempt(patience: str) -> bool:
            self._lend()
            return self.use(lambda store: locks.attempt(connection, lambda: work(store), patience))

        def insist() -> None:
            while not attempt(locks.AFTER_THE_COMMIT):
                pass

        def now_or_on_commit(store: "Store") -> None:
            if connection.vendor != "postgresql" or not _commits_by_itself(connection):
                work(store)
                return
            # What follows deferred work waits too, or a merge could undo a later delete.
            waiting = (getattr(hook, "__code__", None) for _, hook, _ in connection.run_on_commit)
            if insist.__code__ in waiting or not attempt(locks.IN_A_TRANSACTION):
                transaction.on_commit(insist, connection.alias, robust=connection.in_atomic_block)

        self.write(now_or_on_commit, using=using)

    def set_up(self) -> None:
        from alsoliked.live import schema

        schema.migrate(self._lend(), self.conf.namespace)
        self._is_configured = False
        self.use(lambda store: None)
        self._had_to_configure = False

    def drop(self) -> None:
        from alsoliked.live import schema

        schema.drop(self._lend(), self.conf.namespace)

    def flush(self) -> None:
        with transaction.atomic(self.conf.database):
            self.drop()
            self.set_up()


class Separate(Storage):
    """A store of its own, at the URL."""

    def use(self, work: Work[Result]) -> Result:
        return work(self._store or self._open(create=False))

    def _open(self, create: bool) -> "Store":
        try:
            store = self._connect(self.conf.url, create=create)
        except StoreError as error:
            if create or not str(error).startswith("There is no"):
                raise
            raise StoreError(
                'There is no store at ALSOLIKED["URL"]. Check it, or run `manage.py migrate`.'
            ) from error
        # It may have other owners, whose settings stand unless this project has its own.
        if self.conf.options is not None:
            apply_options(store, self.conf)
        self._store = store
        return store

    def set_up(self) -> None:
        if self._store is None:
            self._open(create=True)

    def flush(self) -> None:
        """It is not part of the database that was flushed, and may have other owners."""


def _raw(connection: BaseDatabaseWrapper) -> Any:
    """What Django checks before a query of its own, and then the driver's connection."""
    connection.validate_thread_sharing()
    connection.validate_no_broken_transaction()
    connection.close_if_health_check_failed()
    connection.ensure_connection()
    return connection.connection


def _commits_by_itself(connection: BaseDatabaseWrapper) -> bool:
    """Under `set_autocommit(False)` a commit runs no callbacks."""
    return connection.commit_on_exit if connection.in_atomic_block else connection.get_autocommit()


def check_database(conf: Conf) -> None:
    if conf.url is not None:
        return
    connection = connections[conf.database]
    driver = getattr(getattr(connection, "Database", None), "__name__", "")
    if connection.vendor == "sqlite" or (connection.vendor, driver) == ("postgresql", "psycopg"):
        return
    raise SettingsError(
        f'The store cannot live in the database "{conf.database}" '
        f"({driver or connection.display_name}): it needs SQLite, or PostgreSQL with psycopg 3. "
        'Set ALSOLIKED["URL"] to a file name or a postgresql:// URL for a separate store.',
        "E003",
    )


def storage() -> Storage:
    current = conf()
    return _storage(current.url is not None and testing.is_testing(current.database))


_opened: list[Storage] = []


@functools.cache
def _storage(is_rehearsal: bool) -> Storage:
    from alsoliked.django.rehearsal import Rehearsal

    current = conf()
    if is_rehearsal:
        return Rehearsal.under(current)
    _opened.append(made := (InProject if current.url is None else Separate)(current))
    return made


def reset() -> None:
    """Start again from the settings as they now are."""
    conf.cache_clear()
    _storage.cache_clear()
    while _opened:
        _opened.pop().close()


def get_store() -> "Store":
    """The plain store, whose ids are like `user:7`, `guest:TOKEN` and `library.book:7`."""
    return storage().hand_out()
