"""Large values, kept in the store as rows of up to a megabyte."""

from collections.abc import Iterable, Iterator

import numpy as np

from alsoliked.live.db.session import Session

# Small enough to be read through memory that has been used before.
PIECE_BYTES = 1 << 19


def write(session: Session, name: str, parts: Iterable[bytes | memoryview]) -> None:
    session.run("DELETE FROM {pieces} WHERE name = ?", name)
    for position, content in _cut(parts):
        session.run("INSERT INTO {pieces} VALUES (?, ?, ?)", name, position, content)


def _cut(parts: Iterable[bytes | memoryview]) -> Iterator[tuple[int, bytes]]:
    """Each piece with the position of its first byte."""
    position, held = 0, bytearray()
    for part in parts:
        for start in range(0, len(part), PIECE_BYTES):
            held += part[start : start + PIECE_BYTES]
            if len(held) >= PIECE_BYTES:
                yield position, bytes(held)
                position += len(held)
                held.clear()
    if held:
        yield position, bytes(held)


def read(session: Session, name: str) -> memoryview:
    """Writable, as kernels want. A piece that is missing leaves zeros for the checksum to find."""
    sizes = session.rows(
        "SELECT position, length(content) FROM {pieces} WHERE name = ? ORDER BY position", name
    )
    whole = np.zeros(sum(size for _, size in sizes), np.uint8).data
    for position, _ in sizes:
        content = session.blob(
            "SELECT content FROM {pieces} WHERE name = ? AND position = ?", name, position
        )
        target = whole[position : position + len(content)]
        target[:] = memoryview(content)[: len(target)]
    return whole
