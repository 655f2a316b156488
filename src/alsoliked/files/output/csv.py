"""A frame as CSV that is safe to open in a spreadsheet, and that reads back as it was."""

import io
import re
from collections.abc import Callable, Iterator
from typing import Any

import msgspec
import polars as pl

from alsoliked.files.columns.footers import LAST_ROWS
from alsoliked.files.columns.labels import stands_for_null
from alsoliked.files.escapes import (
    ESCAPED,
    FORMULA,
    NULL_WORD,
    PLAIN_NUMBER,
    ROUNDED,
    SHEET_ERROR,
    TOTAL,
)
from alsoliked.files.formats.table import LIST_MARK
from alsoliked.files.output.display import readable
from alsoliked.files.vocabulary import EVENT_NAMES, roles_of
from alsoliked.notices import notice

_TEXT = (pl.String, pl.Categorical, pl.Enum)
# A spreadsheet set to split at semicolons or tabs would find a formula inside a bare cell.
_INNER_MARKS = ";\t"
_INNER_FORMULA = rf"[{_INNER_MARKS}] *[=+\-@]"


def csv_slices(frame: pl.DataFrame, size: int) -> Iterator[bytes]:
    escaped, has_inner = 0, False
    for position, column in enumerate(frame.get_columns()):
        column = _flat(column)
        if column.dtype in _TEXT:
            distinct = _distinct(column)
            if any(distinct.str.contains(mark, literal=True).any() for mark in _INNER_MARKS):
                has_inner |= distinct.str.contains(_INNER_FORMULA).any()
            if len(risky := _risky(column, distinct, leads=not position)):
                text = column.cast(pl.String)
                chosen = text.is_in(risky.implode()).fill_null(False)
                column = ("'" + text).zip_with(chosen, text).alias(column.name)
                escaped += int(chosen.sum())
        frame = frame.with_columns(column)
    # The names of fields are users' text too.
    names = {name: f"'{name}" for name in frame.columns if re.match(FORMULA, name)}
    has_inner |= any(re.search(_INNER_FORMULA, name) for name in frame.columns)
    frame, escaped = frame.rename(names), escaped + len(names)
    if escaped:
        notice(
            f"Put an apostrophe before {escaped:,} CSV value(s) that a spreadsheet would run as a "
            "formula, or that would not read back. alsoliked removes it on reading; JSON and "
            "Parquet carry ids untouched."
        )
    for start in range(0, max(len(frame), 1), size):
        held = io.BytesIO()
        frame.slice(start, size).write_csv(
            held, include_header=not start, quote_style="non_numeric" if has_inner else "necessary"
        )
        yield held.getvalue()


def _flat(column: pl.Series) -> pl.Series:
    """Names go as `a|b`, or as JSON if one holds a mark at which the reader would split it."""
    if column.dtype != pl.List(pl.String):
        nested = column.dtype.is_nested()
        return _each(column, readable) if nested else column
    if column.explode().str.contains(rf"[|;,{LIST_MARK}]|^[\[{{]").any():
        return _each(column, lambda names: msgspec.json.encode(names or []).decode())
    return column.list.join("|")


def _each(column: pl.Series, as_text: Callable[[Any], str]) -> pl.Series:
    return pl.Series(column.name, map(as_text, column.to_list()), pl.String)


def _distinct(column: pl.Series) -> pl.Series:
    """Each value at least once."""
    return column.dtype.categories if isinstance(column.dtype, pl.Enum) else column.cast(pl.String)


def _risky(column: pl.Series, distinct: pl.Series, leads: bool) -> pl.Series:
    """The values that need an apostrophe. `leads` is whether the column comes first."""
    # One pass rules out nearly every value.
    odd = distinct.filter(distinct.str.contains(r"^[^a-mo-zA-MO-Z0-9]|^[0-9][.,E]"))
    risky = odd.str.contains(f"{FORMULA}|{ESCAPED}|{ROUNDED}|{SHEET_ERROR}")
    found = [odd.filter(risky & ~odd.str.contains(PLAIN_NUMBER))]
    if len(words := odd.filter(odd.str.contains(NULL_WORD))):
        # Among users, such a word may also be taken for the guests.
        is_user = "user" in roles_of(column.name, EVENT_NAMES)
        found += [words] * (is_user or stands_for_null(column.unique().cast(pl.String)).any())
    if leads:
        last = column.tail(LAST_ROWS).cast(pl.String)
        found.append(last.filter(last.str.contains(TOTAL)))
    return pl.concat(found)
