"""Rows of a table too large to hold, worked out on request and kept while there is room."""

from collections.abc import Callable

import numpy as np

from alsoliked.kernels.arrays import CSR, Array, narrowed
from alsoliked.kernels.workspaces import WorkspacePool

MOST_ENTRIES = 4_000_000


class _Buffer:
    """Rows are only ever added, so a table that was handed out stays true."""

    def __init__(self, height: int, width: int) -> None:
        # Row 0 is empty, and stands for none. Memory is taken only as it is written.
        self.slots, self.starts = np.zeros(height, np.int32), np.zeros(height + 2, np.int64)
        self.columns = np.empty(MOST_ENTRIES + width, narrowed(self.slots[:0], width).dtype)
        self.values, self.count = np.empty(len(self.columns), np.float32), 1

    def add(self, numbers: Array, rows: CSR) -> bool:
        first, count = self.starts[self.count], self.count + len(numbers)
        if (last := first + len(rows.values)) > len(self.values):
            return False
        self.columns[first:last], self.values[first:last] = rows.columns, rows.values
        self.starts[self.count : count + 1] = first + rows.starts
        self.slots[numbers], self.count = np.arange(self.count, count), count
        return True


class RowCache:
    """`compute` gives some rows of the table. Ask for one, or for `MOST_ENTRIES` at most."""

    def __init__(self, compute: Callable[[Array], CSR], height: int, width: int) -> None:
        self._compute, self._shape = compute, (height, width)
        self._buffers = WorkspacePool(lambda: _Buffer(height, width))

    def rows(self, numbers: Array) -> tuple[CSR, Array]:
        """A table that holds these rows, and where each is in it."""
        buffer = self._buffers.take()
        while not (slots := buffer.slots[numbers]).all():
            missing = np.unique(numbers[slots == 0])
            if not buffer.add(missing, self._compute(missing)):
                assert buffer.count > 1
                buffer = _Buffer(*self._shape)
        table = CSR(buffer.starts[: buffer.count + 1], buffer.columns, buffer.values)
        # However many threads come at once, two buffers are all that is kept.
        if len(self._buffers) < 2:
            self._buffers.append(buffer)
        return table, slots
