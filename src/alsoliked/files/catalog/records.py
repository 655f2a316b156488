"""A table with a row for each item or person, read whole."""

from collections.abc import Iterable

import numpy as np
import polars as pl

from alsoliked.data.ids import Ids
from alsoliked.files.catalog.fields import typed
from alsoliked.files.columns.footers import catalog_closing
from alsoliked.files.columns.labels import Labels, as_text
from alsoliked.files.columns.parsing import bad_row
from alsoliked.files.escapes import quoted
from alsoliked.files.formats.table import Table
from alsoliked.files.options import ReadOptions
from alsoliked.files.vocabulary import TYPE_NOTE, is_store_export
from alsoliked.notices import notice


class KeyedTable:
    """`cells` has the columns asked for. Text is trimmed, and null where it is blank."""

    def __init__(
        self, table: Table, key: str, columns: Iterable[str], options: ReadOptions
    ) -> None:
        self.table, self._key, self._options = table, key, options
        self._ids = Labels(table.sheet_like, is_store_export(table.columns))
        self._bad: dict[int, str] = {}
        columns = list(dict.fromkeys(columns)) or [key]
        frames, places = [], [np.arange(0)]
        for batch in table.read(list(dict.fromkeys([key, *columns])), False):
            self._ids.add(batch.frame[key])
            frames.append(pl.DataFrame({name: self._tidy(batch.frame[name]) for name in columns}))
            places.append(batch.place_of_each())
            self._bad |= batch.broken
        self._places = np.concatenate(places)
        blank = pl.DataFrame(schema=dict.fromkeys(columns, pl.String))
        self.cells = pl.concat(frames or [blank], how="vertical_relaxed")
        for fault in self._ids.finish():
            for row, value in zip(fault.rows.tolist(), fault.values, strict=True):
                self.refuse(row, f"{table.label(key)} {quoted(value)} {fault.complaint}")
        others = (column.is_not_null().to_numpy() for column in self.cells if column.name != key)
        self._described = np.logical_or.reduce([np.zeros(len(self._places), bool), *others])
        self.is_data = np.ones(len(self._places), bool)
        """False for a repeated header, a totals row and a footer."""
        if table.sheet_like:
            self.is_data[catalog_closing(self._ids, self._described)] = False
            if table.named and (headers := self._ids.where(self._ids.texts == key)) is not None:
                self.is_data &= ~headers

    def _tidy(self, cells: pl.Series) -> pl.Series:
        if cells.null_count() == len(cells):
            return pl.Series(dtype=pl.Null).clear(len(cells))
        if cells.dtype.is_numeric() or cells.dtype in (pl.Boolean, pl.Date, pl.Datetime):
            return cells
        texts = as_text(cells, self.table.sheet_like)
        is_ascii = texts.str.len_bytes().sum() == texts.str.len_chars().sum()
        return (texts if is_ascii else texts.str.normalize("NFC")).set(texts == "", None)

    def text(self, column: str) -> pl.Series:
        cells = self.cells[column]
        return (
            cells
            if cells.dtype == pl.String
            else as_text(cells, False).replace("", None).alias(column)
        )

    def refuse(self, row: int, why: str) -> None:
        self._bad[int(self._places[row])] = why

    def fill_blank_ids(self, names: pl.Series) -> None:
        labels = Labels(False)
        labels.add(names)
        labels.finish()
        self._ids.fill_blanks(labels)
        if self.table.sheet_like:
            self.is_data[catalog_closing(self._ids, self._described)] = False

    def keep(self, what: str) -> tuple[Ids, pl.Series]:
        """Drop the rows that cannot be used. Returns the ids, and each row's number among them."""
        table, bad = self.table, self._bad
        for message in [bad_row(table, at, bad[at], self._options) for at in sorted(bad)][:5]:
            notice(f"Skipped {message}")
        kept = self.is_data & ~np.isin(self._places, list(bad))
        if (blank := self._ids.blank()) is not None:
            if nameless := np.count_nonzero(blank & kept & self._described):
                notice(f"Skipped {nameless:,} row(s) with a blank {what} in {table.name}.")
            kept &= ~blank
        if bad:
            notice(f"Skipped {len(bad):,} unreadable row(s) in {table.name}.")
        self.kept, self.cells = kept, self.cells.filter(kept)
        ids, numbers = self._ids.ids(kept)
        return ids, pl.Series(numbers)

    def fields(
        self, numbers: pl.Series, columns: list[str], known: dict[str, pl.Series]
    ) -> pl.DataFrame:
        """A row of typed fields for each id, in order. Of its own rows, the first to say wins.

        `known` are the columns whose types are settled.
        """
        frame = pl.DataFrame(
            {
                TYPE_NOTE.sub("", name): known[name]
                if name in known
                else typed(self.cells[name], self.table, self._options)
                for name in columns
            }
        )
        if frame.is_empty():
            return frame
        if numbers.n_unique() == len(numbers):
            return frame[numbers.arg_sort()]
        firsts = frame.group_by(numbers.alias("\0")).agg(pl.all().drop_nulls().first())
        return firsts.sort("\0").drop("\0")
