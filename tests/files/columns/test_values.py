from datetime import UTC, datetime

import pytest

from tests.files.listing import refusal, rows


def table(column, values, separator=";"):
    lines = [("user", "item", column), *(("a", "b", f'"{value}"') for value in values)]
    return "".join(separator.join(line) + "\n" for line in lines)


@pytest.mark.parametrize(
    ("written", "numbers"),
    [
        (["2,5", "1.250", "1.250,5"], [2.5, 1250, 1250.5]),
        (["2.5", "1,250", "1.250", "1,250.5"], [2.5, 1250, 1.25, 1250.5]),
        (["0,125", "1,250"], [0.125, 1.25]),
        (["1 250", "1\u00a0250,5", "1'250"], [1250, 1250.5, 1250]),
        (["(3)", "3-", "\u22123", "+3", " 3 ", "3e0"], [-3, -3, -3, 3, 3, 3]),
    ],
)
def test_numbers(saved, written, numbers):
    assert rows(saved(table("qty", written)), "value") == numbers


@pytest.mark.parametrize(
    ("separator", "written", "point", "comma"),
    [(";", "1.250", 1.25, 1250), (",", "1,250", 1250, 1.25), (",", "1.250", 1.25, 1250)],
)
def test_an_ambiguous_number_is_never_guessed_or_skipped(saved, separator, written, point, comma):
    path = saved(table("qty", ["2", written], separator))
    assert f'line 3: qty "{written}" could' in refusal(path, skip_bad_rows=True)
    assert rows(path, "value", decimal_mark="point") == [2, point]
    assert rows(path, "value", decimal_mark="comma") == [2, comma]


def test_three_decimals_are_plain_in_a_comma_file_and_in_any_rating(saved):
    assert rows(saved(table("hours", ["2", "1.125"], ",")), "value") == [2, 1.125]
    assert rows(saved(table("rating", ["2", "3,125"])), "value") == [2, 3.125]


@pytest.mark.parametrize("written", ["NaN", "inf", "-Infinity", "1e60", "1,2,3", "4 stars", "-"])
def test_what_is_no_finite_number_is_refused(saved, written):
    assert f'line 2: rating "{written}" is not a' in refusal(saved(table("rating", [written])))


MOMENTS = [datetime(2024, 3, 5, 14, 30, tzinfo=UTC), datetime(2024, 5, 25, 9, 5, tzinfo=UTC)]
SECONDS = [moment.timestamp() for moment in MOMENTS]


@pytest.mark.parametrize(
    "written",
    [
        ["2024-03-05T14:30:00Z", "2024-05-25T09:05:00.000Z"],
        ["2024-03-05 14:30", "2024/05/25 09:05:00"],
        ["2024-03-05T15:30:00+01:00", "2024-05-25 04:05:00-05"],
        ["2024-03-05 14:30:00 UTC", "2024-05-25 11:05:00 +0200"],
        ["05/03/2024 14:30", "25/05/2024 09:05"],
        ["3/5/2024 2:30 PM", "5/25/2024 9:05 AM"],
        ["3/5/24 14:30", "5/25/24 9:05"],
        ["05.03.2024 14:30:00", "25.05.24 09:05:00"],
        ["5 Mar 2024 14:30", "May 25th, 2024 at 9:05am"],
        ["Tue, 05 Mar 2024 14:30:00 GMT", "25-MAY-24 09:05"],
        [1709649000, 1716627900],
        [1709649000000, 1716627900000],
        [1709649000000000000, "1716627900.0"],
        [20240305143000, 20240525090500],
        [45356.604166666664, "45437,378472222219"],
    ],
    ids=lambda written: str(written[0]),
)
def test_times(saved, written):
    assert rows(saved(table("time", written)), "time") == SECONDS


def test_a_total_does_not_hide_that_times_are_serials(saved):
    path = saved(table("date", [45356, 45437]) + "Total;;90793\n")
    assert rows(path, "time") == [1709596800, 1716595200]


def test_a_date_and_a_time_of_day_are_joined(saved):
    assert rows(saved("user,item,Date,Time\na,b,2024-03-05,14:30\n"), "time") == SECONDS[:1]


def test_an_ambiguous_date_is_never_guessed(saved):
    path = saved(table("date", ["01/01/2024 00:00", "05/03/2024 14:30"]))
    assert 'line 3: date "05/03/2024 14:30" could be day-first or month-first' in refusal(path)
    assert rows(path, "time", date_order="day-first")[1] == SECONDS[0]
    assert rows(path, "time", date_order="month-first")[1] == SECONDS[0] + 59 * 86_400


def test_a_later_block_or_file_settles_the_order_of_dates(saved, small_chunks):
    early, late = ["3/5/2024 14:30"] * 40, ["5/25/2024 9:05"]
    assert set(rows(saved(table("date", early + late)), "time")) == set(SECONDS)
    paths = [saved(table("date", early), "a.csv"), saved(table("date", late), "b.csv")]
    assert set(rows(paths, "time")) == set(SECONDS)


@pytest.mark.parametrize("written", ["05/25/2024", "31/02/2024", "2024-13-01", "soon", "inf"])
def test_what_is_no_date_is_refused(saved, written):
    path = saved(table("date", ["25/05/2024", "", written]))
    assert f'line 4: date "{written}" is not a' in refusal(path)
    assert rows(path, "time", skip_bad_rows=True) == [1716595200, None]
