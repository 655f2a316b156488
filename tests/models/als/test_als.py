import numpy as np
import polars as pl
import pytest
import scipy.sparse

import alsoliked
from tests.helpers import ids


def test_the_fit_reaches_a_minimum_of_the_loss_and_a_cart_is_solved_exactly():
    liked = (np.random.default_rng(0).random((80, 50)) < 0.2).astype(float)
    model = alsoliked.ALS(factors=5, iterations=400, confidence=4, regularization=0.2)
    fitted = alsoliked.fit(scipy.sparse.csr_array(liked), model)
    items = fitted._snapshot.data.kept["als.factors"][np.argsort(fitted.items), :5]
    ridge = 0.2 * 5 * ((liked.sum() / 80) ** 0.5 + (liked.sum() / 50) ** 0.5)

    def solved(row, others):
        weighted = others.T * (1 + 4 * row)
        return np.linalg.solve(weighted @ others + ridge * np.eye(5), weighted @ row)

    users = np.array([solved(row, items) for row in liked])
    np.testing.assert_allclose([solved(row, users) for row in liked.T], items, atol=2e-3)
    scores = items @ solved(np.isin(np.arange(50), [3, 7]), items)
    results = fitted.recommend(items=[3, 7], fallback=False)
    assert len(results) == 10
    assert [r.score for r in results] == pytest.approx(scores[ids(results)], rel=1e-3)


@pytest.mark.parametrize("step", [1, 2, 50])
def test_lists_are_exact_though_most_of_a_large_catalogue_goes_unscored(step):
    random, appeal = np.random.default_rng(0), np.arange(1, 6001) ** -0.6
    pairs = random.integers(1500, size=30_000), random.choice(6000, 30_000, p=appeal / appeal.sum())
    liked = scipy.sparse.csr_array((np.ones(30_000), pairs)).sign()
    fitted = alsoliked.fit(liked, alsoliked.ALS(factors=16, iterations=3))
    kept, labels = fitted._snapshot.data.kept, np.array(fitted.items)
    factors, confidence = kept["als.factors"].astype(float), kept["als.loss"][0]
    lists = fitted.recommend_all(30, only=labels[::step].tolist(), fallback=False)
    for user in range(0, 1500, 30):
        own = factors[is_own := liked[[user]].toarray()[0, labels] > 0]
        matrix = np.diag(kept["als.ridges"][0]) + confidence * own.T @ own
        scores = factors @ np.linalg.solve(matrix, (1 + confidence) * own.sum(0)) * ~is_own
        found = lists.filter(user=user)["score"].to_numpy()
        assert len(found) >= 10
        assert found == pytest.approx(np.sort(scores[::step])[::-1][: len(found)], abs=1e-5)


def test_the_shop_gets_sensible_lists(examples):
    shop = alsoliked.fit(examples / "shop.csv", "als")
    assert ids(shop.recommend("ada", fallback=False)) == ["Cinder", "Dune"]
    assert shop.recommend("ed", fallback=False) == []


def stars(top=5):
    """Ratings made of two biases, three factors and noise of 0.3 stars; and a held-out part."""
    random = np.random.default_rng(0)
    people, items = random.normal(0, 0.55, (300, 4)), random.normal(0, 0.55, (120, 4))
    true = 3 + people[:, :1] / 2 + items[:, 0] / 2 + people[:, 1:] @ items[:, 1:].T
    user, item = random.permutation(np.argwhere(random.random(true.shape) < 0.4)).T
    rating = (true[user, item] + random.normal(0, 0.3, len(user))).clip(1, 5) * top / 5
    frame = pl.DataFrame({"user": user, "item": item, "rating": rating})
    return frame[1000:], frame[:1000]


def error(fitted, test):
    return ((fitted.predict_all(test.drop("rating"))["rating"] - test["rating"]) ** 2).mean() ** 0.5


@pytest.mark.parametrize("model", [None, "als", {"name": "als", "factors": 3}])
@pytest.mark.parametrize("top", [5, 100])
def test_predictions_come_near_the_noise_on_any_scale(model, top):
    train, test = stars(top)
    assert 0.28 < error(alsoliked.fit(train, model), test) * 5 / top < 0.36


def test_a_stranger_and_an_unrated_item_get_what_is_usual():
    train, _ = stars()
    fitted = alsoliked.fit(train, catalog=[{"item": 999, "title": "New"}])
    for column, pair in (("item", lambda n: ("stranger", n)), ("user", lambda n: (n, 999))):
        means = train.group_by(column).agg(pl.col("rating").mean()).rows()
        assert np.mean([abs(fitted.predict(*pair(n)) - mean) for n, mean in means]) < 0.1


def test_ratings_that_are_all_alike_predict_that_rating():
    rows = [{"user": user, "item": item, "rating": 4} for user, item in ("ax", "ay", "bx")]
    assert alsoliked.fit(rows).predict("b", "y") == 4
