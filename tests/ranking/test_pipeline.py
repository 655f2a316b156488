"""What the stages promise, whichever model and question they serve."""

import numpy as np
import pytest

import alsoliked
from alsoliked.cli.app import COMMANDS
from alsoliked.cli.lists import show
from alsoliked.models import item_table
from alsoliked.models.registry import MODELS
from alsoliked.ranking.questions import QUESTIONS
from alsoliked.ranking.results import Reason, Result
from tests.helpers import assert_list, ids, random_ratings


class CoCounts(alsoliked.Model, tag="co-counts"):
    power: float = 1.0

    def table(self, preferences):
        return (preferences.T @ preferences).power(self.power)


@pytest.mark.parametrize("name", MODELS)
def test_given_items_score_what_they_do_in_a_list(name):
    settings = {"neighbors": 3} if name not in ("als", "popular") else {}
    fitted = alsoliked.fit(random_ratings(seed=2), name, **settings)
    snapshot, history = fitted.snapshot_for("u3")
    listed = {r.id: r.score for r in fitted.recommend("u3", 99, fallback=False, include_seen=True)}
    unseen = sorted(set(fitted.items) - set(ids(fitted.history("u3"))))[::-2]
    scores = snapshot.engine.scorer.score(history, snapshot.data.items.find_all(unseen))
    assert scores.any()
    assert scores.tolist() == pytest.approx([listed.get(item, 0) for item in unseen], rel=1e-4)


def test_a_model_of_ones_own_ranks_explains_and_is_saved(examples, tmp_path):
    own = alsoliked.fit(examples / "shop.csv", CoCounts(power=2))
    # Two people have Cinder with Aster, two with Brine, and one has Dune with Aster.
    assert_list(own.recommend("ada", fallback=False), {"Cinder": 8, "Dune": 1})
    assert_list(own.explain("ada", "Cinder"), {"Aster": 4, "Brine": 4})
    own.save(tmp_path / "own.model")
    assert alsoliked.load(tmp_path / "own.model").recommend("ada") == own.recommend("ada")


def test_a_model_of_ones_own_says_what_it_lacks(examples, tmp_path):
    class Bare(alsoliked.Model):
        pass

    class Misshapen(alsoliked.Model):
        def table(self, preferences):
            return np.ones((2, 2))

    with pytest.raises(alsoliked.InputError, match="Bare needs a method table"):
        alsoliked.fit(examples / "shop.csv", Bare)
    with pytest.raises(alsoliked.InputError, match="must be 5 x 5"):
        alsoliked.fit(examples / "shop.csv", Misshapen())
    with pytest.raises(alsoliked.InputError, match="holds no code"):
        alsoliked.connect(tmp_path / "shop.db", CoCounts())


def test_past_the_table_only_a_long_historys_strongest_items_count(monkeypatch):
    monkeypatch.setattr(item_table, "MOST_ITEMS_PAST_THE_TABLE", 1)
    rows = [("ada", "tent", "review"), ("ada", "pen", "view")]
    for seed, near, far in (("tent", "stove", "map"), ("pen", "ink", "pad")):
        rows += [(seed + str(n), item, "like") for n in range(3) for item in (seed, near)]
        rows += [(far, seed, "like"), (far, far, "like")]
    results = alsoliked.fit(rows, neighbors=1, measure="jaccard").recommend("ada", explain=True)
    assert [(r.id, r.source) for r in results[:3]] == [
        (item, "item-knn") for item in ("stove", "ink", "map")
    ]
    assert (results[3].id, results[3].source) == ("pad", "popular")
    assert_list(results[2].because, {"tent": results[2].score})


def test_max_per_group_with_no_groups_says_so(examples):
    shop = alsoliked.fit(examples / "shop.csv", catalog=[{"item": "Dune", "title": "Dune"}])
    with pytest.raises(alsoliked.InputError, match="the catalogue has none"):
        shop.recommend("ada", max_per_group=1)


def test_a_table_shows_the_reasons_that_matter(capfd):
    because = (Reason("Doom", 0.5), Reason("Myst", 0.001), Reason("Quake", -0.2))
    show([Result("Portal", 0.301, "ease", because=because)], "item", None, "table")
    assert "Doom (0.5), Quake (-0.2) and 1 more" in capfd.readouterr().out


def test_every_question_has_its_command_and_its_route():
    reads = pytest.importorskip("alsoliked.server.read_routes")
    paths = {operation.path for operation in reads.READ_ROUTES}
    for question in QUESTIONS.values():
        assert question.command in COMMANDS and f"/v1/{question.command}" in paths
