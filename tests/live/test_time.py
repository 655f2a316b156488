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


@pytest.fixture
def behind(connect, never_small):
    """u3 has since bought an item that the table lacks, and looked at three more."""
    catalog = [{"item": f"i{n}", "price": n, "tags": f"t{n % 2}"} for n in range(3)]
    connect().import_events(groceries(people=40, weeks=8), catalog=catalog)
    shop = connect(auto_refresh=False)
    shop.set_item("new", title="New", category="tea", fields={"price": 9, "colour": "red"})
    shop.set_available("gone", False)
    shop.record("u3", "new", "purchase", time=START + 60 * DAY)
    for day, item in enumerate(["plain", "gone", "hidden"], 61):
        shop.record("u3", item, "view", time=START + day * DAY)
    shop.hide("u3", "hidden")
    return shop


def test_an_item_newer_than_the_table_is_in_its_persons_history_and_may_be_bought_again(behind):
    def answers():
        return [
            behind.history("u3", 100, explain=True),
            behind.history("u3", types=["view"]),
            behind.history("u3", where="price > 1", fields=["price", "colour"]),
            behind.history("u3", category="tea", exclude=["plain"]),
            set(ids(behind.buy_again("u3", 100, diversity=0.5, explain=True))),
        ]

    before = answers()
    assert [ids(found)[:2] for found in before[:4]] == [
        ["plain", "new"],
        ["plain"],
        ["new", "i2"],
        ["new"],
    ]
    assert "new" in before[4]
    behind.refresh()
    assert answers() == before


def test_shelves_show_an_item_newer_than_the_table_once(behind):
    behind.set_shelf("seen", ask="history", n=3, pin=["i0"], fields=["price"])
    behind.set_shelf("again", ask="buy_again", n=100, fill=["popular"])
    seen, again = behind.shelves(["seen", "again"], user="u3", exclude=["i1"]).values()
    assert [(one.id, one.fields["price"]) for one in seen] == [
        ("i0", 0),
        ("plain", None),
        ("new", 9),
    ]
    assert (again[0].id, len({"i1", *ids(seen), *ids(again)})) == ("i2", 104)
    assert ids(behind.shelf("seen", "u3", n=1, offset=2)) == ["new"]
    assert ids(behind.shelf("seen", "u3", n=2, exclude=iter(["plain"]))) == ["i0", "new"]


def test_a_shelf_with_a_new_item_heeds_the_pages_item_and_its_variants(behind):
    behind.set_items({"dear": {"fields": {"price": 50}}, "twin": {"group": "g"}})
    behind.set_item("i2", group="g")
    behind.refresh()
    behind.set_item("newer", fields={"price": 3})
    behind.record("u3", "newer", "purchase", time=START + 70 * DAY)
    behind.set_shelf("top", ask="popular", n=1, pin=["twin"])
    behind.set_shelf("seen", ask="history", where="price > 1 and price < item.price")

    def seen(*others):
        return ids(behind.shelves([*others, "seen"], user="u3", items=["dear"])["seen"])

    assert (seen(), seen("top")) == (["newer", "new", "i2"], ["newer", "new"])
    behind.refresh()
    assert (seen(), seen("top")) == (["newer", "new", "i2"], ["newer", "new"])


def test_a_store_that_was_never_refreshed_has_a_history(connect):
    shop = connect(auto_refresh=False)
    shop.record("ada", "tea", "purchase")
    assert ids(shop.history("ada", 5)) == ids(shop.buy_again("ada", diversity=0.5)) == ["tea"]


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
