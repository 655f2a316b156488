"""Telling a saved model from a data file, with nothing heavy imported."""

import os
from pathlib import Path

MAGIC = b"\x89alsoliked\r\n\x1a\n\0\0"


def is_saved_model(path: str | os.PathLike[str]) -> bool:
    # Only a regular file is looked into: reading from a pipe would use up its first bytes.
    try:
        if not Path(path).is_file():
            return False
        with Path(path).open("rb") as file:
            return file.read(len(MAGIC)) == MAGIC
    except OSError:
        return False
