"""Finding the model and settings that do best on a validation part of the data."""

import os
from collections.abc import Mapping
from contextlib import suppress
from dataclasses import dataclass
from typing import Any

import msgspec

from alsoliked.data.options import changed
from alsoliked.errors import InputError
from alsoliked.evaluation.inputs import non_defaults, open_inputs
from alsoliked.evaluation.plan import DEFAULT_BUDGET, Plan, SplitName, TaskName
from alsoliked.evaluation.results import Interval
from alsoliked.evaluation.search import Budget, Search, Trial
from alsoliked.evaluation.space import Candidate, dimensions_of, models_for
from alsoliked.evaluation.splits import Split, split_of
from alsoliked.evaluation.tasks import inputs_for
from alsoliked.files.output.atomic import replacing
from alsoliked.files.paths import check_destination
from alsoliked.kernels.threads import OutOfTime
from alsoliked.models.configuration import MODEL_FIELDS, Config, Settings
from alsoliked.models.dataset import Dataset
from alsoliked.models.ease.settings import EASE
from alsoliked.models.settings import Model
from alsoliked.notices import progress

# Choosing among many candidates takes more people than judging one does.
PEOPLE_FOR_ONE_CUT = 1000
# Random parts are added, up to this many, while the budget still holds this many trials.
MOST_PARTS, ENOUGH_TRIALS = 4, 60
# With time for fewer full trials than this, EASE is searched on its approximation first.
FEW_TRIALS = 20
# The share of the budget that goes on comparing models before any is tuned.
COMPARING = 0.15
# A model is tuned if, untuned, it has this share of the best one's score.
WITHIN_REACH = 0.85


@dataclass(frozen=True, repr=False)
class Tuning:
    """Use it as `alsoliked.fit(data, config=tuning.config)`."""

    settings: Settings
    n: int
    before: float | None
    """NDCG on the validation part with the settings that the search began from."""
    after: float | None
    """Both are None if the budget did not hold one trial."""
    gain: Interval | None
    trials: tuple[Trial, ...]
    seconds: float
    finished: bool
    """Whether the search ended by itself, before the budget did."""
    note: str
    """How the validation part was made."""
    task: TaskName
    coverage: tuple[float, float] | None
    """The share of items that are in some list, before and after."""

    @property
    def model(self) -> Model:
        return self.settings.model

    @property
    def config(self) -> dict[str, Any]:
        """The model, and every other setting that is not at its default."""
        model, rules, reading = self.settings
        return {
            **non_defaults(changed(rules, threads=None)),
            **non_defaults(reading),
            "model": model,
        }

    def to_toml(self) -> str:
        """The text of a file that `config` and `--config` take."""
        comment = "".join(f"# {line}\n" for line in str(self).splitlines())
        return f"{comment}\n{_toml(self.config)}"

    def save(self, path: str | os.PathLike[str]) -> None:
        with replacing(path) as file:
            file.write(self.to_toml().encode())

    def __repr__(self) -> str:
        if self.gain is None or self.coverage is None:
            return "The budget ran out before one trial ended, so nothing was tuned. Allow longer."
        lines = [self.note, f"Trials: {len(self.trials):,}, in {self.seconds:.1f} s."]
        if not self.finished:
            lines[-1] += " The budget ended the search, so a larger one may find more."
        figure = f"NDCG@{self.n} on that part"
        if not self.gain.value:
            is_alone = self.finished and len(self.trials) == 1
            why = "No other setting bears on this task" if is_alone else "None did better"
            lines += [
                f"{why}, so the starting settings stay.",
                f"Their {figure} is {self.before:.4f}, and their lists cover "
                f"{self.coverage[0]:.1%} of the items.",
            ]
        else:
            lines += [
                f"The best is {self.model.name}: {figure} rose from {self.before:.4f} to "
                f"{self.after:.4f}, by {self.gain:.4f}.",
                "Its lists cover {1:.1%} of the items, against {0:.1%} before.".format(
                    *self.coverage
                ),
                "It was chosen on that part, so expect somewhat less gain on new data.",
            ]
            if self.task != "recommend":
                lines.append("These settings change `recommend` too, so evaluate that with them.")
        return "\n".join(lines)


def tune(
    data: Any,
    model: Model | str | Mapping[str, Any] | None = None,
    *,
    task: TaskName = "recommend",
    budget: float = DEFAULT_BUDGET,
    output: str | os.PathLike[str] | None = None,
    n: int = 10,
    split: SplitName | None = None,
    holdout: float | None = None,
    seed: int = 0,
    reserve: bool = True,
    catalog: Any = None,
    config: Config | None = None,
    **options: Any,
) -> Tuning:
    """Search for `budget` seconds for the best NDCG@n on a part held out from `data`.

    `data` is as for `evaluate`. The search starts from the defaults, or from `config`, and keeps
    them unless something does better. A model or setting given as an argument stays as given;
    to hold a setting at its default, give it as a keyword.

    The part that `evaluate` would hold out is never looked at, so that it can judge the result.
    Where there is separate test data for that, pass `reserve=False`.
    """
    plan = Plan(task=task, n=n, split=split, holdout=holdout, seed=seed, budget=budget)
    clock = Budget(plan.budget)
    if output is not None:
        check_destination(output, data, catalog)
    inputs = inputs_for(task, open_inputs(data, catalog, config, {"model": model, **options}))
    own, rules, reading = inputs.settings
    if output is not None:
        _toml({"model": own})
    fixed = {*options, *_given_in(model)}
    one_model = model is not None or not fixed.isdisjoint(MODEL_FIELDS)
    # Built once, for every trial to share.
    _ = inputs.data.terms
    data, validation = _validation(inputs.data, plan, reserve)
    # Only one cut in time shows what rising items are worth, which no other model learns.
    is_blind = plan.split is None and validation.name != "time" and data.preferences.has_times
    one_model |= task == "recommend" and is_blind and getattr(own, "learn_time", False)
    start, shown, finished = Candidate(own, rules.half_life), 0.0, False

    with progress("Tuning", clock.seconds) as advance:

        def tell() -> None:
            nonlocal shown
            advance((spent := clock.spent) - shown)
            shown = spent

        (part,) = validation.parts
        search = Search(part, plan.n, clock, start, tell)
        with suppress(OutOfTime):
            _run(search, data, validation, plan, clock, fixed, one_model)
            finished = clock.left > 0

    best, before, after, gain, coverage = search.best, None, None, None, None
    if search.trials:
        first, last = search.found(start), search.found(best)
        before, after, gain = first.value, last.value, Interval.of(last - first, -1, 1)
        coverage = search.trials[repr(start)].coverage, search.trials[repr(best)].coverage
    settings = Settings(best.model, changed(rules, half_life=best.half_life), reading)
    trials = tuple(search.trials.values())
    figures, note = (before, after, gain), validation.description
    tuning = Tuning(settings, plan.n, *figures, trials, clock.spent, finished, note, task, coverage)
    if output is not None:
        tuning.save(output)
    return tuning


def _validation(data: Dataset, plan: Plan, reserve: bool) -> tuple[Dataset, Split]:
    """The data that tuning may see, and a split of it."""
    if not reserve:
        return data, split_of(data, plan, PEOPLE_FOR_ONE_CUT)
    (part,) = split_of(data, plan).parts
    try:
        split = split_of(part.train, plan, PEOPLE_FOR_ONE_CUT)
    except InputError:
        raise InputError(
            "Too little data to tune on once a part is kept back for evaluate. Gather more events, "
            "or pass reserve=False (--no-reserve) and judge the result on separate test data."
        ) from None
    kept = "Kept back the part that evaluate judges on. In the rest:"
    return part.train, split._replace(description=f"{kept}\n{split.description}")


def _run(
    search: Search,
    data: Dataset,
    validation: Split,
    plan: Plan,
    clock: Budget,
    fixed: set[str],
    one_model: bool,
) -> None:
    start, in_order = search.best, validation.name != "random"
    search.score(start)
    if not in_order:
        affordable = clock.left / (ENOUGH_TRIALS * search.seconds(start))
        for more in range(1, int(min(MOST_PARTS, affordable))):
            search.add(*split_of(data, changed(plan, split="random", seed=plan.seed + more)).parts)
        search.score(start)
    models = [] if one_model else models_for(plan.task, data)
    others = [start._replace(model=model) for model in models if model != start.model]
    ranked = search.compare([start, *others], COMPARING * clock.seconds)
    for candidate in ranked:
        if search.found(candidate).value < WITHIN_REACH * search.found(ranked[0]).value:
            break
        dimensions = dimensions_of(plan.task, candidate.model, data, in_order, fixed)
        is_slow = FEW_TRIALS * search.seconds(candidate) > clock.left
        if is_slow and isinstance(candidate.model, EASE):
            candidate = search.climb_approximately(candidate, dimensions)
        search.climb(candidate, dimensions)


def _given_in(model: object) -> Mapping[str, Any]:
    if isinstance(model, Model):
        return non_defaults(model)
    return model if isinstance(model, Mapping) else {}


def _toml(config: Mapping[str, Any]) -> str:
    def refuse(measure: object) -> None:
        raise InputError("TOML cannot hold a measure of your own. Use tune(...).config instead.")

    return msgspec.toml.encode(_without_none(msgspec.to_builtins(config, enc_hook=refuse))).decode()


def _without_none(value: Any) -> Any:
    """TOML has no word for none, and leaving a setting out means the same."""
    if isinstance(value, dict):
        return {key: _without_none(inner) for key, inner in value.items() if inner is not None}
    return list(map(_without_none, value)) if isinstance(value, list | tuple) else value
