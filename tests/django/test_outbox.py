"""A separate store on a real PostgreSQL that goes down, and a site that is really killed."""

import signal
import time
from pathlib import Path

import pytest

import alsoliked
from tests.servers import running_postgres

SET_UP = """
run("migrate", "--run-syncdb")
me, leaver = (Member.objects.create(name=str(pk), pk=pk) for pk in (1, 2))
dune, emma, ubik = made(Book, "Dune Emma Ubik")
"""
ME, LEAVER = (f"user:00000000-0000-0000-0000-00000000000{pk}" for pk in (1, 2))
DUNE, EMMA, UBIK = (f"shop.book:{pk}" for pk in (1, 2, 3))
on_sqlite = pytest.mark.parametrize("database", ["sqlite"], indirect=True)


@pytest.fixture(scope="module")
def store_server(postgres):
    """Not the server of the site's own database, which stays up."""
    with running_postgres(fsync="off") as server:
        yield server


@pytest.fixture
def url(store_server):
    if store_server.process is None:
        store_server.start()
    return store_server.new_database()


@pytest.fixture
def site(start_site, url):
    site = start_site(ALSOLIKED={"URL": url})
    site(SET_UP)
    return site


def stored(url):
    with alsoliked.connect(url, create=False) as store:
        return sorted(store.export().select("user", "item", "type").rows())


def wait_until(condition):
    deadline = time.monotonic() + 60
    while not condition():
        assert time.monotonic() < deadline
        time.sleep(0.05)


def test_committed_writes_outlast_an_outage_and_a_crash(site, start_site, store_server, url):
    site("likes(leaver, dune); likes(me, ubik)")
    store_server.stop(crash=True)
    assert site("taste(me).like(dune)") is None
    site("""
        with transaction.atomic():
            taste(me).unlike(dune)
            for _ in "12":
                taste(me).record(dune, "purchase", basket="order")
            with suppress(KeyError), transaction.atomic():
                taste(me).record(emma, "view")
                raise KeyError
        taste(me).rate(dune, 50)
        request = guest_request()
        taste(request).bookmark(emma)
        login(request, me)
        ubik.delete()
        leaver.delete()
        taste(me).like(emma)
    """)
    back = time.time()
    site.process.kill()
    site.process.wait()
    store_server.start()
    assert stored(url) == [(ME, UBIK, "like"), (LEAVER, DUNE, "like")]

    restarted = start_site(ALSOLIKED={"URL": url})
    restarted("_ = request_started.send(None)")
    wait_until(lambda: not restarted("QueuedWrite.objects.count()"))
    assert stored(url) == [(ME, DUNE, "purchase"), (ME, EMMA, "bookmark"), (ME, EMMA, "like")]
    with alsoliked.connect(url, create=False) as store:
        assert max(event.time for event in store.events_of(ME)) < back, "dated when they were made"


def test_a_crash_between_the_two_commits_counts_a_write_once(site, start_site, url):
    site("""
        from alsoliked.django.writes import Write
        apply = Write.apply
        Write.apply = lambda *both: (apply(*both), os.kill(os.getpid(), signal.SIGKILL))
        with transaction.atomic():
            taste(me).record(dune, "view")
            taste(me).record(dune, "view")
    """)
    assert site.process.wait() == -signal.SIGKILL
    assert stored(url) == [(ME, DUNE, "view")]
    restarted = start_site(ALSOLIKED={"URL": url})
    assert restarted("QueuedWrite.objects.count()") == 2
    assert "Events: 2." in restarted('run("alsoliked_refresh")')


@on_sqlite
def test_an_idle_site_delivers_and_signals_when_the_store_is_back(site, store_server, url):
    store_server.stop()
    site("""
        told = []
        def note(instance, user, **_):
            told.append([instance.title, user.name])
        signals.liked.connect(note)
        likes(me, dune, dune)
    """)
    store_server.start()
    wait_until(lambda: site("told"))
    assert site("told") == [["Dune", "1"]]
    assert stored(url) == [(ME, DUNE, "like")]


@on_sqlite
def test_nothing_that_a_forgotten_person_did_stays_queued(site, store_server, url, database):
    site('connection.cursor().execute("PRAGMA journal_mode = WAL").close()')
    store_server.stop()
    site("""
        request = guest_request()
        taste(request).record(dune, "view", basket="secret")
        login(request, leaver)
        taste(leaver).record(emma, "purchase", basket="secret")
        likes(me, dune)
    """)
    files = list(Path(database["NAME"]).parent.iterdir())
    assert any(b"secret" in file.read_bytes() for file in files)
    site("taste(leaver).forget()")
    assert not any(b"secret" in file.read_bytes() for file in files)
    store_server.start()
    assert site("counts(dune)") == [1, 0]
    assert stored(url) == [(ME, DUNE, "like")]


def test_workers_that_deliver_at_once_keep_the_order(site, store_server, url):
    store_server.stop()
    site("""
        from concurrent.futures import ThreadPoolExecutor
        from alsoliked.django.backends import get_backend
        from alsoliked.django.writes import Write
        for number in range(40):
            taste(me).record(dune, "play", value=number)
        applied, apply = [], Write.apply
        def noting(write, store):
            has_changed = apply(write, store)
            applied.append(write.arguments["value"])
            return has_changed
        Write.apply = noting
    """)
    store_server.start()
    site("list(ThreadPoolExecutor(4).map(lambda _: get_backend().outbox.drain(), range(4)))")
    assert site("applied") == list(range(40))


@on_sqlite
def test_a_store_that_is_slow_to_fail_holds_up_only_one_write(site):
    site("""
        from alsoliked.django.writes import Write
        from alsoliked.live.errors import StoreUnavailableError
        import threading
        tries = []
        def hang(write, store):
            tries.append(threading.current_thread() is threading.main_thread())
            time.sleep(1.1)
            raise StoreUnavailableError("timed out")
        Write.apply = hang
        likes(me, dune, emma, ubik)
    """)
    assert site("sum(tries), QueuedWrite.objects.count()") == [1, 3]
