"""Similarity measures: each a short formula over the statistics of a pair of vectors, a and b.

A formula names the statistics it needs as its arguments; one with a default is a parameter.
It is only called for pairs that share something.
"""

import inspect
import math
from collections.abc import Callable, Mapping
from dataclasses import dataclass, field, replace
from typing import Literal, NamedTuple

import numpy as np

from alsoliked.errors import InputError, suggestion
from alsoliked.kernels.arrays import CSR, Array
from alsoliked.kernels.elementary import exp, inlined, log
from alsoliked.kernels.formulas import MOST_PARAMETERS, STATISTICS, Formula, frozen
from alsoliked.kernels.sparse import row_sums

Values = Literal["preferences", "given", "sets", "votes", "residuals"]
SET_STATISTICS = {"overlap", "size_a", "size_b", "total"}


class Whole(NamedTuple):
    """The few facts about a whole matrix that a measure may need."""

    height: int
    span: float
    """The highest value less the lowest."""
    column_sizes: Array
    column_sums: Array


class Totals(NamedTuple):
    """Of each vector: the number of its values, their sum, and the sum of their sizes."""

    sizes: Array
    sums: Array
    absolute: Array

    @classmethod
    def of(cls, rows: CSR) -> "Totals":
        return cls(rows.sizes, row_sums(rows), row_sums(rows.with_values(np.abs(rows.values))))


Reweigh = Callable[[CSR, Totals, Whole, bool, Mapping[str, float]], Array]


@dataclass(frozen=True)
class Measure:
    name: str
    formula: Formula
    values: Values
    """Which numbers the vectors hold."""
    parameters: Mapping[str, float] = field(default_factory=dict, hash=False)
    reweigh: Reweigh | None = None
    """New values for the vectors; its fourth argument says whether they are on the b side."""
    signed: bool = False
    """Whether people who disagree count too, in reverse."""
    built_in: bool = True

    @property
    def arguments(self) -> list[str]:
        return list(inspect.signature(self.formula).parameters)

    def reweighed(self, rows: CSR, whole: Whole, target: bool, own: Totals | None = None) -> CSR:
        """Give `own` if the rows are only parts of the vectors."""
        if self.reweigh is None:
            return rows
        with np.errstate(all="ignore"):
            values = self.reweigh(rows, own or Totals.of(rows), whole, target, self.parameters)
            return rows.with_values(np.nan_to_num(values, posinf=0, neginf=0))

    def with_parameters(self, parameters: Mapping[str, float]) -> "Measure":
        for name, value in parameters.items():
            if name not in self.parameters:
                hint = suggestion(name, self.parameters) if self.parameters else "It has none."
                raise InputError(f'The measure {self.name} has no parameter "{name}". {hint}')
            if not math.isfinite(value):
                raise InputError(f"The parameter {name} is {value}. Give a finite number.")
        return replace(self, parameters={**self.parameters, **parameters})


def from_function(formula: Formula) -> Measure:
    """A measure from a plain function, checked."""
    formula = getattr(formula, "py_func", formula)
    if not inspect.isfunction(formula):
        raise InputError(f"A measure is a name or a plain function, not {formula!r}.")
    parameters = {}
    arguments = inspect.signature(formula).parameters
    for name, argument in arguments.items():
        if name in STATISTICS:
            continue
        if not isinstance(argument.default, int | float):
            raise InputError(
                f'The measure {formula.__name__} asks for "{name}", which is not a pair statistic. '
                + suggestion(name, STATISTICS)
            )
        parameters[name] = float(argument.default)
    if len(parameters) > MOST_PARAMETERS or len(parameters) == len(arguments):
        raise InputError(
            f"The measure {formula.__name__} must take at least one pair statistic "
            f"({', '.join(STATISTICS)}) and at most {MOST_PARAMETERS} parameters."
        )
    values: Values = "sets" if set(arguments) - set(parameters) <= SET_STATISTICS else "given"
    return Measure(formula.__name__, formula, values, parameters, built_in=False)


MEASURES: dict[str, Measure] = {}


def measure(
    values: Values | None = None,
    reweigh: Reweigh | None = None,
    signed: bool = False,
    **parameters: float,
) -> Callable[[Formula], Formula]:
    def register(formula: Formula) -> Formula:
        plain, name = from_function(formula), formula.__name__.replace("_", "-")
        known = {**plain.parameters, **parameters}
        MEASURES[name] = Measure(name, formula, values or plain.values, known, reweigh, signed)
        return formula

    return register


def resolve(choice: str | Formula | None, parameters: Mapping[str, float] | None = None) -> Measure:
    """The measure that a setting names. With none, it is the cosine of preferences."""
    if choice is None:
        found = replace(MEASURES["cosine"], values="preferences")
    elif not isinstance(choice, str):
        found = from_function(choice)
        found = replace(found, formula=frozen(found.formula))
    elif (name := choice.strip().lower().replace("_", "-")) in MEASURES:
        found = MEASURES[name]
    else:
        raise InputError(f'Unknown measure "{choice}". {suggestion(choice, MEASURES)}')
    return found.with_parameters(parameters or {})


def inner_product(dot: float) -> float:
    return dot


DOT = Measure("dot", inner_product, "preferences")
"""For vectors that are scaled already. No setting names it."""


@measure()
def cosine(dot: float, norm_a: float, norm_b: float) -> float:
    """a.b / (|a| |b|), over the whole vectors."""
    return dot / (norm_a * norm_b)


def _less_own_mean(
    rows: CSR, own: Totals, whole: Whole, target: bool, _: Mapping[str, float]
) -> Array:
    return np.asarray(rows.values - rows.per_entry(own.sums / own.sizes.clip(1)))


@measure(reweigh=_less_own_mean)
def centered_cosine(dot: float, norm_a: float, norm_b: float) -> float:
    """The cosine after taking each vector's own mean from its values."""
    return dot / (norm_a * norm_b)


@measure()
def tanimoto(dot: float, norm_a: float, norm_b: float) -> float:
    """a.b / (|a|^2 + |b|^2 - a.b)."""
    return dot / (norm_a * norm_a + norm_b * norm_b - dot)


@measure()
def jaccard(overlap: float, size_a: float, size_b: float) -> float:
    """Shared items over all items: |A & B| / |A | B|."""
    return overlap / (size_a + size_b - overlap)


@measure()
def dice(overlap: float, size_a: float, size_b: float) -> float:
    """2 |A & B| / (|A| + |B|)."""
    return 2 * overlap / (size_a + size_b)


@inlined
def _surprise(seen: float, margins: float, total: float) -> float:
    return seen * log(seen * total / margins) if seen > 0 and margins > 0 else 0.0


@measure()
def loglikelihood(overlap: float, size_a: float, size_b: float, total: float) -> float:
    """1 - 1 / (1 + G^2), G^2 being Dunning's test that the two sets are not independent."""
    rest_a, rest_b = total - size_a, total - size_b
    half = _surprise(overlap, size_a * size_b, total)
    half += _surprise(size_a - overlap, size_a * rest_b, total)
    half += _surprise(size_b - overlap, rest_a * size_b, total)
    half += _surprise(rest_a - size_b + overlap, rest_a * rest_b, total)
    return 2 * half / (1 + 2 * half)


@measure()
def euclidean(squared_difference: float) -> float:
    """1 / (1 + sum of d^2), d being the difference on a shared item."""
    return 1 / (1 + squared_difference)


@measure()
def manhattan(absolute_difference: float) -> float:
    """1 / (1 + sum of |d|)."""
    return 1 / (1 + absolute_difference)


@measure()
def linear(overlap: float, absolute_difference: float, span: float) -> float:
    """1 - mean |d| / (highest value - lowest value)."""
    return 1 - absolute_difference / (overlap * span) if span > 0 else 1.0


@measure()
def msd(overlap: float, squared_difference: float) -> float:
    """1 / (1 + mean d^2)."""
    return overlap / (overlap + squared_difference)


@measure()
def agreement(overlap: float, squared_difference: float, size_a: float, size_b: float) -> float:
    """(1 - tanh sqrt(mean d^2)) x shared / min(|A|, |B|)."""
    nearness = 2 / (1 + exp(2 * math.sqrt(squared_difference / overlap)))
    return nearness * overlap / min(size_a, size_b)


@measure()
def pearson(
    overlap: float, dot: float, sum_a: float, sum_b: float, squares_a: float, squares_b: float
) -> float:
    """The correlation over the shared items; 0 without variance."""
    spread_a = overlap * squares_a - sum_a * sum_a
    spread_b = overlap * squares_b - sum_b * sum_b
    # Sums are float32, whose rounding must not pass for variance.
    noise = overlap * min(overlap * 1.2e-7, 1e-4)
    if spread_a <= noise * squares_a or spread_b <= noise * squares_b:
        return 0.0
    return (overlap * dot - sum_a * sum_b) / math.sqrt(spread_a * spread_b)


@measure(values="residuals")
def pearson_baseline(
    overlap: float, dot: float, squares_a: float, squares_b: float, shrinkage: float = 100
) -> float:
    """The cosine of shared residuals from baselines, x (n - 1) / (n - 1 + shrinkage)."""
    return dot / math.sqrt(squares_a * squares_b) * (overlap - 1) / (overlap - 1 + shrinkage)


def _bm25_weights(
    rows: CSR, own: Totals, whole: Whole, target: bool, given: Mapping[str, float]
) -> Array:
    k1, b, sizes = given["k1"], given["b"], np.abs(rows.values)
    mean_length = whole.column_sums.sum() / whole.height
    length = rows.per_entry(1 - b + b * own.absolute / mean_length)
    rarity = math.log(whole.height) - np.log1p(whole.column_sizes[rows.columns])
    return np.asarray(rows.values * (k1 + 1) / (k1 * length + sizes) * rarity)


@measure(reweigh=_bm25_weights, k1=1.2, b=0.75)
def bm25(dot: float) -> float:
    """The dot product of Okapi BM25 weights."""
    return dot


def _walk_chances(
    rows: CSR, own: Totals, whole: Whole, target: bool, given: Mapping[str, float]
) -> Array:
    start = whole.column_sums[rows.columns] if target else rows.per_entry(own.absolute)
    chance = (np.abs(rows.values) / start) ** given["alpha"]
    if target:
        chance /= rows.per_entry(own.sizes ** given["beta"])
    return np.asarray(np.sign(rows.values) * chance)


@measure(reweigh=_walk_chances, alpha=1.0, beta=0.4)
def rp3beta(dot: float) -> float:
    """The chance of walking from a to b in two steps, each to the power alpha, over |B|^beta."""
    return dot


@measure(values="votes", signed=True)
def votes(dot: float, size_a: float) -> float:
    """(agreements - disagreements) / the number of a's votes."""
    return dot / size_a
