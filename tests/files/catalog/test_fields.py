from datetime import UTC, date, datetime

import msgspec
import polars as pl
import pytest

from alsoliked.data.catalog import Entry
from alsoliked.errors import InputError
from alsoliked.files.catalog.people import read_people
from alsoliked.files.catalog.reading import read_catalog
from alsoliked.files.options import ReadOptions


def fields(source):
    return [entry.fields for entry in read_catalog(source).entries]


@pytest.mark.parametrize(
    ("name", "cells", "values"),
    [
        ("price", ["$1,299.00", "$5", ""], [1299.0, 5.0, None]),
        ("price", ["12,50", "1.299,00 €", "7 EUR"], [12.5, 1299.0, 7.0]),
        ("price", ["1,299", "20", "call us"], [1299.0, 20.0, None]),
        ("year", ["1999", "2004"], [1999, 2004]),
        ("size", ["38", "40", "XL"], ["38", "40", "XL"]),
        ("shelf", ["01234", "90210"], ["01234", "90210"]),
        ("zip", ["90210"], ["90210"]),
        ("vegan", ["Yes", "no", "n/a"], [True, False, None]),
        ("launch", ["20.03.2024", "01.02.2024"], [date(2024, 3, 20), date(2024, 2, 1)]),
        ("launch", ["01/02/2024"], ["01/02/2024"]),
        ("ends", ["2024-03-05T14:00:00+02:00"], [datetime(2024, 3, 5, 12, tzinfo=UTC)]),
        ("colours", ["red, blue", "red"], [["red", "blue"], ["red"]]),
        ("notes", ["Soft, and warm", "Light"], ["Soft, and warm", "Light"]),
        ("fit", ["['S', 'M']", "[]"], [["S", "M"], None]),
    ],
)
def test_a_column_has_the_type_of_its_values(saved, name, cells, values):
    path = saved(f"sku;{name}\n" + "".join(f"s{n};{cell}\n" for n, cell in enumerate(cells)))
    stored = msgspec.json.encode(read_catalog(path).entries)
    for found in (fields(path), [e.fields for e in msgspec.json.decode(stored, type=list[Entry])]):
        assert found == [{} if value is None else {name: value} for value in values]
        assert [type(each.get(name)) for each in found] == list(map(type, values))


@pytest.mark.parametrize("make", [list, pl.DataFrame])
def test_typed_sources_keep_their_types(make):
    given = {"price": 4.1, "stock": 3, "sale": True, "day": date(2024, 3, 5), "sizes": ["S"]}
    assert fields(make([{"id": 1, "name": "Tee", **given}])) == [given]


def test_a_later_source_wins_field_by_field(saved):
    first, second = saved("sku,price,brand\na,5,Acme\n", "1.csv"), saved("sku,price\na,4\nb,\n")
    assert fields([first, second]) == [{"price": 4, "brand": "Acme"}, {}]


def test_an_order_export_gives_no_customers_details(saved):
    assert fields(saved("order_id,email,sku,product_name\n1,ada@example.com,T1,Tea\n")) == [{}]


def test_variants_share_what_their_product_says_and_a_picture_is_no_item(saved):
    path = saved(
        "Handle,Title,Vendor,Variant SKU,Variant Inventory Tracker,Variant Inventory Qty,Image\n"
        "tee,Tee,Acme,T-S,,0,a.jpg\ntee,,,T-M,shopify,0,\ntee,,,,,,b.jpg\n"
        "mug,Mug,Acme,,shopify,2,\nmug,,,,shopify,0,\nTotal,,,,,2,\n"
    )
    catalog = read_catalog(path)
    assert catalog.items.texts == ["T-M", "T-S", "mug"]
    assert catalog.available.tolist() == [False, True, True]
    assert {entry.fields["Vendor"] for entry in catalog.entries} == {"Acme"}


@pytest.mark.parametrize(
    ("name", "cells", "available"),
    [
        ("IsHidden", [True, False], [False, True]),
        ("status", ["Released", "archived", "0"], [True, False, True]),
        ("published", [1999, 0], [True, True]),
        ("Published", [1, -1], [True, False]),
    ],
)
def test_other_ways_to_say_not_for_sale(name, cells, available):
    rows = [{"id": n, name: cell} for n, cell in enumerate(cells)]
    assert read_catalog(rows).available.tolist() == available


def test_recboles_typed_headers(saved):
    path = saved("item_id:token\tclass:token_seq\tyear:float\n1\tDrama War\t1999\n")
    (entry,) = read_catalog(path).entries
    assert (entry.categories, entry.fields["year"]) == (("Drama", "War"), 1999)


def test_people(saved):
    path = saved("Customer ID,country,age,zip\n7,DE,31,01067\n8,,,\n")
    people = read_people(path)
    assert people.users.texts == ["7", "8"]
    assert people.fields == [{"country": "DE", "age": 31, "zip": "01067"}, {}]
    assert read_people({"ada": {"country": "DE"}}).fields == [{"country": "DE"}]
    unknown = [{"who": "ada", "country": "DE"}]
    with pytest.raises(InputError, match="which column is the user"):
        read_people(unknown)
    assert read_people(unknown, ReadOptions(user_column="who")).users.texts == ["ada"]
