"""What an evaluation found, as figures and in plain words."""

from dataclasses import dataclass, field
from typing import Literal, NamedTuple

from alsoliked.evaluation.baselines import BaselineName
from alsoliked.evaluation.metrics import FEWEST_PEOPLE, Estimate
from alsoliked.evaluation.plan import TaskName
from alsoliked.evaluation.tasks import TASKS
from alsoliked.kernels.arrays import Array
from alsoliked.models.settings import Model

Outcome = Literal["better", "no better", "worse", "too few"]
ERRORS = ("rmse", "mae")
# Each metric's label and meaning.
METRICS = {
    "ndcg": ("NDCG@{n}", "The overall score: hits, with more credit near the top."),
    "precision": ("Precision@{n}", "The share of a list that was a hit."),
    "recall": ("Recall@{n}", "The share of the hidden items that a list found."),
    "map": ("MAP@{n}", "Precision at each hit, averaged."),
    "mrr": ("MRR@{n}", "One over the rank of the first hit."),
    "hit_rate": ("Hit rate@{n}", "The share of lists with any hit."),
    "coverage": ("Coverage@{n}", "The share of the catalogue that is in some list."),
    "variety": ("Variety@{n}", "How unlike each other the items of a list are, from 0 to 1."),
    "novelty": ("Novelty@{n}", "How little known the items are. One more means half the likers."),
    "rmse": ("RMSE", "The error in stars, large misses counting more. Lower is better."),
    "mae": ("MAE", "The mean error in stars. Lower is better."),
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
    baseline: Interval
    """As `popular`, for the plain list that did best."""

    @classmethod
    def of(cls, name: str, sides: list[Estimate], highest: float) -> "Metric":
        model, _, baseline = sides
        difference = Interval.of(model - baseline, -highest, highest)
        outcome: Outcome = "no better"
        if model.people < FEWEST_PEOPLE:
            outcome = "too few"
        elif difference.low > 0 or difference.high < 0:
            outcome = "better" if (difference.value < 0) == (name in ERRORS) else "worse"
        own, popular, best = (Interval.of(one, 0, highest) for one in sides)
        return cls(*own, popular, difference, outcome, best)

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
class Results:
    model: Model
    task: TaskName
    n: int
    split: str
    """`time`, `latest`, `random`, `last`, `folds` or `test`."""
    people: int
    """How many were judged. For `bought-together` these are baskets."""
    baseline: BaselineName
    """The plain list that did best, and that the verdict is against."""
    metrics: dict[str, Metric]
    notes: tuple[str, ...]
    """How the data was divided, who was judged, what against, and what was left out."""
    details: tuple[Detail, Detail] = field(compare=False)
    """Of the model, and of the baseline."""
    data: str = field(compare=False)
    """Its name, size and dates."""

    def __getitem__(self, name: str) -> Metric:
        return self.metrics[name]

    def label(self, name: str) -> str:
        return METRICS[name][0].format(n=self.n)

    @property
    def names(self) -> tuple[str, str]:
        """Of the lists that were judged and of the baseline, as headings."""
        return TASKS[self.task].title.strip('"'), self.baseline.capitalize()

    @property
    def outcome(self) -> Outcome:
        """NDCG decides, so that no verdict is picked from among several."""
        return self["ndcg"].outcome

    @property
    def verdict(self) -> str:
        title, units = TASKS[self.task].title, TASKS[self.task].units
        claims = {
            "better": f"{title} is better than {self.baseline}.",
            "no better": f"{title} is no better than {self.baseline} on this evidence.",
            "worse": f"{title} is no better than {self.baseline}, and in fact worse.",
            "too few": f"Too few {units} to tell whether it is better than {self.baseline}.",
        }
        return f"{claims[self.outcome]} {self.reasons}"

    @property
    def reasons(self) -> str:
        """What the verdict rests on and what to do, in words that need no glossary."""
        task, ndcg, hit_rate = TASKS[self.task], self["ndcg"], self["hit_rate"]
        if self.outcome == "too few":
            return f"It takes {FEWEST_PEOPLE} {task.units}, and the data leaves {self.people}."
        found = (
            f"For {_percent(hit_rate.value)} of the {self.people:,} {task.units} judged, its top "
            f"{self.n} held {task.hit}, against {_percent(hit_rate.baseline.value)}. Counting how "
            "many were found and how near the top, it scored"
        )
        score = f"{ndcg.value / (ndcg.baseline.value or 1):.2f} times as much"
        if not ndcg.baseline.value:
            score = f"{ndcg.value:.2f} against nothing"
        advice = {
            "better": "a gap too wide for chance.",
            "no better": "a gap that chance could explain. More events may settle it.",
            "worse": f"a gap too wide for chance. Show the {self.baseline} items, or try tune.",
        }
        return f"{found} {score}, {advice[self.outcome]}"

    def rows(self) -> list[dict[str, object]]:
        """A flat row for each metric, as the command line writes them."""
        return [
            {
                "metric": name,
                **metric.interval._asdict(),
                **_columns("popular", metric.popular),
                **_columns("difference", metric.difference),
                "outcome": metric.outcome,
                **_columns("baseline", metric.baseline),
                "baseline_name": "item mean" if name in ERRORS else self.baseline,
            }
            for name, metric in self.metrics.items()
        ]

    def tables(self) -> list[tuple[str, str, list[str]]]:
        """What was judged, its baseline and its metrics. Ratings come from another model."""
        own = {"next-item": "up next", "next-order": "buy again", "bought-together": "together"}
        lists = [name for name in self.metrics if name not in ERRORS]
        ratings = [("predicted ratings", "item's mean", [*ERRORS])] * ("rmse" in self.metrics)
        return [(own.get(self.task, self.model.name), self.baseline, lists), *ratings]

    def __repr__(self) -> str:
        rows = []
        for judged, baseline, names in self.tables():
            rows += [[""] * 5, ["", f"{judged} (95% interval)", baseline, "difference", ""]]
            for name, metric in zip(names, map(self.metrics.__getitem__, names), strict=True):
                figures = f"{metric.interval:.4f}", f"{metric.baseline.value:.4f}"
                rows.append(
                    [self.label(name), *figures, f"{metric.difference:+.4f}", metric.outcome]
                )
        widths = [max(map(len, column)) for column in zip(*rows, strict=True)]
        table = ["  ".join(map(str.ljust, row, widths)).rstrip() for row in rows]
        return "\n".join([*self.notes, *table, "", self.verdict])


def _percent(share: float) -> str:
    return f"{share:.1%}" if 0 < share < 0.1 else f"{share:.0%}"


def _columns(name: str, interval: Interval) -> dict[str, float]:
    return dict(zip((name, f"{name}_low", f"{name}_high"), interval, strict=True))
