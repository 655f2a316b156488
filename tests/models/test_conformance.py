"""What holds for every model."""

import math
import multiprocessing
import random
from concurrent.futures import ThreadPoolExecutor

import pytest

import alsoliked
from alsoliked.kernels import threads as blocks
from alsoliked.models.registry import MODELS
from tests.helpers import ids, random_ratings

VARIANTS = {
    **{name: {"name": name} for name in MODELS},
    "pruned item-knn": {"name": "item-knn", "measure": "jaccard", "neighbors": 3},
    "pruned user-knn": {"name": "user-knn", "measure": "bm25", "neighbors": 2},
    "pruned ease": {"name": "ease", "neighbors": 4},
}
ROWS = [
    *({**row, "type": "rating"} for row in random_ratings(seed=1)),
    *(
        {"user": f"u{n}", "item": f"i{n}", "type": "dislike", "rating": None}
        for n in range(0, 40, 3)
    ),
    *({"user": f"u{n}", "item": "i5", "type": "purchase", "rating": None} for n in range(0, 60, 7)),
]
CATALOG = [{"item": f"i{n}", "category": f"c{n % 5}", "available": n != 9} for n in range(45)]
GROUPED = [entry | {"group": f"g{n % 7}"} for n, entry in enumerate(CATALOG)]
USERS = [f"u{n}" for n in range(0, 60, 6)]


@pytest.fixture(scope="module", params=VARIANTS)
def model(request):
    return VARIANTS[request.param]


@pytest.fixture(scope="module")
def fitted(model):
    return alsoliked.fit(ROWS, model, catalog=CATALOG)


@pytest.fixture(scope="module")
def grouped(model):
    return alsoliked.fit(ROWS, model, catalog=GROUPED)


def assert_same(found, expected):
    assert [(r.id, r.source) for r in found] == [(r.id, r.source) for r in expected]
    assert [r.score for r in found] == pytest.approx(
        [r.score for r in expected], rel=1e-4, abs=1e-6
    )


def test_a_checkerboard_gives_each_person_their_missing_square(model):
    rows = [(u, i) for u in range(30) for i in range(30) if u % 2 == i % 2 and u != i]
    board = alsoliked.fit(rows, model)
    if model["name"] != "popular":
        assert [board.recommend(user, 1)[0].id for user in range(30)] == list(range(30))
    assert all(result.id % 2 == 0 for result in board.similar_items(4, 30))
    assert all(result.id % 2 == 1 for result in board.similar_users(7, 30))


def test_a_list_is_new_distinct_ordered_and_labelled(fitted, model):
    for user in USERS:
        results = fitted.recommend(user, 1000)
        seen = {row["item"] for row in ROWS if row["user"] == user}
        assert 10 < len(results) == len(set(ids(results)) - seen - {"i9"})
        sources = [result.source for result in results]
        assert sources == sorted(sources, key="popular".__eq__)
        assert set(sources) <= {model["name"], "popular"}
        for source in set(sources):
            scores = [result.score for result in results if result.source == source]
            assert all(math.isfinite(score) and score > 0 for score in scores)
            assert scores == pytest.approx(sorted(scores, reverse=True), rel=1e-5)


def test_pages_join_up_to_the_whole_list(fitted):
    for user in USERS[:4]:
        paged = [r for offset in range(0, 49, 7) for r in fitted.recommend(user, 7, offset=offset)]
        assert_same(paged, fitted.recommend(user, 1000))


def test_filters_come_before_the_cut(fitted, grouped):
    for user in USERS:
        whole = fitted.recommend(user, 1000)
        assert_same(fitted.recommend(user, 3, exclude=ids(whole[:2])), whole[2:5])
        assert_same(fitted.recommend(user, 3, only=ids(whole[-9::2])), whole[-9::2][:3])
        in_category = [result for result in whole if int(result.id[1:]) % 5 == 2]
        assert_same(fitted.recommend(user, 4, category="C2"), in_category[:4])
        first_of_group = {int(result.id[1:]) % 7: result for result in reversed(whole)}
        varied = [result for result in whole if result in first_of_group.values()]
        assert_same(grouped.recommend(user, 6), varied[:6])
        assert_same(grouped.recommend(user, 1000, max_per_group="all"), whole)
        assert fitted.recommend(user, only=[]) == []


def test_reasons_add_up_to_the_score(fitted):
    for user in USERS[:4]:
        for result in fitted.recommend(user, 1000, explain=True)[::3]:
            for reasons in (result.because, fitted.explain(user, result.id)):
                total = sum(reason.score for reason in reasons)
                assert total == pytest.approx(result.score, rel=1e-3, abs=1e-6)


def test_a_stranger_gets_popular_items(fitted):
    assert fitted.recommend("stranger") == fitted.popular()
    assert fitted.similar_users("stranger") == []


def test_without_the_fallback_only_the_model_speaks(fitted, model):
    for user in [*USERS, "stranger"]:
        own = [r for r in fitted.recommend(user, 1000) if r.source == model["name"]]
        assert_same(fitted.recommend(user, 1000, fallback=False), own)


def test_a_cart_is_never_offered_back(fitted):
    results = fitted.recommend(items=["i1", "i2"], n=1000, include_seen=True)
    assert len(results) > 10
    assert not {"i1", "i2"} & set(ids(results))


def test_buy_again_offers_what_was_seen_but_never_what_was_disliked(fitted):
    again = set(ids(fitted.recommend("u6", 1000, include_seen=True)))
    assert again > set(ids(fitted.recommend("u6", 1000)))
    assert "i6" not in again


@pytest.mark.parametrize("options", [{}, {"offset": 2, "category": "c1"}, {"max_per_group": "all"}])
def test_lists_in_bulk_equal_single_ones(grouped, options, monkeypatch):
    monkeypatch.setattr(blocks, "STEPS_PER_BLOCK", 20_000)
    everyone, table = grouped.recommend_all(6, **options), grouped.similar_items_all(6, **options)
    assert everyone.columns == ["user", "item", "rank", "score", "source"]
    for user in USERS:
        own, single = everyone.filter(user=user), grouped.recommend(user, 6, **options)
        assert_same(
            [alsoliked.Result(*row) for row in own["item", "score", "source"].rows()], single
        )
        assert own["rank"].to_list() == [options.get("offset", 0) + 1 + n for n in range(len(own))]
    for item in ("i1", "i5", "i30"):
        single = grouped.similar_items(item, 6, **options)
        assert table.filter(item=item)["similar"].to_list() == ids(single)
    people = grouped.similar_users_all(4, exclude=["u1"]).filter(user="u6")
    assert people["similar"].to_list() == ids(grouped.similar_users("u6", 4, exclude=["u1"]))


def test_row_order_and_threads_change_nothing(fitted, model):
    shuffled = random.Random(0).sample(ROWS, len(ROWS))
    again = alsoliked.fit(shuffled, model, catalog=CATALOG[::-1], threads=1)
    for user in USERS:
        assert_same(again.recommend(user), fitted.recommend(user))


def answers(recommender):
    return [
        [recommender.recommend(user, 20, explain=True) for user in USERS],
        recommender.recommend(items=["i3"], category="c1"),
        recommender.similar_items("i3", 30),
        recommender.similar_users("u6"),
        recommender.predict("u6", "i3"),
    ]


def test_a_saved_model_gives_the_same_answers(fitted, tmp_path):
    fitted.save(tmp_path / "saved.model")
    assert answers(alsoliked.load(tmp_path / "saved.model")) == answers(fitted)


def test_predictions_stay_on_the_scale(fitted):
    pairs = [(user, f"i{item}") for user in [*USERS, "stranger"] for item in range(0, 45, 9)]
    together = fitted.predict_all(pairs)["rating"].to_list()
    assert together == pytest.approx([fitted.predict(*pair) for pair in pairs], abs=1e-4)
    assert 0.5 <= min(together) < max(together) <= 5


def test_threads_can_share_a_recommender(fitted, model):
    fresh = alsoliked.fit(ROWS, model, catalog=CATALOG)
    with ThreadPoolExecutor(6) as pool:
        assert list(pool.map(answers, [fresh] * 6)) == [answers(fitted)] * 6


@pytest.mark.filterwarnings("ignore:.*fork")
def test_single_answers_work_after_a_fork(fitted, model):
    fresh, expected = alsoliked.fit(ROWS, model, catalog=CATALOG), answers(fitted)
    fresh.recommend_all()
    context = multiprocessing.get_context("fork")
    child = context.Process(target=lambda: exit(answers(fresh) != expected), daemon=True)
    child.start()
    child.join(60)
    assert child.exitcode == 0


@pytest.mark.parametrize("rows", [[("a", "x")], [("a", "x", 2)], [("a", "x"), ("b", "y")]])
def test_data_with_nothing_to_learn_gives_no_false_answers(model, rows):
    bare = alsoliked.fit(rows, model)
    assert bare.similar_items("x") == bare.similar_users("a") == []
    assert "x" not in ids(bare.recommend("a"))
    assert bare.similar_items_all().is_empty()
