"""Predicting ratings from the nearest items or people."""

from abc import ABC, abstractmethod
from collections.abc import Callable
from functools import partial

import numpy as np

from alsoliked.data.histories import Histories
from alsoliked.data.lazy import lazy
from alsoliked.kernels.arrays import CSR, Array
from alsoliked.kernels.prediction import nearest_means
from alsoliked.kernels.sparse import row_sums, taken, transposed
from alsoliked.kernels.threads import in_blocks
from alsoliked.kernels.workspaces import WorkspacePool
from alsoliked.models.dataset import Dataset
from alsoliked.models.knn.settings import KNN, UserKNN
from alsoliked.models.measures import resolve
from alsoliked.models.row_cache import RowCache
from alsoliked.models.settings import neighbour_count


class Predictor(ABC):
    @abstractmethod
    def predict(self, histories: Histories, rows: Array, items: Array) -> Array:
        """The rating of each item (-1 if unknown) by the history in that place of `rows`."""

    def predict_one(self, history: Histories, item: int) -> float:
        pair = np.array([0, item], np.int32)
        return float(self.predict(history, pair[:1], pair[1:]).item())


class NeighbourPredictor(Predictor):
    """centre + the similarity-weighted mean of how far the neighbours' ratings are from theirs.

    The neighbours are the nearest among those that have a rating to give: the person's other
    items, or the item's other raters. A pruned table does not hold them, so rows are computed.
    """

    def __init__(self, model: KNN, data: Dataset) -> None:
        self._basis, self._threads = data.ratings, data.rules.threads
        self._by_user = isinstance(model, UserKNN)
        self._center = model.center or ("none" if model.score == "average" else "baseline")
        self._neighbours = min(neighbour_count(model.neighbors), 2**31)
        if model.measure is None:
            # Preferences say too little of ratings, and this measure has a shrink of its own.
            measure, shrink = resolve("pearson-baseline"), 0.0
        else:
            measure, shrink = model.resolved_measure(), model.shrink
        between = self._basis.between_users if self._by_user else self._basis.between_items
        self._similarity = between(measure, shrink)
        self._workspaces = WorkspacePool(
            partial(np.zeros, self._similarity.vectors.height, np.int32)
        )

        ratings, width = data.preferences.histories.rated, len(data.items)
        self._mean = float(ratings.values.mean(dtype=float))
        # One place more, at -1, for an unknown item.
        self._item_centres = np.zeros(width + 1, np.float32)
        if self._center == "baseline":
            self._item_centres[:] = np.append(self._basis.baselines.items, self._mean)
        elif self._center == "mean" and not self._by_user:
            self._item_centres[:] = np.append(self._means(transposed(ratings, width)), self._mean)
        if self._by_user:
            self._raters = transposed(self._centred(ratings)[1], width)

    def predict(self, histories: Histories, rows: Array, items: Array) -> Array:
        user_centres, offsets = self._centred(histories.rated)
        known = np.flatnonzero(items >= 0)
        means = np.full(len(items), np.nan)
        if self._by_user:
            vectors = self._basis.vectors(histories, self._similarity.measure)
            means[known] = self._grouped(
                lambda some: self._similarity.sparse(taken(vectors, some), histories.users[some]),
                rows[known],
                self._raters,
                items[known],
            )
        else:
            means[known] = self._grouped(self._item_rows, items[known], offsets, rows[known])
        means[np.isnan(means)] = self._mean if self._center == "none" else 0
        return np.asarray(user_centres[rows] + self._item_centres[items] + means)

    def _item_rows(self, items: Array) -> CSR:
        if len(items) > 1:
            return self._similarity.sparse(taken(self._similarity.vectors, items), items)
        table, (slot,) = self._remembered.rows(items)
        return table.part(slot, slot + 1)

    @lazy
    def _remembered(self) -> RowCache:
        """A single prediction would spend most of its time on a popular item's row."""
        similarity, count = self._similarity, len(self._basis.data.items)
        rows = partial(similarity.positive_rows, among=similarity.among(None))
        return RowCache(rows, count, count)

    def _grouped(
        self, similarities: Callable[[Array], CSR], targets: Array, offsets: CSR, rows: Array
    ) -> Array:
        """Each target's similarities are computed once, for all the pairs that have it."""
        order = np.argsort(targets)
        targets, rows = targets[order], rows[order].astype(np.int64)
        edges = np.flatnonzero(np.diff(targets, prepend=-1, append=-1))
        count, means = max(0, len(edges) - 1), np.empty(len(order))

        def work(start: int, stop: int) -> None:
            span = slice(edges[start], edges[stop])
            local = np.repeat(np.arange(stop - start), np.diff(edges[start : stop + 1]))
            found, zeros = similarities(targets[edges[start:stop]]), self._workspaces.take()
            pairs = found, local, offsets, rows[span]
            means[order[span]] = nearest_means(*pairs, self._neighbours, zeros)
            self._workspaces.append(zeros)

        if count:
            steps = self._similarity.steps(count)
            in_blocks(work, count, steps + 1000 * len(order), self._threads, "Predicting")
        return means

    def _centred(self, ratings: CSR) -> tuple[Array, CSR]:
        """Each person's part of the centre, and how far each rating lies from the whole of it."""
        if self._center == "baseline":
            users = self._basis.baselines.users(ratings)
        elif self._center == "mean" and self._by_user:
            users = self._means(ratings)
        else:
            users = np.zeros(ratings.height, np.float32)
        centres = ratings.per_entry(users) + self._item_centres[ratings.columns]
        return users, ratings.with_values(ratings.values - centres)

    def _means(self, ratings: CSR) -> Array:
        sizes = ratings.sizes
        return np.where(sizes > 0, row_sums(ratings) / sizes.clip(1), self._mean)
