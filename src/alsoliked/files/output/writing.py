"""Write results as a table for people, or as JSON, JSON Lines, CSV or Parquet."""

from __future__ import annotations

import io
import os
import sys
from collections.abc import Iterator, Mapping, Sequence
from contextlib import contextmanager
from pathlib import Path
from typing import TYPE_CHECKING, Any, BinaryIO, cast

import msgspec
import numpy as np

from alsoliked.errors import InputError, suggestion
from alsoliked.files.output.atomic import replacing
from alsoliked.files.output.display import readable, write_table
from alsoliked.forks import check_polars

if TYPE_CHECKING:
    import polars as pl

__all__ = ["choose_format", "opened", "readable", "write_frame", "write_rows"]

FORMATS = ("table", "json", "jsonl", "csv", "parquet")
_EXTENSIONS = {f".{name}": name for name in FORMATS} | {
    ".txt": "table",
    ".ndjson": "jsonl",
    ".pq": "parquet",
}
_ROWS_AT_ONCE = 100_000

Output = str | os.PathLike[str] | None


def choose_format(output: Output, format: str | None) -> str:
    """The format asked for, else the one the extension names. Call it before long work."""
    suffix = "" if output is None else Path(output).suffix.lower()
    if format is None and suffix and suffix not in _EXTENSIONS:
        raise InputError(
            f'Cannot tell a format from "{suffix}". End the name in .csv, .json, .jsonl, .parquet '
            "or .txt, or pass --format."
        )
    format = format or _EXTENSIONS.get(suffix, "table")
    if format not in FORMATS:
        raise InputError(f'Unknown format "{format}". {suggestion(format, FORMATS)}')
    if format == "parquet" and output is None and sys.stdout.isatty():
        raise InputError("Parquet is not for a terminal. Pass --output FILE.parquet.")
    return format


def write_rows(
    rows: Sequence[Mapping[str, Any]],
    columns: Sequence[str],
    output: Output = None,
    format: str | None = None,
) -> None:
    """Write a short list. Only CSV and Parquet import Polars."""
    format = choose_format(output, format)
    if format == "table":
        with opened(output) as file:
            cells = {name: [row.get(name) for row in rows] for name in columns}
            write_table(cells, file, to_terminal=output is None)
        return
    plain = [{name: _plain(row.get(name)) for name in columns} for row in rows]
    if format in ("csv", "parquet"):
        write_frame(_frame_of(plain, columns, nested=format == "parquet"), output, format)
        return
    with opened(output) as file:
        if format == "jsonl":
            file.write(msgspec.json.Encoder().encode_lines(plain))
        else:
            file.write(b"[" + b",\n ".join(map(msgspec.json.encode, plain)) + b"]\n")


def write_frame(frame: pl.DataFrame, output: Output = None, format: str | None = None) -> None:
    """Write a frame of any size to a file, or to standard output where `output` is None."""
    format = choose_format(output, format)
    check_polars()
    # The bytes are written by Python, so that a closed pipe or full disk is an OSError.
    with opened(output) as file:
        if format == "table":
            write_table(frame.to_dict(as_series=False), file, to_terminal=output is None)
        elif format == "parquet":
            import polars as pl

            whole = io.BytesIO()
            frame.with_columns(pl.col(pl.Enum, pl.Categorical).cast(pl.String)).write_parquet(whole)
            file.write(whole.getbuffer())
        elif format == "csv":
            from alsoliked.files.output.csv import csv_slices

            file.writelines(csv_slices(frame, _ROWS_AT_ONCE))
        else:
            file.writelines(_json_slices(frame, format))


@contextmanager
def opened(output: Output) -> Iterator[BinaryIO]:
    """A file that replaces `output`, or standard output for None or "-"."""
    if output is not None and str(output) != "-":
        with replacing(output) as file:
            yield file
    elif hasattr(sys.stdout, "buffer"):
        sys.stdout.flush()
        yield cast(BinaryIO, sys.stdout.buffer)
        sys.stdout.buffer.flush()
    else:
        held = io.BytesIO()
        yield held
        sys.stdout.write(held.getvalue().decode())


def _plain(value: Any) -> Any:
    """Python's own types, with a float32 cut to the digits it really has."""
    if isinstance(value, np.generic):
        value = value.item()
    if isinstance(value, float):
        if abs(value) < 1e38 and float(short := np.float32(value)) == value:
            return value if value.is_integer() else float(str(short))
    elif isinstance(value, Mapping):
        return {key: _plain(inner) for key, inner in value.items()}
    elif isinstance(value, list | tuple):
        return [_plain(inner) for inner in value]
    return value


def _frame_of(rows: list[dict[str, Any]], columns: Sequence[str], nested: bool) -> pl.DataFrame:
    import polars as pl

    check_polars()
    if not rows:
        kinds = {"score": pl.Float64, "rating": pl.Float64, "rank": pl.Int64}
        return pl.DataFrame(schema={name: kinds.get(name, pl.String) for name in columns})
    if not nested:
        rows = [
            {name: readable(cell) if isinstance(cell, list) else cell for name, cell in row.items()}
            for row in rows
        ]
    return pl.DataFrame(rows, infer_schema_length=None, strict=False)


def _json_slices(frame: pl.DataFrame, format: str) -> Iterator[bytes]:
    array = format == "json"
    yield b"[" * array
    for number, part in enumerate(frame.iter_slices(_ROWS_AT_ONCE)):
        held = io.BytesIO()
        part.write_ndjson(held)
        lines = held.getvalue()
        yield b",\n " * bool(number) + lines[:-1].replace(b"\n", b",\n ") if array else lines
    yield b"]\n" * array
