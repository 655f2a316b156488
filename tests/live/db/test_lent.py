import sqlite3
from contextlib import closing

import pytest

import alsoliked
from alsoliked.live import schema
from alsoliked.live.errors import EventError, StoreError
from alsoliked.live.refresh import background, building, sizing
from tests.helpers import ids
from tests.live.support import driver, eventually


@pytest.fixture
def connection(target):
    with closing(driver(target, autocommit=False)) as connection:
        yield connection


@pytest.fixture
def lent(connection):
    with alsoliked.connect(lambda: connection, create=False) as store:
        yield store


@pytest.mark.parametrize("is_large", [False, True])
def test_a_rollback_leaves_nothing_here_or_there(request, is_large, connection, lent, monkeypatch):
    if is_large:
        request.getfixturevalue("never_small")
        monkeypatch.setattr(building, "QUICK_TO_LOAD", 0)
    shop = request.getfixturevalue("shop")

    def said():
        return lent.recommend("ada"), lent.users, lent.items, lent.settings, lent.status().events

    before = said()
    for change in (
        lambda: lent.record("ada", "Cinder"),
        lambda: lent.like("ada", "Cinder"),
        lambda: lent.forget("ada"),
        lambda: lent.merge("cy", "ada"),
        lambda: lent.set_available("Cinder", False),
        lambda: lent.delete_item("Dune"),
        lambda: lent.configure("popular"),
        lambda: lent.import_events([("zed", "Zinc")]),
    ):
        for refresh in (False, True):
            change()
            if refresh:
                lent.refresh()
            assert said() != before
            connection.rollback()
            assert said() == before
    assert shop.status().pending_changes == 0


@pytest.mark.parametrize("has_table", [False, True])
def test_growing_large_is_rolled_back_too(store, connection, lent, monkeypatch, has_table):
    monkeypatch.setattr(sizing, "SMALL_SECONDS", 0.002)
    store.record("ada", "Doom")
    if has_table:
        store.refresh()
    lent.record_many({"user": "bot", "item": n} for n in range(400))
    assert (lent.status().small, len(lent.items)) == (False, 1 if has_table else 401)
    connection.rollback()
    lent.record("ada", "Myst")
    assert (lent.status().small, lent.items) == (True, ["Doom", "Myst"])
    connection.rollback()


def test_one_change_rolled_back_is_not_taken_for_the_next(shop, connection, lent):
    lent.record("ed", "Zinc")
    assert "Zinc" in lent.items
    connection.rollback()
    lent.record("ed", "Yarn")
    assert lent.items[-2:] == ["Ember", "Yarn"]
    assert "Yarn" not in shop.items
    connection.commit()
    assert "Yarn" in shop.items


def test_a_refused_batch_spares_the_applications_transaction(shop, connection, lent):
    lent.record("ed", "Zinc", id=1)
    with pytest.raises(EventError):
        lent.record_many([{"user": "new", "item": "Yarn"}, {"user": "new", "item": "Z", "id": 1}])
    connection.commit()
    assert (shop.items[-2:], len(shop.users)) == (["Ember", "Zinc"], 5)


def test_migrating_joins_the_transaction_and_can_be_undone(connection, lent):
    connection.execute("CREATE TABLE books (title TEXT)")
    connection.commit()
    for _ in range(2):
        schema.migrate(connection)
        schema.migrate(connection)
        lent.record("ada", "Doom")
        assert (ids(lent.history("ada")), lent.status().events) == (["Doom"], 1)
        connection.rollback()
        with pytest.raises(StoreError, match="missing"):
            lent.popular()
        connection.rollback()
    schema.migrate(connection)
    schema.drop(connection)
    with pytest.raises(StoreError, match="missing"):
        lent.popular()


def test_with_autocommit_there_are_background_rebuilds(never_small, shop, target, monkeypatch):
    monkeypatch.setattr(background, "LOOK_SECONDS", 0.02)
    shop.close()
    with closing(driver(target)) as connection, alsoliked.connect(lambda: connection) as lent:
        connection.execute("""UPDATE alsoliked_build SET built = replace(built, 'me":1', 'me":')""")
        lent.record("ed", "Dune")
        eventually(lambda: ids(lent.similar_items("Ember")) == ["Dune"])


def test_a_database_in_memory_with_its_own_row_factory():
    with closing(sqlite3.connect(":memory:")) as connection:
        connection.row_factory = lambda cursor, row: dict(enumerate(row))
        store = alsoliked.connect(lambda: connection)
        store.record_many({"user": n, "item": "Doom"} for n in range(500))
        store.refresh()
        assert ids(store.popular()) == ["Doom"]


def test_another_drivers_connection_is_refused():
    with pytest.raises(alsoliked.InputError, match="sqlite3 or psycopg 3"):
        alsoliked.connect(object)
