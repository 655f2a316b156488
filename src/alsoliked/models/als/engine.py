"""Implicit ALS (Hu, Koren and Volinsky). Only items' factors are kept: a history is folded in."""

from typing import NamedTuple, cast

import numpy as np

from alsoliked.data.histories import Histories
from alsoliked.data.lazy import lazy
from alsoliked.kernels.arrays import CSR, Array
from alsoliked.kernels.dense import one_blas_thread
from alsoliked.kernels.factor_ranking import LongestFirst, rank_by_factors
from alsoliked.kernels.factors import Problems, improve
from alsoliked.kernels.lanes import aligned_zeros, padded
from alsoliked.kernels.lists import Lists
from alsoliked.kernels.sparse import transposed
from alsoliked.kernels.threads import in_blocks
from alsoliked.models.als.settings import ALS
from alsoliked.models.content.new_items import borrow_factors
from alsoliked.models.engine import Engine
from alsoliked.models.scorer import EVERY_ITEM, Contributions, Scorer, Wanted
from alsoliked.models.strengths import Strengths
from alsoliked.notices import progress

STEPS_IN_FIT = 2
# By default the likes together weigh this share of the blanks, on top of their own 1 each.
LIKES_TO_BLANKS = 0.05
# With fewer allowed than one item in this many, just those are scored.
NARROW = 32
_NONE = np.empty(0, np.int32)


class Loss(NamedTuple):
    """Each pair aims at the sign of its strength, with a weight of 1 + confidence x its size."""

    confidence: float
    ridge: float

    @classmethod
    def of(cls, model: ALS, by_user: CSR) -> "Loss":
        entries = max(1, len(by_user.values))
        users = max(1, int(np.count_nonzero(by_user.sizes)))
        items = max(1, int(np.count_nonzero(np.bincount(by_user.columns))))
        automatic = LIKES_TO_BLANKS * users * items / entries
        confidence = automatic if model.confidence is None else model.confidence
        # The largest singular value of random data of this shape. A ridge wipes out those below it.
        noise = (entries / users) ** 0.5 + (entries / items) ** 0.5
        return cls(confidence, model.regularization * (1 + confidence) * noise)

    def problems(self, strengths: CSR, ridges: Array) -> Problems:
        weighted = strengths.with_values(np.abs(strengths.values) * np.float32(self.confidence))
        targets = np.sign(strengths.values) * (1 + weighted.values)
        return Problems(weighted, targets, ridges, np.zeros_like(ridges))


def fit(engine: Engine) -> Scorer:
    model, data = cast(ALS, engine.model), engine.data
    strengths = Strengths.of(data, model.strength)
    if "als.factors" not in data.kept:
        by_user = strengths.rows(data.preferences.for_tables.histories.liked)
        loss = Loss.of(model, by_user)
        factors, ridges = item_factors(model, loss, by_user, len(data.items), data.rules.threads)
        borrow_factors(factors, data)
        data.kept.update({"als.loss": np.array(loss), "als.ridges": ridges, "als.factors": factors})
    loss, factors = Loss(*data.kept["als.loss"].tolist()), data.kept["als.factors"]
    return FactorScorer(model.name, strengths, loss, factors, data.kept["als.ridges"])


def item_factors(
    model: ALS, loss: Loss, by_user: CSR, width: int, threads: int | None
) -> tuple[Array, Array]:
    """The items' factors Y, turned so that Y'Y + ridge is diagonal, and that diagonal."""
    count = min(model.factors, width)
    ridges = np.zeros((1, padded(count)), np.float32)
    sides = [loss.problems(rows, ridges) for rows in (by_user, transposed(by_user, width))]
    users, items = (aligned_zeros(height, padded(count)) for height in (by_user.height, width))
    start = np.random.default_rng(model.seed).random((width, count), np.float32) - 0.5
    items[:, :count] = start * (sides[1].weighted.sizes > 0)[:, None] * (loss.ridge / width) ** 0.5

    def rotate(others: Array, own: Array) -> None:
        """Turning both sides alike changes no score. This turn makes `ridges` tell it all."""
        squares, axes = np.linalg.eigh(_gram(others[:, :count], threads))
        # Along a direction that the data lacks, factors would decay into slow subnormal numbers.
        axes *= squares > 1e-8 * loss.ridge
        for factors in (others, own):
            _turn(factors[:, :count], axes, threads)
        ridges[0] = np.pad(squares.clip(0), (0, padded(count) - count)) + loss.ridge

    with one_blas_thread(), progress("Factorising", model.iterations) as advance:
        for _ in range(model.iterations):
            for side, own, others in zip(sides, (users, items), (items, users), strict=True):
                rotate(others, own)
                improve(side, others, own, STEPS_IN_FIT, threads)
            advance(1)
        rotate(items, users[:0])
    return items, ridges


def _gram(factors: Array, threads: int | None) -> Array:
    def work(start: int, stop: int) -> Array:
        return np.asarray(factors[start:stop].T @ factors[start:stop])

    steps = factors.size * factors.shape[1] / 2
    return np.asarray(sum(in_blocks(work, len(factors), steps, threads, "Factorising")))


def _turn(factors: Array, axes: Array, threads: int | None) -> None:
    def work(start: int, stop: int) -> None:
        factors[start:stop] = factors[start:stop] @ axes

    in_blocks(work, len(factors), factors.size * len(axes) / 2, threads, "Factorising")


class FactorScorer(Scorer):
    def __init__(
        self, source: str, strengths: Strengths, loss: Loss, factors: Array, ridges: Array
    ) -> None:
        self.source, self._strengths, self.loss = source, strengths, loss
        self._factors, self._ridges, self.width = factors, ridges, len(factors)

    def best(self, histories: Histories, wanted: Wanted) -> Lists:
        lists = Lists.empty(len(histories.users), wanted.length)
        starts, items, strengths = self._strengths.queries(histories)
        allowed = wanted.allowed
        count = self.width if allowed is None else int(np.count_nonzero(allowed))
        if not (len(items) and count):
            return lists
        is_few = count * NARROW < self.width
        rank_by_factors(
            starts,
            items,
            strengths,
            histories.flags,
            wanted.barred_flags,
            EVERY_ITEM if allowed is None else allowed,
            np.flatnonzero(allowed).astype(np.int32) if allowed is not None and is_few else _NONE,
            *self._fitted,
            *lists,
        )
        return lists

    def explain(self, history: Histories, items: Array) -> list[list[Contributions]]:
        """A score is linear in the targets: y' A^-1 (the sum of target x y)."""
        problems = self.loss.problems(self._strengths.queries(history), self._ridges)
        rows, targets = problems.weighted, problems.targets
        own, wanted = self._factors[rows.columns].astype(float), self._factors[items].astype(float)
        with one_blas_thread():
            matrix = np.diag(self._ridges[0]) + (own.T * rows.values) @ own
            parts = np.linalg.solve(matrix, wanted.T).T @ own.T * targets
        offered = self.score(history, items) > 0
        return [
            [Contributions("item", rows.columns[scores != 0], scores[scores != 0])] if kept else []
            for scores, kept in zip(parts, offered, strict=True)
        ]

    def steps(self, histories: Histories) -> float:
        count, width = self._factors.shape
        # Understated for a large catalogue, whose factors are read once for a block of people.
        each = min(count * (1 + width / 16), max(250_000, count / 2))
        return float(histories.height * each + len(histories.items) * width)

    @lazy
    def _fitted(self) -> tuple[float, Array, Array, Array, Array, Array, Array]:
        factors, ridges = self._factors, self._ridges
        return float(self.loss.confidence), ridges, factors, *LongestFirst.of(factors, ridges)
