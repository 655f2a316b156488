import tomllib
from concurrent.futures import ThreadPoolExecutor

import numpy as np
import pytest

import alsoliked
from alsoliked.evaluation.inputs import open_inputs
from alsoliked.evaluation.plan import Plan
from alsoliked.evaluation.search import Budget, Search
from alsoliked.evaluation.space import Candidate, dimensions_of, models_for
from alsoliked.evaluation.splits import split_of
from alsoliked.kernels.threads import OutOfTime
from alsoliked.models.configuration import settings_from
from tests.evaluation.samples import DAY, START, noise, orders, tastes, walks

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


@pytest.mark.parametrize(
    ("task", "rows"), [("recommend", tastes(timed=True)), ("next-item", walks())]
)
def test_what_evaluate_judges_on_has_no_part_in_tuning(task, rows):
    if task == "recommend":
        cut = sorted(row["time"] for row in rows)[768]
        other = [
            row | {"item": f"i{n % 60}"} if row["time"] >= cut else row
            for n, row in enumerate(rows)
        ]
    else:
        other = [
            row | {"item": f"i{n % 37}"} if row["position"] == 5 else row
            for n, row in enumerate(rows)
        ]

    def scores(data, **options):
        tuning = alsoliked.tune(data, "item-knn", task=task, budget=AMPLE, **options)
        return [(trial.candidate, trial.ndcg) for trial in tuning.trials]

    assert scores(rows) == scores(other)
    assert scores(rows, reserve=False) != scores(other, reserve=False)


def test_learning_time_stays_in_what_is_tried_and_written(tmp_path):
    path = tmp_path / "tuned.toml"
    tuning = alsoliked.tune(tastes(timed=True), budget=AMPLE, output=path, ridge=100)
    assert len(tuning.trials) > 5
    assert {(one.model.learn_time, one.half_life) for one, *_ in tuning.trials} == {(True, None)}
    assert settings_from(path).model.learn_time


def test_only_what_bears_on_a_task_is_tried():
    rows = orders()
    together = alsoliked.tune(rows, task="bought-together", budget=AMPLE)
    others = [trial.candidate.model for trial in together.trials[1:]]
    assert {(model.name, model.neighbors) for model in others} == {
        ("item-knn", alsoliked.ItemKNN().neighbors)
    }
    assert len({model.measure for model in others}) > 2
    again = alsoliked.tune(rows, task="next-order", budget=AMPLE)
    assert (len(again.trials), again.model) == (1, settings_from().model)
    assert "No other setting bears on this task" in str(again)


def test_coverage_is_that_of_the_validation_lists():
    rows, poor = tastes(), {"model": "popular"}
    tuning = alsoliked.tune(rows, config=poor, budget=AMPLE, reserve=False, n=3)
    assert tuning.coverage[0] < 0.2 < 0.6 < tuning.coverage[1]
    assert f"cover {tuning.coverage[1]:.1%} of the items" in str(tuning)


def test_a_part_is_kept_back_or_nothing_is_tuned():
    with pytest.raises(alsoliked.InputError, match="--no-reserve"):
        alsoliked.tune(tastes(each=2))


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
    tuning = alsoliked.tune(rows, "item-knn", budget=AMPLE, reserve=False)
    assert tuning.config["half_life"] < 200
    assert alsoliked.evaluate(rows, config=tuning.config)["ndcg"].value == tuning.after
    assert "half_life" not in alsoliked.tune(rows, "item-knn", budget=AMPLE, half_life=None).config


def test_every_candidate_survives_a_trip_through_toml(tmp_path):
    rows = [{**row, "basket": f"{row['user']}-{n % 2}"} for n, row in enumerate(tastes(timed=True))]
    catalog = [{"item": f"i{n}", "tags": f"group{n // 15}"} for n in range(60)]
    data = open_inputs(rows, catalog, None, {}).data
    tuning, path = alsoliked.tune(rows, "popular"), tmp_path / "tuned.toml"
    assert any(model.name == "blend" for model in models_for("recommend", data))
    for model in models_for("recommend", data):
        for dimension in dimensions_of("recommend", model, data, True, ()):
            for steps in (-50, 1, 50):
                moved = dimension.moved(Candidate(model, None), steps)
                settings = settings_from(model=moved.model, half_life=moved.half_life)
                type(tuning)(**{**vars(tuning), "settings": settings}).save(path)
                assert settings_from(path) == settings


def test_what_is_found_on_the_approximation_is_checked_in_full():
    data, start = open_inputs(tastes(), None, None, {}).data, Candidate(OVERFITTING, None)
    search = Search(*split_of(data, Plan()).parts, 10, Budget(AMPLE), start, lambda: None)
    search.score(start)
    # As if the exact fit had been slow.
    search.trials[repr(start)] = search.trials[repr(start)]._replace(seconds=60)
    found = search.climb_approximately(
        start, dimensions_of("recommend", start.model, data, False, ())
    )
    full = [
        trial.candidate for trial in search.trials.values() if not trial.candidate.is_approximate
    ]
    assert full == [start, found] == [start, search.best]
    assert len(search.trials) > 10


def test_no_time_for_a_trial_gives_the_defaults_and_says_so():
    tuning = alsoliked.tune(tastes(), budget=1e-6)
    assert (tuning.model, tuning.trials, tuning.after) == (settings_from().model, (), None)
    assert not tuning.finished
    assert "nothing was tuned" in tuning.to_toml()


def test_a_trial_is_stopped_when_time_runs_out_on_any_thread():
    (part,) = split_of(open_inputs(noise(0, 6000, 300), None, None, {}).data, Plan()).parts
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
