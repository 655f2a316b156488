from typing import Any

from django.core.management.base import BaseCommand, CommandError

from alsoliked.errors import AlsolikedError


class StoreCommand(BaseCommand):
    """A user's mistake is one message, not a traceback."""

    def execute(self, *args: Any, **options: Any) -> Any:
        try:
            return super().execute(*args, **options)
        except AlsolikedError as error:
            raise CommandError(str(error)) from error
