"""The store's tables. The store has its own formats, and `migrate` also upgrades those."""

from typing import Any

from django.db import migrations

from alsoliked.django.backends import DatabaseBackend, get_backend


def _backend_in(schema_editor: Any) -> DatabaseBackend | None:
    backend = get_backend()
    is_here = backend.conf.database == schema_editor.connection.alias
    return backend if is_here and isinstance(backend, DatabaseBackend) else None


def make_tables(apps: Any, schema_editor: Any) -> None:
    if backend := _backend_in(schema_editor):
        backend.set_up()


def drop_tables(apps: Any, schema_editor: Any) -> None:
    if backend := _backend_in(schema_editor):
        backend.drop()


class Migration(migrations.Migration):
    initial = True
    operations = (migrations.RunPython(make_tables, drop_tables),)
