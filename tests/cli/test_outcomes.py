import json
from pathlib import Path

import pytest

import alsoliked
from alsoliked.cli.app import run
from alsoliked.errors import InputError
from alsoliked.live.outcomes.counting import Counts

MARKUP = "<script>\x1b[2J"


@pytest.fixture
def ask(examples, tmp_path, monkeypatch, capfd):
    monkeypatch.chdir(tmp_path)
    with alsoliked.connect("shop.db") as store:
        store.import_events(examples / "shop.csv")
        store.set_item("Dune", title=MARKUP)
        store.set_shelf("home", pin=["Dune"])

    def ask(command, *arguments):
        with pytest.raises(SystemExit) as end:
            run([command, "shop.db", *arguments])
        assert not end.value.code
        return capfd.readouterr().out

    return ask


def test_an_experiment_is_run_reported_and_adopted(ask):
    ask("experiment", "home", "control", 'short={"n": 1}', "nothing=none", "--shares", "8,1,1")
    with alsoliked.connect("shop.db") as store:
        store.shelf("home")
    assert "in all 0 1" in " ".join(ask("report", "home").split())
    report = json.loads(ask("report", "home", "--format", "json"))
    assert [one["share"] for one in report["experiment"]["variants"]] == [0.8, 0.1, 0.1]
    text = ask("report", "home", "--days", "1")
    assert "There is no winner yet." in text and "<script>" in text and "\x1b" not in text
    ask("report", "home", "--output", "report.html")
    page = Path("report.html").read_text()
    assert page.count("<svg") == 3 and "&lt;script&gt;" in page and "<script" not in page
    ask("stop-experiment", "home", "--adopt", "short")
    ask("configure-reports", "--credit-days", "0.5")
    with alsoliked.connect("shop.db") as store:
        assert store.shelf_settings()["home"].n == 1
        assert store.configure_reports().credit_days == 0.5


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        (["a", "a"], "one name"),
        (["a", "b=n=1"], "as JSON"),
        (["a", "b", "--shares", "1"], "a number for each"),
    ],
)
def test_a_mistyped_experiment_is_explained(ask, arguments, message):
    with pytest.raises(InputError, match=message):
        ask("experiment", "home", *arguments)


def test_a_look_shows_the_persons_variant_and_counts_nothing(ask, monkeypatch):
    ask("experiment", "home", 'one={"n": 1}', 'two={"n": 2}')
    with monkeypatch.context() as patched:
        # What the command counted would be written later, by a thread.
        patched.setattr(Counts, "_start", Counts.flush)
        rows = json.loads(ask("shelf", "home", "--user", "ada", "--format", "json"))
    with alsoliked.connect("shop.db") as store:
        report = store.report("home")
        assert report.days == [] and not any(one.people for one in report.experiment.variants)
        assert len(rows) == len(store.shelf("home", "ada"))
