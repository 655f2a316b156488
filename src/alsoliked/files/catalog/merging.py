"""What several tables say of items, merged into one catalogue."""

import functools
from collections.abc import Container, Sequence
from itertools import repeat
from typing import Any, NamedTuple

import polars as pl

from alsoliked.data.catalog import ATTRIBUTES, BLANK, Catalog, Entry
from alsoliked.data.fields import Fields, date_names
from alsoliked.data.ids import Ids
from alsoliked.files.columns.interning import Interner
from alsoliked.kernels.arrays import Array


class Entries(NamedTuple):
    items: Ids
    frame: pl.DataFrame
    """A row for each item, in order: its number as `item`, and any attributes of `Entry`.

    `untitled` is a text that may stand in for the title.
    """
    fields: list[Fields]
    """For each item, or empty where none has any."""
    has_dates: bool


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


def united(parts: Sequence[Ids]) -> tuple[Ids, list[Array]]:
    """All the ids, and where each part's are among them."""
    whole = functools.reduce(Ids.union, parts) if parts else Ids([])
    return whole, [part.numbers_in(whole) for part in parts]


def merged_fields(count: int, places: list[Array], parts: list[list[Fields]]) -> list[Fields]:
    if len(parts) == 1 and parts[0]:
        return parts[0]
    # Nothing changes an entry's dict, so the empty ones are one.
    fields: list[Fields] = [{}] * count
    for numbers, part in zip(places, parts, strict=True):
        for number, some in zip(numbers.tolist() if part else (), part, strict=True):
            fields[number] = fields[number] | some
    return fields


def merged(parts: Sequence[Entries]) -> Catalog:
    items, places = united([part.items for part in parts])
    frame = parts[0].frame
    if len(parts) > 1:
        frames = [part.frame.with_columns(item=at) for part, at in zip(parts, places, strict=True)]
        frame = by_item(pl.concat(frames, how="diagonal"), earliest={"untitled"})
    if titles := [name for name in ("title", "untitled") if name in frame.columns]:
        frame = frame.with_columns(title=pl.coalesce(titles))
    unsaid = {items.texts[at] for at in frame["available"].is_null().arg_true().to_list()}
    fields = merged_fields(len(items), places, [part.fields for part in parts])
    dates = map(date_names, fields) if any(part.has_dates for part in parts) else repeat(())
    columns = (_values(frame, name) for name in ATTRIBUTES)
    return Catalog(items, list(map(Entry, *columns, fields, dates)), unsaid)


def _values(frame: pl.DataFrame, attribute: str) -> list[Any]:
    default = getattr(BLANK, attribute)
    if attribute not in frame.columns:
        return [default] * len(frame)
    column = frame[attribute]
    if not column.dtype.is_nested():
        return (column if default is None else column.fill_null(default)).to_list()
    # Items with the same categories share one tuple.
    codes, distinct = Interner().add(column)
    tuples = [tuple(dict.fromkeys(names or ())) for names in distinct.to_list()]
    return [tuples[code] for code in codes.tolist()]
