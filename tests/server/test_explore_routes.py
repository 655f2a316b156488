from datetime import UTC, datetime, timedelta

import pytest

import alsoliked
from alsoliked.server import create_app
from tests.server.clients import client_of, ids, results

TITLES = [
    *("Matrix Reloaded, The (2003)", "Matrix, The (1999)", "The Birds", "Napoleon", "Léon (1994)"),
    *("Avventura, L' (1960)", "Postman, The (Postino, Il) (1994)", "Smørrebrød", "Rose (2011)"),
    *("Rosé (2020)", "かぎ", "かき"),
]


@pytest.fixture(scope="module")
def films():
    catalog = [{"item": number, "title": title} for number, title in enumerate(TITLES)]
    return alsoliked.fit([("ada", 0), ("ada", 3), ("bo", 3)], "item-knn", catalog=catalog)


def test_a_search_puts_the_closest_first_and_then_the_most_liked():
    likers = {"Red": 1, "Bored": 4, "Redwood": 2, "Red Sky": 3, "Blue": 5}
    rows = [(f"fan{fan}", item) for item, count in likers.items() for fan in range(count)]
    client = client_of(create_app(alsoliked.fit(rows)))
    assert ids(client.get("/v1/search/items?q=rED")) == ["Red", "Red Sky", "Redwood", "Bored"]
    assert ids(client.get("/v1/search/items?n=2&offset=1")) == ["Bored", "Red Sky"]
    assert results(client.get("/v1/search/users?q=N1")) == [{"user": "fan1", "items": 4}]


def test_a_search_follows_a_stores_titles_and_deletes_between_tables(tmp_path):
    with alsoliked.connect(tmp_path / "shop.db", auto_refresh=False) as store:
        store.record_many({"user": "ada", "item": item} for item in ("ab", "b", "c", "Straße"))
        store.refresh()
        client = client_of(create_app(store))
        assert ids(client.get("/v1/search/items?q=b")) == ["b", "ab"]
        store.set_item("c", title="Bob")
        store.delete_item("b")
        assert ids(client.get("/v1/search/items?q=b")) == ["c", "ab"]
        assert ids(client.get("/v1/search/items")) == ["Straße", "ab", "c"]
        assert ids(client.get("/v1/search/items?q=STRASSE")) == ["Straße"]
        assert ids(client.get("/v1/search/items?q=cb")) == [], "an id does not run into its title"


def test_an_item_is_found_by_its_title(book_client):
    (found,) = results(book_client.get("/v1/search/items?q=dracu"))
    assert (found["title"], found["categories"]) == ("Dracula", ["Gothic"])
    assert book_client.get("/v1/items", params={"item": found["item"]}).json() == found


@pytest.mark.parametrize(
    ("typed", "title"),
    [
        ("The Matrix", "Matrix, The (1999)"),
        ("matrix, the", "Matrix, The (1999)"),
        ("Birds, The", "The Birds"),
        ("leon", "Léon (1994)"),
        ("LE\u0301ON", "Léon (1994)"),
        ("l'avventura", "Avventura, L' (1960)"),
        ("il postino", "Postman, The (Postino, Il) (1994)"),
        ("smorrebrod", "Smørrebrød"),
        ("Rose", "Rose (2011)"),
        ("Rosé", "Rosé (2020)"),
        ("かき", "かき"),
    ],
)
def test_a_title_is_found_whatever_its_accents_and_wherever_its_article(films, typed, title):
    assert TITLES[films.find_item(typed)] == title
    found = results(client_of(create_app(films)).get("/v1/search/items", params={"q": typed}))
    assert title in [row["title"] for row in found[: 2 if typed.startswith("Ros") else 1]]


def test_categories_are_listed_as_the_catalogue_spells_them(book_client, shop_client):
    assert results(book_client.get("/v1/categories"))[-2:] == ["Science fiction", "Society"]
    assert results(shop_client.get("/v1/categories")) == []


def test_the_popularity_curve(shop_client):
    overview = shop_client.get("/v1/overview").json()
    assert [point["liked_by"] for point in overview["popularity"]] == [3, 3, 3, 1, 1]
    assert overview["head_share"] == pytest.approx(3 / 11)
    assert overview["timeline"] == []


@pytest.mark.parametrize(
    ("days", "period", "first", "bars"),
    [
        (1, "hour", "2024-05-01", 25),
        (30, "day", "2024-05-01", 31),
        (700, "week", "2024-04-29", 101),
        (3000, "month", "2024-05-01", 99),
        (9000, "year", "2024-01-01", 25),
    ],
)
def test_the_timeline_counts_by_calendar_period(days, period, first, bars):
    wednesday = datetime(2024, 5, 1, tzinfo=UTC)
    times = [wednesday, wednesday, wednesday + timedelta(days)]
    rows = [{"user": "ada", "item": f"i{n}", "time": time} for n, time in enumerate(times)]
    overview = client_of(create_app(alsoliked.fit(rows))).get("/v1/overview").json()
    assert overview["period"] == period
    assert overview["timeline"][0]["start"] == f"{first}T00:00:00Z"
    assert [bar["events"] for bar in overview["timeline"]] == [2, *[0] * (bars - 2), 1]
