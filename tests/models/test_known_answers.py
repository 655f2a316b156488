"""Values that were worked out apart from this code."""

import numpy as np
import polars as pl
import pytest

import alsoliked
from alsoliked import ItemKNN, UserKNN
from tests.helpers import assert_list, ids

EXACT = {"shrink": 0, "neighbors": "all"}
DUKE, PRINCE, CASTLE = "Duke Nukem", "Prince of Persia", "Castle Wolfenstein"
DOOM, KEEN, TRIAD = "Doom", "Commander Keen", "Rise of the Triad"


@pytest.fixture
def games(examples):
    return lambda kind, **more: alsoliked.fit(
        examples / "games.csv", kind(**{"measure": "euclidean", **EXACT, **more})
    )


def test_people_like_john(games):
    expected = {"Mark": 0.3077, "Robert": 0.2857, "Claudia": 0.2353, "Lisa": 0.2222}
    assert_list(games(UserKNN).similar_users("John"), {**expected, "Jane": 0.1176, "Larry": 0.1081})


@pytest.mark.parametrize(
    ("kind", "score", "expected"),
    [
        (UserKNN, "average", {DUKE: 3.5002, PRINCE: 2.7561, CASTLE: 2.4620}),
        (ItemKNN, "average", {DUKE: 3.1826, CASTLE: 2.5983, PRINCE: 2.4731}),
        (ItemKNN, "sum", {PRINCE: 0.3131, DUKE: 0.2844, CASTLE: 0.1698}),
    ],
)
def test_games_for_john(games, kind, score, expected):
    fitted = games(kind, score=score)
    assert_list(fitted.recommend("John", fallback=False), expected)
    for game, value in expected.items():
        assert sum(r.score for r in fitted.explain("John", game)) == pytest.approx(value, abs=1e-4)
        if score == "average":
            assert fitted.predict("John", game) == pytest.approx(value, abs=1e-4)


@pytest.mark.parametrize(
    ("game", "expected"),
    [
        (PRINCE, {KEEN: 0.4, DUKE: 0.2857, CASTLE: 0.2222, DOOM: 0.2222, TRIAD: 0.0909}),
        (DOOM, {PRINCE: 0.2222, DUKE: 0.1818, TRIAD: 0.1667, CASTLE: 0.1053, KEEN: 0.0513}),
        (CASTLE, {PRINCE: 0.2222, KEEN: 0.1818, DUKE: 0.1538, DOOM: 0.1053, TRIAD: 0.0645}),
        (TRIAD, {DOOM: 0.1667, DUKE: 0.1026, PRINCE: 0.0909, CASTLE: 0.0645, KEEN: 0.0533}),
        (KEEN, {PRINCE: 0.4, CASTLE: 0.1818, DUKE: 0.1481, TRIAD: 0.0533, DOOM: 0.0513}),
        (DUKE, {PRINCE: 0.2857, DOOM: 0.1818, CASTLE: 0.1538, KEEN: 0.1481, TRIAD: 0.1026}),
    ],
)
def test_similar_games(games, game, expected):
    assert_list(games(ItemKNN).similar_items(game), expected)


@pytest.mark.parametrize(
    ("measure", "value"),
    {
        "euclidean": 0.5714,
        "manhattan": 0.4,
        "linear": 0.875,
        "msd": 0.8,
        "agreement": 0.4034,
        "pearson": 1,
        "cosine": 0.8071,
        "centered-cosine": 0.4950,
        "tanimoto": 0.6564,
        "jaccard": 0.5,
        "dice": 0.6667,
    }.items(),
)
def test_robert_and_claudia(games, measure, value):
    similar = games(UserKNN, measure=measure).similar_users("Robert", only=["Claudia"])
    assert_list(similar, {"Claudia": value})


@pytest.mark.parametrize(("a", "b", "value"), [("123", "234", 0.12161), ("1234", "123", 0.69054)])
def test_loglikelihood(a, b, value):
    rows = [(user, item) for user, items in {"a": a, "b": b, "c": "5"}.items() for item in items]
    fitted = alsoliked.fit(rows, UserKNN(measure="loglikelihood", **EXACT))
    assert_list(fitted.similar_users("a"), {"b": value}, 1e-5)


def test_movie_agreement(examples):
    text = (examples / "movies.txt").read_text()
    rows = [(u, i, int(r)) for u, i, r in (line.split(" | ") for line in text.splitlines())]
    model = UserKNN(measure="agreement", score="average", **EXACT)
    movies = alsoliked.fit(examples / "movies.txt", model)
    assert_list(movies.similar_users("Mario"), {"Luigi": 0.6667, "Koopa": 0.3333})
    assert_list(movies.similar_users("Koopa"), {"Mario": 0.3333, "Luigi": 0.2608})
    assert_list(movies.recommend("Mario"), {"LOTR": 4.3333, "Harry Potter": 4, "Rambo": 3})
    assert_list(alsoliked.fit(rows[:6], model).similar_users("Mario"), {"Luigi": 1, "Koopa": 0.5})
    rows[5:7] = [("Koopa", "LOTR", 4), ("Luigi", "LOTR", 5)]
    assert_list(alsoliked.fit(rows, model).recommend("Mario", 1), {"LOTR": 4.6667})


def typed(text):
    fields = ("user", "type", "item")
    return [dict(zip(fields, event.split(), strict=True)) for event in text.split(",")]


@pytest.mark.parametrize("model", [None, "item-knn", "user-knn"])
def test_a_review_outweighs_a_like(model):
    rows = typed(
        "hana like Mist, hana review Opal, ivo purchase Mist, ivo purchase Pike,"
        "jo purchase Opal, jo purchase Quill"
    )
    assert ids(alsoliked.fit(rows, model).recommend("hana")) == ["Quill", "Pike"]
    swapped = alsoliked.fit(rows, model, weights={"like": 3, "review": 0.5})
    assert ids(swapped.recommend("hana")) == ["Pike", "Quill"]


def test_one_shared_item_does_not_make_twins():
    given = {"kai": (5, 4, 1, 2), "lu": (5, 4, 1, 3), "mo": (5,), "nia": (1,)}
    rows = [
        (user, "ABCD"[at], r) for user, ratings in given.items() for at, r in enumerate(ratings)
    ]
    assert ids(alsoliked.fit(rows).similar_users("kai")) == ["lu", "mo"]


def test_votes():
    rows = typed(
        "ada like A, ada like B, ada dislike E, bo like A, bo like B, bo like C,"
        "cy like D, cy dislike A, cy dislike C"
    )
    fitted = alsoliked.fit(rows, UserKNN(measure="votes", shrink=0))
    assert_list(fitted.similar_users("ada"), {"bo": 2 / 3})
    assert_list(fitted.recommend("ada", fallback=False), {"C": 1 / 2})
    assert_list(fitted.explain("ada", "C"), {"bo": 1 / 3, "cy": 1 / 6})


def test_bought_together_is_not_also_liked():
    orders = [(1, "Aster"), (1, "Brine"), (2, "Cinder")]
    fitted = alsoliked.fit(
        [{"user": "ada", "order": order, "item": item} for order, item in orders]
    )
    assert ids(fitted.similar_items("Aster", by="basket")) == ["Brine"]
    assert ids(fitted.similar_items("Aster")) == ["Brine", "Cinder"]


def test_star_wars(real_data):
    movies = alsoliked.fit(real_data / "ml-100k/u.data", measure="jaccard", shrink=0)
    assert_list(movies.similar_items(50, 3), {"181": 0.7869, "174": 0.61, "1": 0.5826})


def test_whole_milk(real_data):
    path = real_data / "groceries/groceries.csv"
    shop = alsoliked.fit(path, baskets=True, measure="jaccard", shrink=0)
    expected = {"other vegetables": 0.2, "yogurt": 0.1653, "root vegetables": 0.155}
    assert_list(shop.similar_items("whole milk", 3), expected)
    assert_list(shop.similar_items("whole milk", 3, by="basket"), expected)


@pytest.mark.parametrize(
    ("model", "errors", "tolerance"),
    [
        # Surprise takes tied neighbours in file order, and msd has many ties.
        (
            UserKNN(measure="msd", shrink=0, neighbors=40, center="none"),
            (0.9889, 0.9849, 0.9772, 0.9704, 0.9792),
            5e-4,
        ),
        (
            ItemKNN(measure="pearson-baseline", shrink=0, neighbors=40, center="baseline"),
            (0.9359, 0.9182, 0.9139, 0.9137, 0.9202),
            1e-4,
        ),
    ],
)
def test_rmse_equals_surprise(real_data, model, errors, tolerance):
    found = []
    for fold in range(1, 6):
        test = real_data / f"ml-100k/u{fold}.test"
        truth = pl.read_csv(test, separator="\t", has_header=False)[:, 2].to_numpy()
        guesses = alsoliked.fit(test.with_suffix(".base"), model).predict_all(test)["rating"]
        found.append(np.sqrt(np.mean((guesses.to_numpy() - truth) ** 2)))
    assert found == pytest.approx(errors, abs=tolerance)
