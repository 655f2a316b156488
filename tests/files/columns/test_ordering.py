import random

import polars as pl
import pytest

from alsoliked.errors import InputError
from alsoliked.files.columns.ordering import sorted_ids
from alsoliked.files.reading import read_events


@pytest.mark.parametrize("prefix", ["", "urn:shop:", "é"])
@pytest.mark.parametrize("count", [0, 1, 2, 500])
def test_ids_come_in_pythons_order_however_long_they_agree(prefix, count):
    pick = random.Random(count)
    parts = ["a", "b", "aaaaaaaa", "\0", "ß", "\U0001f600", "\uffff"]
    texts = [prefix + "".join(pick.choices(parts, k=pick.randrange(5))) for _ in range(count)]
    ids, numbers = sorted_ids(pl.Series(texts, dtype=pl.String))
    assert ids.texts == sorted(set(texts) - {""})
    assert [[*ids.texts, ""][number] for number in numbers] == texts


def test_spellings_of_an_id_are_one_though_the_first_rows_are_plain():
    items = ["cafe"] * 500_000 + ["caf\u00e9", "cafe\u0301", " cafe "]
    events = read_events(pl.DataFrame({"item": items}).with_columns(user=pl.lit("ada"))).events
    assert events.items.texts == ["cafe", "caf\u00e9"]
    assert events.item[-4:].tolist() == [0, 1, 1, 0]


def test_an_id_past_the_limit_is_refused():
    with pytest.raises(InputError, match="longer than 4,096"):
        sorted_ids(pl.Series(["a", "b" * 4097]))
