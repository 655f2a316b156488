"""Inputs that could be read two ways, where the wrong one would pass unnoticed."""

from datetime import UTC, datetime

import pytest

import alsoliked
from alsoliked.files.catalogs import read_catalog
from alsoliked.files.reading import read_events, read_pairs


def test_rows_keyed_by_their_index_are_rows():
    rows = {"e1": {"user": "a", "item": "x"}, "e2": {"user": "b", "item": "y"}}
    assert read_pairs(rows) == (["a", "b"], ["x", "y"])


@pytest.mark.parametrize(
    ("source", "cause"),
    [
        ({"user_id": ["a", "b"], "thing": ["x", "y"]}, "--item-column"),
        ([{"user": "a", "id": 1, "title": "Foo"}], "could be the item: title, id"),
    ],
)
def test_an_unsure_item_column_is_asked_for(source, cause):
    with pytest.raises(alsoliked.InputError, match=cause):
        read_events(source)


def test_later_parts_of_a_split_export_take_the_first_ones_header(tmp_path):
    (tmp_path / "part1.csv").write_text("item,user\nx,a\n")
    (tmp_path / "part2.csv").write_text("y,b\nz,c\n")
    assert read_pairs(tmp_path / "part?.csv") == (["a", "b", "c"], ["x", "y", "z"])


def test_any_column_may_make_an_item_unavailable():
    said = [(False, 3), (True, 0), (True, None), (None, None)]
    rows = [{"item": n, "active": active, "stock": stock} for n, (active, stock) in enumerate(said)]
    assert read_catalog(rows).available.tolist() == [False, False, True, True]


@pytest.mark.parametrize(
    ("written", "meant"), [(202403051015, (2024, 3, 5, 10, 15)), (2020, (2020, 1, 1))]
)
def test_dates_written_as_numbers(written, meant):
    events = read_events([{"user": "a", "item": "x", "date": written}]).events
    assert events.time[0] == datetime(*meant, tzinfo=UTC).timestamp()


def test_a_catalogue_that_fits_no_event_is_reported(caplog):
    alsoliked.fit([("a", "007")], "popular", catalog=[{"item": "7", "title": "Bond"}])
    assert 'such as "7", is among' in caplog.text
