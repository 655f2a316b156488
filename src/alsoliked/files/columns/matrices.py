"""A SciPy matrix as events: rows are users and columns are items."""

from typing import Any

import numpy as np
from numpy.typing import NDArray

from alsoliked.data.events import RATING, UNTYPED, Events, clean_type
from alsoliked.data.ids import Ids
from alsoliked.errors import InputError
from alsoliked.files.columns.ratings import fits_rating_scale
from alsoliked.files.options import ReadOptions
from alsoliked.kernels.arrays import Array
from alsoliked.notices import notice


def matrix_events(matrix: Any, options: ReadOptions) -> Events:
    """Each stored entry is an event, as a row of a file is. A stored zero is none, as in SciPy."""
    if matrix.ndim != 2 or matrix.dtype.kind not in "biuf":
        raise InputError("A matrix needs users as rows, items as columns and real numbers.")
    users, user_numbers = _counting_ids(matrix.shape[0])
    items, item_numbers = _counting_ids(matrix.shape[1])
    if matrix.format == "csr":
        user, columns = np.repeat(user_numbers, np.diff(matrix.indptr)), matrix.indices
    else:
        matrix = matrix.tocoo()
        user, columns = _look_up(user_numbers, matrix.row), matrix.col
    item, values = _look_up(item_numbers, columns[: len(user)]), matrix.data[: len(user)]
    lowest, highest = _extremes(values)
    if lowest <= 0 <= highest and not values.all():
        user, item, values = (column[values != 0] for column in (user, item, values))
        lowest, highest = _extremes(values)
    if not len(values):
        raise InputError("The matrix has no entries, so there are no rows to learn from.")
    limit = float(np.finfo(np.float32).max)
    if not -limit <= lowest <= highest <= limit:
        at = int(np.argmin(np.abs(values) <= limit))
        raise InputError(
            f"The matrix holds {values[at]} at row {users.texts[user[at]]}, "
            f"column {items.texts[item[at]]}. Values must be finite, not NaN or infinite."
        )
    kind = clean_type(options.type)
    if options.rating_column is not None:
        kind = RATING
    elif lowest == highest == 1:
        return Events(users, items, user, item, (kind,))
    elif not kind and options.amount_column is None and fits_rating_scale(lowest, highest):
        # SciPy sums a repeated pair as it makes a CSR matrix, which leaves mostly ones.
        counts = lowest == 1 and 2 * np.count_nonzero(values == 1) > len(values)
        kind, taken, other = (
            (UNTYPED, "counts", "rating") if counts else (RATING, "ratings", "amount")
        )
        notice(
            f"Took the matrix's values ({lowest:g} to {highest:g}) as {taken}. "
            f'If they are {"ratings" if counts else "counts"}, pass {other}_column="values".'
        )
    return Events(users, items, user, item, (kind,), value=values.astype(np.float32))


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
    ids = Ids(list(map(repr, labels := order.tolist())), integer=True)
    ids.labels = labels
    return ids, numbers


def _look_up(table: NDArray[np.int32], positions: Array) -> NDArray[np.int32]:
    """`table[positions]`, in pieces, as NumPy first widens all positions to 64 bits."""
    found = np.empty(len(positions), np.int32)
    for start in range(0, len(positions), 1 << 16):
        piece = slice(start, start + (1 << 16))
        table.take(positions[piece], out=found[piece], mode="wrap")
    return found
