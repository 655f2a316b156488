import numpy as np
import pytest
import scipy.sparse

import alsoliked
from alsoliked.kernels import threads
from alsoliked.models.ease import low_rank, precision
from tests.helpers import ids

PLAIN = {"dropout": 0, "activity_discount": 0, "popularity_discount": 0, "history_discount": 0}


def tastes(users, items, seed=0):
    """Ones and zeros: people keep mostly to one of eight tastes, and nobody and nothing is idle."""
    random = np.random.default_rng(seed)
    is_own = np.arange(users)[:, None] % 8 == np.arange(items) % 8
    liked = random.random((users, items)) < np.where(is_own, 0.4, 0.01) * random.random(items)
    liked[np.arange(users), np.arange(users) % items] = True
    liked[np.arange(items) % users, np.arange(items)] = True
    return liked.astype(float)


def fit(matrix, **settings):
    return alsoliked.fit(scipy.sparse.csr_array(matrix), **settings)


def reference(matrix, model):
    lengths = matrix.sum(axis=1, keepdims=True)
    scaled = matrix * (lengths / lengths.mean()) ** -model.activity_discount
    gram = scaled.T @ scaled
    squares = np.diag(gram)
    inverse = np.linalg.inv(
        gram + np.diag(model.ridge + squares * model.dropout / (1 - model.dropout))
    )
    weights = np.eye(len(gram)) - inverse / np.diag(inverse)
    popularity = (squares + 1) / (squares + 1).mean()
    return (
        np.outer(popularity**-model.history_discount, popularity**-model.popularity_discount)
        * weights
    )


def table_of(recommender):
    rows, labels = recommender._snapshot.engine.scorer.table, np.array(recommender.items)
    weights = np.zeros((len(labels),) * 2)
    weights[rows.per_entry(labels), labels[rows.columns]] = rows.values
    return weights


@pytest.mark.parametrize("shape", [(40, 30), (900, 450), (150, 600)], ids=["tiny", "tiled", "dual"])
@pytest.mark.parametrize("settings", [{}, {**PLAIN, "ridge": 40}])
def test_the_weights_are_the_closed_form(shape, settings):
    matrix, model = tastes(*shape), alsoliked.EASE(neighbors="all", **settings)
    np.testing.assert_allclose(
        table_of(fit(matrix, model=model)), reference(matrix, model), atol=1e-4
    )


def test_pruning_keeps_the_largest_weights_of_either_sign():
    matrix, model = tastes(200, 80), alsoliked.EASE(neighbors=40, ridge=3)
    table, whole = table_of(fit(matrix, model=model)), reference(matrix, model)
    assert (np.count_nonzero(table, axis=1) == 40).all()
    assert (table < 0).any()
    largest = np.sort(np.abs(whole))[:, -40:]
    np.testing.assert_allclose(np.sort(np.abs(table))[:, -40:], largest, atol=1e-6)


def test_by_default_the_rarest_of_many_items_are_solved_nearly_and_a_named_model_exactly(
    monkeypatch,
):
    monkeypatch.setattr(precision, "FEWEST_SOLVED_EXACTLY", 1)
    random = np.random.default_rng(0)
    matrix = tastes(1500, 900) * (random.random((1500, 900)) < random.random(900) ** 4)
    matrix[np.arange(1500), np.arange(1500) % 900] = 1
    exact, whole = reference(matrix, alsoliked.EASE()), {"neighbors": "all"}
    nearly = table_of(fit(matrix, **whole))
    assert 1e-4 < np.linalg.norm(nearly - exact) / np.linalg.norm(exact) < 0.05
    for settings in ({"model": "ease"}, {"exact_share": 1}):
        np.testing.assert_allclose(table_of(fit(matrix, **whole, **settings)), exact, atol=1e-5)


def test_rare_items_that_always_go_together_do_not_add_up_to_many_times_their_score(monkeypatch):
    monkeypatch.setattr(precision, "FEWEST_SOLVED_EXACTLY", 1)
    matrix = np.zeros((3000, 484))
    matrix[:, :384] = np.random.default_rng(0).random((3000, 384)) < 0.1
    matrix[:60, 384:] = 1
    exact, nearly = reference(matrix, alsoliked.EASE()), table_of(fit(matrix, neighbors="all"))
    assert 1 < nearly[384:, -1].sum() / exact[384:, -1].sum() < 2


def test_past_the_budget_no_square_is_made_and_the_weights_are_nearly_the_same(monkeypatch):
    matrix = tastes(1500, 700)
    exact = table_of(fit(matrix, neighbors="all"))
    monkeypatch.delattr(precision, "lower_gram")
    monkeypatch.setattr(threads, "STEPS_PER_BLOCK", 100_000)
    sparse = table_of(fit(matrix, neighbors=50, memory_budget=1, threads=3))
    assert np.linalg.norm((sparse - exact)[sparse != 0]) < 0.02 * np.linalg.norm(sparse)
    assert np.abs(sparse).sum() > 0.99 * np.sort(np.abs(exact))[:, -50:].sum()
    assert np.array_equal(sparse, table_of(fit(matrix, neighbors=50, memory_budget=1, threads=1)))


@pytest.mark.parametrize("budget", [1, 1024])
@pytest.mark.parametrize("neighbors", [30, "all"])
def test_the_low_rank_term_is_the_graphs_ideal_filter_on_the_tables_entries(budget, neighbors):
    matrix = tastes(800, 520)
    roots = np.sqrt(matrix.sum(axis=0))
    vectors = np.linalg.svd(matrix / np.sqrt(matrix.sum(axis=1))[:, None] / roots)[2][:8]
    expected = 0.5 * vectors.T @ vectors * np.outer(1 / roots, roots)
    settings = {**PLAIN, "neighbors": neighbors, "memory_budget": budget}
    plain, added = (
        table_of(fit(matrix, **settings, rank=rank, rank_weight=0.5)) for rank in (0, 8)
    )
    np.testing.assert_allclose(added - plain, expected * (plain != 0), atol=1e-4)


def test_the_default_adds_the_term_only_to_a_large_approximate_fit_with_no_order(monkeypatch):
    matrix, small = tastes(1100, 640), {"neighbors": 20, "memory_budget": 1}
    rows = [{"user": user, "item": item} for user, item in np.argwhere(matrix).tolist()]

    def rank_for(data, budget=1):
        fitted = alsoliked.fit(data, "popular", memory_budget=budget)
        model = alsoliked.EASE(rank="auto")
        return low_rank.with_rank_settled(model, fitted.snapshot().data.population).rank

    assert rank_for(rows) == 0
    monkeypatch.setattr(low_rank, "FEWEST_ITEMS", 600)
    assert rank_for(rows) == 10
    assert rank_for(rows, budget=1024) == 0
    assert rank_for([row | {"position": place} for place, row in enumerate(rows)]) == 0
    assert rank_for([row | {"user": place // 12} for place, row in enumerate(rows)]) == 0
    spelt_out = fit(matrix, **small, model="ease", rank=10, popularity_discount=0)
    assert np.array_equal(table_of(fit(matrix, **small)), table_of(spelt_out))
    named, plain = fit(matrix, **small, model="ease"), fit(matrix, **small, rank=0)
    assert np.array_equal(table_of(named), table_of(plain))
    # Vectors that the budget cannot hold.
    monkeypatch.setattr(low_rank, "ITEMS_PER_DIRECTION", 4)
    assert rank_for(rows) == 0


def test_the_shop_gets_sensible_lists(examples):
    shop = alsoliked.fit(examples / "shop.csv")
    assert [(r.id, r.source) for r in shop.recommend("ada")] == [
        ("Cinder", "ease"),
        ("Dune", "ease"),
        ("Ember", "popular"),
    ]
    assert shop.recommend("ed", fallback=False) == []


def mixed_events():
    random = np.random.default_rng(0)
    return [
        {"user": user, "item": item, "type": str(random.choice(["view", "purchase", "play"]))}
        for user, item in np.argwhere(tastes(120, 60)).tolist()
        for _ in range(random.integers(1, 4))
    ]


@pytest.mark.parametrize("model", ["ease", "als"])
def test_ten_times_the_weights_change_no_list(model):
    events = mixed_events()
    usual = alsoliked.fit(events, model)
    tenfold = alsoliked.fit(events, model, weights={"view": 1, "purchase": 10, "play": 20})
    assert tenfold.recommend_all(5)["item"].equals(usual.recommend_all(5)["item"])
    assert ids(tenfold.recommend(items=[1, 2])) == ids(usual.recommend(items=[1, 2]))


@pytest.mark.parametrize("model", ["ease", "als"])
def test_a_dislike_counts_against_the_items_near_it(model):
    rows = [(user, item, "like") for user in range(9) for item in ("Mist", "Opal")]
    rows += [(user, item, "like") for user in range(9, 18) for item in ("Mist", "Pike")]
    rows += [(user, "Opal II", "like") for user in range(4)]
    rows += [(user, "Pike II", "like") for user in range(9, 13)]
    rows += [("me", "Mist", "like"), ("me", "Opal II", "dislike")]
    events = [dict(zip(("user", "item", "type"), row, strict=True)) for row in rows]
    fitted = alsoliked.fit(events, model)
    assert fitted.recommend("me")[0].id == "Pike"
    assert {reason.id: reason.score > 0 for reason in fitted.explain("me", "Opal")} == {
        "Mist": True,
        "Opal II": False,
    }


def test_a_view_says_clearly_less_than_a_purchase_and_many_plays_little_more():
    rows = [
        {"user": f"{a}-fan", "item": item, "type": "purchase"} for a in "AB" for item in (a, a * 2)
    ]

    def ratio(events):
        mine = [{"user": "me", "item": "B", "type": "purchase"}]
        mine += [{"user": "me", "item": "A", "type": kind} for kind in events]
        scores = {r.id: r.score for r in alsoliked.fit(rows + mine).recommend("me")}
        return scores["AA"] / scores["BB"]

    assert 0.3 < ratio(["view"]) < 0.5
    assert 1.1 < ratio(["play"] * 500) < 1.5


def test_a_filter_that_exhausts_the_table_still_gets_personal_answers():
    fitted = fit(tastes(400, 160), neighbors=2)
    own_taste = set(range(0, 160, 8))
    results = fitted.recommend(items=[0], only=[80, 81, 82, 88, 89, 96], n=2)
    assert {result.source for result in results} == {"ease"}
    assert set(ids(results)) <= own_taste


@pytest.mark.parametrize(
    "settings", [{"ridge": 1e-3, "dropout": 0}, {"ridge": 1e9, "dropout": 0.99}]
)
def test_twin_items_and_extreme_ridges_give_finite_scores(settings):
    matrix = np.tile(tastes(3000, 40), 3)
    results = fit(matrix, **settings).recommend(items=[3], n=2)
    assert set(ids(results)) == {43, 83}
    assert all(np.isfinite(result.score) for result in results)


@pytest.mark.parametrize("model", ["ease", "als", "blend", {"name": "ease", "rank": 4}])
def test_a_loaded_model_builds_nothing(model, tmp_path):
    events = [*mixed_events(), {"user": 1, "item": 2, "type": "rating", "value": 4}]
    catalog = [{"item": item, "tags": f"t{item % 9}"} for item in range(70)]
    alsoliked.fit(events, model, catalog=catalog).save(tmp_path / "saved.model")
    loaded = alsoliked.load(tmp_path / "saved.model")
    data = loaded._snapshot.data
    assert not any(array.flags.owndata for array in data.kept.values())
    held = set(data.kept)
    assert loaded.recommend(1, 70, explain=True)
    assert loaded.similar_items(65)
    assert loaded.predict(1, 3) == 4
    assert set(data.kept) == held


def test_counting_the_pairs_of_short_histories_first_loses_no_accuracy(monkeypatch):
    random = np.random.default_rng(0)
    appeal, matrix = 1 / np.arange(1, 601), np.zeros((30_000, 600))
    for _ in range(3):
        matrix[np.arange(30_000), random.choice(600, 30_000, p=appeal / appeal.sum())] = 1
    matrix[:40] = random.random((40, 600)) < 0.3
    exact = reference(matrix, alsoliked.EASE())

    def error():
        found = table_of(fit(matrix, neighbors=50, memory_budget=1))
        return np.linalg.norm((found - exact)[found != 0]) / np.linalg.norm(found)

    counted = error()
    monkeypatch.setattr(precision, "SHORT_HISTORY", 0)
    walked = error()
    assert counted != walked
    assert counted < min(1.05 * walked, 0.04)
