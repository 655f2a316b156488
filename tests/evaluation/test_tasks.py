from collections import Counter, defaultdict
from itertools import pairwise

import numpy as np
import pytest

import alsoliked
from tests.evaluation.samples import DAY, START, orders, tastes, walks
from tests.evaluation.test_metrics import plain_metrics
from tests.helpers import ids


def by(rows, key):
    groups = defaultdict(list)
    for row in rows:
        groups[row[key]].append(row["item"])
    return groups


def mean_ndcg(list_for, answers, n):
    scores = [plain_metrics(list_for(key), set(items), n)["ndcg"] for key, items in answers.items()]
    return pytest.approx(np.mean(scores))


def test_the_next_item_is_asked_of_up_next_beside_what_most_often_came_next():
    rows = walks()
    train, answers = [row for row in rows if row["position"] < 5], by(rows[5::6], "user")
    found, fitted = alsoliked.evaluate(rows, task="next-item", n=1), alsoliked.fit(train)
    assert (found.people, found.split, found.baseline) == (150, "last", "most often next")
    assert found["ndcg"].value == mean_ndcg(lambda user: ids(fitted.up_next(user, 1)), answers, 1)
    histories, follows = by(train, "user"), defaultdict(Counter)
    for items in histories.values():
        for item, following in pairwise(items):
            follows[item][following] += 1

    def most_often(user):
        counts = follows[histories[user][-1]]
        return [min(counts, key=lambda item: (-counts[item], item))]

    assert found["ndcg"].baseline.value == mean_ndcg(most_often, answers, 1)
    assert (
        alsoliked.evaluate(train, task="next-item", test=rows[5::6], n=1).metrics == found.metrics
    )


def test_the_next_order_is_asked_of_buy_again_beside_the_most_bought():
    rows = orders() + orders(1, users=90, each=2)[-60:]
    is_last = [row["time"] >= START + 28 * DAY for row in rows]
    train = [row for row, last in zip(rows, is_last, strict=True) if not last]
    answers = by([row for row, last in zip(rows, is_last, strict=True) if last], "user")
    found, fitted = alsoliked.evaluate(rows, task="next-order", n=3), alsoliked.fit(train)
    # The ten people with two orders are not judged.
    assert (found.people, found.baseline) == (80, "most bought")
    assert found["ndcg"].value == mean_ndcg(lambda user: ids(fitted.buy_again(user, 3)), answers, 3)
    bought = by(train, "user")

    def most_bought(user):
        latest = {item: place // 3 for place, item in enumerate(bought[user])}
        return sorted(latest, key=lambda item: (-bought[user].count(item), -latest[item], item))[:3]

    assert found["ndcg"].baseline.value == mean_ndcg(most_bought, answers, 3)


def test_bought_together_is_asked_of_the_baskets_and_not_of_their_people():
    # Everyone buys every pair in time, so only baskets tell what goes together.
    rows = [
        {"user": user, "order": f"{user}-{day}", "time": START + day * DAY, "item": f"{pair}{side}"}
        for user in range(20)
        for day in range(10)
        for pair in [(user + day) % 10]
        for side in "ab"
    ]
    found = alsoliked.evaluate(rows, task="bought-together", n=1)
    assert (found.split, found.people, found["ndcg"].value) == ("time", 40, 1)
    assert found["ndcg"].baseline.value < 0.2
    assert "of the 40 baskets judged" in found.verdict


def test_bought_together_takes_plain_baskets_and_a_file_of_others():
    baskets = [[f"tea{n % 5}", f"cup{n % 5}"] for n in range(100)]
    options = {"task": "bought-together", "baskets": True, "n": 1}
    found = alsoliked.evaluate(baskets, **options)
    assert (found.split, found.people, found["recall"].value) == ("random", 20, 1)
    test = [["tea1", "cup1"], ["tea1", "cup2"], ["tea3"], ["new", "newer"]]
    found = alsoliked.evaluate(baskets, test=test, **options)
    assert (found.people, found["recall"].value) == (2, 0.5)
    assert found.notes[1].startswith("Judged 2 of 4 baskets")


@pytest.mark.parametrize("task", ["next-item", "next-order", "bought-together"])
def test_a_saved_model_and_a_store_are_judged_as_their_data_is(task, tmp_path):
    rows = walks() if task == "next-item" else orders()
    expected = alsoliked.evaluate(rows, task=task, n=3)
    alsoliked.fit(rows).save(tmp_path / "saved.model")
    with alsoliked.connect(tmp_path / "shop.db") as shop:
        shop.import_events(rows)
        for source in (tmp_path / "saved.model", shop):
            found = alsoliked.evaluate(source, task=task, n=3)
            assert found.notes == expected.notes
            assert found["ndcg"].value == pytest.approx(expected["ndcg"].value)


@pytest.mark.parametrize(
    ("rows", "options", "message"),
    [
        (tastes(), {"task": "next-item"}, "needs events in order.*--position-column"),
        (tastes(), {"task": "next-order"}, "needs events in order"),
        (walks(), {"task": "bought-together"}, "needs baskets.*--basket-column"),
        (walks(), {"task": "next-order"}, "no buying again"),
        (orders(each=2), {"task": "next-order"}, "10 people with three orders or more"),
        (orders(), {"task": "bought-together", "test": walks()}, "test data has no baskets"),
        (orders(), {"task": "bought-together", "folds": 2}, "whole baskets"),
        (walks(), {"task": "next-item", "holdout": 0.1}, "Leave out split"),
        (walks(), {"task": "next"}, "task cannot be"),
    ],
)
def test_what_a_task_lacks_is_named(rows, options, message):
    with pytest.raises(alsoliked.InputError, match=message):
        alsoliked.evaluate(rows, **options)
