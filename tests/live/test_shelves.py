"""Fields, shelves and people's fields on a store, where a change counts at the next read."""

import pytest

import alsoliked
from alsoliked.live.profiles import StoredProfiles
from alsoliked.live.refresh import worker
from tests.helpers import ids
from tests.ranking import outdoors
from tests.ranking.test_segments import EVENTS, PEOPLE


@pytest.fixture(params=["small", "large"])
def pair(request, connect):
    """A store that writes, and another process's that reads."""
    writer = connect(auto_refresh=request.param == "small")
    writer.import_events(outdoors.events(), catalog=outdoors.catalog())
    return writer, connect(auto_refresh=request.param == "small")


def test_a_changed_price_and_a_changed_shelf_count_at_the_next_read(pair, tmp_path):
    writer, reader = pair
    writer.set_shelf("sale", where="price < 0.5", fields=["price"])
    assert reader.shelf("sale", "u1") == [] and writer.status().pending_changes == 0
    writer.set_item("i60", fields={"price": 0.25})
    assert [(r.id, r.fields) for r in reader.shelf("sale", "u1")] == [("i60", {"price": 0.25})]
    writer.set_shelf("sale", writer.shelf_settings()["sale"], pin="i61")
    assert ids(reader.shelf("sale", "u1")) == ["i61", "i60"]
    reader.save(tmp_path / "shop.model")
    assert ids(alsoliked.load(tmp_path / "shop.model").shelf("sale", "u1")) == ["i61", "i60"]
    writer.hide("u1", "i61")
    writer.set_item("i60", available=False)
    assert reader.shelf("sale", "u1") == []
    assert writer.delete_shelf("sale") and reader.shelf_settings() == {}


def test_rank_heeds_what_is_said_of_items_newer_than_the_table(pair):
    writer, reader = pair
    writer.hide("u1", "hidden")
    writer.bookmark("u1", "i60")
    writer.set_item("gone", available=False)
    assert ids(reader.rank("u1", ["unheard", "hidden", "gone", "i60"])) == ["i60", "unheard"]


def test_a_shelf_outlasts_a_field_and_comes_from_a_config_file(shop, connect, tmp_path):
    (config := tmp_path / "shelves.toml").write_text('[shelves.sale]\nwhere = "not discontinued"\n')
    assert connect(config=config).shelf("sale", "ada") == shop.recommend("ada")
    with pytest.raises(alsoliked.InputError, match="unknown field 'discontinued'"):
        shop.set_shelf("typed", where="not discontinued")


def test_an_audience_has_no_one_who_just_bought_it_or_was_forgotten(never_small, shop):
    assert sorted(ids(shop.audience("Dune"))) == ["ada", "bo", "di"]
    shop.record("ada", "Dune", "purchase")
    shop.forget("di")
    assert ids(shop.audience("Dune")) == ["bo"] and shop.audience("unheard") == []
    assert ids(shop.audience("Dune", only=iter(["ada", "bo"]), explain=True)) == ["bo"]


def test_an_audience_waits_for_a_rebuild_only_for_a_new_item(never_small, shop, monkeypatch):
    monkeypatch.setattr(worker, "is_due", lambda state: False)
    first, second, third = ids(shop.audience("Dune"))
    shop.hide(first, "Dune")
    shop.record(second, "Dune", "impression")
    assert ids(shop.audience("Dune", 1)) == [second]
    assert ids(shop.audience("Dune", 1, offset=1, explain=True)) == [third]
    assert shop.audience("unheard") == [] and shop.status().stale
    shop.record(first, "Sequel", "purchase")
    assert shop.audience("Sequel") and not shop.status().stale


def test_a_table_that_is_loaded_is_ready_for_what_was_asked_of_the_last(connect, monkeypatch):
    writer, reader = connect(auto_refresh=False), connect(auto_refresh=False)
    writer.import_events(EVENTS, users=PEOPLE)
    expected = reader.recommend(user_fields={"Country": "DE"})
    writer.refresh(full=True)
    reader.refresh()
    monkeypatch.setattr(StoredProfiles, "everyone", None)
    assert reader.recommend(user_fields={"Country": "DE"}) == expected


def test_a_strangers_own_fields_count_at_once_until_they_are_forgotten(connect):
    writer, reader = connect(auto_refresh=False), connect(auto_refresh=False)
    writer.import_events(EVENTS, users=PEOPLE)
    everyones = reader.recommend("hans")
    writer.set_user("hans", fields={"Country": "DE"})
    assert reader.recommend("hans") == alsoliked.fit(EVENTS, users=PEOPLE).recommend("newcomer")
    writer.forget("hans")
    assert reader.recommend("hans") == everyones != reader.recommend("newcomer")
