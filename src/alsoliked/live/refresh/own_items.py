"""A person's own items as a state of their own, for when some are newer than the table."""

from dataclasses import dataclass, replace

import numpy as np

from alsoliked.data.catalog import BLANK, Catalog, Entry
from alsoliked.data.histories import Histories
from alsoliked.data.ids import Ids
from alsoliked.data.lazy import lazy
from alsoliked.kernels.arrays import CSR, Array, starts_of
from alsoliked.kernels.sparse import taken, where
from alsoliked.models.dataset import Dataset
from alsoliked.models.engine import Engine, OnDemand
from alsoliked.models.popularity.settings import Popular
from alsoliked.models.scorer import Scorer
from alsoliked.models.sequence.buy_again import BuyAgain
from alsoliked.ranking.snapshot import Snapshot


@dataclass(frozen=True, kw_only=True)
class OwnItems(Snapshot):
    """It answers `history` and `buy_again`, which list nothing else."""

    whole: Snapshot
    numbers: Array
    """Each item's in `whole`, or -1."""

    @classmethod
    def of_person(
        cls, whole: Snapshot, items: Ids, history: Histories, newer: dict[str, Entry]
    ) -> "OwnItems":
        """`newer` has the entries of the items that `whole` lacks."""
        assert whole.catalog is not None
        numbers, known = whole.data.items.numbers_of(items.texts), whole.catalog.entries
        pairs = zip(items.texts, numbers.tolist(), strict=True)
        catalog = Catalog(items, [known[n] if n >= 0 else newer.get(t, BLANK) for t, n in pairs])
        vars(catalog).update(
            field_names=whole.catalog.field_names | catalog.field_names,
            has_groups=whole.catalog.has_groups or catalog.has_groups,
        )
        available = catalog.available.copy()
        is_known = numbers >= 0
        available[is_known] = whole.available is None or whole.available[numbers[is_known]]
        own = replace(whole.data.preferences, users=Ids([]), items=items, histories=history)
        engine = Engine(Popular(), Dataset(own, catalog))
        return cls(engine, catalog, available, whole=whole, numbers=numbers)

    def widened(self, history: Histories, texts: list[str]) -> tuple[Snapshot, Histories]:
        assert self.catalog is not None
        own, events = self.data.items.texts, history.timelines
        places = (items := Ids(sorted({*own, *texts}))).numbers_of(own)
        events = events and events._replace(items=places[events.items])
        history = history._replace(items=places[history.items], timelines=events)
        entries = dict(zip(own, self.catalog.entries, strict=True))
        available = np.zeros(len(items), bool)
        available[places] = self.available
        wide = self.of_person(self.whole, items, history, entries)
        return replace(wide, available=available), history

    def on_demand(self, name: OnDemand) -> Scorer:
        scorer = self.whole.on_demand(name)
        assert isinstance(scorer, BuyAgain)
        return scorer.among(self.numbers, self.engine.own_items)

    @lazy
    def likeness(self) -> tuple[CSR, CSR | None]:
        near, terms = self.whole.likeness
        near, (places,) = self._rows_of(near), (self.numbers >= 0).nonzero()
        near = where(near, np.isin(near.columns, self.numbers))
        columns = places[self.numbers[places].searchsorted(near.columns)].astype(np.int32)
        return near._replace(columns=columns), terms and self._rows_of(terms)

    def _rows_of(self, table: CSR) -> CSR:
        rows, sizes = taken(table, self.numbers[self.numbers >= 0]), np.zeros_like(self.numbers)
        sizes[self.numbers >= 0] = rows.sizes
        return rows._replace(starts=starts_of(sizes))
