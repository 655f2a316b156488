"""Numbers kept as text, whose decimal mark only the whole column can settle.

A partition that has just `1.234` cannot tell what another's `2,5` makes of it. So each partition's
reader is also shown one example of every way in which the column writes its numbers.
"""

import polars as pl
from pyspark.sql import Column, DataFrame
from pyspark.sql import functions as sql

from alsoliked.files.columns.numbers import readings
from alsoliked.files.columns.parsing import ParsedTable
from alsoliked.files.formats.table import MARKS
from alsoliked.spark.failures import explained

Examples = dict[str, list[str]]
"""By the name of their column."""

# Numbers take far fewer shapes than this. A column of something else is refused when it is read.
MOST_SHAPES = 100_000


def examples_in(frame: DataFrame, column: Column) -> list[str]:
    # Which digits a number has says nothing of its mark, unless they are zeros in a short group.
    shape = sql.regexp_replace(sql.translate(column, "23456789", "1" * 8), "[01]{4,}", "1111")
    with explained():
        found = frame.select(sql.substring(shape, 1, 101)).distinct().limit(MOST_SHAPES).toArrow()
    shapes = pl.DataFrame(found).to_series().drop_nulls().sort()
    is_plain = shapes.cast(pl.Float32, strict=False).is_not_null()
    ways = {}
    for text, plain in zip(shapes, is_plain, strict=True):
        worth = readings(text.strip().strip(MARKS))
        if len(values := set(worth.values())) == 1 and abs(values.pop()) < 1e30:
            ways[plain, *worth] = text
    return list(ways.values())


def finish(rows: ParsedTable, examples: Examples) -> None:
    """As `rows.finish()`, with the examples as evidence and not as rows."""
    for role, numbers in rows.numbers.items():
        if texts := examples.get(rows.roles[role]):
            numbers.add(pl.Series(texts))
    rows.finish()
    for numbers in rows.numbers.values():
        numbers.values = numbers.values[: rows.length]
