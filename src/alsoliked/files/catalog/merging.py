"""The fields that tables give for items, merged into one catalogue."""

from collections.abc import Container, Sequence
from typing import Any, NamedTuple

import msgspec
import polars as pl

from alsoliked.data.catalog import Catalog, Entry
from alsoliked.data.ids import Ids
from alsoliked.files.columns.interning import Interner


class Fields(NamedTuple):
    items: Ids
    frame: pl.DataFrame
    """A row for each item, in order: its number as `item`, and any of the fields of `Entry`.

    `untitled` is a text that may stand in for the title.
    """


def by_item(frame: pl.DataFrame, earliest: Container[str]) -> pl.DataFrame:
    """One row an item, in order. Lists add up; a later value wins, except in `earliest`."""
    if frame["item"].n_unique() == len(frame):
        return frame.sort("item")
    fields = []
    for name, kind in frame.drop("item").schema.items():
        cells = pl.col(name).drop_nulls()
        if kind.is_nested():
            fields.append(cells.explode().drop_nulls().unique(maintain_order=True))
        else:
            fields.append(cells.first() if name in earliest else cells.last())
    return frame.group_by("item").agg(fields).sort("item")


def merged(parts: Sequence[Fields]) -> Catalog:
    items, frame = parts[0]
    if len(parts) > 1:
        spellings = []
        for part in parts:
            items = items.union(part.items)
            spellings.append([items.texts[at] for at in items.find_all(part.items.texts).tolist()])
        frames = [
            part.frame.with_columns(item=items.numbers_of(texts))
            for part, texts in zip(parts, spellings, strict=True)
        ]
        frame = by_item(pl.concat(frames, how="diagonal"), earliest={"untitled"})
    if titles := [name for name in ("title", "untitled") if name in frame.columns]:
        frame = frame.with_columns(title=pl.coalesce(titles))
    said = frame.get_column("available", default=pl.Series(dtype=pl.Boolean).clear(len(frame)))
    unsaid = {items.texts[at] for at in said.is_null().arg_true().to_list()}
    columns = (_values(frame, field) for field in msgspec.structs.fields(Entry)[:6])
    return Catalog(items, list(map(Entry, *columns)), unsaid)


def _values(frame: pl.DataFrame, field: msgspec.structs.FieldInfo) -> list[Any]:
    if field.name not in frame.columns:
        return [field.default] * len(frame)
    column = frame[field.name]
    if not column.dtype.is_nested():
        return (column if field.default is None else column.fill_null(field.default)).to_list()
    # Items with the same categories share one tuple.
    codes, distinct = Interner().add(column)
    tuples = [tuple(dict.fromkeys(names or ())) for names in distinct.to_list()]
    return [tuples[code] for code in codes.tolist()]
