import json
import sqlite3
from concurrent.futures import ThreadPoolExecutor
from contextlib import closing

import pytest
from pytest import approx

import alsoliked
from alsoliked.ranking.results import as_rows
from alsoliked.server import create_app, sign_token
from alsoliked.server.parsing import MAX_BODY_BYTES
from alsoliked.server.requests import MAX_BATCH
from alsoliked.server.store_routes import STORE_ROUTES
from tests.server.clients import client_of, ids, ready, results, wait_until
from tests.servers import PASSWORD

JACCARD = alsoliked.ItemKNN(measure="jaccard", shrink=0)
FOR_ADA = "/v1/recommend?user=ada&fallback=false"


@pytest.fixture
def store(tmp_path, examples):
    with alsoliked.connect(tmp_path / "shop.db", JACCARD) as store:
        store.import_events(examples / "shop.csv")
        yield store


@pytest.fixture
def client(store):
    return ready(client_of(create_app(store)))


def post(client, path, body):
    response = client.post(f"/v1/{path}", json=body)
    assert response.status_code == 200, response.text
    return response.json()


def test_an_event_counts_at_the_next_read_and_can_be_undone(client, store):
    event = {"user": "ada", "item": "Cinder", "type": "purchase", "value": 2, "id": "order/1"}
    sent = [event | {"time": "2026-01-01T00:00:00Z", "basket": 7}]
    assert post(client, "events", sent) == {"recorded": 1, "retries": 0}
    assert post(client, "events", sent) == {"recorded": 0, "retries": 1}
    assert ids(client.get(FOR_ADA)) == ["Dune"]
    assert results(client.get(FOR_ADA)) == as_rows(store.recommend("ada", fallback=False))
    newest = results(client.get("/v1/events?user=ada&n=1"))
    unset = {"position": None, "revenue": None}
    assert newest == [event | {"time": 1767225600, "basket": "7", **unset}]

    assert client.delete("/v1/events", params={"id": "order/1"}).json() == {"removed": 1}
    assert ids(client.get(FOR_ADA)) == ["Cinder", "Dune"]
    assert client.delete("/v1/events?user=ada&item=Aster").json() == {"removed": 1}
    assert ids(client.get("/v1/history?user=ada")) == ["Brine"]


@pytest.mark.parametrize("query", ["", "user=ada", "item=Aster", "id=1&user=ada&item=Aster"])
def test_an_undo_that_could_mean_too_much_is_refused(client, query):
    assert client.delete(f"/v1/events?{query}").status_code == 400


def test_one_bad_event_is_named_and_none_is_recorded(client, store):
    mistakes = [
        ({"item": None}, "item"),
        ({"user": "  "}, "user"),
        ({"user": "a\0b"}, "user"),
        ({"type": "purchse"}, "type"),
        ({"type": "rating", "value": 50}, "value"),
        ({"value": "two"}, "value"),
        ({"time": "yesterday"}, "time"),
        ({"time": 1767225600000}, "time"),
        ({"rating": 5}, "rating"),
    ]
    good = {"user": "zed", "item": "Dune"}
    for mistake, field in mistakes:
        response = client.post("/v1/events", json=[good, good | mistake])
        assert (response.status_code, response.json()["field"]) == (400, f"[1].{field}")
    assert "empty" in client.post("/v1/events").json()["error"]
    assert store.events_of("zed") == []


def test_too_much_is_refused_at_the_stated_limits(client, store):
    event = {"user": "zed", "item": "Dune"}
    response = client.post("/v1/events", json=[event] * (MAX_BATCH + 1))
    assert response.status_code == 400 and str(MAX_BATCH) in response.json()["error"]
    padded = json.dumps([event]).encode().ljust(MAX_BODY_BYTES + 1)
    for body in (padded, iter([padded[:9], padded[9:]])):
        assert client.post("/v1/events", content=body).status_code == 413
    assert store.events_of("zed") == []
    assert post(client, "events", [event] * MAX_BATCH)["recorded"] == MAX_BATCH


def test_marks(client):
    def marks():
        rows = results(client.get("/v1/history?user=ada"))
        return {row["item"]: row["marks"] for row in rows if row["marks"]}

    pair = {"user": "ada", "item": "Cinder"}
    for mark, more in {"dislike": {}, "like": {"replaced": ["dislike"]}}.items():
        assert client.put("/v1/marks", json=pair | {"mark": mark}).json() == {"changed": 1, **more}
        assert marks() == {"Cinder": [mark]}
    assert ids(client.get("/v1/marks?user=ada&mark=like")) == ["Cinder"]
    assert results(client.get("/v1/marks?user=ada")) == [{"item": "Cinder", "mark": "like"}]
    (top,) = results(client.get("/v1/top-rated"))
    assert (top["item"], top["score"]) == ("Cinder", approx(0.2065, abs=1e-4))
    assert client.delete("/v1/marks", params=pair | {"mark": "like"}).json() == {"changed": 1}
    assert marks() == {}


@pytest.mark.parametrize("model", [None, "als", "item-knn"])
def test_an_undone_dislike_is_back_at_once_though_the_table_was_built_with_it(
    tmp_path, book_files, model
):
    with alsoliked.connect(tmp_path / "books.db", model, auto_refresh=False) as store:
        store.import_events(book_files[0])
        before = store.recommend("reader-3")
        store.dislike("reader-3", before[0].id)
        store.refresh()
        store.undislike("reader-3", before[0].id)
        after = store.recommend("reader-3")
        assert store.status().stale and [row.id for row in after] == [row.id for row in before]
        assert after[0].score == approx(before[0].score, rel=0.001)


def test_so_is_an_item_that_had_only_its_entry_to_go_by(tmp_path, book_files):
    with alsoliked.connect(tmp_path / "books.db", "als", auto_refresh=False) as store:
        store.set_item("new", title="Dracula Returns", categories="Gothic")
        store.import_events(book_files[0], catalog=book_files[1])
        store.like("zed", store.find_item("Dracula"))
        store.dislike("zed", "new")
        store.refresh()
        store.undislike("zed", "new")
        assert [row.source for row in store.recommend("zed", only=["new"])] == ["als"]


def test_a_database_that_takes_no_writes_is_ready_only_for_reading(postgres, postgres_url):
    alsoliked.connect(postgres_url).close()
    name = postgres_url.rpartition("/")[2]
    postgres.execute(f"ALTER DATABASE {name} SET default_transaction_read_only = on")
    with alsoliked.connect(postgres_url, create=False) as store:
        ready(client_of(create_app(store, read_key="read")))
        writer = client_of(create_app(store, api_key="full"))
        wait_until(lambda: "warming" not in writer.get("/health/ready").text)
        assert writer.get("/health/ready").status_code == 503


def test_the_catalogue_changes_field_by_field(client):
    entry = {"item": "Cinder", "title": "Cinder II", "categories": ["Warm"]}
    assert post(client, "items", [entry]) == {"changed": 1}
    assert results(client.get(f"{FOR_ADA}&category=warm"))[0]["title"] == "Cinder II"
    post(client, "items", [{"item": "Cinder", "available": False}])
    assert ids(client.get(FOR_ADA)) == ["Dune"]
    found = client.get("/v1/items?item=Cinder").json()
    assert found == found | entry | {"available": False, "liked_by": 3}
    assert client.delete("/v1/items?item=Cinder").json() == {"removed": 3}
    assert client.get("/v1/items?item=Cinder").status_code == 404


def test_merging_and_forgetting(client):
    assert post(client, "merge", {"guest": "ed", "account": "ada"}) == {"moved": 1}
    assert ids(client.get("/v1/history?user=ada")) == ["Aster", "Brine", "Ember"]
    assert client.delete("/v1/users?user=cy").json() == {"removed": 3}
    assert ids(client.get(FOR_ADA)) == ["Cinder"]
    assert ids(client.get("/v1/search/users"), "user") == ["ada", "bo", "di"]


def test_before_a_refresh_nothing_removed_is_shown_and_status_says_stale(store, tmp_path):
    with alsoliked.connect(tmp_path / "shop.db", auto_refresh=False) as by_hand:
        client = ready(client_of(create_app(by_hand)))
        client.delete("/v1/users?user=cy")
        client.delete("/v1/items?item=Ember")
        post(client, "items", [{"item": "Flint", "title": "New"}])
        assert "cy" not in ids(client.get("/v1/search/users"), "user")
        assert "Ember" not in ids(client.get("/v1/search/items"))
        assert client.get("/v1/items?item=Flint").json()["title"] == "New"
        assert client.get("/v1/status").json()["stale"]
        assert "alsoliked_table_stale 1.0" in client.get("/metrics").text
        assert client.post("/v1/refresh").status_code == 200
        status = client.get("/v1/status").json()
        assert (status["stale"], status["events"], status["table_age"] < 60) == (False, 7, True)


def test_a_stores_timeline_counts_every_event(client):
    days = ["2026-01-01", "2026-01-01", "2026-01-11"]
    post(client, "events", [{"user": "ada", "item": "Dune", "time": day} for day in days])
    timeline = client.get("/v1/overview").json()["timeline"]
    assert [bar["events"] for bar in timeline] == [2, *[0] * 9, 1]


def test_an_empty_store_answers(tmp_path):
    with alsoliked.connect(tmp_path / "new.db") as store:
        client = ready(client_of(create_app(store)))
        for path in ("recommend?user=ada", "similar-items?item=x", "popular", "search/users"):
            assert results(client.get(f"/v1/{path}")) == []
        assert client.get("/v1/overview").json()["popularity"] == []


def test_neither_the_read_key_nor_a_read_only_source_takes_a_write(store, shop_client):
    reader = client_of(create_app(store, api_key="full", read_key="read"), "read")
    for each in STORE_ROUTES:
        assert shop_client.request(each.method, each.path).status_code == 405
        expected = 200 if each.path == "/v1/top-rated" else 403
        assert reader.request(each.method, each.path).status_code == expected


def test_the_write_key_records_events_and_does_nothing_else(store):
    writer = client_of(create_app(store, api_key="full", write_key="write"), "write")
    assert post(writer, "events", [{"user": "zed", "item": "Dune"}])["recorded"] == 1
    paths = writer.get("/openapi.json").json()["paths"]
    routes = [("get", "/metrics"), *((verb, path) for path in paths for verb in paths[path])]
    open_to_it = [each for each in routes if writer.request(*each).status_code != 403]
    assert open_to_it == [("post", "/v1/events")]


def test_each_routes_example_works(tmp_path):
    secret = "s" * 32
    with alsoliked.connect(tmp_path / "games.db") as store:
        app = create_app(store, api_key="full", token_secret=secret)
        paths = client_of(app).get("/openapi.json").json()["paths"]
        routes = [(path, verb) for path in paths for verb in paths[path]]
        for path, verb in routes:
            store.rate("ada", "Doom", 5)
            store.set_shelf("home")
            entry = paths[path][verb]
            if body := entry.get("requestBody"):
                example = {"json": body["content"]["application/json"]["example"]}
            else:
                given = [each for each in entry["parameters"] if "example" in each]
                example = {"params": {each["name"]: each["example"] for each in given}}
            key = sign_token("ada", secret=secret) if entry["x-access"] == "visitor" else "full"
            response = client_of(app, key).request(verb, path, **example)
            assert response.status_code == 200, (verb, path, response.text)


def test_a_slow_write_and_a_slow_rebuild_hold_up_no_read(client, tmp_path):
    post(client, "events", [{"user": "zed", "item": "Ember"}])
    with ThreadPoolExecutor(9) as pool, closing(sqlite3.connect(tmp_path / "shop.db")) as other:
        other.execute("BEGIN IMMEDIATE")
        slow = [pool.submit(post, client, "events", [{"user": n, "item": "X"}]) for n in range(8)]
        slow.append(pool.submit(post, client, "refresh", {}))
        for _ in range(20):
            assert ids(client.get(FOR_ADA)) == ["Cinder", "Dune"]
            assert ids(client.get("/v1/similar-users?user=ada&n=1"), "user") == ["bo"]
        assert not any(each.done() for each in slow)
        other.rollback()
        assert [each.result(60).get("recorded") for each in slow] == [*[1] * 8, None]


def test_an_outage_gives_503_and_the_service_recovers(postgres, postgres_url, examples, caplog):
    with alsoliked.connect(postgres_url, JACCARD) as store:
        store.import_events(examples / "shop.csv")
        client = ready(client_of(create_app(store)))
        event = [{"user": "ada", "item": "Cinder"}]
        postgres.stop(crash=True)
        try:
            refused = [client.get(FOR_ADA), client.post("/v1/events", json=event)]
            refused.append(client.get("/health/ready"))
            assert {(r.status_code, r.headers["retry-after"]) for r in refused} == {(503, "1")}
            assert client.get("/health/live").status_code == 200
            assert "alsoliked_ready 0.0" in client.get("/metrics").text
        finally:
            postgres.start()
        post(client, "events", event)
        assert ids(ready(client).get(FOR_ADA)) == ["Dune"]
    assert caplog.text.count("Cannot use") == 1 and PASSWORD not in caplog.text


def test_a_delete_whose_body_would_be_passed_over_is_refused(client, store):
    store.record("zed", "Aster", "purchase")
    response = client.request("DELETE", "/v1/events?user=zed&item=Aster", json={"type": "view"})
    assert (response.status_code, len(store.events_of("zed"))) == (400, 1)
