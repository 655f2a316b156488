"""A store fits `up_next` and `buy_again` with its table only once they are in use."""

import pytest

import alsoliked
from alsoliked.live.db import rebuilds
from alsoliked.live.errors import ReadOnlyError
from alsoliked.live.refresh import on_demand, worker
from alsoliked.server.warming import warm
from tests.helpers import ids
from tests.live.support import eventually, sql
from tests.models.sequence.planted import event, groceries

ROWS = groceries(people=40, weeks=8)
LATE = event(0, 5, 60)


@pytest.fixture(autouse=True)
def large(connect, never_small, monkeypatch):
    """Too large to fit at a read, and rebuilt only when a test says so."""
    monkeypatch.setattr(on_demand, "QUICK_TO_FIT", 0)
    monkeypatch.setattr(on_demand, "PAIRS_FOR_A_STAND_IN", 100)
    monkeypatch.setattr(worker, "is_due", lambda state: False)
    connect(auto_refresh=False).import_events(ROWS)


def stored(connect):
    engine = connect(auto_refresh=False).snapshot().engine
    return {name for name in ("up_next", "buy_again") if engine.has_fitted(name)}


def noted(target, name):
    return name in sql(target, "SELECT built FROM alsoliked_build")[0][0]


def test_rebuilds_fit_just_what_any_process_has_asked_for(connect, target):
    reader, writer = connect(auto_refresh=False), connect(auto_refresh=False)
    warm(reader)
    assert stored(connect) == set()
    reader.buy_again("u3")
    eventually(lambda: noted(target, "buy_again"))
    assert not writer.status().stale
    for full in (False, True):
        writer.record_many([LATE])
        writer.refresh(full=full)
        assert stored(connect) == {"buy_again"}


@pytest.mark.parametrize("by_hand", [True, False])
def test_what_one_process_had_to_fit_is_stored_for_the_next(connect, target, monkeypatch, by_hand):
    monkeypatch.setattr(worker, "is_due", lambda state: True)
    monkeypatch.setattr(worker, "start", lambda database: database.use(worker._rebuild))
    connect(auto_refresh=not by_hand).up_next("u3")
    eventually(lambda: noted(target, "up_next"))
    if by_hand:
        connect(auto_refresh=False).refresh()
    eventually(lambda: stored(connect) == {"up_next"})
    assert connect().buy_again("u3") == alsoliked.fit(ROWS).buy_again("u3")


@pytest.mark.parametrize("question", ["up_next", "buy_again"])
def test_after_a_refresh_even_the_first_answer_is_that_of_a_fit(connect, question):
    assert getattr(connect(), question)("u3") == getattr(alsoliked.fit(ROWS), question)("u3")


def test_on_a_live_site_a_stand_in_answers_until_the_next_rebuild(connect, target):
    site, fitted = connect(), alsoliked.fit([*ROWS, LATE])
    site.record_many([LATE])
    assert site.up_next("u3") == site.recommend("u3")
    assert set(ids(site.buy_again("u3", 100))) == set(ids(fitted.buy_again("u3", 100)))
    assert not any(map(site.snapshot().engine.has_fitted, ("up_next", "buy_again")))
    eventually(lambda: noted(target, "up_next") and noted(target, "buy_again"))
    connect().refresh()
    assert stored(connect) == {"up_next", "buy_again"}
    assert site.up_next("u3") == fitted.up_next("u3") != site.recommend("u3")


def test_a_stand_in_calls_for_a_rebuild_though_nothing_has_changed(connect, target):
    as_if_in_the_background = """replace(built, '"required":1', '"required":0')"""
    sql(target, f"UPDATE alsoliked_build SET built = {as_if_in_the_background}")
    site = connect()
    assert site.up_next("u3") == site.recommend("u3")
    eventually(lambda: site.status().stale)


def test_lists_for_everyone_take_no_stand_in(connect, monkeypatch):
    monkeypatch.setattr(on_demand, "_may_lag", lambda session: True)
    assert connect().up_next_all().equals(alsoliked.fit(ROWS).up_next_all())


def test_a_process_that_cannot_write_fits_its_own(connect, monkeypatch):
    def refuse(*_):
        raise ReadOnlyError("A replica.")

    monkeypatch.setattr(rebuilds, "note_asked", refuse)
    site, expected = connect(), alsoliked.fit(ROWS).up_next("u3")
    site.record_many([LATE])
    eventually(lambda: site.up_next("u3") == expected)
