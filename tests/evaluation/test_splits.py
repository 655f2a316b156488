from collections import Counter

import numpy as np
import pytest

import alsoliked
from alsoliked.evaluation.heldout import Pairs
from alsoliked.evaluation.inputs import open_inputs
from alsoliked.evaluation.plan import Plan
from alsoliked.evaluation.splits import split_of
from tests.evaluation.samples import DAY, START, noise, tastes


def divided(data, **plan):
    return split_of(open_inputs(data, None, None, {}).data, Plan(**plan))


def named(part, keys):
    users, items = part.train.users.texts, part.train.items.texts
    return {(users[key >> 32], items[key & 0xFFFFFFFF]) for key in keys.tolist()}


def sides(part):
    train = Pairs.of(part.train.preferences, part.train)
    return named(part, train.keys), named(part, part.like_keys)


def pairs(rows):
    return {(row["user"], row["item"]) for row in rows}


def test_a_fifth_of_each_person_is_held_out_and_the_seed_says_which():
    rows = tastes(each=10)
    train, test = sides(*divided(rows).parts)
    assert set(Counter(user for user, _ in test).values()) == {2}
    assert train | test == pairs(rows)
    assert not train & test
    assert sides(*divided(rows[::-1]).parts)[1] == test
    assert sides(*divided(rows, seed=1).parts)[1] != test
    assert len(sides(*divided(rows, holdout=0.5).parts)[1]) == len(rows) / 2


def test_everyone_keeps_a_history():
    rows = [*tastes(each=2), {"user": "once", "item": "i1"}]
    train, test = sides(*divided(rows, holdout=0.99).parts)
    assert len(test) == 120
    assert ("once", "i1") in train


def test_no_event_of_a_held_out_pair_stays_behind():
    rows = [
        {**row, "type": kind, "basket": f"{row['user']}{kind}"}
        for row in tastes()
        for kind in ("view", "purchase")
    ]
    (part,) = divided(rows).parts
    events = part.train.events
    left = named(part, (events.user.astype(np.int64) << 32) + events.item)
    assert left == pairs(rows) - sides(part)[1]
    assert len(events) == 2 * len(left) < len(rows)


def test_folds_hold_out_each_pair_once():
    rows = tastes(each=7)
    folds = [sides(part) for part in divided(rows, folds=3).parts]
    assert Counter(pair for _, test in folds for pair in test) == Counter(pairs(rows))
    assert [len(test) for _, test in folds] == [280] * 3
    assert all(train == pairs(rows) - test for train, test in folds)


def test_with_times_nothing_is_learnt_from_the_future():
    rows = sorted(tastes(timed=True), key=lambda row: row["time"])
    split = divided(rows)
    assert split.name == "time"
    assert sides(*split.parts) == (pairs(rows[:768]), pairs(rows[768:]))


def test_people_who_come_and_go_are_split_at_their_own_times():
    # Each person's events fall on one day of their own, two at a time.
    rows = [{**row, "time": START + n // 8 * DAY + n % 8 // 2} for n, row in enumerate(tastes())]
    split = divided(rows, holdout=0.1)
    assert split.name == "latest"
    assert "too few" in split.description
    assert sides(*split.parts)[1] == pairs(rows[6::8] + rows[7::8])
    with pytest.raises(alsoliked.InputError, match="Too little data"):
        divided(rows, split="time")


def test_with_no_times_the_latest_are_the_last_rows():
    rows = tastes(each=5)
    assert sides(*divided(rows, split="latest").parts)[1] == pairs(rows[4::5])


@pytest.mark.parametrize("time", [{}, {"time": START}])
def test_positions_say_which_are_the_latest(time):
    rows = [{**row, "position": -n, **time} for n, row in enumerate(tastes(each=5))]
    for source in (rows, alsoliked.fit(rows, "popular")) if not time else (rows,):
        split = divided(source)
        assert split.name == "latest"
        assert sides(*split.parts)[1] == pairs(rows[::5])


def test_times_that_say_nothing_give_a_random_split():
    assert divided([{**row, "time": START} for row in tastes()]).name == "random"
    few = [{**row, "time": None if n % 9 else START + n} for n, row in enumerate(tastes())]
    assert divided(few).name == "random"
    with pytest.raises(alsoliked.InputError, match="no time"):
        divided(tastes(), split="time")


def test_buying_again_is_not_a_like_to_find():
    rows = tastes(timed=True)
    again = [{**row, "time": START + 200 * DAY} for row in rows[:100]]
    (part,) = divided(rows + again).parts
    train, test = sides(part)
    assert part.repeats == len(pairs(again) & train) > 50
    assert not train & test


def test_both_parts_are_read_on_the_scale_of_the_whole():
    # Read alone, the later ratings would be fives out of five, and so likes.
    rows = sorted(tastes(timed=True), key=lambda row: row["time"])
    rows = [{**row, "rating": 9 if n < 768 else 5} for n, row in enumerate(rows)]
    with pytest.raises(alsoliked.InputError, match="there are 0"):
        divided(rows, split="time")
    rows = [{**row, "rating": 14 - row["rating"]} for row in rows]
    (part,) = divided(rows, split="time").parts
    assert not part.train.preferences.popularity.any()


def test_a_fitted_model_splits_as_its_data_does():
    for rows in (tastes(), tastes(timed=True)):
        assert sides(*divided(alsoliked.fit(rows, "popular")).parts) == sides(*divided(rows).parts)


def test_baskets_with_no_customer_are_learnt_from_and_not_judged():
    rows = [{"user": user, "item": item, "basket": user} for user, item in noise(0)]
    guests = [{"user": None, "item": f"i{n}", "basket": f"guest{n // 5}"} for n in range(50)]
    for plan in ({}, {"folds": 2}):
        part = next(iter(divided(rows + guests, **plan).parts))
        assert np.count_nonzero(part.train.events.user < 0) == 50
        assert len(part.people) == 150
