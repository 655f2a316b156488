"""A totals row at the end of a sheet, and the lines of footer below it."""

import re
from collections.abc import Sequence

import numpy as np
import polars as pl

from alsoliked.files.columns.labels import Labels
from alsoliked.files.columns.numbers import looks_numeric
from alsoliked.files.escapes import TOTAL
from alsoliked.kernels.arrays import Array

# A totals row is looked for among this many of the last rows that hold anything.
LAST_ROWS = 10
_SIGN_OFF = re.compile(
    r"(generated|exported|printed|created|downloaded|report|page|source|note|end of)\b", re.I
)


class Tail:
    """The last rows of a table, as the text of their filled cells."""

    def __init__(self) -> None:
        self._rows: list[tuple[int, list[str]]] = []

    def add(self, frame: pl.DataFrame, first: int, empty: Array) -> None:
        """`first` is the number of the frame's first row, and `empty` are places within it."""
        near_end = np.arange(max(0, len(frame) - len(empty) - LAST_ROWS), len(frame))
        for at in np.setdiff1d(near_end, empty)[-LAST_ROWS:].tolist():
            texts = (str(cell or "").strip() for cell in frame.row(at))
            self._rows.append((first + at, list(filter(None, texts))))
        del self._rows[:-LAST_ROWS]

    def closing(self, owners: Labels, items: Labels, width: int) -> list[int]:
        """The totals row and then the footer's, if any. A row of data fills `width` cells."""
        found = []
        for row, cells in reversed(self._rows):
            found.append(row)
            if _is_totals(row, cells, owners, items):
                return found[::-1]
            if not _is_footer(row, cells, (owners, items), width):
                break
        return []


def _is_totals(row: int, cells: list[str], owners: Labels, items: Labels) -> bool:
    """It starts with a word such as Total, and its user has no other row."""
    label, *rest = cells or [""]
    figures = list(map(looks_numeric, rest))
    if not re.search(TOTAL, label) or (rest and not any(figures)):
        return False
    # Under an item, a sum or count may happen to equal a real id.
    return not _recurs(owners, row) and (all(figures) or not _recurs(items, row))


def _is_footer(row: int, cells: list[str], ids: Sequence[Labels], width: int) -> bool:
    """It is no event; or it is words, split at a comma, that no other row has."""
    if not all(labels.texts[int(labels.codes[row])] for labels in ids):
        return True
    is_remark = len(cells) < width or bool(_SIGN_OFF.match(cells[0]))
    return is_remark and not any(_recurs(labels, row) for labels in ids)


def _recurs(labels: Labels, row: int) -> bool:
    code = labels.codes[row]
    return bool(labels.texts[int(code)] and np.count_nonzero(labels.codes == code) > 1)


def catalog_closing(ids: Labels, described: Array) -> Array:
    """The rows from a last id such as Total on, if none below it says anything of its item."""
    texts = ids.texts.gather(ids.codes)
    for row in reversed((texts != "").arg_true().tail(LAST_ROWS).to_list()):
        if re.search(TOTAL, texts[row]) and not ids.escaped[int(ids.codes[row])]:
            return np.arange(row, len(texts))
        if described[row] and not _SIGN_OFF.match(texts[row]):
            break
    return np.arange(0)
