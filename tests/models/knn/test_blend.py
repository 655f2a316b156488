import numpy as np
import pytest
from sklearn.feature_extraction.text import TfidfVectorizer

import alsoliked
from alsoliked import Blend, Input
from alsoliked.data.events import Events
from alsoliked.data.rules import Rules
from alsoliked.models.content import tfidf as content
from alsoliked.models.knn import sums
from alsoliked.ranking.snapshot import Snapshot
from tests.helpers import assert_list, command, ids

EVENTS = [
    {"user": user, "item": item, "type": kind}
    for kind, pairs in (("view", "aA aB bA bB cA cD"), ("purchase", "dA dC eA eD fC"))
    for user, item in pairs.split()
]
# Jaccard with A. Of views: B 2/3, D 1/3. Of purchases: C 1/3, D 1/2.
BOTH = [
    Input(types=["view"], measure="jaccard", weight=3),
    Input(types="Purchase", measure="jaccard", weight=4, name="bought"),
]
CATALOG = [
    {"item": "A", "tags": "space|shooter"},
    {"item": "B", "tags": "farm"},
    {"item": "New", "tags": "space|puzzle"},
    {"item": "Odd", "tags": "chess"},
]


def test_baskets_with_a_weight_of_five():
    orders = {1: ["Duke Nukem", "Doom", "Quake"], 2: ["Prince of Persia", "Doom"]}
    rows = [{"user": "x", "basket": n, "item": item} for n in orders for item in orders[n]]
    model = Blend(inputs=[Input(by="basket", measure="jaccard", weight=5)], shrink=0)
    expected = {"Duke Nukem": 2.5, "Prince of Persia": 2.5, "Quake": 2.5}
    assert_list(alsoliked.fit(rows, model).similar_items("Doom"), expected)


@pytest.mark.parametrize("neighbors", [1, "all"])
def test_a_blend_is_the_weighted_sum_however_it_is_pruned(neighbors):
    fitted = alsoliked.fit(EVENTS, Blend(inputs=BOTH, shrink=0, neighbors=neighbors))
    assert_list(fitted.similar_items("A"), {"D": 3, "B": 2, "C": 4 / 3})
    assert ids(fitted.recommend(items=["A"], n=1)) == ["D"]
    assert fitted.similar_items_all(2, exclude="D").filter(item="A")["similar"].to_list() == [
        "B",
        "C",
    ]


def test_reasons_name_their_input_after_saving_too(tmp_path):
    fitted = alsoliked.fit(EVENTS, Blend(inputs=BOTH, shrink=0, neighbors=1))
    fitted.save(tmp_path / "blend.model")
    for model in (fitted, alsoliked.load(tmp_path / "blend.model")):
        first, second, _ = model.recommend(items=["A"], explain=True)
        assert {r.input: r.score for r in first.because} == pytest.approx(
            {"bought": 2, "view by user": 1}
        )
        assert [(r.id, r.input) for r in second.because] == [("A", "view by user")]


def test_a_negative_weight_holds_items_back():
    inputs = [BOTH[0], Input(types=["purchase"], measure="jaccard", weight=-4)]
    assert_list(alsoliked.fit(EVENTS, inputs=inputs, shrink=0).similar_items("A"), {"B": 2})


def test_a_blend_from_a_config_file(tmp_path, examples):
    (tmp_path / "blend.toml").write_text(
        '[model]\nname = "blend"\nshrink = 0\n[[model.inputs]]\nmeasure = "jaccard"\nweight = 2\n'
    )
    options = ["--config", tmp_path / "blend.toml", "--format", "csv", "-n", 1]
    done = command("similar-items", examples / "shop.csv", "Aster", *options)
    assert done.stdout.splitlines()[1] == "Brine,1.0,blend"


@pytest.mark.parametrize(
    ("inputs", "cause"),
    [
        ([], "at least one input"),
        ([{"wieght": 1}], 'Did you mean "weight"'),
        ([{"by": "order"}], "Setting by"),
        ([{"weight": float("nan")}], "Setting weight"),
        ([{"measure": "jacard"}], 'Did you mean "jaccard"'),
        ([{"by": "content", "types": ["view"]}], "by user or by basket"),
        ([{"by": "content"}], "needs a catalogue"),
        ([{"by": "basket"}], "needs baskets"),
        ("view", "Setting inputs"),
    ],
)
def test_a_bad_input_names_its_cause(inputs, cause):
    with pytest.raises(alsoliked.InputError, match=cause):
        alsoliked.fit(EVENTS, inputs=inputs)


def test_a_misspelt_type_is_reported(caplog):
    alsoliked.fit(EVENTS, inputs=[{"types": ["veiw"]}])
    assert 'Did you mean "view"?' in caplog.text


def test_data_that_is_still_growing_may_lack_an_input():
    inputs = [Input(), Input(by="basket"), Input(by="content"), Input(types=["play"])]
    events = Events.from_columns(["a", "a"], ["x", "y"])
    snapshot = Snapshot.fit(events, Blend(inputs=inputs, shrink=0), Rules(), quiet=True)
    assert_list(alsoliked.Recommender(snapshot).similar_items("x"), {"y": 1})


def test_content_is_the_cosine_of_scikit_learns_tf_idf():
    random = np.random.default_rng(0)
    texts = [" ".join(f"Word{n}" for n in random.zipf(1.5, 12)) + "!" for _ in range(30)]
    vectors = TfidfVectorizer(sublinear_tf=True).fit_transform(texts)
    catalog = [{"item": n, "text": text} for n, text in enumerate(texts)]
    fitted = alsoliked.fit([(0, 0)], catalog=catalog, inputs=[Input(by="content")])
    table = fitted.similar_items_all(30)
    assert len(table) > 800
    expected = (vectors @ vectors.T).toarray()[table["item"], table["similar"]]
    np.testing.assert_allclose(table["score"], expected, atol=1e-5)


def test_titles_match_in_any_case_and_without_spaces():
    titles = {"a": "STRASSE", "b": "Die Straße", "c": "東京物語", "d": "東京タワー", "e": "Other"}
    fitted = alsoliked.fit(
        [("x", "a")], catalog=[{"item": i, "title": t} for i, t in titles.items()]
    )
    assert [ids(fitted.similar_items(item)) for item in "ace"] == [["b"], ["d"], []]


def test_a_word_that_too_many_use_is_dropped_but_a_category_never(monkeypatch):
    monkeypatch.setattr(content, "MOST_ITEMS_PER_WORD", 2)
    catalog = [{"item": n, "title": "the", "category": f"c{n // 3}"} for n in range(6)]
    assert ids(alsoliked.fit([(0, 0)], catalog=catalog).similar_items(0)) == [1, 2]


@pytest.mark.parametrize("model", ["ease", "als", "popular", "blend"])
def test_an_item_with_no_events_has_neighbours_beside_the_shrunk_cosine(model):
    fitted = alsoliked.fit(EVENTS, model, catalog=CATALOG)
    plain = {r.id: r.score for r in alsoliked.fit(EVENTS, "item-knn").similar_items("A")}
    found = {r.id: r.score for r in fitted.similar_items("A")}
    assert found.pop("New") > 0
    assert found == pytest.approx(plain)
    assert [r.because[0].input for r in fitted.similar_items("New", explain=True)] == ["content"]


@pytest.mark.parametrize("model", ["ease", "als", "blend"])
def test_an_item_with_no_events_can_be_recommended(model):
    fitted = alsoliked.fit(EVENTS, model, catalog=CATALOG)
    results = {result.id: result for result in fitted.recommend("e", explain=True)}
    assert "Odd" not in results
    assert (results["New"].source, results["New"].because[0].id) == (model, "A")
    assert fitted.recommend(items=["New"])[0].id == "A"


def test_an_own_measure_in_an_input_survives_saving(tmp_path):
    def shared(overlap):
        return overlap

    alsoliked.fit(EVENTS, inputs=[Input(measure=shared)], shrink=0).save(tmp_path / "own.model")
    assert_list(alsoliked.load(tmp_path / "own.model").similar_items("A", 2), {"B": 2, "D": 2})


def test_people_are_compared_by_the_heaviest_inputs_measure():
    fitted = alsoliked.fit(EVENTS, inputs=[Input(measure="dice"), BOTH[1]], shrink=0)
    assert_list(fitted.similar_users("a", 2), {"b": 1, "c": 1 / 3})
    assert fitted.similar_items_all(only=[]).is_empty()


@pytest.mark.parametrize("only", [None, range(0, 400, 2)])
def test_broad_categories_give_the_table_that_visiting_every_pair_does(only, monkeypatch):
    random = np.random.default_rng(0)
    catalog = [
        {
            "item": item,
            "categories": "|".join(f"c{n}" for n in random.integers(4, size=2)),
            "text": " ".join(f"w{n}" for n in random.zipf(1.3, random.integers(3))),
        }
        for item in range(400)
    ]
    kinds = random.choice(["like", "like", "dislike"], 900).tolist()
    pairs = random.integers(400, size=(900, 2)).tolist()
    events = [(*pair, kind) for pair, kind in zip(pairs, kinds, strict=True)]

    def table():
        fitted = alsoliked.fit(events, "blend", catalog=catalog, neighbors=8, shrink=0)
        return fitted.similar_items_all(8, only=only)

    expected = table()
    monkeypatch.setattr(sums, "MOST_HOLDERS_TO_VISIT", 20)
    found = table()
    np.testing.assert_allclose(found["score"], expected["score"], atol=1e-6)
    # Rounding may turn a tie.
    assert (found["similar"] == expected["similar"]).mean() > 0.98
