import numpy as np
import pytest

from alsoliked import InputError
from alsoliked.data.ids import Ids


def test_a_number_and_its_text_are_one_id():
    ids, numbers = Ids.intern([7, "7", " 7 ", np.int64(7), 7.0])
    assert (ids.labels, numbers.tolist()) == (["7"], [0] * 5)


def test_text_stays_as_written():
    written = ["007", "7", "9007199254740993", "NA"]
    assert Ids.intern(written)[0].labels == written


def test_integers_come_back_as_integers_in_text_order():
    ids, _ = Ids.intern([9, 10, 9007199254740993])
    assert ids.labels == [10, 9, 9007199254740993]
    assert ids.find("9") == ids.find(9) == 1


def test_accents_are_composed():
    ids, numbers = Ids.intern(["Ame\u0301lie", "Am\u00e9lie"])
    assert numbers.tolist() == [0, 0]
    assert ids.find(" Ame\u0301lie") == 0


def test_a_column_of_whole_floats_loses_the_point_zero():
    ids, numbers = Ids.intern(["17850.0", None, "12.0"])
    assert (ids.labels, numbers.tolist()) == (["12", "17850"], [1, -1, 0])
    assert ids.find("17850.0") == ids.find(17850) == 1


def test_a_column_with_other_values_keeps_it():
    assert Ids.intern(["1.0", "1.5", "1"])[0].labels == ["1", "1.0", "1.5"]


@pytest.mark.parametrize(("value", "cause"), [("x" * 5000, "longer than"), (["a"], "not a list")])
def test_what_cannot_be_an_id_is_refused(value, cause):
    with pytest.raises(InputError, match=cause):
        Ids.intern([value])
