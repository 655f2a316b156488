"""A store's events, catalogue and people as frames that `import` takes back."""

import os
from collections.abc import Mapping, Sequence
from typing import Any

import msgspec
import polars as pl

from alsoliked.data.catalog import ATTRIBUTES, Catalog
from alsoliked.data.fields import Fields
from alsoliked.errors import InputError
from alsoliked.files.output.writing import choose_format
from alsoliked.forks import check_polars
from alsoliked.live.db import imports, people
from alsoliked.live.db.address import refuse_database
from alsoliked.live.db.session import Session
from alsoliked.live.events.checking import FIELDS
from alsoliked.live.events.identity import TICKS

_OPTIONAL = ("position", "revenue")
_SCHEMA = {
    **dict.fromkeys(FIELDS, pl.String),
    **dict.fromkeys(["value", "time", *_OPTIONAL], pl.Float64),
    "arrival": pl.Int64,
}


def events_frame(session: Session, user: str | None) -> pl.DataFrame:
    """In the order they came. One person's has their fields too, as `user.country` and so on."""
    check_polars()
    key = None if user is None else people.key_of(session, user)
    parts = (
        pl.DataFrame(rows, _SCHEMA, orient="row") for rows in imports.exported_events(session, key)
    )
    frame = pl.concat([pl.DataFrame(schema=_SCHEMA), *parts])
    # Rounded as an import compares them. Far from 1970 a float cannot count all the microseconds,
    # so there the whole seconds are counted apart.
    time = pl.col("time")
    whole = time.floor() * (time.abs() * TICKS > 2**53)
    ticks = whole.cast(pl.Int64) * int(TICKS) + ((time - whole) * TICKS).round().cast(pl.Int64)
    unused = [name for name in _OPTIONAL if frame[name].null_count() == len(frame)]
    frame = frame.drop("arrival", *unused).with_columns(ticks.cast(pl.Datetime("us", "UTC")))
    if key is not None and (fields := people.fields_of(session, [key]).get(key)):
        frame = frame if len(frame) else frame.clear(1).with_columns(user=pl.lit(user))
        columns = _field_columns([fields] * len(frame))
        frame = frame.hstack([column.alias(f"user.{column.name}") for column in columns])
    return frame


def catalog_frame(catalog: Catalog | None, format: str) -> pl.DataFrame:
    check_polars()
    items, entries = (catalog.items.texts, catalog.entries) if catalog else ([], [])
    schema: dict[str, Any] = dict.fromkeys(("item", *ATTRIBUTES), pl.String)
    schema |= dict.fromkeys(["categories", "tags"], pl.List(pl.String)) | {"available": pl.Boolean}
    columns = {name: [getattr(entry, name) for entry in entries] for name in ATTRIBUTES}
    frame = pl.DataFrame({"item": items, **columns}, schema)
    return _with_fields(frame, [entry.fields for entry in entries], format)


def users_frame(fields: Mapping[str, Fields], format: str) -> pl.DataFrame:
    check_polars()
    frame = pl.DataFrame({"user": list(fields)}, {"user": pl.String})
    return _with_fields(frame, list(fields.values()), format)


def _with_fields(frame: pl.DataFrame, fields: Sequence[Fields], format: str) -> pl.DataFrame:
    return frame.hstack(
        [
            column.alias(f"fields.{column.name}") if column.name in frame.columns else column
            for column in _field_columns(fields, lists_as_text=format == "csv")
        ]
    )


def _field_columns(fields: Sequence[Fields], lists_as_text: bool = False) -> list[pl.Series]:
    """A field whose values are of several types becomes text, and a list as text is JSON."""
    columns = []
    for name in sorted({name for each in fields for name in each}):
        values = [each.get(name) for each in fields]
        kinds = set(map(type, values)) - {type(None)}
        if (len(kinds) > 1 and kinds != {int, float}) or (lists_as_text and list in kinds):
            values = list(map(_as_text, values))
        columns.append(pl.Series(name, values, strict=False))
    return columns


def _as_text(value: Any) -> str | None:
    plain = msgspec.to_builtins(value)
    return plain if isinstance(plain, str | None) else msgspec.json.encode(plain).decode()


def export_format(output: str | os.PathLike[str] | None, format: str | None) -> str:
    """Checked before any long work. A table is for people, and cannot be read back."""
    refuse_database(output)
    chosen = choose_format(output, format)
    if format == "table":
        raise InputError("An export is csv, json, jsonl or parquet.")
    return "csv" if chosen == "table" else chosen
