"""A training part and the answers kept from it, and how a model does against them."""

from dataclasses import dataclass, replace
from typing import NamedTuple

import numpy as np

from alsoliked.data.events import Events
from alsoliked.data.histories import Histories
from alsoliked.data.preferences import Preferences
from alsoliked.errors import InputError
from alsoliked.evaluation.tasks import TASKS, Task
from alsoliked.kernels.arrays import CSR, Array, Mask, starts_of
from alsoliked.models.dataset import Dataset
from alsoliked.models.knn.settings import Blend
from alsoliked.models.scorer import Scorer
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


def unfitted(data: Dataset, preferences: Preferences, events: Events | None) -> Dataset:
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
    """Where baskets are judged, each stands as a person whose history is one of its items."""

    task: Task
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
    carts: Histories | None = None
    """What to ask with, in place of the training part's histories."""

    @classmethod
    def of(cls, task: Task, train: Dataset, test: Preferences) -> "HeldOut":
        pairs, histories = Pairs.of(test, train), train.preferences.histories
        owners = test.histories.weighted.per_entry(test.histories.users)
        return cls._of(task, train, histories, pairs, test.histories.preferences > 0, owners)

    @classmethod
    def of_baskets(cls, task: Task, train: Dataset, test: Preferences, seed: int) -> "HeldOut":
        """One known item of each basket, drawn at random, is to find the others."""
        test = test.where(test.histories.preferences > 0)
        owners, height = test.histories.weighted.per_entry(test.histories.users), len(test.users)
        pairs = Pairs.of(test, train)._replace(users=owners)
        is_known = np.append(train.preferences.popularity > 0, False)[pairs.items]
        drawn = np.random.default_rng(seed).permutation(np.flatnonzero(is_known))
        baskets, firsts = np.unique(owners[drawn], return_index=True)
        given, starts = drawn[firsts], starts_of(np.bincount(baskets, minlength=height))
        carts = Histories.of_cart(pairs.items[given].astype(np.int32))
        carts = carts._replace(starts=starts, users=np.full(height, -1, np.int32))
        is_sought = np.isin(np.arange(len(owners)), given, invert=True)
        return replace(cls._of(task, train, carts, pairs, is_sought, owners), carts=carts)

    @classmethod
    def _of(
        cls, task: Task, train: Dataset, past: Histories, pairs: Pairs, liked: Mask, owners: Array
    ) -> "HeldOut":
        known = pair_keys(past.weighted.per_entry(np.arange(past.height)), past.items)
        # One place more, at -1, stands for whatever the training part does not hold.
        has_history = np.append(np.diff(past.starts) > 0, False)[pairs.users]
        earlier = _places(pairs.keys, known)
        is_repeat = np.append(past.flags, np.uint8(0))[earlier] & task.unsought_flags > 0
        wanted = liked & has_history & ~is_repeat
        if train.catalog is not None:
            wanted &= np.append(train.catalog.available, True)[pairs.items]
        likes = pairs.take(wanted)
        people, counts = np.unique(likes.users, return_counts=True)
        was_unrated = np.isnan(np.append(past.ratings_or_nan, np.nan)[earlier])
        has_ratings = train.preferences.summary.highest_rating is not None
        can_predict = has_ratings and task is TASKS["recommend"]
        return cls(
            task,
            train,
            people,
            counts,
            np.sort(likes.keys),
            pairs.take(~np.isnan(pairs.ratings) & was_unrated & has_history & can_predict),
            int(np.count_nonzero(~np.isin(likes.items, train.preferences.histories.items))),
            len(np.unique(owners[~has_history])),
            int(np.count_nonzero(liked & is_repeat)),
        )

    @property
    def histories(self) -> Histories:
        """Everyone's, judged or not."""
        return self.carts or self.train.preferences.histories

    def fit(self, model: Model) -> Snapshot:
        train, model = self.train, self.task.fitted_part(model)
        if train.events is None and isinstance(model, Blend):
            raise InputError(
                "A blend is made from events, which a fitted model does not keep. Use the data "
                "file, or judge a saved blend as it is against a test file (--test)."
            )
        return Snapshot.of(model, unfitted(train, train.preferences, train.events))

    def rank(
        self, snapshot: Snapshot, n: int, baseline: Scorer | None = None, every: int = 1
    ) -> Ranked:
        """The lists that the task's question, or a baseline, gives `every` person judged."""
        task, people, histories = self.task, self.people[::every], self.histories
        if task is TASKS["next-order"]:
            histories = histories._replace(timelines=self.train.preferences.timelines)
        fallback = None
        if task.has_fallback:
            fallback = snapshot.popularity if baseline else snapshot.fallback
        request = for_items(snapshot, n, {}, strict=True)
        scorer = baseline or task.scorer(snapshot.engine)
        query = Query(scorer, request, task.barred_flags, fallback)
        lists = pages(query, histories.take(people), snapshot.data.rules.threads).rows
        is_hit = _places(pair_keys(lists.per_entry(people), lists.columns), self.like_keys) >= 0
        return Ranked(people, lists, is_hit, self.like_counts[::every])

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
