import mmap

import pytest

import alsoliked
from alsoliked import InputError, ModelFileError
from alsoliked.ranking.signature import MAGIC
from tests.helpers import assert_list, ids


@pytest.fixture
def saved(examples, tmp_path):
    alsoliked.fit(examples / "games.csv", "item-knn").save(tmp_path / "games.model")
    return tmp_path / "games.model"


def test_a_model_of_the_first_format_opens(examples):
    games = alsoliked.load(examples / "games-format-1.model")
    expected = {"Prince of Persia": 0.3131, "Duke Nukem": 0.2844, "Castle Wolfenstein": 0.1698}
    assert_list(games.recommend("John"), expected)


def test_arrays_are_mapped_from_the_file(saved):
    array = alsoliked.load(saved).snapshot().engine.scorer.table.values
    while hasattr(array, "base"):
        array = array.base
    assert isinstance(array.obj, mmap.mmap)


def test_any_damaged_byte_or_cut_is_noticed(saved, tmp_path):
    content, copy = saved.read_bytes(), tmp_path / "copy.model"
    for place in [*range(48), *range(48, len(content), 37)]:
        flipped = content[:place] + bytes([content[place] ^ 1]) + content[place + 1 :]
        for damaged in (flipped, content[:place]):
            copy.write_bytes(damaged)
            with pytest.raises(ModelFileError, match=r"damaged|not a saved model|newer"):
                alsoliked.load(copy)


def test_a_newer_format_asks_for_an_upgrade(saved):
    content = bytearray(saved.read_bytes())
    content[len(MAGIC)] = 99
    saved.write_bytes(content)
    with pytest.raises(ModelFileError, match=r"format 99.*Upgrade"):
        alsoliked.load(saved)


def test_saving_over_a_loaded_model_leaves_it_answering(saved, examples):
    games = alsoliked.load(saved)
    before = games.recommend("John")
    alsoliked.fit(examples / "shop.csv").save(saved)
    assert games.recommend("John") == before
    assert "ada" in alsoliked.load(saved).users
    assert [path.name for path in saved.parent.iterdir()] == ["games.model"]


def test_baskets_are_saved(tmp_path):
    rows = [{"user": "a", "order": order, "item": item} for order, item in ("1x", "1y", "2z")]
    alsoliked.fit(rows).save(tmp_path / "orders.model")
    assert ids(alsoliked.load(tmp_path / "orders.model").similar_items("x", by="basket")) == ["y"]


def test_a_function_is_not_saved_but_can_be_given_back(examples, tmp_path):
    def shared(overlap):
        return overlap

    path = tmp_path / "own.model"
    alsoliked.fit(examples / "shop.csv", measure=shared, shrink=0).save(path)
    assert_list(alsoliked.load(path).recommend("ada", 1), {"Cinder": 4})
    with pytest.raises(InputError, match="measure=shared"):
        alsoliked.load(path).similar_users("ada")
    assert_list(alsoliked.load(path, measure=shared).similar_users("ada", 1), {"bo": 2})


def test_a_default_model_of_format_1_gives_the_lists_that_it_gave_though_it_has_times(examples):
    old = alsoliked.load(examples / "visits-format-1.model")
    assert_list(old.recommend("ada"), {"pan": 0.0567, "mat": 0.0480, "socks": 0.0331})
    assert {result.source for result in old.recommend("a stranger")} == {"popular"}
    assert ids(old.trending()) == ids(alsoliked.fit(examples / "visits.csv").trending())
    with pytest.raises(alsoliked.InputError, match="Fit it again"):
        old.history("ada", types=["view"])
