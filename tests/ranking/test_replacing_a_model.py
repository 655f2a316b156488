import pytest

import alsoliked
from alsoliked.files.output import atomic
from tests.helpers import random_ratings


@pytest.mark.parametrize("can_replace_mapped", [True, False])
def test_a_loaded_model_outlives_its_file(can_replace_mapped, tmp_path, monkeypatch):
    monkeypatch.setattr(atomic, "CAN_REPLACE_MAPPED", can_replace_mapped)
    if not can_replace_mapped:
        monkeypatch.delattr("mmap.mmap")
    first, second = (alsoliked.fit(random_ratings(seed)) for seed in (0, 1))
    first.save(tmp_path / "model")
    loaded = alsoliked.load(tmp_path / "model")
    second.save(tmp_path / "model")
    assert loaded.recommend_all().equals(first.recommend_all())
    assert not loaded.recommend_all().equals(second.recommend_all())
