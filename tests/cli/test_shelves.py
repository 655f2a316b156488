"""Fields, rules and shelves at the command line."""

import csv
import io
import json

import pytest

import alsoliked
from alsoliked.cli.app import run

CATALOG = 'id,price,=note\nAster,"$1,299.00",\nCinder,$12.50,=1+1\nDune,$30,\x1b[2J\nEmber,$5,\n'


@pytest.fixture
def ask(examples, tmp_path, monkeypatch, capfd):
    monkeypatch.chdir(tmp_path)
    (tmp_path / "products.csv").write_text(CATALOG)
    with alsoliked.connect("shop.db") as store:
        store.import_events(examples / "shop.csv", catalog="products.csv")
        store.save("shop.model")

    def ask(*arguments):
        with pytest.raises(SystemExit) as end:
            run(list(map(str, arguments)))
        assert not end.value.code
        return capfd.readouterr().out

    return ask


def test_fields_are_columns_that_stay_text(ask):
    question = "recommend", "shop.model", "--user", "ada", "--where", "price > :least"
    question += "--value", "least=10", "--field", "*", "--max-per-group", "all"
    rows = json.loads(ask(*question, "--format", "json"))
    assert [(row["item"], row["fields"]["price"]) for row in rows] == [
        ("Cinder", 12.5),
        ("Dune", 30),
    ]
    assert "\\x1b[2J" in ask(*question)
    header, first, _ = csv.reader(io.StringIO(ask(*question, "--format", "csv")))
    assert (header[-1], first[-1]) == ("'=note", "'=1+1")
    ask("export", "shop.db", "--items", "--output", "out.csv")
    with alsoliked.connect("copy.db") as copy:
        copy.import_events(catalog="out.csv")
        assert copy.item("Cinder").fields == {"price": 12.5, "=note": "=1+1"}


def test_rank_audience_and_peoples_fields(ask, examples, tmp_path):
    lines = ask("rank", "shop.model", "ada", "Zebra", "Dune", "Cinder").splitlines()
    assert [line.split()[0] for line in lines] == ["item", "Cinder", "Dune", "Zebra"]
    assert "ada" in ask("audience", "shop.db", "Cinder")
    (tmp_path / "people.csv").write_text("user_id,country\nada,DE\n")
    stranger = "--users", "people.csv", "--user-field", "country=DE"
    assert "Aster" in ask("recommend", examples / "shop.csv", *stranger)


def test_shelves_are_set_in_a_store_or_given_in_a_file(ask, tmp_path):
    ask("set-shelf", "shop.db", "home", "n=2", "pin=Ember", "where=price < 20")
    ask(
        "set-shelf",
        "shop.db",
        "home",
        "--keep",
        "where=",
        'boost={"where": "price = 30", "by": 99}',
    )
    table = ask("shelf", "shop.db", "home", "--user", "ada", "--explain").splitlines()
    assert (
        "pinned" in table[1]
        and table[2].startswith("Dune")
        and "boosted for price = 30" in table[2]
    )
    assert json.loads(ask("shelf-settings", "shop.db", "--format", "json"))[0]["settings"]["n"] == 2
    ask("delete-shelf", "shop.db", "home")
    with pytest.raises(alsoliked.InputError, match="Unknown shelf"):
        run(["shelf", "shop.db", "home"])
    (tmp_path / "shelves.toml").write_text("[shelves.a]\nn = 1\n[shelves.b]\nn = 1\n")
    table = ask("shelves", "shop.model", "a", "b", "--config", "shelves.toml", "--user", "ada")
    assert [line.split()[:2] for line in table.splitlines()[1:]] == [["a", "Cinder"], ["b", "Dune"]]
