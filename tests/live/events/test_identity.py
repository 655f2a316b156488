"""One real event counts once, the later of two stands, and what was taken back stays so."""

import threading
import time
from contextlib import closing

import pytest

import alsoliked
from alsoliked.live.events import pruning
from tests.live.support import driver, sql

VIEW = {"user": "ada", "item": "Doom", "type": "view"}
REMOVALS = {
    "undo": lambda store: store.undo("e1"),
    "remove": lambda store: store.remove("ada", "Doom"),
    "delete": lambda store: store.delete_item("Doom"),
    "prune": lambda store: store.prune(before="2025-01-01"),
    "forget": lambda store: store.forget("ada"),
}


def line(quantity, order="17", **more):
    row = {"order": order, "user": "ada", "item": "tea", "quantity": quantity}
    return row | {"date": "2024-01-05"} | more


def quantities(store):
    return [(event.basket, event.value) for event in store.events_of("ada")]


def test_neither_a_retry_nor_an_import_brings_back_what_was_taken_back(connect):
    for name, take_back in REMOVALS.items():
        store = connect(namespace=name)
        store.record(**VIEW, id="e1", time="2024-01-01")
        export = store.export()
        take_back(store)
        assert not store.record(**VIEW, id="e1"), name
        assert (
            store.import_events(export).added == store.import_events(export.drop("id")).added == 0
        )
        assert (store.status().events, store.users) == (0, []), name
        assert store.import_events([VIEW | {"time": int(time.time()) + 5}]).added == 1, name
        assert store.record(**VIEW, id="e2"), name


def test_undoing_one_of_two_identical_rows_leaves_the_other(store):
    store.record(**VIEW, id="e1", time=0)
    rows = [VIEW | {"time": "1970-01-01"}] * 2
    store.import_events(rows)
    store.undo("e1")
    assert (store.import_events(rows).added, store.status().events) == (0, 1)


def test_an_unlike_outlasts_the_sites_own_list_of_likes_but_she_may_like_again(store):
    store.like("ada", "Doom")
    store.unlike("ada", "Doom")
    like = VIEW | {"type": "like"}
    assert store.import_events([like, like | {"time": "2024-01-01"}]).added == 0
    assert store.like("ada", "Doom")
    assert (store.import_events([like]).added, store.status().events) == (0, 1)


def test_a_new_order_is_new_even_if_it_bears_only_todays_date(store):
    store.import_events([line(1)])
    store.remove("ada", "tea")
    assert store.import_events([line(1), line(3, order="18")]).added == 1
    assert quantities(store) == [("18", 3)]


def test_the_later_mark_stands_whichever_comes_first_and_one_made_now_always_does(store):
    store.record("ada", "Doom", "dislike", time="2024-02-01")
    store.record("ada", "Doom", "like", time="2024-01-01")
    assert (store.likes("ada"), store.dislikes("ada")) == ([], ["Doom"])
    store.mark("ada", "Doom", "dislike", time=time.time() + 60)
    assert store.like("ada", "Doom")
    assert (store.likes("ada"), store.dislikes("ada")) == (["Doom"], [])


@pytest.mark.parametrize("exported_id", [{}, {"event_id": "line 1"}], ids=["no id", "another id"])
@pytest.mark.parametrize("first", ["record", "import"])
def test_a_recorded_purchase_and_its_exported_line_are_one(store, first, exported_id):
    def record():
        return store.record("ada", "tea", "purchase", basket=17, id="checkout")

    assert first == "import" or record()
    store.import_events(export := [line(2, total=9.5, **exported_id)], revenue_column="total")
    assert not record()
    assert store.import_events(export, revenue_column="total").added == 0
    (event,) = store.events_of("ada")
    assert (event.value, event.time, event.id, event.revenue) == (2, 1704412800, "checkout", 9.5)
    assert store.undo("checkout")
    assert (store.import_events(export).added, quantities(store)) == (0, [])


@pytest.mark.parametrize(("recorded", "exported"), [(1001, "#1001"), ("#1001", "0001001")])
@pytest.mark.parametrize("first", ["record", "import"])
def test_an_orders_number_is_the_same_however_it_is_spelt(store, first, recorded, exported):
    store.record("ada", "tea", "purchase", basket=11001, time="2024-01-05")
    for way in (first, "import", "record", "import"):
        if way == "record":
            store.record("ada", "tea", "purchase", basket=recorded)
        else:
            store.import_events([line(2, exported)])
    assert sorted(quantities(store)) == [(exported, 2), ("11001", None)]
    store.import_events([line(2, exported, status="cancelled")])
    assert not store.record("ada", "tea", "purchase", basket=recorded)
    assert quantities(store) == [("11001", None)]


def test_a_basket_is_undone_by_its_own_spelling_and_counts_once_with_no_customer(store):
    store.add_basket(["tea"], user="ada", id=17)
    store.add_basket(["tea"], id=18)
    store.import_events([line(1, "#17"), line(1, "#18")])
    assert (store.undo(17), store.status().events, quantities(store)) == (True, 1, [("#18", 1)])


@pytest.mark.parametrize("exported_id", [{}, {"event_id": "credit 1"}], ids=["no id", "an id"])
def test_a_recorded_refund_and_its_credit_note_are_one(store, exported_id):
    def refund(day):
        return store.record("ada", "tea", "refund", value=1, basket=17, time=day, id=day)

    store.import_events([line(3)])
    refund("2024-01-09")
    rows = [line(3), line(-1, "C90", date="2024-01-10", **exported_id)]
    assert store.import_events(rows).added == store.import_events(rows).added == 0
    assert (refund("2024-01-09"), quantities(store)) == (False, [("C90", -1), ("17", 3)])
    refund("2024-01-11")
    assert store.import_events([*rows, line(-1, "C99", date="2024-03-01")]).added == 1
    assert quantities(store) == [("C99", -1), ("17", 1), ("C90", -1), ("17", 3)]


def refund(store, id, user="ada", **changes):
    told = {"value": 1, "basket": 17, "time": "2024-01-11", "id": id}
    return store.record(user, "tea", "refund", **told | changes)


@pytest.mark.parametrize("first", ["record", "import"])
def test_an_exported_return_stands_for_one_recorded_refund_in_either_order(connect, first):
    cases = [("#17", None, "r1"), ("C90", "credit", "r1"), ("17", "r1", "r1"), ("17", None, None)]
    for number, (order, exported_id, own_id) in enumerate(cases):
        store = connect(namespace=f"n{number}", auto_refresh=False)
        more = {"event_id": exported_id} if exported_id else {}
        rows = [line(3), line(-1, order, date="2024-01-11", **more)]
        assert first == "import" or refund(store, own_id)
        store.import_events(rows, refresh=False)
        assert first == "record" or not refund(store, own_id)
        assert store.import_events(rows, refresh=False).added == 0
        assert own_id is None or not refund(store, own_id)
        assert quantities(store) == [(order, -1), ("17", 3)]
        assert [refund(store, "r2", time="2024-01-12") for _ in range(2)] == [True, False]
        assert store.import_events(rows, refresh=False).added == 0
        assert quantities(store) == [("17", 1), (order, -1), ("17", 3)]
        store.import_events([*rows, line(-1, order, date="2024-01-12")], refresh=False)
        assert quantities(store) == [(order, -1), (order, -1), ("17", 3)]


def test_a_refund_of_another_amount_time_or_order_is_not_the_exported_one(store):
    store.import_events([line(9), line(1, "18"), line(-1, date="2024-01-10")])
    assert refund(store, "more", value=2)
    assert refund(store, "later", time="2024-02-01")
    assert refund(store, "other", basket=18)
    same = {"user": "ada", "item": "tea", "type": "purchase", "value": -1, "time": "2024-01-11"}
    assert (store.record_many([same, same]), store.status().events) == (1, 7)


def test_a_refund_that_is_recorded_after_its_order_was_refunded_takes_nothing_more(store):
    store.import_events([line(1, status="refunded"), line(1, "18", status="paid")])
    assert (refund(store, "r1"), quantities(store)) == (False, [("18", 1)])


@pytest.mark.parametrize(("recorded", "exported"), [("guest", "ada"), ("ada", "guest")])
def test_a_merge_makes_one_of_a_refund_and_its_exported_return(store, recorded, exported):
    store.import_events([line(-1, user=exported, date="2024-01-10")])
    assert refund(store, "r1", recorded) and refund(store, "r2", exported, value=2)
    store.merge("guest", "ada")
    assert (refund(store, "r1"), quantities(store)) == (False, [("17", 2), ("17", -1)])


def test_an_exported_return_counts_once_however_its_order_is_spelt(store):
    def export(order, returns):
        store.import_events([line(3, order), *[line(-1, order, date="2024-01-10")] * returns])
        return sorted(quantity for _, quantity in quantities(store))

    assert export("0017", 1) == export("17", 1) == export("0017", 1) == [-1, 3]
    assert export("#17", 2) == export("#17", 2) == [-1, -1, 3]


def test_a_refunded_order_takes_its_recorded_refund_along_and_no_other(store):
    store.import_events([line(2), line(1, "18", date="2024-02-01")])
    store.record("ada", "tea", "refund", value=1, basket="R1", time="2024-01-09")
    store.record("ada", "tea", "refund", value=1, basket="R2", time="2024-02-09")
    store.import_events([line(1, "18", date="2024-02-01", status="refunded")])
    assert quantities(store) == [("R1", 1), ("17", 2)]


@pytest.mark.parametrize("others", [[], [line(1, "5", user="bo")]], ids=["no column", "blank"])
def test_a_line_with_no_customer_is_that_of_the_guest_who_was_recorded_with_it(store, others):
    def export(**more):
        row = {name: value for name, value in line(2, "#17", **more).items() if name != "user"}
        store.import_events([*others, row])
        return store.export().filter(basket="#17")["user", "value"].rows(), store.status().events

    store.record("guest 41", "tea", "purchase", basket=17)
    store.record("cy", "tea", "purchase", basket=170)
    assert export() == export() == ([("guest 41", 2)], 2 + len(others))
    assert export(status="cancelled") == export(status="paid") == ([], 1 + len(others))


@pytest.mark.parametrize("column", [{}, {"user": None}], ids=["no column", "blank"])
def test_a_guest_who_is_recorded_after_the_export_gets_its_line(store, column):
    def nameless(quantity, order, **more):
        row = {"order": order, "item": "tea", "quantity": quantity, "date": "2024-01-05"}
        return row | {"status": "paid"} | column | more

    rows = [nameless(2, "#17"), nameless(-1, "#17", date="2024-01-10"), nameless(1, "#18")]
    rows += [nameless(1, "#19", status="cancelled")]
    rows += [line(1, "5", user="bo", status="paid")] * bool(column)
    store.import_events(rows)
    before, bought = store.status().events, {"user": "ada", "item": "tea", "type": "purchase"}
    for _ in range(2):
        assert not store.record(**bought, basket=17, time="2024-01-05 10:00", id="checkout")
        assert not store.record(**bought, basket=19)
        assert not refund(store, "r1")
        assert (quantities(store), store.status().events) == ([("#17", -1), ("#17", 2)], before)
        assert store.import_events(rows).added == 0
    # Another item, an earlier day's receipt, and a line that is someone's by now.
    others = [{"item": "jam", "basket": 18}, {"basket": 18, "time": "2024-01-01"}]
    others += [{"user": "cy", "basket": 17}]
    assert store.record_many(bought | other for other in others) == 3
    assert store.undo("checkout") and store.status().events == before + 2


def test_a_forgotten_guest_gets_an_exported_line_by_a_new_purchase_but_not_by_a_retry(store):
    store.record("ada", "tea", "purchase", basket=17, id="old")
    store.forget("ada")
    store.import_events([{"order": 17, "item": "tea", "quantity": 2}])
    store.record("ada", "tea", "purchase", basket=17, id="old")
    assert quantities(store) == []
    store.record("ada", "tea", "purchase", basket=17)
    assert (quantities(store), store.users, store.status().events) == ([("17", 2)], ["ada"], 1)


def test_a_cancelled_order_with_no_customer_takes_the_guests_purchase(store):
    store.record("guest 41", "tea", "purchase", basket=17)
    store.import_events([line(1, user=None, status="cancelled"), line(1, "18", status="paid")])
    assert (store.users, store.status().events) == (["ada"], 1)


def test_a_receipt_with_no_customer_is_not_another_days_or_another_rows(store):
    for rows in [[line(1), line(5, user=None)]] * 2:
        store.import_events(rows)
    store.import_events([line(1, "18")])
    store.import_events([line(1, "19"), line(7, "18", user=None, date="2024-01-06")])
    assert sorted(quantities(store)) == [("17", 1), ("18", 1), ("19", 1)]
    assert store.status().events == 5


def test_an_export_with_no_dates_keeps_a_lines_time_and_brings_back_no_pruned_one(store, target):
    store.record("ada", "tea", "purchase", basket=17, time=5)
    rows = [{"order": "#17", "user": user, "item": "tea", "quantity": 2} for user in ("ada", "bo")]
    store.import_events(rows[:1])
    assert [(event.value, event.time) for event in store.events_of("ada")] == [(2, 5)]
    assert store.prune(before=6) == 1
    assert (store.import_events(rows).added, store.users) == (1, ["bo"])
    store.forget("ada")
    assert sql(target, "SELECT * FROM alsoliked_tombstones WHERE person <> 0") == []


def test_two_lines_of_one_item_in_an_order_are_both_kept(store):
    store.add_basket(["tea", "tea"], user="ada", id=17)
    for number in (1, 2):
        store.record("ada", "tea", "purchase", basket=18, id=number)
    assert store.status().events == 4
    assert store.import_events([line(1), line(1), line(2, "18")]).added == 0
    assert quantities(store) == [("18", 2), ("17", 1), ("17", 1)]
    assert (store.undo(17), quantities(store)) == (True, [("18", 2)])


def test_an_item_that_is_met_twice_in_a_visit_is_two_events(store):
    for minute in (1, 2):
        assert store.record("ada", "tea", basket="visit", time=60 * minute)
    assert store.import_events(store.export()).added == 0


@pytest.mark.parametrize("together", [False, True])
def test_the_later_export_of_a_line_is_right(store, tmp_path, together):
    def export(name, *quantities):
        rows = "".join(f"{17 + n},ada,tea,{each}\n" for n, each in enumerate(quantities))
        (path := tmp_path / f"{name}.csv").write_text(f"order,user,item,quantity\n{rows}")
        return path

    monday, tuesday = export("monday", 2), export("tuesday", 1)
    for source in [[monday, tuesday], monday] if together else [monday, tuesday, monday]:
        store.import_events(source)
    assert quantities(store) == [("17", 1)]
    store.import_events(export("wednesday", 2, 5))
    assert sorted(quantities(store)) == [("17", 2), ("18", 5)]


def test_a_return_subtracts_from_its_line_and_does_not_replace_it(store):
    for rows in ([line(3)], [line(-1, date="2024-01-09")], [line(3), line(-1, date="2024-01-09")]):
        store.import_events(rows)
    assert quantities(store) == [("17", -1), ("17", 3)]


def test_a_refund_is_final_and_takes_the_revenue_but_a_failed_payment_may_go_through(store):
    store.record("ada", "tea", "purchase", basket=17, revenue=9.5, id="checkout")
    store.import_events([line(1, "18", status="pending")])
    void = [line(1, status="refunded"), line(1, "18", status="failed")]
    assert (store.import_events(void)[:2], quantities(store)) == ((0, 0), [])
    store.import_events([line(1, status="completed"), line(1, "18", status="completed")])
    store.import_events(void)
    assert not store.record("ada", "tea", "purchase", basket=17)
    assert (quantities(store), store.events().revenue) == ([("18", 1)], None)


def test_an_order_that_gains_a_customer_counts_once(store):
    store.add_basket(["tea"], id=17)
    store.import_events([{"order": 18, "item": "tea"}])
    store.import_events([line(1), line(1, "18")])
    assert (store.users, store.status().events) == (["ada"], 2)


@pytest.mark.parametrize("forgotten", [False, True])
def test_a_guest_id_that_is_merged_twice_gives_each_account_its_own(store, target, forgotten):
    rows = [{"user": "g", "item": "A", "type": "view"}]
    store.import_events(rows)
    store.merge("g", "ada")
    store.record("g", "B", "view")
    store.merge("g", "bo")
    store.forget(["ada"] * forgotten)
    assert store.import_events(rows) == (0, 1 - forgotten, forgotten, 0)
    assert store.export()["user", "item"].rows() == [("ada", "A"), ("bo", "B")][forgotten:]


def test_nothing_that_is_kept_says_what_a_forgotten_person_did(store, target):
    store.record("guest", "secret", "view", id="e1", basket="visit of ada")
    store.merge("guest", "ada")
    store.undo("e1")
    store.set_user("ada", fields={"country": "DE"})
    store.forget("ada")
    assert store.merge("guest", "ada") == 0
    for table in ("tombstones", "profiles", "departed WHERE heir IS NOT NULL"):
        assert sql(target, f"SELECT * FROM alsoliked_{table}") == []
    assert {name.strip() for (name,) in sql(target, "SELECT name FROM alsoliked_people")} == {""}


def test_a_line_that_is_recorded_during_its_import_counts_once(postgres_url, monkeypatch):
    from alsoliked.live.imports import loading

    with alsoliked.connect(postgres_url) as store:
        store.record("ada", "jam")
        insert = loading._insert

        def insert_and_record(*arguments):
            assert store.record("ada", "tea", "purchase", basket=17)
            return insert(*arguments)

        monkeypatch.setattr(loading, "_insert", insert_and_record)
        store.import_events([line(2)])
        assert quantities(store) == [(None, None), ("17", 2)]


def test_others_write_while_prune_is_at_work(store, target, monkeypatch):
    store.record_many({"user": n % 3, "item": n, "time": n} for n in range(250))
    monkeypatch.setattr(pruning, "FIRST_BATCH", 100)
    monkeypatch.setattr(pruning, "BATCH_SECONDS", 0)
    older_than, counts = pruning.orders.older_than, []

    def write_and_look(*arguments):
        with closing(driver(target)) as other:
            (writer := threading.Thread(target=store.record, args=["bo", "new"])).start()
            writer.join()
            counts.append(other.execute("SELECT count(*) FROM alsoliked_events").fetchone()[0])
        return older_than(*arguments)

    monkeypatch.setattr(pruning.orders, "older_than", write_and_look)
    assert store.prune(before=240) == 240
    assert (counts, store.status().events) == ([251, 152, 53, 14], 14)
