"""Putting given items in order, and finding the people for an item."""

import pytest

import alsoliked
from alsoliked.models.registry import MODELS
from tests.helpers import ids
from tests.ranking import outdoors

MARKS = [("u1", "i0", "hide"), ("u1", "i3", "dislike"), ("u1", "i6", "bookmark")]


@pytest.fixture(scope="module", params=MODELS)
def shop(request):
    settings = {"neighbors": 4} if request.param not in ("als", "popular") else {}
    return outdoors.fitted(MARKS, model=request.param, **settings)


def test_rank_orders_items_as_recommend_does(shop):
    for user in ("u2", "a stranger"):
        given = [f"i{number}" for number in range(119, 8, -2)]
        listed = shop.recommend(user, 200, only=given, include_seen=True)
        ranked = shop.rank(user, given, explain=True)
        assert ids(ranked)[: len(listed)] == ids(listed) and sorted(ids(ranked)) == sorted(given)
        for result, same in zip(ranked, listed, strict=False):
            assert (result.score, result.source) == (
                pytest.approx(same.score, rel=1e-4),
                same.source,
            )
            assert sum(r.score for r in result.because) == pytest.approx(result.score, rel=1e-3)


def test_rank_keeps_the_seen_the_bookmarked_and_the_unknown(shop):
    liked = shop.history("u1")[1].id
    ranked = shop.rank("u1", ["zebra", "i0", "i3", "i6", "i7", 404, liked, "i6", "zebra"])
    assert sorted(ids(ranked)[:2]) == sorted(["i6", liked])
    assert [(r.id, r.source) for r in ranked[2:]] == [("zebra", "unknown"), (404, "unknown")]


def test_rank_takes_filters_and_pages_and_keeps_every_variant():
    rows = [*({"user": u, "item": i, "rating": 5} for u, i, _ in outdoors.events())]
    rows.append({"user": "u1", "item": "i2", "rating": 1})
    shop = alsoliked.fit(rows, catalog=outdoors.catalog(grouped=True))
    given = ["new", "i2", "i1", "i3", "i4", "i8"]
    whole = shop.rank("u1", given, fields="brand")
    assert [(r.id, r.source) for r in whole[-2:]] == [("i2", "unscored"), ("new", "unknown")]
    assert whole[-1].fields == {"brand": None} and len(whole) == 6
    pages = [shop.rank("u1", given, 4, offset=n, fields="brand") for n in (0, 4, 8)]
    assert [result for page in pages for result in page] == whole
    assert sorted(ids(shop.rank("u1", given, where="brand = 'Acme'"))) == ["i4", "i8"]
    assert shop.rank("u1", given, exclude=given) == shop.rank("u1", []) == []


def test_an_audience_is_what_scoring_everyone_gives(shop):
    snapshot = shop.snapshot()
    for item in ("i0", "i20"):
        scores, number = {}, snapshot.data.items.find_all([item])
        for user in shop.users:
            history = snapshot.history(user)
            score = snapshot.engine.scorer.score(history, number, beyond=False).item()
            if score > 0 and number.item() not in history.items:
                scores[user] = score
        people = shop.audience(item, 1000, explain=True)
        assert scores and {r.id: r.score for r in people} == pytest.approx(scores, rel=1e-4)
        assert [r.score for r in people] == sorted((r.score for r in people), reverse=True)
        assert sum(r.score for r in people[0].because) == pytest.approx(people[0].score, rel=1e-3)
        assert ids(shop.audience(item, 2, offset=1, exclude=people[0])) == ids(people[2:4])
    with pytest.raises(alsoliked.UnknownIdError):
        shop.audience("zebra")
