"""Counts are those that the data sets' own notes give."""

import pytest

from alsoliked.files.catalog.people import read_people
from alsoliked.files.catalog.reading import read_catalog
from alsoliked.files.reading import read_events
from tests.files.listing import read


@pytest.mark.parametrize(
    ("file", "counts", "types"),
    [
        ("ml-100k/u.data", (100_000, 943, 1_682), ("rating",)),
        ("ml-latest-small/ratings.csv", (100_836, 610, 9_724), ("rating",)),
        ("ml-1m/ratings.parquet", (1_000_209, 6_040, 3_706), ("rating",)),
        ("movietweetings/ratings.dat", (100_000, 16_554, 10_506), ("rating",)),
        # Two of the 5,155 titles differ from another only by a space at the end.
        ("steam/steam-200k.csv", (200_000, 12_393, 5_153), ("play", "purchase")),
        ("lastfm/user_artists.dat", (92_834, 1_892, 17_632), ("",)),
        ("splits/gowalla.train.parquet", (810_128, 29_858, 40_981), ("",)),
    ],
)
def test_events(real_data, file, counts, types):
    events = read(real_data / file).events
    assert ((len(events), len(events.users), len(events.items)), events.types) == (counts, types)


def test_order_lines(real_data):
    reading = read(real_data / "online-retail/all.csv.gz")
    events, report = reading.events, reading.report
    assert (report.rows, report.skipped, report.without_user) == (541_909, 0, 135_080)
    assert (len(events.users), len(events.items), (events.value < 0).sum()) == (
        4_372,
        4_070,
        10_624,
    )
    assert events.users.texts[events.user[0]] == "17850"
    days = read(real_data / "online-retail/by-day/*.csv").events
    assert days.time.tolist() == events.time[: len(days)].tolist()


def test_baskets(real_data):
    events = read(real_data / "groceries/groceries.csv", baskets=True).events
    assert (len(events.baskets), len(events.items)) == (9_835, 169)


@pytest.mark.parametrize(
    ("file", "count", "item", "title", "category"),
    [
        ("ml-100k/u.item", 1_682, 543, "Misérables, Les (1995)", "Musical"),
        ("ml-1m/movies.dat", 3_883, 73, "Misérables, Les (1995)", "Musical"),
        ("ml-latest-small/movies.csv", 9_742, 73, "Misérables, Les (1995)", "War"),
        ("movietweetings/movies.dat", 10_506, "0004936", "The Bank (1915)", "Short"),
    ],
)
def test_film_catalogues(real_data, file, count, item, title, category):
    catalog = read_catalog(real_data / file)
    entry = catalog.entries[catalog.items.find(item)]
    assert (len(catalog.items), entry.title) == (count, title)
    assert category in entry.categories


def test_names_and_tags_from_two_files(real_data):
    catalog = read_catalog([real_data / "lastfm/artists.dat", real_data / "lastfm/tags.parquet"])
    assert len(catalog.items) == 17_632
    assert "visual kei" in catalog.entries[catalog.titles["malice mizer"][0]].tags


def test_households_with_their_baskets_products_and_demographics(real_data):
    folder = real_data / "complete-journey"
    events = read_events(folder / "transactions.parquet", revenue=True).events
    assert (len(events), len(events.users), len(events.items)) == (742_567, 1_238, 53_358)
    assert (events.types, events.revenue[:2].tolist()) == (("purchase",), [0.5, 0.99])
    ice = read_catalog(folder / "products.parquet")
    assert ice.entries[ice.items.find(25671)].fields["department"] == "GROCERY"
    people = read_people(folder / "demographics.parquet")
    assert people.fields[people.users.find(1012)]["household_size"] == "5+"
