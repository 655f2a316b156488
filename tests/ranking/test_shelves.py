"""Shelves on a fitted model: their rules, and the promises that no rule breaks."""

import datetime
import os

import pytest

import alsoliked
from alsoliked.ranking.shelves.questions import shelf_questions
from tests.helpers import ids
from tests.ranking import outdoors

ROWS = {row["item"]: row for row in outdoors.catalog()}
TODAY = datetime.datetime.now(datetime.UTC).date()
DAY = datetime.timedelta(days=1)
MARKS = [("u1", "i0", "hide"), ("u1", "i4", "dislike")]


@pytest.fixture(scope="module")
def shop():
    return outdoors.fitted(MARKS)


def shown(shop, user="u1", items=None, call=None, **settings):
    shop.set_shelf("test", **settings)
    return shop.shelf("test", user=user, items=items, **call or {})


def test_a_shelf_is_its_question_with_its_filters(shop):
    rules = {"where": "price < 50", "diversity": 0.3, "fields": ["price"], "exclude": ["i9"]}
    page = shown(shop, n=8, title="For you", **rules)
    assert page == shop.recommend("u1", 8, **rules) and (page.name, page.title) == (
        "test",
        "For you",
    )
    similar = shown(shop, items="i30", ask="similar-items", where="price < item.price")
    assert similar == shop.similar_items("i30", user="u1", where="price < item.price")
    assert shown(shop, user=None) == shop.recommend("nobody")
    with pytest.raises(alsoliked.InputError, match="needs items"):
        shown(shop, ask="similar_items")


def test_a_call_narrows_a_shelf_and_fills_in_its_values(shop):
    shelf = {"where": "price < :top", "values": {"top": 50}}
    call = {"values": {"top": 30}, "where": "brand = 'Peak'", "n": 3}
    assert shown(shop, **shelf) == shop.recommend("u1", **shelf)
    assert shown(shop, call=call, **shelf) == shop.recommend(
        "u1", 3, where="price < 30 and brand = 'Peak'"
    )


@pytest.mark.parametrize("user", ["u1", "nobody"])
def test_boosts_multiply_scores_and_say_so(shop, user):
    boosts = [{"where": "brand = 'Acme'", "by": 30}, {"where": "price > 45", "by": 0.5}]
    plain = shop.recommend(user, 200)
    lifted = {
        r.id: r.score
        * (30 if ROWS[r.id]["brand"] == "Acme" else 1)
        * (0.5 if (ROWS[r.id]["price"] or 0) > 45 else 1)
        for r in plain
        if r.source == plain[0].source
    }
    page = shown(shop, user, call={"explain": True}, boost=boosts)
    assert [r.score for r in page] == pytest.approx(sorted(lifted.values())[::-1][:10])
    for result in page:
        assert result.score == pytest.approx(lifted[result.id])
        assert sum(r.score for r in result.because) == pytest.approx(result.score, rel=1e-4)
    assert (page[0].because[0].kind, page[0].because[0].id) == ("boost", "brand = 'Acme'")


def test_pins_take_their_places(shop):
    plain = [item for item in ids(shop.recommend("u1")) if item not in ("i60", "i61")]
    page = shown(shop, call={"explain": True}, n=4, pin=[{"item": "i61", "at": 3}, "i60"])
    assert ids(page) == ["i60", plain[0], "i61", plain[1]]
    assert (page[0].source, page[0].because[0].kind) == ("pinned", "pin")


@pytest.mark.parametrize(
    ("dates", "holds"),
    [
        ({"until": TODAY}, True),
        ({"until": str(TODAY - DAY)}, False),
        ({"from": TODAY, "until": TODAY + DAY}, True),
        ({"from": TODAY + 2 * DAY}, False),
        ({"until": datetime.datetime.now(datetime.UTC)}, False),
    ],
)
def test_boosts_and_pins_hold_between_their_dates(shop, dates, holds):
    plain = shop.recommend("u1")
    assert (shown(shop, pin=[{"item": "i60", **dates}]) != plain) == holds
    assert (shown(shop, boost=[{"where": "price > 0", "by": 2, **dates}]) != plain) == holds


@pytest.mark.parametrize("ask", shelf_questions())
def test_no_rule_brings_back_what_must_stay_out(shop, ask):
    barred = ["i0", "i4", "i7", "i8", "i12", "i30"]
    boost = {"where": f"id in {tuple(barred)}", "by": 1000}
    rules = {
        "pin": barred,
        "boost": boost,
        "exclude": "i8",
        "fill": "popular",
        "include_seen": True,
    }
    page = shown(shop, items="i30", call={"exclude": ["i12"]}, ask=ask, n=200, **rules)
    assert len(set(ids(page))) == len(page) > 100 and not set(ids(page)) & set(barred)


def test_a_pin_passes_the_shelfs_own_filter_but_not_a_callers(shop):
    assert ids(shown(shop, where="brand = 'Peak'", pin="i60"))[0] == "i60"
    assert "i60" not in ids(shown(shop, call={"where": "brand = 'Peak'"}, pin="i60"))
    assert "i60" not in ids(
        shown(shop, call={"values": {"b": "Peak"}}, where="brand = :b", pin="i60")
    )


def test_fill_lengthens_a_short_shelf_under_the_same_filter(shop):
    shelf = {"ask": "similar_items", "where": "brand = 'Peak'", "n": 5}
    assert shown(shop, items="a new item", **shelf) == []
    filled = shown(shop, items="a new item", fill=["recommend"], **shelf)
    assert filled == shop.recommend("u1", 5, where="brand = 'Peak'")
    assert shown(shop, "nobody", fill=[]) == []


def test_a_shelfs_pages_join_up():
    shop = outdoors.fitted(grouped=True, neighbors=3)
    pins = ["i61", {"item": "i92", "at": 9}]
    boost = {"where": "brand = 'Acme'", "by": 3}
    shop.set_shelf("all", ask="similar_items", diversity=0.3, pin=pins, boost=boost, fill="popular")
    whole = shop.shelf("all", "u1", 70, items="i30")
    pages = [shop.shelf("all", "u1", 5, items="i30", offset=n) for n in range(0, 70, 5)]
    assert [result for page in pages for result in page] == whole
    assert not {"i62", "i91"} & set(ids(whole))


def test_one_call_fills_a_page_with_no_item_twice(shop):
    best = shop.similar_items("i30", user="u1")[0].id
    shop.set_shelf("similar", ask="similar_items")
    shop.set_shelf("more", ask="similar_items", pin=best)
    shop.set_shelf("yours")
    page = shop.shelves(["similar", "more", "yours"], user="u1", items=["i30"])
    assert list(page) == ["similar", "more", "yours"] and page["more"][0].id == best
    assert len({result.id for shelf in page.values() for result in shelf}) == 30
    assert page["similar"] == shop.similar_items("i30", user="u1", offset=1)
    with pytest.raises(alsoliked.UnknownIdError, match='Did you mean "similar"'):
        shop.shelves(["simlar"])


@pytest.mark.parametrize(
    ("settings", "words"),
    [
        ({"ask": "recomend"}, 'Did you mean "recommend"'),
        ({"ask": "audience"}, "cannot ask"),
        ({"diverstiy": 1}, 'Did you mean "diversity"'),
        ({"n": 0}, "n: Expected int >= 1"),
        ({"by": "basket"}, "not a setting of recommend"),
        ({"ask": "similar_items", "by": "basket"}, "no baskets"),
        ({"where": "price <"}, "character 8"),
        ({"where": "prise < 1"}, "unknown field"),
        ({"category": "Boats"}, "Unknown category"),
        ({"fields": "prise"}, "Unknown field"),
        ({"fields": "price", "public_fields": "prise"}, "Unknown field"),
        ({"boost": [{"where": "price < 'x'", "by": 2}]}, "field of numbers"),
        ({"boost": [{"where": "price < 9", "by": 0}]}, r"boost\[0\].by"),
        ({"pin": ["zebra"]}, "Unknown item"),
        ({"pin": [{"item": "i1", "until": "soon"}]}, "not a date"),
        ({"pin": [{"item": "i1", "from": "2027-02-02", "until": "2027-02-01"}]}, "ends before"),
    ],
)
def test_a_shelf_is_checked_when_it_is_set(shop, settings, words):
    with pytest.raises(alsoliked.InputError, match=words):
        shop.set_shelf("bad", **settings)
    assert "bad" not in shop.shelf_settings()


def test_shelves_are_saved_and_a_config_file_is_followed_as_it_changes(tmp_path, caplog):
    config, path = tmp_path / "shop.toml", tmp_path / "shop.model"
    config.write_text('[shelves.home]\nn = 2\npin = [{item = "i60", until = 2999-01-01}]\n')
    outdoors.fitted(config=config).save(path)
    saved, followed = alsoliked.load(path), alsoliked.load(path, config=config)
    assert ids(saved.shelf("home", "u1"))[0] == "i60"
    for second, (text, length) in enumerate([("n = 3", 3), ("n = 'x'", 3), ("n = 4", 4)]):
        config.write_text(f"[shelves.home]\n{text}\n")
        os.utime(config, (second, second))
        assert (len(followed.shelf("home", "u1")), len(saved.shelf("home", "u1"))) == (length, 2)
    assert "stay as they were" in caplog.text
    assert saved.delete_shelf("home") and not saved.delete_shelf("home")
    assert followed.shelf_settings()["home"].changed(n=None) == alsoliked.Shelf()


def test_a_shelf_of_what_was_recently_viewed_outlasts_a_rebuild_while_it_is_filled(tmp_path):
    with alsoliked.connect(tmp_path / "shop.db") as store:
        for day, (item, type) in enumerate([("a", "view"), ("b", "purchase"), ("c", "view")], 1):
            store.record("ada", item, type, time=f"2026-05-0{day}")
        store.set_shelf("recent", ask="history", types="view")
        assert ids(store.shelf("recent", user="ada")) == ["c", "a"]
        assert store.shelf("recent") == []
        read = store.timeline_for

        def after_another_write(user):
            store.record("bo", "0", "view")
            return read(user)

        store.timeline_for = after_another_write
        assert ids(store.shelf("recent", user="ada")) == ["c", "a"]


def test_a_shelfs_types_are_checked(shop):
    with pytest.raises(alsoliked.InputError, match='No event has the type "veiw"'):
        shop.set_shelf("recent", ask="history", types="veiw")
    with pytest.raises(alsoliked.InputError, match="types is not a setting of recommend"):
        shop.set_shelf("recent", types="view")
