"""Where a fitted model's shelves are kept: with the model, and in a file that may change."""

import os
from collections.abc import Callable, Mapping
from pathlib import Path

from alsoliked.errors import InputError
from alsoliked.notices import notice
from alsoliked.ranking.shelves.shelf import Shelf


class Shelves:
    """A file's shelves take the place of saved ones, and those that are set the place of both."""

    def __init__(self, saved: Mapping[str, Shelf] | None = None) -> None:
        self._current = self._saved = dict(saved or {})
        self._from_file: Mapping[str, Shelf] = {}
        self._set: dict[str, Shelf | None] = {}
        self._path: str | None = None

    def follow(self, path: Path, read: Callable[[Path], Mapping[str, Shelf]]) -> None:
        """Read a file now, and again whenever it has changed."""
        stamp, self._from_file = _stamp_of(str(path)), read(path)
        self._stamp, self._read, self._path = stamp, read, str(path)
        self._merge()

    def current(self) -> Mapping[str, Shelf]:
        if self._path is not None and (stamp := _stamp_of(self._path)) != self._stamp:
            try:
                # An editor may empty a file before it writes it.
                if stamp is None or stamp[-1]:
                    self._from_file = self._read(Path(self._path))
                    self._merge()
            except InputError as error:
                notice(f"The shelves stay as they were. {error}")
            self._stamp = stamp
        return self._current

    def put(self, name: str, shelf: Shelf | None) -> None:
        self._set[name] = shelf
        self._merge()

    def _merge(self) -> None:
        merged = {**self._saved, **self._from_file, **self._set}
        self._current = {name: shelf for name, shelf in merged.items() if shelf is not None}


def _stamp_of(path: str) -> tuple[int, int, int] | None:
    try:
        status = os.stat(path)  # noqa: PTH116
    except OSError:
        return None
    return status.st_ino, status.st_mtime_ns, status.st_size
