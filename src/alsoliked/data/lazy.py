"""An attribute that is worked out on first use."""

from collections.abc import Callable
from typing import Any, Generic, TypeVar

Value = TypeVar("Value")


class lazy(Generic[Value]):
    """`cached_property` without the lock that Python 3.11 shares among all instances.

    That lock would stall readers behind a rebuild, and stay held for ever in a forked child.
    Two threads may both do the work; the first result is the one kept.
    """

    def __init__(self, build: Callable[[Any], Value]) -> None:
        self._build = build
        self.__doc__ = build.__doc__

    def __get__(self, instance: Any, owner: type | None = None) -> Value:
        if instance is None:
            return self  # type: ignore[return-value]
        value: Value = instance.__dict__.setdefault(self._build.__name__, self._build(instance))
        return value
