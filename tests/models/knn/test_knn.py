"""Ranking and prediction by both kNN models, held to plain dense algebra."""

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

import alsoliked
from alsoliked.models import item_table
from alsoliked.models import row_cache as remembered
from tests.helpers import ids, random_ratings
from tests.models.test_measures import plain_baselines


def dense(rows):
    users, items = (sorted({row[side] for row in rows}) for side in ("user", "item"))
    ratings = np.zeros((len(users), len(items)))
    for row in rows:
        ratings[users.index(row["user"]), items.index(row["item"])] = row["rating"]
    return users, items, ratings


def cosines(vectors):
    unit = vectors / np.linalg.norm(vectors, axis=1, keepdims=True)
    return (unit @ unit.T * (1 - np.eye(len(vectors)))).astype(np.float32).astype(float)


def pruned(similarities, count):
    ranks = np.argsort(np.argsort(-similarities, kind="stable"))
    return similarities * (ranks < count)


@given(
    seed=st.integers(0, 10**6),
    model=st.sampled_from(["item-knn", "user-knn"]),
    score=st.sampled_from(["sum", "average"]),
    neighbors=st.sampled_from([2, 7, 1000]),
    shape=st.sampled_from([(25, 20, 0.4), (40, 600, 0.002)]),
)
def test_scores_come_from_the_table_and_then_from_the_data(seed, model, score, neighbors, shape):
    rows = random_ratings(seed, *shape)
    users, items, ratings = dense(rows)
    values = ratings if score == "average" else ratings >= 3.5

    def scores(count):
        if model == "item-knn":
            table = pruned(cosines(ratings.T), count)
            totals, weights = values @ table, (ratings > 0) @ table
        else:
            near = pruned(cosines(ratings), count)
            totals, weights = near @ values, near @ (ratings > 0)
        return (totals / weights.clip(1e-30) if score == "average" else totals) * (ratings == 0)

    settings = {"measure": "cosine", "shrink": 0, "score": score, "neighbors": neighbors}
    fitted, reached, whole = alsoliked.fit(rows, model, **settings), scores(neighbors), scores(1000)
    for number, user in list(enumerate(users))[:8]:
        results = fitted.recommend(user, 1000, fallback=False)
        found = np.array([result.score for result in results])
        places, first = [items.index(item) for item in ids(results)], (reached[number] > 0).sum()
        assert sorted(places) == np.flatnonzero(whole[number]).tolist()
        assert found[:first] == pytest.approx(reached[number, places[:first]], rel=1e-4)
        factors = found[first:] / whole[number, places[first:]]
        assert factors == pytest.approx(factors[:1].repeat(len(factors)), rel=1e-4)
        assert score == "average" or (np.diff(found) <= 1e-6).all()


@given(
    seed=st.integers(0, 10**6),
    model=st.sampled_from(["item-knn", "user-knn"]),
    center=st.sampled_from(["none", "mean", "baseline"]),
)
def test_predictions_use_the_nearest_among_those_with_a_rating(seed, model, center):
    rows = random_ratings(seed, 15, 12, 0.4)
    users, items, ratings = dense(rows)
    baseline = plain_baselines(rows)
    centres = np.array([[baseline(user, item) for item in items] for user in users])
    turn = np.transpose if model == "item-knn" else np.asarray
    ratings, centres = turn(ratings), turn(centres)
    if center != "baseline":
        means = ratings.sum(axis=1) / (ratings > 0).sum(axis=1)
        centres = np.ones_like(ratings) * means[:, None] * (center == "mean")
    expected, given_ratings = np.empty_like(ratings), ratings[ratings > 0]
    for column in range(ratings.shape[1]):
        weights = pruned(cosines(ratings) * (ratings[:, column] > 0), 3)
        offsets = weights @ (ratings - centres)[:, column] / weights.sum(axis=1).clip(1e-30)
        alone = given_ratings.mean() * (center == "none")
        expected[:, column] = centres[:, column] + np.where(weights.any(axis=1), offsets, alone)
    expected = turn(expected).clip(given_ratings.min(), given_ratings.max())

    fitted = alsoliked.fit(rows, model, measure="cosine", shrink=0, neighbors=3, center=center)
    frame = fitted.predict_all([(user, item) for user in users for item in items])
    assert frame["rating"].to_numpy() == pytest.approx(expected.ravel(), abs=1e-4)
    assert fitted.predict(users[1], items[2]) == pytest.approx(expected[1, 2], abs=1e-4)


def test_a_bots_history_is_cut_the_same_way_each_time_and_reported(caplog):
    rows = [("bot", f"i{item}") for item in range(50)] + [("ada", "i1"), ("ada", "i2")]
    tables = [
        alsoliked.fit(given, "item-knn", max_history=10).similar_items_all(100)
        for given in (rows, rows[::-1])
    ]
    assert tables[0].equals(tables[1])
    assert len(set(tables[0]["item"]) - {"i1", "i2"}) in (8, 9, 10)
    assert 'more than 10 items were cut to that many to build tables: 1 ("bot")' in caplog.text
    assert alsoliked.fit(rows, "item-knn", max_history=10).recommend("bot") == []


@pytest.mark.parametrize("score", ["sum", "average"])
def test_rows_too_many_to_hold_at_once_give_the_same_lists(score, monkeypatch):
    def lists():
        fitted = alsoliked.fit(random_ratings(3), "item-knn", neighbors=2, score=score)
        return fitted.recommend_all(30, fallback=False).sort("user", "item")

    expected = lists()
    for module in (item_table, remembered):
        monkeypatch.setattr(module, "MOST_ENTRIES", 100)
    found = lists()
    assert len(found) > 1000
    assert found["user", "item"].equals(expected["user", "item"])
    np.testing.assert_allclose(found["score"], expected["score"], rtol=1e-5)


def test_votes_that_cancel_recommend_nothing():
    # Of my ten likes, the three who voted on X share 1, 6 and 7: 0.1 + 0.6 - 0.7.
    events = [("me", f"i{item}", "like") for item in range(10)]
    for shares in [(1, 6, 7), (1, 2, 3), (2, 5, 7), (3, 6, 9), (4, 5, 9), (1, 8, 9)]:
        for place, count in enumerate(shares):
            person = f"{shares}{place}"
            events += [(person, f"i{item}", "like") for item in range(count)]
            events.append((person, f"X{shares}", "like" if place < 2 else "dislike"))
    fitted = alsoliked.fit(events, "user-knn", measure="votes", shrink=0)
    assert fitted.recommend("me", fallback=False) == []


def test_people_are_the_same_however_many_are_left_out():
    fitted = alsoliked.fit(random_ratings(0, users=900))
    nearest = ids(fitted.similar_users("u1", 900))
    assert len(nearest) > 20
    assert ids(fitted.similar_users("u1", 5, exclude=nearest[::2][:5])) == nearest[1:10:2]
    assert ids(fitted.similar_users("u1", 5, only=nearest[1:20:2])) == nearest[1:10:2]
