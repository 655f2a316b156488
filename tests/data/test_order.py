"""The order of a history: by time and then position, with a basket as one step."""

import numpy as np
from hypothesis import given
from hypothesis import strategies as st

from alsoliked.data.events import Events
from alsoliked.data.preferences import Preferences
from alsoliked.data.rules import Rules

YEAR_2099 = 4.08e9


def preferences_of(items, **columns):
    events = Events.from_columns(["ada"] * len(items), list(items), **columns)
    return Preferences.from_events(events, Rules(), quiet=True)


def steps(items, **columns):
    preferences = preferences_of(items, **columns)
    return dict(zip(preferences.items.texts, preferences.histories.steps.tolist(), strict=True))


def test_time_comes_first_and_position_breaks_its_ties():
    found = steps("abcd", time=[9, 5, 5, 5], position=[1, 2, 3, 3])
    assert found == {"a": 0, "c": 1, "d": 1, "b": 2}


def test_an_item_stands_at_its_latest_event():
    assert steps("abbbac", position=range(6)) == {"c": 0, "a": 1, "b": 2}


def test_an_order_is_one_step_but_a_visit_keeps_its_order():
    columns = {"time": [1, 2, 3, 4], "basket": ["x", "x", "y", "y"]}
    assert steps("abcd", type=["purchase"] * 4, **columns) == {"a": 1, "b": 1, "c": 0, "d": 0}
    assert steps("abcd", type=["view"] * 4, **columns) == {"a": 3, "b": 2, "c": 1, "d": 0}


def test_what_has_no_time_or_a_future_one_or_was_only_shown_comes_first():
    found = steps("abcd", time=[None, YEAR_2099, 5, 9], type=["view", "view", "view", "impression"])
    assert found == {"c": 0, "a": 1, "b": 1, "d": 1}


def test_with_neither_column_there_is_no_order():
    assert preferences_of("abc", basket=["x", "y", "z"]).histories.steps is None


@given(st.lists(st.tuples(st.sampled_from("abcdef"), st.integers(0, 5)), min_size=1, max_size=12))
def test_steps_are_the_ranks_of_the_last_times(events):
    last = {item: max(t for other, t in events if other == item) for item, _ in events}
    ranks = sorted(set(last.values()), reverse=True)
    items, times = zip(*events, strict=True)
    assert steps(items, time=times) == {item: ranks.index(t) for item, t in last.items()}


def test_a_part_keeps_its_own_events_and_closes_the_gaps():
    some = preferences_of("abacb", time=range(5)).where(np.array([True, True, False]))
    assert some.histories.steps.tolist() == [1, 0]
    assert some.timelines.items.tolist() == [0, 0, 1, 1]
    assert some.timelines.steps.tolist() == [3, 1, 2, 0]


@given(
    st.lists(st.tuples(st.sampled_from("abcdef"), st.integers(0, 5)), min_size=1, max_size=10),
    st.sets(st.integers(0, 5)),
)
def test_a_history_amended_item_by_item_is_the_whole_one(events, changed):
    items, times = zip(*events, strict=True)
    types = ["hide" if item == "c" else "view" for item in items]
    whole = preferences_of(items, type=types, time=times).histories
    new = whole.where(np.isin(whole.items, list(changed)))
    amended = whole.amended(new, np.array(sorted(changed), np.int32))
    assert amended.items.tolist() == whole.items.tolist()
    assert amended.flags.tolist() == whole.flags.tolist()
    liked = whole.preferences > 0
    assert amended.steps[liked].tolist() == whole.steps[liked].tolist()
