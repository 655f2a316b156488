from typing import Any

from django.core.management.base import CommandParser
from django.db import router

from alsoliked.django.conf import conf
from alsoliked.django.erasing import remove
from alsoliked.django.kinds import Kind
from alsoliked.django.management.base import StoreCommand
from alsoliked.django.rows import Rows
from alsoliked.django.storage import storage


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

    def handle(self, *, full: bool, sweep: bool, verbosity: int, **options: Any) -> None:
        place, lines = storage(), []
        if sweep:
            events = place.use(lambda store: store.events())
            users = _missing(conf().users, events.users.texts)
            items = [key for kind in conf().kinds for key in _missing(kind, events.items.texts)]
            remove(users, items)
            lines.append(f"Erased. Users: {len(users):,}. Objects: {len(items):,}.")
        place.use(lambda store: store.refresh(full=full))
        status = place.use(lambda store: store.status())
        lines.append(
            f"Up to date. Events: {status.events:,}. People: {status.users:,}. "
            f"Objects: {status.items:,}."
        )
        if verbosity:
            self.stdout.write("\n".join(lines))


def _missing(kind: Kind, keys: list[str]) -> list[str]:
    # A default manager may hide rows that exist, and a replica may lag.
    every_row = kind.model._base_manager.using(router.db_for_write(kind.model))
    own = [key for key in keys if key.startswith(kind.prefix)]
    present = set(Rows(every_row, lambda model: kind).present(own))
    return [key for key in own if key not in present]
