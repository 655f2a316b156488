"""A model fitted to a data set: a scorer for each question, most of them built on first use."""

from collections.abc import Collection
from functools import partial
from pkgutil import resolve_name
from typing import Literal, get_args

import numpy as np

from alsoliked.data.lazy import lazy
from alsoliked.data.rules import Rules
from alsoliked.kernels.lists import Lists
from alsoliked.kernels.sparse_products import diagonal
from alsoliked.models.als.settings import ALS
from alsoliked.models.content.scorer import ContentTable
from alsoliked.models.dataset import Dataset
from alsoliked.models.ease.settings import EASE
from alsoliked.models.ease.weights import weights_for
from alsoliked.models.item_table import ItemTable, Unpruned
from alsoliked.models.knn.blend_table import Blending
from alsoliked.models.knn.neighbour_table import NeighbourTable
from alsoliked.models.knn.people import People
from alsoliked.models.knn.settings import KNN, Blend, ItemKNN
from alsoliked.models.rating.factor_predictor import FactorPredictor
from alsoliked.models.rating.predictors import NeighbourPredictor, Predictor
from alsoliked.models.scorer import Scorer, TableRanker
from alsoliked.models.sequence.buy_again import BuyAgain
from alsoliked.models.sequence.trending import Trending, trending
from alsoliked.models.sequence.up_next import UpNext
from alsoliked.models.settings import Model
from alsoliked.models.strengths import Strengths
from alsoliked.models.weight_table import WeightTable

OnDemand = Literal["up_next", "buy_again"]
"""The scorers that cost most to fit, and that a store therefore fits only once they are in use."""


def comparison_of(model: Model) -> KNN:
    """How items and people are compared: by the model's own measure, where it has one."""
    if isinstance(model, KNN):
        return model
    return model.comparison() if isinstance(model, Blend) else ItemKNN()


def follows_time(model: Model, rules: Rules) -> bool:
    """Whether time counts as it is learnt. A `half_life` says itself how much it does."""
    return isinstance(model, EASE) and model.learn_time and rules.half_life is None


class Engine:
    """Whatever its scorers build goes through `data.keep`, so that it is saved."""

    def __init__(self, model: Model, data: Dataset) -> None:
        self.model, self.data = model, data
        self.comparison = comparison_of(model)
        self.scorer: Scorer = resolve_name(model.fitted_by)(self)

    @property
    def follows_time(self) -> bool:
        return follows_time(self.model, self.data.rules)

    @lazy
    def trending(self) -> Trending:
        """Only for data that has times."""
        return trending(self.data)

    @lazy
    def up_next(self) -> UpNext:
        """Only for data that has an order. Taste has a part in it under EASE."""
        model, scorer, data = self.model, self.scorer, self.data
        if isinstance(model, EASE) and isinstance(scorer, WeightTable):
            fit_part = partial(weights_for, model, Strengths.of(data, model.strength))
            return UpNext(data, self.item_similarity, scorer.taste, fit_part)
        blank = Lists.empty(len(data.items), 0).packed()
        return UpNext(data, self.item_similarity, lambda: blank, lambda _: blank)

    @lazy
    def buy_again(self) -> BuyAgain:
        return BuyAgain(self.data, self.own_items)

    @lazy
    def own_items(self) -> TableRanker:
        """Ranks the very items of a query, by their weights."""
        return TableRanker(diagonal(np.ones(len(self.data.items))), len(self.data.items))

    @lazy
    def similar_items(self) -> ItemTable:
        return self._items_compared.scorer()

    @lazy
    def _items_compared(self) -> NeighbourTable | Blending:
        if isinstance(self.model, Blend):
            return Blending(self.model, self.data, self.model.name)
        absent = self.data.preferences.summary.absent
        if isinstance(self.model, KNN) or self.data.terms is None or absent:
            return NeighbourTable(self.comparison, self.data)
        return Blending(Blend(), self.data, self.comparison.name)

    def item_similarity(self) -> Unpruned:
        """What `similar_items` is cut from, without building its table."""
        return self._items_compared.unpruned

    @lazy
    def bought_together(self) -> ItemTable | None:
        baskets = self.data.baskets
        return None if baskets is None else NeighbourTable(self.comparison, baskets).scorer()

    @lazy
    def alike_in_content(self) -> ItemTable | None:
        terms = self.data.terms
        return None if terms is None else ContentTable(terms, self.data.rules.threads)

    @lazy
    def people(self) -> People:
        model = self.comparison
        likes_only = not isinstance(self.model, KNN | Blend)
        return People(self.data.given, model.resolved_measure(), model.shrink, likes_only)

    @lazy
    def predictor(self) -> Predictor:
        """Only for data that has ratings."""
        if isinstance(model := self.model, KNN):
            return NeighbourPredictor(model, self.data)
        if isinstance(model, ALS):
            return FactorPredictor(self.data, model.factors + 1, model.iterations, model.seed)
        return FactorPredictor(self.data)

    def on_demand(self, name: OnDemand) -> Scorer:
        return self.up_next if name == "up_next" else self.buy_again

    def has_fitted(self, name: OnDemand) -> bool:
        return ("up_next.values" if name == "up_next" else "buy_again.weights") in self.data.kept

    def complete(self, wanted: Collection[str] = get_args(OnDemand)) -> None:
        """Build every part that is saved, so that a loaded model has nothing left to fit."""
        _ = self.similar_items, self.bought_together
        preferences = self.data.preferences
        if preferences.summary.keeps_order and self.data.population.count:
            _ = preferences.is_dated and self.trending
            _ = "buy_again" in wanted and len(self.data.users) and self.buy_again
            _ = "up_next" in wanted and preferences.has_order and self.up_next
        if preferences.summary.highest_rating is not None and not preferences.summary.absent:
            _ = self.predictor
