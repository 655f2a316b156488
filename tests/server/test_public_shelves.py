import pytest

import alsoliked
from alsoliked.server import create_app, sign_token
from tests.server.clients import client_of

SECRET = "s" * 32
CATALOG = [
    {"item": item, "title": item.lower(), "category": kind, "Sale Price": price, "cost": cost}
    for item, kind, price, cost in [
        ("A", "Tents", 10, 7.25),
        ("B", "Tents", 20, 3.25),
        ("C", "Maps", 30, 9.25),
        ("D", "Maps", 40, 1.25),
    ]
]
SHELF_KEYS = {"name", "id", "title", "fallbacks", "results"}
BOUGHT = {"ada": "A", "bo": "AB", "cy": "ABC", "di": "ABCD"}


@pytest.fixture
def store(tmp_path):
    with alsoliked.connect(tmp_path / "shop.db", "item-knn") as store:
        rows = [(user, item, "purchase") for user, items in BOUGHT.items() for item in items]
        store.import_events(rows, catalog=CATALOG)
        store.set_shelf("home", title="For you", n=2, fields="*", public_fields="sale_price")
        yield store


def ask(store, *names, user="ada", **fields):
    app = create_app(store, api_key="key", token_secret=SECRET)
    client = client_of(app, sign_token(user, secret=SECRET))
    return client.post("/v1/me/shelves", json={"names": names, **fields})


def listed(response):
    assert response.status_code == 200, response.text
    return ["".join(row["item"] for row in each["results"]) for each in response.json()["shelves"]]


def test_a_browser_sees_titles_and_each_shelfs_own_public_fields_and_no_more(store):
    store.set_shelf("bare", ask="popular", n=1, fields="cost", exclude="A")
    home, bare = ask(store, "home", "bare").json()["shelves"]
    assert home.keys() == SHELF_KEYS
    assert home["results"] == [
        {"item": "B", "title": "b", "fields": {"sale_price": 20}},
        {"item": "C", "title": "c", "fields": {"sale_price": 30}},
    ]
    assert bare["results"] == [{"item": "D", "title": "d", "fields": {}}]


def test_the_shelves_are_those_of_the_tokens_person_and_the_pages_items(store):
    assert listed(ask(store, "home", user="cy")) == ["D"]
    assert listed(ask(store, "home", items=["B"])) == ["CD"]
    assert listed(ask(store, "home", exclude=["C"])) == ["BD"]


@pytest.mark.parametrize(
    "field",
    [{"explain": True}, {"fields": ["cost"]}, {"where": "cost < 5"}, {"user_fields": {"a": 1}}],
)
def test_a_browser_cannot_ask_for_more(store, field):
    response = ask(store, "home", **field)
    assert (response.status_code, [response.json()["field"]]) == (400, list(field))


def test_an_unknown_shelf_does_not_name_the_others(store):
    response = ask(store, "hone")
    assert response.status_code == 404 and "home" not in response.text


@pytest.mark.parametrize(
    "rules",
    [
        {"where": "cost < :top"},
        {"where": "not (sale_price > 0 and (:top > `COST`))"},
        {"where": "sale_price - cost between 0 and :top"},
        {"where": "cost in (1, :top)"},
        {"where": "cost - :top"},
        {"boost": {"where": "cost < :top", "by": 9}},
    ],
)
def test_a_browsers_value_is_never_compared_with_a_private_field(store, rules):
    store.set_shelf("cheap", values={"top": 5}, fields="*", public_fields="sale_price", **rules)
    refused = ask(store, "cheap", values={"top": 8})
    assert refused.status_code == 403 and "cost" not in refused.text
    assert ask(store, "cheap").status_code == 200


@pytest.mark.parametrize("where", ["cost < item.cost", "sale_price < item.`Cost`"])
def test_nor_is_the_item_that_it_names(store, where):
    store.set_shelf("like", where=where, fields="*", public_fields="sale_price")
    assert ask(store, "like", items="C").status_code == 403


def test_an_experiment_opens_no_way_round_and_its_variant_is_not_told(store):
    store.experiment(
        "home", {"control": {}, "cheap": {"where": "cost < :top", "values": {"top": 5}}}
    )
    assert ask(store, "home", values={"top": 8}).status_code == 403
    assert ask(store, "home").json()["shelves"][0].keys() == SHELF_KEYS


def test_it_may_steer_by_public_fields_beside_the_owners_private_rules(store):
    where = "`Sale Price` < :top and cost > 2 and category = item.category"
    store.set_shelf("near", where=where, fields="*", public_fields="sale_price")
    assert listed(ask(store, "near", user="new", items="D", values={"top": 35})) == ["C"]
    assert listed(ask(store, "near", user="new", items="D", values={"top": 25})) == [""]
    assert listed(ask(store, "near", user="new", items="C", values={"top": 99})) == [""]
