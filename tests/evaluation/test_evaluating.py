import pytest
import scipy.sparse

import alsoliked
from alsoliked.models.configuration import settings_from
from tests.evaluation.samples import JACCARD, fashions, noise, tastes


def test_real_tastes_beat_popular():
    found = alsoliked.evaluate(tastes())
    assert found.outcome == "better"
    assert "is better than popular" in found.verdict
    assert found["recall"].value > 0.95 > 0.3 > found["recall"].popular.value
    assert "rmse" not in found.metrics


@pytest.mark.parametrize("plan", [{}, {"folds": 4}])
def test_noise_is_rarely_called_better(plan):
    found = [alsoliked.evaluate(noise(seed), "item-knn", **plan) for seed in range(20)]
    assert sum(one.outcome == "better" for one in found) <= 2
    assert sum("no better than popular" in one.verdict for one in found) >= 18


def test_a_model_that_loses_to_trending_is_told_so():
    found = alsoliked.evaluate(fashions() + tastes(timed=True, users=300, each=4), "ease")
    ndcg = found["ndcg"]
    assert ndcg.baseline.value > ndcg.value > ndcg.popular.value
    assert ndcg.difference.value == pytest.approx(ndcg.value - ndcg.baseline.value)
    assert (found.baseline, found.outcome) == ("trending", "worse")
    assert "no better than trending, and in fact worse" in found.verdict
    assert found.rows()[0]["baseline_name"] == "trending"


def test_stray_dates_do_not_weaken_the_trending_list():
    rows = fashions()
    strays = [{"user": "u0", "item": "old", "time": time} for time in (1, None)]
    clean, dirty = (alsoliked.evaluate(data, "popular") for data in (rows, rows + strays))
    assert dirty["ndcg"].baseline.value == pytest.approx(clean["ndcg"].baseline.value, rel=0.03)


def test_popular_is_no_better_than_itself():
    found = alsoliked.evaluate(tastes(), "popular")
    assert found.outcome == "no better"
    assert found["ndcg"].difference == (0, 0, 0)


def test_a_misleading_history_is_called_worse():
    train = [(f"u{n}", f"own{n}") for n in range(20)] + [(f"fan{n}", "hit") for n in range(9)]
    train += [(f"twin{n}", item) for n in range(20) for item in (f"own{n}", f"dud{n}")]
    found = alsoliked.evaluate(train, JACCARD, test=[(f"u{n}", "hit") for n in range(20)], n=1)
    assert (found["ndcg"].value, found["ndcg"].popular.value) == (0, 1)
    assert "no better than popular, and in fact worse" in found.verdict


@pytest.mark.parametrize(
    "signal", [{"rating": 3}, {"type": "dislike"}, {"type": "hide"}, {"quantity": -1}]
)
def test_what_is_no_like_is_no_hit(examples, signal):
    test = [{"user": "ada", "item": "Cinder", **signal}, {"user": "ada", "item": "Dune"}]
    test[1] |= {name: "like" if name == "type" else 5 for name in signal}
    found = alsoliked.evaluate(examples / "shop.csv", JACCARD, test=test, n=2)
    assert (found["precision"].value, found["mrr"].value) == (0.5, 0.5)


def test_test_ratings_are_read_on_the_source_s_scale():
    train = [{**row, "rating": 9} for row in tastes()]
    test = [{"user": "u0", "item": "i59", "rating": 5}]
    with pytest.raises(alsoliked.InputError, match="holds no likes"):
        alsoliked.evaluate(train, test=test)
    with pytest.raises(alsoliked.InputError, match="set scale"):
        alsoliked.evaluate(test, test=train)


def test_small_counts_in_a_test_matrix_are_not_ratings():
    train = scipy.sparse.csr_array([[50, 9, 0, 0], [70, 0, 0, 0], [0, 0, 9, 0]])
    test = scipy.sparse.csr_array([[0, 0, 0, 0], [0, 2, 0, 0], [0, 0, 0, 5]])
    assert alsoliked.evaluate(train, test=test)["recall"].value == 0.5


def test_unknown_items_are_misses_and_strangers_are_reported(examples):
    test = [("ada", "Cinder"), ("ada", "New"), ("ada", "Aster"), ("zed", "Aster")]
    found = alsoliked.evaluate(examples / "shop.csv", JACCARD, test=test)
    assert (found.people, found["recall"].value) == (1, 0.5)
    assert "1 had nothing known about them" in found.notes[1]
    assert [note.split()[-1] for note in found.notes[3:]] == ["2.", "1.", "1."]
    assert (found["recall"].low, found["recall"].high) == (0, 1)


def test_what_is_unavailable_is_neither_shown_nor_sought(examples):
    catalog = [{"item": "Cinder", "available": False}]
    test = [("ada", "Cinder"), ("ada", "Dune")]
    found = alsoliked.evaluate(examples / "shop.csv", JACCARD, test=test, catalog=catalog, n=1)
    assert (found["recall"].value, found["coverage"].value) == (1, 1 / 4)


def test_a_viewed_item_is_sought_where_views_do_not_make_it_seen():
    train = [("ada", "A", "view"), ("bo", "A", "purchase"), ("bo", "B", "purchase")]
    train = [dict(zip(("user", "item", "type"), row, strict=True)) for row in train]
    found = alsoliked.evaluate(train, test=[("ada", "A")], seen_types=["purchase"])
    assert found["recall"].value == 1


def test_a_saved_model_is_judged_as_it_is_or_split(tmp_path):
    rows, path = tastes(), tmp_path / "saved.model"
    train, test = [row for n, row in enumerate(rows) if n % 4], rows[::4]
    alsoliked.fit(train, JACCARD).save(path)
    assert alsoliked.evaluate(path, test=test) == alsoliked.evaluate(train, JACCARD, test=test)
    assert alsoliked.evaluate(path) == alsoliked.evaluate(train, JACCARD)
    other = alsoliked.evaluate(path, "popular", test=test)
    assert other == alsoliked.evaluate(train, "popular", test=test)
    with pytest.raises(alsoliked.InputError, match="weights cannot change"):
        alsoliked.evaluate(path, weights={"view": 2})


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        ({}, "Too little data to split"),
        ({"folds": 2}, "Too little data to split"),
        ({"test": [("zed", "Aster")]}, 'shares no users.*"zed".*"ada"'),
        ({"test": [("ada", "Aster")]}, "already in the source"),
        ({"test": [("ada", "Dune")], "folds": 3}, "nothing is split"),
        ({"folds": 3, "split": "time"}, "Leave out split"),
        ({"folds": 1}, "folds cannot be 1"),
        ({"holdout": 20}, "holdout cannot be 20"),
        ({"n": 0}, "n cannot be 0"),
        ({"split": "sideways"}, "split cannot be"),
        ({"neighbours": 3}, 'Did you mean "neighbors"'),
        ({"report": "no/such/report.html"}, "there is no folder"),
    ],
)
def test_mistakes_are_named(examples, arguments, message):
    with pytest.raises(alsoliked.InputError, match=message):
        alsoliked.evaluate(examples / "shop.csv", **arguments)


def test_a_saved_blend_cannot_be_fitted_again(tmp_path):
    rows, path = tastes(), tmp_path / "saved.model"
    alsoliked.fit(rows[1:], "blend").save(path)
    assert alsoliked.evaluate(path, test=rows[:1])["recall"].value == 1
    with pytest.raises(alsoliked.InputError, match="blend is made from events"):
        alsoliked.evaluate(path)


def test_a_store_is_judged_under_its_own_settings(tmp_path):
    rows = [{**row, "rating": 2 + n % 4} for n, row in enumerate(tastes(timed=True))]
    with alsoliked.connect(tmp_path / "shop.db", JACCARD, like_threshold=3) as shop:
        with pytest.raises(alsoliked.InputError, match="Too little data"):
            alsoliked.evaluate(shop)
        for row in rows:
            shop.rate(row["user"], row["item"], row["rating"], time=row["time"])
        assert alsoliked.evaluate(shop) == alsoliked.evaluate(rows, JACCARD, like_threshold=3)
        other = alsoliked.evaluate(shop, config={"model": "ease"}, ridge=5)
        assert other == alsoliked.evaluate(rows, "ease", ridge=5, like_threshold=3)


def test_a_config_changes_only_what_it_names_of_a_fitted_model():
    fitted = alsoliked.fit(tastes(), "item-knn")
    assert alsoliked.evaluate(fitted, config={"neighbors": 20}).model == alsoliked.ItemKNN(
        neighbors=20
    )
    assert alsoliked.evaluate(fitted, config={"ridge": 5}).model == settings_from(ridge=5).model


def test_what_would_give_a_false_verdict_is_refused():
    rated = [row | {"rating": 5} for row in tastes()]
    counted = [row | {"quantity": 1} for row in tastes(1)]
    baskets = [["tea", "milk"], ["jam", "bread"]]
    for source, options, cause in [
        (alsoliked.fit(rated), {"test": counted}, "--rating-column"),
        (baskets, {"test": baskets, "baskets": True}, "name nobody"),
        (alsoliked.fit(tastes(timed=True), half_life=3), {}, "faded"),
    ]:
        with pytest.raises(alsoliked.InputError, match=cause):
            alsoliked.evaluate(source, **options)
