"""What types of event and ratings mean, in a fit and in a store."""

import msgspec
import pytest

import alsoliked
from alsoliked.data.rules import Rules
from alsoliked.live.settings import StoredSettings

JOKES = [(1, "j1", 5.5), (2, "j1", 4.25), (3, "j1", 6.5), (1, "j2", 9.75), (2, "j2", -9.5)]
JOKES += [(1, "j3", 3.5), (4, "j3", 0.75), (4, "j2", 10)]
RATED = [{"user": user, "item": item, "rating": rating} for user, item, rating in JOKES]


def counts(results):
    return [(result.id, result.score) for result in results]


@pytest.fixture
def shop(tmp_path):
    with alsoliked.connect(tmp_path / "shop.db") as store:
        yield store


@pytest.mark.parametrize(
    ("ratings", "liked"),
    [([-10, 3.9, 4, 10], [2, 3]), ([-2, 0, 1, 2], [2, 3]), ([-1, 0, 1], [2]), ([1, 3, 3.5], [2])],
)
def test_a_like_is_seventy_percent_up_the_scale(ratings, liked):
    rows = [{"user": "a", "item": n, "rating": rating} for n, rating in enumerate(ratings)]
    assert [top.id for top in alsoliked.fit(rows, "popular").popular()] == liked


def test_a_store_keeps_both_ends_of_its_scale(shop):
    shop.import_events(RATED)
    shop.record("5", "j3", "rating", value=-10)
    shop.record("6", "j3", "rating", value=4)
    shop.refresh()
    assert counts(shop.popular()) == [("j1", 3), ("j2", 2), ("j3", 1)]


@pytest.mark.parametrize("shown", ["impression", "view_item_list", "Product List Viewed"])
def test_an_impression_is_no_like_and_leaves_the_item_unseen(shop, shown):
    rows = [("ada", "rug", shown), ("ada", "lamp", "click"), ("bo", "rug", "add_to_cart")]
    for row in rows:
        shop.record(*row)
    shop.refresh()
    for source in (shop, alsoliked.fit(rows)):
        assert counts(source.popular()) == [("lamp", 1), ("rug", 1)]
        assert [top.id for top in source.recommend("ada")] == ["rug"]


def test_other_words_for_a_type_follow_its_settings():
    rules = Rules(weights={"view": 0.2, "read": 3}, seen_types=["purchase"])
    assert list(map(rules.weight, ["view_item", "read", "order completed"])) == [0.2, 3, 1]
    assert (rules.makes_seen("order completed"), rules.makes_seen("view")) == (True, False)


def test_settings_from_format_1_mean_what_they_did():
    text = '{"chosen":{"scale":10},"imported_types":["impression","view_item"],"lowest_rating":-10}'
    rules = msgspec.json.decode(text, type=StoredSettings).resolved.rules
    assert (rules.weight("view_item"), rules.weight("impression")) == (1, 1)
    assert rules.makes_seen("impression")
    assert rules.threshold(10) == 7
