"""What an evaluation found, as figures and in plain words."""

import os
from dataclasses import dataclass, field
from typing import Literal, NamedTuple

from alsoliked.evaluation.metrics import FEWEST_PEOPLE, Estimate
from alsoliked.kernels.arrays import Array
from alsoliked.models.settings import Model

Outcome = Literal["better", "no better", "worse", "too few"]
ERRORS = ("rmse", "mae")
LABELS = {
    "ndcg": "NDCG@{n}",
    "precision": "Precision@{n}",
    "recall": "Recall@{n}",
    "map": "MAP@{n}",
    "mrr": "MRR@{n}",
    "hit_rate": "Hit rate@{n}",
    "coverage": "Coverage@{n}",
    "variety": "Variety@{n}",
    "novelty": "Novelty@{n}",
    "rmse": "RMSE",
    "mae": "MAE",
}


class Interval(NamedTuple):
    """A figure with its 95% confidence interval."""

    value: float
    low: float
    high: float

    @classmethod
    def of(cls, estimate: Estimate, lowest: float, highest: float) -> "Interval":
        value, margin = estimate.value, estimate.margin
        return cls(value, max(lowest, value - margin), min(highest, value + margin))

    def __format__(self, form: str) -> str:
        return f"{self.value:{form}} ({self.low:{form}} to {self.high:{form}})"


class Metric(NamedTuple):
    value: float
    low: float
    high: float
    popular: Interval
    """The same for the most popular items or, for RMSE and MAE, each item's mean rating."""
    difference: Interval
    """The model less the baseline, paired by person."""
    outcome: Outcome

    @classmethod
    def of(cls, name: str, model: Estimate, popular: Estimate, highest: float) -> "Metric":
        difference = Interval.of(model - popular, -highest, highest)
        outcome: Outcome = "no better"
        if model.people < FEWEST_PEOPLE:
            outcome = "too few"
        elif difference.low > 0 or difference.high < 0:
            outcome = "better" if (difference.value < 0) == (name in ERRORS) else "worse"
        own, baseline = Interval.of(model, 0, highest), Interval.of(popular, 0, highest)
        return cls(*own, baseline, difference, outcome)

    @property
    def interval(self) -> Interval:
        return Interval(self.value, self.low, self.high)


class Detail(NamedTuple):
    """What the report plots of one recommender's lists."""

    recall_by_length: Array
    times_shown: Array
    histories: Array
    ndcg: Array
    """This and `histories` have an entry for each list."""


@dataclass(frozen=True, repr=False)
class Evaluation:
    """`evaluation["ndcg"].value` is a figure, and `print(evaluation)` tells them all."""

    model: Model
    n: int
    split: str
    """`time`, `latest`, `random`, `folds` or `test`."""
    people: int
    metrics: dict[str, Metric]
    notes: tuple[str, ...]
    """How the data was divided, and what was left out."""
    details: tuple[Detail, Detail] = field(compare=False)
    """Of the model, and of the popular items."""

    def __getitem__(self, name: str) -> Metric:
        return self.metrics[name]

    def label(self, name: str) -> str:
        return LABELS[name].format(n=self.n)

    @property
    def outcome(self) -> Outcome:
        """NDCG decides, so that no verdict is picked from among several."""
        return self["ndcg"].outcome

    @property
    def verdict(self) -> str:
        ndcg, hit_rate, name = self["ndcg"], self["hit_rate"], self.model.name
        figures = f"{self.label('ndcg')} is {ndcg.value:.4f} against {ndcg.popular.value:.4f}"
        match self.outcome:
            case "too few":
                return (
                    f"Too few people to tell whether {name} is better than popular: "
                    f"{self.people}, where it takes {FEWEST_PEOPLE}."
                )
            case "better":
                return (
                    f"The {name} model is better than popular: {figures}, a gap too wide for "
                    f"chance. {hit_rate.value:.0%} of people find something they went on to like "
                    f"in their top {self.n}, against {hit_rate.popular.value:.0%}."
                )
            case "worse":
                return (
                    f"The {name} model is no better than popular, and in fact worse: {figures}. "
                    "Show the most popular items, or try tune."
                )
        return (
            f"The {name} model is no better than popular on this evidence: {figures}, a gap that "
            "chance could explain. More events for each person, or tune, may change that."
        )

    def rows(self) -> list[dict[str, object]]:
        """A flat row for each metric, as the command line writes them."""
        return [
            {
                "metric": name,
                **metric.interval._asdict(),
                **dict(zip(_columns("popular"), metric.popular, strict=True)),
                **dict(zip(_columns("difference"), metric.difference, strict=True)),
                "outcome": metric.outcome,
            }
            for name, metric in self.metrics.items()
        ]

    def save_report(self, path: str | os.PathLike[str]) -> None:
        """Write one self-contained HTML page with plots. Needs the extra `report`."""
        from alsoliked.evaluation.report import write_report

        write_report(self, path)

    def __repr__(self) -> str:
        rows = [["", f"{self.model.name} (95% interval)", "popular", "difference", ""]]
        for name, metric in self.metrics.items():
            figures = f"{metric.interval:.4f}", f"{metric.popular.value:.4f}"
            rows.append([self.label(name), *figures, f"{metric.difference:+.4f}", metric.outcome])
        widths = [max(map(len, column)) for column in zip(*rows, strict=True)]
        table = ["  ".join(map(str.ljust, row, widths)).rstrip() for row in rows]
        return "\n".join([*self.notes, "", *table, "", self.verdict])


def _columns(name: str) -> tuple[str, str, str]:
    return name, f"{name}_low", f"{name}_high"
