"""Everything a model is fitted on, and the arrays it has built that are worth saving."""

from collections.abc import Callable

import numpy as np

from alsoliked.data.catalog import Catalog
from alsoliked.data.events import Events
from alsoliked.data.histories import Histories
from alsoliked.data.lazy import lazy
from alsoliked.data.preferences import Preferences
from alsoliked.data.rules import Rules
from alsoliked.data.weighing import felt_but_dislikes
from alsoliked.kernels.arrays import CSR, Array
from alsoliked.kernels.sparse import transposed
from alsoliked.models.content.tfidf import term_vectors
from alsoliked.models.measures import Measure
from alsoliked.models.population import Population
from alsoliked.models.rating.baselines import Baselines
from alsoliked.models.similarity import Similarity


class Dataset:
    """`events` is there during a fit; afterwards only while baskets are still to be read from it.

    `kept` holds what `keep` built. A loaded model starts with it full, and so builds nothing.
    With `quiet`, what the data lacks goes unremarked: it may be only a part, or still growing.
    """

    def __init__(
        self,
        preferences: Preferences,
        catalog: Catalog | None = None,
        events: Events | None = None,
        kept: dict[str, Array] | None = None,
        quiet: bool = False,
    ) -> None:
        self.preferences, self.catalog, self.events = preferences, catalog, events
        self.users, self.items, self.rules = preferences.users, preferences.items, preferences.rules
        self.kept, self.quiet = {} if kept is None else kept, quiet
        self.population = Population(preferences)
        self.kept_for_baskets: dict[str, Array] = {}

    @classmethod
    def of(
        cls, events: Events, rules: Rules, catalog: Catalog | None = None, quiet: bool = False
    ) -> "Dataset":
        if catalog is not None:
            events = events.with_items(events.items.union(catalog.items))
            catalog = catalog.over(events.items)
        # With nobody named, each basket stands for a person.
        people = events if len(events.users) else events.by_basket()
        return cls(
            Preferences.from_events(people, rules, quiet=quiet), catalog, events, quiet=quiet
        )

    @lazy
    def baskets(self) -> "Dataset | None":
        """The same items with baskets in the place of people."""
        if self.events is None or self.events.basket is None:
            return None
        preferences = Preferences.from_events(self.events.by_basket(), self.rules, quiet=True)
        return Dataset(preferences, self.catalog, kept=self.kept_for_baskets)

    @lazy
    def terms(self) -> CSR | None:
        """Each item's TF-IDF vector; None if the catalogue has nothing to compare items by."""
        if (catalog := self.catalog) is None:
            return None
        terms = self.keep_csr("terms", lambda: term_vectors(catalog))
        return terms if np.bincount(terms.columns).max(initial=0) > 1 else None

    def keep(self, name: str, build: Callable[[], Array]) -> Array:
        if name not in self.kept:
            self.kept[name] = build()
        return self.kept[name]

    def keep_csr(self, name: str, build: Callable[[], CSR]) -> CSR:
        names = [f"{name}.{field}" for field in CSR._fields]
        if names[-1] not in self.kept:
            self.kept.update(zip(names, build(), strict=True))
        return CSR(*(self.kept[name] for name in names))

    @lazy
    def ratings(self) -> "Basis":
        return Basis(self, ratings=True)

    @lazy
    def given(self) -> "Basis":
        """The ratings where the data is all ratings, else the preferences."""
        return self.ratings if self.preferences.summary.all_ratings else Basis(self, ratings=False)


class Basis:
    """The numbers that named measures and averages work from: ratings, or preferences."""

    def __init__(self, data: Dataset, ratings: bool) -> None:
        self.data, self.is_ratings = data, ratings

    def values(self, histories: Histories) -> CSR:
        return histories.rated if self.is_ratings else histories.felt

    @lazy
    def baselines(self) -> Baselines:
        data = self.data

        def build() -> Array:
            return Baselines.of(self.values(data.preferences.histories), len(data.items)).items

        return Baselines(data.keep(f"baselines.{'ratings' if self.is_ratings else 'felt'}", build))

    def vectors(self, histories: Histories, measure: Measure) -> CSR:
        """Each history as the measure wants to see it."""
        match measure.values:
            case "preferences":
                return histories.felt
            case "votes":
                return histories.votes
            case "residuals":
                return self.baselines.residuals(self.values(histories))
            case "sets" if not self.is_ratings:
                return histories.liked
        return self.values(histories)

    def item_vectors(self, histories: Histories, measure: Measure) -> CSR:
        """The same, to compare items by. In a table, a dislike would outlast its undoing."""
        if measure.values == "preferences":
            return felt_but_dislikes(histories)
        return self.vectors(histories, measure)

    def between_items(self, measure: Measure, shrink: float) -> Similarity:
        data = self.data
        by_user = self.item_vectors(data.preferences.for_tables.histories, measure)
        threads = data.rules.threads
        by_item = transposed(by_user, len(data.items), threads, copy=False)
        return Similarity(by_item, len(data.users), measure, shrink, threads, turned=by_user)

    def between_users(self, measure: Measure, shrink: float) -> Similarity:
        data = self.data
        by_user = self.vectors(data.preferences.histories, measure)
        return Similarity(by_user, len(data.items), measure, shrink, data.rules.threads)
