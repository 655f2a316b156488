"""Flat JSON goes through Polars, and must give what Python's own objects would."""

import json

import pytest
from hypothesis import HealthCheck, given, settings
from hypothesis import strategies as st

from alsoliked.errors import InputError
from alsoliked.files.catalog.reading import read_catalog
from alsoliked.files.formats.flat_json import flat_rows
from tests.files.listing import read, refusal, rows

# Past the lines that the types are taken from.
MANY = 1_200
VALUES = [
    st.sampled_from(["007", "7", " a ", "", "é\U0001f600", 'a"\\\n}', "NULL", "4,5", None]),
    st.sampled_from([0, -3, 7, 2**53 + 1, 2**63 - 1, 2**64, None]),
    st.sampled_from([7, 7.0, 4.5, 0.1 + 0.2, 1e-7, 1e22, 2**53 + 1, None]),
    st.sampled_from([True, False, None]),
    st.sampled_from([7, "7", 7.5, True, ["a"], {"$oid": "65f0"}]),
]


def outcome(source):
    try:
        return rows(source, skip_bad_rows=True), read(source, skip_bad_rows=True).report.reasons
    except InputError as error:
        return type(error)


def as_lines(records, **style):
    return "".join(json.dumps(record, **style) + "\n" for record in records)


@settings(suppress_health_check=[HealthCheck.function_scoped_fixture], deadline=None)
@given(st.data(), st.booleans())
def test_a_file_gives_what_its_dicts_give(saved, data, ascii_only):
    user, item, qty = (data.draw(st.sampled_from(VALUES)) for _ in range(3))
    record = st.fixed_dictionaries({"user": user, "item": item}, optional={"qty": qty})
    records = data.draw(st.lists(record, min_size=1, max_size=4))
    expected = outcome(records)
    assert outcome(saved(as_lines(records, ensure_ascii=ascii_only), "a.jsonl")) == expected
    assert outcome(saved(json.dumps(records, indent=1), "a.json")) == expected


def test_regular_records_become_columns():
    text = '{"a": "007", "b": 9007199254740993, "c": 4}\n{"c":0.5,"a":null}\n\n'
    assert flat_rows(text.encode()).frame.rows() == [("007", 2**53 + 1, 4), (None, None, 0.5)]


@pytest.mark.parametrize(
    ("line", "expected"),
    [
        ('{"user": "007", "item": "x"}', ("007", "x", None)),
        ('{"user": 7.5, "item": 7}', ("7.5", "7", None)),
        ('{"user": 7, "item": {"$oid": "65f0"}}', (7, "65f0", None)),
        ('{"user": 7, "item": "x", "qty": 3}', (7, "x", 3)),
        ('{"user": 7, "item": "x", "item": "y"}', (7, "y", None)),
        ('{"user": 18446744073709551616, "item": "x"}', ("18446744073709551616", "x", None)),
    ],
)
def test_a_late_line_unlike_the_first_is_read_as_written(saved, line, expected):
    path = saved('{"user": 1, "item": "a"}\n' * MANY + line, "a.jsonl")
    assert rows(path, "user item value")[-1] == expected


@pytest.mark.parametrize("bad", ['{"user": "a", "item": "b", "qty": "x"}', '{"user": "a",}'])
def test_a_fault_names_its_line_whatever_the_blocks(saved, small_chunks, bad):
    good = '{"user": "a", "item": "b", "qty": "1"}\n'
    assert "line 81: " in refusal(saved((good * 3 + "\n") * 20 + bad + "\n" + good, "a.jsonl"))


def test_flat_blocks_among_nested_ones(saved, small_chunks):
    records = [{"user": "a", "item": ["x", "y"]}] + [{"user": "b", "item": "z"}] * 30
    assert rows(saved(as_lines(records), "a.jsonl"), "item") == ["x", "y"] + ["z"] * 30


def test_a_flat_catalogue(saved):
    records = [{"id": 1, "title": "Up", "active": False}, {"id": 2, "title": "Heat"}]
    catalog = read_catalog(saved(as_lines(records), "a.jsonl"))
    assert (catalog.items.labels, catalog.available.tolist()) == ([1, 2], [False, True])
