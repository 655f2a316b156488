import datetime
import time

import pytest

import alsoliked
from alsoliked.errors import InputError, UnknownIdError
from alsoliked.live.outcomes import retention


def figures(store, shelf="home"):
    total = store.report(shelf).total
    return total.people, total.lists, total.clicks, total.purchases, total.revenue


def clicked(store, user, item="i0", shelf="home"):
    page = store.shelf(shelf, user)
    store.record(user, item, "click", recommendation=page.id)
    return page


def export(tmp_path, *rows, header="order_id,customer_id,sku,quantity,price,date"):
    path = tmp_path / "orders.csv"
    path.write_text("\n".join([header, *rows, ""]))
    return path


def stamp(seconds=0):
    return datetime.datetime.fromtimestamp(time.time() + seconds, datetime.UTC).isoformat()


def test_a_report_counts_by_day_and_each_person_once_in_all(wait, site):
    site.set_item("i1", title="Tent")
    clicked(site, "ada", "i1")
    site.shelf("home", "ada")
    site.shelf("home", "bo", 1)
    wait(2)
    page = clicked(site, "ada", "i1")
    site.record("ada", "i2", "purchase", revenue=12.5, recommendation=page.id)
    site.shelf("home")
    report = site.report("home")
    assert [(day.people, day.lists, day.click_rate, day.revenue) for day in report.days] == [
        (2, 3, 1 / 3, 0),
        (0, 0, 0, 0),
        (1, 2, 1 / 2, 12.5),
    ]
    assert figures(site) == (2, 5, 3, 1, 12.5)
    assert [(one.item, one.count) for one in report.most_shown] == [("i0", 5), ("i1", 4), ("i2", 4)]
    assert [(one.title, one.count) for one in report.most_clicked] == [("Tent", 2), (None, 1)]
    assert site.report("home", days=1).total.people == 1
    assert "in all 2 5 40.0% 1 12.50 0.0%" in " ".join(str(report).split())


def test_fallback_is_what_the_shelfs_own_question_did_not_give(site):
    site.set_shelf("mine", n=4, pin=["i11"])
    site.set_shelf("near", ask="similar_items", n=2, fill=["popular"])
    site.shelves(["mine", "home"], "stranger")
    site.shelf("near", items=["i0"])
    site.shelf("near", items=["unheard of"])
    shares = [site.report(name).total.fallback_share for name in ("mine", "home", "near")]
    assert shares == [0.75, 0, 0.5]


def test_drafts_and_checks_are_not_counted(site):
    assert site.shelf(site.shelf_settings()["home"], "ada").id is None
    assert site.report("home").days == []
    with pytest.raises(UnknownIdError, match="home"):
        site.report("hom")


def test_a_bad_id_keeps_the_event_and_earns_nothing(wait, site, tmp_path):
    with alsoliked.connect(tmp_path / "other.db") as other:
        other.record("x", "i0")
        other.set_shelf("home", ask="popular")
        foreign = other.shelf("home", "ada").id
    expired = site.shelf("home", "ada").id
    wait(7.01)
    good, his = (site.shelf("home", user).id for user in ("ada", "bo"))
    altered = good[:12] + ("A" if good[12] != "A" else "B") + good[13:]
    bad = [expired, his, foreign, altered, good[:-4], "", "x", "é\ud800", "A" * 10**5, 7, [good]]
    for one in bad:
        assert site.record("ada", "i0", "purchase", revenue=5, recommendation=one)
    site.record("ada", "i9", "purchase", revenue=5, recommendation=good)
    site.record("ada", "i1", "dislike", recommendation=good)
    assert len(site.events_of("ada")) == len(bad) + 2
    assert figures(site) == (2, 3, 0, 0, 0)


def test_a_replayed_id_counts_once(site):
    page, public = site.shelf("home", "ada"), site.shelf("home")
    for number in range(3):
        site.record("ada", "i0", "click", recommendation=page.id)
        site.record("ada", "i1", "purchase", revenue=5, recommendation=page.id)
        site.record(f"guest{number}", "i0", "click", recommendation=public.id)
    assert figures(site) == (1, 2, 3, 1, 5)


def test_a_purchase_goes_to_the_last_click_within_the_window(wait, site):
    site.set_shelf("side", ask="popular", include_seen=True)
    site.configure_reports(credit_days=2)
    for user in ("ada", "bo", "cy", "di"):
        first = clicked(site, user)
    clicked(site, "ada", shelf="side")
    clicked(site, "di", shelf="side")
    site.record("di", "i0", "purchase", revenue=1000, recommendation=first.id)
    site.record("bo", "i0", "purchase", revenue=0.5, time=time.time() - 60)
    wait(1.9)
    site.record("ada", "i0", "purchase", revenue=1)
    site.record("bo", "i0", "order completed", revenue=10)
    site.record("bo", "i1", "purchase", revenue=7)
    wait(0.2)
    site.record("cy", "i0", "purchase", revenue=100)
    assert (figures(site)[3:], figures(site, "side")[3:]) == ((2, 1010), (1, 1))
    with pytest.raises(InputError, match="twice"):
        site.configure_reports(credit_days=60)


def test_an_export_is_credited_once_and_its_refunds_are_taken_back(site, tmp_path):
    page = site.shelf("home", "ada")
    site.record("ada", "i0", "purchase", basket="1", revenue=9, recommendation=page.id)
    clicked(site, "bo")
    rows = f"1,ada,i0,1,10,{stamp(-30)}", f"2,bo,i0,3,20,{stamp(30)}"
    for _ in range(2):
        site.import_events(export(tmp_path, *rows))
    assert figures(site)[3:] == (2, 70)
    site.import_events(export(tmp_path, f"3,bo,i0,-1,20,{stamp(60)}"))
    assert figures(site)[3:] == (2, 50)
    header = "order_id,customer_id,sku,quantity,price,date,status"
    site.import_events(export(tmp_path, f"{rows[0]},refunded", header=header))
    assert figures(site)[3:] == (1, 40)


@pytest.mark.parametrize(
    ("refund", "left"),
    [
        ({"type": "refund"}, (0, 0)),
        ({"type": "refund", "revenue": 15}, (1, 25)),
        ({"type": "refund", "revenue": -99}, (0, 0)),
        ({"type": "purchase", "value": -1}, (1, 30)),
    ],
)
def test_a_recorded_refund_takes_back_its_part(site, refund, left):
    clicked(site, "ada")
    site.record("ada", "i0", "purchase", value=4, revenue=40)
    site.record("ada", "i0", **refund)
    assert figures(site)[3:] == left


@pytest.mark.parametrize(
    ("refunds", "left"),
    [
        ([{"value": 3}], (1, 100)),
        ([{"revenue": 25}], (2, 105)),
        ([{"revenue": 80}], (1, 50)),
        ([{"revenue": 80, "basket": "2"}], (1, 100)),
        ([{"basket": "2"}], (1, 100)),
        ([{"basket": "1"}], (2, 30)),
        ([{}, {}], (1, 100)),
    ],
)
def test_a_refund_reaches_past_one_line_but_not_past_its_order(site, refunds, left):
    clicked(site, "ada")
    line = {"user": "ada", "item": "i0", "type": "purchase"}
    site.record_many(
        line | {"basket": basket, "value": value, "revenue": revenue}
        for basket, value, revenue in (("1", 1, 100), ("2", 1, 10), ("2", 2, 20))
    )
    site.record_many(line | {"type": "refund"} | refund for refund in refunds)
    assert figures(site)[3:] == pytest.approx(left)


@pytest.mark.parametrize("has_purchase", [True, False])
def test_a_refund_that_is_recorded_and_exported_counts_once(site, tmp_path, has_purchase):
    clicked(site, "ada")
    site.record("ada", "i0", "purchase", value=4, revenue=40, basket="1")
    site.record("ada", "i0", "refund", revenue=10, basket="1")
    rows = [f"1,ada,i0,4,10,{stamp()}"] * has_purchase
    site.import_events(export(tmp_path, *rows, f"1,ada,i0,-1,10,{stamp(5)}"))
    assert figures(site)[3:] == (1, 30)
    site.record("ada", "i0", "refund", revenue=10, basket="1")
    assert figures(site)[3:] == (1, 20)


def test_a_refund_that_is_recorded_after_its_export_counts_once(site, tmp_path):
    clicked(site, "ada")
    site.import_events(export(tmp_path, f"1,ada,i0,4,10,{stamp(5)}", f"1,ada,i0,-1,10,{stamp(9)}"))
    for refund, revenue, left in (("a", 5, 25), ("b", 10, 25), ("b", 10, 25), ("c", 10, 15)):
        site.record("ada", "i0", "refund", revenue=revenue, basket="1", id=refund)
        assert figures(site)[3:] == pytest.approx((1, left))


def test_an_export_with_dates_alone_keeps_the_days_purchases(wait, site, tmp_path):
    site.experiment("home", {"a": {}, "b": {}})
    for user in ("ada", "bo", "cy"):
        clicked(site, user)
    site.record("ada", "i0", "purchase", revenue=10, basket="1")
    today, yesterday = stamp()[:10], stamp(-86_400)[:10]
    rows = f"1,ada,i0,1,10,{today}", f"2,bo,i0,2,20,{today}", f"3,cy,i0,1,99,{yesterday}"
    site.import_events(export(tmp_path, *rows))
    assert figures(site)[3:] == (2, 50)
    assert sum(one.converted for one in site.report("home", days=1).experiment.variants) == 2
    site.import_events(export(tmp_path, f"C4,ada,i0,-1,10,{today}"))
    assert figures(site)[3:] == (1, 40)


@pytest.mark.parametrize("turns", ["record import import", "import record import"])
def test_an_export_with_no_prices_keeps_the_recorded_revenue(site, tmp_path, turns):
    clicked(site, "ada")
    path = export(tmp_path, f"1,ada,i0,3,{stamp(5)}", header="order_id,customer_id,sku,qty,date")
    for turn in turns.split():
        if turn == "import":
            site.import_events(path)
        else:
            site.record("ada", "i0", "purchase", value=3, revenue=40, basket="1")
    assert figures(site)[3:] == (1, 40)


def test_forgetting_erases_what_is_stored_and_what_another_process_still_holds(wait, site, connect):
    worker = connect(auto_refresh=False)
    site.experiment("home", {"a": {}, "b": {}})
    for user in ("ada", "bo"):
        clicked(site, user)
        site.record(user, "i0", "purchase", revenue=5)
    site.flush()
    wait(1)
    with worker._server.counts._writing:
        worker.shelf("home", "ada")
        site.forget("ada")
    worker.flush()
    assert figures(site) == (1, 1, 1, 1, 5)
    assert sum(one.people for one in site.report("home").experiment.variants) == 1
    worker.shelf("home", "ada")
    worker.flush()
    assert figures(site) == (2, 2, 1, 1, 5)


def test_a_guest_and_their_account_are_one_person(wait, site, connect):
    worker = connect(auto_refresh=False)
    site.shelf("home", "guest")
    wait(1)
    site.shelf("home", "ada")
    site.flush()
    with worker._server.counts._writing:
        page = worker.shelf("home", "guest")
        site.merge("guest", "ada")
    worker.flush()
    site.record("ada", "i0", "purchase", revenue=5, recommendation=page.id)
    assert figures(site) == (1, 3, 1, 1, 5)
    assert [day.people for day in site.report("home").days] == [1, 1]
    site.forget("ada")
    assert figures(site) == (0, 0, 0, 0, 0)


def test_old_detail_goes_and_the_days_totals_stay(wait, site, monkeypatch):
    site.experiment("home", {"a": {}, "b": {}})
    clicked(site, "ada")
    site.record("ada", "i0", "purchase", revenue=5)
    site.stop_experiment("home")
    before = site.report("home")
    monkeypatch.setattr(retention, "_SLICE", 2**62)
    for days, rows in ((90, 6), (1, 0)):
        wait(days)
        list(retention.prune(site._database))
        tables = "viewers", "exposures", "credits", "entrants"
        query = " UNION ALL ".join(f"SELECT 1 FROM {{{table}}}" for table in tables)
        assert len(site._database.use(lambda session, query=query: session.rows(query))) == rows
        assert site.report("home").days == before.days
    assert site.report("home").experiment is None


@pytest.mark.parametrize("how", ["refresh", "import", "settings"])
def test_old_detail_goes_although_no_shelf_is_served_any_more(wait, site, connect, tmp_path, how):
    clicked(site, "ada")
    site.close()
    wait(30 if how == "settings" else 92)
    store = connect(auto_refresh=False)
    {
        "refresh": store.refresh,
        "import": lambda: store.import_events(export(tmp_path, f"1,bo,i0,1,10,{stamp()}")),
        "settings": lambda: store.configure_reports(keep_days=20),
    }[how]()
    report = store.report("home")
    assert (report.total.clicks, report.most_clicked, report.most_shown) == (1, [], [])


def test_a_copy_has_the_figures_and_honours_the_ids(site, tmp_path):
    site.experiment("home", {"a": {}, "b": {}})
    page = clicked(site, "ada")
    report = site.report("home")
    site.copy(tmp_path / "copy.db")
    with alsoliked.connect(tmp_path / "copy.db") as copy:
        assert copy.report("home") == report
        copy.record("ada", "i1", "click", recommendation=page.id)
        assert copy.report("home").total.clicks == 2
