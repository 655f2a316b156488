from typing import Any

from django.core.management.base import CommandParser
from django.db import router

from alsoliked.django.backends import get_backend
from alsoliked.django.conf import conf
from alsoliked.django.management.base import StoreCommand
from alsoliked.django.querysets import Candidates
from alsoliked.django.registry import Registration


class Command(StoreCommand):
    help = "Rebuild the recommendations now."

    def add_arguments(self, parser: CommandParser) -> None:
        parser.add_argument("--full", action="store_true", help="Read every event again.")
        parser.add_argument(
            "--sweep",
            action="store_true",
            help="Also erase the users and objects whose rows were deleted without a signal, "
            "as by raw SQL.",
        )

    def handle_store(self, **options: Any) -> None:
        backend, lines = get_backend(), []
        if options["sweep"]:
            events = backend.use(lambda store: store.events())
            users = _missing(conf().users, events.users.texts)
            items = [
                key
                for registration in conf().registry
                for key in _missing(registration, events.items.texts)
            ]
            backend.erase(users, items)
            lines.append(f"Erased. Users: {len(users):,}. Objects: {len(items):,}.")
        backend.use(lambda store: store.refresh(full=options["full"]))
        status = backend.use(lambda store: store.status())
        lines.append(
            f"Up to date. Events: {status.events:,}. People: {status.users:,}. "
            f"Objects: {status.items:,}."
        )
        if options["verbosity"]:
            self.stdout.write("\n".join(lines))


def _missing(registration: Registration, keys: list[str]) -> list[str]:
    # A default manager may hide rows that exist, and a replica may lag.
    manager = registration.model._base_manager.using(router.db_for_write(registration.model))
    own = [key for key in keys if key.startswith(registration.prefix)]
    present = set(Candidates(manager, registration).present(own))
    return [key for key in own if key not in present]
