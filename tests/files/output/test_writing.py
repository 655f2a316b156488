import csv
import json
import os
import stat
import threading

import numpy as np
import polars as pl
import pytest
from hypothesis import HealthCheck, given, settings
from hypothesis import strategies as st

from alsoliked.errors import InputError
from alsoliked.files.catalog.reading import read_catalog
from alsoliked.files.output import writing
from alsoliked.files.output.atomic import replacing
from alsoliked.files.output.writing import write_frame, write_rows
from tests.files.listing import rows

SCORE = float(np.float32(0.1))
ROWS = [{"item": "007", "score": SCORE, "because": [{"item": "a", "title": "Up", "score": SCORE}]}]
PLAIN = [{"item": "007", "score": 0.1, "because": [{"item": "a", "title": "Up", "score": 0.1}]}]
FRAME = pl.DataFrame(ROWS).cast(
    {
        "item": pl.Enum(["007"]),
        "score": pl.Float32,
        "because": pl.List(pl.Struct({"item": pl.String, "title": pl.String, "score": pl.Float32})),
    }
)
WRITERS = [
    lambda output, format=None: write_rows(ROWS, list(ROWS[0]), output, format),
    lambda output, format=None: write_frame(FRAME, output, format),
]


@pytest.mark.parametrize("write", WRITERS)
def test_every_format(write, tmp_path, capsys):
    for name in ("a.json", "a.jsonl", "a.CSV", "a.parquet"):
        write(tmp_path / name)
    write(None)
    assert json.loads((tmp_path / "a.json").read_text()) == PLAIN
    assert [json.loads((tmp_path / "a.jsonl").read_text())] == PLAIN
    assert (tmp_path / "a.CSV").read_text() == "item,score,because\n007,0.1,Up (0.1)\n"
    assert pl.read_parquet(tmp_path / "a.parquet")["because"][0][0]["title"] == "Up"
    assert capsys.readouterr().out == "item   score  because\n007   0.1000  Up (0.1)\n"


@pytest.mark.parametrize("count", [0, 5])
def test_a_frame_written_in_slices(monkeypatch, capsys, count):
    monkeypatch.setattr(writing, "_ROWS_AT_ONCE", 2)
    frame = pl.DataFrame({"item": ["a\nb"] * count, "rank": range(count)}, strict=False)
    write_frame(frame, None, "json")
    assert json.loads(capsys.readouterr().out) == frame.to_dicts()
    write_frame(frame, None, "csv")
    assert len(list(csv.reader(capsys.readouterr().out.splitlines(True)))) == count + 1


def test_an_unknown_format(tmp_path):
    with pytest.raises(InputError, match='Did you mean "json"'):
        write_rows([], ["item"], None, "jsn")
    with pytest.raises(InputError, match=r'from "\.xlsx"'):
        write_rows([], ["item"], tmp_path / "a.xlsx")


def test_formulas_are_escaped_in_csv_alone(tmp_path, caplog):
    ids = ["=1+1", "+a", "-a", "@a", "'=a", "-5", "a"]
    frame = pl.DataFrame({"user": "u", "item": ids, "hours": -0.5})
    write_frame(frame, path := tmp_path / "a.csv")
    assert pl.read_csv(path)["item"].to_list() == ["'=1+1", "'+a", "'-a", "'@a", "''=a", "-5", "a"]
    assert "5 CSV value(s)" in caplog.text
    for name in ("a.json", "a.parquet"):
        write_frame(frame, tmp_path / name)
    assert pl.read_json(tmp_path / "a.json").equals(frame)
    assert [rows(file, "item") for file in tmp_path.iterdir()] == [ids] * 3


ID = st.text("a=+-@'\",;|\\: ", min_size=1, max_size=5).map(str.strip).filter(bool)


@settings(suppress_health_check=[HealthCheck.function_scoped_fixture], max_examples=150)
@given(st.lists(st.tuples(ID, ID), min_size=1, max_size=8))
def test_our_csv_reads_back(tmp_path, pairs):
    write_frame(pl.DataFrame(pairs, ["user", "item"], orient="row"), tmp_path / "a.csv")
    assert rows(tmp_path / "a.csv", "user item") == pairs


def test_a_table_shows_markup_and_control_codes_as_text(capsys):
    write_rows([{"item": "[red]a[/]\x1b[2J\n\u202eb"}], ["item"])
    assert capsys.readouterr().out == "item\n[red]a[/]\\x1b[2J\\n\\u202eb\n"


def test_a_failed_write_leaves_the_old_file(tmp_path):
    (path := tmp_path / "a").write_text("old")
    with pytest.raises(KeyboardInterrupt), replacing(path) as file:
        file.write(b"half")
        raise KeyboardInterrupt
    assert [each.read_text() for each in tmp_path.iterdir()] == ["old"]


def test_replacing_keeps_links_and_permissions(tmp_path):
    (path := tmp_path / "a").touch(0o600)
    (link := tmp_path / "link").symlink_to(path)
    with replacing(link) as file:
        file.write(b"new")
    assert (link.is_symlink(), path.read_text()) == (True, "new")
    assert stat.S_IMODE(path.stat().st_mode) == 0o600


def test_a_pipe_is_written_to_not_replaced(tmp_path):
    os.mkfifo(pipe := tmp_path / "pipe")
    writer = threading.Thread(target=write_rows, args=([{"item": 1}], ["item"], pipe, "jsonl"))
    writer.start()
    assert pipe.read_text() == '{"item":1}\n'
    writer.join()
    assert pipe.is_fifo()


def test_a_place_that_cannot_be_written(tmp_path):
    with pytest.raises(InputError, match="there is no folder"):
        write_rows([], ["item"], tmp_path / "absent" / "a.json")
    with pytest.raises(InputError, match="Is a directory"):
        write_rows([], ["item"], tmp_path, "json")


@pytest.mark.parametrize("kind", [pl.String, pl.Categorical])
@pytest.mark.parametrize("odd", ["NULL", "'NULL", "\\N", "#REF!", "9.78031E+12", "Total", "'Total"])
def test_an_id_that_looks_like_something_else_reads_back(tmp_path, odd, kind):
    pairs = [("1", "7"), ("2", "8"), (odd, "9")]
    frame = pl.DataFrame(pairs, {"user": kind, "item": kind}, orient="row")
    write_frame(frame, tmp_path / "a.csv")
    assert rows(tmp_path / "a.csv", "user item") == pairs


def test_a_busy_user_called_null_reads_back(tmp_path):
    users = ["NULL"] * 9 + ["ada"]
    write_frame(pl.DataFrame({"user": users, "item": "x"}), tmp_path / "a.csv")
    assert rows(tmp_path / "a.csv", "user") == users


def test_a_null_word_among_words_needs_no_apostrophe(capsys):
    write_frame(pl.DataFrame({"item": ["Doom", "None"]}), None, "csv")
    assert capsys.readouterr().out == "item\nDoom\nNone\n"


@pytest.mark.parametrize(
    "names", [("a", "b"), ("Audio|Video", "b"), ("Books, used",), ('12" \\ é', "a;b"), ("[new]",)]
)
def test_lists_of_names_read_back(tmp_path, names):
    frame = pl.DataFrame({"item": ["x", "y"], "categories": [list(names), []]})
    write_frame(frame, tmp_path / "a.csv")
    assert [entry.categories for entry in read_catalog(tmp_path / "a.csv").entries] == [names, ()]
