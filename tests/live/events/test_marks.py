import pytest

import alsoliked
from tests.helpers import assert_list, ids

NAMES = {
    "like": ("has_liked", "likes"),
    "dislike": ("has_disliked", "dislikes"),
    "hide": ("has_hidden", "hidden"),
    "bookmark": ("has_bookmarked", "bookmarks"),
}


def standing(store, user, item):
    return {mark for mark in NAMES if store.has_mark(user, item, mark)}


def test_each_mark_has_its_undo_test_list_count_and_common(store):
    for mark, (test, listed) in NAMES.items():
        names = mark, f"un{mark}", test, listed, f"count_{listed}", f"{listed}_in_common"
        do, undo, has, items, count, common = (getattr(store, name) for name in names)
        ada, bo = f"ada {mark}", f"bo {mark}"
        assert [do(ada, "Doom"), do(ada, "Myst"), do(ada, "Doom"), do(bo, "Doom")] == [1, 1, 0, 1]
        assert (items(ada), count(ada), common(ada, bo)) == (["Myst", "Doom"], 2, ["Doom"])
        assert (has(ada, "Myst"), has(bo, "Myst")) == (True, False)
        assert (undo(ada, "Doom"), undo(ada, "Doom"), items(ada)) == (True, False, ["Myst"])


@pytest.mark.parametrize("way", ["methods", "events", "a batch"])
def test_what_each_mark_clears(store, way):
    for number, (marks, left) in enumerate(
        [
            ("dislike hide bookmark like", {"like", "bookmark"}),
            ("like hide bookmark dislike", {"dislike", "bookmark"}),
            ("like hide", {"like", "hide"}),
            ("like hide like", {"like"}),
            ("like like", {"like"}),
        ]
    ):
        events = [{"user": "ada", "item": number, "type": mark} for mark in marks.split()]
        if way == "a batch":
            store.record_many(events)
        for event in events * (way != "a batch"):
            (store.mark if way == "methods" else store.record)(*event.values())
        assert standing(store, "ada", number) == left
        assert sum(event.item == str(number) for event in store.events_of("ada")) == len(left)


def test_hiding_changes_no_one_elses_list_and_a_dislike_counts_against(shop):
    shop.hide("ada", "Cinder")
    shop.bookmark("ada", "Ember")
    assert ids(shop.recommend("ada", include_seen=True, exclude=["Aster", "Brine"])) == ["Dune"]
    assert_list(shop.similar_items("Cinder"), {"Aster": 1 / 2, "Brine": 1 / 2, "Dune": 1 / 3})
    shop.dislike("ada", "Cinder")
    assert_list(shop.recommend("ada", fallback=False), {"Dune": 1 / 3 - 1 / 6})


def test_the_votes_measure(connect):
    store = connect(alsoliked.UserKNN(measure="votes", shrink=0))
    for user, likes, dislikes in (("ada", "AB", "E"), ("bo", "ABC", ""), ("cy", "D", "AC")):
        for item in likes:
            store.like(user, item)
        for item in dislikes:
            store.dislike(user, item)
    assert_list(store.recommend("ada", fallback=False), {"C": 1 / 2})
    assert (store.liked_by("A"), store.disliked_by("A")) == (["bo", "ada"], ["cy"])
    assert (store.liked_by("A", 1, offset=1), store.vote_counts("A")) == (["ada"], (2, 1))


def test_top_rated_is_the_wilson_bound_of_votes_alone(store, connect):
    store.record_many({"user": n, "item": "nine", "type": "like"} for n in range(8))
    store.rate("rater", "nine", 5)
    store.dislike("critic", "nine")
    store.dislike("critic", "loathed")
    store.like("fan", "one")
    assert_list(store.top_rated(), {"nine": 0.5958, "one": 0.2065})
    store.record_many({"user": n, "item": "one", "type": "view"} for n in range(50))
    store.refresh()
    assert_list(connect().top_rated(), {"nine": 0.5958, "one": 0.2065})
    assert ids(store.top_rated(exclude="nine")) == ["one"]


def test_taste_carries_across_kinds(store):
    store.set_item("2001", category="films")
    store.set_items({"item": book, "category": "Books"} for book in ("Dune", "Emma", "Ubik"))
    for item in ("2001", "Dune", "Emma", "Ubik"):
        store.like("bob", item)
    store.like("ann", "Dune")
    assert sorted(ids(store.recommend("ann", category="books", fallback=False))) == ["Emma", "Ubik"]
    assert ids(store.recommend("ann", category="films", fallback=False)) == ["2001"]
    assert (store.likes("bob", "films"), store.count_likes("bob", ["books"])) == (["2001"], 3)


def test_a_like_imported_many_times_is_one_place_in_the_pages_of_who_liked(store):
    days = {"ada": [9, 8, 7, 6, 1], "bo": [5, 4], "cy": [3], "di": [None]}
    store.import_events(
        {"user": user, "item": "Doom", "type": "like", "time": day and f"2024-01-0{day}"}
        for user in days
        for day in days[user]
    )
    assert [store.liked_by("Doom", 2, offset) for offset in (0, 2, 4)] == [
        ["ada", "bo"],
        ["cy", "di"],
        [],
    ]
    assert store.vote_counts("Doom") == (4, 0)
