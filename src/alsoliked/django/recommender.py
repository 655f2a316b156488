"""The engine's answers, among one model's objects.

Registry are told apart by their ids and not by categories. A category is also evidence of likeness,
which would make every book similar to every other.
"""

from bisect import bisect_left
from dataclasses import replace

import msgspec
import numpy as np

from alsoliked.data.histories import Histories
from alsoliked.data.ids import Id, Ids
from alsoliked.data.lazy import lazy
from alsoliked.kernels.arrays import Mask
from alsoliked.live.events import votes
from alsoliked.live.store import Store
from alsoliked.ranking.parameters import Some
from alsoliked.ranking.recommender import Recommender
from alsoliked.ranking.results import Result
from alsoliked.ranking.snapshot import NOBODY, Snapshot


class _Narrowed:
    """One state of the store, with only one kind of item on show and no guest named."""

    def __init__(self, whole: Snapshot, items: str, users: str) -> None:
        self.snapshot = replace(
            whole,
            available=_starting_with(items, whole.data.items, whole.available),
            nameable=_starting_with(users, whole.data.users, whole.nameable),
        )

    @lazy
    def top_rated(self) -> votes.TopRated:
        return votes.TopRated(self.snapshot.data.kept[votes.KEPT_AS])


def _starting_with(prefix: str, ids: Ids, allowed: Mask | None) -> Mask | None:
    """Ids are sorted, so these lie together."""
    past = prefix[:-1] + chr(ord(prefix[-1]) + 1)
    start, stop = bisect_left(ids.texts, prefix), bisect_left(ids.texts, past)
    if stop - start == len(ids):
        return allowed
    chosen = np.zeros(len(ids), bool)
    chosen[start:stop] = True if allowed is None else allowed[start:stop]
    return chosen


_latest: tuple[Snapshot | None, dict[str, _Narrowed]] = (None, {})


class Section(Recommender):
    """Reads the store once, so that a list's second pass and its reasons agree with its first."""

    _strict = False

    def __init__(self, store: Store, items: str, users: str, person: str | None) -> None:
        """`items` and `users` are the prefixes of the ids that may be given as answers."""
        global _latest
        whole, self._history = (
            (store.snapshot(), NOBODY) if person is None else store.snapshot_for(person)
        )
        seen, narrowed = _latest
        if seen is not whole:
            narrowed = {}
            _latest = whole, narrowed
        if items not in narrowed:
            narrowed[items] = _Narrowed(whole, items, users)
        self._narrowed = narrowed[items]
        super().__init__(self._narrowed.snapshot)

    def snapshot_for(self, user: Id) -> tuple[Snapshot, Histories]:
        return self._snapshot, self._history

    def without_dislikes(self, result: Result) -> Result:
        """A dislike may raise a score, but "Because of" it would read as a mistake."""
        history, texts = self._history, self._snapshot.data.items.texts
        disliked = {texts[item] for item in history.items[history.preferences < 0].tolist()}
        reasons = tuple(reason for reason in result.because or () if reason.id not in disliked)
        return msgspec.structs.replace(result, because=reasons)

    def top_rated(self, n: int, *, fallback: bool, only: Some | None) -> list[Result]:
        scorer = self._narrowed.top_rated
        return self._items(self._snapshot, scorer, None, n, {"only": only}, False, fallback)
