from typing import Any

from django.db import migrations, models


class CreateModelEverywhere(migrations.CreateModel):
    """A write is queued in the database whose transaction it is part of, whatever routers say."""

    def allow_migrate_model(self, connection_alias: Any, model: Any) -> bool:
        return True


class Migration(migrations.Migration):
    dependencies = (("alsoliked", "0001_store"),)
    operations = (
        CreateModelEverywhere(
            name="QueuedWrite",
            fields=[
                ("id", models.BigAutoField(primary_key=True, serialize=False)),
                ("write", models.TextField()),
            ],
            options={"db_table": "alsoliked_outbox", "default_permissions": ()},
        ),
    )
