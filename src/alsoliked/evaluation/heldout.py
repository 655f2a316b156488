"""A training part and the answers kept from it, and how a model does against them."""

from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from alsoliked.data.events import Events
from alsoliked.data.preferences import Preferences
from alsoliked.errors import InputError
from alsoliked.kernels.arrays import CSR, Array
from alsoliked.kernels.weighing import AGAINST, BLOCKED, SEEN
from alsoliked.models.dataset import Dataset
from alsoliked.models.knn.settings import Blend
from alsoliked.models.settings import Model
from alsoliked.ranking import answers
from alsoliked.ranking.snapshot import Snapshot
from alsoliked.ranking.stages.pipeline import Query, pages
from alsoliked.ranking.stages.request import for_items


class Pairs(NamedTuple):
    """Numbered as in the training part, where an item of -1 is unknown."""

    users: Array
    items: Array
    ratings: Array

    @classmethod
    def of(cls, preferences: Preferences, within: Dataset) -> "Pairs":
        histories = preferences.histories
        users, items = histories.weighted.per_entry(histories.users), histories.items
        if preferences.users is not within.users:
            users = within.users.find_all(preferences.users.texts)[users]
        if preferences.items is not within.items:
            items = within.items.find_all(preferences.items.texts)[items]
        return cls(users, items, histories.ratings_or_nan)

    def take(self, chosen: Array) -> "Pairs":
        return Pairs(*(column[chosen] for column in self))

    @property
    def keys(self) -> Array:
        return pair_keys(self.users, self.items)


def pair_keys(users: Array, items: Array) -> Array:
    """One number a pair, ordered by user and then item."""
    return np.asarray((users.astype(np.int64) << 32) + items)


def _places(keys: Array, ordered: Array) -> Array:
    """Where each key stands in a sorted array, or -1."""
    if not len(ordered):
        return np.full(len(keys), -1)
    places = np.searchsorted(ordered, keys).clip(max=len(ordered) - 1)
    return np.where(ordered[places] == keys, places, -1)


def afresh(data: Dataset, preferences: Preferences, events: Events | None) -> Dataset:
    """A data set with the same catalogue, and nothing that was learnt from `data`'s people."""
    terms = {name: array for name, array in data.kept.items() if name.startswith("terms.")}
    return Dataset(preferences, data.catalog, events, terms)


class Ranked(NamedTuple):
    """A list for each of `people`, and which of its entries they went on to like."""

    people: Array
    lists: CSR
    is_hit: Array
    like_counts: Array


@dataclass(frozen=True)
class HeldOut:
    train: Dataset
    people: Array
    """Those who are judged: they have a history, and a held-out like that could be shown."""
    like_counts: Array
    like_keys: Array
    rated: Pairs
    unknown: int
    """Likes of items that nobody in the training part has. They still count."""
    newcomers: int
    """People left out for having no history."""
    repeats: int
    """Likes left out because a served list never holds what a person has already seen."""

    @classmethod
    def of(cls, train: Dataset, test: Preferences) -> "HeldOut":
        known, history = Pairs.of(train.preferences, train), train.preferences.histories
        pairs, liked = Pairs.of(test, train), test.histories.preferences > 0
        # One place more, at -1, stands for whatever the training part does not hold.
        has_history = np.append(np.diff(history.starts) > 0, False)[pairs.users]
        earlier = _places(pairs.keys, known.keys)
        flags = np.append(history.flags, np.uint8(0))[earlier]
        is_repeat = (flags & (SEEN | BLOCKED | AGAINST)) > 0
        wanted = liked & has_history & ~is_repeat
        if train.catalog is not None:
            wanted &= np.append(train.catalog.available, True)[pairs.items]
        likes = pairs.take(wanted)
        people, counts = np.unique(likes.users, return_counts=True)
        newly_rated = ~np.isnan(pairs.ratings) & np.isnan(np.append(known.ratings, np.nan)[earlier])
        can_predict = train.preferences.summary.highest_rating is not None
        owners = test.histories.weighted.per_entry(test.histories.users)
        return cls(
            train,
            people,
            counts,
            np.sort(likes.keys),
            pairs.take(newly_rated & has_history & can_predict),
            int(np.count_nonzero(~np.isin(likes.items, history.items))),
            len(np.unique(owners[~has_history])),
            int(np.count_nonzero(liked & is_repeat)),
        )

    def fit(self, model: Model) -> Snapshot:
        train = self.train
        if train.events is None and isinstance(model, Blend):
            raise InputError(
                "A blend is made from events, which a fitted model does not keep. Use the data "
                "file, or judge a saved blend as it is against a test file (--test)."
            )
        return Snapshot.of(model, afresh(train, train.preferences, train.events))

    def rank(self, snapshot: Snapshot, n: int, chosen: Array | slice = slice(None)) -> Ranked:
        """What `recommend` gives the people who are judged, or the `chosen` among them."""
        people, data = self.people[chosen], snapshot.data
        request = for_items(snapshot, n, {}, strict=True)
        query = Query(snapshot.engine.scorer, request, BLOCKED | SEEN, snapshot.popularity)
        lists = pages(query, data.preferences.histories.take(people), data.rules.threads).rows
        is_hit = _places(pair_keys(lists.per_entry(people), lists.columns), self.like_keys) >= 0
        return Ranked(people, lists, is_hit, self.like_counts[chosen])

    def predict(self, snapshot: Snapshot) -> Array:
        """What `predict` gives for each held-out rating."""
        histories = snapshot.data.preferences.histories
        return answers.ratings(snapshot, histories, self.rated.users, self.rated.items)

    def item_means(self) -> Array:
        """For each held-out rating, what other people gave that item, or any item if none did."""
        given, width = self.train.preferences.histories.rated, len(self.train.items) + 1
        counts = np.bincount(given.columns, minlength=width)
        totals = np.bincount(given.columns, given.values, width)
        means = np.where(counts > 0, totals / counts.clip(1), totals.sum() / counts.sum())
        return np.asarray(means[self.rated.items])
