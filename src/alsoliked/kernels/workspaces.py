"""Working space that outlives a call, since making it can cost more than the work."""

from collections.abc import Callable
from typing import TypeVar

Workspace = TypeVar("Workspace")


class WorkspacePool(list[Workspace]):
    """`take` one, and `append` it when done. Both are atomic: no lock for a fork to strand."""

    def __init__(self, make: Callable[[], Workspace]) -> None:
        self._make = make

    def take(self) -> Workspace:
        try:
            return self.pop()
        except IndexError:
            return self._make()
