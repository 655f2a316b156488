"""The questions about time, on data with planted structure."""

import random

import numpy as np
import pytest

import alsoliked
from alsoliked.cli.app import application
from alsoliked.models.ease.description import learnt_of_time
from tests.helpers import ids
from tests.models.sequence.planted import DAY, START, chains, drifting, event, fashions, groceries


@pytest.fixture(scope="module")
def chain():
    return alsoliked.fit(chains())


@pytest.fixture(scope="module")
def fashion():
    return alsoliked.fit(fashions())


@pytest.fixture(scope="module")
def grocer():
    return alsoliked.fit(groceries())


def numbers(results):
    return [int(result.id[1:]) for result in results]


def hit_rate(rows, model=None):
    """Of the items that people first met in the last tenth of the time."""
    cut = np.quantile([row["time"] for row in rows], 0.9)
    lists = alsoliked.fit([row for row in rows if row["time"] < cut], model).recommend_all()
    later = {(row["user"], row["item"]) for row in rows if row["time"] >= cut}
    return np.mean([pair in later for pair in lists.select("user", "item").iter_rows()])


def assert_reasons_add_up(results):
    assert results
    for result in results:
        assert sum(reason.score for reason in result.because) == pytest.approx(result.score, 1e-4)


@pytest.mark.parametrize(("rows", "least"), [(fashions, 2), (drifting, 1.4)])
def test_the_default_foretells_the_future_far_better_than_taste_alone(rows, least):
    assert hit_rate(rows()) > least * hit_rate(rows(), "ease")


def test_times_that_say_nothing_leave_taste_alone():
    rows = drifting()
    times = np.random.default_rng(0).permutation([row["time"] for row in rows])
    rows = [row | {"time": time} for row, time in zip(rows, times.tolist(), strict=True)]
    default, plain = alsoliked.fit(rows), alsoliked.fit(rows, "ease")
    for user in ("u1", "u2", "u3"):
        assert ids(default.recommend(user)) == ids(plain.recommend(user))
    assert hit_rate(rows) > 0.95 * hit_rate(rows, "ease")
    assert "taste alone" in learnt_of_time(default.model, default.snapshot().data)[0]


def test_what_is_rising_is_a_reason_and_the_reasons_add_up(fashion):
    results = fashion.recommend("u1", 40, explain=True)
    assert_reasons_add_up(results)
    assert min(numbers(results[:5])) > 250
    assert "trending" in {reason.kind for reason in results[0].because}


def test_an_item_whose_day_is_over_is_not_said_to_be_trending(fashion):
    results = fashion.recommend(items=["i30"], only=[f"i{n}" for n in range(60)], explain=True)
    assert {reason.kind for result in results[:5] for reason in result.because[:1]} == {"item"}


def test_a_cart_is_the_latest_step_however_long_the_history():
    shop = alsoliked.fit(drifting())
    for user in ("u1", "u2", "u3"):
        genre = min(set(range(15)) - {item // 30 for item in numbers(shop.history(user))})
        listed = numbers(shop.recommend(user, items=[f"i{genre * 30 + n}" for n in range(2)]))
        assert sum(item // 30 == genre for item in listed) >= 3


def test_a_named_model_or_half_life_takes_no_other_notice_of_time():
    rows = fashions(people=100)
    named, fading = alsoliked.fit(rows, "ease"), alsoliked.fit(rows, half_life=30)
    at_once = alsoliked.fit([row | {"time": START} for row in rows])
    assert named.recommend("u1") == at_once.recommend("u1")
    assert fading.recommend("u1") == alsoliked.fit(rows, "ease", half_life=30).recommend("u1")
    assert named.recommend("nobody") == named.popular()


def test_a_stranger_gets_what_is_trending(fashion):
    assert fashion.recommend("nobody") == fashion.trending()
    assert min(numbers(fashion.trending())) > 270
    assert {result.source for result in fashion.trending()} == {"trending"}


def test_in_a_quiet_shop_last_years_bestseller_is_not_trending():
    rows = [event(n, 0, 0) for n in range(30)] + [event(n, 1, 365) for n in range(30, 36)]
    shop = alsoliked.fit(rows)
    assert (ids(shop.trending()), ids(shop.popular())) == (["i1", "i0"], ["i0", "i1"])


def test_a_few_guests_who_only_look_make_no_trend():
    rows = [event(n, n % 3, n / 24) for n in range(90)]
    rows += [event(100 + n, 7, 4, "view") for n in range(20)]
    assert ids(alsoliked.fit(rows).trending()).index("i7") == 3


BAD_TIMES = {
    "some rows have none": lambda rows: [
        r | {"time": None} if n % 5 == 0 else r for n, r in enumerate(rows)
    ],
    "1970 and 2099": lambda rows: [*rows, event(1, 5, -START / DAY + 1), event(2, 7, 27_000)],
    "a quiet year": lambda rows: [*rows, event(1, 5, 665)],
    "an import at one moment": lambda rows: [
        r | {"time": START} if r["time"] < START + 200 * DAY else r for r in rows
    ],
    "one person a thousand times": lambda rows: [
        *rows,
        *(event(1, 5, 299 + n / 999) for n in range(1000)),
    ],
    "one person on every item": lambda rows: [
        *rows,
        *(event(0, n, 300 + n / 999) for n in range(250)),
    ],
}


@pytest.mark.parametrize("spoilt", BAD_TIMES.values(), ids=BAD_TIMES)
def test_bad_times_leave_the_lists_sensible(spoilt):
    shop = alsoliked.fit(spoilt(fashions()))
    assert min(numbers(shop.trending(3))) > 250
    assert np.median(numbers(shop.recommend("u4"))) > 250
    assert all(abs(item - 250) < 50 for item in numbers(shop.up_next(items=["i246", "i249"], n=5)))
    assert set(ids(shop.buy_again("u2", 99))) == set(ids(shop.history("u2")))


def test_a_new_item_with_a_catalogue_entry_gets_its_chance():
    catalog = [{"item": f"i{n}", "tags": f"genre{n // 30}"} for n in range(450)]
    shop = alsoliked.fit(drifting(), catalog=[*catalog, {"item": "new", "tags": "genre0"}])
    assert "new" in ids(shop.recommend(items=["i1", "i2"], n=30, fallback=False))


def test_the_next_item_follows_the_last_and_not_the_first(chain):
    assert numbers(chain.up_next(items=["i20", "i40"], n=1)) == [41]
    assert numbers(chain.up_next(items=["i40", "i20"], n=1)) == [21]
    assert numbers(chain.up_next("u1", items=["i30"], n=1)) == [31]
    assert_reasons_add_up(chain.up_next("u1", 60, explain=True))


def test_the_next_item_is_found_for_most_people(chain):
    last = {row["user"]: int(row["item"][1:]) for row in chains()}
    lists = chain.up_next_all(1, include_seen=True).select("user", "item").iter_rows()
    assert np.mean([int(item[1:]) == (last[user] + 1) % 60 for user, item in lists]) > 0.95


def test_a_visits_own_items_come_back_only_if_asked(chain):
    assert 21 not in numbers(chain.up_next(items=["i21", "i20"]))
    assert numbers(chain.up_next(items=["i21", "i20"], n=1, include_seen=True)) == [21]


def test_what_was_disliked_never_comes_back_in_a_visit():
    rows = [event(user, item, item) for user in range(5) for item in range(3)]
    shop = alsoliked.fit([*rows, event(9, 1, 0, "dislike")])
    assert "i1" not in ids(shop.up_next("u9", items=["i1", "i0"], include_seen=True))


def test_buy_again_lists_what_is_due_before_what_was_just_bought(grocer):
    # Week 30 is next. It brings i1 for u2, who has just had i2; and i2 for u6, with i1 too.
    for user, due, not_due in (("u2", "i1", "i2"), ("u0", "i2", "i1")):
        listed = ids(grocer.buy_again(user, 100))
        assert listed[0] == "i0" and due in listed[:3]
        assert set(listed) == set(ids(grocer.history(user))) > {not_due}
    chances = {user: {r.id: r.score for r in grocer.buy_again(user)} for user in ("u2", "u3")}
    assert chances["u2"]["i1"] > 1.5 * chances["u3"]["i1"]
    results = grocer.buy_again("u2", explain=True)
    assert_reasons_add_up(results)
    assert "due" in {reason.kind for reason in results[ids(results).index("i1")].because}


def test_nothing_is_due_where_no_one_has_had_anything_twice():
    def kinds(rows):
        results = alsoliked.fit(rows).buy_again("u0", explain=True)
        assert_reasons_add_up(results)
        return {reason.kind for result in results for reason in result.because}

    rows = [event(user, item, 10 * item) for user in range(3) for item in range(5)]
    assert kinds(rows) == {"bought"}
    assert kinds([*rows, event(1, 0, 20)]) == {"bought", "due"}


def test_buy_again_holds_only_what_was_had_and_kept():
    rows = [
        event(0, n, n, kind) for n, kind in enumerate(["purchase", "view", "add_to_cart", "play"])
    ]
    rows += [event(0, 4, 4), event(0, 4, 5, "refund"), event(0, 5, 4), event(0, 5, 5, "hide")]
    shop = alsoliked.fit([*rows, event(1, 6, 0)])
    assert sorted(ids(shop.buy_again("u0"))) == ["i0", "i3"]
    assert shop.buy_again("nobody") == []


def test_history_by_type_is_newest_first():
    steps = [
        (1, "view"),
        (2, "view"),
        (3, "purchase"),
        (1, "view"),
        (2, "purchase"),
        (4, "dislike"),
    ]
    shop = alsoliked.fit([event(0, item, day, kind) for day, (item, kind) in enumerate(steps)])
    assert ids(shop.history("u0", types=["view"], n=10)) == ["i1", "i2"]
    assert ids(shop.history("u0", 10)) == ["i2", "i1", "i3"]
    assert ids(shop.history("u0", 1, offset=1, exclude=["i1"])) == ["i3"]
    assert ids(shop.history("u0", types="dislike")) == ["i4"]
    assert ids(shop.history("u0")) == ["i2", "i3", "i1", "i4"]
    with pytest.raises(alsoliked.InputError, match=r"veiw.*view"):
        shop.history("u0", types="veiw")


def test_what_is_missing_is_named(examples, chain):
    with pytest.raises(alsoliked.InputError, match="position_column"):
        alsoliked.fit(examples / "shop.csv").up_next("ada")
    with pytest.raises(alsoliked.InputError, match="trending needs times"):
        chain.trending()
    old = alsoliked.load(examples / "games-format-1.model")
    for question in (old.up_next, old.buy_again):
        with pytest.raises(alsoliked.InputError, match="Fit it again"):
            question("John")


def answers(shop):
    asked = (shop.recommend, shop.up_next, shop.buy_again, lambda user: shop.history(user, 5))
    return [shop.trending(), *(ask(user) for ask in asked for user in ("u1", "u2"))]


def test_row_order_threads_and_saving_change_nothing(grocer, tmp_path):
    rows = groceries()
    random.Random(0).shuffle(rows)
    assert answers(alsoliked.fit(rows, threads=1)) == answers(grocer)
    grocer.save(tmp_path / "grocer.model")
    assert answers(alsoliked.load(tmp_path / "grocer.model")) == answers(grocer)


@pytest.mark.parametrize("question", ["recommend", "up_next", "buy_again"])
def test_lists_in_bulk_equal_single_ones(grocer, question):
    lists = getattr(grocer, f"{question}_all")(5).filter(user="u7")
    assert lists["item"].to_list() == ids(getattr(grocer, question)("u7", 5))


def test_the_commands_answer_and_inspect_says_what_was_learnt(grocer, tmp_path, capfd):
    def run(command, *arguments):
        application([command])([command, *map(str, arguments)], standalone_mode=False)
        return capfd.readouterr().out

    grocer.save(saved := tmp_path / "grocer.model")
    assert "due again (" in run("buy-again", saved, "u2", "--explain")
    assert "up-next" in run("up-next", saved, "--item", "i5", "--item", "i6")
    assert run("trending", saved, "-n", 1).split()[3::2] == ["i0", "trending"]
    assert len(run("history", saved, "u2", "--types", "purchase", "-n", 3).splitlines()) == 4
    words = run("inspect", saved)
    assert "Learnt from the latest tenth" in words and "a like fades by half in about" in words
