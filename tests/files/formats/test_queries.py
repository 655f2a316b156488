import sqlite3
from contextlib import closing

import pytest
import sqlalchemy

from alsoliked.files.catalog.reading import read_catalog
from alsoliked.files.formats import sql as queries
from alsoliked.files.options import ReadOptions
from tests.files.listing import refusal, rows

SETUP = (
    "create table orders (customer_id bigint, sku text, qty numeric, created_at timestamp)",
    """insert into orders values (9007199254740993, '007', 2.5, '1970-01-02 00:00:00'),
    (null, 'a', 1, null), (7, '50%:off', -1, null)""",
)


@pytest.fixture(params=["sqlite", "postgresql"])
def url(request, tmp_path):
    url = f"sqlite:///{tmp_path}/shop.db"
    if request.param == "postgresql":
        url = request.getfixturevalue("postgres_url")
    engine = sqlalchemy.create_engine(url)
    with engine.begin() as connection:
        for statement in SETUP:
            connection.execution_options(no_parameters=True).exec_driver_sql(statement)
    engine.dispose()
    return url


def test_a_query_is_read_in_batches(url, monkeypatch):
    monkeypatch.setattr(queries, "ROWS_AT_ONCE", 2)
    assert rows(url, "user item value time", query="select * from orders;") == [
        (9007199254740993, "007", 2.5, 86_400),
        (7, "50%:off", -1, None),
    ]
    assert rows(url, "user", query="select * from orders where sku like '%:off'") == [7]
    options = ReadOptions(catalog_query="select sku, 'A' as title from orders")
    assert read_catalog(url, options).items.texts == ["007", "50%:off", "a"]


def test_a_query_that_fails_or_would_write_changes_nothing(url):
    assert "--query" in refusal(url)
    assert "sales" in refusal(url, query="select * from sales")
    for query in ("drop table orders", "delete from orders returning *"):
        assert "Cannot run the query" in refusal(url, query=query)
    assert len(rows(url, query="select * from orders")) == 2
    assert "no rows" in refusal(url, query="select * from orders where 1 = 0")


def test_a_sqlite_file_needs_no_url_and_is_never_created(tmp_path):
    assert "no database file" in refusal(f"sqlite:///{tmp_path}/shop.db", query="select 1")
    assert not list(tmp_path.iterdir())
    with closing(sqlite3.connect(path := tmp_path / "shop.db")) as database:
        database.executescript(";".join(SETUP))
    assert "Pass --query" in refusal(path)
    assert rows(path, "item", query="select * from orders") == ["007", "50%:off"]


def test_no_message_shows_a_password(tmp_path):
    pytest.importorskip("psycopg")
    message = refusal(f"postgresql://ada:secret@/shop?host={tmp_path}", query="select 1")
    assert "Cannot run the query" in message and "secret" not in message
    assert "secret" not in refusal("nosuchsql://ada:secret@/shop", query="select 1")
