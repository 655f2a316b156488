"""The default model: EASE, with recent steps and rising items where the data has an order."""

from collections.abc import Callable
from functools import partial
from typing import cast

import numpy as np

from alsoliked.data.histories import Histories
from alsoliked.kernels.arrays import CSR, Array
from alsoliked.kernels.sparse import stacked
from alsoliked.models.content.new_items import with_newcomers
from alsoliked.models.dataset import Dataset
from alsoliked.models.ease.settings import EASE
from alsoliked.models.ease.weights import weights_for, weights_of
from alsoliked.models.engine import Engine
from alsoliked.models.item_table import Unpruned
from alsoliked.models.scorer import Contributions, Scorer
from alsoliked.models.sequence.for_you import Timing, step_weights, timing_of, weighted_rows
from alsoliked.models.settings import neighbour_count
from alsoliked.models.strengths import Strengths
from alsoliked.models.weight_table import WeightTable

NEWCOMER_SHARE, FEWEST_NEWCOMERS = 0.25, 10
# From this rise on, an item's reasons say that it is rising.
NOTABLE_RISE = 1.2
TIMING_KEPT = "weights", "lifts", "rises"


def fit(engine: Engine) -> Scorer:
    model, data = cast(EASE, engine.model), engine.data
    strengths = Strengths.of(data, model.strength)
    neighbours, preferences = neighbour_count(model.neighbors), data.preferences

    def build(new_share: float = 1) -> CSR:
        table = weights_of(model, data, strengths)
        if data.terms is None:
            return table
        weight = NEWCOMER_SHARE * model.content_weight / (model.content_weight + model.ridge)
        # Where few likes go to new items, most of those that lack any are just unsold.
        most = max(FEWEST_NEWCOMERS, round(new_share * min(neighbours, len(data.items))))
        return with_newcomers(table, data, weight, min(most, -(-neighbours // 2)))

    def build_with_time() -> CSR:
        timing = timing_for(model, data)
        data.kept.update({f"for_you.{name}": getattr(timing, name) for name in TIMING_KEPT})
        table = build(timing.new_share)
        table.values[:] *= timing.lifts[table.columns]
        return stacked([table, timing.rising])

    if engine.follows_time and (preferences.has_order or preferences.has_times):
        table, unpruned = data.keep_csr("for_you", build_with_time), engine.item_similarity
        return TimedTable(model.name, table, neighbours, unpruned, strengths, data)
    table, width = data.keep_csr("ease", build), len(data.items)
    return WeightTable(model.name, table, width, neighbours, engine.item_similarity, strengths)


def timing_for(model: EASE, data: Dataset) -> Timing:
    strengths = Strengths.of(data, model.strength)
    fit_part = partial(weights_for, model, strengths)
    return timing_of(data.population, strengths, fit_part, data.rules.threads)


class TimedTable(WeightTable):
    """Each column holds its item's lift, and one more row the items that are rising."""

    def __init__(
        self,
        source: str,
        table: CSR,
        neighbours: int,
        unpruned: Callable[[], Unpruned],
        strengths: Strengths,
        data: Dataset,
    ) -> None:
        super().__init__(source, table, len(data.items), neighbours, unpruned, strengths)
        self.weights, self.lifts, self._rises = (data.kept[f"for_you.{n}"] for n in TIMING_KEPT)
        self._settings = step_weights(strengths, self.weights[0], self.weights[1], self.width)

    def rows(self, histories: Histories) -> CSR:
        return weighted_rows(histories, self._settings)

    def taste(self) -> CSR:
        lifted = self.table.part(0, self.width)
        return lifted.with_values(lifted.values / self.lifts[lifted.columns])

    def _reasons(self, item: int, rows: Array, parts: Array) -> list[Contributions]:
        """The row of rising items is one reason, with whatever a notable rise has added."""
        is_own, rise = rows < self.width, self._rises[item]
        own = parts[is_own] / (rise if rise >= NOTABLE_RISE and parts[is_own].sum() > 0 else 1)
        found = super()._reasons(item, rows[is_own], own)
        if (rising := parts.sum() - own.sum()) > 0:
            found.append(Contributions("trending", np.array([item]), np.array([rising])))
        return found
