import polars as pl
import pytest

import alsoliked
from alsoliked.errors import InputError
from tests.helpers import assert_list


def days(path, *numbers):
    rows = "".join(f"ada,Doom,play,2024-03-{number:02}\n" for number in numbers)
    path.write_text(f"user,item,type,time\n{rows}")
    return path


def test_identical_rows_are_separate_events_but_an_overlap_counts_once(store, connect, tmp_path):
    first, second = days(tmp_path / "a.csv", 1, 2, 2), days(tmp_path / "b.csv", 2, 2, 2, 3)
    assert store.import_events(first)[:2] == (3, 0)
    assert store.import_events(first)[:2] == (0, 3)
    assert store.import_events(second)[:2] == (2, 2)
    assert connect(namespace="other").import_events([first, second])[:2] == (5, 2)


def test_rows_with_ids_count_once_by_them(store):
    rows = [{"user": "ada", "item": "Doom", "event_id": number} for number in (1, 2, 2)]
    store.record("ada", "Doom", id=1)
    assert store.import_events(rows)[:2] == (1, 2)
    with pytest.raises(InputError, match="--id-column none"):
        store.import_events([{"user": "bo", "item": "Myst", "event_id": n} for n in (3, 1)])
    assert store.users == ["ada"]


def test_an_import_declares_its_types_and_the_first_brings_the_scale(store):
    store.import_events([{"user": "ada", "item": "Doom", "type": "Wish"}])
    store.record("bo", "Doom", "wish")
    store.import_events([{"user": "ada", "item": n, "rating": n} for n in (-2, 8)])
    store.rate("bo", "Doom", -2)
    store.rate("bo", "Doom", 10)
    with pytest.raises(InputError, match="-10 to 10"):
        store.import_events([{"user": "ada", "item": "Myst", "rating": 80}])


def test_a_failed_import_leaves_no_event_entry_or_setting(store, tmp_path):
    store.record("ada", "Doom", id=1)
    catalog = [{"item": "Myst", "title": "Myst"}]
    for bad in ({"event_id": 1}, {"item": "x" * 600, "event_id": 3}):
        rows = [{"user": "bo", "item": "Myst", "type": "wish", "event_id": 2}]
        with pytest.raises(InputError):
            store.import_events([*rows, rows[0] | bad], catalog=catalog, half_life=3)
    assert (store.status().events, store.catalog(), store.settings.rules.half_life) == (
        1,
        None,
        None,
    )
    assert "wish" not in store.event_types


@pytest.mark.parametrize("format", ["csv", "jsonl", "json", "parquet"])
def test_an_export_is_taken_back_whole(connect, tmp_path, format):
    store, copy = connect(), connect(namespace="copy")
    store.import_events([("007", "NA"), ("007", "NA")])
    store.record("=1+1", 'say "hi",\nthen go', "play", value=2.1, id="first")
    store.record("Zoë", "null", "purchase", value=-1, basket=17, time="1969-07-20T20:17:40.5Z")
    store.rate("Zoë", 1, 0)
    store.hide("Zoë", "NA")
    store.add_basket(["NA", 1])
    store.set_item("NA", title="Not, here", categories=["a b", "c"], tags=["d"], available=False)
    store.set_item(1, text="One", group="numbers")
    events, items = tmp_path / f"events.{format}", tmp_path / f"items.{format}"
    store.export(events)
    store.export_catalog(items)
    assert store.import_events(events, catalog=items) == (0, 8, 0, 0)
    assert copy.import_events(events, catalog=items) == (8, 0, 0, 2)
    assert copy.export().sort(pl.all()).equals(store.export().sort(pl.all()))
    assert copy.catalog().entries == store.catalog().entries


@pytest.mark.parametrize("format", ["csv", "jsonl", "parquet"])
def test_amounts_with_no_type_do_not_come_back_as_ratings(tmp_path, format):
    with alsoliked.connect(tmp_path / "shop.db") as store:
        store.record_many({"user": "ada", "item": n, "value": n} for n in (1, 2, 3))
        store.export(path := tmp_path / f"events.{format}")
        assert store.import_events(path)[:2] == (0, 3)


def test_one_persons_export(shop, connect, tmp_path):
    shop.like("ada", "Dune")
    assert shop.export(tmp_path / "ada.csv", user="ada")["item"].to_list() == [
        "Aster",
        "Brine",
        "Dune",
    ]
    other = connect(namespace="other")
    other.import_events(tmp_path / "ada.csv")
    assert (other.users, other.likes("ada"), len(shop.export(user="nobody"))) == (
        ["ada"],
        ["Dune"],
        0,
    )


def test_nothing_is_written_over_a_database(tmp_path):
    with alsoliked.connect(path := tmp_path / "shop") as store:
        store.record("ada", "Doom")
        for write in (store.export, store.export_catalog, store.save):
            with pytest.raises(InputError, match="would be lost"):
                write(path)
        assert store.users == ["ada"]


def test_real_order_lines_answer_as_the_files_do(store, real_data):
    files = sorted((real_data / "online-retail" / "by-day").iterdir())[:4]
    fitted, rows = (
        alsoliked.fit(files, "item-knn"),
        store.import_events(files[:3], model="item-knn").added,
    )
    again = store.import_events(files)
    assert (again.repeated, again.added > 0) == (rows, True)
    assert store.users == fitted.users
    for user in fitted.users[::40]:
        assert_list(store.recommend(f"{user}.0"), {r.id: r.score for r in fitted.recommend(user)})
    expected = fitted.similar_items("85123A", by="basket")
    assert_list(store.similar_items("85123A", by="basket"), {r.id: r.score for r in expected})


@pytest.mark.parametrize("format", ["csv", "jsonl", "json", "parquet"])
def test_an_export_keeps_ids_like_1_0_and_every_digit_of_a_value(connect, tmp_path, format):
    store, copy = connect(), connect(namespace="copy")
    store.record("7.0", "1.0", "purchase", value=16_777_217, basket="3.0", time=0)
    store.record("7.0", "2.0", "play", value=1234567.891, time=1)
    store.record("7.0", "2.0", "play", value=1e-60, time=2)
    store.set_item("1.0", title="First")
    events, items = tmp_path / f"events.{format}", tmp_path / f"items.{format}"
    store.export(events)
    store.export_catalog(items)
    assert store.import_events(events, catalog=items) == (0, 3, 0, 0)
    assert store.import_events(store.export())[:2] == (0, 3)
    copy.import_events(events, catalog=items)
    assert [event[:7] for event in copy.events_of("7.0")] == [
        ("7.0", "2.0", "play", 1e-60, 2, None, None),
        ("7.0", "2.0", "play", 1234567.891, 1, None, None),
        ("7.0", "1.0", "purchase", 16_777_217, 0, "3.0", None),
    ]
    assert (copy.items, copy.item("1.0").title) == (["1.0", "2.0"], "First")


def test_an_export_keeps_a_busy_customer_0(connect, tmp_path):
    store, copy = connect(), connect(namespace="copy")
    for user in [0, 0, 0, 0, 0, 1]:
        store.add_basket(["tea"], user=user)
    store.export(tmp_path / "events.csv")
    copy.import_events(tmp_path / "events.csv")
    assert len(copy.events_of(0)) == 5


@pytest.mark.parametrize("format", ["csv", "jsonl", "parquet"])
def test_an_export_keeps_a_user_called_null_and_marks_in_categories(connect, tmp_path, format):
    store, copy = connect(), connect(namespace="copy")
    store.record_many({"user": user, "item": "Doom"} for user in ("NULL", 7))
    store.set_item("Doom", categories=["Audio|Video", "Sale"], tags=["fast, loud"])
    store.export(events := tmp_path / f"events.{format}")
    store.export_catalog(items := tmp_path / f"items.{format}")
    copy.import_events(events, catalog=items)
    entry = copy.item("Doom")
    assert copy.users == ["7", "NULL"]
    assert (entry.categories, entry.tags) == (("Audio|Video", "Sale"), ("fast, loud",))
