"""Compiled kernels on disk: one file each, named after all that went into it.

A file is never changed and its name holds no path, so processes and installs can share a folder.
"""

import functools
import hashlib
import os
import re
import sys
import tempfile
from collections.abc import Iterator
from contextlib import suppress
from pathlib import Path

KERNELS = Path(__file__).parent
_IMPORT = re.compile(r"^from alsoliked\.kernels(?:\.(\w+) import| import \(?([\w,\s]+))", re.M)


@functools.cache
def source_digest(path: Path) -> str:
    """Of a file and the kernel files that it imports, whose code is compiled into its own."""
    source = path.read_text(encoding="utf-8")
    names = re.findall(r"\w+", " ".join(map("".join, _IMPORT.findall(source))))
    imported = {KERNELS / f"{name}.py" for name in names} - {path}
    digests = [source_digest(file) for file in sorted(imported) if file.exists()]
    return hashlib.sha256("".join([source, *digests]).encode()).hexdigest()


def read(name: str) -> bytes | None:
    for folder in _folders():
        with suppress(OSError):
            return (folder / name).read_bytes()
    return None


def write(name: str, content: bytes) -> None:
    """Into the first folder that takes it. If none does, the next process compiles again."""
    for folder in _folders():
        partial = folder / f"{os.urandom(8).hex()}.partial"
        try:
            folder.mkdir(parents=True, exist_ok=True)
            partial.write_bytes(content)
            partial.replace(folder / name)
        except OSError:
            with suppress(OSError):
                partial.unlink()
        else:
            return


def _folders() -> Iterator[Path]:
    yield Path(os.environ.get("NUMBA_CACHE_DIR") or KERNELS / "__pycache__")
    with suppress(RuntimeError):  # The user has no home.
        yield _user_cache() / "alsoliked"
    with suppress(OSError):
        owner = os.getuid() if hasattr(os, "getuid") else 0
        folder = Path(tempfile.gettempdir(), f"alsoliked-kernels-{owner}")
        folder.mkdir(mode=0o700, exist_ok=True)
        # The files hold code, so someone else's folder is never read.
        if folder.lstat().st_uid == owner:
            yield folder


def _user_cache() -> Path:
    named = os.environ.get("LOCALAPPDATA" if sys.platform == "win32" else "XDG_CACHE_HOME")
    usual = "Library/Caches" if sys.platform == "darwin" else ".cache"
    return Path(named) if named else Path.home() / usual
