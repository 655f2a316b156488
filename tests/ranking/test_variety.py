"""Variants, places for categories, diversity, and leaning to a person's taste."""

import numpy as np
import pytest

import alsoliked
from alsoliked.kernels.arranging import STRETCH, WINDOW
from tests.helpers import ids
from tests.ranking import outdoors

ROWS = {row["item"]: row for row in outdoors.catalog(grouped=True)}


@pytest.fixture(scope="module")
def shop():
    return outdoors.fitted()


@pytest.fixture(scope="module")
def grouped():
    return outdoors.fitted([("u1", "i50", "hide")], grouped=True)


def test_a_list_holds_the_best_variant_of_each_group_unless_told_otherwise(grouped):
    every = ids(grouped.recommend("u1", 200, max_per_group="all"))
    groups = [ROWS[item]["group"] for item in every]
    for most, options in ((1, {}), (2, {"max_per_group": 2})):
        firsts = [
            i for n, i in enumerate(every) if not groups[n] or groups[:n].count(groups[n]) < most
        ]
        assert ids(grouped.recommend("u1", 40, **options)) == firsts[:40] != every[:40]


def test_everyones_lists_are_whole_where_variants_crowd_out_only_some():
    shirts, others = [f"shirt{n}" for n in range(60)], [f"book{n}" for n in range(8)]
    rows = [(f"fan{n}", item) for n in range(4) for item in [*shirts, others[n]]]
    rows += [(f"reader{n}", item) for n in range(3) for item in others[n:]]
    rows += [("ada", "shirt0"), ("bo", "book7"), ("cy", "shirt1")]
    catalog = [{"item": item, "group": "shirt"} for item in shirts]
    shop = alsoliked.fit(rows, "item-knn", catalog=catalog)
    lists = shop.recommend_all(3)
    assert lists.filter(user="ada")["item"].to_list() == ["shirt10", "book0", "book1"]
    for user in shop.users:
        listed = lists.filter(user=user).select("item", "source").rows()
        assert listed == [(result.id, result.source) for result in shop.recommend(user, 3)]


def test_each_category_asked_for_gets_a_place():
    rows = [(f"u{n}", f"tent{k}") for n in range(5) for k in range(4)]
    rows += [("ada", "tent0"), ("u0", "stove"), ("zed", "map")]
    catalog = [{"item": item, "category": item.rstrip("0123")} for item in {r[1] for r in rows}]
    shop = alsoliked.fit(rows, catalog=catalog, measure="cosine")
    assert ids(shop.recommend("ada", 3)) == ["tent1", "tent2", "tent3"]
    listed = shop.recommend("ada", 4, category=["map", "stove", "tent"])
    assert ids(listed) == ["tent1", "stove", "map", "tent2"]
    assert [result.source for result in listed] == ["item-knn", "item-knn", "popular", "item-knn"]


def plainly_varied(shop, results, diversity):
    snapshot = shop.snapshot()
    near, terms, find = (
        snapshot.engine.similar_items.table,
        snapshot.data.terms,
        snapshot.data.items.find,
    )

    def likeness(listed, other):
        mine, theirs, row = (
            dict(zip(*r, strict=True))
            for r in (
                terms.row(find(listed.id)),
                terms.row(find(other.id)),
                near.row(find(listed.id)),
            )
        )
        cosine = sum(value * theirs.get(term, 0) for term, value in mine.items())
        return max(cosine, row.get(find(other.id), 0) / max(row.values(), default=1))

    left, chosen = list(results), []
    while len(chosen) < 15:
        window = [
            r for r in left if r in results[: len(chosen) + WINDOW] and r.source == left[0].source
        ]
        worths = [
            (1 - diversity) * r.score / left[0].score
            - diversity * max((likeness(listed, r) for listed in chosen), default=0)
            for r in window
        ]
        chosen.append(window[int(np.argmax(np.round(worths, 6)))])
        left.remove(chosen[-1])
    return chosen


@pytest.mark.parametrize("diversity", [0.2, 0.7])
def test_diversity_is_maximal_marginal_relevance(shop, diversity):
    plain = shop.recommend("u2", 200)
    varied = shop.recommend("u2", 15, diversity=diversity)
    assert varied == plainly_varied(shop, plain, diversity) != plain[:15]
    assert shop.recommend("u2", 15, diversity=0) == plain[:15]


def test_diversity_breaks_up_a_run_of_tissues():
    tissues = [f"tissues {colour}" for colour in ("red", "blue", "pink")]
    rows = [(f"u{n}", item) for n in range(9) for item in ("soap", *tissues)]
    rows += [(f"v{n}", item) for n in range(6) for item in ("soap", "candle")]
    catalog = [{"item": item, "title": item} for item in ("soap", "candle", *tissues)]
    shop = alsoliked.fit(rows, catalog=catalog, measure="cosine")
    assert "candle" not in ids(shop.similar_items("soap", 3))
    assert ids(shop.similar_items("soap", 3, diversity=0.5))[1] == "candle"


@pytest.mark.parametrize(
    "rules",
    [
        {},
        {"diversity": 0.5, "max_per_group": "all"},
        {"diversity": 1, "category": ["Maps", "Tents"]},
    ],
)
def test_pages_join_up_and_bulk_lists_equal_single_ones(grouped, rules):
    whole = grouped.recommend("u1", STRETCH + 20, **rules)
    paged = [
        r for n in range(0, STRETCH + 20, 7) for r in grouped.recommend("u1", 7, offset=n, **rules)
    ]
    assert paged == whole and len(set(ids(whole))) == len(whole) > 30
    frame = grouped.recommend_all(6, offset=1, **rules)
    for user in ("u1", "u40"):
        own = frame.filter(frame["user"] == user)["item"].to_list()
        assert own == ids(grouped.recommend(user, 6, offset=1, **rules))
    frame = grouped.similar_items_all(5, **rules)
    own = frame.filter(frame["item"] == "i9")["similar"].to_list()
    assert own == ids(grouped.similar_items("i9", 5, **rules))


@pytest.mark.parametrize("diversity", [-0.1, 2, "high", float("nan")])
def test_diversity_is_from_0_to_1(shop, diversity):
    with pytest.raises(alsoliked.InputError, match="from 0 to 1"):
        shop.popular(diversity=diversity)


def test_similar_items_for_a_person_leave_out_theirs_and_lean_to_their_taste():
    rows = [(f"a{n}", item) for n in range(4) for item in ("tent", "lamp")]
    rows += [(f"b{n}", item) for n in range(3) for item in ("tent", "rod", "bait")]
    rows += [("c", "tent"), ("c", "mug")]
    events = [*((*row, "like") for row in rows), ("ada", "bait", "like"), ("ada", "mug", "hide")]
    shop = alsoliked.fit(events, measure="jaccard", shrink=0)
    assert ids(shop.similar_items("tent")) == ["lamp", "rod", "bait", "mug"]
    rod, lamp = shop.similar_items("tent", user="ada", explain=True)
    assert (rod.id, rod.score, lamp.id, lamp.score) == ("rod", 2 * 3 / 8, "lamp", 4 / 8)
    assert {(reason.kind, reason.score) for reason in rod.because} == {
        ("item", 3 / 8),
        ("taste", 3 / 8),
    }
    assert shop.similar_items("tent", user="nobody") == shop.similar_items("tent")


def test_a_persons_similar_items_join_up_into_pages(grouped):
    whole = grouped.similar_items("i48", 70, user="u1", fallback=True)
    paged = [
        grouped.similar_items("i48", 7, user="u1", fallback=True, offset=n) for n in range(0, 70, 7)
    ]
    assert [result for page in paged for result in page] == whole
    assert not set(ids(whole)) & {"i48", *ids(grouped.history("u1"))}


def test_by_content_is_the_cosine_of_the_catalogues_words_alone(examples):
    titles = {"Aster": "red tent", "Brine": "stove", "Dune": "red map", "New": "red tent"}
    catalog = [{"item": item, "title": title} for item, title in titles.items()]
    shop = alsoliked.fit(examples / "shop.csv", catalog=catalog)
    red, tent, single = (1 + np.log(7 / (1 + holders)) for holders in (3, 2, 1))
    same, other = shop.similar_items("Aster", by="content", explain=True)
    assert (same.id, same.source, same.score) == ("New", "content", pytest.approx(1))
    assert other.score == pytest.approx(red**2 / np.hypot(red, tent) / np.hypot(red, single))
    assert other.because[0].score == pytest.approx(other.score)
    assert shop.similar_items_all(1, by="content").row(0)[:2] == ("Aster", "New")
    with pytest.raises(alsoliked.InputError, match="needs a catalogue"):
        alsoliked.fit(examples / "shop.csv").similar_items("Aster", by="content")
