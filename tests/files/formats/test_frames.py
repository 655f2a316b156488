import subprocess
import sys
import zipfile
from datetime import datetime

import numpy as np
import pandas as pd
import polars as pl
import pyarrow as pa
import pytest
import scipy.sparse
import xlsxwriter

from alsoliked.files.formats import workbooks
from tests.files.listing import read, refusal, rows

COLUMNS = {
    "userId": [10, 9, None],
    "movie": ["Doom", " Myst", "Quake"],
    "rating": [4.5, 2.0, 1.0],
    "time": [datetime(1970, 1, 2), None, None],
}
EXPECTED = [(10, "Doom", 4.5, 86_400), (9, "Myst", 2, None)]
FRAMES = {
    "polars": lambda: pl.DataFrame(COLUMNS),
    "lazy": lambda: pl.LazyFrame(COLUMNS),
    "polars types": lambda: pl.DataFrame(COLUMNS).cast(
        {"userId": pl.UInt8, "movie": pl.Categorical, "rating": pl.Decimal(3, 1), "time": pl.Date}
    ),
    "nested": lambda: pl.DataFrame(COLUMNS).select(
        "movie", r=pl.concat_list(pl.struct(pl.exclude("movie")))
    ),
    "an unused list": lambda: pl.DataFrame(COLUMNS).with_columns(tags=pl.lit(["a"])),
    "pandas": lambda: pd.DataFrame(COLUMNS),
    "pandas types": lambda: pd.DataFrame(COLUMNS).astype({"userId": "Int64", "movie": "category"}),
    "pandas objects": lambda: pd.DataFrame(COLUMNS).astype(object),
    "pandas zones": lambda: pd.DataFrame(COLUMNS).assign(
        time=lambda frame: frame["time"].dt.tz_localize("UTC").dt.tz_convert("Asia/Tokyo")
    ),
    "pandas index": lambda: pd.DataFrame(COLUMNS).set_index(["userId", "movie"]),
    "arrow": lambda: pa.table(COLUMNS),
}


@pytest.mark.parametrize("kind", FRAMES)
def test_frames(kind):
    assert rows(FRAMES[kind](), "user item value time") == EXPECTED


def test_parquet_whatever_its_name(tmp_path):
    pl.DataFrame(COLUMNS).write_parquet(path := tmp_path / "part[1]")
    assert rows(path, "user item value time") == EXPECTED


def test_a_frame_of_plain_rows_goes_by_position():
    assert rows(pd.DataFrame([("a", "b", 4)])) == [("a", "b", "rating", 4)]


@pytest.mark.parametrize("make", [pl.DataFrame, pd.DataFrame])
@pytest.mark.parametrize("value", [np.nan, np.inf])
def test_a_rating_that_is_not_finite_is_refused(make, value):
    frame = make({"user": [1, 2], "item": [1, 1], "rating": [1.0, value]})
    assert "row 2: rating" in refusal(frame)
    assert "no rows" in refusal(frame[:0])


def test_in_pandas_nan_is_the_blank_of_a_typed_event():
    frame = pd.DataFrame({"user": 1, "item": 2, "type": ["view", "rating"], "value": [np.nan, 4]})
    assert rows(frame, "type value") == [("view", None), ("rating", 4)]


@pytest.mark.parametrize(
    ("value", "kind", "read_as"), [(1, "", None), (4.5, "rating", 4.5), (40, "", 40), (-1, "", -1)]
)
def test_a_matrix_holds_a_set_ratings_or_amounts(value, kind, read_as):
    matrix = scipy.sparse.coo_array(([value, value, 0], ([2, 10, 3], [11, 0, 3])), shape=(12, 101))
    assert rows(matrix) == [(2, 11, kind, read_as), (10, 0, kind, read_as)]
    events = read(matrix).events
    assert events.items.texts == sorted(map(str, range(101)))
    assert (len(events.users), matrix.nnz) == (12, 3)


def test_a_bad_matrix():
    assert "nan at row 1, column 0" in refusal(scipy.sparse.csr_array([[1, 2], [np.nan, 1]]))
    assert "no entries" in refusal(scipy.sparse.csr_array((3, 3)))


def test_matrices_and_short_lists_need_no_polars():
    script = """
import sys, scipy.sparse
from alsoliked.files.catalog import reading as catalogs
from alsoliked.files import reading
from alsoliked.files.output import writing
reading.read_events(scipy.sparse.eye(3))
for format in "table", "json", "jsonl":
    writing.write_rows([{"item": "a"}], ["item"], None, format)
assert not {"polars", "chardet", "clevercsv", "sqlalchemy"} & set(sys.modules)
"""
    subprocess.run([sys.executable, "-c", script], check=True, capture_output=True)


@pytest.fixture
def workbook(tmp_path):
    def write(**sheets):
        with xlsxwriter.Workbook(
            path := tmp_path / "book.xlsx", {"default_date_format": "dd/mm/yyyy"}
        ) as book:
            for name, lines in sheets.items():
                sheet = book.add_worksheet(name)
                for number, line in enumerate(lines):
                    sheet.write_row(number, 1, line)
                    if "=1/0" in line:
                        sheet.write_formula(number, 1 + line.index("=1/0"), "=1/0", None, "#DIV/0!")
        return path

    return write


SHEET = [
    [],
    ["Sales"],
    ["Customer ID", "SKU", "Qty", "Date"],
    [17850, "007", 2.5, datetime(2024, 3, 5, 14, 30)],
    [],
    [123456789012345, 85123, -1],
    ["Total", None, 1.5],
]


def test_a_workbook_with_notes_titles_and_totals(workbook):
    assert rows(workbook(Notes=[["Read", "me"]], Sales=SHEET), "user item value time") == [
        ("17850", "007", 2.5, 1709649000),
        ("123456789012345", "85123", -1, None),
    ]


def test_two_sheets_that_could_serve(workbook):
    path = workbook(May=SHEET, June=SHEET[:4])
    assert "May, June. Choose one with --sheet" in refusal(path)
    assert rows(path, "item", sheet="june") == ["007"]


def test_an_error_cell_is_a_bad_value(workbook):
    assert 'row 5: Qty "#DIV/0!"' in refusal(workbook(Sales=[*SHEET[:4], [1, 2, "=1/0"]]))


def test_a_workbook_past_the_limits_is_refused(workbook, monkeypatch, tmp_path):
    with xlsxwriter.Workbook(far := tmp_path / "far.xlsx") as book:
        sheet = book.add_worksheet()
        sheet.write("A1", "user")
        sheet.write("XFD1048576", 1)
    assert "spans more than" in refusal(far)
    monkeypatch.setattr(workbooks, "MAX_WORKBOOK_BYTES", 1000)
    assert "unpacks to more than" in refusal(workbook(Sales=SHEET))


def test_a_stray_cell_is_refused_but_far_formatting_is_not(tmp_path):
    def book(stray):
        with xlsxwriter.Workbook(path := tmp_path / "far.xlsx") as book:
            sheet = book.add_worksheet()
            sheet.write_row("A1", ["user", "item"])
            sheet.write_row("A2", ["ada", "Tea"])
            sheet.write("CU1000000", stray, book.add_format({"bold": True}))
        return path

    assert "out to CU1000000" in refusal(book("x"))
    assert rows(book(None), "item") == ["Tea"]


def test_a_zip_archive_is_not_a_workbook(tmp_path):
    with zipfile.ZipFile(path := tmp_path / "data.zip", "w") as archive:
        archive.writestr("ratings.csv", "a,b\n")
    assert "Unpack it first" in refusal(path)
