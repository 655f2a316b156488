"""Inputs that could be read two ways, where the wrong one would pass unnoticed."""

from datetime import UTC, datetime

import pytest

import alsoliked
from alsoliked.files.catalog.reading import read_catalog
from alsoliked.files.reading import read_events, read_pairs
from tests.files.listing import read, refusal, rows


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
    ("written", "meant"),
    [(202403051015, (2024, 3, 5, 10, 15)), (2024031514, (2024, 3, 15, 14)), (2020, (2020, 1, 1))],
)
def test_dates_written_as_numbers(written, meant):
    events = read_events([{"user": "a", "item": "x", "date": written}]).events
    assert events.time[0] == datetime(*meant, tzinfo=UTC).timestamp()


def test_ten_digits_are_epochs_unless_most_spell_an_hour():
    def dated(*times):
        return [{"user": "a", "item": "x", "date": time} for time in times]

    epochs = [2024031514, 2024991514, 2024998888]
    assert rows(dated(*epochs), "time") == epochs
    assert rows(dated(2024031514), "time", time_unit="seconds") == [2024031514]
    message = refusal(dated(2024031514, 2024031515, 2024023014))
    assert 'row 3: date "2024023014" is not a date or time' in message


@pytest.mark.parametrize(
    ("footer", "lines"),
    [
        ("Generated on 2024-03-05\n", 1),
        ("\nAcme Ltd, London\n,,\nPage 1 of 1\n", 2),
        ("Exported by Ada, March 5, 2024\n", 1),
    ],
)
def test_a_totals_row_above_a_footer_is_left_out(saved, footer, lines):
    path = saved(f"user,item,qty\nada,1,4\nbo,2,5\nTotal,2,9\n{footer}")
    assert rows(path, "user value") == [("ada", 4), ("bo", 5)]
    assert read(path).report.reasons == {"totals row": 1, "footer line": lines}


def test_a_user_called_total_above_other_events_is_kept(saved):
    path = saved("user,item,qty\nada,1,4\nTotal,2,9\nbo,3,5\nGenerated today\n")
    assert rows(path, "user") == ["ada", "Total", "bo"]


def test_a_catalogues_totals_row_and_footer_are_no_items(saved):
    path = saved("sku,title,stock\nT1,Tea,4\nTotal,,4\nAcme Ltd\n")
    assert read_catalog(path).items.texts == ["T1"]


def test_a_catalogue_that_fits_no_event_is_reported(caplog):
    alsoliked.fit([("a", "007")], "popular", catalog=[{"item": "7", "title": "Bond"}])
    assert 'such as "7", is among' in caplog.text
