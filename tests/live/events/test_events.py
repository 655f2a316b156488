import pickle
from datetime import UTC, date, datetime

import numpy as np
import pytest

import alsoliked
from alsoliked.errors import InputError
from alsoliked.live.errors import EventError, StoreError
from tests.helpers import assert_list, ids


def preferences(store, user):
    return {reason.id: reason.score for reason in store.history(user)}


def test_a_new_store_answers_with_nothing(store):
    assert store.recommend("ada") == store.popular() == store.similar_items("Doom") == []
    assert store.similar_users("ada") == store.recommend(items=["Doom"], category="games") == []
    store.refresh()
    assert (store.users, store.items, store.status().events, len(store.events())) == ([], [], 0, 0)


def test_known_answers_of_the_shop(shop):
    assert_list(shop.recommend("ada", fallback=False), {"Cinder": 1, "Dune": 1 / 3})
    assert_list(shop.similar_users("ada"), {"bo": 2 / 3, "di": 1 / 3, "cy": 1 / 4})
    assert ids(shop.recommend("stranger", 3)) == ["Aster", "Brine", "Cinder"]
    shop.record("newcomer", "Aster")
    assert_list(shop.similar_items("Dune"), {"Cinder": 1 / 3, "Aster": 1 / 4})


def test_events_add_up_to_known_preferences(store):
    for kind in ("like", "purchase", "play", "review"):
        store.record("ada", "all four", kind)
    for _ in range(3):
        store.record("ada", "three plays", "Play")
    for item, rating in (("five stars", 5), ("one star", 1)):
        store.record("ada", item, "purchase")
        store.rate("ada", item, rating)
    expected = {"all four": 6.5, "three plays": 4, "five stars": 2, "one star": 0}
    assert preferences(store, "ada") == pytest.approx(expected)


def test_a_retry_counts_once_and_can_be_undone(store):
    assert store.record("ada", "Doom", "play", id="first") is True
    assert store.record("ada", "Doom", "play", id="first") is False
    batch = [{"user": "ada", "item": "Doom", "type": "play", "id": n} for n in ("first", 2, "2")]
    assert store.record_many(batch) == 1
    assert [event.id for event in store.events_of("ada")] == ["2", "first"]
    assert (store.undo(2), store.undo(2), store.status().events) == (True, False, 1)


def test_one_id_for_two_events_is_an_error_and_not_a_silent_loss(store):
    store.record("ada", "Doom", id=1)
    for user, item in (("ada", "Myst"), ("bo", "Doom")):
        with pytest.raises(EventError, match="different event"):
            store.record(user, item, id=1)


def test_a_bad_event_is_named_and_its_batch_leaves_nothing(store):
    good = {"user": "ada", "item": "Doom"}
    store.record("bo", "Myst", id="taken")
    for bad, field in [
        ({"item": "Doom"}, "user"),
        ({**good, "item": "  "}, "item"),
        ({**good, "item": ["Doom"]}, "item"),
        ({**good, "user": "a\0b"}, "user"),
        ({**good, "user": "\ud800"}, "user"),
        ({**good, "item": "x" * 513}, "item"),
        ({**good, "type": "purchse"}, "type"),
        ({**good, "type": "rating"}, "value"),
        ({**good, "type": "rating", "value": 50}, "value"),
        ({**good, "type": "rating", "value": -1}, "value"),
        ({**good, "value": float("nan")}, "value"),
        ({**good, "value": 10**400}, "value"),
        ({**good, "value": "lots"}, "value"),
        ({**good, "time": "yesterday"}, "time"),
        ({**good, "time": 1_760_000_000_000}, "time"),
        ({**good, "id": "taken"}, "id"),
        ({**good, "qty": 2}, "qty"),
    ]:
        with pytest.raises(EventError, match=rf"^events\[2\]\.{field}: ") as caught:
            store.record_many([good, good, bad])
        error = pickle.loads(pickle.dumps(caught.value))
        assert (error.position, error.field) == (2, field)
    assert (store.status().events, store.users) == (1, ["bo"])


def test_an_undeclared_type_lists_the_known_ones_until_it_has_a_weight(store, connect):
    store.record("ada", "Myst", "view")
    with pytest.raises(InputError, match=r'"wish" is not known.*play, purchase'):
        store.record("ada", "Doom", "wish")
    connect().configure(weights={"wish": 7})
    store.record("ada", "Doom", "wish")
    assert preferences(store, "ada")["Doom"] == 7


def test_ids_are_the_users_own(store):
    odd = ["007", "NA", "it's ?", "100%s", "{events}", '"a,b"\n', "😀" * 512]
    for text in odd:
        store.record(text, text, id=text, basket=text)
    store.record(7, np.int64(8))
    store.record(" Zoe\u0308 ", "8.0")
    assert store.users == sorted([*map(str.strip, odd), "7", "Zoë"])
    assert (
        ids(store.history("7")) == ids(store.history("7.0")) == ids(store.history("Zoë")) == ["8"]
    )
    assert all(ids(store.history(text)) == [text.strip()] for text in odd)


def test_times_in_any_form_and_pruning_by_them(store):
    noon = datetime(2024, 3, 1, 12, tzinfo=UTC)
    for when in (noon, noon.replace(tzinfo=None), "2024-03-01T13:00+01:00", noon.timestamp()):
        store.record("ada", "Doom", time=when)
    assert {event.time for event in store.events_of("ada")} == {noon.timestamp()}
    store.record("ada", "Myst")
    store.import_events([("bo", "undated")])
    assert store.prune(before=noon) == 0
    assert store.prune(before=date(2024, 3, 2)) == 4
    assert store.items == ["Myst", "undated"]


def test_the_latest_rating_counts_and_can_be_removed(store):
    store.rate("ada", "Doom", 1)
    store.rate("ada", "Doom", 4.1)
    store.rate("ada", "Doom", 0, time="2020-01-01")
    assert (store.rating("ada", "Doom"), preferences(store, "ada")) == (4.1, {"Doom": 1})
    assert store.unrate("ada", "Doom")
    assert (store.rating("ada", "Doom"), store.history("ada")) == (None, [])


def test_baskets_need_no_customer_and_a_retry_counts_once(connect):
    store = connect(
        alsoliked.Blend(inputs=[{"by": "basket", "weight": 5, "measure": "jaccard"}], shrink=0)
    )
    store.add_basket(["Duke Nukem", "Doom", "Quake"], id=1)
    store.add_basket(["Quake", "Doom", "Duke Nukem"], id=1)
    store.add_basket(["Prince of Persia", "Doom"])
    expected = dict.fromkeys(["Duke Nukem", "Prince of Persia", "Quake"], 2.5)
    assert_list(store.similar_items("Doom"), expected)
    store.refresh()
    assert_list(connect().similar_items("Doom"), expected)
    assert store.status().events == 5


def test_bought_together_differs_from_also_liked(store):
    store.add_basket(["Aster", "Brine"], user="ada", id="order-1")
    store.add_basket(["Cinder"], user="ada", id="order-2")
    assert ids(store.similar_items("Aster", by="basket")) == ["Brine"]
    assert ids(store.similar_items("Aster")) == ["Brine", "Cinder"]
    assert store.events().baskets.texts == ["order-1", "order-2"]


def test_namespaces_keep_shops_apart(connect):
    north, south = connect(namespace="north"), connect(namespace="south-2", scale=10)
    north.record("ada", "Doom", id=1)
    south.rate("ada", "Myst", 9, id=1)
    north.forget("ada")
    assert (north.items, south.items, north.settings.rules.scale) == ([], ["Myst"], 5)
    with pytest.raises(StoreError, match="namespaces: north, south-2"):
        connect(create=False)
    with pytest.raises(InputError, match="namespace"):
        connect(namespace="North Shop")


def test_settings_live_in_the_store_and_change_with_no_import(store, connect):
    events = "hana Mist like, hana Opal review, ivo Mist purchase, ivo Pike purchase"
    for event in f"{events}, jo Opal purchase, jo Quill purchase".split(", "):
        store.record(*event.split())
    assert ids(store.recommend("hana")) == ["Quill", "Pike"]
    connect(weights={"like": 3}).configure(weights={"review": 0.5})
    assert ids(store.recommend("hana")) == ["Pike", "Quill"]
    store.configure("als")
    store.configure(measure="jaccard")
    assert connect().settings.model == alsoliked.ItemKNN(measure="jaccard")
    assert connect().settings.rules.weights == {"like": 3, "review": 0.5}
    with pytest.raises(InputError, match="holds no code"):
        store.configure(measure=lambda overlap: overlap)


def test_settings_from_a_file(store, tmp_path):
    (config := tmp_path / "shop.toml").write_text('model = "als"\nfactors = 8\nhalf-life = 30\n')
    store.configure(weights={"view": 1})
    store.configure(config=config, iterations=2)
    model, rules, _ = store.settings
    assert model == alsoliked.ALS(factors=8, iterations=2)
    assert (rules.half_life, rules.weights) == (30, {"view": 1})


def test_the_scale_is_fixed(store, connect):
    store.rate("ada", "Doom", 1)
    assert preferences(store, "ada") == {"Doom": 0}
    with pytest.raises(InputError, match="outside this store's scale, 0 to 5"):
        store.import_events([{"user": "bo", "item": "Doom", "rating": 8}])
    other = connect(scale=10)
    store.rate("bo", "Doom", 8)
    with pytest.raises(InputError, match="a rating here is 8"):
        other.configure(scale=5)
    store.unrate("bo", "Doom")
    other.configure(scale=5)
    with pytest.raises(InputError, match="outside this store's scale"):
        store.rate("bo", "Doom", 8)


def test_a_closed_store_says_so(store):
    store.close()
    with pytest.raises(StoreError, match="closed"):
        store.recommend("ada")


def test_undo_takes_back_a_whole_basket_or_a_whole_row(store):
    kept, undone = (store.add_basket(["Tea", "Jam"], user="ada") for _ in range(2))
    store.import_events([{"event_id": 7, "user": "ada", "item": "Doom", "rating": 5, "qty": 2}])
    assert (store.undo(undone), store.undo(undone), store.undo(7)) == (True, False, True)
    assert [event.basket for event in store.events_of("ada")] == [kept, kept]
