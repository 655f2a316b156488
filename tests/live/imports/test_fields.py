"""What is stored beside events, items and people goes in by every way and comes out whole."""

from datetime import date

import polars as pl
import pytest

import alsoliked
from alsoliked.errors import InputError
from alsoliked.live.errors import EventError

FORMATS = ["csv", "jsonl", "parquet"]
FIELDS = {
    "price": 89.5,
    "brand": "Acme",
    "new": True,
    "since": date(2024, 3, 1),
    "sizes": ["S", "M"],
}


@pytest.mark.parametrize("format", FORMATS)
def test_an_export_brings_back_odd_ids_far_times_position_and_revenue(connect, tmp_path, format):
    store, copy = connect(), connect(namespace="copy")
    store.record(
        "a\rb", "c\r\nd", time="1000-01-01T00:00:00Z", id="e\rf", basket="g\rh", position=2
    )
    store.record("ada", "tea", time="1000-06-01T12:30:15.25Z", revenue=1234567.89)
    store.record_many(
        [{"user": "ada", "item": "jam", "time": "2999-12-31T23:59:59.123", "position": 0.5}]
    )
    store.record("ada", "oat", time="2024-05-17T09:30:00.123457")
    store.export(path := tmp_path / f"events.{format}")
    assert (store.import_events(path).added, copy.import_events(path).added) == (0, 4)
    for user in ("a\rb", "ada"):
        assert copy.events_of(user) == store.events_of(user)
    assert [(event.position, event.revenue) for event in copy.events_of("ada")] == [
        (0.5, None),
        (None, None),
        (None, 1234567.89),
    ]
    assert sorted(pl.Series(copy.events().position).drop_nans()) == [0.5, 2]


def test_a_clock_that_is_finer_than_a_file_makes_no_duplicates(store):
    store.record_many({"user": 1, "item": n, "time": 1.8e9 + n / 997} for n in range(200))
    assert store.import_events(store.export()).added == 0


def test_import_does_not_depend_on_how_postgres_prints_floats(postgres_url):
    rows = [
        {"user": n % 9, "item": n, "time": f"2024-01-01T00:00:00.{n * 4999:06}"} for n in range(200)
    ]
    with alsoliked.connect(f"{postgres_url}?options=-cextra_float_digits%3D0") as store:
        assert [store.import_events(rows).added for _ in range(3)] == [200, 0, 0]


def test_fields_are_merged_and_none_removes_one(store):
    assert store.set_item("tent", title="Tent", fields=FIELDS)
    assert store.set_user("ada", fields=FIELDS)
    for changed in (True, False):
        assert store.set_item("tent", fields={"price": 79, "brand": None}) == changed
        assert store.set_user("ada", fields={"price": 79, "brand": None}) == changed
    expected = {name: value for name, value in FIELDS.items() if name != "brand"} | {"price": 79}
    assert store.item("tent").fields == store.user_fields("ada") == expected
    assert (store.item("tent").title, store.user_fields("bo"), store.users) == ("Tent", {}, [])
    with pytest.raises(EventError, match=r"items\[0\]\.fields: .*'price'"):
        store.set_items([{"item": "tent", "fields": {"price": {"EUR": 1}}}])


@pytest.mark.parametrize("format", FORMATS)
def test_fields_are_exported_and_imported(connect, tmp_path, format):
    store, copy = connect(), connect(namespace="copy")
    for name, fields in (("1.0", FIELDS), ("2.0", {"price": 5.25})):
        store.set_item(name, fields=fields)
        store.set_user(name, fields=fields)
    store.export_catalog(items := tmp_path / f"items.{format}")
    store.export_users(users := tmp_path / f"users.{format}")
    copy.import_events(catalog=items, users=users)
    assert copy.item("1.0").fields == copy.user_fields("1.0") == FIELDS
    assert copy.item("2.0").fields == copy.user_fields("2.0") == {"price": 5.25}


def test_a_persons_fields_move_with_a_merge_are_exported_and_stay_forgotten(store):
    people = [{"user": "guest", "country": "DE", "age": 30}, {"user": "ada", "country": "FR"}]
    store.import_events(users=people)
    store.merge("guest", "ada")
    assert (store.user_fields("guest"), store.user_fields("ada")) == (
        {},
        {"country": "FR", "age": 30},
    )
    assert store.export(user="ada")["user", "user.age", "user.country"].rows() == [
        ("ada", 30, "FR")
    ]
    store.forget("ada")
    store.import_events(users=people)
    assert store.user_fields("guest") == store.user_fields("ada") == {}


def test_a_whole_catalogue_decides_what_is_on_sale(shop, tmp_path):
    def sync(*items, **options):
        (path := tmp_path / "items.csv").write_text(
            "item,title\n" + "".join(f"{i},A\n" for i in items)
        )
        shop.import_events(catalog=path, replace_catalog=True, **options)
        return sorted(result.id for result in shop.popular())

    assert sync("Aster", "Brine", "Cinder") == ["Aster", "Brine", "Cinder"]
    assert sync("Aster", "Brine", "Dune") == ["Aster", "Brine", "Dune"]
    with pytest.raises(InputError, match=r"lacks 2 of the 3 items.*--force"):
        sync("Aster", "Ember")
    with pytest.raises(InputError, match=r"is empty.*--force"):
        sync()
    assert [shop.item(item).available for item in ("Brine", "Ember")] == [True, False]
    assert (sync("Ember", force=True), sync(force=True)) == (["Ember"], [])
    with pytest.raises(InputError, match="--catalog"):
        shop.import_events([("ada", "Dune")], replace_catalog=True)
