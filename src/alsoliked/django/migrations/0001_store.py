"""The store's tables. The store has its own formats, and `migrate` also upgrades those."""

from typing import Any

from django.db import migrations

from alsoliked.django.storage import InProject, storage


def _place(schema_editor: Any) -> InProject | None:
    place = storage()
    is_here = place.conf.database == schema_editor.connection.alias
    return place if is_here and isinstance(place, InProject) else None


def make_tables(apps: Any, schema_editor: Any) -> None:
    if place := _place(schema_editor):
        place.set_up()


def drop_tables(apps: Any, schema_editor: Any) -> None:
    if place := _place(schema_editor):
        place.drop()


class Migration(migrations.Migration):
    initial = True
    operations = (migrations.RunPython(make_tables, drop_tables),)
