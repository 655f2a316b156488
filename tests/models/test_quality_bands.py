"""The default model on generated data whose structure is known, so that CI needs no public set."""

import numpy as np
import pytest

import alsoliked

PEOPLE, ITEMS, GENRES, MET = 1500, 400, 20, 21


@pytest.fixture(scope="module")
def planted():
    """Each person draws from two genres, by a popularity with a long tail. One item is held out."""
    random = np.random.default_rng(0)
    genre, appeal = np.arange(ITEMS) % GENRES, random.permutation(np.arange(1, ITEMS + 1) ** -0.7)
    tastes = random.integers(GENRES, size=(PEOPLE, 2))
    chances = appeal * np.where((genre[None, :, None] == tastes[:, None]).any(axis=2), 40, 1)
    drawn = np.argsort(random.exponential(size=chances.shape) / chances, axis=1)[:, :MET]
    drawn = random.permuted(drawn, axis=1)
    rows = [(user, item) for user in range(PEOPLE) for item in drawn[user, 1:].tolist()]
    np.put_along_axis(chances, drawn[:, 1:], 0, axis=1)
    return rows, drawn[:, 0], np.argsort(-chances, axis=1)[:, :10]


def ndcg(lists, answers):
    return ((lists == answers[:, None]) / np.log2(np.arange(2, 12))).sum(axis=1).mean()


def quality(planted, model):
    rows, answers, _ = planted
    lists = alsoliked.fit(rows, model).recommend_all(10).sort("user", "rank")
    return ndcg(lists["item"].to_numpy().reshape(PEOPLE, 10), answers)


def test_the_default_is_near_the_best_possible_and_far_above_popular(planted):
    # The best possible ranks by the very chances that the data was drawn from.
    _, answers, ideal = planted
    default = quality(planted, None)
    assert 0.9 * ndcg(ideal, answers) < default < 1.03 * ndcg(ideal, answers)
    assert default > 2.5 * quality(planted, "popular")
    assert default >= 0.99 * quality(planted, "item-knn")


def test_similar_items_share_the_planted_genre(planted):
    similar = alsoliked.fit(planted[0]).similar_items_all(5)
    assert (similar["item"] % GENRES == similar["similar"] % GENRES).mean() > 0.95
