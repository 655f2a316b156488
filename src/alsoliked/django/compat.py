"""What the app needs of Django and Django does not document; see also `fetching`.

Each function falls back on a documented way or a safe answer if a later Django drops the name.
"""

import sys
from contextlib import AbstractContextManager, nullcontext
from typing import Any

from django.conf import settings
from django.core import mail
from django.db.models import QuerySet
from django.db.models.query import ModelIterable


def in_test_environment() -> bool:
    """Whether `setup_test_environment` has run, as under `manage.py test` and pytest-django."""
    if (utils := sys.modules.get("django.test.utils")) is None:
        return False
    if (state := getattr(utils, "_TestState", None)) is not None:
        return hasattr(state, "saved_data")
    # Second best, since a live site could have both.
    return hasattr(mail, "outbox") and "testserver" in settings.ALLOWED_HOSTS


def in_atomic_block(connection: Any) -> bool:
    """Unlike `get_autocommit`, this opens no connection."""
    known = getattr(connection, "in_atomic_block", None)
    return bool(not connection.get_autocommit() if known is None else known)


def atomic_blocks(connection: Any) -> list[Any]:
    """Outermost first. Without them, a bulk delete is one write for each object."""
    return getattr(connection, "atomic_blocks", [])


def in_test_case(connection: Any) -> bool:
    return any(getattr(block, "_from_testcase", False) for block in atomic_blocks(connection))


def awaits_commit(connection: Any, callback: object) -> bool:
    """Whether no rollback has dropped an `on_commit` callback. Only the test backend asks."""
    try:
        return any(callback in entry for entry in connection.run_on_commit)
    except (AttributeError, TypeError):
        return in_atomic_block(connection)


def driver_connection(connection: Any) -> Any:
    """The sqlite3 or psycopg connection, after the checks that come before an ORM query."""
    try:
        connection.validate_thread_sharing()
        connection.validate_no_broken_transaction()
        connection.close_if_health_check_failed()
        connection.ensure_connection()
    except AttributeError:
        connection.cursor().close()
    return connection.connection


def distrust(connection: Any) -> None:
    """As after an ORM error: a persistent connection is tested before the next request."""
    connection.errors_occurred = True


def as_django_errors(connection: Any) -> AbstractContextManager[Any]:
    return getattr(connection, "wrap_database_errors", nullcontext())


def is_filtered(queryset: "QuerySet[Any]") -> bool:
    return bool(getattr(queryset.query, "where", True))


def can_be_filtered(queryset: "QuerySet[Any]") -> bool:
    """If this cannot tell, Django's own error follows."""
    obstacles = "is_sliced", "combinator", "distinct_fields"
    return not any(getattr(queryset.query, name, False) for name in obstacles)


def yields_instances(queryset: "QuerySet[Any]") -> bool:
    return issubclass(getattr(queryset, "_iterable_class", ModelIterable), ModelIterable)
