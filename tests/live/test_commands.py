import json

import pytest

from alsoliked.cli.app import application
from alsoliked.errors import AlsolikedError
from tests.helpers import command
from tests.live.support import sql


@pytest.fixture
def run(capsys):
    """A command within this process, which is quicker than starting one."""

    def run_command(*arguments):
        words = list(map(str, arguments))
        application(words[:1])(words, standalone_mode=False)
        return capsys.readouterr().out

    return run_command


def test_a_stores_life_at_the_command_line(run, target, examples, tmp_path, caplog):
    ours = [target, "--namespace", "north"]

    def listed(name, *arguments):
        return [
            next(iter(row.values()))
            for row in json.loads(run(name, *ours, *arguments, "--format=json"))
        ]

    run("import", *ours, examples / "shop.csv", "--measure", "jaccard")
    run("import", *ours, examples / "shop.csv")
    assert "Added 0 events. 11 were in the store already." in caplog.text
    assert listed("recommend", "--user", "ada") == ["Cinder", "Dune", "Ember"]
    assert listed("similar-users", "ada") == ["bo", "di", "cy"]
    assert listed("similar-items", "Dune") == ["Aster", "Cinder"]
    assert listed("popular", "-n", 1) == ["Aster"]
    assert (
        run("export", *ours, "--user", "ed")
        == "user,item,type,value,time,basket,id\ned,Ember,,,,,\n"
    )
    run("forget", *ours, "cy", "cyy")
    assert "These had no events: cyy." in caplog.text
    run("refresh", *ours, "--model", "popular")
    assert "The popular table is up to date with 8 events, 4 users and 4 items." in caplog.text
    run("fit", *ours, "--output", tmp_path / "shop.model")
    assert "Brine" in run("popular", tmp_path / "shop.model")
    assert json.loads(run("inspect", *ours, "--format=json"))["users"] == 4
    with pytest.raises(AlsolikedError, match="keeps its own settings"):
        run("recommend", *ours, "--user", "ada", "--shrink", 1)


def test_a_store_can_be_evaluated(run, tmp_path):
    (data := tmp_path / "plays.csv").write_text(
        "user,item\n" + "".join(f"{u},{(u + i) % 30}\n" for u in range(90) for i in range(8))
    )
    run("import", tmp_path / "shop.db", data, "--namespace=a")
    from_store = run("evaluate", tmp_path / "shop.db", "--namespace=a", "--format=json")
    assert json.loads(from_store)[0] == json.loads(run("evaluate", data, "--format=json"))[0]


def test_with_a_query_a_database_is_data(run, target, tmp_path):
    sql(target, "CREATE TABLE orders AS SELECT 'ada' AS customer, 'Doom' AS product")
    url = target if "://" in target else f"sqlite:///{target}"
    assert "Doom" in run("popular", url, "--query", "SELECT * FROM orders")
    run("import", tmp_path / "other.db", url, "--query", "SELECT * FROM orders")
    assert "Doom" in run("popular", tmp_path / "other.db")


def test_mistakes_create_nothing(run, tmp_path, examples):
    store, data = tmp_path / "shpo.db", examples / "shop.csv"
    for line, message in [
        (["recommend", store, "--user", "ada"], "no store"),
        (["refresh", store], "no store"),
        (["export", store], "no store"),
        (["forget", store, "ada"], "no store"),
        (["import", store], "something to import"),
        (["import", store, tmp_path / "missing.csv"], "missing.csv"),
        (["import", store, examples / "games.csv", "--scale", 2], "outside this store's scale"),
        (["import", tmp_path / "january.csv", data], "store comes first"),
        (["popular", data, "--namespace", "north"], "is for a store"),
    ]:
        with pytest.raises(AlsolikedError, match=message):
            run(*line)
    assert list(tmp_path.iterdir()) == []


def test_an_error_is_one_line(tmp_path):
    result = command("popular", tmp_path / "shpo.db")
    assert (result.returncode, result.stderr.count("\n")) == (1, 1)
