"""Boosts: a factor on the scores of the items that pass a condition."""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from alsoliked.data.histories import Histories
from alsoliked.kernels.arrays import CSR, Mask
from alsoliked.models.popularity.scorer import Popularity
from alsoliked.models.scorer import Scorer, Wanted
from alsoliked.ranking.results import Reason
from alsoliked.ranking.snapshot import Snapshot
from alsoliked.ranking.stages.candidates import candidates
from alsoliked.ranking.stages.filtering import both
from alsoliked.ranking.stages.listing import Listing, joined


class Lift(NamedTuple):
    label: str
    factor: float
    items: Mask


class Boosts(NamedTuple):
    """Items that the same lifts apply to keep their order, so each such class is ranked apart."""

    snapshot: Snapshot
    lifts: Sequence[Lift]

    def candidates(
        self, scorer: Scorer, history: Histories, wanted: Wanted, fallback: Popularity | None
    ) -> Listing:
        """A boost never takes an item past the table, or of the fallback, ahead of the table's."""
        factors, masks = zip(*self._classes(wanted.allowed), strict=True)
        asked = [Wanted(wanted.length, mask, wanted.barred_flags) for mask in masks]
        best = [scorer.best(history, each) for each in asked]
        from_table = [lists.counts.item() for lists in best]
        if sum(from_table) >= wanted.length:
            parts = [Listing(lists.packed()) for lists in best]
        else:
            pairs = zip(asked, best, strict=True)
            parts = [candidates(scorer, history, each, fallback, lists) for each, lists in pairs]
        rows, is_fallback, _ = joined(parts)
        tiers = (rows.ranks >= rows.per_entry(np.array(from_table))).view(np.uint8)
        scores = rows.values * rows.per_entry(np.array(factors, np.float32))
        keys = rows.columns, -scores, tiers if is_fallback is None else tiers + is_fallback
        order = np.lexsort(keys)[: wanted.length]
        whole = Listing(CSR(rows.starts, rows.columns, scores), is_fallback)
        return whole.taken(np.array([0, len(order)]), order)

    def reasons(self, item: int, score: float) -> list[Reason]:
        """What each boost added to an item that ended with this score."""
        found = []
        for label, factor, items in self.lifts:
            if items[item]:
                found.append(Reason(label, score - score / factor, "boost"))
                score /= factor
        return found

    def _classes(self, allowed: Mask | None) -> list[tuple[float, Mask | None]]:
        snapshot = self.snapshot
        key = id(allowed), *((id(lift.items), lift.factor) for lift in self.lifts)
        if (kept := snapshot.masks.get(key)) is None:
            classes: list[tuple[float, Mask | None]] = [(1.0, allowed)]
            for _, factor, items in self.lifts:
                split = [(f * factor, both(snapshot, items, mask)) for f, mask in classes]
                split += [(f, both(snapshot, items, mask, negated=True)) for f, mask in classes]
                classes = [(f, mask) for f, mask in split if mask.any()] or classes[:1]
            # What the key names is kept too, so that no other array can take its id.
            snapshot.masks.keep(key, kept := (classes, allowed, self.lifts))
        return kept[0]
