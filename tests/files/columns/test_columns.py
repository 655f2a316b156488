import pytest

from alsoliked.files.catalog.reading import read_catalog
from alsoliked.files.reading import read_pairs
from tests.files.listing import read, refusal, rows


@pytest.mark.parametrize(
    ("header", "kind"),
    [
        ("stars,movieId,userId", "rating"),
        ("Rating (1-5),Product,Customer ID", "rating"),
        ("#rating:float,item_id:token,user_id:token", "rating"),
        ("QTY,sku,customer_id", ""),
        ("Quantity,StockCode,CustomerID", ""),
        ("plays,artistID,user", ""),
        ("hours,game,player", ""),
        ("weight,item-id,User Name", ""),
    ],
)
def test_columns_are_found_by_name_in_any_order(saved, header, kind):
    assert rows(saved(f"{header}\n4,Doom,ada\n")) == [("ada", "Doom", kind, 4)]


def test_an_id_outranks_a_name(saved):
    path = saved("username,user_id,product,product_id,title\nAda,1,Doom,7,Doom II\n")
    assert rows(path, "user item") == [("1", "7")]


def test_two_columns_that_could_serve_are_listed(saved):
    path = saved("user,sku,product_id\nada,A,1\nada,B,1\n")
    assert "could be the item: sku, product_id. Choose with --item-column" in refusal(path)
    assert rows(path, "item", item_column="Product ID") == ["1", "1"]
    assert rows(path, "item", item_column="2") == ["A", "B"]
    assert 'Did you mean "sku"' in refusal(path, item_column="skuu")


def test_unknown_names_must_be_given_and_an_unused_number_is_mentioned(saved, caplog):
    path = saved("Kunde;Artikel;Note\nada;Doom;4\nbo;Myst;2\n")
    assert "among: Kunde, Artikel, Note. Name it with --user-column" in refusal(path)
    assert rows(path, "value", user_column="kunde", item_column="artikel") == [None, None]
    assert "Did not use Note" in caplog.text


def test_a_column_can_be_switched_off(saved):
    assert rows(saved("user,item,time\nada,Doom,soon\n"), "time", time_column="none") == [None]


def test_with_no_header_the_third_is_a_rating_and_the_fourth_a_time(saved, caplog):
    path = saved("1\t7\t0\t881250949\n2\t7\t10\t881250950\n")
    assert rows(path, "type value time") == [("rating", 0, 881250949), ("rating", 10, 881250950)]
    assert "Took column 3 as ratings" in caplog.text


def test_with_no_header_words_are_types_and_then_comes_the_amount(saved):
    path = saved("a,Doom,Like\na,Myst,like\nb,Doom,PLAY,273\n")
    assert rows(path, "type value") == [("like", None), ("like", None), ("play", 273)]
    assert rows(saved("a,Doom,view,1700000000\n"), "value time") == [(None, 1.7e9)]


@pytest.mark.parametrize("header", ["", "user,item,value\n", "user,item,\n"])
def test_an_unnamed_number_off_any_rating_scale_must_be_explained(saved, header):
    path = saved(header + "a,Doom,3\n" * 2000 + "a,Myst,11\n")
    message = refusal(path)
    assert all(f"--{role}-column" in message for role in ("rating", "amount", "time"))
    assert rows(path, amount_column="3")[-1] == ("a", "Myst", "", 11)
    assert rows(path, "value time", time_column="3")[-1] == (None, 11)


def test_a_rating_beside_a_type_or_amount_gives_two_events(saved):
    reading = read(
        path := saved(
            "id,user,item,event,qty,rating\n"
            "e1,a,Doom,purchase,2,5\ne2,a,Myst,view,,\ne3,b,Doom,Rating,,1\n,b,Myst,,,4\n"
            "e5,c,Myst,rating,,\n"
        )
    )
    assert rows(path) == [
        ("a", "Doom", "purchase", 2),
        ("a", "Doom", "rating", 5),
        ("a", "Myst", "view", None),
        ("b", "Doom", "rating", 1),
        ("b", "Myst", "rating", 4),
    ]
    assert reading.event_ids == ["e1", "e1:rating", "e2", "e3", None]
    assert (reading.report.rows, reading.report.reasons) == (4, {"blank rating": 1})


def test_an_id_shared_by_different_events_is_not_theirs(saved):
    assert read(saved("id,user,item\n1,a,Doom\n1,a,Myst\n")).event_ids is None


def test_a_store_export_reads_back(saved):
    path = saved(
        "user,item,type,value,time,basket,id\n"
        "a,Doom,rating,4.5,1700000000.25,,x1\na,Myst,,3,,o1,\n,Myst,purchase,-1.125,,o2,x3\n"
    )
    assert rows(path, "user item type value time basket") == [
        ("a", "Doom", "rating", 4.5, 1700000000.25, None),
        ("a", "Myst", "", 3, None, "o1"),
        (None, "Myst", "purchase", -1.125, None, "o2"),
    ]
    assert read(path).event_ids == ["x1", None, "x3"]


def test_columns_that_no_event_has_are_none(saved):
    events = read(saved("user,item,type,value,time,basket,id\na,Doom,,,,,\n")).events
    assert [events.type, events.value, events.time, events.basket, events.baskets] == [None] * 5


def test_with_no_user_column_each_order_stands_for_a_person(saved):
    assert rows(saved("InvoiceNo,sku\n7,Doom\n"), "user basket") == [("7", "7")]


def test_blanks_are_skipped_and_counted(saved, caplog):
    path = saved("user,item,rating\n,Doom,1\na, ,2\na,Doom,\na,Myst,N/A\nb,Doom,0\n")
    assert rows(path) == [("b", "Doom", "rating", 0)]
    assert "Skipped 4 of 5 rows" in caplog.text
    assert read(path).report.reasons == {"blank user": 1, "blank item": 1, "blank rating": 2}
    assert read(path).events.users.texts == ["b"]


def test_a_bad_value_names_its_place_and_can_be_skipped(saved, caplog):
    path = saved("user,item,quantity\na,Doom,1\n\nb,Doom,x\nc,Doom,inf\n", "orders.csv")
    assert refusal(path).endswith(
        'orders.csv, line 4: quantity "x" is not a number. Fix the row, or pass --skip-bad-rows.'
    )
    assert rows(path, "user", skip_bad_rows=True) == ["a"]
    assert 'line 5: quantity "inf" is not a finite number' in caplog.text
    assert "2 unreadable" in caplog.text


def test_a_user_or_item_called_total_is_kept(saved):
    assert rows(saved("title,user\nUp,1\nTotal Recall,2\n"), "user") == ["1", "2"]
    assert rows(saved("title,user\nOats,1\nTotal,1\n"), "item") == ["Oats", "Total"]
    assert rows(saved("user,item,qty\nada,Up,1\nTotal,2 items,1\n"), "user") == ["ada"]
    assert rows(saved("user,item\nTotal,1\nada,2\nTotal,3\n"), "item") == ["1", "2", "3"]
    assert rows(saved("user,item\nada,Doom\nTotal,Myst\n"), "user") == ["ada", "Total"]


@pytest.mark.parametrize(
    ("written", "ids"),
    [
        (["007", "NA", "9007199254740993", "null"], ["007", "NA", "9007199254740993", "null"]),
        (["17850.0", "", "3.0"], ["17850", "3"]),
        (["17850,0", "3,0"], ["17850", "3"]),
        (["1.0", "1.5"], ["1.0", "1.5"]),
        (["17", "NULL", "\\N"], ["17"]),
        (['="007"', "'=A1", "'tis"], ["007", "=A1", "'tis"]),
    ],
)
def test_ids(saved, written, ids):
    assert rows(saved("user;item\n" + "".join(f"{id};x\n" for id in written)), "user") == ids


def test_an_id_that_a_spreadsheet_rounded_is_refused(saved):
    assert "has lost digits" in refusal(saved("user,item\na,9.78031E+12\n"))


def test_many_distinct_ids_stay_distinct(saved):
    users = [f"customer-{number * 7919 % 50_021}" for number in range(60_000)]
    assert rows(saved("user,item\n" + "".join(f"{user},x\n" for user in users)), "user") == users


def test_several_files_share_one_numbering_and_keep_their_order(saved, tmp_path):
    saved("item;user;qty\nMyst;17;2\n", "day-10.csv")
    saved("user,item,rating\n17.0,Doom,4\n5.0,Myst,1\n", "day-9.csv")
    saved("", "day-11.csv")
    assert rows(tmp_path / "day-*.csv") == [
        ("17", "Doom", "rating", 4),
        ("5", "Myst", "rating", 1),
        ("17", "Myst", "", 2),
    ]
    reading = read(tmp_path / "day-*.csv")
    names = [reading.report.sources[number].name for number in reading.source_numbers]
    assert [name.rpartition("-")[2] for name in names] == ["9.csv", "9.csv", "10.csv"]


def test_too_many_event_types_means_the_wrong_column(saved):
    content = "".join(f"a,b,title {number}\n" for number in range(1100))
    assert "--type-column none" in refusal(saved(content))


def test_pairs_keep_their_order_and_ignore_the_rest(saved):
    path = saved("b,Myst,400\na,Doom,x\nb,Myst,7\n")
    assert read_pairs(path) == (["b", "a", "b"], ["Myst", "Doom", "Myst"])


def test_shopifys_name_and_id_are_the_orders(saved):
    path = saved(
        "Name,Email,Lineitem name,Lineitem sku,Id\n"
        "#1001,ada@example.com,Tea,T1,5000\n#1001,ada@example.com,Jam,J1,\n"
    )
    assert rows(path, "item basket") == [("T1", "#1001"), ("J1", "#1001")]
    assert read(path).event_ids is None
    assert [entry.title for entry in read_catalog(path).entries] == ["Jam", "Tea"]


@pytest.mark.parametrize(("orders", "users"), [(3, ["0", "7"]), (4, ["7"])])
def test_a_customer_0_with_far_the_most_orders_is_the_guests(saved, orders, users):
    lines = "".join(f"{number},0,Tea\n" for number in range(orders))
    events = read(saved(f"order_id,customer_id,sku\n{lines}99,7,Jam\n")).events
    assert (events.users.texts, len(events)) == (users, orders + 1)


@pytest.mark.parametrize("last", ["Emma", "1917"])
def test_a_column_for_each_item_is_refused(saved, last):
    path = saved(f"Name,Alien,Dune,Moon,{last}\nAda,4,,5,3\nBo,2,4,,1\n")
    assert "a column for each item" in refusal(path, skip_bad_rows=True)
