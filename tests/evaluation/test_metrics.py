import math
from collections import defaultdict

import numpy as np
import pytest
from scipy import stats

import alsoliked
from tests.evaluation.samples import JACCARD
from tests.helpers import ids, random_ratings


def test_the_shop_s_held_out_answer(examples):
    test = [("ada", "Cinder"), ("di", "Dune")]
    found = alsoliked.evaluate(examples / "shop.csv", JACCARD, test=test, n=2)
    expected = {"precision": 0.5, "recall": 1, "mrr": 0.75, "ndcg": 0.8155, "map": 0.75}
    assert {name: found[name].value for name in expected} == pytest.approx(expected, abs=1e-4)
    assert found["coverage"].value == 3 / 5
    assert found.outcome == "too few"


def plain_metrics(listed, likes, n):
    ranks = [rank for rank, item in enumerate(listed, 1) if item in likes]
    ideal = sum(1 / math.log2(rank + 1) for rank in range(1, min(n, len(likes)) + 1))
    return {
        "precision": len(ranks) / n,
        "recall": len(ranks) / len(likes),
        "ndcg": sum(1 / math.log2(rank + 1) for rank in ranks) / ideal,
        "map": sum(hits / rank for hits, rank in enumerate(ranks, 1)) / min(n, len(likes)),
        "mrr": 1 / ranks[0] if ranks else 0,
        "hit_rate": float(bool(ranks)),
    }


@pytest.fixture(scope="module")
def parts():
    rows = random_ratings(3, users=90, density=0.4)
    return [row for place, row in enumerate(rows) if place % 3], rows[::3]


@pytest.mark.parametrize("n", [1, 4, 100])
@pytest.mark.parametrize("model", [None, "item-knn", "user-knn"])
def test_figures_and_intervals_are_those_of_served_lists(parts, model, n):
    train, test = parts
    likes = defaultdict(set)
    for row in test:
        if row["rating"] >= 3.5:
            likes[row["user"]].add(row["item"])
    own, popular = (
        [plain_metrics(ids(fitted.recommend(user, n)), likes[user], n) for user in likes]
        for fitted in (alsoliked.fit(train, model), alsoliked.fit(train, "popular"))
    )
    found = alsoliked.evaluate(train, model, test=test, n=n)
    assert found.people == len(likes)
    for name in own[0]:
        ours, theirs = (np.array([person[name] for person in side]) for side in (own, popular))
        metric = found[name]
        assert (metric.value, metric.popular.value) == pytest.approx((ours.mean(), theirs.mean()))
        if n == 4:
            paired = stats.ttest_rel(ours, theirs).confidence_interval()
            assert metric.difference[1:] == pytest.approx(tuple(paired))
            alone = stats.ttest_1samp(ours, 0).confidence_interval()
            assert (metric.low, metric.high) == pytest.approx(tuple(alone))


def test_rating_errors_are_those_of_predict(parts):
    train, test = parts
    test = [*test, {"user": "u1", "item": "never met", "rating": 1}]
    given = np.array([row["rating"] for row in test])
    errors = alsoliked.fit(train).predict_all(test)["rating"].to_numpy() - given
    by_item = defaultdict(list)
    for row in train:
        by_item[row["item"]].append(row["rating"])
    everything = [row["rating"] for row in train]
    means = np.array([np.mean(by_item.get(row["item"], everything)) for row in test])
    found = alsoliked.evaluate(train, test=test)
    assert found["rmse"].value == pytest.approx(np.sqrt(np.mean(errors**2)))
    assert found["mae"].value == pytest.approx(np.abs(errors).mean())
    assert found["mae"].popular.value == pytest.approx(np.abs(means - given).mean())

    # People are the units, so the interval is near that of a bootstrap over people.
    people = np.unique([row["user"] for row in test], return_inverse=True)[1]
    squares, counts = np.bincount(people, errors**2), np.bincount(people)
    draws = np.random.default_rng(0).integers(len(counts), size=(4000, len(counts)))
    low, high = np.quantile(np.sqrt(squares[draws].sum(1) / counts[draws].sum(1)), [0.025, 0.975])
    assert found["rmse"].high - found["rmse"].low == pytest.approx(high - low, rel=0.1)


def test_surprise_s_error_on_movielens(real_data):
    model = alsoliked.UserKNN(measure="msd", neighbors=40, shrink=0, score="average")
    folder = real_data / "ml-100k"
    found = alsoliked.evaluate(folder / "u1.base", model, test=folder / "u1.test")
    assert found["rmse"].value == pytest.approx(0.9889, abs=1e-3)
    assert found["rmse"].outcome == "better"


def test_the_published_figure_for_popular(real_data):
    train, test = (real_data / "splits" / f"lastfm.{part}.parquet" for part in ("train", "test"))
    found = alsoliked.evaluate(train, "popular", test=test)
    assert found["ndcg"].value == pytest.approx(0.0775, abs=2e-4)
