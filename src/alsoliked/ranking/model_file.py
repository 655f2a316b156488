"""The container of a saved model: a header and plain arrays, under one checksum."""

import struct
from collections.abc import Iterator, Mapping
from typing import Any

import msgspec
import numpy as np
from zlib_ng.zlib_ng import crc32  # As zlib's, at the speed of memory.

from alsoliked.errors import ModelFileError
from alsoliked.kernels.arrays import Array
from alsoliked.ranking.signature import MAGIC

FORMAT_VERSION = 2
# After the magic: version, checksum of everything past the prefix, header size, whole size.
PREFIX = struct.Struct(f"<{len(MAGIC)}sIIQQ")
ALIGNMENT = 64


class _Header(msgspec.Struct):
    facts: dict[str, Any]
    arrays: dict[str, tuple[str, tuple[int, ...]]]
    """Each one's type and shape, in the order in which they follow."""


def pack(facts: dict[str, Any], arrays: Mapping[str, Array]) -> Iterator[bytes | memoryview]:
    """The file's bytes, in pieces."""
    shapes = {name: (array.dtype.str, array.shape) for name, array in arrays.items()}
    header = msgspec.msgpack.encode(_Header(facts, shapes))
    pieces: list[bytes | memoryview] = [header]
    size = PREFIX.size + len(header)
    for array in arrays.values():
        padding = bytes(-size % ALIGNMENT)
        pieces += [padding, np.ascontiguousarray(array).reshape(-1).view(np.uint8).data]
        size += len(padding) + array.nbytes
    checksum = 0
    for piece in pieces:
        checksum = crc32(piece, checksum)
    yield PREFIX.pack(MAGIC, FORMAT_VERSION, checksum, len(header), size)
    yield from pieces


def unpack(content: memoryview, name: str) -> tuple[dict[str, Any], dict[str, Array]]:
    """The facts, and arrays that share `content`, which must be writable."""
    if content[: len(MAGIC)] != MAGIC:
        raise ModelFileError(
            f"{name} is not a saved model. Make one with save() or `alsoliked fit`."
        )
    damaged = ModelFileError(f"{name} is damaged or cut short. Copy it again, or fit it again.")
    if len(content) < PREFIX.size:
        raise damaged
    _, version, checksum, header_size, size = PREFIX.unpack_from(content)
    if version > FORMAT_VERSION:
        raise ModelFileError(
            f"{name} has format {version}, which is newer than this alsoliked reads "
            f"({FORMAT_VERSION}). Upgrade alsoliked."
        )
    if version < 1 or size != len(content) or crc32(content[PREFIX.size :]) != checksum:
        raise damaged
    try:
        place = PREFIX.size + header_size
        header = msgspec.msgpack.decode(content[PREFIX.size : place], type=_Header)
        arrays = {}
        for key, (kind, shape) in header.arrays.items():
            place += -place % ALIGNMENT
            arrays[key] = np.frombuffer(content, kind, int(np.prod(shape)), place).reshape(shape)
            place += arrays[key].nbytes
    except (ValueError, TypeError, msgspec.DecodeError):
        raise damaged from None
    return header.facts, arrays
