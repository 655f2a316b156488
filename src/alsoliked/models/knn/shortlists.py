"""Everyone's nearest, without comparing every two who share a blockbuster.

Among all who hold some set of broad columns, the same few are nearest to anyone who shares just
that set: those who hold the least else. So each vector is compared only with the leaders of each
subset of its broad columns, and with all who share a narrow one. That is exact where values are
alike and the measure favours more overlap and a smaller size. A sample tells if it is near enough.
"""

import numpy as np

from alsoliked.kernels.arrays import CSR, Array, Mask
from alsoliked.kernels.lists import Lists
from alsoliked.kernels.ranking import best_of_rows
from alsoliked.kernels.sparse import grouped, row_sums, stacked, taken, transposed, where
from alsoliked.kernels.sparse_products import diagonal, largest_products
from alsoliked.kernels.threads import in_blocks
from alsoliked.models.scorer import TableRanker
from alsoliked.models.similarity import Similarity

# Up to this many inner steps, about ten seconds' worth, every pair is compared.
MOST_EXACT_STEPS = 3e10
# A broad column has more holders than this for each place in a list.
HOLDERS_PER_PLACE = 10
# A vector with more broad columns has too many subsets, and meets everyone who shares one.
MOST_BROAD = 8
MOST_SUBSETS = 50_000_000
STEPS_PER_CANDIDATE = 50
SAMPLE, LEAST_SHARE_OF_SCORE = 300, 0.997


def nearest_of_all(similarity: Similarity, length: int, allowed: Mask | None) -> CSR:
    """As `similarity.table`."""
    height = similarity.vectors.height
    if (exact_steps := similarity.steps(height)) <= MOST_EXACT_STEPS:
        return similarity.table(length, allowed)
    steps, is_broad = quickest_split(similarity, length)
    if steps < exact_steps / 2:
        shortlists = Shortlists(similarity, length, allowed, is_broad)

        def work(start: int, stop: int) -> CSR:
            return shortlists.nearest(np.arange(start, stop, dtype=np.int32))

        if shortlists.share_of_score() >= LEAST_SHARE_OF_SCORE:
            return stacked(in_blocks(work, height, steps, similarity.threads, "Finding neighbours"))
    return similarity.table(length, allowed)


def quickest_split(similarity: Similarity, length: int) -> tuple[float, Mask]:
    """About how many steps shortlists take at best, and which columns are broad for that."""
    vectors, turned = similarity.vectors, similarity.turned
    holders, best = turned.sizes.astype(float), (np.inf, turned.sizes < 0)
    least = HOLDERS_PER_PLACE * length
    while (is_broad := holders > least).any():
        counts = row_sums(vectors.with_values(is_broad[vectors.columns]))
        is_long = counts > MOST_BROAD
        subsets = np.exp2(counts[~is_long]).sum()
        # A long vector meets all holders of a broad column, and is met by them.
        met = np.where(is_broad, 2 * row_sums(turned.with_values(is_long[turned.columns])), holders)
        steps = STEPS_PER_CANDIDATE * float((met * holders).sum() + subsets * length)
        if subsets <= MOST_SUBSETS and steps < best[0]:
            best = steps, is_broad
        least *= 4
    return best


class Shortlists:
    def __init__(
        self, similarity: Similarity, length: int, allowed: Mask | None, is_broad: Mask
    ) -> None:
        self._similarity, self._length, self._allowed = similarity, length, allowed
        vectors, turned = similarity.vectors, similarity.turned
        height, width = vectors.height, similarity.width
        broad = where(vectors, is_broad[vectors.columns])
        is_long = broad.sizes > MOST_BROAD
        is_offered = np.ones(height, bool) if allowed is None else allowed
        own = _subsets(broad, np.sqrt(row_sums(vectors, power=2)), width)
        count = int(own.columns.max(initial=-1)) + 1
        holders = transposed(where(own, own.per_entry(is_offered)), count)
        ones, threads = diagonal(np.ones(count)), similarity.threads
        leaders = largest_products(ones, holders, height, length + 1, threads)
        is_met = turned.per_entry(~is_broad) | is_long[turned.columns]
        met = where(turned, is_met & is_offered[turned.columns])
        table = stacked([met, leaders, turned])
        # A long vector reads its columns from the last part, which leaves nobody out.
        whole = vectors.per_entry(is_long * np.int32(width + count))
        owners = [rows.per_entry(np.arange(height, dtype=np.int32)) for rows in (vectors, own)]
        rows = np.concatenate([vectors.columns + whole, own.columns + np.int32(width)])
        self._queries = grouped(np.concatenate(owners), rows, np.ones(len(rows), "f4"), height)
        self._candidates = TableRanker(table.with_values(np.ones(len(table.values), "f4")), height)

    def nearest(self, numbers: Array) -> CSR:
        found, lists = taken(self._queries, numbers), Lists.empty(len(numbers), self._length)
        found = self._candidates.totals(found)
        scores = self._similarity.of_pairs(numbers, found)
        if self._allowed is not None:
            scores *= self._allowed[found.columns]
        best_of_rows(found.with_values(scores), lists)
        return lists.packed()

    def share_of_score(self) -> float:
        """What some vectors' lists score in all, over what their exact lists do."""
        similarity = self._similarity
        some = np.random.default_rng(0).integers(similarity.vectors.height, size=SAMPLE, dtype="i4")
        vectors = taken(similarity.vectors, some)
        exact = similarity.nearest(vectors, some, self._length, self._allowed).values.sum()
        return float(self.nearest(some).values.sum() / exact) if exact else 0.0


def _subsets(broad: CSR, norms: Array, width: int) -> CSR:
    """A column for each set of columns, with the part of a short vector that lies in that set."""
    salts = np.random.default_rng(0).integers(2**63, size=width, dtype=np.uint64)
    owners, keys, parts, sizes = [], [], [], broad.sizes
    for size in range(1, MOST_BROAD + 1):
        rows = np.flatnonzero(sizes == size).astype(np.int32)
        entries = broad.starts[rows, None] + np.arange(size)
        is_in = (np.arange(1, 2**size) >> np.arange(size)[:, None] & 1).astype(np.uint8)
        owners.append(rows.repeat(is_in.shape[1]))
        keys.append((salts[broad.columns[entries]] @ is_in).ravel())
        shares = np.abs(broad.values[entries]) / norms[rows, None].clip(1e-30)
        parts.append((shares @ is_in).astype(np.float32).ravel())
    numbers = np.unique(np.concatenate(keys), return_inverse=True)[1]
    return grouped(np.concatenate(owners), numbers, np.concatenate(parts), broad.height)
