"""Of an order's line that is in several exports, the last of them is right. A refund is final."""

from collections import Counter
from collections.abc import Sequence
from hashlib import blake2b

import numpy as np
import polars as pl

from alsoliked.files.columns.parsing import ParsedTable
from alsoliked.files.columns.statuses import UNSETTLED
from alsoliked.kernels.arrays import Array

REPLACED = "replaced by a later export"


def drop_revised_lines(tables: Sequence[ParsedTable]) -> None:
    tables = [table for table in tables if "basket" in table.labels and not table.is_exact]
    # The tables of one file share their form.
    files = {id(table.table.form): number for number, table in enumerate(tables)}
    if len(files) < 2:
        return
    numbers = [files[id(table.table.form)] for table in tables]
    orders = pl.concat(
        pl.DataFrame({"order": table.labels["basket"].hashes(), "file": number})
        for table, number in zip(tables, numbers, strict=True)
    )
    recurring = orders.unique().filter(pl.col("order").is_duplicated(), pl.col("order") != 0)
    if recurring.is_empty():
        return
    keys = recurring["order"].unique().implode()
    lines = pl.concat(
        _lines(table, keys).with_columns(table=at, file=number)
        for at, (table, number) in enumerate(zip(tables, numbers, strict=True))
    )
    _drop_older(tables, lines)


def drop_revised_rows(table: ParsedTable, files: Array) -> None:
    """The same for one table that holds several exports. `files` numbers each row's."""
    orders = pl.Series(table.labels["basket"].hashes())
    lines = _lines(table, orders.filter(orders != 0).implode())
    _drop_older([table], lines.with_columns(table=0, file=files[lines["row"].to_numpy()]))


def _drop_older(tables: Sequence[ParsedTable], lines: pl.DataFrame) -> None:
    # A return in a file of its own subtracts. One beside its line goes when that line does.
    is_return, file, old = pl.col("return"), pl.col("file"), pl.col("old")
    age = file + pl.col("is_final") * len(tables)
    lines = lines.with_columns(old=age < age.max().over("line", "return"))
    lines = lines.filter(old | (is_return & (old & ~is_return).any().over("line", "file")))
    for (at,), some in lines.group_by("table"):
        table, rows = tables[at], some["row"].to_numpy()
        for reason, void in table.void.items():
            count = int(void[rows].sum())
            table.report.skipped += Counter({REPLACED: count, reason: -count})
            void[rows] = False
        table.skip(rows, REPLACED)


def fingerprint(table: ParsedTable) -> int:
    """The same for the same rows, in every version and process."""
    hasher = blake2b(digest_size=8)
    for labels in table.labels.values():
        hasher.update(labels.texts.str.join("\0").item().encode())
        hasher.update(labels.codes.data)
    columns = [table.times, *table.numbers.values()]
    for values in (*(column.values for column in columns if column), *table.void.values()):
        hasher.update(np.nan_to_num(values).data)
    return int.from_bytes(hasher.digest(), signed=True)


def _lines(table: ParsedTable, orders: pl.Series) -> pl.DataFrame:
    """The purchases in these orders, whether they stand or not."""
    baskets = table.labels["basket"]
    chosen = pl.Series(baskets.hashes()).is_in(orders).to_numpy()[baskets.codes]
    chosen &= table.purchases()
    if table.kept is not None:
        chosen &= np.logical_or.reduce([table.kept, *table.void.values()])
    rows = np.flatnonzero(chosen)
    keys = {"user": np.zeros(len(rows), np.uint64)}
    for role in table.labels.keys() - {"type"}:
        keys[role] = table.labels[role].hashes()[table.labels[role].codes[rows]]
    # With no customer, receipt 17 of another day is another receipt.
    time = np.zeros(len(rows)) if table.times is None else table.times.values[rows]
    amounts = table.numbers.get("amount")
    final = [void[rows] for reason, void in table.void.items() if reason not in UNSETTLED]
    return pl.DataFrame(
        {
            "row": rows,
            "is_final": np.logical_or.reduce([np.zeros(len(rows), bool), *final]),
            "line": pl.DataFrame([keys["user"], keys["basket"], keys["item"]])
            .with_columns(time=np.where(keys["user"] == 0, np.nan_to_num(time), 0))
            .hash_rows(),
            "return": np.zeros(len(rows), bool) if amounts is None else amounts.values[rows] < 0,
        }
    )
