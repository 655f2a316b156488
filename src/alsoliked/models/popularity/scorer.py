"""What the most people like: a model, and every other model's fallback."""

from functools import partial
from typing import Literal

import numpy as np

from alsoliked.data.histories import Histories
from alsoliked.data.lazy import lazy
from alsoliked.kernels.arrays import Array
from alsoliked.kernels.lists import Lists, top_up
from alsoliked.kernels.workspaces import WorkspacePool
from alsoliked.models.scorer import EVERY_ITEM, Contributions, Scorer, Wanted

# For more, filtering the order once beats passing over what is not allowed for each.
MANY_LISTS = 16
# The sources of what fills short lists in bulk.
FALLBACKS = ("popular", "trending")


class Popularity(Scorer):
    source = "popular"
    reason: Literal["popular", "trending"] = "popular"

    def __init__(self, likers: Array) -> None:
        self.scores, self.width = likers, len(likers)
        self._workspaces = WorkspacePool(partial(np.zeros, len(likers), bool))

    @lazy
    def _order(self) -> Array:
        order = np.argsort(-self.scores, kind="stable")
        return order[: np.count_nonzero(self.scores)].astype(np.int32)

    def best(self, histories: Histories, wanted: Wanted) -> Lists:
        lists = Lists.empty(histories.height, wanted.length)
        self.top_up(lists, histories, wanted)
        return lists

    def top_up(self, lists: Lists, histories: Histories, wanted: Wanted) -> None:
        order, allowed = self._order, EVERY_ITEM if wanted.allowed is None else wanted.allowed
        if len(allowed) and histories.height > MANY_LISTS:
            order = order[allowed[order]]
        own, is_taken = (
            (histories.starts, histories.items, histories.flags),
            self._workspaces.take(),
        )
        top_up(lists, order, self.scores, allowed, *own, wanted.barred_flags, is_taken)
        self._workspaces.append(is_taken)

    def explain(self, history: Histories, items: Array) -> list[list[Contributions]]:
        return [
            [Contributions(self.reason, item, likers)] if likers[0] else []
            for item, likers in zip(items[:, None], self.scores[items, None], strict=True)
        ]

    def steps(self, histories: Histories) -> float:
        return len(histories.items) + 100 * histories.height
