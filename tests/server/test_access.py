import re

import pytest

import alsoliked
from alsoliked.server import create_app
from tests.server.clients import client_of, ids, results

FULL, READ = "the-full-key", "the-read-key"
POPULAR = "/v1/popular"


@pytest.fixture(scope="module")
def locked(shop):
    return create_app(shop, api_key=FULL, read_key=READ)


@pytest.mark.parametrize(
    "headers",
    [
        {"host": "127.0.0.1:8000", "origin": "http://127.0.0.1:8000"},
        {"host": "[::1]:8000"},
        {"host": "LOCALHOST", "sec-fetch-site": "same-origin"},
    ],
)
def test_with_no_key_this_machine_is_answered(shop_client, headers):
    assert shop_client.get(POPULAR, headers=headers).status_code == 200


@pytest.mark.parametrize("path", [POPULAR, "/", "/metrics"])
@pytest.mark.parametrize(
    "headers",
    [
        {"host": "other.example"},
        {"host": "localhost.other.example"},
        {"host": "127.0.0.1.other.example:8000"},
        {"origin": "https://other.example"},
        {"origin": "http://localhost:3000"},
        {"origin": "null"},
        {"x-forwarded-for": "192.0.2.1"},
    ],
)
def test_with_no_key_a_foreign_host_or_origin_is_refused(shop_client, path, headers):
    response = shop_client.get(path, headers=headers)
    assert response.status_code == 403 and "ALSOLIKED_API_KEY" in response.json()["error"]


def test_another_site_may_link_to_the_page_but_not_load_an_answer(shop_client):
    headers = {"sec-fetch-site": "cross-site"}
    assert shop_client.get("/", headers=headers).status_code == 200
    assert shop_client.get(POPULAR, headers=headers).status_code == 403


def test_a_mounted_app_with_no_key_refuses_other_machines_unless_told_not_to(shop):
    def status(app):
        return client_of(app, caller="192.0.2.1").get(POPULAR).status_code

    assert status(create_app(shop)) == 403
    assert status(create_app(shop, guarded=False)) == 200
    with pytest.raises(alsoliked.InputError, match="no key is checked"):
        create_app(shop, api_key=FULL, guarded=False)


@pytest.mark.parametrize("authorization", ["", "Bearer", "Bearer the-full", f"Basic {FULL}", FULL])
def test_a_missing_or_wrong_key_is_refused(locked, authorization):
    response = client_of(locked).get(POPULAR, headers={"authorization": authorization})
    assert (response.status_code, response.headers["www-authenticate"]) == (401, "Bearer")


def test_every_operation_needs_a_key_but_health_and_the_page_do_not(locked):
    client = client_of(locked)
    paths = client.get("/openapi.json").json()["paths"]
    guarded = [(verb, path) for path in paths for verb in paths[path]]
    assert {client.request(*each).status_code for each in [*guarded, ("GET", "/metrics")]} == {401}
    assert {client.get(path).status_code for path in ("/", "/health/live")} == {200}


def test_a_key_opens_it_to_other_machines(locked):
    client = client_of(locked, FULL, caller="192.0.2.1")
    assert ids(client.get("/v1/history?user=ada", headers={"host": "shop.example"}))


def test_keys_come_from_the_environment(shop, monkeypatch):
    monkeypatch.setenv("ALSOLIKED_API_KEY", f"{FULL}\n")
    app = create_app(shop)
    assert [client_of(app, key).get(POPULAR).status_code for key in (None, FULL)] == [401, 200]
    monkeypatch.setenv("ALSOLIKED_READ_KEY", FULL)
    with pytest.raises(alsoliked.InputError, match="its own key") as raised:
        create_app(shop)
    assert FULL not in str(raised.value)


@pytest.mark.parametrize(
    "query",
    [
        "recommend?user=ada&exclude=Dune&n=5",
        "recommend?item=Aster&only=Dune&explain=true",
        "similar-items?item=Aster&explain=true",
        "similar-users?user=ada",
        "popular?explain=true",
    ],
)
def test_the_read_key_gets_the_same_lists(locked, query):
    with_read, with_full = (client_of(locked, key).get(f"/v1/{query}") for key in (READ, FULL))
    assert results(with_read) == results(with_full) != []


@pytest.mark.parametrize(
    ("path", "fields"),
    [
        ("history", {}),
        ("recommend", {"explain": True}),
        ("recommend", {"include_seen": True}),
        ("recommend", {"only": ["Aster"]}),
        ("recommend", {"items": ["Aster"]}),
        ("recommend", {"n": 101}),
        ("recommend", {"offset": 91}),
        ("recommend", {"exclude": list(range(91))}),
        ("similar-users", {"explain": True}),
    ],
)
def test_the_read_key_cannot_learn_a_history(locked, path, fields):
    fields = {"user": "ada", **fields}
    assert client_of(locked, FULL).get(f"/v1/{path}", params=fields).status_code == 200
    assert client_of(locked, READ).get(f"/v1/{path}", params=fields).status_code == 403
    if path != "history":
        assert client_of(locked, READ).post(f"/v1/{path}", json=fields).status_code == 403


def test_the_read_key_cannot_list_people(locked):
    assert client_of(locked, READ).get("/v1/search/users").status_code == 403


def test_a_carts_reasons_name_nobody_to_the_read_key(examples):
    app = create_app(alsoliked.fit(examples / "shop.csv", "user-knn"), api_key=FULL, read_key=READ)
    query = "/v1/recommend?item=Aster&explain=true&n=1"
    (named,), (hidden,) = (results(client_of(app, key).get(query)) for key in (FULL, READ))
    assert len(named["because"]) > 1 and all(reason["user"] for reason in named["because"])
    assert hidden["because"] == [{"user": None, "score": pytest.approx(named["score"])}]


def test_the_access_log_is_off_by_default_and_holds_no_key_or_id(shop, caplog):
    caplog.set_level("INFO")
    for access_log in (False, True):
        client = client_of(create_app(shop, api_key=FULL, access_log=access_log), FULL)
        client.get("/v1/recommend?user=ada")
        client.post("/v1/recommend", json={"user": "ada", "ada": 1})
        client.get(f"/v1/users/ada/{FULL}")
        client.request("ADA", POPULAR)
    lines = [
        record.getMessage() for record in caplog.records if record.name.startswith("alsoliked")
    ]
    assert [re.sub(r" [\d.]+ ms$", "", line) for line in lines] == [
        "GET /v1/recommend 200",
        "POST /v1/recommend 400",
        "GET - 404",
        "- /v1/popular 405",
    ]
