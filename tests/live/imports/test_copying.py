import shutil
import sqlite3
from contextlib import closing
from pathlib import Path

import pytest

import alsoliked
from alsoliked.cli.app import application
from alsoliked.errors import InputError
from alsoliked.live import schema
from alsoliked.live.db import copying
from tests.live.support import sql


@pytest.fixture(params=["to sqlite", "to postgres"])
def other(request, tmp_path):
    if request.param == "to sqlite":
        return str(tmp_path / "copy.db")
    return request.getfixturevalue("postgres_url")


def said(store):
    lists = [store.recommend(user, explain=True) for user in store.users]
    return lists, store.export().rows(), store.settings, store.item("Dune"), store.user_fields("bo")


def test_a_copy_gives_the_same_answers_and_keeps_out_the_same(shop, connect, other, examples):
    shop.forget("cy")
    shop.record("ed", "Dune", "play", value=0.1 + 0.2, id="e1", position=2, revenue=9.99)
    shop.record("ed", "Aster", id="e2")
    shop.undo("e2")
    shop.set_item("Dune", title="Sand", fields={"price": 5})
    shop.set_user("bo", fields={"country": "DE"})
    connect(namespace="north").record("someone", "else")
    shop.copy(other, namespace="copy")
    with alsoliked.connect(other, namespace="copy", create=False) as copy:
        assert said(copy) == said(shop)
        assert copy.import_events(examples / "shop.csv") == (0, 8, 3, 0)
        assert [copy.record("ed", "Aster", id=name) for name in ("e2", "e3")] == [False, True]
        assert copy.undo("e1")
        assert copy.status().events == 9
    with pytest.raises(InputError, match="not empty"):
        shop.copy(other, namespace="copy")


def test_a_copy_is_of_one_moment_while_others_write(shop, tmp_path, monkeypatch):
    before, batches = shop.export(), copying._batches

    def write_first(*arguments):
        shop.record(f"user {shop.status().events}", "Dune")
        return batches(*arguments)

    monkeypatch.setattr(copying, "_batches", write_first)
    monkeypatch.setattr(copying, "ROWS_AT_ONCE", 4)
    shop.copy(tmp_path / "copy.db")
    with alsoliked.connect(tmp_path / "copy.db") as copy:
        assert (copy.export().rows(), copy.status().events) == (before.rows(), len(before))
    assert shop.status().events == len(before) + len(schema.TABLES)


def test_the_command_takes_a_store_of_format_1_to_postgres(tmp_path, postgres_url, caplog):
    old = shutil.copy(Path(__file__).parents[1] / "stores" / "format-1.sqlite", tmp_path)
    with closing(sqlite3.connect(old)) as connection:
        connection.execute("CREATE TABLE alsoliked_outbox (n)")
    application(["copy"])(["copy", str(old), postgres_url], standalone_mode=False)
    assert sql(postgres_url, "SELECT name FROM alsoliked_people WHERE name = 'ed'") == [("ed",)]
    with alsoliked.connect(postgres_url) as copy:
        assert (copy.likes("ed"), copy.import_events([("cy", "Dune")]).forgotten) == (["Dune"], 1)
    assert "s3cret" not in caplog.text
