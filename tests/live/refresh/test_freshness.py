import os
import threading
import time
from contextlib import closing
from functools import partial

import polars as pl
import pytest

import alsoliked
from alsoliked.live.db.state import Built, State, as_json
from alsoliked.live.errors import StoreError
from alsoliked.live.refresh import background, building, freshness, sizing, worker
from tests.helpers import assert_list, ids, random_ratings
from tests.live.support import driver, eventually, sql


@pytest.fixture
def hurried(monkeypatch):
    monkeypatch.setattr(background, "LOOK_SECONDS", 0.02)


def age_the_table(target):
    """So that the rest which follows a rebuild is over."""
    sql(target, """UPDATE alsoliked_build SET built = replace(built, '"time":1', '"time":')""")


def test_a_small_store_is_wholly_current_and_reading_it_writes_nothing(shop, connect, target):
    other, before = connect(), sql(target, "SELECT * FROM alsoliked_state, alsoliked_build")
    assert other.similar_items("Ember") == []
    shop.record("ed", "New")
    assert_list(other.similar_items("Ember"), {"New": 1})
    assert (other.status().small, other.status().stale) == (True, False)
    assert sql(target, "SELECT * FROM alsoliked_state, alsoliked_build") == before


def test_a_persons_own_events_count_at_once_though_the_table_is_old(shop, stale):
    assert ids(stale.recommend("ada")) == ["Cinder", "Dune", "Ember"]
    shop.record("ada", "Cinder")
    shop.record("ada", "Brand new", "purchase")
    shop.import_events([{"user": "newcomer", "item": "Cinder", "type": "wish"}], refresh=False)
    assert_list(stale.recommend("ada", fallback=False), {"Dune": 2 / 3})
    assert_list(stale.recommend("newcomer", 3), {"Aster": 1 / 2, "Brine": 1 / 2, "Dune": 1 / 3})
    assert "Brand new" in ids(stale.history("ada"))
    for item in ("Aster", "Brine", "Cinder"):
        shop.remove("ada", item)
    assert stale.recommend("ada", fallback=False) == []
    status = stale.status()
    assert (status.stale, status.events, status.users) == (True, 11, 5)


def test_reads_that_wait_together_see_all_that_was_written_before(shop, stale):
    for user, item, left in [("ada", "Cinder", ["Dune", "Ember"]), ("ada", "Dune", ["Ember"])]:
        with stale.answering_together():
            before = stale.recommend("bo"), stale.recommend(user)
        shop.record(user, item)
        with stale.answering_together():
            assert stale.recommend("bo") == before[0]
            assert ids(stale.recommend(user)) == left != ids(before[1])
    stale.refresh()
    with stale.answering_together():
        assert ids(stale.recommend("ada")) == ids(stale.recommend("ada")) == ["Ember"]
    shop.set_available("Ember", False)
    assert stale.recommend("ada") == []


@pytest.mark.parametrize("model", ["ease", "als", "user-knn", "item-knn"])
def test_a_history_from_rows_scores_as_one_from_the_table(connect, model):
    store = connect(model, auto_refresh=False, half_life=30 if model == "ease" else None)
    rows = [{**row, "time": 1_700_000_000 + n * 9999} for n, row in enumerate(random_ratings(1))]
    store.import_events(
        [*rows, {**rows[0], "rating": 5 - rows[0]["rating"], "time": 1_600_000_000}]
    )

    def answers():
        return store.recommend("u0"), store.similar_users("u0"), store.predict("u0", "i1")

    before = answers()
    store.record("u0", "i1", id="passing")
    store.undo("passing")
    assert answers() == before


def test_a_reader_keeps_its_table_while_the_next_one_loads(shop, stale, monkeypatch, hurried):
    monkeypatch.setattr(building, "QUICK_TO_LOAD", 0)
    stale.popular()
    shop.record("ed", "Dune")
    shop.set_available("Brine", False)
    shop.forget("di")
    shop._database.use(building.rebuild, threads=1)
    may_load, load = threading.Event(), building.load
    monkeypatch.setattr(building, "load", lambda *given: may_load.wait(30) and load(*given))
    assert stale.similar_items("Ember") == []
    assert ids(stale.recommend("ed")) == ["Aster", "Cinder"]
    assert "di" not in stale.users
    may_load.set()
    eventually(lambda: ids(stale.similar_items("Ember")) == ["Dune"])


@pytest.mark.parametrize("was_rebuilt", [False, True])
def test_after_a_refresh_no_one_answers_from_the_old_table(shop, stale, monkeypatch, was_rebuilt):
    monkeypatch.setattr(building, "QUICK_TO_LOAD", 0)
    monkeypatch.setattr(stale._freshness.background, "wake", lambda: None)
    stale.popular()
    shop.record("ed", "Dune")
    if was_rebuilt:
        shop._database.use(building.rebuild, threads=1)
        assert stale.similar_items("Ember") == []
    shop.refresh()
    # A rebuild in the background after it does not let the old one back.
    shop.record("ada", "Aster")
    shop._database.use(building.rebuild, threads=1)
    assert ids(stale.similar_items("Ember")) == ["Dune"]


def test_a_store_passes_through_its_phases(shop, connect, monkeypatch):
    monkeypatch.setattr(shop._freshness.background, "wake", lambda **_: None)
    monkeypatch.setattr(building, "QUICK_TO_LOAD", 0)
    other, phases = connect(auto_refresh=False), []
    for step in (
        lambda: other.record("ed", "Dune"),
        lambda: other.set_items({n: {"text": "word " * 5000} for n in range(100)}),
        other.refresh,
        lambda: other._database.use(building.rebuild, threads=1),
        other.refresh,
    ):
        step()
        phases.append(shop._freshness.view().phase.name)
    assert phases == ["SMALL", "OUTGROWN", "STORED", "LOADING", "STORED"]


def test_a_large_store_is_rebuilt_by_another_process(never_small, hurried, shop, target):
    shop.record("ed", "Dune")
    assert (shop.similar_items("Ember"), shop.status().stale) == ([], True)
    age_the_table(target)
    eventually(lambda: not shop.status().stale)
    assert ids(shop.similar_items("Ember")) == ["Dune"]
    eventually(lambda: not shop._freshness.background._running.locked())


def test_a_rebuild_is_followed_by_four_times_its_rest():
    def is_due(seconds_ago):
        built = Built(1, time.time() - seconds_ago, 30, 9, 0, 10**7, 10**5, 10**4, False)
        return worker.is_due(State("", 0, 0, "{}", 1, as_json(built), None))

    assert [is_due(seconds) for seconds in (0, 39, 41, -3600)] == [False, False, True, True]


def test_a_store_that_outgrows_small_serves_its_last_table(shop, monkeypatch):
    monkeypatch.setattr(shop._freshness.background, "wake", lambda **_: None)
    monkeypatch.setattr(sizing, "SMALL_SECONDS", 0.0005)
    assert shop.status().small
    shop.record_many({"user": "bot", "item": n} for n in range(300))
    shop.record("ada", "Cinder")
    assert ids(shop.recommend("ada")) == ["Dune", "Ember"]
    assert (shop.status().small, shop.status().items) == (False, 5)
    assert len(shop.recommend_all(1)) == 6


@pytest.mark.parametrize("options", [{}, {"half_life": 30}, {"model": "item-knn"}], ids=str)
def test_learning_from_time_counts_toward_a_stores_size(tmp_path, options):
    events = pl.select(time=pl.int_range(60_000)).with_columns(
        user=pl.col("time") % 997, item=pl.col("time") % 100, time=pl.col("time") + 1_700_000_000
    )
    with alsoliked.connect(tmp_path / "shop.db", **options) as store:
        store.import_events(events)
        assert store.status().small == bool(options)


def test_a_small_store_that_is_only_read_and_written_gets_stored(store, hurried):
    store.record_many({"user": n, "item": n % 7} for n in range(freshness.UNSAVED_CHANGES + 1))
    assert len(store.popular()) == 7
    eventually(lambda: store.status().pending_changes == 0)


def test_a_failed_rebuild_is_reported_and_the_old_table_serves(
    shop, connect, target, hurried, caplog
):
    shop.record("ed", "Dune", "rating", value=4)
    sql(target, "UPDATE alsoliked_events SET value = 400 WHERE value = 4")
    assert ids(shop.recommend("ada")) == ["Cinder", "Dune", "Ember"]
    assert "400" in shop.status().last_error
    assert "could not be rebuilt" in caplog.text
    other = connect(auto_refresh=False)
    eventually(lambda: "400" in (other.status().last_error or ""))
    with pytest.raises(alsoliked.InputError, match="400"):
        other.refresh()
    shop.unrate("ed", "Dune")
    other.refresh()
    assert shop.status().last_error is None
    assert shop.status().small


def test_a_rebuild_that_is_killed_is_reported(never_small, hurried, shop, target):
    age_the_table(target)
    shop.record("ed", "Dune")
    eventually(lambda: shop.popular() and shop._freshness.background._worker)
    shop._freshness.background._worker.kill()
    eventually(lambda: "status -9" in (shop.status().last_error or ""))


def test_a_damaged_table_is_made_again_from_the_events(shop, connect, target):
    sql(target, "UPDATE alsoliked_blobs SET content = substr(content, 1, 90)")
    other = connect()
    with pytest.raises(StoreError, match="alsoliked refresh"):
        other.recommend("ada")
    other.refresh()
    assert ids(connect().recommend("ada")) == ["Cinder", "Dune", "Ember"]


def test_only_one_process_rebuilds_at_a_time(shop, connect):
    def is_free(session):
        with session.rebuild_lock(wait=False) as got:
            return got

    def while_held(session):
        with session.rebuild_lock(wait=True):
            return connect()._database.use(is_free)

    assert (shop._database.use(while_held), connect()._database.use(is_free)) == (False, True)


def test_a_commit_out_of_order_is_not_missed(postgres_url):
    with (
        alsoliked.connect(postgres_url, auto_refresh=False) as store,
        closing(driver(postgres_url, autocommit=False)) as slow,
    ):
        store.record("ada", "first")
        alsoliked.connect(lambda: slow, create=False).record("ada", "early number, late commit")
        store.record("ada", "late number, early commit")
        store.refresh()
        assert len(store.items) == 2
        slow.commit()
        store.refresh()
        assert len(store.items) == 3


def test_readers_do_not_wait_for_a_writer(shop, stale, target):
    with closing(driver(target, autocommit=False)) as connection:
        lent = alsoliked.connect(lambda: connection, create=False)
        lent.record("ada", "Cinder")
        lent.set_available("Dune", False)
        lent.refresh()
        for store in (shop, stale):
            assert ids(store.recommend("ada")) == ["Cinder", "Dune", "Ember"]


@pytest.mark.filterwarnings("ignore:.*fork:DeprecationWarning")
def test_a_forked_child_and_its_parent_both_go_on(shop):
    shop.recommend("ada")
    if not (child := os.fork()):
        try:
            shop.record("ed", "Dune")
            shop.refresh()
            os._exit(ids(shop.similar_items("Ember")) != ["Dune"])
        finally:
            os._exit(2)
    shop.record("ada", "Cinder")
    assert os.waitpid(child, 0)[1] == 0
    assert (shop.status().events, ids(shop.recommend("ada", 1))) == (13, ["Dune"])


def weighed(store, user):
    """The history that the user's lists are scored from."""
    snapshot, history = store.snapshot_for(user)
    texts = snapshot.data.items.texts
    return dict(zip(map(texts.__getitem__, history.items), history.preferences, strict=True))


def test_a_history_amended_item_by_item_equals_one_weighed_whole(shop, stale):
    history = partial(weighed, stale)
    shop.record("bo", "Aster", "play", value=3)
    shop.remove("bo", "Brine")
    shop.like("bo", "Ember")
    shop.record("bo", "newer than the table")
    shop.like("stranger", "Dune")
    # 1 + 2 * log2(1 + 3) for Aster.
    assert history("bo") == {"Aster": 5, "Cinder": 1, "Ember": 0.5}
    assert history("stranger") == {"Dune": 0.5}
    shop.add_basket(["Cinder", "Dune"], user="bo")
    assert history("bo") == {"Aster": 5, "Cinder": 2, "Dune": 1, "Ember": 0.5}


def test_new_weights_are_not_mixed_with_old_in_one_history(shop, stale):
    shop.like("ada", "Dune")
    shop.refresh()
    shop.configure(weights={"like": 4})
    shop.like("ada", "Ember")
    scores = weighed(stale, "ada")
    assert (scores["Dune"], scores["Ember"]) == (4, 4)
