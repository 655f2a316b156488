"""Predicting ratings from their factorisation. A history is folded in, so it may be anyone's."""

import numpy as np

from alsoliked.data.histories import Histories
from alsoliked.kernels.arrays import Array
from alsoliked.kernels.folding import fold_and_predict, predict_one
from alsoliked.kernels.lanes import aligned_zeros
from alsoliked.kernels.threads import in_blocks
from alsoliked.models.dataset import Dataset
from alsoliked.models.rating.factorisation import Factorisation, factorise
from alsoliked.models.rating.predictors import Predictor

FACTORS, ROUNDS = 32, 12


class FactorPredictor(Predictor):
    def __init__(self, data: Dataset, factors: int = FACTORS, rounds: int = ROUNDS, seed: int = 0):
        self._threads = data.rules.threads
        names = [f"rated.{name}" for name in Factorisation._fields]
        if names[-1] not in data.kept:
            ratings = data.preferences.histories.rated
            fitted = factorise(ratings, len(data.items), factors, rounds, seed, self._threads)
            data.kept.update(zip(names, fitted, strict=True))
        fitted = Factorisation(*(data.kept[name] for name in names))
        # One row more, at -1, for an unknown item.
        moments = aligned_zeros(3, len(fitted.means) + 1, len(fitted.centre))
        moments[0, -1] = fitted.unknown
        for target, given in zip(
            moments, (fitted.means, fitted.variances, fitted.hints), strict=True
        ):
            target[:-1] = given
        # To a person, an item's bias is apart, and a certain 1 stands in its place.
        biases = moments[0, :, 0].copy()
        moments[0, :, 0], moments[1, :, 0] = 1, 0
        person = np.array([fitted.centre, fitted.ridges], np.float32)
        self._fitted = moments, biases, person, fitted.scale

    def predict_one(self, history: Histories, item: int) -> float:
        return predict_one(history.items, history.ratings_or_nan, item, *self._fitted)

    def predict(self, histories: Histories, rows: Array, items: Array) -> Array:
        rated = histories.starts, histories.items, histories.ratings_or_nan
        order, predicted = np.argsort(rows), np.empty(len(rows))

        def work(start: int, stop: int) -> None:
            some = order[start:stop]
            predicted[some] = fold_and_predict(*rated, rows[some], items[some], *self._fitted)

        steps = 100 * (len(histories.items) + len(rows) + 20 * histories.height)
        in_blocks(work, len(rows), steps, self._threads, "Predicting")
        return predicted
