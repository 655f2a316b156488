import re

import pytest

import alsoliked

on_sqlite = pytest.mark.parametrize("database", ["sqlite"], indirect=True)
CASES = ("test", "cases", "--pattern=case_*.py", "--noinput")
LIFETIME = ("shell", "--no-imports", "-c", "import scripts.lifetime")


def assert_passed(output):
    assert int(re.search(r"Ran (\d+) tests", output)[1]) > 60, output


def test_the_adapters_own_cases(manage):
    assert_passed(manage(*CASES))


@on_sqlite
def test_the_same_cases_never_touch_a_separate_store(manage, tmp_path):
    real = tmp_path / "real.db"
    with alsoliked.connect(real) as store:
        store.like("user:1", "shop.book:1")
    before = real.read_bytes()
    assert_passed(manage(*CASES, ALSOLIKED={"URL": str(real)}))
    assert real.read_bytes() == before


@on_sqlite
def test_parallel_tests_in_a_namespace_with_no_migrations(manage):
    labels = "cases.case_writes.Guests", "cases.case_writes.RealTransactions"
    settings = {"MIGRATION_MODULES": {"alsoliked": None}, "ALSOLIKED": {"NAMESPACE": "one"}}
    assert "Ran 7 tests" in manage("test", *labels, "--parallel=2", **settings)


@on_sqlite
def test_a_test_that_gets_no_test_database_is_kept_out_of_the_real_store(manage, database):
    manage("migrate", "--run-syncdb")
    assert "reached the store in the real database" in manage("test", "scripts.careless", status=1)
    with alsoliked.connect(database["NAME"], create=False) as store:
        assert store.status().events == 0


@on_sqlite
def test_a_store_in_a_second_database(manage, database):
    settings = {"DATABASES": {"default": database, "other": database}}
    output = manage("test", "scripts.two_databases", **settings, ALSOLIKED={"DATABASE": "other"})
    assert "Ran 1 test" in output


def test_a_sites_lifetime(manage):
    assert "All as expected." in manage(*LIFETIME)


@on_sqlite
def test_a_sites_lifetime_with_a_separate_store(manage, postgres_url):
    output = manage(*LIFETIME, ALSOLIKED={"URL": postgres_url})
    assert "All as expected." in output
    assert output.count("was not emptied") == 1, "a flush warns that keys may be used again"
    with alsoliked.connect(postgres_url, create=False) as store:
        assert store.status().events == 2


@on_sqlite
def test_bad_settings_stop_a_command_with_no_traceback(manage):
    output = manage("migrate", status=1, ALSOLIKED={"MODELS": ["shop.Nothing"]})
    assert "alsoliked.E002" in output
    assert "Traceback" not in output


@pytest.mark.parametrize("database", ["postgres"], indirect=True)
def test_a_background_rebuild_keeps_the_assumed_role(database, postgres, start_site):
    postgres.execute("CREATE ROLE site_owner")
    postgres.execute("CREATE ROLE site_login LOGIN NOINHERIT PASSWORD 'word' IN ROLE site_owner")
    postgres.execute(f"ALTER DATABASE {database['NAME']} OWNER TO site_owner")
    login = {"USER": "site_login", "PASSWORD": "word", "OPTIONS": {"assume_role": "site_owner"}}
    site = start_site(DATABASES={"default": database | login})
    is_small, pending, error = site("""
        run("migrate", "--run-syncdb")
        (me,), (book,) = members("me"), made(Book, "Dune")
        pairs = [(f"guest:{n // 10}", f"shop.movie:{n % 97}") for n in range(101_000)]
        get_store().import_events(pairs)
        likes(me, book)
        deadline = time.monotonic() + 60
        while (status := get_store().status()).stale and time.monotonic() < deadline:
            time.sleep(0.05)
        status.small, status.pending_changes, status.last_error
    """)
    assert (is_small, pending, error) == (False, 0, None)
