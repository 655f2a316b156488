"""What arrives late, twice, edited or wrong must not undo or distort what the store holds."""

import time
from contextlib import closing
from threading import Thread

import pytest

import alsoliked
from alsoliked.errors import InputError
from tests.live.support import driver, eventually


def test_a_late_retry_of_a_replaced_mark_changes_nothing(store):
    like = {"user": "ada", "item": "Doom", "type": "like", "id": "1"}
    store.record(**like)
    store.dislike("ada", "Doom")
    assert not store.record(**like)
    assert store.import_events([like], id_column="id")[:2] == (0, 1)
    both = [like | {"item": "Myst", "id": "2"}, like | {"item": "Myst", "type": "dislike", "id": 3}]
    store.record_many(both)
    assert store.record_many(both[:1]) == 0
    assert (store.likes("ada"), sorted(store.dislikes("ada"))) == ([], ["Doom", "Myst"])


def test_of_rival_marks_in_an_import_the_later_stays(store):
    marks = [
        ("Doom", "like", "2024-01-02"),
        ("Doom", "dislike", "2024-01-01"),
        ("Myst", "like", "2024-01-01"),
        ("Myst", "dislike", "2024-01-02"),
        ("Riven", "dislike", None),
        ("Riven", "like", None),
    ]
    rows = [{"user": "ada", "item": item, "type": kind, "time": day} for item, kind, day in marks]
    for _ in range(2):
        store.import_events(rows)
        assert (store.likes("ada"), sorted(store.dislikes("ada"))) == (["Doom"], ["Myst", "Riven"])


def test_baskets_of_two_files_stay_apart_and_a_grown_file_adds_its_new_lines(store, tmp_path):
    (monday := tmp_path / "monday.txt").write_text("tea,milk\njam,bread\n")
    (tuesday := tmp_path / "tuesday.txt").write_text("soap,towel\njam,bread\n")
    store.record("1", "saw")
    assert store.import_events(monday, baskets=True)[:2] == (4, 0)
    assert store.import_events(tuesday, baskets=True)[:2] == (4, 0)
    monday.write_text("tea,milk\njam,bread\ntea,milk\n")
    assert store.import_events(monday, baskets=True)[:2] == (2, 4)
    for by in ("user", "basket"):
        assert [result.id for result in store.similar_items("tea", by=by)] == ["milk"]
    assert [event.item for event in store.events_of("1")] == ["saw"]


def test_an_order_is_not_the_customer_with_the_same_number(store, tmp_path):
    (orders := tmp_path / "orders.csv").write_text("order,item\n1,tea\n1,milk\n")
    (people := tmp_path / "people.csv").write_text("user,item\n1,saw\n")
    store.import_events(people)
    store.import_events(orders)
    assert store.users == alsoliked.fit([orders, people]).users == ["1", "order:1"]


def test_a_stray_rating_does_not_set_the_scale(store):
    rows = [{"user": "ada", "item": n, "rating": 4 if n else 45} for n in range(20)]
    with pytest.raises(InputError, match="only 1 of 20 ratings are above 5"):
        store.import_events(rows)
    assert store.import_events(rows, scale=100).added == 20


def test_an_edited_row_replaces_the_event_with_its_id_unless_it_is_older(store):
    def imported(rating, day):
        row = {"event_id": 1, "user": "ada", "item": "Doom", "rating": rating, "date": day}
        return store.import_events([row])[:2], store.rating("ada", "Doom")

    assert imported(4.1, "2024-01-02") == ((1, 0), 4.1)
    assert imported(4.1, "2024-01-02") == ((0, 1), 4.1)
    assert imported(2, "2024-01-02") == ((1, 0), 2)
    assert imported(5, "2024-01-01") == ((0, 1), 2)
    assert store.status().events == 1


def test_a_blank_cell_puts_nothing_back_on_sale(store, tmp_path):
    store.set_available(["Doom", "Myst"], False)
    (path := tmp_path / "stock.csv").write_text("item,available\nDoom,\nMyst,yes\nRiven,no\n")
    store.import_events(catalog=path)
    available = [store.item(item).available for item in ("Doom", "Myst", "Riven")]
    assert available == [False, True, False]


def test_one_wrong_clock_does_not_make_everything_old(store):
    assert store.popular(days=7) == []
    store.record("ada", "Doom")
    store.record("bo", "Myst", time="2900-01-01")
    assert [result.id for result in store.popular(days=7)] == ["Doom", "Myst"]


def test_writes_go_on_while_forget_waits_for_a_reader(tmp_path):
    path = str(tmp_path / "shop.db")
    with alsoliked.connect(path, timeout=30) as store, closing(driver(path)) as reader:
        store.record("ada-secret", "Doom")
        reader.execute("BEGIN").execute("SELECT * FROM alsoliked_events").fetchall()
        (forgetting := Thread(target=store.forget, args=["ada-secret"])).start()
        eventually(lambda: not store.events_of("ada-secret"))
        time.sleep(0.1)
        with closing(driver(path)) as writer:
            writer.execute("PRAGMA busy_timeout = 1000")
            writer.execute("CREATE TABLE other (n)")
        assert forgetting.is_alive()
        reader.execute("COMMIT")
        forgetting.join()
        assert not any(b"ada-secret" in file.read_bytes() for file in tmp_path.iterdir())


ORDERS = """event_id,user,order,item,name,type,quantity,date
1,ada,A,1,Doom,play,2,2024-01-01
2,ada,A,2,Myst,play,1,2024-01-01
3,bo,B,1,Doom,play,1,2024-01-02
"""


@pytest.mark.parametrize("swapped", [False, True])
@pytest.mark.parametrize(
    "option", ["time", "basket", "amount", "type", "user", "item", "time basket"]
)
def test_a_file_read_another_way_is_refused(store, tmp_path, option, swapped):
    (path := tmp_path / "orders.csv").write_text(ORDERS)
    usual = {"id_column": "none"}
    other = usual | {f"{r}_column": "name" if r == "item" else "none" for r in option.split()}
    first, second = (usual, other) if swapped else (other, usual)
    store.import_events(path, **first)
    path.write_text(f"{ORDERS}4,cy,C,3,Riven,play,1,2024-01-03\n")
    if (option, swapped) == ("user", False):
        # What had no customer becomes that of the one who is now named.
        store.import_events(path, **second)
        assert (store.users, store.status().events) == (["ada", "bo", "cy"], 4)
        return
    with pytest.raises(InputError, match=r"3 row.s. of .*orders.csv would count twice.*--id-col"):
        store.import_events(path, **second)
    assert store.import_events(path, **first)[:2] == (1, 3)


@pytest.mark.parametrize("option", ["time", "amount", "type", "user", "id"])
def test_order_lines_count_once_however_their_other_columns_were_read(store, tmp_path, option):
    (path := tmp_path / "orders.csv").write_text(ORDERS.replace("play", "purchase"))
    store.import_events(path, **{"id_column": "none", f"{option}_column": "none"})
    store.import_events(path)
    assert sorted(store.export()["user", "value"].rows()) == [("ada", 1), ("ada", 2), ("bo", 1)]


def test_rows_that_gain_ids_are_refused_and_rows_that_keep_them_count_once(connect, tmp_path):
    store, other = connect(), connect(namespace="other")
    (path := tmp_path / "orders.csv").write_text(ORDERS)
    store.import_events(path, id_column="none")
    with pytest.raises(InputError, match="read the id differently"):
        store.import_events(path)
    other.import_events(path, time_column="none")
    assert other.import_events(path)[:2] == (0, 3)


def test_new_rows_may_be_read_a_new_way_and_force_is_needed_only_once(store, tmp_path):
    def imported(*rows, **options):
        (path := tmp_path / "orders.csv").write_text("\n".join(["user,item,order,date", *rows]))
        return store.import_events(path, **options).added

    assert imported("ada,Doom,A,2024-01-01", basket_column="none") == 1
    assert imported("ada,Doom,B,2024-01-02") == 1
    with pytest.raises(InputError, match="as before, with --basket-column none"):
        imported("ada,Doom,C,2024-01-01")
    assert imported("ada,Doom,C,2024-01-01", force=True) == 1
    assert imported("ada,Doom,D,2024-01-01") == 1


def test_a_source_that_has_gained_a_column_is_refused_but_buying_again_is_not(store):
    rows = [{"user": n % 7, "item": n} for n in range(30)]
    store.import_events(rows)
    dated = [row | {"time": "2024-01-01"} for row in rows]
    with pytest.raises(InputError, match=r"30 row.* read the time differently"):
        store.import_events(dated)
    assert store.import_events(dated[:3]).added == 3
    assert store.import_events([*dated[3:], dated[0] | {"item": "new"}]).added == 28


@pytest.mark.parametrize("buyer", ["ada", ""])
def test_an_order_that_was_refunded_since_leaves_the_store(store, tmp_path, buyer):
    def export(status):
        lines = [f"1,{buyer},Tea,1,{status}", f"1,{buyer},Jam,1,{status}", f"2,{buyer},Tea,1,paid"]
        path = tmp_path / "orders.csv"
        path.write_text("\n".join(["order,user,sku,qty,status", *lines, "3,bo,Jam,1,paid"]))
        return path

    store.import_events(export("paid"))
    assert store.import_events(export("refunded"))[:2] == (0, 2)
    assert sorted(store.export()["basket", "item"].rows()) == [("2", "Tea"), ("3", "Jam")]


def test_a_cancelled_order_leaves_though_it_has_gained_a_customer(store):
    line = {"order": 1, "user": None, "sku": "Tea", "status": "paid"}
    store.import_events([line, line | {"order": 2, "user": "bo"}])
    store.import_events([line | {"user": "ada", "status": "cancelled"}])
    assert store.export()["basket"].to_list() == ["2"]
