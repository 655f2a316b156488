import tomllib
from concurrent.futures import ThreadPoolExecutor

import numpy as np
import pytest

import alsoliked
from alsoliked.evaluation.budget import Budget
from alsoliked.evaluation.plan import Plan
from alsoliked.evaluation.search import Search
from alsoliked.evaluation.sources import open_source
from alsoliked.evaluation.space import Candidate, knobs_of, rivals
from alsoliked.evaluation.splits import split_of
from alsoliked.kernels.threads import OutOfTime
from alsoliked.models.configuration import settings_from
from tests.evaluation.samples import DAY, START, noise, tastes

# Small searches end by themselves long before this, even when kernels must be compiled first.
AMPLE = 600
OVERFITTING = alsoliked.EASE(ridge=0.1, dropout=0)


def test_it_starts_from_the_defaults_and_its_file_gives_what_it_chose(tmp_path):
    path, rows = tmp_path / "tuned.toml", tastes(each=3)
    tuning = alsoliked.tune(rows, budget=AMPLE, output=path, weights={"view": 0.3}, threads=1)
    assert tuning.trials[0].candidate.model == settings_from().model
    assert tuning.finished
    assert tuning.after >= tuning.before == tuning.trials[0].ndcg
    assert {"popular", "ease", "item-knn", "als"} <= {t.candidate.model.name for t in tuning.trials}
    assert settings_from(path, threads=1) == tuning.settings
    assert settings_from(path).rules.weights == {"view": 0.3}
    assert "threads" not in tomllib.loads(path.read_text())
    assert alsoliked.fit(rows, config=tuning.config).model == tuning.model


def test_poor_settings_are_put_right_on_data_it_never_saw():
    poor = {"model": OVERFITTING}
    tuning = alsoliked.tune(tastes(), "ease", config=poor, budget=AMPLE)
    assert tuning.trials[0].candidate.model == OVERFITTING
    assert tuning.gain.low > 0
    before, after = (alsoliked.evaluate(tastes(1), config=one) for one in (poor, tuning.config))
    assert after["ndcg"].value > before["ndcg"].value


def test_what_is_given_stays_as_given():
    for given in ({"model": alsoliked.EASE(ridge=7)}, {"ridge": 7}):
        tuning = alsoliked.tune(tastes(each=3), budget=AMPLE, **given)
        assert len(tuning.trials) > 5
        assert {trial.candidate.model.ridge for trial in tuning.trials} == {7}


def test_tastes_that_drift_are_given_a_half_life():
    # Everyone moves to another group of items after 200 days, and keeps to it.
    random = np.random.default_rng(0)
    old, new = tastes(1, each=9), tastes(2, each=6)
    rows = [{**row, "time": START + random.integers(100 * DAY)} for row in old] + [
        {
            "user": f"u{(int(row['user'][1:]) * 7 // 4) % 120}",
            "item": f"new-{row['item']}",
            "time": START + 200 * DAY + random.integers(30 * DAY),
        }
        for row in new
    ]
    tuning = alsoliked.tune(rows, "item-knn", budget=AMPLE)
    assert tuning.config["half_life"] < 200
    assert alsoliked.evaluate(rows, config=tuning.config)["ndcg"].value == tuning.after
    assert "half_life" not in alsoliked.tune(rows, "item-knn", budget=AMPLE, half_life=None).config


def test_every_candidate_survives_a_trip_through_toml(tmp_path):
    rows = [{**row, "basket": f"{row['user']}-{n % 2}"} for n, row in enumerate(tastes(timed=True))]
    catalog = [{"item": f"i{n}", "tags": f"group{n // 15}"} for n in range(60)]
    data = open_source(rows, catalog, None, {}).data
    tuning, path = alsoliked.tune(rows, "popular"), tmp_path / "tuned.toml"
    assert any(model.name == "blend" for model in rivals(data))
    for model in rivals(data):
        for knob in knobs_of(model, data, True, ()):
            for steps in (-50, 1, 50):
                turned = knob.turn(Candidate(model, None), steps)
                settings = settings_from(model=turned.model, half_life=turned.half_life)
                type(tuning)(**{**vars(tuning), "settings": settings}).save(path)
                assert settings_from(path) == settings


def test_what_is_found_on_the_approximation_is_checked_in_full():
    data, start = open_source(tastes(), None, None, {}).data, Candidate(OVERFITTING, None)
    search = Search(*split_of(data, Plan()).parts, 10, Budget(AMPLE), start, lambda: None)
    search.score(start)
    # As if the exact fit had been slow.
    search.trials[repr(start)] = search.trials[repr(start)]._replace(seconds=60)
    found = search.climb_roughly(start, knobs_of(start.model, data, False, ()))
    full = [trial.candidate for trial in search.trials.values() if not trial.candidate.rough]
    assert full == [start, found] == [start, search.best]
    assert len(search.trials) > 10


def test_no_time_for_a_trial_gives_the_defaults_and_says_so():
    tuning = alsoliked.tune(tastes(), budget=1e-6)
    assert (tuning.model, tuning.trials, tuning.after) == (settings_from().model, (), None)
    assert not tuning.finished
    assert "nothing was tuned" in tuning.to_toml()


def test_a_trial_is_stopped_when_time_runs_out_on_any_thread():
    (part,) = split_of(open_source(noise(0, 6000, 300), None, None, {}).data, Plan()).parts
    part.rank(part.fit(alsoliked.ALS(iterations=1)), 10)
    endless = Candidate(alsoliked.ALS(iterations=1000, factors=256), None)
    search = Search(part, 10, Budget(0.2), endless, lambda: None)
    with pytest.raises(OutOfTime), ThreadPoolExecutor() as pool:
        pool.submit(search.score, endless).result()
    assert not search.trials


def test_it_runs_on_any_thread():
    with ThreadPoolExecutor() as pool:
        assert pool.submit(alsoliked.tune, tastes(), "item-knn", budget=AMPLE).result().trials


def test_a_saved_model_is_tuned_from_its_own_settings(tmp_path):
    path, model = tmp_path / "saved.model", OVERFITTING
    alsoliked.fit(tastes(), model).save(path)
    tuning = alsoliked.tune(path, "ease", budget=AMPLE)
    assert tuning.trials[0].candidate.model == model
    assert tuning.after > tuning.before


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        ({"budget": 0}, "budget cannot be 0"),
        ({"budget": float("nan")}, "budget cannot be nan"),
        ({"output": "no/such/tuned.toml"}, "there is no folder"),
        ({"output": "tuned.toml", "measure": lambda overlap: overlap}, "measure of your own"),
        ({"test": "other.csv"}, 'Unknown setting "test"'),
        ({}, "Too little data to split"),
    ],
)
def test_mistakes_are_named(examples, arguments, message):
    with pytest.raises(alsoliked.InputError, match=message):
        alsoliked.tune(examples / "shop.csv", **arguments)
