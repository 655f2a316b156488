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
from alsoliked.files.atomic import replacing
from alsoliked.files.escapes import FORMULA, PLAIN_NUMBER, printable
from alsoliked.notices import notice

if TYPE_CHECKING:
    import polars as pl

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
            _write_table(rows, columns, file, to_terminal=output is None)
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
    if format == "table":
        write_rows(frame.to_dicts(), frame.columns, output, format)
        return
    if format == "csv":
        frame = _safe_for_spreadsheets(frame)
    with opened(output) as file:
        if format == "parquet":
            import polars as pl

            whole = io.BytesIO()
            frame.with_columns(pl.col(pl.Enum, pl.Categorical).cast(pl.String)).write_parquet(whole)
            file.write(whole.getbuffer())
        else:
            # Written by Python, slice by slice, so that a closed pipe or full disk is an OSError.
            file.writelines(_csv_slices(frame) if format == "csv" else _json_slices(frame, format))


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


def readable(value: Any) -> str:
    """A cell as people read it; a list of reasons becomes `Doom (0.52), Myst (0.31)`."""
    if value is None:
        return ""
    if isinstance(value, float | np.floating):
        return (
            f"{value:.4g}"
            if 0 < abs(float(value)) < 0.001
            else f"{value:.4f}".rstrip("0").rstrip(".")
        )
    if isinstance(value, list | tuple):
        return ", ".join(map(readable, value))
    if isinstance(value, dict):
        known = {key: inner for key, inner in value.items() if inner is not None}
        names = [known[key] for key in ("title", "item", "user") if key in known]
        details = [readable(known[key]) for key in ("input", "score") if key in known]
        if not names:
            return " ".join(map(readable, known.values()))
        return f"{names[0]} ({' '.join(details)})" if details else str(names[0])
    return str(value)


def _frame_of(rows: list[dict[str, Any]], columns: Sequence[str], nested: bool) -> pl.DataFrame:
    import polars as pl

    if not rows:
        kinds = {"score": pl.Float64, "rating": pl.Float64, "rank": pl.Int64}
        return pl.DataFrame(schema={name: kinds.get(name, pl.String) for name in columns})
    if not nested:
        rows = [
            {name: readable(cell) if isinstance(cell, list) else cell for name, cell in row.items()}
            for row in rows
        ]
    return pl.DataFrame(rows, infer_schema_length=None, strict=False)


def _safe_for_spreadsheets(frame: pl.DataFrame) -> pl.DataFrame:
    import polars as pl

    escaped = 0
    for column in frame.get_columns():
        if column.dtype.is_nested():
            column = pl.Series(column.name, map(readable, column.to_list()), pl.String)
        elif column.dtype not in (pl.String, pl.Categorical, pl.Enum):
            continue
        distinct = column.dtype.categories if isinstance(column.dtype, pl.Enum) else column
        if distinct.cast(pl.String).str.contains(FORMULA).any():
            text = column.cast(pl.String)
            risky = text.str.contains(FORMULA) & ~text.str.contains(PLAIN_NUMBER)
            escaped += int(risky.sum())
            column = ("'" + text).zip_with(risky.fill_null(False), text).alias(column.name)
        frame = frame.with_columns(column)
    if escaped:
        notice(
            f"Put an apostrophe before {escaped:,} CSV value(s) that a spreadsheet would run as a "
            "formula. alsoliked removes it on reading; JSON and Parquet carry ids untouched."
        )
    return frame


def _csv_slices(frame: pl.DataFrame) -> Iterator[bytes]:
    import polars as pl

    # A spreadsheet set to split at semicolons or tabs would find a formula inside a bare cell.
    texts = frame.select(pl.col(pl.String, pl.Categorical, pl.Enum)).get_columns()
    distinct = (
        text.dtype.categories if isinstance(text.dtype, pl.Enum) else text for text in texts
    )
    inner = any(text.cast(pl.String).str.contains(r"[;\t] *[=+\-@]").any() for text in distinct)
    for start in range(0, max(len(frame), 1), _ROWS_AT_ONCE):
        held = io.BytesIO()
        frame.slice(start, _ROWS_AT_ONCE).write_csv(
            held, include_header=not start, quote_style="non_numeric" if inner else "necessary"
        )
        yield held.getvalue()


def _json_slices(frame: pl.DataFrame, format: str) -> Iterator[bytes]:
    array = format == "json"
    yield b"[" * array
    for number, part in enumerate(frame.iter_slices(_ROWS_AT_ONCE)):
        held = io.BytesIO()
        part.write_ndjson(held)
        lines = held.getvalue()
        yield b",\n " * bool(number) + lines[:-1].replace(b"\n", b",\n ") if array else lines
    yield b"]\n" * array


def _write_table(
    rows: Sequence[Mapping[str, Any]], columns: Sequence[str], file: BinaryIO, to_terminal: bool
) -> None:
    """One line a row, never cut or wrapped, so that an id can be copied and `grep` works."""
    from rich.cells import cell_len

    padded = []
    for name in columns:
        values = [row.get(name) for row in rows]
        numeric = name not in ("user", "item", "similar") and any(
            isinstance(value, int | float | np.number) for value in values
        )
        cells = [name, *(printable(_table_cell(value)) for value in values)]
        widths = list(map(cell_len, cells))
        widest = max(widths)
        gaps = (" " * (widest - width) for width in widths)
        pairs = zip(cells, gaps, strict=True)
        padded.append([gap + cell if numeric else cell + gap for cell, gap in pairs])
    lines = ["  ".join(cells).rstrip() for cells in zip(*padded, strict=True)]
    if to_terminal and sys.stdout.isatty() and not os.environ.get("NO_COLOR"):
        lines[0] = f"\x1b[1m{lines[0]}\x1b[0m"
    encoding = (to_terminal and sys.stdout.encoding) or "utf-8"
    file.write("".join(f"{line}\n" for line in lines).encode(encoding, "backslashreplace"))


def _table_cell(value: Any) -> str:
    if isinstance(value, float | np.floating) and not 0 < abs(float(value)) < 0.001:
        return f"{value:.4f}"
    return readable(value)
