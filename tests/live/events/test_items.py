from itertools import permutations

import pytest

from alsoliked.data.catalog import Entry
from alsoliked.errors import InputError
from alsoliked.live.db import items
from tests.helpers import ids
from tests.live.support import sql

NEAR = ("Aster", "Brine", "Dune")


def test_an_edit_changes_only_the_fields_given(store):
    assert store.set_item(7, title="Doom", category="games", tags=["fast", "loud"])
    assert store.set_item("7", text="Demons")
    before = store.status().pending_changes
    assert not store.set_item(7, title="Doom")
    assert store.status().pending_changes == before
    assert store.item(7) == Entry("Doom", ("games",), ("fast", "loud"), "Demons")
    assert (store.item(8), store.catalog().items.texts, store.find_item("doom")) == (
        None,
        ["7"],
        "7",
    )


def test_a_bad_entry_is_named_and_changes_nothing(store):
    with pytest.raises(InputError, match=r'items\[1\].titel: .*"title"'):
        store.set_items([{"item": 1, "title": "Doom"}, {"item": 2, "titel": "Myst"}])
    with pytest.raises(InputError, match="available"):
        store.set_available(1, "no")
    assert store.catalog() is None


def test_availability_and_titles_are_seen_at_the_next_read_with_no_rebuild(shop, stale):
    assert ids(stale.recommend("ada")) == ["Cinder", "Dune", "Ember"]
    shop.set_available(["Cinder", "Ember"], False)
    assert ids(stale.recommend("ada")) == ["Dune"]
    assert "Cinder" not in ids(stale.popular() + stale.similar_items("Aster"))
    shop.set_available("Cinder")
    shop.set_item("Dune", title="Sand", category="books")
    assert ids(stale.recommend("ada")) == ["Cinder", "Dune"]
    assert [result.title for result in stale.recommend("ada", category="books")] == ["Sand"]
    assert stale.status().stale


def test_a_deleted_item_is_gone_at_once_and_may_come_back(shop, stale):
    stale.popular()
    assert shop.delete_items(["Cinder", "never met"]) == 3
    for store in (shop, stale):
        assert ids(store.recommend("ada")) == ["Dune", "Ember"]
        assert "Cinder" not in store.items + ids(store.history("bo"))
        assert store.similar_items("Cinder") == []
        pairs = store.similar_items_all().select("item", "similar").rows()
        assert sorted(pairs) == [(a, b) for a, b in permutations(NEAR, 2) if "Aster" in (a, b)]
    shop.record("bo", "Cinder")
    shop.refresh()
    assert "Cinder" in ids(stale.recommend("ada"))


def test_a_catalogue_that_is_silent_on_availability_leaves_it_alone(shop, tmp_path):
    shop.set_available("Cinder", False)
    (path := tmp_path / "items.csv").write_text("item,title\nCinder,Ash\nNew,Brand new\n")
    assert shop.import_events(catalog=path).items == 2
    assert shop.item("Cinder") == Entry("Ash", available=False)
    path.write_text("item,title,available\nCinder,Ash,yes\n")
    shop.import_events(catalog=path, available_column="available")
    assert shop.item("Cinder").available
    path.write_text("item,available\nCinder,no\nNew,yes\n")
    shop.set_available("New", False)
    shop.import_events(catalog=path)
    assert [shop.item(item).available for item in ("Cinder", "New")] == [False, True]


def test_an_items_events_are_found_in_every_stretch_of_arrivals(store, target, monkeypatch):
    store.record_many({"user": user, "item": item} for user in "abc" for item in ("7", "8", "9"))
    sql(target, "UPDATE alsoliked_events SET arrival = arrival * 20000 WHERE arrival > 1")
    assert store.delete_item("7.0") == 3
    monkeypatch.setattr(items, "MOST_SOUGHT", 0)
    assert store.delete_items(["8.0", "never met"]) == 3
    assert store.items == ["9"]


def test_edits_read_one_at_a_time_add_up(shop, stale):
    def books():
        return [(result.id, result.title) for result in stale.popular(category="books")]

    shop.set_item("Dune", category="books")
    assert books() == [("Dune", None)]
    shop.set_item("Dune", title="Sand")
    assert books() == [("Dune", "Sand")]
    shop.set_item("Aster", category="books")
    assert books() == [("Aster", None), ("Dune", "Sand")]
    shop.delete_item("Aster")
    assert books() == [("Dune", "Sand")]
    shop.forget("ed")
    assert (stale.similar_items("Aster"), "Aster" in stale.items) == ([], False)
    shop.set_item("Aster", category="books")
    assert (len(books()), "Aster" in stale.items, "ed" in stale.users) == (2, True, False)
