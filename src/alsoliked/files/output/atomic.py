"""Replace a file so that a reader, or a crash, finds the old contents or the new, never part."""

import mmap
import os
import stat
import sys
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from pathlib import Path
from typing import BinaryIO

from alsoliked.errors import InputError

CAN_REPLACE_MAPPED = sys.platform != "win32"


@contextmanager
def replacing(path: str | os.PathLike[str]) -> Iterator[BinaryIO]:
    """Yield a file that takes the place of `path` when the block ends without an error.

    A link is followed, an old file's permissions are kept, and a pipe or device is written to.
    """
    path = Path(path).expanduser()
    try:
        if _is_stream(path):
            with path.open("ab") as stream:
                yield stream
        else:
            with _beside(Path(os.path.realpath(path))) as file:
                yield file
    except BrokenPipeError:
        raise
    except OSError as error:
        reason = error.strerror or str(error)
        if isinstance(error, FileNotFoundError) and not path.parent.exists():
            reason = f"there is no folder {path.parent}"
        raise InputError(f"Cannot write {path}: {reason}.") from error


def mapped(path: str | os.PathLike[str]) -> memoryview:
    """A file's contents, which stay as they are when it is replaced, and do not prevent that."""
    with Path(path).expanduser().open("rb") as file:
        size = os.fstat(file.fileno()).st_size
        if size and CAN_REPLACE_MAPPED:
            # Copy-on-write: processes share the pages, and kernels see the arrays they know.
            return memoryview(mmap.mmap(file.fileno(), 0, access=mmap.ACCESS_COPY))
        content = memoryview(bytearray(size))
        return content[: file.readinto(content)]


def _is_stream(path: Path) -> bool:
    # /dev/stdout resolves to a regular file when the shell redirects it; that file must stay.
    inherited = str(path).startswith(("/dev/std", "/dev/fd/", "/proc/self/fd/"))
    return inherited or (path.exists() and not path.is_file())


@contextmanager
def _beside(target: Path) -> Iterator[BinaryIO]:
    partial = target.with_name(f".{target.name[:50]}.{os.urandom(6).hex()}.partial")
    try:
        with partial.open("xb") as file:
            with suppress(FileNotFoundError):
                old = target.stat()
                partial.chmod(stat.S_IMODE(old.st_mode))
                # Only the owner's groups, or root, may be given a file; Windows has no chown.
                with suppress(PermissionError, AttributeError):
                    os.chown(partial, old.st_uid, old.st_gid)
            yield file
            file.flush()
            os.fsync(file.fileno())
        partial.replace(target)
    finally:
        partial.unlink(missing_ok=True)
    # The rename itself is durable once the folder is, where the system lets one be opened.
    with suppress(OSError):
        folder = os.open(target.parent, os.O_RDONLY)
        try:
            os.fsync(folder)
        finally:
            os.close(folder)
