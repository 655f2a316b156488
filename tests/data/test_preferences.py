import math
from collections import defaultdict

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from alsoliked import InputError
from alsoliked.data.event_types import DEFAULT_WEIGHTS
from alsoliked.data.events import Events
from alsoliked.data.preferences import Preferences
from alsoliked.data.rules import Rules
from alsoliked.kernels import threads


def preferences(rows, **rules):
    """From rows of user, item, type, value and time."""
    built = Preferences.from_events(Events.from_columns(*zip(*rows, strict=True)), Rules(**rules))
    return {
        (user, built.items.texts[item]): float(value)
        for number, user in enumerate(built.users.texts)
        for item, value in zip(*built.histories.weighted.row(number), strict=True)
    }


def one_pair(*events, **rules):
    padded = [(event,) if isinstance(event, str) else event for event in events]
    rows = [("u", "i", *event, None, None)[:5] for event in padded]
    return preferences(rows, **rules)["u", "i"]


@pytest.mark.parametrize(
    ("events", "expected"),
    [
        (["like", "purchase", "play", "review"], 6.5),
        (["play"] * 3, 4),
        ([("play", 3)], 4),
        (["purchase", ("rating", 5)], 2),
        (["purchase", ("rating", 2)], 0),
        (["purchase", "dislike"], -0.5),
        (["", "", ""], 1),
        ([("", None, 1), ("", None, 2), ("", None, 3)], 2),
        ([("purchase", 4), ("purchase", -4), "view"], 0.1),
        ([("rating", 5, 20), ("rating", 1, 10)], 1),
        ([("rating", 5), ("rating", 0)], 0),
        ([("rating", 3.5)], 1),
        ([("rating", 6.9)], 0),
        (["hide"], 0),
        (["LIKE"], 0.5),
    ],
)
def test_known_preferences(events, expected):
    assert one_pair(*events) == pytest.approx(expected)


def test_one_star_of_five_cancels_a_purchase():
    assert one_pair("purchase", ("rating", 1), scale=5) == 0


def test_the_threshold_can_be_set():
    assert one_pair(("rating", 2), like_threshold=2) == 1


def test_a_half_life_halves_what_is_that_old():
    rows = [("u", "old", "purchase", None, 0), ("u", "new", "purchase", None, 20 * 86400)]
    assert preferences(rows, half_life=10) == {("u", "new"): 1, ("u", "old"): 0.25}


def test_notices_name_what_would_surprise(caplog):
    one_pair("compare", ("rating", 2), weights={"compre": 2})
    assert "each weighs 1: compare" in caplog.text
    assert 'Did you mean "compare"' in caplog.text
    assert "No rating reaches 3.5" in caplog.text


@pytest.mark.parametrize(
    ("rating", "rules", "cause"),
    [
        (6, {"scale": 5}, "above the top of the scale"),
        (math.inf, {}, "infinite"),
        (1, {"weights": {"view": math.nan}}, "finite"),
    ],
)
def test_unusable_numbers_are_refused(rating, rules, cause):
    with pytest.raises(InputError, match=cause):
        one_pair(("rating", rating), **rules)


def plain_preference(events):
    ratings = [
        (-1 if t is None else t, at, v) for at, (k, v, t) in enumerate(events) if k == "rating"
    ]
    rating = max(ratings)[2] if ratings else None
    amounts = defaultdict(float, {"": ("", None, None) in events})
    for kind, value, time in events:
        if kind != "rating" and (kind, value, time) != ("", None, None):
            amounts[kind] += 1 if value is None else value
    points = {k: DEFAULT_WEIGHTS[k] * math.log2(1 + a) for k, a in amounts.items() if a > 0}
    if "dislike" in amounts or (rating is not None and rating < 3.5):
        return points.get("dislike", 0)
    return sum(points.values()) + (rating is not None)


WHO = (st.sampled_from("abc"), st.sampled_from("xyz"))
WHEN = st.none() | st.integers(0, 3)
KIND = st.sampled_from(["", "", "view", "play", "purchase", "dislike", "hide"])
EVENT = st.tuples(*WHO, KIND, st.none() | st.integers(-3, 9), WHEN) | st.tuples(
    *WHO, st.just("rating"), st.integers(0, 5), WHEN
)


@settings(max_examples=150)
@given(st.lists(EVENT, min_size=1, max_size=30))
def test_the_kernel_agrees_with_the_rules_as_written(rows):
    by_pair = defaultdict(list)
    for row in rows:
        by_pair[row[:2]].append(row[2:])
    expected = {pair: plain_preference(events) for pair, events in by_pair.items()}
    assert preferences(rows, scale=5) == pytest.approx(expected, abs=1e-5)
    with pytest.MonkeyPatch.context() as patch:
        patch.setattr(threads, "STEPS_PER_BLOCK", 1)
        assert preferences(rows, scale=5, threads=3) == pytest.approx(expected, abs=1e-5)
