"""Large values, kept in the store as rows of about half a megabyte."""

from collections.abc import Iterable, Iterator

import numpy as np

from alsoliked.live.db.session import Session

# Small enough to be read through memory that has been used before.
CHUNK_BYTES = 1 << 19


def write(session: Session, name: str, parts: Iterable[bytes | memoryview]) -> None:
    session.run("DELETE FROM {blobs} WHERE name = ?", name)
    for position, content in _cut(parts):
        session.run("INSERT INTO {blobs} VALUES (?, ?, ?)", name, position, content)


def _cut(parts: Iterable[bytes | memoryview]) -> Iterator[tuple[int, bytes]]:
    """Each chunk with the position of its first byte."""
    position, held = 0, bytearray()
    for part in parts:
        for start in range(0, len(part), CHUNK_BYTES):
            held += part[start : start + CHUNK_BYTES]
            if len(held) >= CHUNK_BYTES:
                yield position, bytes(held)
                position += len(held)
                held.clear()
    if held:
        yield position, bytes(held)


def read(session: Session, name: str) -> memoryview:
    """Writable, as kernels want. A chunk that is missing leaves zeros for the checksum to find."""
    sizes = session.rows(
        "SELECT position, length(content) FROM {blobs} WHERE name = ? ORDER BY position", name
    )
    whole = np.zeros(sum(size for _, size in sizes), np.uint8).data
    query = "SELECT content FROM {blobs} WHERE name = ? AND position = ?"
    for position, _ in sizes:
        content = b"".join(session.column(query, name, position))
        target = whole[position : position + len(content)]
        target[:] = memoryview(content)[: len(target)]
    return whole
