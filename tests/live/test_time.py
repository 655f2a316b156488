"""In a store, a person's own event moves their next list."""

import pytest

import alsoliked
from tests.helpers import ids
from tests.models.sequence.planted import DAY, START, event, groceries


def test_own_events_count_at_once_though_the_table_is_old(connect, never_small):
    rows = [event(user, user % 20 + step, step, "view") for user in range(200) for step in range(4)]
    connect().import_events(rows)
    shop = connect(auto_refresh=False)
    assert ids(shop.up_next("u0", 1)) == ["i4"]
    shop.record("u0", "i12", "view")
    assert "i13" in ids(shop.up_next("u0", 3))
    assert ids(shop.history("u0", 2, types=["view"])) == ["i12", "i3"]
    assert shop.buy_again("u0") == []
    shop.record("u0", "i7", "purchase")
    assert ids(shop.buy_again("u0")) == ["i7"]
    assert "i8" in ids(shop.up_next("u0", 3))


def test_a_refreshed_store_answers_as_a_fit_does(connect, never_small):
    rows = groceries(people=40, weeks=8)
    connect().import_events(rows)
    shop, fitted = connect(auto_refresh=False), alsoliked.fit(rows)
    assert shop.trending() == fitted.trending()
    for question in ("recommend", "up_next", "buy_again"):
        assert getattr(shop, question)("u3") == getattr(fitted, question)("u3")


def test_a_young_store_answers_and_one_with_no_times_says_so(store, examples):
    assert store.trending() == store.up_next("ada") == store.buy_again("ada") == []
    store.import_events(examples / "shop.csv")
    for question in (store.trending, lambda: store.up_next("ada")):
        with pytest.raises(alsoliked.InputError, match="time_column"):
            question()
    store.record("ada", "Dune", "purchase", time=START + DAY)
    assert ids(store.trending(1)) and ids(store.up_next("ada")) == ["Cinder", "Ember"]
