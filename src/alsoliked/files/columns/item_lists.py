"""Cells that hold several items, such as `1× Hoodie, 2× Cap` or `[301, 302]`."""  # noqa: RUF002

import re
from collections.abc import Callable, Iterator, Sequence

import numpy as np
import polars as pl

from alsoliked.files.columns.lookup import Roles
from alsoliked.files.columns.samples import filled, list_separator
from alsoliked.files.formats.table import LIST_MARK, Batch, Table, as_strings

# How a count is written, each with whether it comes before the name. The surest come first.
_COUNTS = {
    r"([0-9]+)\s?\u00d7\s": True,
    r"\s\u00d7\s?([0-9]+)": False,
    r"([0-9]+)\s?x\s": True,
    r"\sx\s?([0-9]+)": False,
}
# Under a singular heading these are as likely to be a size or an edition.
_PLURAL_COUNTS = {r"([0-9]+)\u00d7": True, r"\s\(([0-9]{1,3})\)": False}
_BETWEEN = r"\s*[,;|\n]\s*"
COUNT = "count in the cell"

Splitter = Callable[[pl.Series], pl.Series]


def bracketed_names(cells: pl.Series) -> pl.Series:
    """Lists as JSON, Python and PostgreSQL write them."""
    names = r"""\"[^"]*"|'[^']*'|[^,\s\[\]{}][^,\[\]{}]*"""
    return cells.str.extract_all(names).list.eval(pl.element().str.strip_chars("\"'"))


def item_splitter(table: Table, column: str) -> tuple[Splitter, str | None] | None:
    """What makes each cell a list, and the pattern of the count in a part. None for plain items."""
    cells = filled(table, column) if table.peek(column).dtype == pl.String else []
    if not cells:
        return None
    is_plural = bool(re.search(r"(?i)(s|\(s\)|list|_seq)$", column))
    for mark, is_first in (_COUNTS | (_PLURAL_COUNTS if is_plural else {})).items():
        count, joint, marked = f"{mark}$", f"({mark}){_BETWEEN}", f"${{1}}{LIST_MARK}"
        if is_first:
            count, joint, marked = f"^{mark}", f"{_BETWEEN}({mark})", f"{LIST_MARK}$1"
        # One item may be called `4 x 4 Frame`, but hardly all of them.
        counted = list(filter(re.compile(count).search, cells))
        sure = is_plural or any(re.search(joint, cell) or "\u00d7" in cell for cell in counted)
        if sure and 10 * len(counted) >= 8 * len(cells):
            return lambda texts: texts.str.replace_all(joint, marked).str.split(LIST_MARK), count  # noqa: B023
    if all(re.fullmatch(r"\[[^\[\]]*\]", cell) for cell in cells):
        return bracketed_names, None
    if is_plural:
        spaced = re.search("(?i)ids$|_seq$", column)
        if between := list_separator(cells, "|;," + " " * bool(spaced)):
            return lambda texts: texts.str.split(between), None
    return None


def with_a_row_an_item(table: Table, roles: Roles) -> Roles:
    """Make the table give a row for each item of a cell. Returns the roles that it then has."""
    column, whole = roles["item"], table.read
    if (found := item_splitter(table, column)) is None:
        return roles
    split, count = found

    def read(wanted: Sequence[str], spread: bool) -> Iterator[Batch]:
        for batch in whole([name for name in wanted if name != COUNT], spread):
            lists = split(as_strings(batch.frame[column]).str.strip_chars())
            rows = np.repeat(np.arange(len(lists)), lists.list.len().fill_null(0).clip(1))
            items = lists.explode(empty_as_null=True, keep_nulls=True)
            frame = batch.frame[rows].with_columns(items.alias(column))
            if count is not None:
                counts = items.str.extract(count).alias(COUNT)
                frame = frame.with_columns(counts, items.str.replace(count, "").alias(column))
            yield Batch(frame, batch.place_of_each()[rows], batch.broken)

    table.read = read
    # The row's quantity, price and id are those of all its items together.
    of_row = ("revenue", "price", "id", *(("amount", "value") if count else ()))
    roles = {role: name for role, name in roles.items() if role not in of_row}
    return roles | {"amount": COUNT} if count else roles
