"""Shops' order exports: statuses and line numbers."""

import polars as pl
import pytest

from alsoliked.data.preferences import Preferences
from alsoliked.data.rules import Rules
from alsoliked.files import facts
from alsoliked.files.catalog.reading import read_catalog
from tests.files.listing import read, refusal, rows

WOOCOMMERCE = """Order Number,Order Status,Email (Billing),SKU,Item #,Item Name,Quantity
11,Completed,ada@example.com,T1,1,Tea,2
11,Completed,ada@example.com,J1,2,Jam,1
12,Cancelled,bo@example.com,T1,1,Tea,1
13,wc-refunded,bo@example.com,J1,1,Jam,1
14,Failed,cy@example.com,O1,1,Oats,1
15,trash,cy@example.com,O1,1,Oats,1
16,On hold,cy@example.com,T1,1,Tea,1
"""
SHOPIFY = """Name,Email,Financial Status,Lineitem sku,Cancelled at
#1,ada@example.com,voided,T1,
#1,ada@example.com,,J1,
#2,bo@example.com,partially_refunded,T1,
#2,bo@example.com,,O1,
#3,cy@example.com,pending,T1,2024-03-05 10:00:00 +0100
#3,cy@example.com,,J1,
#4,di@example.com,,J1,
"""


def test_orders_that_did_not_stand_are_left_out_and_counted(saved, caplog):
    path = saved(WOOCOMMERCE)
    assert rows(path, "basket item") == [("11", "T1"), ("11", "J1"), ("16", "T1")]
    assert read(path).report.reasons == {"cancelled": 1, "refunded": 1, "failed": 1, "deleted": 1}
    assert "Skipped 4 of 7 rows" in caplog.text
    assert "Order Status. To count them, pass --status-column none" in caplog.text
    assert len(rows(path, status_column="none")) == 7


def test_a_status_on_the_first_line_holds_for_the_whole_order(saved):
    expected = [("#2", "T1"), ("#2", "O1"), ("#4", "J1")]
    path = saved(SHOPIFY)
    assert rows(path, "basket item") == expected
    assert rows(pl.read_csv(path).reverse(), "basket item") == expected[::-1]


@pytest.mark.parametrize(("other", "kept"), [("complete", [1]), ("open", [1, 2])])
def test_closed_means_refunded_only_in_magentos_words(other, kept):
    orders = {"order_id": [1, 2, 3], "sku": ["a"] * 3, "status": [other, "closed", "canceled"]}
    assert rows(orders, "basket") == kept


def test_a_refund_still_subtracts_from_a_line_that_counts(saved):
    path = saved(
        "order,user,sku,qty,status\n1,ada,T1,2,paid\n1,ada,T1,-2,refunded\n"
        "2,ada,T1,3,refunded\n2,ada,T1,-3,refunded\n"
    )
    assert rows(path, "value") == [2, -2]


def test_a_status_under_another_name_is_given_by_option(saved):
    path = saved("user,item,Zustand\nada,Tea,ok\nbo,Tea,cancelled\n")
    assert rows(path, "user") == ["ada", "bo"]
    assert rows(path, "user", status_column="Zustand") == ["ada"]


def test_the_status_of_a_film_or_a_customer_is_no_orders():
    assert len(rows([{"user": "a", "item": "x", "rating": 5, "status": "Canceled"}])) == 1
    assert len(rows([{"_id": "x", "status": "Canceled", "likes": [{"user": "a"}]}])) == 1
    orders = [
        {"customer": {"id": name, "status": "cancelled"}, "status": status, "lines": [{"sku": "x"}]}
        for name, status in [("ada", "paid"), ("bo", "refunded")]
    ]
    assert rows(orders, "user") == ["ada"]


def test_a_line_number_is_not_the_item(saved):
    assert read_catalog(saved(WOOCOMMERCE)).items.texts == ["J1", "O1", "T1"]
    assert rows(saved(WOOCOMMERCE.replace("\n12,", "\n\n12,")), "item") == ["T1", "J1", "T1"]
    numbered_otherwise = WOOCOMMERCE.replace("O1,1", "O1,3")
    assert "could be the item: SKU, Item #" in refusal(saved(numbered_otherwise))


@pytest.mark.parametrize(("lines", "users"), [(3, ["NULL", "ada"]), (4, ["ada"])])
def test_a_null_with_far_the_most_rows_is_the_guests(saved, lines, users):
    path = saved("email,sku\n" + "NULL,Tea\n" * lines + "ada,Jam\n")
    assert read(path).events.users.texts == users


def test_inspect_names_every_status_column(saved):
    reading = read(saved(SHOPIFY))
    found = facts.of_reading(reading, Preferences.from_events(reading.events, Rules()), None)
    assert found["skipped_because"] == {"cancelled": 4}
    columns = found["sources"][0]["columns"]
    assert (columns["status"], columns["status 2"]) == ("Financial Status", "Cancelled at")


@pytest.mark.parametrize("column", ["status", "lineitem_status"])
def test_one_returned_line_leaves_the_rest_of_its_order(saved, column):
    path = saved(f"order_id,user,item,{column}\n1,u,A,\n1,u,B,returned\n1,u,C,\n2,v,A,\n")
    assert rows(path, "item") == ["A", "C", "A"]


@pytest.mark.parametrize(
    "never", ["0001-01-01T00:00:00Z", "1970-01-01 00:00:00", "0000-00-00 00:00:00.000000", "false"]
)
def test_a_date_that_was_never_set_cancels_nothing(saved, never):
    path = saved(f"order_id,user,item,cancelled_at\n1,u,A,{never}\n2,v,B,2024-03-05\n")
    assert rows(path, "item") == ["A"]


def test_a_field_that_is_null_in_the_last_record_is_still_seen(saved, caplog):
    lines = [f'{{"user":"u{n}","item":"x","zork":{n if n < 5 else "null"}}}' for n in range(6)]
    read(saved("\n".join(lines), "events.jsonl"))
    assert "Did not use" in caplog.text
