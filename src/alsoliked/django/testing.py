"""Keeping a project's tests away from its real store."""

import os
import sys
from typing import Any

from django.conf import settings
from django.db import connections
from django.db.backends.base.base import BaseDatabaseWrapper

from alsoliked.django.compat import in_test_environment
from alsoliked.errors import AlsolikedError

_real_names: dict[str, Any] = {}


def note_real_databases() -> None:
    """Called at start-up, before a test runner puts its own names in their place."""
    for alias, database in settings.DATABASES.items():
        _real_names.setdefault(alias, database.get("NAME", ""))


def is_testing(alias: str) -> bool:
    """Also under plain pytest, and wherever a test database is in use, as under `testserver`."""
    if in_test_environment() or ("pytest" in sys.modules and "PYTEST_VERSION" in os.environ):
        return True
    database = connections[alias].settings_dict
    name = database["NAME"]
    if name == _real_names.get(alias):
        return False
    return name == database["TEST"]["NAME"] or str(name).startswith(("test_", "file:memorydb_"))


def require_test_database(connection: BaseDatabaseWrapper) -> None:
    """A runner makes no test database if no test asks for one, and then the real one is open."""
    name, test_name = connection.settings_dict["NAME"], connection.settings_dict["TEST"]["NAME"]
    is_real = name == _real_names.get(connection.alias) and name not in (test_name, ":memory:")
    if is_real:
        raise AlsolikedError(
            f'A test reached the store in the real database "{connection.alias}". Base the test '
            "on django.test.TestCase, or mark it django_db, so that it gets a test database."
        )
    # This is the call that SimpleTestCase and `databases` forbid.
    connection.cursor().close()
