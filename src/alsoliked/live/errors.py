"""What can go wrong in a store, sorted by who can put it right."""

from typing import Any

from alsoliked.errors import AlsolikedError, InputError


class EventError(InputError):
    """An event or entry that cannot be recorded. Nothing of its batch was."""

    def __init__(
        self, field: str, problem: str, position: int | None = None, batch: str = "events"
    ) -> None:
        self.field, self.problem, self.position, self._batch = field, problem, position, batch
        place = "" if position is None else f"{batch}[{position}]{'.' if field else ''}"
        super().__init__(f"{place}{field}: {problem}" if place or field else problem)

    def __reduce__(self) -> tuple[Any, ...]:
        return type(self), (self.field, self.problem, self.position, self._batch)


class StoreError(AlsolikedError):
    """A store that is missing, damaged, newer than this program, or not a store."""


class StoreMissingError(StoreError):
    """No such file, no store in the database, or not all of its tables."""


class StoreUnavailableError(StoreError):
    """A database that is unreachable, locked or full. The same call may work later."""


class ReadOnlyError(StoreUnavailableError):
    """A write to a server that takes none, such as a replica."""


class LockTimeoutError(StoreUnavailableError):
    """A write that PostgreSQL's `lock_timeout` stopped while it waited for another."""


class ConflictError(StoreUnavailableError):
    """A write that lost a race with another, and was rolled back."""
