"""One fitted state, and the way between its inner numbers and the user's ids."""

from collections import OrderedDict
from collections.abc import Hashable, Iterable, Sequence
from dataclasses import dataclass, field
from numbers import Real
from typing import Any

import numpy as np

from alsoliked.data.catalog import Catalog
from alsoliked.data.events import RATING, Events
from alsoliked.data.histories import Histories
from alsoliked.data.lazy import lazy
from alsoliked.data.rules import Rules
from alsoliked.errors import InputError
from alsoliked.kernels.arrays import CSR, Array, Mask
from alsoliked.models.dataset import Dataset
from alsoliked.models.engine import Engine, OnDemand
from alsoliked.models.popularity.scorer import Popularity
from alsoliked.models.rating.predictors import Predictor
from alsoliked.models.scorer import Contributions, Scorer
from alsoliked.models.settings import Model
from alsoliked.ranking.results import Reason
from alsoliked.ranking.segments import Profiles
from alsoliked.ranking.shelves.keeping import Shelves

NOBODY = Histories.of_cart(np.empty(0, np.int32))
REMEMBERED_WINDOWS = 8
BYTES_OF_MASKS = 32 << 20


class Masks(OrderedDict[Hashable, Any]):
    """Masks by what they were made from. The oldest make room, and their memory is used again."""

    def __init__(self, width: int) -> None:
        super().__init__()
        self._room = max(32, min(256, BYTES_OF_MASKS // max(1, width)))

    def keep(self, key: Hashable, value: Any) -> None:
        self[key] = value
        if len(self) > self._room:
            self.popitem(last=False)


@dataclass(frozen=True)
class Snapshot:
    engine: Engine
    catalog: Catalog | None
    available: Mask | None
    """The items that may be shown; None for all."""
    nameable: Mask | None = None
    """The users that may be named; None for all."""
    shelves: Shelves = field(default_factory=Shelves)
    profiles: Profiles = field(default_factory=Profiles)

    @classmethod
    def fit(
        cls,
        events: Events,
        model: Model,
        rules: Rules,
        catalog: Catalog | None = None,
        quiet: bool = False,
    ) -> "Snapshot":
        return cls.of(model, Dataset.of(events, rules, catalog, quiet))

    @classmethod
    def of(cls, model: Model, data: Dataset) -> "Snapshot":
        engine, catalog = Engine(model, data), data.catalog
        if data.events is not None and data.events.basket is None:
            data.events = None
        restricted = catalog is not None and not catalog.available.all()
        return cls(engine, catalog, catalog.available if catalog and restricted else None)

    @lazy
    def data(self) -> Dataset:
        return self.engine.data

    @lazy
    def popularity(self) -> Popularity:
        return Popularity(self.data.kept.get("popularity", self.data.preferences.popularity))

    @lazy
    def fallback(self) -> Popularity:
        """What fills a short list."""
        is_timed = self.engine.follows_time and self.data.preferences.has_times
        return self.engine.trending if is_timed else self.popularity

    @lazy
    def masks(self) -> Masks:
        return Masks(len(self.data.items))

    @lazy
    def variants(self) -> Array | None:
        """Each item's group; None unless some group holds several."""
        if self.catalog is None or not self.catalog.has_groups:
            return None
        groups = self.catalog.groups
        return groups if np.count_nonzero(groups >= 0) > groups.max() + 1 else None

    @lazy
    def likeness(self) -> tuple[CSR, CSR | None]:
        """Each item's nearest by who likes them, and its terms."""
        return self.engine.similar_items.table, self.data.terms

    @lazy
    def nothing(self) -> Popularity:
        """A scorer that offers no item."""
        return Popularity(np.zeros(len(self.data.items), np.float32))

    @lazy
    def rating(self) -> tuple[Predictor, float, float]:
        """What predicts ratings, and the lowest and highest that people gave."""
        summary = self.data.preferences.summary
        if RATING in summary.types and not len(self.data.users):
            raise InputError("This model holds no people, so it predicts no ratings.")
        if summary.lowest_rating is None or summary.highest_rating is None:
            raise InputError(
                "The data has no ratings to predict from. If a column holds them, name it with "
                "rating_column (--rating-column)."
            )
        return self.engine.predictor, summary.lowest_rating, summary.highest_rating

    def on_demand(self, name: OnDemand) -> Scorer:
        """A store takes note of these being asked for."""
        return self.engine.on_demand(name)

    def check_has_people(self, what: str) -> None:
        if self.data.preferences.summary.absent and not self.data.population.count:
            raise InputError(
                f"This model was fitted on Spark and holds no people, so it cannot give {what}. "
                "It answers for carts, visits and items."
            )

    def popularity_within(self, days: float) -> Popularity:
        preferences = self.data.preferences
        if not (isinstance(days, Real) and days >= 0):
            raise InputError(f"days must be a number of at least 0, not {days!r}.")
        self.check_has_people("what is popular within some days")
        if not len(preferences.users):
            return self.popularity
        if preferences.histories.ages is None:
            raise InputError("The events have no times, so there is no recent window to count in.")
        if (window := self._windows.get(days)) is None:
            if len(self._windows) >= REMEMBERED_WINDOWS:
                self._windows.clear()
            recent = (preferences.histories.preferences > 0) & (preferences.histories.ages <= days)
            window = self._windows[days] = Popularity(preferences.likers(recent))
        return window

    @lazy
    def _windows(self) -> dict[float, Popularity]:
        return {}

    @lazy
    def titles(self) -> Sequence[str | None] | None:
        titles = self.catalog.each_title() if self.catalog else []
        return titles if any(titles) else None

    def history(self, user: object) -> Histories:
        """The user's history, or an empty one for a stranger."""
        number = self.data.users.find(user)
        return NOBODY if number < 0 else self.data.preferences.histories.one(number)

    def with_timeline(self, history: Histories) -> Histories:
        """For a history that is the table's own, or else has its timeline already."""
        if history.timelines is not None:
            return history
        timelines, user = self.data.preferences.timelines, history.users.item()
        if not len(history.items):
            return history._replace(timelines=timelines.part(0, 0)._replace(starts=history.starts))
        return Histories(*history[:-1], timelines.part(user, user + 1))

    def widened(self, history: Histories, texts: list[str]) -> "tuple[Snapshot, Histories]":
        """A state that has only a person's items comes to know these too, but not to list them."""
        return self, history

    def cart(self, items: Array) -> Histories:
        distinct = np.unique(items) if len(items) > 1 else items
        return Histories.of_cart(distinct, self.data.preferences.summary.highest_rating)

    def reasons(self, contributions: Iterable[Contributions]) -> tuple[Reason, ...]:
        """Strongest first."""
        reasons = []
        for kind, numbers, scores, source in contributions:
            labels = (self.data.users if kind == "user" else self.data.items).labels
            titles = None if kind == "user" else self.titles
            named = self.nameable if kind == "user" else None
            reasons += [
                Reason(
                    labels[number] if named is None or named[number] else None,
                    score,
                    kind,
                    titles[number] if titles else None,
                    source,
                )
                for number, score in zip(numbers.tolist(), scores.tolist(), strict=True)
            ]
        return tuple(sorted(reasons, key=lambda reason: -reason.score))
