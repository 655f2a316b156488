"""Judging a model, beside the best plain list, on what it was not shown."""

import os
from collections import Counter, defaultdict
from collections.abc import Mapping
from typing import Any

import numpy as np

from alsoliked.errors import InputError, import_extra
from alsoliked.evaluation import metrics
from alsoliked.evaluation.heldout import HeldOut, Ranked
from alsoliked.evaluation.inputs import Inputs, name_of, open_inputs
from alsoliked.evaluation.metrics import Estimate
from alsoliked.evaluation.plan import Plan, SplitName, TaskName
from alsoliked.evaluation.records import SECONDS_A_DAY
from alsoliked.evaluation.report import write_report
from alsoliked.evaluation.results import ERRORS, Detail, Metric, Results
from alsoliked.evaluation.splits import Split, moment, split_against, split_of
from alsoliked.evaluation.tasks import TASKS, Task, inputs_for
from alsoliked.evaluation.variety import variety_and_novelty
from alsoliked.files.paths import check_destination
from alsoliked.kernels.arrays import Array
from alsoliked.models.configuration import Config
from alsoliked.models.dataset import Dataset
from alsoliked.models.settings import Model


class Evaluation(Results):
    """`evaluation["ndcg"].value` is a figure, and `print(evaluation)` tells them all."""

    def save_report(self, path: str | os.PathLike[str]) -> None:
        """Write one self-contained HTML page with plots. Needs the extra `report`."""
        write_report(self, path)


def evaluate(
    data: Any,
    model: Model | str | Mapping[str, Any] | None = None,
    *,
    task: TaskName = "recommend",
    test: Any = None,
    n: int = 10,
    split: SplitName | None = None,
    holdout: float | None = None,
    folds: int | None = None,
    seed: int = 0,
    report: str | os.PathLike[str] | None = None,
    catalog: Any = None,
    config: Config | None = None,
    **options: Any,
) -> Evaluation:
    """Hold out part of `data`, fit on the rest, and see how much of it the top `n` finds.

    `data` is anything that `fit` takes, a fitted or saved model, or a store. `task` names the
    question. For `recommend` the latest fifth is held out where events have an order, else a
    random fifth of each person's items; `split`, `holdout`, `folds` or separate `test` data change
    that. `options` are those of `fit`.
    """
    plan = Plan(task=task, n=n, split=split, holdout=holdout, folds=folds, seed=seed)
    if test is not None and (plan.split or plan.holdout or plan.folds):
        raise InputError("With test data nothing is split. Leave out split, holdout and folds.")
    if report is not None:
        check_destination(report, data, test, catalog, config)
        import_extra("matplotlib", "report")
    inputs = inputs_for(task, open_inputs(data, catalog, config, {"model": model, **options}))
    about = _described(name_of(data), inputs.data, TASKS[task])
    if test is None:
        evaluation = _judge(inputs._replace(fitted=None), split_of(inputs.data, plan), plan, about)
    else:
        evaluation = _judge(inputs, split_against(inputs, test, plan), plan, about)
    if report is not None:
        evaluation.save_report(report)
    return evaluation


class _Scores:
    """One recommender's results, fold by fold."""

    def __init__(self, n: int) -> None:
        self._n = n
        self._estimates: dict[str, list[Estimate]] = defaultdict(list)
        self._details: list[Detail] = []

    def add_lists(self, part: HeldOut, ranked: Ranked) -> None:
        n, width = self._n, len(part.train.items)
        self._add(metrics.list_metrics(part, ranked, n) | variety_and_novelty(ranked, part.train))
        detail = Detail(
            metrics.recall_by_length(ranked, min(n, width)),
            np.bincount(ranked.lists.columns, minlength=width),
            np.diff(part.histories.starts)[ranked.people],
            metrics.ndcg(ranked, n),
        )
        self._details.append(detail)

    def add_ratings(self, part: HeldOut, predicted: Array) -> None:
        errors = predicted - part.rated.ratings
        self._add(metrics.rating_metrics(errors, part.rated.users, len(part.train.users)))

    def _add(self, estimates: dict[str, Estimate]) -> None:
        for name, estimate in estimates.items():
            self._estimates[name].append(estimate)

    def estimates(self) -> dict[str, Estimate]:
        return {name: Estimate.across(folds) for name, folds in self._estimates.items()}

    def detail(self) -> Detail:
        recalls, shown, histories, ndcg = zip(*self._details, strict=True)
        return Detail(
            np.mean(recalls, 0), np.sum(shown, 0), np.concatenate(histories), np.concatenate(ndcg)
        )


def _judge(inputs: Inputs, split: Split, plan: Plan, about: str) -> Evaluation:
    model, task, n, best = inputs.settings.model, TASKS[plan.task], plan.n, None
    own, popular, baseline, counts = _Scores(n), _Scores(n), _Scores(n), Counter[str]()
    for part in split.parts:
        snapshot = inputs.fitted or part.fit(model)
        plain = {one[:2]: one.scorer for one in task.baselines(snapshot)}
        # Picked on the first part's answers, which favours the baseline. Of equals it is popular.
        best = best or max(
            plain, key=lambda key: metrics.ndcg(part.rank(snapshot, n, plain[key]), n).mean()
        )
        own.add_lists(part, part.rank(snapshot, n))
        popular.add_lists(part, part.rank(snapshot, n, snapshot.popularity))
        baseline.add_lists(part, part.rank(snapshot, n, plain.get(best, snapshot.popularity)))
        if len(part.rated.users):
            own.add_ratings(part, part.predict(snapshot))
            for side in (popular, baseline):
                side.add_ratings(part, part.item_means())
        counts.update(likes=len(part.like_keys), unknown=part.unknown, repeats=part.repeats)
        counts.update(ratings=len(part.rated.users))
    assert best is not None
    summary, sides = (
        inputs.data.preferences.summary,
        [one.estimates() for one in (own, popular, baseline)],
    )
    highest = dict.fromkeys(ERRORS, summary.top_rating - min(0, summary.lowest_rating or 0))
    highest["novelty"] = float(np.log2(len(inputs.data.users) + 1))
    found = {
        name: Metric.of(name, [side[name] for side in sides], highest.get(name, 1.0))
        for name in sides[0]
    }
    people = sides[0]["ndcg"].people
    tried = f" It did best of {len(plain)} plain lists." if len(plain) > 1 else ""
    against = f"Compared with {best[0]}: {best[1]}.{tried}"
    notes = split.description, _who(part, people), against, *_counted(counts)
    details = own.detail(), baseline.detail()
    return Evaluation(
        model, plan.task, n, split.name, people, best[0], found, notes, details, about
    )


def _who(part: HeldOut, judged: int) -> str:
    known, task = int(np.count_nonzero(np.diff(part.histories.starts))), part.task
    reasons = {
        "had nothing known about them beforehand": part.newcomers,
        "had nothing to find in the held-out part": known - judged,
    }
    others = " and ".join(f"{count:,} {why}" for why, count in reasons.items() if count > 0)
    counted = f"Judged {judged:,} of {known + part.newcomers:,} {task.units}"
    return f"{counted}: those {task.needs}. Of the rest, {others}." if others else f"{counted}."


def _counted(counts: Counter[str]) -> list[str]:
    texts = {
        "likes": "Likes to find",
        "unknown": "Likes of items that nobody had before, which are hard or impossible to find",
        "repeats": "Likes left out, being of items that the person had already seen",
        "ratings": "Ratings predicted",
    }
    return [f"{text}: {counts[key]:,}." for key, text in texts.items() if counts[key]]


def _described(name: str, data: Dataset, task: Task) -> str:
    about = f"{name}: {len(data.users):,} {task.units} and {len(data.items):,} items"
    newest, ages = data.preferences.summary.newest, data.preferences.timelines.ages
    if newest is None or ages is None:
        return about
    oldest = newest - float(np.fmax.reduce(ages, initial=0)) * SECONDS_A_DAY
    return f"{about}, from {moment(oldest, '%Y-%m-%d')} to {moment(newest, '%Y-%m-%d')}"
