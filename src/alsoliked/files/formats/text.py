"""Bytes in any encoding and with any line ends, as blocks of whole UTF-8 lines."""

import codecs
from collections.abc import Iterable, Iterator

import numpy as np

from alsoliked.errors import InputError
from alsoliked.files.limits import MAX_LINE_BYTES
from alsoliked.files.vocabulary import is_store_export
from alsoliked.notices import notice

# Left to itself, chardet takes many short Windows-1252 files for other code pages.
_WIDE = [f"utf-{bits}{order}" for bits in (16, 32) for order in ("", "-le", "-be")]
_ENCODINGS = ["ascii", "utf-8", "utf-8-sig", *_WIDE, "cp1252"]


def as_utf8(
    chunks: Iterable[bytes], name: str, encoding: str | None, form: dict[str, str]
) -> Iterator[bytes]:
    """ASCII needs no decoding, so the first chunk with anything else in it sets the encoding."""
    decoder = None if encoding is None else _decoder(encoding)
    form["encoding"] = encoding or "ascii"
    held, exact = b"", None
    for chunk in chunks:
        if exact is None:
            # A store's export ends its lines with \n alone, and may have \r in an id.
            header = chunk[:200].partition(b"\n")[0].replace(b'"', b"")
            exact = b"\r" not in header and is_store_export(header.decode("latin-1").split(","))
        plain = chunk.isascii() and b"\0" not in chunk
        if decoder is None and not plain:
            form["encoding"] = _detect(chunk, name)
            decoder = _decoder(form["encoding"])
        if decoder is not None and not (plain and _leaves_ascii_alone(decoder, form["encoding"])):
            chunk = _decode(decoder, chunk, name, form["encoding"])
        if held or (not exact and b"\r" in chunk):
            chunk = held + chunk
            # The other half of a line end may be in the next chunk.
            held = b"\r" * chunk.endswith(b"\r")
            chunk = _unix_line_ends(chunk.removesuffix(b"\r"))
        yield chunk
    if decoder is not None:
        yield _decode(decoder, b"", name, form["encoding"])


def _detect(chunk: bytes, name: str) -> str:
    import chardet

    found = chardet.detect(chunk, include_encodings=_ENCODINGS, max_bytes=len(chunk))["encoding"]
    if found is None:
        raise InputError(
            f"{name} is not text, Parquet or a workbook. If it is text, pass --encoding."
        )
    if not found.lower().startswith(("utf", "ascii")):
        notice(f"Read {name} as {found}. If letters look wrong, pass --encoding.")
    return found.lower()


def _decoder(encoding: str) -> codecs.IncrementalDecoder:
    try:
        "a".encode(encoding)
        return codecs.getincrementaldecoder(encoding)()
    except (LookupError, ValueError):
        raise InputError(f'Unknown encoding "{encoding}". Try utf-8 or cp1252.') from None


def _leaves_ascii_alone(decoder: codecs.IncrementalDecoder, encoding: str) -> bool:
    simple = codecs.lookup(encoding).name.startswith(("utf-8", "cp125", "iso8859"))
    return simple and not decoder.getstate()[0]


def _decode(decoder: codecs.IncrementalDecoder, chunk: bytes, name: str, encoding: str) -> bytes:
    try:
        # Files joined end to end have a byte-order mark at each seam.
        text = decoder.decode(chunk, final=not chunk).replace("\ufeff", "")
        if "\0" in text:
            raise InputError(f"{name} holds NUL bytes, so is damaged or is not {encoding} text.")
        return text.encode()
    except UnicodeError as error:
        near = ""
        if isinstance(error, UnicodeDecodeError):
            near = f" at {error.object[max(error.start - 20, 0) : error.end + 10]!r}"
        raise InputError(
            f"{name} is not {encoding} text{near}. Pass --encoding, or save it as UTF-8."
        ) from None


def _unix_line_ends(chunk: bytes) -> bytes:
    codes = np.frombuffer(chunk, np.uint8)
    if (codes.take(np.flatnonzero(codes == ord("\r")) + 1, mode="clip") == ord("\n")).all():
        return chunk.replace(b"\r", b"")
    return chunk.replace(b"\r\n", b"\n").replace(b"\r", b"\n")


def whole_lines(chunks: Iterable[bytes], name: str) -> Iterator[bytes]:
    """The same bytes, in blocks that each end with a line."""
    rest = b""
    for chunk in chunks:
        end = chunk.rfind(b"\n") + 1
        if len(rest) + (chunk.find(b"\n") if end else len(chunk)) > MAX_LINE_BYTES:
            raise InputError(f"{name} has a line longer than {MAX_LINE_BYTES >> 20} MiB.")
        if end:
            yield b"".join((rest, memoryview(chunk)[:end]))
            rest = b""
        rest += chunk[end:]
    # DOS ended a file with Ctrl-Z.
    if rest := rest.removesuffix(b"\x1a"):
        yield rest + b"\n"
