"""Django's `flush`, which `TransactionTestCase` also runs, knows only the tables of models."""

from typing import Any

from django.core.management.commands import flush
from django.db.models.signals import post_migrate

from alsoliked.django.backends import SeparateBackend, get_backend
from alsoliked.django.conf import conf


class Command(flush.Command):
    def handle(self, **options: Any) -> None:
        is_confirmed = not options["interactive"]

        # The only sign of a "yes" at the prompt.
        def confirm(**_: Any) -> None:
            nonlocal is_confirmed
            is_confirmed = True

        post_migrate.connect(confirm)
        try:
            super().handle(**options)
        finally:
            post_migrate.disconnect(confirm)
        if is_confirmed and options["database"] == conf().database:
            get_backend().flush()
            if isinstance(get_backend(), SeparateBackend) and options["verbosity"]:
                self.stderr.write(
                    'The store at ALSOLIKED["URL"] was not emptied, so a new user or object '
                    "would inherit the likes of an old one with the same key. "
                    "Run `manage.py alsoliked_refresh --sweep` before you add any."
                )
