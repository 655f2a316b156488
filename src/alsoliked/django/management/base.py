from abc import ABC, abstractmethod
from typing import Any

from django.core.management.base import BaseCommand, CommandError

from alsoliked.django.backends import get_backend
from alsoliked.errors import AlsolikedError


class StoreCommand(BaseCommand, ABC):
    """Starts from every committed write. A mistake is one message, not a traceback."""

    def execute(self, *args: Any, **options: Any) -> Any:
        try:
            return super().execute(*args, **options)
        except AlsolikedError as error:
            raise CommandError(str(error)) from error

    def handle(self, **options: Any) -> None:
        get_backend().outbox.drain()
        self.handle_store(**options)

    @abstractmethod
    def handle_store(self, **options: Any) -> None: ...
