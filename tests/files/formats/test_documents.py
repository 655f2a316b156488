import json
from collections import namedtuple
from dataclasses import dataclass
from datetime import date, datetime
from decimal import Decimal

import numpy as np
import pytest

from tests.files.listing import read, refusal, rows

EXPECTED = [("ada", "Doom", "rating", 4.5), ("bo", "Myst", "rating", 2)]
RECORDS = [{"user": user, "item": item, "rating": value} for user, item, _, value in EXPECTED]
TUPLES = [tuple(record.values()) for record in RECORDS]
Row = namedtuple("Row", "rating item user")


@dataclass
class Rated:
    user: str
    item: str
    rating: float


@pytest.mark.parametrize(
    "source",
    [
        RECORDS,
        TUPLES,
        [("user", "item", "stars"), *TUPLES],
        [Row(*reversed(row)) for row in TUPLES],
        [Rated(*row) for row in TUPLES],
        [("ada", np.str_("Doom"), Decimal("4.5")), ("bo", "Myst", np.int8(2))],
        {"user": ["ada", "bo"], "item": ["Doom", "Myst"], "rating": [4.5, 2]},
        {"ada": {"Doom": 4.5}, "bo": {"Myst": 2}},
    ],
)
def test_python_rows(source):
    assert rows(source) == EXPECTED
    assert isinstance(source, dict) or rows(iter(source)) == EXPECTED


@pytest.mark.parametrize(
    "content",
    [
        json.dumps(RECORDS),
        json.dumps(RECORDS, indent=2),
        json.dumps(TUPLES),
        json.dumps({"page": 1, "data": RECORDS}),
        json.dumps({"columns": ["user", "item", "rating"], "index": [0, 1], "data": TUPLES}),
        json.dumps({key: {"0": RECORDS[0][key], "1": RECORDS[1][key]} for key in RECORDS[0]}),
        "\r\n\r\n".join(map(json.dumps, RECORDS)),
        "\n".join(json.dumps(record, indent="\t") for record in RECORDS),
    ],
)
@pytest.mark.parametrize("name", ["events.json", "events"])
def test_json_in_its_usual_layouts(saved, content, name):
    assert rows(saved(content, name)) == EXPECTED


def test_integers_stay_integers_and_mixed_ids_are_text():
    assert rows([(1, 2**63 - 1), (10, 7)], "user item") == [(1, 2**63 - 1), (10, 7)]
    assert rows([(7, 2**70), ("7", 1), (7.0, 1)], "user") == ["7"] * 3
    assert rows([(7.0, "a"), (float("nan"), "b"), (2**53 + 1, "c")], "user") == [
        "7",
        str(2**53 + 1),
    ]


def test_python_dates():
    times = [datetime(1970, 1, 2, 0, 0, 1), date(1970, 1, 3), None, np.datetime64("1970-01-04")]
    records = [{"user": "a", "item": "b", "created_at": time} for time in times]
    assert rows(records, "time") == [86_401, 172_800, None, 259_200]


@pytest.mark.parametrize(
    ("source", "words"),
    [
        ([], "no rows"),
        (iter([1, 2]), 'row 1: "1" is not a row'),
        ([("a", "b", 1), ("a", "c", float("nan"))], 'row 2: column 3 "NaN" is not a finite'),
        ([{"user": "a", "item": "b", "qty": float("inf")}], "is not a finite"),
        ([("a", "b"), "ac"], "row 2"),
        ([("a", "b"), ("a", ["c"])], "is a list or an object"),
        ([(1e17, "b")], "lost digits"),
        (np.ones((2, 3)), "array.tolist()"),
        (7, "Cannot read"),
    ],
)
def test_bad_python_rows(source, words):
    assert words in refusal(source)


def test_bad_json_names_its_line(saved):
    lines = [json.dumps(RECORDS[0]), "", '{"user": "bo", oops}', json.dumps(RECORDS[1])]
    path = saved("\n".join(lines), "events.jsonl")
    assert "line 3: this is not valid JSON" in refusal(path)
    assert rows(path, skip_bad_rows=True) == EXPECTED
    assert "line 3: this is not valid JSON" in refusal(saved('[\n{"a": 1},\n{b}]', "events.json"))


@pytest.mark.parametrize("depth", [150, 100_000])
def test_endless_nesting_is_refused(saved, depth):
    content = '{"a":' * depth + "1" + "}" * depth
    assert "nested more than 100 levels" in refusal(saved(content, "deep.json"))


FILMS = [
    {
        "_id": {"$oid": "65f0"},
        "title": "Heat",
        "rating": 8.3,
        "type": "movie",
        "genres": ["Crime"],
        "reviews": [
            {
                "user": {"$numberLong": "9007199254740993"},
                "rating": {"$numberDouble": "4.5"},
                "date": {"$date": "1970-01-02T00:00:00Z"},
            },
            {"user": 7, "rating": 2, "date": {"$date": {"$numberLong": "-1000"}}},
        ],
    },
    {"_id": {"$oid": "65f1"}, "title": "Unseen", "reviews": []},
    {"_id": {"$oid": "65f2"}, "title": "Up", "reviews": [{"user": 7, "rating": 5}]},
]


def test_reviews_inside_mongoexport_documents(saved):
    path = saved("\n".join(map(json.dumps, FILMS)), "films.json")
    assert rows(path, "user item type value time", user_column="reviews.user") == [
        (9007199254740993, "65f0", "rating", 4.5, 86_400),
        (7, "65f0", "rating", 2, -1),
        (7, "65f2", "rating", 5, None),
    ]
    assert rows(FILMS, "item", item_column="title") == ["Heat", "Heat", "Up"]
    assert "different lists" in refusal(FILMS, item_column="genres")


def test_order_lines_inside_orders():
    orders = [
        {
            "order_id": 1,
            "customer": {"id": "ada", "name": "Ada"},
            "lines": [{"sku": "A", "qty": 2}],
        },
        {"order_id": 2, "customer": None, "lines": [{"sku": "A", "qty": 1}, {"sku": "B"}]},
    ]
    assert rows(orders, "user item value basket") == [
        ("ada", "A", 2, 1),
        (None, "A", 1, 2),
        (None, "B", None, 2),
    ]
    assert rows([{"user": "a", "items": ["x", "y"]}], "item") == ["x", "y"]


def test_a_field_that_first_appears_late_is_read(monkeypatch):
    monkeypatch.setattr("alsoliked.files.formats.records.ROWS_AT_ONCE", 2)
    records = [{"user": "a", "item": "b"}] * 4 + RECORDS
    assert rows(records)[3:] == [("a", "b", "", None), *EXPECTED]
    assert read(records).report.rows == 6


def test_lists_as_baskets():
    assert rows([["a", "b"], [], ["b"]], "basket item", baskets=True) == [
        (1, "a"),
        (1, "b"),
        (3, "b"),
    ]
