"""A person's own items, newest first."""

from collections.abc import Collection

import numpy as np

from alsoliked.data.event_types import IMPRESSION, meaning_of
from alsoliked.data.histories import Histories
from alsoliked.kernels.arrays import CSR, Array
from alsoliked.kernels.lists import Lists
from alsoliked.models.scorer import Contributions, Scorer, TableRanker, Wanted


class Recent(Scorer):
    """For one history with its timeline. The newest item scores 1, the next 1/2, and so on."""

    source = "history"

    def __init__(self, own_items: TableRanker, types: Collection[str] | None) -> None:
        self._ranker, self.width, self._types = own_items, own_items.width, types

    def best(self, histories: Histories, wanted: Wanted) -> Lists:
        assert histories.timelines is not None
        names, _, items, _, types, ages, steps = histories.timelines
        counts = np.array([self._counts(name) for name in names], bool)
        (events,) = counts.take(np.zeros(len(items), int) if types is None else types).nonzero()
        keys = [column[events] for column in (items, steps, ages) if column is not None]
        distinct = np.array(list(dict.fromkeys(keys[0][np.lexsort(keys)].tolist())), np.int32)
        scores = np.reciprocal(np.arange(1, len(distinct) + 1, dtype=np.float32))
        return self._ranker.best(
            CSR(np.array([0, len(scores)]), distinct, scores), histories, wanted
        )

    def _counts(self, type: str) -> bool:
        if self._types is None:
            return meaning_of(type) != IMPRESSION
        return type in self._types or meaning_of(type) in self._types

    def explain(self, history: Histories, items: Array) -> list[list[Contributions]]:
        parts = zip(items[:, None], self.score(history, items)[:, None], strict=True)
        return [[Contributions("item", item, score)] if score[0] else [] for item, score in parts]

    def steps(self, histories: Histories) -> float:
        return 100 * len(histories.items)
