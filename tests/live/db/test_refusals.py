import shutil
import traceback
from pathlib import Path

import pytest

import alsoliked
from alsoliked.live import schema
from alsoliked.live.db.address import is_store
from alsoliked.live.errors import StoreError, StoreUnavailableError
from tests.helpers import assert_list
from tests.live.support import sql
from tests.servers import PASSWORD, free_port

KEPT = Path(__file__).parents[1] / "stores"


@pytest.mark.parametrize("format", range(1, schema.FORMAT + 1))
def test_a_store_of_each_format_still_opens(tmp_path, format):
    """Each file holds the shop, with cy forgotten and ed's like of Dune not yet in its table."""
    path = shutil.copy(KEPT / f"format-{format}.sqlite", tmp_path)
    with alsoliked.connect(path, create=False, auto_refresh=False) as store:
        assert_list(store.similar_items("Aster"), {"Brine": 2 / 3, "Cinder": 1 / 3})
        assert (store.likes("ed"), store.item("Aster").title) == (["Dune"], "A flower")
        assert store.import_events([("cy", "Dune")]).forgotten == 1
        assert_list(store.similar_items("Ember"), {"Dune": 1})


def test_the_format_is_the_newest_revision():
    folder = Path(schema.__file__).with_name("db") / "migrations"
    assert len(list(folder.glob("format_*.py"))) == schema.FORMAT


@pytest.mark.parametrize(
    ("harm", "message"),
    [
        ("UPDATE alsoliked_version SET version_num = '3'", "format 3, which is newer"),
        ("DROP TABLE alsoliked_changes", "damaged: it lacks changes"),
        ("DELETE FROM alsoliked_state", "damaged: its state"),
        ("UPDATE alsoliked_state SET settings = '{'", "damaged: its state"),
    ],
)
def test_a_newer_or_damaged_store_is_refused_untouched(store, target, harm, message):
    store.close()
    sql(target, harm)
    before = Path(target).is_file() and Path(target).read_bytes()
    with pytest.raises(StoreError, match=message):
        alsoliked.connect(target, weights={"view": 1})
    assert before == (Path(target).is_file() and Path(target).read_bytes())


def test_another_programs_database_is_shared_only_on_request(target, connect, tmp_path):
    sql(target, "CREATE TABLE events (name TEXT)")
    before = {path: path.read_bytes() for path in tmp_path.iterdir()}
    with pytest.raises(StoreError, match="another program's database"):
        connect()
    assert before == {path: path.read_bytes() for path in tmp_path.iterdir()}
    connect(namespace="shop").record("ada", "Doom")
    assert sql(target, "SELECT * FROM events") == []


@pytest.mark.parametrize("kind", ["text", "cut short", "scrambled"])
def test_a_file_that_is_not_a_whole_database_is_refused_untouched(tmp_path, kind):
    whole = (KEPT / "format-1.sqlite").read_bytes()
    content = {
        "text": b"user,item\n" * 100,
        "cut short": whole[: len(whole) // 2],
        "scrambled": whole[:100] + whole[:100:-1],
    }[kind]
    (path := tmp_path / "shop.db").write_bytes(content)
    with pytest.raises(StoreError, match="damaged"):
        alsoliked.connect(path)
    assert (path.read_bytes(), list(tmp_path.iterdir())) == (content, [path])


def test_mistakes_create_nothing(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    for target, options in [
        ("shpo.db", {"create": False}),
        ("no/folder.db", {}),
        (".", {}),
        (":memory:", {}),
        ("shop.db", {"wieghts": {}}),
        ("shop.db", {"user_column": "a"}),
        ("mysql://shop@127.0.0.1/shop", {}),
    ]:
        with pytest.raises(alsoliked.AlsolikedError):
            alsoliked.connect(target, **options)
    assert list(tmp_path.iterdir()) == []


def test_passwords_reach_no_message(postgres, postgres_url, tmp_path, monkeypatch, caplog):
    monkeypatch.chdir(tmp_path)
    caplog.set_level("DEBUG")
    ours, closed = f"127.0.0.1:{postgres.port}", f"127.0.0.1:{free_port()}"
    for url in [
        f"postgresql://shop:hunter2@{ours}/postgres",
        f"postgres://shop:hunter2@{closed}/shop",
        f"postgresql+psycopg://{ours}/postgres?user=shop&password=hunter2",
        f"postgresql://shop:hunter2%zz@{ours}/postgres",
        f"postgresql://shop:hunter2@{ours}/postgres?nonsense=1",
        f"postgresql://shop:a@hunter2@{ours}/postgres",
        f"postgresql://shop:hunter2/a@{ours}/postgres",
        f"postgresql://shop:hunter2?a=b@{ours}/postgres",
        "postgresql://shop:hunter2/postgres",
        f"postgresql//shop:hunter2@{ours}/postgres",
        f"mysql://shop:hunter2@{closed}/shop",
        f"host=127.0.0.1 port={postgres.port} password=hunter2",
    ]:
        with pytest.raises(alsoliked.AlsolikedError) as caught:
            alsoliked.connect(url)
        told = "".join(traceback.format_exception(caught.value))
        assert "hunter2" not in told + caplog.text
    with alsoliked.connect(postgres_url) as store:
        assert PASSWORD not in repr([store, store.status(), store._database.address])
    with pytest.raises(StoreUnavailableError, match=closed):
        alsoliked.connect(f"postgresql://shop@{closed}/shop")
    assert list(tmp_path.iterdir()) == []


def test_an_unknown_option_is_named(postgres_url, tmp_path):
    for url in (postgres_url, f"sqlite:///{tmp_path}/shop.db"):
        with pytest.raises(alsoliked.InputError, match='unknown option "schema"'):
            alsoliked.connect(f"{url}?schema=public")
    sql(postgres_url, "CREATE SCHEMA shop")
    alsoliked.connect(f"{postgres_url}?sslmode=disable&options=-csearch_path%3Dshop").close()
    assert sql(postgres_url, "SELECT count(*) FROM shop.alsoliked_state") == [(1,)]


def test_telling_a_store_from_a_data_file(tmp_path, examples):
    shutil.copy(KEPT / "format-1.sqlite", tmp_path / "unnamed")
    (tmp_path / "long.csv").write_text("user,item\n" * 100)
    stores = [tmp_path / "unnamed", "missing.db", "postgres://h/d", "sqlite:///shop"]
    others = [examples / "shop.csv", tmp_path / "long.csv", tmp_path, "-", "*.csv", "mysql://h/d"]
    assert (all(map(is_store, stores)), any(map(is_store, others))) == (True, False)
