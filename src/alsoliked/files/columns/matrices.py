"""A SciPy matrix as events: rows are users and columns are items."""

from typing import Any

import numpy as np
from numpy.typing import NDArray

from alsoliked.data.events import RATING, UNTYPED, Events
from alsoliked.data.ids import Ids
from alsoliked.errors import InputError
from alsoliked.files.options import ReadOptions
from alsoliked.kernels.arrays import Array
from alsoliked.notices import notice

TOP_OF_UNNAMED_SCALE = 10


def fits_rating_scale(lowest: float, highest: float) -> bool:
    return lowest >= 0 and highest <= TOP_OF_UNNAMED_SCALE


def matrix_events(matrix: Any, options: ReadOptions) -> Events:
    """A stored zero is no entry, as everywhere in SciPy. The matrix is left unchanged."""
    if matrix.ndim != 2 or matrix.dtype.kind not in "biuf":
        raise InputError("A matrix needs users as rows, items as columns and real numbers.")
    rows = matrix.tocsr()
    lowest, highest = _extremes(rows.data)
    if not rows.has_canonical_format or (lowest <= 0 <= highest and not rows.data.all()):
        rows = rows.copy()
        rows.sum_duplicates()
        rows.eliminate_zeros()
        lowest, highest = _extremes(rows.data)
    if not rows.nnz:
        raise InputError("The matrix has no entries, so there are no rows to learn from.")
    limit = float(np.finfo(np.float32).max)
    if not -limit <= lowest <= highest <= limit:
        at = int(np.argmin(np.abs(rows.data) <= limit))
        raise InputError(
            f"The matrix holds {rows.data[at]} at row {rows.indptr.searchsorted(at, 'right') - 1}, "
            f"column {rows.indices[at]}. Values must be finite, not NaN or infinite."
        )
    users, user_numbers = _counting_ids(rows.shape[0])
    items, item_numbers = _counting_ids(rows.shape[1])
    user = np.repeat(user_numbers, np.diff(rows.indptr))
    item = _look_up(item_numbers, rows.indices)
    if options.rating_column is None and lowest == highest == 1:
        return Events(users, items, user, item)
    rated = options.rating_column is not None
    if not rated and options.amount_column is None and fits_rating_scale(lowest, highest):
        rated = True
        notice(
            f"Took the matrix's values ({lowest:g} to {highest:g}) as ratings. "
            'If they are counts, pass amount_column="values".'
        )
    types = (RATING if rated else UNTYPED,)
    return Events(users, items, user, item, types, value=rows.data.astype(np.float32))


def _extremes(values: Array) -> tuple[float, float]:
    return (float(values.min()), float(values.max())) if len(values) else (1.0, 1.0)


def _counting_ids(count: int) -> tuple[Ids, NDArray[np.int32]]:
    """The ids 0 to count - 1 in their order as text, and the place of each in that order."""
    values = np.arange(count)
    digits = np.searchsorted(10 ** np.arange(1, 11), values, "right")
    # Padding with zeros on the right gives text order; a stable sort puts 1 before 10.
    order = np.argsort(values * 10 ** (10 - digits), kind="stable")
    numbers = np.empty(count, np.int32)
    numbers[order] = values
    return Ids(list(map(str, order.tolist())), integer=True), numbers


def _look_up(table: NDArray[np.int32], positions: Array) -> NDArray[np.int32]:
    """`table[positions]`, in pieces, as NumPy first widens all positions to 64 bits."""
    found = np.empty(len(positions), np.int32)
    for start in range(0, len(positions), 1 << 16):
        piece = slice(start, start + (1 << 16))
        table.take(positions[piece], out=found[piece], mode="wrap")
    return found
