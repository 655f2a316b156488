"""A stranger gets the list of people like them, where there are enough of those."""

import pytest

import alsoliked
from tests.helpers import ids

# Everyone likes tea. The 12 in DE like beer too, and the 4 in FR wine.
COUNTRIES = {f"u{n}": "UK" if n < 40 else "DE" if n < 52 else "FR" for n in range(56)}
DRINKS = {"UK": "ale", "DE": "beer", "FR": "wine"}
EVENTS = [(user, item) for user, country in COUNTRIES.items() for item in ("tea", DRINKS[country])]
EVENTS += [("u40", "secret"), ("u0", "plain")]
PEOPLE = [{"user": u, "Country": c, "age": 20 + int(u[1:])} for u, c in COUNTRIES.items()]
PEOPLE.append({"user": "newcomer", "Country": "DE", "age": None})


@pytest.fixture(scope="module")
def shop():
    return alsoliked.fit(EVENTS, users=PEOPLE)


def test_a_stranger_gets_the_list_of_their_country(shop, tmp_path):
    listed = shop.recommend(user_fields={"country": "de"}, explain=True)
    assert ids(shop.recommend("nobody"))[:3] == ["tea", "ale", "beer"]
    assert ids(listed)[:2] == ["tea", "beer"] and len(listed) == len(shop.items)
    beer = listed[1]
    assert beer.source == "people-like-you"
    assert {r.kind: r.id for r in beer.because} == {"popular": "beer", "segment": "Country = de"}
    assert sum(reason.score for reason in beer.because) == pytest.approx(beer.score)
    shop.save(tmp_path / "shop.model")
    for model in (shop, alsoliked.load(tmp_path / "shop.model")):
        assert ids(model.recommend("newcomer")) == ids(listed)
        assert ids(model.rank("newcomer", ["ale", "beer"])) == ["beer", "ale"]


def test_a_small_segment_or_a_rare_like_tells_nothing(shop):
    for country in ("FR", "Atlantis", ["FR", "Atlantis"], None):
        assert shop.recommend(user_fields={"Country": country}) == shop.recommend("nobody")
    german = {r.id: r.score for r in shop.recommend(user_fields={"Country": "DE"})}
    assert german["secret"] == german["plain"]
    both = shop.recommend(user_fields={"Country": ["DE", "FR"]})
    assert {r.id: r.score for r in both} == german


def test_a_number_that_few_share_stands_for_a_band(shop):
    assert ids(shop.recommend(user_fields={"age": "70"}))[1] == "beer"
    assert (
        shop.recommend(user_fields={"age": 70})[1].score
        == shop.recommend(user_fields={"age": 99})[1].score
    )
    assert ids(shop.recommend(user_fields={"age": 25}))[1] == "ale"


def test_a_segment_that_differs_only_by_chance_is_shrunk_away():
    rows = [(f"u{n}", f"i{(n * 7 + k) % 30}") for n in range(60) for k in range(5)]
    shop = alsoliked.fit(
        rows, users=[{"user": f"u{n}", "team": "ab"[n % 4 == 0]} for n in range(60)]
    )
    scores = [result.score for result in shop.recommend(user_fields={"team": "b"})]
    assert scores == pytest.approx([result.score for result in shop.recommend("nobody")])


def test_an_unknown_field_of_people_is_named(shop):
    with pytest.raises(alsoliked.InputError, match='Did you mean "Country"'):
        shop.recommend(user_fields={"contry": "DE"})


def test_values_that_few_share_make_one_segment_between_them():
    abroad = {f"v{n}": f"country {n % 6}" for n in range(12)}
    rows = [*EVENTS, *((user, item) for user in abroad for item in ("tea", "postage"))]
    people = [{"user": user, "Country": country} for user, country in (COUNTRIES | abroad).items()]
    shop = alsoliked.fit(rows, users=people)
    listed = shop.recommend(user_fields={"Country": "country 1"}, explain=True)
    assert ids(listed)[1] == "postage"
    assert listed == shop.recommend(user_fields={"Country": "Atlantis"}, explain=True)
