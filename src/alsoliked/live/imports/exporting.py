"""A store's events and catalogue as frames that `import` takes back."""

import os
from typing import Any

import msgspec
import polars as pl

from alsoliked.data.catalog import ATTRIBUTES, Catalog
from alsoliked.errors import InputError
from alsoliked.files.output.writing import choose_format
from alsoliked.forks import check_polars
from alsoliked.live.db.address import refuse_database
from alsoliked.live.db.session import Session
from alsoliked.live.events.checking import FIELDS
from alsoliked.live.events.people import key_of

CATALOG_FIELDS = ("item", *ATTRIBUTES)
ROWS_AT_ONCE = 100_000
_SCHEMA = {
    "arrival": pl.Int64,
    **dict.fromkeys(FIELDS, pl.String),
    **dict.fromkeys(["value", "time"], pl.Float64),
}
_EVENTS = (
    "SELECT arrival, CASE WHEN person > 0 THEN name END, item, nullif(type, ''), value, time, "
    "basket, id FROM {events} JOIN {people} USING (person)"
)


def events_frame(session: Session, user: str | None) -> pl.DataFrame:
    """In the order they came."""
    check_polars()
    frames = [pl.DataFrame(schema=_SCHEMA)]
    if user is not None:
        key = key_of(session, user)
        rows = session.rows(f"{_EVENTS} WHERE person = ? ORDER BY arrival", key)
        frames.append(pl.DataFrame(rows, _SCHEMA, orient="row"))
    else:
        query, last = f"{_EVENTS} WHERE arrival > ? ORDER BY arrival LIMIT {ROWS_AT_ONCE}", 0
        while rows := session.rows(query, last):
            frames.append(pl.DataFrame(rows, _SCHEMA, orient="row"))
            last = rows[-1][0]
    time = (pl.col("time") * 1e6).round().cast(pl.Int64).cast(pl.Datetime("us", "UTC"))
    return pl.concat(frames).drop("arrival").with_columns(time)


def catalog_frame(catalog: Catalog | None) -> pl.DataFrame:
    check_polars()
    lists = ("categories", "tags")
    schema: dict[str, Any] = dict.fromkeys(CATALOG_FIELDS, pl.String)
    schema |= dict.fromkeys(lists, pl.List(pl.String)) | {"available": pl.Boolean}
    pairs = zip(catalog.items.texts, catalog.entries, strict=True) if catalog else ()
    rows = [{"item": item, **msgspec.structs.asdict(entry)} for item, entry in pairs]
    return pl.DataFrame(rows, schema)


def export_format(output: str | os.PathLike[str] | None, format: str | None) -> str:
    """Checked before any long work. A table is for people, and cannot be read back."""
    refuse_database(output)
    chosen = choose_format(output, format)
    if format == "table":
        raise InputError("An export is csv, json, jsonl or parquet.")
    return "csv" if chosen == "table" else chosen
