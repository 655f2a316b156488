"""PostgreSQL as it is hosted: behind a pooler, with odd settings, with roles and replicas."""

import threading
from concurrent.futures import ThreadPoolExecutor
from contextlib import closing

import pytest

import alsoliked
from alsoliked.live import schema
from alsoliked.live.errors import StoreUnavailableError
from alsoliked.live.refresh import background, building, worker
from tests.helpers import ids
from tests.live.support import driver, eventually, sql
from tests.servers import PASSWORD, running_postgres

psycopg = pytest.importorskip("psycopg")

PAIRS = [("ada", "Doom"), ("ada", "Myst"), ("bo", "Doom"), ("cy", "Zork")]
ODD_SETTINGS = {
    "extra_float_digits": "-3",
    "DateStyle": "German",
    "TimeZone": "Asia/Kathmandu",
    "bytea_output": "escape",
    "default_transaction_isolation": "serializable",
    "client_encoding": "LATIN1",
    "standard_conforming_strings": "off",
    "search_path": "shop",
    "statement_timeout": "2s",
}


def set_for_database(url, **settings):
    for name, value in settings.items():
        sql(url, f"""ALTER DATABASE {url.rpartition("/")[2]} SET "{name}" = '{value}'""")


@pytest.fixture
def hurried(monkeypatch):
    monkeypatch.setattr(background, "LOOK_SECONDS", 0.02)
    monkeypatch.setattr(worker, "is_due", lambda state: True)


def test_through_a_pooler_everything_works_and_nothing_is_left_behind(postgres_url, pgbouncer):
    url = pgbouncer(postgres_url)

    def work(number):
        with alsoliked.connect(url, auto_refresh=bool(number % 2)) as store:
            for turn in range(8):
                store.record(number, turn)
                store.set_item(turn, title=str(number))
                assert str(turn) not in ids(store.recommend(number))
                if turn % 4 == 3:
                    store.refresh()

    with ThreadPoolExecutor(4) as pool:
        list(pool.map(work, range(4)))
    with alsoliked.connect(url) as store:
        store.import_events(PAIRS)
        store.forget("cy")
        assert (store.status().events, ids(store.recommend("bo", 1))) == (35, ["Myst"])
    assert sql(postgres_url, "SELECT * FROM pg_locks WHERE locktype = 'advisory'") == []
    left = "SELECT name FROM pg_settings WHERE source = 'session' AND name LIKE 'enable%' UNION "
    for _ in range(3):
        assert sql(url, left + "SELECT name FROM pg_prepared_statements") == []


@pytest.mark.parametrize("pgbouncer", [3], indirect=True)
def test_through_a_pooler_one_rebuild_runs_at_a_time(postgres_url, pgbouncer, monkeypatch):
    def is_free(session):
        with session.rebuild_lock(wait=False) as got:
            return got

    url, build, seen = pgbouncer(postgres_url), building.build, []
    with alsoliked.connect(url) as store, alsoliked.connect(url) as other:
        monkeypatch.setattr(
            building,
            "build",
            lambda *given: seen.append(other._database.use(is_free)) or build(*given),
        )
        store.import_events(PAIRS)
        assert (seen, other._database.use(is_free)) == ([False], True)


@pytest.mark.parametrize("pgbouncer", [1], indirect=True)
def test_through_a_pooler_a_worker_rebuilds(postgres_url, pgbouncer):
    with alsoliked.connect(pgbouncer(postgres_url), auto_refresh=False) as store:
        store.import_events(PAIRS, refresh=False)
        assert worker.failure_of(worker.start(store._database)) is None
        assert ids(store.recommend("bo", 1)) == ["Myst"]


@pytest.mark.parametrize("how", ["own", "autocommit", "in a transaction"])
def test_no_setting_changes_an_answer(postgres_url, how):
    sql(postgres_url, "CREATE SCHEMA shop")
    set_for_database(postgres_url, **ODD_SETTINGS)
    rows = [
        {"user": f"é{n % 9}", "item": f"日本\\{n}", "time": 1_700_000_000.123457 + n * 1.000001}
        for n in range(200)
    ]
    with closing(driver(postgres_url, how == "autocommit")) as connection:
        target = postgres_url if how == "own" else lambda: connection
        with alsoliked.connect(target, auto_refresh=False) as store:
            for _ in range(3):
                store.import_events(rows, refresh=False)
            store.record("中", "本", "play", value=0.1234567890123456, time=1_700_000_000.654321)
            store.set_item("本", title="一冊")
            store.refresh()
        with alsoliked.connect(target) as store:
            (event,) = store.events_of("中")
            assert (event.value, event.time) == (0.1234567890123456, 1_700_000_000.654321)
            assert (store.status().events, store.history("中")[0].title) == (201, "一冊")
        assert connection.execute("SHOW client_encoding").fetchone() == ("LATIN1",)


def test_strict_isolation_by_default_fails_no_write(postgres_url):
    set_for_database(postgres_url, default_transaction_isolation="serializable")
    with alsoliked.connect(postgres_url, auto_refresh=False) as store:

        def work(number):
            return [store.record(turn, "Doom", id=turn) for turn in range(60)]

        with ThreadPoolExecutor(4) as pool:
            assert sum(map(sum, pool.map(work, range(4)))) == 60


@pytest.mark.parametrize("isolation", ["read committed", "repeatable read"])
def test_a_line_that_several_record_at_once_counts_once(postgres_url, isolation):
    set_for_database(postgres_url, default_transaction_isolation=isolation)
    together = threading.Barrier(4)
    with alsoliked.connect(postgres_url, auto_refresh=False) as store:

        def buy(order):
            together.wait(30)
            # Each customer is new at their first order and known at their second.
            return store.record(order // 2, "Doom", "purchase", basket=order)

        with ThreadPoolExecutor(4) as pool:
            assert sum(pool.map(buy, sorted([*range(40)] * 4))) == 40
    assert sql(postgres_url, "SELECT count(*) FROM alsoliked_events") == [(40,)]


def test_dropping_a_store_leaves_no_function(postgres_url):
    functions = "SELECT count(*) FROM pg_proc WHERE starts_with(proname, 'alsoliked')"
    with closing(driver(postgres_url)) as connection:
        schema.migrate(connection)
        assert sql(postgres_url, functions) == [(2,)]
        schema.drop(connection)
    assert sql(postgres_url, functions) == [(0,)]


def test_time_limits_cut_no_transaction_short(postgres_url):
    alsoliked.connect(postgres_url).close()
    with closing(driver(postgres_url, autocommit=False)) as other:
        limits = ("statement_timeout", "lock_timeout", "idle_in_transaction_session_timeout")
        set_for_database(postgres_url, **dict.fromkeys(limits, "300ms"))
        with alsoliked.connect(postgres_url) as store:
            other.execute("LOCK alsoliked_events")
            (unlock := threading.Timer(0.6, other.rollback)).start()
            assert store.record_many({"user": u, "item": i} for u, i in PAIRS) == 4
            unlock.join()
            store._database.write(lambda session: threading.Event().wait(0.6))


def test_a_connection_that_has_become_read_only_is_replaced(postgres, postgres_url):
    alsoliked.connect(postgres_url).close()
    set_for_database(postgres_url, default_transaction_read_only="on")
    with alsoliked.connect(postgres_url) as store:
        for call in (store.check_writable, lambda: store.record("ada", "Myst")):
            with pytest.raises(StoreUnavailableError, match="read-only"):
                call()
        assert store.items == []
        postgres.execute(f"ALTER DATABASE {postgres_url.rpartition('/')[2]} RESET ALL")
        store.record("ada", "Doom")
        store.check_writable()
        assert store.items == ["Doom"]


@pytest.mark.usefixtures("postgres")
def test_writes_follow_a_failover():
    with running_postgres(fsync="off") as first:
        with alsoliked.connect(first.url()) as store:
            store.import_events(PAIRS)
        with first.replica() as second:
            both = first.url().replace("@", f"@127.0.0.1:{second.port},")
            with alsoliked.connect(both) as store:
                # The replica is named first.
                store.check_writable()
                first.stop(crash=True)
                assert ids(store.recommend("bo", 1)) == ["Myst"]
                with pytest.raises(StoreUnavailableError, match="read-only"):
                    store.check_writable()
                second.execute("SELECT pg_promote()")
                store.record("bo", "Myst")
                assert store.status().events == 5


@pytest.fixture
def app_url(postgres, postgres_url):
    """For a login that may do nothing until it takes on the role `owner`."""
    postgres.execute(f"CREATE ROLE owner; CREATE ROLE app LOGIN NOINHERIT PASSWORD '{PASSWORD}'")
    postgres.execute("GRANT owner TO app")
    sql(postgres_url, 'CREATE SCHEMA "The Shop" AUTHORIZATION owner')
    yield postgres_url.replace("//shop:", "//app:")
    sql(postgres_url, "DROP OWNED BY owner CASCADE; DROP ROLE app, owner")


def as_owner(url):
    connection = psycopg.connect(url, autocommit=True, prepare_threshold=None)
    connection.execute('SET ROLE owner; SET search_path = "The Shop"')
    return connection


def test_a_background_rebuild_has_the_lent_connections_role(app_url, never_small, hurried):
    with closing(as_owner(app_url)) as connection, alsoliked.connect(lambda: connection) as store:
        store.import_events(PAIRS)
        connection.execute("""UPDATE alsoliked_build SET built = replace(built, 'me":1', 'me":')""")
        store.record("cy", "Myst")
        eventually(lambda: ids(store.similar_items("Zork")) == ["Myst"])
        assert store.status().last_error is None


def test_a_background_failure_that_cannot_be_stored_is_still_reported(
    postgres, app_url, never_small, hurried
):
    with closing(as_owner(app_url)) as connection, alsoliked.connect(lambda: connection) as store:
        store.import_events(PAIRS)
        postgres.execute("ALTER ROLE app NOLOGIN")
        store.record("cy", "Myst")
        eventually(lambda: "not permitted to log in" in (store.status().last_error or ""))
        store.refresh()
        assert store.status().last_error is None


def test_a_rebuild_that_cannot_write_is_reported(postgres_url, never_small, hurried):
    with alsoliked.connect(postgres_url, auto_refresh=False) as store:
        store.import_events(PAIRS, refresh=False)
    set_for_database(postgres_url, default_transaction_read_only="on")
    with alsoliked.connect(postgres_url) as store:
        eventually(lambda: "read-only" in (store.status().last_error or ""))
        assert ids(store.recommend("bo", 1)) == ["Myst"]


def test_a_worker_says_why_it_could_not_start_work(postgres_url):
    with alsoliked.connect(postgres_url) as store:
        sql(postgres_url, "DROP TABLE alsoliked_build")
        assert "missing or not whole" in worker.failure_of(worker.start(store._database))


def test_events_that_an_older_snapshot_missed_leave_with_their_person(postgres_url):
    with alsoliked.connect(postgres_url) as store, closing(driver(postgres_url, False)) as other:
        store.import_events(PAIRS)
        other.isolation_level = psycopg.IsolationLevel.REPEATABLE_READ
        with alsoliked.connect(lambda: other, create=False, auto_refresh=False) as lent:
            other.execute("SELECT 1")
            store.record("ada", "Quake")
            store.record("cy", "Riven")
            lent.forget("ada")
            lent.merge("cy", "bo")
            other.commit()
        store.refresh()
        left = sorted(store.export()["user", "item"].rows())
        assert left == [("bo", "Doom"), ("bo", "Riven"), ("bo", "Zork")]
        assert store.status().events == 3


@pytest.mark.parametrize("level", ["REPEATABLE_READ", "SERIALIZABLE"])
def test_a_rebuild_fails_no_write_in_an_older_snapshot(postgres_url, level):
    with alsoliked.connect(postgres_url) as store, closing(driver(postgres_url, False)) as other:
        store.import_events(PAIRS, refresh=False)
        other.isolation_level = psycopg.IsolationLevel[level]
        with alsoliked.connect(lambda: other, create=False, auto_refresh=False) as lent:
            other.execute("SELECT 1")
            store.refresh()
            assert lent.forget("ada") == 2
            lent.set_available("Zork", False)
            other.commit()
        assert (store.users, ids(store.popular())) == (["bo", "cy"], ["Doom"])
