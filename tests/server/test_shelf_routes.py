"""Fields, rules and shelves over HTTP, and in the page."""

import pytest
from playwright.sync_api import expect

import alsoliked
from alsoliked.server import create_app
from alsoliked.server.access import API_KEY, READ_KEY
from tests.helpers import ids as ids_of
from tests.ranking import outdoors
from tests.server.browser import button, names, panel, toast
from tests.server.clients import client_of, ids, ready, results
from tests.server.running import serving

MARKUP = '<img src=x onerror="document.title=1">'


@pytest.fixture(scope="module")
def path(tmp_path_factory):
    path = tmp_path_factory.mktemp("outdoors") / "shop.db"
    with alsoliked.connect(path) as store:
        store.import_events(outdoors.events(), catalog=outdoors.catalog(grouped=True))
        store.set_item("i60", fields={"brand": MARKUP})
        store.set_shelf("home", n=3, title="For you")
        store.set_shelf("similar", ask="similar_items", n=2)
    return path


@pytest.fixture(scope="module")
def store(path):
    with alsoliked.connect(path) as store:
        yield store


@pytest.fixture(scope="module")
def clients(store):
    with pytest.MonkeyPatch.context() as patch:
        patch.setenv(API_KEY, "full")
        patch.setenv(READ_KEY, "read")
        app = create_app(store)
    return ready(client_of(app, "full")), client_of(app, "read")


def test_a_persons_fields_are_set_and_read_with_the_full_key_alone(clients, store):
    (full, read), body = clients, {"user": "u2", "fields": {"country": "DE", "age": 40}}
    assert [full.post("/v1/users", json=body).json()["changed"] for _ in range(2)] == [1, 0]
    assert full.get("/v1/users?user=u2").json() == body
    full.post("/v1/users", json={"user": "u2", "fields": {"age": None}})
    assert store.user_fields("u2") == {"country": "DE"}
    assert full.get("/v1/users?user=nobody").json()["fields"] == {}
    assert full.post("/v1/users", json={"user": "u2", "fields": {"a": {}}}).status_code == 400
    assert read.get("/v1/users?user=u2").status_code == 403
    assert read.post("/v1/users", json=body).status_code == 403


def test_a_query_and_a_body_give_what_python_does(clients, store):
    where = "price < :top and brand in :brands"
    values = {"top": 40, "brands": ["Acme", "Peak"]}
    asked = {"user": "u1", "where": where, "diversity": 0.3, "max_per_group": "all"}
    expected = store.recommend(**asked, values=values, fields=["price", "added"])
    query = {
        **asked,
        "value": ["top=40", "brands=Acme", "brands=Peak"],
        "field": ["price", "added"],
    }
    body = {**asked, "values": values, "fields": ["price", "added"]}
    for reply in (
        clients[0].get("/v1/recommend", params=query),
        clients[0].post("/v1/recommend", json=body),
    ):
        assert ids(reply) == ids_of(expected)
        fields = expected[0].fields
        assert results(reply)[0]["fields"] == {**fields, "added": fields["added"].isoformat()}
    two = clients[0].get("/v1/popular?max_per_group=2&n=50")
    assert ids(two) == ids_of(store.popular(50, max_per_group=2))
    assert ids(clients[0].get("/v1/recommend?user_field=country=DE")) == ids_of(
        store.recommend("x")
    )
    assert clients[0].get("/v1/items?item=i60").json()["fields"]["brand"] == MARKUP
    assert ids(clients[0].get("/v1/rank?user=u1&item=new&item=i9")) == ["i9", "new"]
    assert ids(clients[0].get("/v1/audience?item=i9"), "user") == ids_of(store.audience("i9"))


@pytest.mark.parametrize(
    ("query", "status", "words"),
    [
        ("popular?where=price <", 400, "character 8"),
        ("popular?value=top", 400, "NAME=VALUE"),
        ("popular?diversity=2", 400, "diversity"),
        ("shelf?name=hom", 404, '"home"'),
        ("shelf?name=similar", 400, "needs items"),
    ],
)
def test_a_mistake_is_named(clients, query, status, words):
    reply = clients[0].get(f"/v1/{query}")
    assert reply.status_code == status and words in reply.json()["error"]


@pytest.mark.parametrize(
    ("query", "status"),
    [
        ("recommend?user=u1&where=id='i9'", 403),
        ("similar-items?item=i9&user=u1", 403),
        ("rank?user=u1&item=i9", 403),
        ("audience?item=i9", 403),
        ("shelf?name=similar&user=u1&item=i9", 403),
        ("shelf?name=home&user=u1&value=top=5", 403),
        ("shelves?name=home&user=u1&explain=true", 403),
        ("shelf-settings", 403),
        ("popular?where=price<9", 200),
        ("shelf?name=home&user=u1", 200),
        ("shelves?name=similar&name=home&item=i9&explain=true", 200),
    ],
)
def test_the_read_only_key_learns_nothing_of_a_person(clients, query, status):
    assert clients[1].get(f"/v1/{query}").status_code == status


@pytest.mark.parametrize(
    "settings", [{"ask": "history"}, {"fill": "buy_again"}, {"include_seen": True}, {"n": 101}]
)
def test_the_read_only_key_reads_no_shelf_that_shows_a_history(clients, store, settings):
    store.set_shelf("own", **settings)
    for query in ("shelf?name=own&user=u1", "shelves?name=home&name=own&user=u1"):
        assert [client.get(f"/v1/{query}").status_code for client in clients] == [200, 403]
    assert clients[1].get("/v1/shelf?name=own").status_code == 200
    store.delete_shelf("own")
    assert clients[1].get("/v1/shelf?name=own&user=u1").status_code == 404


def test_a_shelf_is_previewed_set_read_and_deleted(clients, store):
    client, settings = clients[0], {"n": 2, "pin": ["i60"], "where": "price < 30"}
    preview = client.post("/v1/shelf-preview", json={"settings": settings, "user": "u1"})
    assert (
        results(preview)[0]["because"][0]["pin"] == "i60" and "sale" not in store.shelf_settings()
    )
    assert client.put("/v1/shelf-settings", json={"name": "sale", "settings": settings}).is_success
    assert client.get("/v1/shelf-settings").json()["shelves"]["sale"]["pin"] == [{"item": "i60"}]
    sale, home = client.get("/v1/shelves?name=sale&name=home&user=u1").json()["shelves"]
    assert [row["item"] for row in sale["results"]] == ids(preview) and home["title"] == "For you"
    assert client.delete("/v1/shelf-settings?name=sale").json() == {"changed": 1}


def test_the_page_lists_previews_and_edits_shelves(page, path, store):
    with serving(path) as running:
        page.goto(f"{running.url}#shelves=home")
        expect(page.get_by_role("group", name="Shelves").get_by_role("link")).to_have_count(3)
        page.get_by_role("combobox", name="For a person", exact=True).fill("u12")
        page.get_by_role("option").filter(has_text="Person").first.click()
        expect(names(page, "Preview")).to_have_text([r.title for r in store.shelf("home", "u12")])
        page.get_by_label("Where", exact=True).fill("prise < 30")
        expect(panel(page, "Preview")).to_contain_text('Did you mean "price"?')
        page.get_by_label("Where", exact=True).fill("price < 30")
        page.get_by_label("Fields to give").fill("brand")
        button(page, "Add a pin").click()
        page.get_by_label("Item id").fill("i60")
        button(page, "Add a boost").click()
        page.get_by_label("Boost where").fill("price > 1")
        for words in ("Pinned", f"brand: {MARKUP}", "Boosted for price > 1"):
            expect(panel(page, "Preview")).to_contain_text(words)
        assert store.shelf_settings()["home"].where is None
        button(page, "Save").click()
        expect(toast(page)).to_contain_text("Saved home")
        assert store.shelf("home", "u12")[0].id == "i60"
        button(page, "Undo").click()
        expect(page.get_by_label("Where", exact=True)).to_have_value("")
        assert store.shelf_settings()["home"] == alsoliked.Shelf(n=3, title="For you")
