"""How finely the work is cut. No answer depends on it."""

import math
from typing import Annotated

from msgspec import Meta

from alsoliked.data.options import Options

# Fewer entries than this are done before another task would have started.
WORTH_A_TASK = 250_000
# While a block is compared, an entry of it takes the memory of about so many sums.
SUMS_FOR_AN_ENTRY = 6


class Sizing(Options, frozen=True, kw_only=True):
    block_size: Annotated[int, Meta(ge=16, le=200_000_000)] = 16_000_000
    """The entries in a block of vectors. A task holds two."""
    cores: int = 1

    @property
    def batch_size(self) -> int:
        """The entries in what travels as one value, or is worked on as a whole by NumPy."""
        return self.block_size // 4

    def batches(self, entries: int) -> int:
        return _count(entries, self.batch_size, self.cores)

    def blocks(self, entries: int) -> int:
        """Enough that each fits a task, and that their pairs keep every core busy."""
        return _count(entries, self.block_size, self._for_pairs)

    def squares(self, entries: int, vectors: int, lanes: int) -> int:
        """The same, for a task that holds `lanes` sums for each pair in place of the entries."""
        side = math.isqrt(SUMS_FOR_AN_ENTRY * self.block_size // lanes)
        return max(math.ceil(vectors / side), _count(entries, max(1, entries), self._for_pairs))

    @property
    def _for_pairs(self) -> int:
        return math.ceil(math.sqrt(2 * self.cores))

    def rows(self, entries_a_row: float) -> int:
        return max(1, int(self.batch_size / max(1, entries_a_row)))


def _count(entries: int, size: int, wished: int) -> int:
    return max(1, math.ceil(entries / size), min(wished, math.ceil(entries / WORTH_A_TASK)))
