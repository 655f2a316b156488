import json
import os
import pty
import subprocess
import sys
import tomllib

import pytest

import alsoliked
from tests.evaluation.samples import orders, tastes, write_csv
from tests.helpers import command


@pytest.fixture
def events(tmp_path):
    return write_csv(tmp_path / "events.csv", tastes(timed=True))


def test_evaluate_prints_a_table_and_a_verdict_and_writes_a_page(events, tmp_path):
    done = command("evaluate", events, "--report", tmp_path / "report.html")
    assert done.stdout == f"{alsoliked.evaluate(events)}\n"
    assert "The model is better than" in done.stdout
    assert "<h1>The model beats a list of" in (tmp_path / "report.html").read_text()


def test_both_commands_take_a_task(tmp_path):
    path = write_csv(tmp_path / "orders.csv", orders())
    done = command("evaluate", path, "--task", "bought-together")
    assert '"Bought together" is better than' in done.stdout
    done = command("tune", path, "--task", "next-order", "--no-reserve")
    assert done.stdout.startswith("# Held out the last order")
    assert "task cannot be 'soon'" in command("evaluate", path, "--task", "soon").stderr


def test_the_shop_s_held_out_answer_as_json(examples, tmp_path):
    test = tmp_path / "test.csv"
    test.write_text("user,item\nada,Cinder\ndi,Dune\n")
    options = ["--measure", "jaccard", "--shrink", 0, "-n", 2, "--format", "json"]
    done = command("evaluate", examples / "shop.csv", "--test", test, *options)
    values = {row["metric"]: row["value"] for row in json.loads(done.stdout)}
    found = [values[name] for name in ("precision", "recall", "mrr", "ndcg")]
    assert found == pytest.approx([0.5, 1, 0.75, 0.8155], abs=1e-4)
    assert "Too few people" in done.stderr


def test_a_store_is_tuned_and_takes_the_file(events, tmp_path):
    store, tuned = tmp_path / "shop.db", tmp_path / "tuned.toml"
    assert command("import", store, events).returncode == 0
    done = command("tune", store, "--model", "item-knn", "--output", tuned)
    assert (done.stdout, done.returncode) == ("", 0)
    assert f"--config {tuned}" in done.stderr
    assert command("refresh", store, "--config", tuned).returncode == 0
    expected = alsoliked.evaluate(events, config=tuned, folds=3)
    assert expected.model.name == "item-knn"
    assert command("evaluate", store, "--folds", 3).stdout == f"{expected}\n"


def test_tune_shows_progress_at_a_terminal_and_prints_toml(tmp_path):
    events = write_csv(tmp_path / "events.csv", tastes(users=8000, groups=40, each=4))
    ours, theirs = pty.openpty()
    line = [sys.executable, "-m", "alsoliked", "tune", events, "--budget", "5"]
    environment = {**os.environ, "TERM": "xterm"}
    with subprocess.Popen(line, stdout=subprocess.PIPE, stderr=theirs, env=environment) as process:
        os.close(theirs)
        shown = b""
        with pytest.raises(OSError):
            while True:
                shown += os.read(ours, 65536)
        assert "name" in tomllib.loads(process.stdout.read().decode())["model"]
    os.close(ours)
    assert b"Tuning" in shown


@pytest.mark.parametrize(
    "line", [("evaluate", "--output"), ("evaluate", "--report"), ("tune", "--output")]
)
def test_the_data_is_never_written_over(events, line):
    before = events.read_bytes()
    done = command(line[0], events, line[1], events)
    assert (done.returncode, events.read_bytes()) == (1, before)
    assert "also an input" in done.stderr


def test_too_little_data_is_one_line(examples):
    done = command("evaluate", examples / "shop.csv")
    assert (done.returncode, done.stdout, done.stderr.count("\n")) == (1, "", 1)
    assert done.stderr.startswith("Error: Too little data to split")
