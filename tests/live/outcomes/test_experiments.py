from collections import Counter

import pytest

from alsoliked.errors import InputError
from alsoliked.live.outcomes.settings import Experiment

VARIANTS = {"control": {}, "short": {"n": 1}, "nothing": None}
PEOPLE = [f"p{number}" for number in range(300)]


def variant_of(store, user):
    return store.shelf("home", user).variant


def standing(store):
    variants = store.report("home").experiment.variants
    return {one.name: (one.people, one.converted, one.revenue) for one in variants if one.people}


def test_a_person_has_one_variant_in_every_process_and_no_list_still_enrols(site, connect):
    shares = {"control": 60, "short": 20, "nothing": 20}
    assert site.experiment("home", VARIANTS, shares=shares)
    assert not site.experiment("home", VARIANTS, shares=shares)
    assert not site.status().stale
    other = connect(auto_refresh=False)
    pages = [site.shelf("home", user) for user in PEOPLE]
    assert [variant_of(other, user) for user in PEOPLE] == [page.variant for page in pages]
    kinds = {(page.variant, len(page), page.id is None) for page in pages}
    assert kinds == {("control", 3, False), ("short", 1, False), ("nothing", 0, True)}
    sizes = Counter(page.variant for page in pages)
    assert 130 < sizes["control"] < 230
    assert variant_of(site, None) == "control"
    other.close()
    assert standing(site) == {name: (size, 0, 0) for name, size in sizes.items()}
    assert site.report("home").total.lists == 2 * (300 - sizes["nothing"]) + 1


def test_all_that_a_person_did_between_entering_and_the_stop_counts(wait, site):
    site.experiment("home", VARIANTS)
    site.record("ada", "i7", "purchase", revenue=1000)
    site.record("never served", "i7", "purchase", revenue=1000)
    variant = variant_of(site, "ada")
    wait(1)
    site.record("ada", "i7", "refund")
    site.record("ada", "i8", "purchase", revenue=3)
    site.record("ada", "i9", "purchase", revenue=4)
    variant_of(site, "ada")
    site.stop_experiment("home")
    site.record("ada", "i10", "purchase", revenue=1000)
    assert variant_of(site, "bo") is None
    assert standing(site) == {variant: (1, 1, 7)}
    assert site.report("home").total.purchases == 0
    assert site.report("home").experiment.verdict.startswith("It ended with no winner.")
    site.experiment("home", VARIANTS)
    assert standing(site) == {}


def test_a_guest_keeps_their_variant_at_login_and_counts_once(site, connect):
    site.experiment("home", VARIANTS)
    other, expected = connect(auto_refresh=False), Counter()
    for number in range(20):
        guest, account = f"guest{number}", f"account{number}"
        own = variant_of(site, account) if number % 2 else None
        brought = variant_of(other, guest)
        site.merge(guest, account)
        assert variant_of(other, account) == variant_of(site, account) == (own or brought)
        site.record(account, "i5", "purchase", revenue=1)
        expected[own or brought] += 1
    assert variant_of(connect(auto_refresh=False), account) == own
    other.flush()
    assert standing(site) == {name: (size, size, size) for name, size in expected.items()}


def test_the_winner_by_another_goal_is_named_and_adopted(site):
    site.experiment("home", {"control": {}, "short": {"n": 1}}, goal="listen")
    with pytest.raises(InputError, match="no winner yet"):
        site.stop_experiment("home", adopt=True)
    players = [user for user in PEOPLE if variant_of(site, user) == "short"]
    site.record_many({"user": user, "item": "i0", "type": "play"} for user in players[10:] * 2)
    result = site.report("home").experiment
    assert result.variants[1].converted == len(players) - 10
    assert result.verdict.startswith('"short" is better.')
    assert site.stop_experiment("home", adopt=True) == "short"
    assert site.shelf_settings()["home"].n == 1
    assert site.report("home").experiment.winner == "short"


def test_a_lopsided_split_is_a_fault(site):
    site.experiment("home", {"a": {}, "b": {}})
    site.forget([user for user in PEOPLE if variant_of(site, user) == "a"][20:])
    result = site.report("home").experiment
    assert (result.outcome, result.winner) == ("fault", None)
    assert "does not match its shares" in result.verdict


def test_variants_follow_their_shelf_and_end_with_it(site):
    site.experiment("home", {"a": {"n": 1}, "b": {"n": 2}})
    site.set_shelf("home", ask="popular", exclude=["i0"])
    assert site.shelf("home", "ada")[0].id == "i1"
    assert [shelf.n for shelf in site.shelf_forms("home")] == [10, 1, 2]
    site.delete_shelf("home")
    site.set_shelf("home", ask="popular")
    assert variant_of(site, "ada") is None


def test_mistakes_are_named_and_start_nothing(site):
    for variants, options, message in [
        ({"a": {}}, {}, "2 to 10 variants"),
        ({"a": {}, "b": 3}, {}, "table of settings"),
        ({"a": {}, "b\n": {}}, {}, "name"),
        ({"a": {}, "b": {"divercity": 1}}, {}, 'variant "b".*diversity'),
        ({"a": {}, "b": {"self": 1}}, {}, "Unknown setting"),
        ({"a": {}, "b": {"ask": "magic"}}, {}, "cannot ask"),
        ({"a": {}, "b": {"fields": ["cost"]}}, {}, "for all alike"),
        (VARIANTS, {"shares": {"control": 1}}, "a share for each"),
        (VARIANTS, {"shares": dict.fromkeys(VARIANTS, 0)}, "at least 0.1%"),
        (VARIANTS, {"goal": "purchse"}, "purchase"),
    ]:
        with pytest.raises(InputError, match=message):
            site.experiment("home", variants, **options)
    with pytest.raises(InputError, match="has no experiment"):
        site.stop_experiment("home")
    site.experiment("home", VARIANTS)
    with pytest.raises(InputError, match="Stop that first"):
        site.experiment("home", {"a": {}, "b": {}})
    for adopt, message in (("nothing", "is no list"), ("shrt", "short")):
        with pytest.raises(InputError, match=message):
            site.stop_experiment("home", adopt=adopt)
    assert site.report("home").experiment.stopped is None


def test_each_experiment_splits_people_anew(site):
    state = site._freshness.latest_state()
    keys = [state.user_key(str(number)) for number in range(8000)]
    first, second = (
        Experiment({"a": {}, "b": {}}, (0.5, 0.5), "purchase", seed, 0, 0) for seed in (1, 2)
    )
    cells = Counter((first.drawn_for(key), second.drawn_for(key)) for key in keys)
    assert len(cells) == 4 and all(abs(count - 2000) < 250 for count in cells.values())
