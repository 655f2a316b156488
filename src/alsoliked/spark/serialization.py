"""Typed values that hold arrays, as bytes and back."""

import functools
import io
import struct
from typing import Any, TypeVar

import msgspec
import numpy as np
import polars as pl

from alsoliked.kernels.arrays import Array

T = TypeVar("T")

_ARRAY, _TEXTS = range(2)
# An array's own type, the type it travels in, and what was taken from every number.
_HEADER = struct.Struct("<3s3sq")


def encoded(value: object) -> bytes:
    return msgspec.msgpack.encode(value, enc_hook=_extension)


def decoded(content: Any, kind: type[T]) -> T:
    value: T = _decoder(kind).decode(content)  # type: ignore[arg-type]
    return value


@functools.cache
def _decoder(kind: type) -> Any:
    return msgspec.msgpack.Decoder(kind, ext_hook=_restored)


def _extension(value: Array | pl.Series) -> msgspec.msgpack.Ext:
    if isinstance(value, pl.Series):
        # The newest layout would bring along the whole buffer that a slice points into.
        stream = value.to_frame().write_ipc_stream(None, compat_level=pl.CompatLevel.oldest())
        return msgspec.msgpack.Ext(_TEXTS, stream.getvalue())
    narrow, lowest = value, 0
    if value.dtype.kind == "i" and len(value):
        # Numbers within a block lie close together, so most take two bytes in the shuffle.
        lowest = int(value.min())
        narrow = (value - lowest).astype(np.min_scalar_type(int(value.max()) - lowest))
    header = _HEADER.pack(value.dtype.str.encode(), narrow.dtype.str.encode(), lowest)
    return msgspec.msgpack.Ext(_ARRAY, header + narrow.tobytes())


def _restored(code: int, content: memoryview) -> Array | pl.Series:
    if code == _TEXTS:
        return pl.read_ipc_stream(io.BytesIO(content)).to_series()
    own, narrow, lowest = _HEADER.unpack_from(content)
    array: Array = np.frombuffer(content, narrow.decode(), offset=_HEADER.size).astype(own.decode())
    if lowest:
        array += lowest
    return array
