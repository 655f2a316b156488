"""The store's answers, among the objects of one model.

Models are told apart by their ids and not by categories. A category is also evidence of likeness,
which would make every book similar to every other.
"""

from bisect import bisect_left
from collections.abc import Callable
from dataclasses import replace

import msgspec
import numpy as np

from alsoliked.data.histories import Histories
from alsoliked.data.ids import Id, Ids
from alsoliked.django.backends import get_backend
from alsoliked.django.conf import conf
from alsoliked.kernels.arrays import Mask
from alsoliked.live.events.votes import RecommenderWithVotes
from alsoliked.live.store import Store
from alsoliked.ranking import answers
from alsoliked.ranking.parameters import UserFilters
from alsoliked.ranking.results import Result
from alsoliked.ranking.snapshot import NOBODY, Snapshot
from alsoliked.ranking.stages.request import for_users

FEWEST_PRIVATE_IN_COMMON = 3
"""With fewer, being listed would tell just what someone viewed, bought or rated."""


class ScopedRecommender(RecommenderWithVotes):
    """Reads the store once, so that a list's second pass and its reasons agree with its first."""

    _strict = False

    def __init__(self, store: Store, prefix: str, person: str | None) -> None:
        """Only items whose ids have this prefix are given as answers, and no guests."""
        whole, self._history = (
            (store.snapshot(), NOBODY) if person is None else store.snapshot_for(person)
        )
        self._person, self._prefix = person or "", prefix
        self._timeline: tuple[Snapshot, Histories] | None = None
        self._likes: dict[Id, set[str]] = {}
        super().__init__(_scoped(whole, prefix))

    def snapshot_for(self, user: Id) -> tuple[Snapshot, Histories]:
        return self._snapshot, self._history

    def timeline_for(self, user: Id) -> tuple[Snapshot, Histories]:
        """A second read, which only the questions about a person's own events pay for."""
        if self._timeline is None:
            whole, history = get_backend().use(lambda store: store.timeline_for(self._person))
            self._timeline = _scoped(whole, self._prefix), history
        return self._timeline

    def without_dislikes(self, result: Result) -> Result:
        """A dislike may raise a score, but "Because of" it would read as a mistake."""
        history, texts = self._history, self._snapshot.data.items.texts
        disliked = {texts[item] for item in history.items[history.preferences < 0].tolist()}
        return _with_reasons(result, lambda item: item not in disliked)

    def _people(
        self, snapshot: Snapshot, history: Histories, n: int, filters: UserFilters, explain: bool
    ) -> list[Result]:
        """Only `like` is public. It takes one in common, or several other items, to be listed."""
        request, users = for_users(snapshot, n, filters), snapshot.data.users
        if not len(history.items):
            return []

        found = answers.users(snapshot, history, request, explain)
        listable = snapshot.engine.people.count_shared_likes(history) >= FEWEST_PRIVATE_IN_COMMON
        doubtful = [person.id for person in found if not listable[users.find(person.id)]]
        # The nearest usually pass, and asking about them is cheaper than finding all who would.
        if any(self._likes_of(self._person).isdisjoint(self._likes_of(one)) for one in doubtful):
            for item in self._likes_of(self._person):
                numbers = users.find_all(_liked_by(item))
                listable[numbers[numbers >= 0]] = True
            allowed = listable if request.allowed is None else listable & request.allowed
            request = msgspec.structs.replace(request, allowed=allowed)
            found = answers.users(snapshot, history, request, explain)
        if explain:
            return [_with_reasons(one, self._likes_of(one.id).__contains__) for one in found]
        return found

    def _likes_of(self, user: Id) -> set[str]:
        if user not in self._likes:
            self._likes[user] = set(get_backend().use(lambda store: store.likes(user)))
        return self._likes[user]


def _liked_by(item: str) -> list[str]:
    return get_backend().use(lambda store: store.liked_by(item))


def _with_reasons(result: Result, is_shown: Callable[[Id | None], bool]) -> Result:
    shown = tuple(reason for reason in result.because or () if is_shown(reason.id))
    return msgspec.structs.replace(result, because=shown)


def _scoped(whole: Snapshot, prefix: str) -> Snapshot:
    by_prefix: dict[str, Snapshot] = vars(whole).setdefault("_by_prefix", {})
    if prefix not in by_prefix:
        by_prefix[prefix] = replace(
            whole,
            available=_starting_with(prefix, whole.data.items, whole.available),
            nameable=_starting_with(conf().users.prefix, whole.data.users, whole.nameable),
        )
    return by_prefix[prefix]


def _starting_with(prefix: str, ids: Ids, allowed: Mask | None) -> Mask | None:
    """Ids are sorted, so these lie together."""
    if not prefix:
        return allowed
    past = prefix[:-1] + chr(ord(prefix[-1]) + 1)
    start, stop = bisect_left(ids.texts, prefix), bisect_left(ids.texts, past)
    if stop - start == len(ids):
        return allowed
    chosen = np.zeros(len(ids), bool)
    chosen[start:stop] = True if allowed is None else allowed[start:stop]
    return chosen
