import gc
import os
import subprocess
import sys
import threading
import weakref
from concurrent.futures import ThreadPoolExecutor
from contextlib import closing

import pytest

import alsoliked
from alsoliked.live.errors import StoreUnavailableError
from alsoliked.live.refresh import table_cache
from tests.helpers import ids
from tests.live.support import driver, sql

pytestmark = pytest.mark.filterwarnings("ignore:.*fork:DeprecationWarning")


def in_processes(count, work):
    children = []
    for number in range(count):
        if not (child := os.fork()):
            try:
                work(number)
                os._exit(0)
            except BaseException:
                sys.excepthook(*sys.exc_info())
            finally:
                os._exit(1)
        children.append(child)
    assert [os.waitpid(child, 0)[1] for child in children] == [0] * count


def test_acknowledged_writes_survive_kill_9(target):
    run = subprocess.run(
        [sys.executable, "-m", "tests.live.crashes", target, "4"], capture_output=True, text=True
    )
    assert run.stdout == "4 kills lost nothing.\n", run.stderr


def test_eight_processes_make_one_store_and_lose_nothing(target):
    def work(number):
        with alsoliked.connect(target, auto_refresh=False) as store:
            for turn in range(25):
                store.record(turn % 3, f"own {number}", "view")
                users = sorted(range(5), reverse=number % 2)
                store.record_many({"user": n, "item": "same", "id": f"{turn}-{n}"} for n in users)
                store.mark("torn", turn, "like" if number % 2 else "dislike")
                store.set_item(turn, title=str(number))
                if turn == number:
                    store.refresh()

    in_processes(8, work)
    with alsoliked.connect(target) as store:
        assert store.status().events == len(store.events()) == 8 * 25 + 25 * 5 + 25
        assert store.count_likes("torn") + store.count_dislikes("torn") == 25


def test_threads_share_a_store_and_each_sees_its_own_writes(shop, stale):
    def work(number):
        store = shop if number % 2 else stale
        for item in ("Aster", "Brine", "Cinder", "Dune"):
            store.record(number, item)
            assert item not in ids(store.recommend(number))
            if item == "Brine":
                store.refresh()

    with ThreadPoolExecutor(6) as pool:
        list(pool.map(work, range(12)))
    assert shop.status().events == 11 + 48


def test_a_writer_waits_its_turn_up_to_the_timeout(tmp_path, monkeypatch):
    monkeypatch.setattr("alsoliked.live.db.sqlite.WAIT_SECONDS", 0.01)
    path = str(tmp_path / "shop.db")
    with alsoliked.connect(path) as patient, closing(driver(path)) as other:
        other.execute("BEGIN IMMEDIATE")
        with (
            alsoliked.connect(path, timeout=0.05) as hasty,
            pytest.raises(StoreUnavailableError, match="Another connection"),
        ):
            hasty.record("ada", "Myst")
        (writer := threading.Thread(target=patient.record, args=["ada", "Doom"])).start()
        writer.join(0.2)
        other.execute("COMMIT")
        writer.join()
        assert patient.items == ["Doom"]


BATCH = [{"user": n % 50, "item": f"{n:0100}"} for n in range(5000)]


def test_a_file_that_cannot_grow_gives_a_clear_error_and_no_half_batch(tmp_path):
    resource = pytest.importorskip("resource")

    def work(_):
        with alsoliked.connect(tmp_path / "shop.db", auto_refresh=False) as store:
            store.record("ada", "Doom")
            usual = resource.getrlimit(resource.RLIMIT_FSIZE)
            resource.setrlimit(resource.RLIMIT_FSIZE, (400_000, usual[1]))
            with pytest.raises(StoreUnavailableError, match="disk"):
                store.record_many(BATCH)
            assert store.status().events == 1
            resource.setrlimit(resource.RLIMIT_FSIZE, usual)
            assert store.record_many(BATCH) == len(BATCH)

    in_processes(1, work)


def test_a_full_server_gives_a_clear_error_and_no_half_batch(postgres_url):
    with alsoliked.connect(postgres_url, auto_refresh=False) as store:
        sql(
            postgres_url,
            "CREATE FUNCTION fail() RETURNS trigger LANGUAGE plpgsql "
            "AS 'BEGIN RAISE disk_full; END';"
            "CREATE TRIGGER fails BEFORE INSERT ON alsoliked_events FOR EACH ROW "
            "WHEN (NEW.arrival = 4000) EXECUTE FUNCTION fail()",
        )
        with pytest.raises(StoreUnavailableError, match="is full"):
            store.record_many(BATCH)
        assert sql(postgres_url, "SELECT count(*) FROM alsoliked_events") == [(0,)]
        assert store.record_many(BATCH) == store.status().events == len(BATCH)


def test_a_restarted_postgres_is_reconnected_to(postgres, postgres_url):
    with alsoliked.connect(postgres_url) as store:
        store.record("ada", "Doom")
        postgres.stop(crash=True)
        postgres.start()
        store.record("ada", "Myst")
        postgres.stop()
        try:
            for call in (lambda: store.record("ada", "lost"), store.popular, store.refresh):
                with pytest.raises(StoreUnavailableError):
                    call()
        finally:
            postgres.start()
        assert store.items == ["Doom", "Myst"]


def test_old_tables_are_freed_though_the_collector_would_not_run(connect, monkeypatch):
    monkeypatch.setattr(table_cache, "GARBAGE_BYTES", 200_000)
    store, old = connect("user-knn"), []
    store.import_events([(n % 400, n % 97) for n in range(2000)])
    gc.disable()
    try:
        for turn in range(10):
            store.record("ada", turn)
            old.append(weakref.ref(store.snapshot().data))
        assert sum(table() is not None for table in old) <= 4
    finally:
        gc.enable()


def test_reads_writes_and_rebuilds_import_no_polars_or_sqlalchemy(shop, target):
    script = (
        "import sys, alsoliked; s = alsoliked.connect(sys.argv[1]); s.rate('ada', 'Dune', 4);"
        "s.add_basket('ab'); s.set_item('a', title='b'); s.forget('bo'); s.recommend('ada');"
        "s.refresh(); s.events(); print({'polars', 'sqlalchemy'} & set(sys.modules))"
    )
    run = subprocess.run([sys.executable, "-c", script, target], capture_output=True, text=True)
    assert run.stdout == "set()\n", run.stderr
