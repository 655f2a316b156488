"""Records of Python values as tables: tuples, dicts, or lists that are baskets."""

from collections.abc import Iterable, Iterator, Set
from dataclasses import fields as dataclass_fields
from dataclasses import is_dataclass
from itertools import chain, groupby
from typing import Any

import numpy as np
import polars as pl

from alsoliked.files.escapes import quoted
from alsoliked.files.formats.cells import LISTS, frame_of, series_of
from alsoliked.files.formats.documents import Records, Shape
from alsoliked.files.formats.headers import known_names
from alsoliked.files.formats.table import (
    SAMPLE_ROWS,
    Batch,
    Table,
    basket_table,
    column_names,
    in_lists,
    with_first,
)
from alsoliked.files.options import ReadOptions
from alsoliked.files.vocabulary import Vocabulary

ROWS_AT_ONCE = 20_000


def numbered(rows: Iterable[Any]) -> Iterator[Records]:
    for number, values in enumerate(in_lists(rows, ROWS_AT_ONCE)):
        yield Records(values, np.arange(len(values)) + number * ROWS_AT_ONCE + 1)


def row_tables(
    parts: Iterator[Records],
    name: str,
    form: dict[str, str],
    unit: str,
    vocabulary: Vocabulary,
    options: ReadOptions,
) -> Iterator[Table]:
    first, parts = with_first(parts)
    if first is None:
        yield Table(name, [], pl.Series, lambda wanted, spread: iter(()), form)
        return
    example: Any = next((row for row in first.values if row is not None), {})
    if not isinstance(example, LISTS) or hasattr(example, "_fields"):
        yield from _document_tables(parts, name, form, unit)
    elif options.baskets:
        yield basket_table(name, map(_basket_batch, _only(parts, LISTS, "a list")), form, unit)
    else:
        parts = _only(parts, LISTS, "a tuple or list, as the first row is")
        yield _tuple_table(parts, name, form, unit, vocabulary, options)


def _only(parts: Iterable[Records], kinds: tuple[type, ...], wanted: str) -> Iterator[Records]:
    for part in parts:
        part = part if dict in kinds else part.as_python()
        if not all(issubclass(kind, kinds) for kind in set(map(type, part.values))):
            fits = [isinstance(row, kinds) for row in part.values]
            for row, place, fit in zip(part.values, part.places.tolist(), fits, strict=True):
                if not fit and row is not None:
                    part.broken[place] = f"{quoted(row)} is not {wanted}"
            part.values = [row for row in part.values if isinstance(row, kinds)]
            part.places = part.places[fits]
        yield part


def _basket_batch(part: Records) -> Batch:
    items = series_of(list(chain.from_iterable(part.values)))
    places = np.repeat(part.places, list(map(len, part.values)))
    return Batch(items.to_frame("item").select(pl.concat_list("item")), places, part.broken)


def _tuple_table(
    parts: Iterator[Records],
    name: str,
    form: dict[str, str],
    unit: str,
    vocabulary: Vocabulary,
    options: ReadOptions,
) -> Table:
    first = next(parts)
    top = [str(cell) for cell in first.values[0]]
    named = options.header
    if named is None:
        named = known_names(top, vocabulary, options) >= 2
    if named:
        first = Records(first.values[1:], first.places[1:], first.broken)
    width = len(top) if named else max(map(len, first.values))
    columns = column_names(top if named else [], width, name)
    blank = [None] * width

    def batch(part: Records, wanted: Iterable[str]) -> Batch:
        rows = part.values
        if set(map(len, rows)) != {width}:
            for row, place in zip(rows, part.places.tolist(), strict=True):
                if len(row) > width:
                    part.broken[place] = f"{len(row)} values where {width} are expected"
            rows = [[*row, *blank] if len(row) <= width else blank for row in rows]
        elif any(issubclass(kind, Set) for kind in set(map(type, rows))):
            rows = list(map(tuple, rows))
        return Batch(frame_of(rows, columns, wanted), part.places, part.broken)

    sample = Records(first.values[:SAMPLE_ROWS], first.places[:SAMPLE_ROWS])
    return Table(
        name,
        columns,
        batch(sample, columns).frame.get_column,
        lambda wanted, spread: (batch(part, wanted) for part in chain([first], parts)),
        form,
        unit,
        named,
    )


def _as_dict(row: Any) -> Any:
    if hasattr(row, "_asdict"):
        return row._asdict()
    if is_dataclass(row):
        return {each.name: getattr(row, each.name) for each in dataclass_fields(row)}
    return dict(row) if hasattr(row, "keys") else row


def _document_tables(
    parts: Iterable[Records], name: str, form: dict[str, str], unit: str
) -> Iterator[Table]:
    """A field that first appears late starts a new table, so that it is not overlooked."""
    shape = Shape(name)

    def as_dicts(part: Records) -> Records:
        if set(map(type, part.values)) != {dict}:
            part.values = list(map(_as_dict, part.values))
        return part

    def field_count(part: Records) -> int:
        shape.learn(part.values)
        return len(shape.paths)

    documents = _only(map(as_dicts, parts), (dict,), "a row with named fields")
    for _, run in groupby(documents, field_count):
        yield shape.table(run, form, unit)
