"""Tell what kind of source this is, and open it as tables."""

import importlib
import io
import lzma
import os
import re
import sys
import zlib
from collections.abc import Callable, Generator, Iterable, Iterator, Mapping
from contextlib import ExitStack, closing, contextmanager
from itertools import chain
from pathlib import Path
from typing import Any, BinaryIO

import numpy as np
import polars as pl

from alsoliked.errors import InputError
from alsoliked.files.formats import json_text
from alsoliked.files.formats.delimited import delimited_table
from alsoliked.files.formats.frames import frame_table, pandas_table
from alsoliked.files.formats.mappings import mapping_rows
from alsoliked.files.formats.records import numbered, row_tables
from alsoliked.files.formats.table import Table, with_first
from alsoliked.files.formats.text import as_utf8, whole_lines
from alsoliked.files.options import ReadOptions
from alsoliked.files.paths import expanded
from alsoliked.files.vocabulary import Vocabulary
from alsoliked.forks import check_polars
from alsoliked.notices import progress

CHUNK_BYTES = 8 << 20
_URL = re.compile(r"[A-Za-z][\w+.-]+://")
_PACKED = {rb"\x1f\x8b": "gzip", rb"BZh\d1AY&SY": "bz2", rb"\xfd7zXZ": "lzma"}
_WORKBOOK = (b"PK\x03\x04", b"\xd0\xcf\x11\xe0")


def open_tables(
    source: Any, vocabulary: Vocabulary, options: ReadOptions
) -> closing[Generator[Table, None, None]]:
    """The source's tables, for a `with` block. Each must be read before the next is asked for."""
    check_polars()
    return closing(_tables(source, vocabulary, options))


def _tables(
    source: Any, vocabulary: Vocabulary, options: ReadOptions
) -> Generator[Table, None, None]:
    library = type(source).__module__.partition(".")[0]
    database = library == "sqlalchemy" and type(source).__name__ in ("URL", "Engine")
    if database or (isinstance(source, str) and _URL.match(source)):
        from alsoliked.files.formats.sql import query_tables

        yield from query_tables(source, options.query)
    elif isinstance(source, str | os.PathLike):
        for path in expanded(os.fspath(source)):
            yield from _file_tables(path, vocabulary, options)
    elif isinstance(source, list | tuple) and source and all(map(_is_source, source)):
        for each in source:
            yield from _tables(each, vocabulary, options)
    elif options.query is not None:
        raise InputError("A query needs a database URL, such as sqlite:///shop.db.")
    elif isinstance(source, io.IOBase):
        yield from _stream_tables(_bytes_of(source), "the stream", vocabulary, options)
    elif isinstance(source, pl.DataFrame | pl.LazyFrame):
        yield frame_table(source, "the frame", {"format": "Polars frame"}, options)
    elif hasattr(source, "iloc") and hasattr(source, "columns"):
        yield pandas_table(source, options)
    elif _is_source(source) or (isinstance(source, np.ndarray) and source.dtype.names):
        yield frame_table(pl.DataFrame(source), "the frame", {"format": "Arrow frame"}, options)
    elif isinstance(source, np.ndarray):
        raise InputError(
            "An array could be rows of events or a users-by-items matrix. "
            "Pass array.tolist() for rows, or scipy.sparse.csr_array(array) for a matrix."
        )
    elif isinstance(source, Iterable) and not isinstance(source, bytes):
        if isinstance(source, Mapping):
            source = mapping_rows(source, "the dict", vocabulary)
        form = {"format": "Python rows"}
        yield from row_tables(numbered(source), "the data", form, "row", vocabulary, options)
    else:
        raise InputError(
            f"Cannot read a {type(source).__name__}. Give a path, a data frame, a SciPy matrix, "
            "or an iterable of dicts or tuples."
        )


def _is_source(value: Any) -> bool:
    whole = isinstance(value, str | os.PathLike | pl.LazyFrame)
    return whole or (hasattr(value, "__arrow_c_stream__") and not hasattr(value, "dtype"))


def _bytes_of(stream: Any) -> BinaryIO:
    return io.BytesIO(stream.read().encode()) if isinstance(stream, io.TextIOBase) else stream


def _file_tables(path: str, vocabulary: Vocabulary, options: ReadOptions) -> Iterator[Table]:
    if path == "-":
        stream = _bytes_of(getattr(sys.stdin, "buffer", sys.stdin))
        yield from _stream_tables(stream, "standard input", vocabulary, options)
        return
    try:
        file = Path(path).open("rb")  # noqa: SIM115
    except FileNotFoundError:
        raise InputError(f"There is no file {path}.") from None
    except IsADirectoryError:
        example = Path(path, "*.csv")
        raise InputError(f'{path} is a folder. Name its files, as in "{example}".') from None
    except (OSError, ValueError) as error:
        raise InputError(f"Cannot read {path}: {getattr(error, 'strerror', error)}.") from None
    with file:
        yield from _stream_tables(file, path, vocabulary, options, Path(path))


class _Rejoined(io.RawIOBase):
    """Chunks as a stream again, for a decompressor."""

    def __init__(self, chunks: Iterator[bytes]) -> None:
        self._chunks, self._current = chunks, io.BytesIO()

    def read(self, size: int = -1) -> bytes:
        if not (data := self._current.read(size)):
            self._current = io.BytesIO(next(self._chunks, b""))
            return self._current.read(size)
        return data + self.read(size - len(data)) if len(data) < size else data


def _chunks(stream: BinaryIO, name: str, advance: Callable[[float], None]) -> Iterator[bytes]:
    try:
        while chunk := stream.read(CHUNK_BYTES):
            advance(len(chunk))
            yield chunk
    except (OSError, EOFError, zlib.error, lzma.LZMAError) as error:
        raise InputError(f"{name} is damaged or cut short ({error}).") from None


def _stream_tables(
    stream: BinaryIO,
    name: str,
    vocabulary: Vocabulary,
    options: ReadOptions,
    path: Path | None = None,
) -> Iterator[Table]:
    """The first bytes say what a file is, whatever its name."""
    form: dict[str, str] = {}
    on_disk = path if path is not None and path.is_file() else None
    with ExitStack() as stack:
        size = on_disk.stat().st_size if on_disk else None
        advance = stack.enter_context(progress(f"Reading {Path(name).name}", size))
        head, chunks = with_first(_chunks(stream, name, advance))
        for magic, module in _PACKED.items():
            if re.match(magic, head or b""):
                unpacked = stack.enter_context(
                    importlib.import_module(module).open(_Rejoined(chunks))
                )
                head, chunks = with_first(_chunks(unpacked, name, lambda amount: None))
                form["compression"], on_disk = module, None
        head = head or b""
        if head.startswith(b"SQLite format 3\0") and on_disk and options.query:
            yield from _tables(f"sqlite:///{on_disk}", vocabulary, options)
        elif head.startswith(b"SQLite format 3\0"):
            raise InputError(f'{name} is a database. Pass --query, as in "select * from orders".')
        elif options.query is not None:
            raise InputError(f"A query needs a database URL, and {name} is a file.")
        elif head.startswith(b"\x89alsoliked"):
            raise InputError(f"{name} is a saved model, not data. Open it with alsoliked.load.")
        elif head.startswith(b"PAR1\x15"):
            yield _parquet_table(on_disk or b"".join(chunks), name, options)
        elif head.startswith(_WORKBOOK):
            from alsoliked.files.formats.workbooks import workbook_table

            yield workbook_table(b"".join(chunks), name, vocabulary, options)
        else:
            yield from _text_tables(chunks, name, form, vocabulary, options)


def _parquet_table(file: Path | bytes, name: str, options: ReadOptions) -> Table:
    @contextmanager
    def guarded() -> Iterator[None]:
        try:
            yield
        except (pl.exceptions.PolarsError, pl.exceptions.PanicException, OSError) as error:
            reason = str(error).splitlines()[0]
            raise InputError(f"{name} is damaged or cut short ({reason}).") from None

    def read(*arguments: Any) -> Iterator[Any]:
        with guarded():
            yield from unguarded(*arguments)

    with guarded():
        table = frame_table(pl.scan_parquet(file, glob=False), name, {"format": "Parquet"}, options)
    unguarded, table.read = table.read, read
    return table


def _text_tables(
    chunks: Iterator[bytes],
    name: str,
    form: dict[str, str],
    vocabulary: Vocabulary,
    options: ReadOptions,
) -> Iterator[Table]:
    suffix = Path(name.lower().removesuffix(".gz")).suffix
    text = as_utf8(chunks, name, options.encoding, form)
    head = next(text, b"")
    text = chain([head], text)
    if not json_text.is_json(head, suffix):
        form["format"] = "delimited text"
        yield delimited_table(whole_lines(text, name), name, form, vocabulary, options)
    elif json_text.is_json_lines(head, suffix):
        form["format"] = "JSON Lines"
        yield from row_tables(
            json_text.line_rows(text, name), name, form, "line", vocabulary, options
        )
    else:
        form["format"] = "JSON"
        rows = json_text.whole_rows(text, name, vocabulary)
        yield from row_tables(rows, name, form, "record", vocabulary, options)
