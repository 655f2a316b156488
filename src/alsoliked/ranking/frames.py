"""Lists in bulk, as Polars frames."""

from collections.abc import Sequence
from contextlib import suppress
from typing import Any

import numpy as np
import polars as pl

from alsoliked.data.catalog import Catalog
from alsoliked.data.ids import Ids
from alsoliked.files.options import ReadOptions
from alsoliked.files.output.display import readable
from alsoliked.files.reading import read_pairs
from alsoliked.forks import check_polars
from alsoliked.kernels.arrays import CSR, Array
from alsoliked.kernels.threads import in_blocks
from alsoliked.notices import notice
from alsoliked.ranking.answers import ratings
from alsoliked.ranking.results import column_for
from alsoliked.ranking.snapshot import NOBODY, Snapshot
from alsoliked.ranking.stages.listing import Listing


def frame(
    listing: Listing,
    offset: int,
    owners: tuple[str, Ids],
    listed: tuple[str, Ids],
    sources: tuple[str, str] | None = None,
    titles: Sequence[str | None] | None = None,
    threads: int | None = 1,
    fields: Sequence[pl.Series] = (),
) -> pl.DataFrame:
    """A row for each entry. `owners` and `listed` give a column's name and the ids in it."""
    check_polars()
    owner_ids, listed_ids = _labels(owners[1]), _labels(listed[1])
    names = None if titles is None else pl.Series(titles, dtype=pl.String)

    def work(start: int, stop: int) -> pl.DataFrame:
        rows = listing.rows.part(start, stop)
        ranks = rows.ranks
        ranks += offset + 1
        columns = {
            owners[0]: _repeated(owner_ids[start:stop], rows),
            listed[0]: _picked(listed_ids, rows),
            "rank": pl.Series(ranks),
            "score": pl.Series(rows.values),
        }
        if sources is not None and listing.is_fallback is None:
            columns["source"] = pl.Series(sources).new_from_index(0, len(ranks))
        elif sources is not None and listing.is_fallback is not None:
            flags = listing.is_fallback[listing.rows.starts[start] :][: len(ranks)]
            columns["source"] = pl.Series(sources).gather(flags.astype(np.uint32))
        if names is not None and owners[1] is listed[1]:
            columns["title"] = _repeated(names[start:stop], rows)
            columns[f"{listed[0]}_title"] = _picked(names, rows)
        elif names is not None:
            columns["title"] = _picked(names, rows)
        for field in fields:
            columns[column_for(field.name, columns)] = field.gather(rows.columns.view(np.uint32))
        return pl.DataFrame(columns)

    # Blocks of a million rows are large enough for NumPy to ask for huge pages.
    steps = 8 * len(listing.rows.values)
    return pl.concat(in_blocks(work, listing.rows.height, steps, threads, "Listing"))


def field_columns(
    catalog: Catalog | None, names: Sequence[tuple[str, str]] | None
) -> list[pl.Series]:
    """Each with a value for every item. A field of mixed kinds becomes text."""
    check_polars()
    if catalog is None or not names:
        return []
    columns, found = [], catalog.fields_of(range(len(catalog.entries)), names)
    for name in dict(names):
        values = [fields[name] for fields in found]
        kinds = set(map(type, values)) - {type(None)}
        if len(kinds) > 1 and kinds != {int, float}:
            values = [None if value is None else readable(value) for value in values]
        columns.append(pl.Series(name, values, strict=False))
    return columns


def _labels(ids: Ids) -> pl.Series:
    with suppress(OverflowError):
        if ids.integer:
            return pl.Series(np.fromiter(ids.labels, np.int64, len(ids)))
    return pl.Series(ids.labels, dtype=None if ids.integer else pl.String, strict=False)


def _repeated(per_row: pl.Series, rows: CSR) -> pl.Series:
    # NumPy is several times quicker with numbers, since it asks for huge pages.
    if per_row.dtype == pl.Int64:
        return pl.Series(rows.per_entry(per_row.to_numpy()))
    return per_row.gather(rows.per_entry(np.arange(rows.height, dtype=np.uint32)))


def _picked(per_column: pl.Series, rows: CSR) -> pl.Series:
    if per_column.dtype == pl.Int64:
        return pl.Series(per_column.to_numpy()[rows.columns])
    return per_column.gather(rows.columns.view(np.uint32))


def predictions(snapshot: Snapshot, pairs: Any, options: ReadOptions) -> pl.DataFrame:
    given = pl.DataFrame(
        dict(zip(("user", "item"), read_pairs(pairs, options), strict=True)), strict=False
    )
    data = snapshot.data
    rows, items = _numbers(data.users, given["user"]), _numbers(data.items, given["item"])
    if unknown := np.count_nonzero(items < 0):
        first = given["item"][int(items.argmin())]
        notice(
            f'Pairs whose item is not in the data, such as "{first}", '
            f"get the user's usual rating: {unknown:,}."
        )
    known, predicted = rows >= 0, np.empty(len(rows), np.float32)
    if snapshot.nameable is not None:
        known[known] = snapshot.nameable[rows[known]]
    users, rows_among = np.unique(rows[known], return_inverse=True)
    histories = data.preferences.histories.take(users)
    predicted[known] = ratings(snapshot, histories, rows_among.astype(np.int32), items[known])
    if not known.all():
        predicted[~known] = ratings(snapshot, NOBODY, np.zeros_like(rows[~known]), items[~known])
    whole = [
        given[name].cast(pl.Int64)
        for name, ids in (("user", data.users), ("item", data.items))
        if ids.integer and given[name].str.contains(r"^(0|-?[1-9][0-9]{0,17})$").all()
    ]
    return given.with_columns(*whole, rating=predicted)


def _numbers(ids: Ids, column: pl.Series) -> Array:
    distinct = column.unique()
    found = pl.Series(ids.find_all(distinct.to_list()))
    return column.replace_strict(distinct, found, return_dtype=pl.Int32).to_numpy(writable=True)
