"""Counting, reports and experiments over HTTP, and in the page."""

import asyncio

import httpx
import pytest
from playwright.sync_api import expect

import alsoliked
from alsoliked.server import create_app, sign_token
from tests.server.browser import button, panel, toast
from tests.server.clients import client_of
from tests.server.running import serving

SECRET = "s" * 32


@pytest.fixture
def store(examples, tmp_path):
    with alsoliked.connect(tmp_path / "shop.db") as store:
        store.import_events(examples / "shop.csv")
        store.set_shelf("home", n=2, pin=["Dune"])
        yield store


def test_a_list_is_served_clicked_bought_and_reported(store):
    app = create_app(store, api_key="full", read_key="read", token_secret=SECRET)
    full, reader = client_of(app, "full"), client_of(app, "read")
    zoe, other = (client_of(app, sign_token(user, secret=SECRET)) for user in ("zoe", "other"))
    plan = {"shelf": "home", "variants": {"a": {}, "b": {"diversity": 0.1}}}
    assert full.post("/v1/experiment", json=plan).json() == {"changed": 1}
    full.post("/v1/shelf-preview", json={"settings": {}, "user": "ada"}).raise_for_status()
    (shown,) = zoe.post("/v1/me/shelves", json={"names": ["home"]}).json()["shelves"]
    served = reader.get("/v1/shelf?name=home&user=yan").json()
    assert "variant" not in shown and served["variant"] in plan["variants"]
    for client, item in ((zoe, "Dune"), (other, shown["results"][1]["item"])):
        clicks = [
            {"item": item, "type": "click", "recommendation": one} for one in (shown["id"], 7)
        ]
        assert client.post("/v1/me/events", json=clicks).json()["recorded"] == 2
    bought = {"item": "Dune", "type": "purchase", "revenue": 5}
    events = [bought | {"user": "zoe"}, bought | {"user": "yan", "recommendation": served["id"]}]
    full.post("/v1/events", json=events).raise_for_status()
    total = full.get("/v1/report?shelf=home").json()["total"]
    assert [total[name] for name in ("people", "lists", "clicks", "revenue")] == [2, 2, 2, 10]
    assert "alsoliked_fallback_share 0.5" in full.get("/metrics").text
    assert reader.get("/v1/report?shelf=home").status_code == 403
    stop = {"shelf": "home", "adopt": True}
    assert full.post("/v1/stop-experiment", json=stop).status_code == 400
    assert full.post("/v1/stop-experiment", json=stop | {"adopt": "b"}).json() == {"adopted": "b"}


def test_a_server_of_ones_own_has_written_every_count_when_it_says_it_has_stopped(store):
    stages, lists = iter(["startup", "shutdown"]), []

    async def receive():
        store.shelf("home", "ada")
        return {"type": f"lifespan.{next(stages)}"}

    async def send(message):
        with alsoliked.connect(store.address.location) as other:
            lists.append(other.report("home").total.lists)

    with store._server.counts._writing:
        asyncio.run(create_app(store)({"type": "lifespan"}, receive, send))
    assert lists == [0, 2]


def test_public_fields_need_not_be_listed_twice(store):
    store.set_item("Dune", fields={"price": 9, "cost": 4, "weight": 1})
    store.set_shelf("home", n=1, pin=["Dune"], fields="cost", public_fields="price")
    app = create_app(store, api_key="full", token_secret=SECRET)
    (own,) = client_of(app, "full").get("/v1/shelf?name=home").json()["results"]
    visitor = client_of(app, sign_token("zoe", secret=SECRET))
    (shelf,) = visitor.post("/v1/me/shelves", json={"names": ["home"]}).json()["shelves"]
    assert (own["fields"], shelf["results"][0]["fields"]) == ({"cost": 4, "price": 9}, {"price": 9})


def test_the_page_adopts_a_winner_and_stopping_the_service_loses_no_count(page, store):
    store.set_item("Dune", title="<b>Dune</b>")
    store.experiment("home", {"long": {}, "short": {"n": 1}})
    pages = {f"p{number}": store.shelf("home", f"p{number}") for number in range(300)}
    store.record_many(
        {"user": user, "item": "Dune", "type": "purchase", "revenue": 2, "recommendation": own.id}
        for user, own in pages.items()
        if own.variant == "short"
    )
    store.flush()
    with serving(store.address.location, "--workers", 2) as running:
        page.goto(f"{running.url}#report")
        expect(panel(page, "Experiment")).to_contain_text('"short" is better.')
        expect(panel(page, "Most clicked")).to_contain_text("<b>Dune</b>")
        expect(panel(page, "Lists shown by day")).to_contain_text("300 lists")
        page.on("dialog", lambda dialog: dialog.accept())
        button(page, "Make the winner the shelf").click()
        expect(toast(page)).to_contain_text("short is now the shelf.")
        for number in range(10):
            assert (
                len(httpx.get(f"{running.url}/v1/shelf?name=home&user=p{number}").json()["results"])
                == 1
            )
    total = store.report("home").total
    assert (total.people, total.lists) == (300, 310)
