"""Which files a name stands for, and which may be written."""

import glob
import os
import re
from collections.abc import Sequence
from contextlib import suppress
from pathlib import Path
from typing import Any, Self

from alsoliked.errors import InputError


class FileList(str):
    """Files that stand together as one source, as when a shell has expanded a glob."""

    paths: Sequence[str]

    @classmethod
    def of(cls, paths: Sequence[str]) -> Self:
        files = cls(f"{paths[0]} and {len(paths) - 1:,} more")
        files.paths = paths
        return files


def expanded(pattern: str) -> list[str]:
    if isinstance(pattern, FileList):
        files = list(pattern.paths)
    else:
        path = os.path.expanduser(pattern)  # noqa: PTH111
        if path == "-" or os.path.lexists(path) or not re.search(r"[*?\[]", path):
            return [path]
        matches = glob.glob(path, recursive=True)  # noqa: PTH207
        if not (files := [match for match in matches if Path(match).is_file()]):
            raise InputError(f"No file matches {pattern}.")
    # Later files win, so day-9 comes before day-10.
    return sorted(files, key=lambda file: re.sub(r"\d+", lambda run: run[0].zfill(20), file))


def check_destination(path: str | os.PathLike[str], *inputs: Any) -> None:
    """Refuse, before any long work, a file that cannot be written or that holds the data."""
    target = Path(path).expanduser()
    if not target.parent.is_dir():
        raise InputError(f"Cannot write {path}: there is no folder {target.parent}.")
    if target.is_dir():
        raise InputError(f"Cannot write {path}: it is a folder.")
    if target.is_file() and any(_holds(given, target) for given in inputs):
        raise InputError(f"{path} is also an input, and would be lost. Write elsewhere.")


def _holds(given: Any, target: Path) -> bool:
    if isinstance(given, list | tuple):
        named = bool(given) and isinstance(given[0], str | os.PathLike)
        return named and any(_holds(one, target) for one in given)
    if isinstance(given, str | os.PathLike):
        name = os.fspath(given)
        name = re.sub(r"^sqlite:///", "", name) if name.startswith("sqlite:") else name
        with suppress(InputError, OSError, ValueError):
            return any(map(target.samefile, expanded(name)))
    return False
