import pytest

import alsoliked
from alsoliked.live.db import batches, rebuilds
from tests.helpers import ids


def crowd_views(item):
    return [
        {"user": f"fan {n}", "item": item, "type": "view"} for n in range(batches.FEWEST_PEOPLE)
    ]


def lists(store):
    return {user: store.recommend(user, fallback=False) for user in ("ada", "bo", "ed", "fan 7")}


def test_a_batch_of_many_people_counts_at_once_as_single_writes_do(shop, stale, connect, examples):
    single = connect(shop.model, namespace="single", auto_refresh=False)
    single.import_events(examples / "shop.csv")
    first = [*crowd_views("Aster"), *[{"user": "ada", "item": "Cinder", "type": "view"}] * 2]
    second = [*crowd_views("Brine"), {"user": "ed", "item": "Dune", "type": "view"}]
    before = lists(stale)
    for events in (first, second):
        stale.record_many(events)
        for event in events:
            single.record(**event)
        assert lists(stale) == lists(single) != before
    for store in (stale, single):
        store.record("ada", "Cinder", "view")
        store.remove("fan 7", "Brine")
        store.record_many([{"user": "ed", "item": item} for item in ("Aster", "Brine")])
    assert lists(stale) == lists(single)
    assert stale.status().events == single.status().events
    assert stale.status().pending_changes > 2 * batches.FEWEST_PEOPLE
    stale.refresh()
    single.refresh()
    assert lists(stale) == lists(single)
    assert (stale.status().pending_changes, len(stale.users)) == (0, len(single.users))


def test_a_batch_during_a_rebuild_stays_pending(stale, connect, monkeypatch):
    stale.record_many(crowd_views("Aster"))
    writer, swap = connect(auto_refresh=False), rebuilds.swap

    def write_first(*arguments):
        writer.record_many(crowd_views("Cinder"))
        return swap(*arguments)

    monkeypatch.setattr(rebuilds, "swap", write_first)
    stale.refresh()
    assert stale.status().pending_changes == batches.FEWEST_PEOPLE
    assert set(ids(stale.recommend("fan 7"))) == {"Brine", "Dune", "Ember"}


@pytest.mark.parametrize("target", ["sqlite"], indirect=True)
def test_a_copy_to_postgres_knows_who_was_in_a_batch(stale, postgres_url):
    stale.record_many(crowd_views("Aster"))
    stale.copy(postgres_url)
    with alsoliked.connect(postgres_url, auto_refresh=False) as copy:
        assert lists(copy) == lists(stale)
        assert lists(copy)["fan 7"]
        copy.refresh()
        assert (copy.status().pending_changes, copy.status().events) == (0, stale.status().events)
