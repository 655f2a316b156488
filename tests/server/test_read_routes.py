import asyncio
import subprocess
import sys
import threading

import httpx
import pytest
from pytest import approx
from starlette.applications import Starlette
from starlette.routing import Mount

import alsoliked
from alsoliked.ranking import parameters
from alsoliked.ranking.results import as_rows
from alsoliked.server import create_app, service
from tests.server.clients import client_of, ids, ready, results


def test_the_shop_gives_its_known_answers(shop_client):
    assert results(shop_client.get("/v1/recommend?user=ada")) == [
        {"item": "Cinder", "score": approx(1), "source": "item-knn"},
        {"item": "Dune", "score": approx(1 / 3), "source": "item-knn"},
        {"item": "Ember", "score": 1, "source": "popular"},
    ]
    assert results(shop_client.get("/v1/similar-users?user=ada")) == [
        {"user": "bo", "score": approx(2 / 3)},
        {"user": "di", "score": approx(1 / 3)},
        {"user": "cy", "score": approx(1 / 4)},
    ]
    assert ids(shop_client.get("/v1/similar-items?item=Aster")) == ["Brine", "Cinder", "Dune"]
    assert ids(shop_client.get("/v1/recommend?user=stranger&n=3")) == ["Aster", "Brine", "Cinder"]


@pytest.mark.parametrize("verb", ["GET", "POST"])
@pytest.mark.parametrize(
    ("method", "arguments"),
    [
        ("recommend", {"user": "reader-3"}),
        ("recommend", {"user": "reader-3", "n": 4, "offset": 3, "explain": True}),
        ("recommend", {"user": "reader-3", "category": ["gothic", "Mystery"], "fallback": False}),
        ("recommend", {"user": "reader-3", "include_seen": True, "items": ["book-1"]}),
        ("recommend", {"items": ["book-1", "book-20"], "exclude": ["book-0", "book-21"]}),
        ("recommend", {"items": "book-1", "only": ["book-5", "book-40"], "max_per_group": 1}),
        ("similar_items", {"items": ["book-1", "book-2"], "explain": True, "offset": 2}),
        ("similar_items", {"items": "book-1", "category": "Romance", "fallback": True}),
        ("similar_users", {"user": "reader-3", "explain": True, "exclude": ["reader-4"]}),
        ("popular", {"days": 30, "n": 5, "explain": True}),
    ],
)
def test_an_answer_is_the_librarys(books, book_client, verb, method, arguments):
    path = "/v1/" + method.replace("_", "-")
    response = book_client.request(verb, path, **{"params" if verb == "GET" else "json": arguments})
    kind = "user" if method == "similar_users" else "item"
    expected = as_rows(getattr(books, method)(**arguments), kind)
    assert expected and results(response) == expected


def test_a_prediction_is_the_librarys(examples):
    games = alsoliked.fit(examples / "games.csv")
    pair = {"user": "John", "item": "Duke Nukem"}
    reply = client_of(create_app(games)).get("/v1/predict", params=pair).json()
    assert reply == {**pair, "rating": games.predict(**pair)}


def test_an_empty_only_gives_nothing(shop_client):
    assert results(shop_client.post("/v1/recommend", json={"user": "ada", "only": []})) == []
    assert results(shop_client.get("/v1/recommend?user=ada&only=")) == []


def test_a_carts_unknown_items_are_reported_to_the_caller_and_not_the_log(shop_client, caplog):
    response = shop_client.get("/v1/recommend?item=Cinder&item=Zinc&fallback=false")
    assert ids(response) == ["Aster", "Brine", "Dune"]
    assert response.json()["skipped"] == ["Zinc"]
    assert not caplog.records


@pytest.mark.parametrize("name", ["a/b?c#d&e=f", "50% + 1", "007", "null", "Zoë 書", "../x", "a,b"])
def test_any_id_works(name):
    client = client_of(create_app(alsoliked.fit([(name, name), ("bo", name), ("bo", "Dune")])))
    assert results(client.get("/v1/recommend", params={"user": name}))[0]["source"] != "popular"
    assert ids(client.get("/v1/similar-items", params={"item": name})) == ["Dune"]
    assert ids(client.get("/v1/similar-users?user=bo"), "user") == [name]


def test_whole_number_ids_come_back_as_they_were_given():
    big = 9007199254740993
    client = client_of(create_app(alsoliked.fit([(1, 7), (2, 7), (2, big)])))
    assert ids(client.get("/v1/recommend?user=1")) == [big]
    assert ids(client.post("/v1/recommend", json={"items": [big]})) == [7]


@pytest.mark.parametrize(
    ("query", "field"),
    [
        ("recommend", "user"),
        ("recommend?user=", "user"),
        ("recommend?user=ada&user=bo", "user"),
        ("recommend?user=" + "x" * 5000, "user"),
        ("recommend?user=ada&n=0", "n"),
        ("recommend?user=ada&n=ten", "n"),
        (f"recommend?user=ada&n={parameters.MAX_N + 1}", "n"),
        (f"recommend?user=ada&n={parameters.MAX_EXPLAINED + 1}&explain=true", "n"),
        ("recommend?user=ada&offset=-1", "offset"),
        ("recommend?user=ada&explain=perhaps", "explain"),
        ("recommend?user=ada&exlude=Dune", "exlude"),
        ("similar-items", "item"),
        ("similar-items?item=", "item"),
        ("similar-items?item=Dune&by=colour", "by"),
        ("popular?days=nan", "days"),
        ("predict?user=ada", "item"),
    ],
    ids=lambda value: value[:40],
)
def test_a_bad_query_is_refused_by_the_name_of_its_field(shop_client, query, field):
    response = shop_client.get(f"/v1/{query}")
    assert (response.status_code, response.json()["field"]) == (400, field)
    assert field in response.json()["error"]


@pytest.mark.parametrize(
    ("body", "field"),
    [
        ({"user": "ada", "n": "5"}, "n"),
        ({"user": True}, "user"),
        ({"items": ["Dune", None]}, "items[1]"),
        ({"items": ["Dune"] * (parameters.MAX_CART + 1)}, "items"),
        ({"user": "ada", "only": [1] * (parameters.MAX_FILTER + 1)}, "only"),
        ({"cart": ["Dune"]}, "cart"),
    ],
)
def test_a_bad_body_is_refused_by_the_name_of_its_field(shop_client, body, field):
    response = shop_client.post("/v1/recommend", json=body)
    assert (response.status_code, response.json()["field"]) == (400, field)


@pytest.mark.parametrize("body", [b"{", b"[]", b'{"user": "\xff"}', b'{"user": "\\ud800"}'])
def test_a_body_that_is_no_request_is_refused(shop_client, body):
    assert shop_client.post("/v1/recommend", content=body).status_code == 400


def test_a_posts_query_is_refused_and_not_passed_over(shop_client):
    response = shop_client.post("/v1/recommend?exclude=Cinder", json={"user": "ada"})
    assert (response.status_code, response.json()["field"]) == (400, "exclude")


@pytest.mark.parametrize(
    ("query", "status", "words"),
    [
        ("/v1/similar-items?item=Zinc", 404, 'Unknown item "Zinc"'),
        ("/v1/items?item=Zinc", 404, 'Unknown item "Zinc"'),
        ("/v1/popular?category=rock", 400, "category needs a catalogue"),
        ("/v1/predict?user=ada&item=Dune", 400, "no ratings"),
        ("/v1/recommend?user=%FF", 400, "UTF-8"),
        ("/v1/recomend", 404, "openapi.json"),
    ],
)
def test_what_cannot_be_answered_says_why(shop_client, query, status, words):
    response = shop_client.get(query)
    assert response.status_code == status and words in response.json()["error"]


def test_a_history_is_paged_strongest_first(books, book_client):
    met = books.history("reader-3")
    reply = book_client.get("/v1/history?user=reader-3&n=2&offset=1").json()
    assert reply["total"] == len(met) > 3
    assert reply["results"] == [
        {"item": r.id, "score": r.score, "title": r.title} for r in met[1:3]
    ]
    assert ids(book_client.get(f"/v1/history?user=reader-3&only={met[3].id}")) == [met[3].id]


def test_a_history_gives_the_ratings():
    rows = [{"user": "ada", "item": item, "rating": r} for item, r in [("Doom", 3.7), ("Myst", 1)]]
    met = results(client_of(create_app(alsoliked.fit(rows))).get("/v1/history?user=ada"))
    assert {row["item"]: row["rating"] for row in met} == {"Doom": 3.7, "Myst": 1}


def test_it_is_alive_at_once_and_ready_only_when_warm(shop, monkeypatch):
    may_finish = threading.Event()
    monkeypatch.setattr(service, "warm", lambda recommender: may_finish.wait(30))
    client = client_of(create_app(shop))
    assert client.get("/health/live").status_code == client.head("/health/live").status_code == 200
    assert client.get("/health/ready").status_code == 503
    assert "alsoliked_ready 0.0" in client.get("/metrics").text
    may_finish.set()
    assert "alsoliked_ready 1.0" in ready(client).get("/metrics").text


def test_no_kernel_is_loaded_after_it_says_it_is_ready(book_files):
    script = """
import sys, alsoliked, gc, numba
from alsoliked.server import create_app
from tests.server.clients import client_of, ready, results

def loaded():
    kernels = [k for k in gc.get_objects() if type(k) is numba.core.registry.CPUDispatcher]
    return {(k.__name__, signature) for k in kernels for signature in k.signatures}

client = ready(client_of(create_app(alsoliked.fit(sys.argv[1], catalog=sys.argv[2]))))
before = loaded()
for query in ("recommend?user=reader-9&explain=1", "recommend?item=book-3&category=Gothic&n=50",
              "similar-items?item=book-3", "similar-users?user=reader-9", "popular?days=9"):
    assert results(client.get("/v1/" + query))
assert before and loaded() == before, loaded() - before
"""
    subprocess.run([sys.executable, "-c", script, *book_files], check=True)


def test_it_can_be_mounted_in_another_app(shop):
    client = client_of(Starlette(routes=[Mount("/taste", create_app(shop))]), path="/taste")
    assert ids(client.get("/v1/recommend?user=ada&n=1")) == ["Cinder"]
    assert "<title>alsoliked" in client.get("/").text


def test_a_wrong_method_is_told_the_right_ones(shop_client):
    response = shop_client.put("/v1/recommend")
    assert (response.status_code, response.headers["allow"]) == (405, "GET, POST")


def test_a_slow_question_holds_up_neither_the_health_checks_nor_other_questions(examples):
    class Stuck(alsoliked.Recommender):
        def recommend(self, user=None, *arguments, **options):
            if user == "crawler":
                assert may_finish.wait(20), "the event loop was held up"
            return super().recommend(user, *arguments, **options)

    async def visit():
        transport = httpx.ASGITransport(app)
        async with httpx.AsyncClient(transport=transport, base_url="http://localhost") as client:
            slow = asyncio.create_task(client.get("/v1/recommend?user=crawler"))
            paths = ["/v1/recommend?user=ada", "/health/live", "/health/ready", "/metrics"]
            others = await asyncio.gather(*map(client.get, paths))
            assert not slow.done()
            may_finish.set()
            return [*others, await slow]

    may_finish = threading.Event()
    app = create_app(Stuck(alsoliked.fit(examples / "shop.csv").snapshot()))
    ready(client_of(app))
    assert [response.status_code for response in asyncio.run(visit())] == [200] * 5


def test_the_share_of_fallback_results_is_a_metric(shop):
    client = ready(client_of(create_app(shop)))
    assert "fallback_share" not in client.get("/metrics").text
    # One of ada's three is popular, and so is the stranger's one. A popular list is no fallback.
    for query in ("recommend?user=ada", "recommend?user=stranger&n=1", "popular"):
        assert results(client.get(f"/v1/{query}"))
    lines = client.get("/metrics").text.splitlines()
    figures = {"results_total 4.0", "fallback_results_total 2.0", "fallback_share 0.5"}
    assert {f"alsoliked_{figure}" for figure in figures} <= set(lines)
