"""A store in the project's own database, reached through Django's connection."""

from typing import TYPE_CHECKING, Any

from django.db import connections, transaction

from alsoliked.django import compat, sqlite, testing
from alsoliked.django.backends.base import Backend, Result, Work
from alsoliked.django.conf import Conf, SettingsError
from alsoliked.django.options import apply_options
from alsoliked.django.writes import Write
from alsoliked.live.errors import LockTimeoutError, StoreError, StoreMissingError

if TYPE_CHECKING:
    from alsoliked.live.store import Store

# On PostgreSQL these lock the store's one state row until their transaction ends. A second one
# that waited for it, holding a row that the first goes on to need, would deadlock.
EXCLUSIVE = ("merge", "forget", "delete_items")
# Both are below the second after which PostgreSQL looks for a deadlock.
WAIT_IN_A_TRANSACTION, WAIT_AFTER_THE_COMMIT = "20ms", "500ms"
_SET_TIMEOUT = "SELECT set_config('lock_timeout', %s, true)"


class DatabaseBackend(Backend):
    def __init__(self, conf: Conf) -> None:
        super().__init__(conf)
        check_database(conf)
        self._is_configured = self._had_to_configure = False

    def use(self, work: Work[Result]) -> Result:
        if self._store is None:
            timeout = sqlite.timeout(self.conf.database)
            self._store = self._connect(self._driver, create=False, timeout=timeout)
        try:
            if not self._is_configured:
                self._configure(self._store)
            return work(self._store)
        except StoreMissingError as error:
            raise StoreMissingError(f"{error} Run `manage.py migrate`.") from None
        except StoreError:
            compat.distrust(self._connection)
            raise

    def write(self, write: Write, using: str | None = None) -> bool | None:
        alias, connection = using or self.conf.database, self._connection
        if transaction.get_autocommit(alias):
            return self._apply(write)
        if alias == self.conf.database:
            if not (write.method in EXCLUSIVE and connection.vendor == "postgresql"):
                return self._apply(write)
            # What follows a queued write is queued too, or a merge could undo a later forget.
            if (has_changed := self._attempt(write, WAIT_IN_A_TRANSACTION, False)) is not None:
                return has_changed
        self.outbox.add(write, alias)
        return None

    def _apply(self, write: Write) -> bool:
        connection = self._connection
        if write.method in EXCLUSIVE and connection.vendor == "postgresql":
            while (has_changed := self._attempt(write, WAIT_AFTER_THE_COMMIT, True)) is None:
                pass
            return has_changed
        has_changed = self.use(write.apply)
        if write.method == "forget" and compat.in_atomic_block(connection):
            sqlite.scrub_on_commit(connection.alias)
        return has_changed

    def _attempt(self, write: Write, wait: str, may_overtake: bool) -> bool | None:
        """None if it did not get its locks in time. Then it has changed nothing and holds none."""
        store, driver = self.get_store(), self._driver()
        try:
            with compat.as_django_errors(self._connection):
                # This also opens Django's transaction, so that the block below cannot commit it.
                usual, has_queue = driver.execute(
                    "SELECT current_setting('lock_timeout'), EXISTS (TABLE alsoliked_outbox)"
                ).fetchone()
                if has_queue and not may_overtake:
                    return None
                with driver.transaction():
                    driver.execute(_SET_TIMEOUT, [wait])
                    has_changed = write.apply(store)
                    driver.execute(_SET_TIMEOUT, [usual])
        except LockTimeoutError:
            return None
        except StoreError:
            compat.distrust(self._connection)
            raise
        return has_changed

    @property
    def _connection(self) -> Any:
        return connections[self.conf.database]

    def _driver(self) -> Any:
        connection = self._connection
        if compat.in_test_environment():
            testing.require_test_database(connection)
        return compat.driver_connection(connection)

    def _configure(self, store: "Store") -> None:
        self._had_to_configure |= apply_options(store, self.conf)
        may_roll_back = compat.in_atomic_block(self._connection)
        self._is_configured = not (self._had_to_configure and may_roll_back)

    def set_up(self) -> None:
        from alsoliked.live import schema

        schema.migrate(self._driver(), self.conf.namespace)
        self._is_configured = False
        self.get_store()
        self._had_to_configure = False

    def drop(self) -> None:
        from alsoliked.live import schema

        schema.drop(self._driver(), self.conf.namespace)

    def flush(self) -> None:
        with transaction.atomic(self.conf.database):
            self.drop()
            self.set_up()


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
