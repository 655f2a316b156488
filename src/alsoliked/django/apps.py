from django.apps import AppConfig
from django.core import checks
from django.db.models.signals import post_migrate

from alsoliked.django import receivers, testing
from alsoliked.django.checks import check_settings


class AlsolikedConfig(AppConfig):
    name = "alsoliked.django"
    label = "alsoliked"

    def ready(self) -> None:
        testing.note_real_databases()
        checks.register(check_settings, "alsoliked")
        post_migrate.connect(receivers.migrated, sender=self)
        receivers.connect()
