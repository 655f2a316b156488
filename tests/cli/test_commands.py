import json
import os
import pty
import select
import signal
import subprocess
import sys

import numpy as np
import polars as pl
import pytest

from tests.helpers import command

EXACT = ("--measure", "jaccard", "--shrink", "0")


def rows(*arguments):
    done = command(*arguments, "--format", "json")
    assert done.returncode == 0, done.stderr
    return json.loads(done.stdout)


def test_demo():
    assert "Half-Life" in command("demo").stdout


def test_recommend_with_reasons(examples):
    found = rows("recommend", examples / "shop.csv", "--user", "ada", "--explain", *EXACT)
    because = [{"item": "Aster", "score": 0.5}, {"item": "Brine", "score": 0.5}]
    assert found[0] == {"item": "Cinder", "score": 1, "source": "item-knn", "because": because}
    assert (found[2]["item"], found[2]["source"]) == ("Ember", "popular")


def test_a_saved_model_is_a_source(examples, tmp_path):
    saved = tmp_path / "shop.model"
    assert command("fit", examples / "shop.csv", "--output", saved, *EXACT).returncode == 0
    cart = rows("recommend", saved, "--item", "Cinder", "--exclude", "Aster", "--no-fallback")
    assert [row["item"] for row in cart] == ["Brine", "Dune"]
    assert rows("similar-users", saved, "ada", "--offset", 2) == [{"user": "cy", "score": 0.25}]
    assert rows("popular", saved, "-n", 1) == [{"item": "Aster", "score": 3, "source": "popular"}]
    assert "--shrink" in command("popular", saved, "--shrink", 1).stderr


def test_every_list_goes_to_a_file(examples, tmp_path):
    path = tmp_path / "similar.parquet"
    command("similar-items", examples / "shop.csv", "--all", "--output", path, *EXACT)
    frame = pl.read_parquet(path)
    assert (frame.columns, frame.row(0)) == (
        ["item", "similar", "rank", "score"],
        ("Aster", "Brine", 1, 0.5),
    )


def test_predict(examples, tmp_path):
    model = ("--model", "user-knn", "--measure", "euclidean", "--shrink", 0, "--score", "average")
    expected = [{"user": "John", "item": "Duke Nukem", "rating": pytest.approx(3.5002, abs=1e-4)}]
    assert rows("predict", examples / "games.csv", "John", "Duke Nukem", *model) == expected
    (pairs := tmp_path / "pairs.csv").write_text("user,item\nJohn,Duke Nukem\n")
    assert rows("predict", examples / "games.csv", "--pairs", pairs, *model) == expected


@pytest.mark.parametrize(
    ("arguments", "cause"),
    [
        (["recommend"], "--user ID, --item ID or --all"),
        (["recommend", "--user", "ada", "--weight", "view"], "NAME=NUMBER"),
        (["recommend", "--user", "ada", "--neighbors", "many"], "neighbors cannot be"),
        (["similar-items", "No\x1b[2Jpe"], 'Unknown item "No\\x1b[2Jpe"'),
        (["popular", "-n", "0"], "at least 1"),
    ],
)
def test_a_mistake_is_one_message(examples, arguments, cause):
    done = command(arguments[0], examples / "shop.csv", *arguments[1:])
    assert (done.returncode, done.stdout) == (1, "")
    assert cause in done.stderr
    assert "Traceback" not in done.stderr


def test_help_imports_nothing_heavy():
    done = command("--help", env={"PYTHONPROFILEIMPORTTIME": "1"})
    imported = {line.rsplit("|")[-1].strip() for line in done.stderr.splitlines()}
    assert "similar-items" in done.stdout
    assert "typer" in imported
    assert not imported & {"numba", "polars", "scipy", "sqlalchemy"}


def test_long_work_shows_a_bar_and_stops_at_ctrl_c(tmp_path):
    # Everyone shares an item, so comparing all the people would take minutes.
    users = np.arange(400_000)
    pl.DataFrame({"user": users, "item": users * 0}).write_parquet(tmp_path / "crowd.parquet")
    arguments = ["recommend", tmp_path / "crowd.parquet", "--model", "user-knn", "--all"]
    arguments += ["-o", tmp_path / "out.csv"]
    screen, terminal = pty.openpty()
    process = subprocess.Popen(
        [sys.executable, "-m", "alsoliked", *arguments],
        stderr=terminal,
        env={**os.environ, "TERM": "xterm", "TTY_COMPATIBLE": "1", "TTY_INTERACTIVE": "1"},
        preexec_fn=lambda: signal.signal(signal.SIGINT, signal.SIG_DFL),
    )
    try:
        shown = b""
        while b"Recommending" not in shown:
            assert select.select([screen], [], [], 90)[0], shown
            shown += os.read(screen, 4096)
        process.send_signal(signal.SIGINT)
        assert process.wait(20) == 130
    finally:
        process.kill()
        os.close(screen)
        os.close(terminal)
    assert not (tmp_path / "out.csv").exists()


def test_several_files_are_one_source_and_none_is_written_over(tmp_path):
    parts = [tmp_path / "a.csv", tmp_path / "b.csv"]
    for part, item in zip(parts, "xy", strict=True):
        part.write_text(f"user,item\nada,{item}\n")
    assert rows("similar-items", *parts, "x", *EXACT)[0]["item"] == "y"
    for source in (parts, [tmp_path / "*.csv"], parts[1:]):
        assert "also an input" in command("fit", *source, "--output", parts[1]).stderr
    assert parts[1].read_text() == "user,item\nada,y\n"


def test_column_options_hold_for_the_pairs(tmp_path):
    (tmp_path / "r.csv").write_text("who,what,rating\nada,Doom,4\n")
    (tmp_path / "p.txt").write_text("what,who\nDoom,bo\n")
    options = ("--user-column", "who", "--item-column", "what", "--model", "item-knn")
    found = rows("predict", tmp_path / "r.csv", "--pairs", tmp_path / "p.txt", *options)
    assert found == [{"user": "bo", "item": "Doom", "rating": 4}]
