"""Leaving nothing of a forgotten person in the files of a project's SQLite database."""

from contextlib import suppress

from django.db import connections, transaction

from alsoliked.django import compat

DEFAULT_TIMEOUT = 5.0


def timeout(alias: str) -> float:
    """What Django's own queries wait for a lock."""
    return float(connections[alias].settings_dict["OPTIONS"].get("timeout", DEFAULT_TIMEOUT))


def overwrite_deleted_rows(alias: str) -> None:
    if (connection := connections[alias]).vendor == "sqlite":
        compat.driver_connection(connection).execute("PRAGMA secure_delete = ON").close()


def scrub_on_commit(alias: str) -> None:
    """Empty the write-ahead log, which holds old versions of pages."""

    def scrub() -> None:
        from alsoliked.live.store import connect

        driver = compat.driver_connection(connections[alias])
        with connect(lambda: driver, create=False, timeout=timeout(alias)) as store:
            store.scrub()

    if connections[alias].vendor == "sqlite":
        # Under manual transaction management there is no telling when the commit comes.
        with suppress(transaction.TransactionManagementError):
            transaction.on_commit(scrub, alias, robust=True)
