import numpy as np
import pytest

from alsoliked import InputError, ItemKNN, UserKNN
from alsoliked.models.configuration import settings_from


def test_a_measure_alone_means_item_knn():
    assert settings_from(measure="dice").model == ItemKNN(measure="dice")


def test_keywords_override_a_file(tmp_path):
    path = tmp_path / "settings.toml"
    path.write_text(
        'user_column = "who"\n[model]\nname = "user-knn"\nshrink = 2\nneighbors = 5\n'
        "[weights]\nView = 0.3\nplay = 1\n"
    )
    model, rules, reading = settings_from(path, neighbors=np.int64(7), weights={"play": 4})
    assert model == UserKNN(shrink=2, neighbors=7)
    assert (rules.weights, reading.user_column) == ({"view": 0.3, "play": 4}, "who")


def test_a_files_loose_settings_hold_for_the_model_that_is_chosen():
    assert settings_from({"measure": "dice"}, model="user-knn").model == UserKNN(measure="dice")
    assert settings_from({"neighbors": 9}, measure="dice").model == ItemKNN(
        measure="dice", neighbors=9
    )
    assert settings_from({"model": "ease", "ridge": 5}, model="item-knn").model == ItemKNN()


@pytest.mark.parametrize(
    ("make", "cause"),
    [
        (lambda: ItemKNN(neighbours=3), 'Did you mean "neighbors"'),
        (lambda: ItemKNN(neighbors=0), "neighbors cannot be 0"),
        (lambda: ItemKNN(shrink=float("nan")), "shrink cannot be nan"),
        (lambda: ItemKNN(score="mean"), "score cannot be 'mean'"),
        (lambda: ItemKNN(measure="bm25", parameters={"k": 1}), 'Did you mean "k1"'),
        (lambda: settings_from(wieghts={}), 'Did you mean "weights"'),
        (lambda: settings_from(model="itemknn"), 'Did you mean "item-knn"'),
        (lambda: settings_from("missing.toml"), "Cannot read missing.toml"),
    ],
)
def test_a_bad_setting_names_its_cause(make, cause):
    with pytest.raises(InputError, match=cause):
        make()
