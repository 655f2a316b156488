"""Taking a store's own export back as it was written.

The readers drop `.0` from a column of ids and keep seven digits of a value. That suits other
programs' files, so an export, which is known by its columns, has those columns read again.
"""

import os
from collections.abc import Sequence
from dataclasses import replace
from pathlib import Path
from typing import Any

import numpy as np
import polars as pl

from alsoliked.data.catalog import Catalog
from alsoliked.data.ids import Ids
from alsoliked.files.columns.labels import as_text
from alsoliked.files.formats.opening import open_tables
from alsoliked.files.options import DEFAULTS, ReadOptions
from alsoliked.files.report import Reading
from alsoliked.files.vocabulary import CATALOG_NAMES, EVENT_NAMES, Vocabulary
from alsoliked.live.events.checking import FIELDS
from alsoliked.live.imports.exporting import CATALOG_FIELDS

_IDS = ("user", "item", "basket")


def events(reading: Reading, source: Any, how: ReadOptions) -> Reading:
    found = reading.events
    if any(set(each.unused) - set(FIELDS) for each in reading.report.sources):
        return reading
    written = _as_written(source, how, EVENT_NAMES, FIELDS, [*_IDS, "value"])
    if written is None or len(written) != len(found):
        return reading
    exact: dict[str, Any] = {}
    for name in _IDS:
        numbers, texts = getattr(found, name), written[name]
        # The readers may also take a busy customer 0 for the guests.
        is_blanked = numbers is not None and (numbers < 0).sum() > (texts == "").sum()
        if is_blanked or texts.str.ends_with(".0").any():
            exact[f"{name}s"], exact[name] = Ids.intern(texts.to_list(), column=False)
    if found.value is not None:
        values = written["value"].cast(pl.Float64, strict=False).to_numpy()
        # Whatever else a cell holds, such as `1,5`, the readers know better.
        if np.allclose(values, found.value, rtol=1e-6, equal_nan=True):
            exact["value"] = values
    return replace(reading, events=replace(found, **exact))


def catalog(found: Catalog, source: Any, how: ReadOptions) -> Catalog:
    texts = found.items.texts
    if not all(text.lstrip("-").isdigit() for text in texts):
        return found
    written = _as_written(source, how, CATALOG_NAMES, CATALOG_FIELDS, ["item"])
    if written is None or not written["item"].str.ends_with(".0").all():
        return found
    unsaid = {f"{text}.0" for text in texts if text in found.unsaid}
    return Catalog(Ids([f"{text}.0" for text in texts]), found.entries, unsaid)


def _as_written(
    source: Any, how: ReadOptions, names: Vocabulary, layout: Sequence[str], wanted: list[str]
) -> pl.DataFrame | None:
    """These columns as text. None unless the source is an export that can be read twice."""
    if how != DEFAULTS or not all(map(_stays, source if isinstance(source, list) else [source])):
        return None
    parts = []
    with open_tables(source, names, how) as tables:
        for table in tables:
            if list(table.columns) != list(layout):
                return None
            for batch in table.read(wanted, False):
                cells = {name: batch.frame[name] for name in wanted}
                texts = {name: _text(name, cells[name], table.sheet_like) for name in wanted}
                parts.append(pl.DataFrame(texts))
    return pl.concat(parts) if parts else None


def _text(name: str, cells: pl.Series, sheet_like: bool) -> pl.Series:
    is_number = name == "value" and cells.dtype.is_numeric()
    return cells.cast(pl.String) if is_number else as_text(cells, sheet_like)


def _stays(source: Any) -> bool:
    if not isinstance(source, str | os.PathLike):
        return isinstance(source, pl.DataFrame)
    return "://" not in os.fspath(source) and Path(source).expanduser().is_file()
