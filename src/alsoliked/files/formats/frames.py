"""Polars, pandas and Arrow frames, and Parquet, as tables."""

from collections.abc import Callable, Iterable, Iterator, Sequence
from typing import Any

import numpy as np
import polars as pl

from alsoliked.errors import InputError
from alsoliked.files.formats.cells import series_of
from alsoliked.files.formats.documents import Records, Shape
from alsoliked.files.formats.table import SAMPLE_ROWS, Batch, Table, basket_table
from alsoliked.files.options import ReadOptions

_ROWS_AT_ONCE = 500_000


def frame_table(
    frame: pl.DataFrame | pl.LazyFrame, name: str, form: dict[str, str], options: ReadOptions
) -> Table:
    def slices(columns: Sequence[str]) -> Iterator[tuple[pl.DataFrame, int]]:
        chosen, first = frame.select(pl.selectors.by_name(columns)), 1
        if isinstance(chosen, pl.DataFrame):
            parts: Iterable[pl.DataFrame] = chosen.iter_slices(_ROWS_AT_ONCE)
        else:
            parts = chosen.collect_batches(chunk_size=_ROWS_AT_ONCE)
        for part in parts:
            yield part, first
            first += len(part)

    head = frame.lazy().head(SAMPLE_ROWS).collect()
    nested = [column for column, kind in head.schema.items() if kind.is_nested()]
    if options.baskets:
        lists = pl.concat_list(pl.selectors.by_name(nested) if nested else pl.all().cast(pl.String))
        batches = (Batch(part.select(lists), first) for part, first in slices(head.columns))
        return basket_table(name, batches, form, "row")

    def read(wanted: Sequence[str], spread: bool) -> Iterator[Batch]:
        return (Batch(part, first) for part, first in slices(wanted))

    table = Table(name, head.columns, head.get_column, read, form)
    # What Polars and pandas call the columns of a frame made from plain rows.
    if all(column in (f"column_{at}", str(at)) for at, column in enumerate(head.columns)):
        table.named = False
    if nested and len(head):
        _look_inside(table, head, slices)
    return table


def _look_inside(
    table: Table,
    head: pl.DataFrame,
    slices: Callable[[Sequence[str]], Iterator[tuple[pl.DataFrame, int]]],
) -> None:
    """Offer the paths in nested columns, which are read as documents if they are chosen."""
    shape, read_flat = Shape(table.name), table.read
    shape.learn(sample := head.to_dicts())
    inside = shape.table(iter([Records(sample, np.arange(len(sample)))]), table.form, table.unit)
    flat = {column for column, kind in head.schema.items() if not kind.is_nested()}

    def read(wanted: Sequence[str], spread: bool) -> Iterator[Batch]:
        if flat.issuperset(wanted):
            yield from read_flat(wanted, spread)
            return
        roots = {shape.paths[column][0] for column in [*wanted, *inside.aliases]}
        for part, first in slices(list(roots)):
            yield shape.batch(
                Records(part.to_dicts(), np.arange(len(part)) + first), wanted, spread
            )

    table.columns, table.peek, table.read = inside.columns, inside.peek, read
    table.lists, table.aliases = inside.lists, inside.aliases


def pandas_table(frame: Any, options: ReadOptions) -> Table:
    """Works without pyarrow. A named index counts as columns."""
    if any(level is not None and level not in frame.columns for level in frame.index.names):
        frame = frame.reset_index()
    names = [str(column) for column in frame.columns]
    if len(set(names)) < len(names):
        raise InputError(f"The frame has two columns of one name: {', '.join(names)}.")
    columns = {name: _from_pandas(frame.iloc[:, at]) for at, name in enumerate(names)}
    table = frame_table(pl.DataFrame(columns), "the frame", {"format": "pandas frame"}, options)
    table.nan_is_blank = True
    return table


def _from_pandas(column: Any) -> pl.Series:
    if isinstance(column.dtype, np.dtype) and column.dtype.kind in "biuf":
        return pl.Series(column.to_numpy())
    if column.dtype.kind == "M":
        return pl.Series(column.to_numpy("datetime64[us]"))
    if getattr(column.dtype, "storage", None) == "pyarrow":
        return pl.Series(column)
    if hasattr(column, "cat"):
        codes = pl.Series(column.cat.codes.to_numpy()).replace(-1, None)
        return series_of(column.cat.categories.tolist()).gather(codes)
    values = column.astype(object).where(column.notna(), None).tolist()
    if isinstance(next((value for value in values if value is not None), None), list | dict):
        return pl.Series(values, strict=False)
    return series_of(values)
