"""The other files of each kind that `test_common_exports` has one of."""

import pytest
import scipy.sparse

import alsoliked
from alsoliked.data.rules import Rules
from alsoliked.files.options import ReadOptions
from alsoliked.files.reading import read_events
from tests.files.listing import read, refusal, rows
from tests.helpers import ids


def columns(source, **options):
    return read(source, **options).report.sources[0].columns


def rated(*ratings):
    return [{"user": n, "item": "x", "rating": rating} for n, rating in enumerate(ratings)]


@pytest.mark.parametrize(
    ("text", "events"),
    [
        ("user_id,session_id,item\n7.0,1,a\n,7,b\nNULL,7,c\n", ["7", "visitor:7", "visitor:7"]),
        ("user_id,user_pseudo_id,item\nada,p1,a\n(not set),p2,b\n", ["ada", "p2"]),
        ("user_id,visitor_id,item\nada,v1,a\nguest,v2,b\n,,c\n", ["ada", "v2"]),
        ("user,session,item\n" + "0,s1,a\n0,s2,a\n" * 2 + "5,s3,a\n", [*["s1", "s2"] * 2, "5"]),
        ("user,session,item\n0,s1,a\n1,s2,a\n", ["0", "1"]),
        ("user,item\n7,a\nNA,b\n", ["7"]),
    ],
)
def test_a_visitor_stands_for_a_missing_user(saved, text, events):
    assert rows(saved(text), "user") == events


def test_ids_under_unknown_names(saved):
    assert rows(saved("user_id,tutorialId,store_id\na,x,1\n"), "item") == ["x"]
    path = saved("kunden_id,store_id,order_id,sku\n1,1,1,a\n1,1,1,b\n2,2,2,a\n")
    assert "whether kunden_id is the customer" in refusal(path)
    assert rows(path, "user", user_column="none") == ["1", "1", "2"]


@pytest.mark.parametrize(
    "text",
    [
        "2024-06-01 08:15:00,ada,lamp\n2024-06-01 08:15:00,bo,rug\n",
        "ada,1717229700,lamp\nbo,1717229700,rug\n",
        "1717229700000,ada,view,lamp\n1717229700000,bo,addtocart,rug\n",
        "ada,lamp,2024-06-01T08:15:00Z,5\nbo,rug,2024-06-01T08:15:00Z,4\n",
    ],
)
def test_with_no_header_a_time_or_type_is_no_id(saved, text):
    expected = [("ada", "lamp", 1717229700), ("bo", "rug", 1717229700)]
    assert rows(saved(text), "user item time") == expected


@pytest.mark.parametrize(
    ("text", "pair"),
    [
        ("lamp,ada@example.com\nrug,bo@example.com\n", ("ada@example.com", "lamp")),
        ("0001713353,A1C6M8LCIX4M6M,5.0,1123804800\n", ("A1C6M8LCIX4M6M", "0001713353")),
        ("1,TEE-10-20,5\n2,TEE-11-20,4\n", ("1", "TEE-10-20")),
        ("1517000001,1517000002,5\n1517000003,1517000002,4\n", ("1517000001", "1517000002")),
    ],
)
def test_with_no_header_ids_may_show_their_kind(saved, text, pair):
    assert rows(saved(text), "user item")[0] == pair


def test_true_zeros_stay_ratings_and_unclear_ones_are_asked_about():
    assert set(rows(rated(*range(11), *range(11), 0), "type")) == {"rating"}
    assert set(rows(rated(*[0, 5] * 9), "type")) == {"rating"}
    unclear = rated(*[0] * 12, 1, 1, 1, 3, 4, 5)
    assert "12 of 18 ratings are 0" in refusal(unclear)
    assert rows(unclear, "type", unrated=0).count("unrated") == 12
    assert rows(unclear, "type", unrated="none").count("unrated") == 0
    assert "pass --unrated -1" in refusal(rated(-1, 4, 5))


def test_a_row_is_the_weightiest_thing_that_its_flags_say(saved):
    path = saved("user,item,is_click,Purchased,position\na,x,no,0,1\na,y,yes,0,2\na,z,yes,1,3\n")
    assert rows(path, "type") == ["impression", "click", "purchase"]
    assert read(path).events.position is None


def test_an_odd_cell_does_not_hide_a_column_of_flags(saved):
    head = "user,item,clicked\na,x,0\nb,x,1\nc,x,1\n"
    assert rows(saved(head + "Total,,2\n"), "type") == ["impression", "click", "click"]
    assert 'line 5: clicked "#N/V"' in refusal(saved(head + "d,x,#N/V\n"))


def test_a_value_of_zero_counts_only_where_others_measure_something():
    events = [("like", 0), ("like", 1), ("play", 0), ("play", 3), ("purchase", 0)]
    given = [{"user": "a", "item": "x", "type": kind, "value": value} for kind, value in events]
    assert rows(given, "value") == [None, 1, 0, 3, None]


@pytest.mark.parametrize("name", ["watch_time", "Seconds Watched", "dwell_ms", "duration"])
def test_time_spent_is_an_amount(saved, name):
    path = saved(f"user,item,{name}\na,x,90\nb,x,0:02:00\n")
    assert rows(path, "value time") == [(90, None), (120, None)]


def test_what_describes_an_item_is_no_amount_or_time(saved):
    path = saved(
        "user,item,duration,aired,birth\na,x,90,2001-01-20,1990-01-20\nb,x,90,2001-01-20,\n"
    )
    assert columns(path) == {"user": "user", "item": "item"}
    assert columns(saved("user,item,view_time\na,x,2024-01-20\n"))["time"] == "view_time"


def test_a_ga4_export():
    def event(name, user, *items):
        ids = {"user_id": user, "user_pseudo_id": "p1", "event_name": name}
        when = {"event_date": "20240601", "event_timestamp": 1717229700000000}
        lines = [{"item_id": item, "item_name": "A", "quantity": None} for item in items]
        return {**ids, **when, "ecommerce": {"transaction_id": "(not set)"}, "items": lines}

    events = [event("view_item", None, "a"), event("page_view", None), event("purchase", "u", "b")]
    assert rows(events, "user item time basket") == [
        ("p1", "a", 1717229700, None),
        ("u", "b", 1717229700, None),
    ]


@pytest.mark.parametrize(
    ("name", "cells", "items"),
    [
        ("products", ["Cap x 2; Tee, red x 1", "Cap x 1"], ["Cap", "Tee, red", "Cap"]),
        ("item_ids", ["[301, 302]", "[]"], ["301", "302"]),
        ("item_ids", ["301 302", "303"], ["301", "302", "303"]),
        ("items", ["tea|jam", "tea"], ["tea", "jam", "tea"]),
        ("movies", ["Fly, The", "Ring, The"], ["Fly, The", "Ring, The"]),
        ("product", ["2 x 4 Stud", "4 x 4 Post"], ["2 x 4 Stud", "4 x 4 Post"]),
    ],
)
def test_several_items_in_a_cell(name, cells, items):
    assert rows([{"user": "a", name: cell} for cell in cells], "item") == items


def test_an_orders_lines_are_purchases_and_other_files_can_be_given_a_type(saved):
    orders = saved("order_id,user,item\n1,ada,Tea\n2,bo,Tea\n2,bo,Jam\n")
    fitted = alsoliked.fit(orders, seen_types=["purchase"])
    assert [top.id for top in fitted.recommend("ada")] == ["Jam"]
    assert read(orders).type_is_implied.all()
    visits = saved("visit,user,item\n1,ada,Tea\n")
    assert rows(visits, "type", basket_column="visit") == [""]
    assert rows(visits, "type", type="View") == ["view"]
    assert not read(saved("user,item,type\nada,Tea,purchase\n")).type_is_implied.any()


def test_the_later_export_is_right(saved):
    head = "order_id,user,item,qty,status\n"
    first = "1,ada,Tea,2,completed\n2,bo,Tea,1,completed\n3,cy,Jam,1,failed\n4,di,Jam,3,paid\n"
    second = "1,ada,Tea,1,completed\n2,bo,Tea,1,refunded\n3,cy,Jam,1,completed\n4,di,Jam,-1,paid\n"
    paths = [saved(head + first, "day-9.csv"), saved(head + second, "day-10.csv")]
    assert rows(paths, "user value") == [("di", 3), ("ada", 1), ("cy", 1), ("di", -1)]
    reading = read_events(paths, to_store=True)
    assert reading.report.reasons == {"replaced by a later export": 3, "refunded": 1}
    assert [(lines.types, lines.users.texts) for lines in reading.void] == [(("refunded",), ["bo"])]


def test_only_a_store_takes_a_file_of_nothing_but_cancelled_orders(saved):
    path = saved("order_id,user,item,status\n1,ada,Tea,cancelled\n")
    assert "1 cancelled" in refusal(path)
    reading = read_events(path, to_store=True)
    assert (len(reading.events), len(reading.void[0])) == (0, 1)


def test_a_status_keeps_to_its_customers_order(saved):
    path = saved("user,order_no,item,order_status\na,1,x,cancelled\na,1,y,\nb,1,x,paid\nb,1,y,\n")
    assert rows(path, "user") == ["b", "b"]


@pytest.mark.parametrize(
    ("text", "positions"),
    [
        ("user,item,step\na,x,2\na,y,1\n", [2, 1]),
        ("user,item,position\na,x,1\na,y,1\na,z,2\n", None),
        ("user,item,position,date\na,x,1,2024-01-20\na,y,1,2024-01-21\n", [1, 1]),
        ("user,item,position\na,x,left\n", None),
        ("user,item,order_id,order_number\na,x,51,1\nb,x,52,1\nb,x,50,2\n", [1, 1, 2]),
    ],
)
def test_positions(saved, text, positions):
    found = read(saved(text)).events.position
    assert (found if found is None else found.tolist()) == positions


@pytest.mark.parametrize(
    ("text", "options", "revenue"),
    [
        ('price,total\n1,a,2,"$1,299.99",9\n1,b,1,0.10,9\n', {}, [2599.98, 0.1]),
        ("price,line_total\n1,a,2,5,9\n1,b,1,5,4\n", {}, [9, 4]),
        ("total\n1,a,2,12\n1,b,1,12\n", {}, [8, 4]),
        ("total\n1,a,2,9\n1,b,1,4\n", {}, [9, 4]),
        ("Umsatz\n1,a,2,9\n", {"revenue_column": "umsatz"}, [9]),
    ],
)
def test_revenue_is_each_lines_own(saved, text, options, revenue):
    path = saved(f"order_id,sku,qty,{text}")
    found = read_events(path, ReadOptions(**options), revenue=True).events.revenue
    assert (found if found is None else found.tolist()) == revenue
    assert read(path).events.revenue is None


@pytest.mark.parametrize("values", [[1, 1, 1, 1, 1, 1], [4, 5, 4, 5, 4, 5]])
def test_a_repeated_pair_in_a_matrix_is_as_in_rows(values):
    matrix = scipy.sparse.coo_array((values, ([0, 0, 0, 1, 1, 2], [0, 0, 1, 0, 1, 2])))
    for source in (matrix, *[matrix.tocsr()] * (values[0] == 1)):
        popular = alsoliked.fit(source, "popular").popular()
        assert [(top.id, top.score) for top in popular] == [(0, 2), (1, 2), (2, 1)]


def test_a_stores_export_is_read_exactly(saved):
    path = saved('user,item,type,value,time,basket,id\n"a\rb",7.0,like,0,1000-01-01T00:00:00Z,,\n')
    assert rows(path, "user item value time") == [("a\rb", "7.0", 0, -30610224000)]


@pytest.mark.parametrize("name", ["did_click", "purchase_flag", "added_to_wishlist", "relevant"])
def test_a_flag_may_go_by_any_word_for_its_event(saved, name):
    path = saved(f"user,item,{name}\nada,lamp,0\nbo,lamp,0\nada,rug,1\n")
    assert ids(alsoliked.fit(path, "popular").popular()) == ["rug"]


def test_beside_a_flag_for_dislikes_the_other_rows_count(saved):
    path = saved("user,item,disliked\nada,lamp,1\nada,rug,0\n")
    assert rows(path, "type") == ["dislike", ""]
    assert "outcome" not in columns(saved("user,item,sales,order\nada,lamp,1,1\n"))


@pytest.mark.parametrize(
    ("name", "weight"),
    [
        ("viewed product", 0.1),
        ("category-page-view", 0.1),
        ("started checkout", 0.5),
        ("refunded order", -1),
        ("banner_impression", 0),
        ("unlike", 0),
        ("preview", 1),
    ],
)
def test_a_types_words_may_come_in_any_order(name, weight):
    assert Rules().weight(name) == weight


@pytest.mark.parametrize("quantity", [1, -1])
def test_a_refund_cancels_a_purchase_whatever_its_sign(saved, quantity):
    text = f"user,item,event,quantity\na,x,purchase,1\na,x,refund,{quantity}\na,y,purchase,1\n"
    assert ids(alsoliked.fit(saved(text), "popular").popular()) == ["y"]


@pytest.mark.parametrize(
    ("text", "items"),
    [
        ("order_id,user,product_id,sku\n1,a,11,\n1,a,12,M\n2,b,12,M\n", ["11", "12", "12"]),
        ("order_id,user,Item,SKU\n1,a,Candle,\n1,a,Mug,M\n", ["Candle", "M"]),
        ("order_id,user,sku,name\n1,a,,Candle\n1,a,M,Mug\n", ["Candle", "M"]),
        ("order_id,user,sku,name\n1,a,,Ada\n1,a,M,Ada\n", ["M"]),
        ("order_id,user,Items\n1,a,1x Cap\n2,b,3x Cap\n", ["Cap", "Cap"]),
        ('order_id,user,Items\n1,a,"Cap (2), Mug (1)"\n', ["Cap", "Mug"]),
        ("order_id,user,Items\n1,a,Heat (1995)\n", ["Heat (1995)"]),
        ('order_id,user,Items\n1,a,"1\u00d7 Oak, 2 x 4, 2\u00d7 Cap"\n', ["Oak, 2 x 4", "Cap"]),
        ("1,20240601,lamp\n2,20240602,rug\n", ["lamp", "rug"]),
        ("1,1717229700.5,lamp\n2,1717229800.25,rug\n", ["lamp", "rug"]),
        ("1,2024-06-01,08:15:00,lamp\n2,2024-06-02,09:15:00,rug\n", ["lamp", "rug"]),
        ("1,2010-10-19T23:55:27Z,30.23,-97.79,228\n" * 2, ["228"] * 2),
        ("TEE,a@x.test\nMUG,b@x.test\nCAP,guest\n", ["TEE", "MUG", "CAP"]),
    ],
)
def test_which_column_is_the_item(saved, text, items):
    assert rows(saved(text), "item") == items


def test_a_pages_title_is_no_items_name():
    page = {"userId": "a", "context": {"title": "Thanks"}}
    events = [page | {"properties": {"order_id": 1, "sku": sku}} for sku in ("M", None)]
    assert rows(events, "item") == ["M"]


@pytest.mark.parametrize(
    ("header", "row", "role", "column"),
    [
        ("buyer-name,buyer-email,sku", "Ada,a@x.test,M", "user", "buyer-email"),
        ("Billing Email,order_id,sku", "a@x.test,1,M", "user", "Billing Email"),
        ("user,cart_id,order_id,sku", "a,5,6,M", "basket", "order_id"),
        ("user,order_id,order_number,sku", "a,900,1,M", "basket", "order_id"),
        ("user,device_id,event,sku", ",d1,view,M", "visitor", "device_id"),
        ("user,sku,created_at_ms", "a,M,1506826828020", "time", "created_at_ms"),
        ("user,sku,download_date", "a,M,2024-01-02", "time", "download_date"),
        ("user,sku,total_minutes_watched", "a,M,30", "amount", "total_minutes_watched"),
        ("user,sku,review_time_s", "a,M,30", "amount", None),
        ("user,sku,vote", "a,M,1", "rating", "vote"),
    ],
)
def test_roles_in_other_vendors_words(saved, header, row, role, column):
    assert columns(saved(f"{header}\n{row}\n")).get(role) == column


def test_a_value_that_is_always_zero_is_no_rating(saved):
    assert rows(saved("user,item,value\na,x,0\na,y,0\nb,y,0\n"), "type") == [""] * 3


def test_a_rating_far_from_all_the_others_is_asked_about():
    assert "pass --unrated 99" in refusal(rated(99, -9.5, 4, 99))
    assert rows(rated(99, 4, 5), "type", unrated=99) == ["unrated", "rating", "rating"]
    assert rows(rated(99, 40, 5), "type") == ["rating"] * 3


def test_a_refund_stands_whichever_export_is_read_first(saved):
    header = "order_id,user,sku,status\n"
    january = saved(header + "1,a,x,completed\n2,b,y,failed\n", "jan.csv")
    february = saved(header + "1,a,x,refunded\n3,c,z,completed\n", "feb.csv")
    assert rows([february, january], "item") == rows([january, february], "item") == ["z"]


@pytest.mark.parametrize(("name", "again"), [("total", "$12.00"), ("Order Total", "")])
def test_an_orders_total_is_shared_among_its_lines(saved, name, again):
    lines = f"ada,1,tea,1,$12.00\nada,1,pot,3,{again}\nbo,1,tea,2,$5.00\nbo,2,cup,1,$7.00\n"
    lines = lines.replace("bo,1", "bo,3") if again else lines
    path = saved(f"customer,order_id,sku,qty,{name}\n{lines}")
    assert read_events(path, ReadOptions(), revenue=True).events.revenue.tolist() == [3, 9, 5, 7]
