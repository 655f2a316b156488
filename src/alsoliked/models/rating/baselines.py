"""The rating to expect from how kind a person is and how well an item does."""

from typing import NamedTuple

import numpy as np

from alsoliked.kernels.arrays import CSR, Array
from alsoliked.kernels.sparse import row_sums, transposed

# Koren's alternating least squares for biases, with the settings that Surprise uses.
USER_RIDGE, ITEM_RIDGE, ROUNDS = 15, 10, 10


class Baselines(NamedTuple):
    """The mean plus each item's bias. A person's bias follows from their ratings, as a guest's."""

    items: Array

    @classmethod
    def of(cls, ratings: CSR, width: int) -> "Baselines":
        by_item = transposed(ratings, width)
        totals = row_sums(by_item)
        mean = totals.sum() / max(1, len(ratings.values))
        users = np.zeros(ratings.height, np.float32)
        for _ in range(ROUNDS):
            explained = row_sums(by_item.with_values(users[by_item.columns]))
            left = totals - mean * by_item.sizes - explained
            baselines = cls((mean + left / (ITEM_RIDGE + by_item.sizes)).astype(np.float32))
            users = baselines.users(ratings)
        return baselines

    def users(self, ratings: CSR) -> Array:
        left = ratings.with_values(ratings.values - self.items[ratings.columns])
        return np.asarray(row_sums(left) / (USER_RIDGE + ratings.sizes), np.float32)

    def residuals(self, ratings: CSR) -> CSR:
        expected = self.items[ratings.columns] + ratings.per_entry(self.users(ratings))
        return ratings.with_values(ratings.values - expected)
