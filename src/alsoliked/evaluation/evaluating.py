"""Judging a model, beside the most popular items, on what it was not shown."""

import os
from collections import Counter, defaultdict
from collections.abc import Mapping
from typing import Any

import numpy as np

from alsoliked.errors import InputError, import_extra
from alsoliked.evaluation import metrics
from alsoliked.evaluation.heldout import HeldOut
from alsoliked.evaluation.metrics import Estimate
from alsoliked.evaluation.plan import Plan, SplitName
from alsoliked.evaluation.results import ERRORS, Detail, Evaluation, Metric
from alsoliked.evaluation.sources import Source, open_source
from alsoliked.evaluation.splits import Split, split_against, split_of
from alsoliked.evaluation.variety import variety_and_novelty
from alsoliked.files.paths import check_destination
from alsoliked.kernels.arrays import Array
from alsoliked.models.configuration import Config
from alsoliked.models.popularity.settings import Popular
from alsoliked.models.settings import Model
from alsoliked.ranking.snapshot import Snapshot


def evaluate(
    data: Any,
    model: Model | str | Mapping[str, Any] | None = None,
    *,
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

    `data` is anything that `fit` takes, a fitted or saved model, or a store. The latest fifth is
    held out where events have times, else a random fifth of each person's items; `split`,
    `holdout`, `folds` or separate `test` data change that. `options` are those of `fit`.
    """
    plan = Plan(n=n, split=split, holdout=holdout, folds=folds, seed=seed)
    if test is not None and (plan.split or plan.holdout or plan.folds):
        raise InputError("With test data nothing is split. Leave out split, holdout and folds.")
    if report is not None:
        check_destination(report, data, test, catalog, config)
        import_extra("matplotlib", "report")
    source = open_source(data, catalog, config, {"model": model, **options})
    if test is None:
        evaluation = _judge(source._replace(fitted=None), split_of(source.data, plan), plan.n)
    else:
        evaluation = _judge(source, split_against(source, test), plan.n)
    if report is not None:
        evaluation.save_report(report)
    return evaluation


class _Tally:
    """One recommender's results, fold by fold."""

    def __init__(self, n: int) -> None:
        self._n = n
        self._estimates: dict[str, list[Estimate]] = defaultdict(list)
        self._details: list[Detail] = []

    def add_lists(self, part: HeldOut, snapshot: Snapshot) -> None:
        train, n = part.train, self._n
        ranked, width = part.rank(snapshot, n), len(train.items)
        showable = width if snapshot.available is None else int(snapshot.available.sum())
        self._add(metrics.list_metrics(ranked, n, len(train.users), max(1, showable)))
        self._add(variety_and_novelty(ranked, train))
        detail = Detail(
            metrics.recall_by_length(ranked, min(n, width)),
            np.bincount(ranked.lists.columns, minlength=width),
            np.diff(train.preferences.histories.starts)[ranked.people],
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


def _judge(source: Source, split: Split, n: int) -> Evaluation:
    model, own, popular = source.settings.model, _Tally(n), _Tally(n)
    counts: Counter[str] = Counter()
    for part in split.parts:
        snapshot = source.fitted or part.fit(model)
        own.add_lists(part, snapshot)
        popular.add_lists(part, part.fit(Popular()))
        if len(part.rated.users):
            own.add_ratings(part, part.predict(snapshot))
            popular.add_ratings(part, part.item_means())
        counts.update(
            likes=len(part.like_keys),
            unknown=part.unknown,
            ratings=len(part.rated.users),
            newcomers=part.newcomers,
            repeats=part.repeats,
        )
    summary = source.data.preferences.summary
    worst_error = summary.top_rating - min(0, summary.lowest_rating or 0)
    ours, theirs = own.estimates(), popular.estimates()
    found = {
        name: Metric.of(name, ours[name], theirs[name], worst_error if name in ERRORS else 1.0)
        for name in ours
    }
    people = ours["ndcg"].people
    notes = _notes(split, people, counts)
    return Evaluation(model, n, split.name, people, found, notes, (own.detail(), popular.detail()))


def _notes(split: Split, people: int, counts: Counter[str]) -> tuple[str, ...]:
    notes = [split.description, f"People judged: {people:,}. Likes to find: {counts['likes']:,}."]
    extras = {
        "unknown": "Likes of items that nobody had before, which are hard or impossible to find",
        "newcomers": "People left out, having no earlier history",
        "repeats": "Likes left out, being of items that the person had already seen",
        "ratings": "Ratings predicted, for which popular means each item's mean rating",
    }
    return (*notes, *(f"{text}: {counts[key]:,}." for key, text in extras.items() if counts[key]))
