"""Writing on PostgreSQL without waiting for a lock while the project's transaction holds others.

A delete or a merge locks the store's one state row until its transaction ends. A second one that
waited for it, holding a row that the first goes on to need, would deadlock.
"""

from collections.abc import Callable
from typing import Any

from django.db.backends.base.base import BaseDatabaseWrapper

from alsoliked.live.errors import StoreUnavailableError

# Both are below the second after which PostgreSQL looks for a deadlock.
IN_A_TRANSACTION, AFTER_THE_COMMIT = "20ms", "500ms"
_LOCK_NOT_AVAILABLE = "55P03"
_SET_TIMEOUT = "SELECT set_config('lock_timeout', %s, true)"


def attempt(connection: BaseDatabaseWrapper, work: Callable[[], object], patience: str) -> bool:
    """Whether `work` got its locks in time. If not, it has changed nothing and holds none."""
    driver: Any = connection.connection
    try:
        with connection.wrap_database_errors:
            # This also opens Django's transaction, so that the block below cannot commit it.
            (usual,) = driver.execute("SHOW lock_timeout").fetchone()
            with driver.transaction():
                driver.execute(_SET_TIMEOUT, [patience])
                work()
                driver.execute(_SET_TIMEOUT, [usual])
    except StoreUnavailableError as error:
        if getattr(error.__context__, "sqlstate", None) == _LOCK_NOT_AVAILABLE:
            return False
        raise
    return True
