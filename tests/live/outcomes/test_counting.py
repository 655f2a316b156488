"""Counts reach the store by themselves, whatever becomes of the process or the database."""

import os
import runpy
import sqlite3
import subprocess
import sys
import time
from concurrent.futures import ThreadPoolExecutor
from contextlib import closing
from pathlib import Path

import psycopg
import pytest

import alsoliked
from alsoliked.live.db.postgres import PostgresSession
from alsoliked.live.errors import StoreError
from alsoliked.live.outcomes import counting
from tests.server.clients import wait_until

SERVING = """
import multiprocessing, os, sys, time
import alsoliked

shop = alsoliked.connect(sys.argv[1], auto_refresh=False)
shop.shelf("home", "ada")
child = multiprocessing.get_context("fork").Process(target=shop.shelf, args=["home", "bo"])
child.start()
child.join()
shop.shelf("home", "bo")
if sys.argv[2] == "crash":
    time.sleep(1)
    os._exit(0)
"""


@pytest.fixture(autouse=True)
def _quickly(monkeypatch):
    monkeypatch.setattr(counting, "FLUSH_SECONDS", 0.01)
    monkeypatch.setattr(counting, "RETRY_SECONDS", 0.01)
    monkeypatch.setattr(counting, "BRIEF_SECONDS", 0.05)


def shown(store):
    total = store.report("home").total
    return total.people, total.lists


def test_workers_and_threads_add_up(site, connect):
    workers = [connect(auto_refresh=False) for _ in range(3)]
    with ThreadPoolExecutor(4) as pool:
        list(pool.map(lambda n: workers[n % 3].shelf("home", f"p{n % 50}"), range(600)))
    wait_until(lambda: shown(site) == (50, 600), 10)


@pytest.mark.skipif(not hasattr(os, "fork"), reason="There is no fork here.")
def test_a_fork_an_exit_and_a_crash_a_second_later_lose_and_repeat_nothing(site, target):
    how = "crash" if "://" in target else "exit"
    subprocess.run([sys.executable, "-c", SERVING, target, how], check=True, timeout=120)
    assert shown(site) == (2, 3)


def test_reads_go_on_while_no_count_can_be_written(site, connect, target):
    worker = connect(auto_refresh=False, timeout=0.01)
    if is_postgres := "://" in target:
        other = psycopg.connect(target, autocommit=True)
        other.execute("ALTER TABLE alsoliked_tallies ADD CONSTRAINT refusing CHECK (false)")
    else:
        (other := sqlite3.connect(target, isolation_level=None)).execute("BEGIN IMMEDIATE")
    with closing(other):
        worker.shelf("home", "ada")
        wait_until(lambda: worker._server.counts._is_failing, 10)
        assert len(worker.shelf("home", "bo")) == 3 and shown(worker) == (0, 0)
        other.execute(
            "ALTER TABLE alsoliked_tallies DROP CONSTRAINT refusing" if is_postgres else "END"
        )
    wait_until(lambda: shown(site) == (2, 2), 10)


@pytest.mark.parametrize("went_through", [True, False])
def test_a_commit_whose_answer_is_lost_counts_once(postgres_url, monkeypatch, went_through):
    def end_unheard(session, write):
        if went_through:
            session._end("COMMIT")
        session.connection.close()
        raise psycopg.OperationalError("server closed the connection unexpectedly")

    with alsoliked.connect(postgres_url, auto_refresh=False) as store:
        store.set_shelf("home")
        with store._server.counts._writing:
            store.shelf("home", "ada")
            with monkeypatch.context() as patched, pytest.raises(StoreError):
                patched.setattr(PostgresSession, "commit", end_unheard)
                store.flush()
        store.shelf("home", "ada")
        store.flush()
        assert shown(store) == (1, 2)


def test_on_a_lent_connection_counts_outlast_the_applications_rollback(site, target):
    with closing((psycopg if "://" in target else sqlite3).connect(target)) as connection:
        lent = alsoliked.connect(lambda: connection, create=False, auto_refresh=False)
        lent.record("ada", "i0", "view")
        lent.shelf("home", "ada")
        time.sleep(0.05)
        lent.close()
        connection.rollback()
    wait_until(lambda: shown(site) == (1, 1), 10)
    assert site.events_of("ada") == []


def test_the_simulated_shop_finds_the_personal_list_best(tmp_path, monkeypatch, capsys):
    script = str(Path(__file__).parents[3] / "examples" / "simulated_shop.py")
    monkeypatch.setattr(sys, "argv", [script, str(tmp_path / "shop.db")])
    runpy.run_path(script, run_name="__main__")
    assert '"personal" is the best.' in capsys.readouterr().out
