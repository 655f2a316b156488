from typing import Any

from django.core.management.base import CommandParser

from alsoliked.django.backends import get_store
from alsoliked.django.management.base import StoreCommand


class Command(StoreCommand):
    help = "What a shelf showed and earned, and how its experiment stands."

    def add_arguments(self, parser: CommandParser) -> None:
        parser.add_argument("shelf")
        parser.add_argument("--days", type=int, metavar="N", help="Only the last N days.")
        parser.add_argument("--output", metavar="FILE.html", help="Write a page with plots too.")

    def handle_store(self, **options: Any) -> None:
        how = {name: options[name] for name in ("days", "output")}
        self.stdout.write(str(get_store().report(options["shelf"], **how)))
