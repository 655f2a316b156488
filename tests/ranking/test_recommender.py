import pytest

import alsoliked
from alsoliked import InputError, ItemKNN, UnknownIdError
from tests.helpers import assert_list, ids

JACCARD = ItemKNN(measure="jaccard", shrink=0)
TITLES = {
    "Aster": "Toy Story (1995)",
    "Brine": "Toy Story 2 (1999)",
    "Cinder": "Heat",
    "Dune": "Heat",
}


@pytest.fixture(scope="module")
def shop(examples):
    return alsoliked.fit(examples / "shop.csv", JACCARD)


def test_similar_items_and_people(shop):
    assert_list(shop.similar_items("Aster"), {"Brine": 1 / 2, "Cinder": 1 / 2, "Dune": 1 / 3})
    assert_list(shop.similar_items(["Aster", "Brine"]), {"Cinder": 1, "Dune": 1 / 3})
    assert_list(shop.similar_users("ada"), {"bo": 2 / 3, "di": 1 / 3, "cy": 1 / 4})
    assert ids(shop.similar_users("ada", 1, exclude=["bo"])) == ["di"]


def test_popular_items_fill_a_short_list_and_say_so(shop):
    assert_list(shop.recommend("ada", fallback=False), {"Cinder": 1, "Dune": 1 / 3})
    assert shop.recommend("ada")[2:] == [alsoliked.Result("Ember", 1, "popular")]
    assert_list(shop.recommend("stranger", 3), {"Aster": 3, "Brine": 3, "Cinder": 3})


def test_reasons(shop):
    assert_list(shop.explain("ada", "Cinder"), {"Aster": 1 / 2, "Brine": 1 / 2})
    assert shop.explain("ada", "Ember") == [alsoliked.Reason("Ember", 1, "popular")]
    assert ids(shop.shared_items("ada", "bo")) == ["Aster", "Brine"]
    assert ids(shop.similar_users("ada", explain=True)[1].because) == ["Brine"]


def test_excluding_an_item_does_not_shorten_the_list(shop):
    assert ids(shop.recommend("ada", n=1, exclude=["Cinder"])) == ["Dune"]
    assert ids(shop.recommend("ada", n=1, exclude="Cinder")) == ["Dune"]


def test_only_never_brings_back_what_was_seen(shop):
    assert shop.recommend("ada", only=[]) == shop.recommend("ada", only=["Aster"]) == []


def test_a_cart_skips_and_reports_what_is_unknown(shop, caplog):
    results = shop.recommend(items=["Cinder", "Nope"], fallback=False)
    assert_list(results, {"Aster": 1 / 2, "Brine": 1 / 2, "Dune": 1 / 3})
    assert '"Nope"' in caplog.text


def test_a_cart_adds_to_a_history(shop):
    assert_list(shop.recommend("ada", items=["Cinder"], fallback=False), {"Dune": 2 / 3})


def test_a_filter_that_exhausts_the_table_still_gets_a_personal_answer(examples):
    shop = alsoliked.fit(examples / "shop.csv", JACCARD, neighbors=1)
    assert shop.recommend("ada", only=["Dune"]) == [
        alsoliked.Result("Dune", pytest.approx(1 / 6), "item-knn")
    ]
    assert_list(shop.similar_items("Aster", only=["Dune"]), {"Dune": 1 / 3})


def test_seen_types_narrow_what_counts_as_seen():
    rows = [
        ("ada", "A", "view"),
        ("ada", "B", "purchase"),
        ("bo", "A", "view"),
        ("bo", "B", "view"),
    ]
    assert alsoliked.fit(rows, JACCARD).recommend("ada") == []
    assert ids(alsoliked.fit(rows, JACCARD, seen_types=["purchase"]).recommend("ada")) == ["A"]


def test_popular_counts_people_and_can_keep_to_recent_days():
    days = [("a", "old", 1), ("a", "old", 2), ("b", "old", 1), ("c", "new", 20)]
    rows = [{"user": user, "item": item, "time": f"2024-01-{day:02}"} for user, item, day in days]
    assert_list(alsoliked.fit(rows).popular(), {"old": 2, "new": 1})
    assert_list(alsoliked.fit(rows).popular(days=7), {"new": 1})


def test_integers_come_back_as_integers_and_ties_go_by_text():
    fitted = alsoliked.fit([(1, 5), (1, 9), (1, 10), (2, 5)], JACCARD)
    assert ids(fitted.recommend("2")) == [10, 9]
    assert fitted.recommend_all()["user", "item"].rows() == [(2, 10), (2, 9)]


def test_titles_are_shown_and_found(examples):
    catalog = [{"item": item, "title": title} for item, title in TITLES.items()]
    shop = alsoliked.fit(examples / "shop.csv", JACCARD, catalog=catalog)
    best = shop.recommend("ada", 1, explain=True)[0]
    assert (best.title, best.because[0].title) == ("Heat", "Toy Story (1995)")
    assert [shop.find_item(text) for text in ("toy story", "story 2", "Dune")] == [
        "Aster",
        "Brine",
        "Dune",
    ]
    with pytest.raises(InputError, match="Cinder is Heat; Dune is Heat"):
        shop.find_item("Heat")
    for text, partly in (("1999", True), ("tory", True), ("story 2", False)):
        with pytest.raises(UnknownIdError):
            shop.find_item(text, partly=partly)


def test_results_stand_for_their_ids(shop):
    assert ids(shop.recommend("ada", 1, exclude=shop.recommend("ada", 1))) == ["Dune"]


def test_buy_again_leaves_out_what_was_rated_low(examples):
    again = ids(alsoliked.fit(examples / "games.csv").recommend("John", include_seen=True))
    assert "Doom" in again
    assert "Commander Keen" not in again


def test_an_unknown_item_is_named(shop):
    for ask in (lambda: shop.similar_items("Nope"), lambda: shop.explain("ada", "Nope")):
        with pytest.raises(UnknownIdError, match="Nope"):
            ask()


@pytest.mark.parametrize(
    ("options", "cause"),
    [
        ({"n": 0}, "n must be a whole number of at least 1"),
        ({"n": 2.5}, "n must be a whole number"),
        ({"offset": -1}, "offset must be"),
        ({"exlude": []}, 'Did you mean "exclude"'),
        ({"category": "books"}, "needs a catalogue"),
    ],
)
def test_a_bad_request_names_its_cause(shop, options, cause):
    with pytest.raises(InputError, match=cause):
        shop.recommend("ada", **options)


def test_n_past_the_catalogue_gives_a_shorter_list(shop):
    assert len(shop.recommend("ada", 10**15)) == 3
    assert len(shop.recommend_all(10**15)) == 14
    assert shop.recommend("ada", offset=10**15) == []


def test_predicting_needs_ratings(shop):
    with pytest.raises(InputError, match="no ratings"):
        shop.predict("ada", "Dune")
