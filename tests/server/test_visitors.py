import base64
import hashlib
import hmac
import json
import time

import jwt
import pytest

import alsoliked
from alsoliked.live.refresh import building
from alsoliked.server import create_app, sign_token, verify_token
from alsoliked.server.rates import Rates
from tests.server.clients import client_of, ids, ready, results

SECRET, KEY, SITE = "a-secret-of-sixty-four-characters" + "." * 31, "key", "https://shop.example"
VIEW = [{"item": "Dune"}]


@pytest.fixture
def store(tmp_path, examples):
    with alsoliked.connect(tmp_path / "shop.db", "item-knn") as store:
        store.import_events(examples / "shop.csv")
        yield store


def app_of(store, **options):
    return create_app(store, api_key=KEY, token_secret=SECRET, allow_origins=[SITE], **options)


def visitor(app, user="zed"):
    return client_of(app, sign_token(user, secret=SECRET), caller="192.0.2.1")


def signed(secret=SECRET, algorithm="HS256", seconds=60, **claims):
    expiry = {} if seconds is None else {"exp": int(time.time()) + seconds}
    return jwt.encode(claims | expiry, secret, algorithm)


def test_a_token_made_by_the_standard_alone_is_taken():
    def encoded(part):
        return base64.urlsafe_b64encode(part).rstrip(b"=")

    parts = [{"alg": "HS256", "typ": "JWT"}, {"sub": 17850, "exp": int(time.time()) + 60}]
    start = b".".join(encoded(json.dumps(part).encode()) for part in parts)
    token = start + b"." + encoded(hmac.digest(SECRET.encode(), start, hashlib.sha256))
    assert verify_token(token, secret=SECRET) == "17850"


def test_a_bad_token_records_nothing(store):
    app, before = app_of(store), store.status().events
    tokens = {
        "none": None,
        "the key": KEY,
        "another secret": signed("x" * 32, sub="zed"),
        "unsigned": signed(None, "none", sub="zed"),
        "another algorithm": signed(algorithm="HS512", sub="zed"),
        "no expiry": signed(seconds=None, sub="zed"),
        "expired": signed(seconds=-2, sub="zed"),
        "two days": signed(seconds=2 * 86_400, sub="zed"),
        "nobody": signed(),
        "a blank": signed(sub=" "),
        "a list": signed(sub=["zed"]),
        "a person with a guest's id": signed(sub=" guest:1"),
        "a guest with a person's id": signed(sub="ada", guest=True),
    }
    for name, token in tokens.items():
        assert client_of(app, token).post("/v1/me/events", json=VIEW).status_code == 401, name
    assert store.status().events == before


def test_a_visitor_records_views_clicks_and_marks_as_themselves_and_as_of_now(store):
    client = visitor(app_of(store))
    sent = [{"item": "Dune", "type": kind, "id": kind} for kind in ("view", "click", "like")]
    assert client.post("/v1/me/events", json=sent).json() == {"recorded": 3, "retries": 0}
    assert client.post("/v1/me/events", json=sent).json() == {"recorded": 0, "retries": 3}
    events = store.events_of("zed")
    assert {event.type for event in events} == {"view", "click", "like"}
    assert all(abs(event.time - time.time()) < 60 for event in events)


def test_a_visitor_chooses_nothing_else(store):
    client = visitor(app_of(store))
    for field, value in [
        *(("type", kind) for kind in ("purchase", "rating", "review", "", None)),
        *((field, 1) for field in ("user", "value", "time", "basket", "revenue", "position")),
    ]:
        response = client.post("/v1/me/events", json=[*VIEW, {"item": "Dune", field: value}])
        assert (response.status_code, response.json()["field"]) == (400, f"[1].{field}")
    assert client.get("/v1/me/marks?user=ada").status_code == 400
    assert store.events_of("zed") == []


def test_a_token_opens_no_other_route(store):
    client = visitor(app_of(store))
    paths = client.get("/openapi.json").json()["paths"]
    routes = [("get", "/metrics"), *((verb, path) for path in paths for verb in paths[path])]
    opened = {path for verb, path in routes if client.request(verb, path).status_code != 401}
    assert opened == {"/v1/guests", "/v1/me/events", "/v1/me/marks", "/v1/me/shelves"}


def test_a_visitors_event_ids_are_nobody_elses(store):
    app = app_of(store)
    for user in ("zed", "yan"):
        reply = visitor(app, user).post("/v1/me/events", json=[{"item": "Dune", "id": "order-9"}])
        assert reply.json()["recorded"] == 1
    assert store.record("ada", "Dune", "purchase", id="order-9")


def test_a_visitor_lists_and_undoes_their_own_marks(store):
    client = visitor(app_of(store))
    store.like("ada", "Dune")
    for item, mark in [("Dune", "like"), ("Ember", "hide")]:
        assert client.put("/v1/me/marks", json={"item": item, "mark": mark}).json()["changed"]
    assert ids(client.get("/v1/me/marks")) == ["Dune", "Ember"]
    assert client.delete("/v1/me/marks?item=Dune&mark=like").json() == {"changed": 1}
    assert results(client.get("/v1/me/marks")) == [{"item": "Ember", "mark": "hide"}]
    assert store.liked_by("Dune") == ["ada"]


def test_beside_a_catalogue_a_visitor_cannot_make_up_an_item(store):
    store.set_item("Flint", title="Flint")
    client = visitor(app_of(store))
    sent = [{"item": item} for item in ("Flint", "Dune", "buy pills")]
    reply = client.post("/v1/me/events", json=sent).json()
    assert reply == {"recorded": 2, "retries": 0, "skipped": ["buy pills"]}
    assert client.put("/v1/me/marks", json={"item": "buy pills", "mark": "like"}).status_code == 404
    assert "buy pills" not in store.items


@pytest.mark.parametrize("catalogue", [{}, {"Dune": {"title": "Dune"}}])
def test_a_visitors_events_do_not_each_fit_a_small_store(store, catalogue, monkeypatch):
    store.set_items(catalogue)
    client = ready(visitor(app_of(store)))
    monkeypatch.setattr(building, "build", lambda *_: pytest.fail("it was fitted"))
    for _ in range(2):
        assert client.post("/v1/me/events", json=VIEW).json()["recorded"] == 1


def test_a_guest_has_an_id_of_their_own_and_keeps_it(store):
    app = app_of(store, guest_rate=3)
    stranger = client_of(app)
    first, second = (stranger.post("/v1/guests").json() for _ in range(2))
    assert verify_token(first["token"], secret=SECRET) == first["user"] != second["user"]
    client_of(app, first["token"]).post("/v1/me/events", json=VIEW)
    assert [event.item for event in store.events_of(first["user"])] == ["Dune"]
    with pytest.raises(alsoliked.InputError, match="for guests"):
        sign_token(first["user"], secret=SECRET)

    of_ada = stranger.post("/v1/guests", json={"token": sign_token("ada", secret=SECRET)}).json()
    assert of_ada["user"].startswith("guest:"), "a person's token is never made to last longer"
    assert stranger.post("/v1/guests").status_code == 429
    renewed = stranger.post("/v1/guests", json={"token": first["token"]}).json()
    assert renewed["user"] == first["user"]
    assert client_of(app_of(store, guest_rate=0)).post("/v1/guests").status_code == 403


def test_a_persons_events_are_limited_however_many_tokens_they_have(store):
    app = app_of(store, visitor_rate=5)
    assert visitor(app).post("/v1/me/events", json=VIEW * 5).status_code == 200
    other_token = client_of(app, signed(sub="zed", jti="another"))
    refused = other_token.post("/v1/me/events", json=VIEW)
    assert refused.status_code == 429 and 1 <= int(refused.headers["retry-after"]) <= 12
    assert len(store.events_of("zed")) == 5
    assert visitor(app, "yan").post("/v1/me/events", json=VIEW * 6).status_code == 400
    assert visitor(app, "yan").post("/v1/me/events", json=VIEW).status_code == 200


def test_an_allowance_comes_back_with_time(monkeypatch):
    rates, now = Rates(SECRET), [1000.0]
    monkeypatch.setattr(time, "monotonic", lambda: now[0])
    assert [rates.charge("ada", 1, 2, 60) for _ in range(4)] == [0, 0, 30, 30]
    now[0] += 30
    assert [rates.charge("ada", 1, 2, 60) for _ in range(2)] == [0, 30]


@pytest.mark.parametrize(
    ("proxies", "first", "second", "is_one_address"),
    [
        ([], "192.0.2.1", "192.0.2.2", True),
        (["10.0.0.0/8"], "192.0.2.1", "192.0.2.2", False),
        (["10.0.0.0/8"], "192.0.2.1, 10.0.0.7", "192.0.2.2, 10.0.0.7", False),
        (["10.0.0.0/8"], "198.51.100.1, 192.0.2.1", "198.51.100.2, 192.0.2.1", True),
        (["10.0.0.0/8"], "192.0.2.1:4001", "192.0.2.1:4002", True),
        (["10.0.0.0/8"], "192.0.2.1:4001", "192.0.2.2:4001", False),
        (["10.0.0.0/8"], "2001:db8::1", "[2001:db8::2]:80", True),
        (["10.0.0.0/8"], "2001:db8::1", "2001:db8:0:1::1", False),
        (["10.0.0.0/8"], "unknown", "other", True),
    ],
)
def test_only_a_trusted_proxy_says_where_a_guest_is(store, proxies, first, second, is_one_address):
    client = client_of(app_of(store, guest_rate=1, trusted_proxies=proxies), caller="10.0.0.1")
    replies = [client.post("/v1/guests", headers={"x-forwarded-for": f}) for f in (first, second)]
    assert [reply.status_code for reply in replies] == [200, 429 if is_one_address else 200]


def test_only_the_named_sites_may_call_and_only_the_visitors_routes(store):
    def allowed(response):
        return response.status_code, response.headers.get("access-control-allow-origin")

    app = app_of(store)
    client, ours = visitor(app), {"origin": SITE}
    preflight = client_of(app).options("/v1/me/marks", headers=ours)
    assert allowed(preflight) == (200, SITE)
    assert preflight.headers["access-control-allow-methods"] == "PUT, DELETE, GET"
    assert allowed(client_of(app).get("/v1/me/marks", headers=ours)) == (401, SITE)
    assert allowed(client_of(app).options("/v1/events", headers=ours)) == (405, None)
    assert allowed(client_of(app, KEY).get("/v1/popular", headers=ours)) == (200, None)
    for origin in ("https://shop.example.other.example", "http://shop.example", "null"):
        for method, path in [("OPTIONS", "me/events"), ("POST", "me/events"), ("POST", "guests")]:
            response = client.request(method, f"/v1/{path}", headers={"origin": origin}, json=VIEW)
            assert allowed(response) == (403, None)
    assert store.events_of("zed") == []
    assert allowed(client.post("/v1/me/events", headers=ours, json=VIEW)) == (200, SITE)


def test_with_no_secret_no_visitor_is_let_in(store):
    response = client_of(create_app(store)).post("/v1/guests")
    assert response.status_code == 403 and "ALSOLIKED_TOKEN_SECRET" in response.json()["error"]


@pytest.mark.parametrize(
    ("options", "words"),
    [
        ({"token_secret": "short"}, "at least 32"),
        ({"api_key": SECRET}, "same as a key"),
        ({"api_key": None}, "needs a key too"),
        ({"token_secret": None, "allow_origins": SITE}, "ALSOLIKED_TOKEN_SECRET"),
        ({"allow_origins": ["*"]}, "not an origin"),
        ({"allow_origins": ["shop.example"]}, "not an origin"),
        ({"allow_origins": [f"{SITE}/books"]}, "not an origin"),
        ({"trusted_proxies": ["nginx"]}, "no address"),
    ],
)
def test_a_set_up_that_is_unsafe_or_mistyped_is_refused(shop, options, words):
    with pytest.raises(alsoliked.InputError, match=words):
        create_app(shop, **{"api_key": KEY, "token_secret": SECRET, **options})
