"""Where the store lives, and when a write reaches it."""

import functools
from typing import TYPE_CHECKING

from alsoliked.django import testing
from alsoliked.django.backends.base import Backend
from alsoliked.django.backends.database import DatabaseBackend
from alsoliked.django.backends.locmem import LocMemBackend
from alsoliked.django.backends.separate import SeparateBackend
from alsoliked.django.conf import conf

if TYPE_CHECKING:
    from alsoliked.live.store import Store

__all__ = ["DatabaseBackend", "SeparateBackend", "get_backend", "get_store", "reset"]

_opened: list[Backend] = []


def get_backend() -> Backend:
    current = conf()
    return _backend(current.url is not None and testing.is_testing(current.database))


@functools.cache
def _backend(in_memory: bool) -> Backend:
    current = conf()
    if in_memory:
        return LocMemBackend.shared(current)
    _opened.append(made := (DatabaseBackend if current.url is None else SeparateBackend)(current))
    return made


def reset() -> None:
    """Start again from the settings as they now are."""
    conf.cache_clear()
    _backend.cache_clear()
    while _opened:
        _opened.pop().close()


def get_store() -> "Store":
    """The plain store, whose ids are like `user:7`, `guest:TOKEN` and `library.book:7`."""
    return get_backend().get_store()
