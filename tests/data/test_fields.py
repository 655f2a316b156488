from datetime import UTC, date, datetime, timedelta, timezone
from decimal import Decimal

import msgspec
import numpy as np
import pytest

from alsoliked.data.catalog import Entry
from alsoliked.data.fields import checked_fields
from alsoliked.errors import InputError

GIVEN = {
    " price ": Decimal("12.50"),
    "stock": np.int64(3),
    "sale": np.True_,
    "zip": "01234",
    "code": "2024-03-05",
    "sizes": ("S", 42),
    "launch": date(2024, 3, 5),
    "ends": datetime(2024, 3, 5, 14, tzinfo=timezone(timedelta(hours=2))),
    "gone": float("nan"),
}
KEPT = {
    "price": 12.5,
    "stock": 3,
    "sale": True,
    "zip": "01234",
    "code": "2024-03-05",
    "sizes": ["S", "42"],
    "launch": date(2024, 3, 5),
    "ends": datetime(2024, 3, 5, 12, tzinfo=UTC),
}


@pytest.mark.parametrize("format", [msgspec.json, msgspec.msgpack])
def test_fields_keep_their_types_when_stored(format):
    entry = Entry(fields={"gone": 1}).with_fields(checked_fields(GIVEN))
    fields = format.decode(format.encode(entry), type=Entry).fields
    assert fields == KEPT
    assert list(map(type, fields.values())) == list(map(type, KEPT.values()))


@pytest.mark.parametrize(
    ("given", "words"),
    [
        ({"size": {"w": 1}}, "'size' is a dict"),
        ({"size": [[1]]}, "flat list"),
        ({"price": float("inf")}, "too large"),
        ({"note": "a\0"}, "NUL"),
        ({1: 2}, "name is text"),
        ([], "not a list"),
    ],
)
def test_what_cannot_be_a_field(given, words):
    with pytest.raises(InputError, match=words):
        checked_fields(given)
