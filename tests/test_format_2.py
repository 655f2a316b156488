"""A saved model and a store of format 2 give the answers that they gave when they were written.

Both hold visits.csv with positions and an order a day, a catalogue with fields, people's countries
and a shelf. In the store, bo's order 7 was pruned, his order 8 cancelled and his event `undone`
undone. Since its last refresh he has bought from the shelf, and a batch of guests has come.
"""

import shutil
from datetime import date
from pathlib import Path

import pytest

import alsoliked
from tests.helpers import assert_list, ids


@pytest.fixture
def store(tmp_path):
    path = shutil.copy(Path(__file__).parent / "live" / "stores" / "format-2.sqlite", tmp_path)
    with alsoliked.connect(path, namespace="visits", create=False, auto_refresh=False) as opened:
        yield opened


@pytest.fixture(params=["model", "store"])
def shop(request, examples):
    if request.param == "model":
        return alsoliked.load(examples / "visits-format-2.model")
    return request.getfixturevalue("store")


def test_it_answers_of_time_and_order_with_nothing_to_fit(shop):
    assert all(map(shop.snapshot().engine.has_fitted, ("up_next", "buy_again")))
    assert_list(shop.recommend("cy"), {"mat": 0.0558, "map": 0.0477, "tea": 0.0465, "gas": 0.0440})
    assert_list(shop.up_next("cy", 3), {"mat": 0.0239, "gas": 0.0143, "tea": 0.0129})
    assert_list(shop.up_next(items=["tent", "stove"], n=2), {"pan": 0.0268, "gas": 0.0247})
    assert_list(shop.buy_again("ada"), {"tea": 0.1169, "gas": 0.1094})
    assert_list(shop.trending(3), {"tea": 1.0705, "lamp": 1.0680, "mat": 0.9764})
    assert_list(shop.similar_items("gas", 2, by="basket"), {"stove": 0.2516, "tea": 0.1278})
    assert ids(shop.history("ada", 3, types=["view"])) == ["lamp", "boots", "map"]


def test_it_has_its_fields_and_its_shelf(shop):
    found = shop.recommend("di", where="added > '2026-01-05'", fields=["added"])
    assert_list(found, {"tent": 0.0518, "stove": 0.0379, "pan": 0.0357})
    assert (found[0].title, found[0].fields) == ("Tent", {"added": date(2026, 1, 10)})
    assert shop.snapshot().profiles.of("ed") == {"country": "NO"}
    assert_list(page := shop.shelf("home", "di"), {"map": 0, "gas": 0.0883, "pan": 0.0714})
    assert page[0].fields == {"price": 18}


def test_the_store_knows_what_was_taken_back_earned_and_written_since(store):
    rows = [{"order": n, "user": "bo", "item": item} for n, item in ((7, "tea"), (8, "mat"))]
    assert store.import_events(rows, refresh=False).added == 0
    assert not store.record("bo", "pan", "purchase", id="undone")
    total = store.report("home").total
    assert (total.lists, total.purchases, total.revenue) == (2, 1, 12.5)
    assert [one.name for one in store.report("test").experiment.variants] == [
        "control",
        "bestsellers",
    ]
    assert ids(store.history("guest 7", 1)) == ["tent"]
    store.refresh()
    assert (store.status().events, len(store.users)) == (136, 105)
