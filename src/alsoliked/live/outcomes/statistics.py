"""Comparing variants by their people, in ways that stay valid however often one looks.

Differences have the confidence sequence of the mixture sequential probability ratio test. The
split has a sequential multinomial test with a Dirichlet prior.
"""

import math
from collections.abc import Mapping, Sequence
from itertools import combinations
from typing import Literal, NamedTuple

import msgspec
import numpy as np

from alsoliked.kernels.arrays import Array

Metric = Literal["conversion", "revenue"]

# The chance of ever seeing a difference where there is none: 5% in all, which the pairs share.
ERROR_RATES: dict[Metric, float] = {"conversion": 0.035, "revenue": 0.015}
# The spread of the mixture, as a share of the mean. Changes of about this size are found soonest.
LIKELY_CHANGE = 0.15
# With fewer buyers expected on a side, its mean is too far from normal.
FEWEST_BUYERS = 10
CAP_QUANTILE = 0.99
SPLIT_ERROR_RATE = 0.001
SPLIT_PRIOR_PEOPLE = 100
_GROWTHS = 1.05 ** np.arange(1, 400)


class Sample(NamedTuple):
    """One variant's people."""

    people: int
    converted: int
    revenues: Array
    """The total of each one who spent anything."""


class Difference(msgspec.Struct, frozen=True):
    """How much higher a metric is for each person of `variant` than of `against`."""

    metric: Metric
    variant: str
    against: str
    value: float
    change: float | None
    """The same as a share of `against`; None if that has 0."""
    low: float | None
    high: float | None
    """The interval; None while too few have bought."""
    growth: float | None
    """How many times the people it takes to confirm a difference of this size; None if any."""

    @property
    def leader(self) -> str | None:
        """The better of the two, if that is sure."""
        if self.low is None or self.high is None or self.low <= 0 <= self.high:
            return None
        return self.variant if self.value > 0 else self.against


class _Sums(NamedTuple):
    people: int
    nonzero: int
    total: float
    squares: float

    @property
    def mean(self) -> float:
        return self.total / max(1, self.people)

    @property
    def variance(self) -> float:
        return max(0.0, self.squares - self.total * self.mean) / max(1, self.people - 1)


def differences(samples: Mapping[str, Sample]) -> list[Difference]:
    """Of every later variant from every earlier one, by each metric that anyone has."""
    sums: dict[Metric, dict[str, _Sums]] = {
        "conversion": {
            name: _Sums(one.people, *[one.converted] * 3) for name, one in samples.items()
        }
    }
    if len(everyone := np.concatenate([one.revenues for one in samples.values()])):
        # One cap for all, so that it favours none, and no single customer decides.
        cap = np.quantile(everyone, CAP_QUANTILE, method="lower")
        sums["revenue"] = {name: _capped(one, cap) for name, one in samples.items()}
    pairs = list(combinations(samples, 2))
    return [
        _difference(metric, (new, old), of[new], of[old], ERROR_RATES[metric] / len(pairs))
        for metric, of in sums.items()
        for old, new in pairs
    ]


def _capped(sample: Sample, cap: float) -> _Sums:
    revenues = np.clip(sample.revenues, 0, cap)
    return _Sums(sample.people, len(revenues), float(revenues.sum()), float(revenues @ revenues))


def _difference(
    metric: Metric, names: tuple[str, str], new: _Sums, old: _Sums, error_rate: float
) -> Difference:
    both, value = _Sums(*map(sum, zip(new, old, strict=True))), new.mean - old.mean  # type: ignore[arg-type]
    known = metric, *names, value, value / old.mean if old.mean else None
    if not (new.people and old.people and both.variance):
        return Difference(*known, None, None, None)
    # With unequal shares, each of the two estimates is too small in some cases.
    variance = max(
        both.variance * (1 / new.people + 1 / old.people),
        new.variance / new.people + old.variance / old.people,
    )
    mixture = (LIKELY_CHANGE * both.mean) ** 2
    buyers = both.nonzero * min(new.people, old.people) / both.people
    is_enough = abs(value) > radius(variance / _GROWTHS, mixture, error_rate)
    enough = _GROWTHS[is_enough & (buyers * _GROWTHS >= FEWEST_BUYERS)]
    growth = float(enough[0]) if len(enough) else None
    if buyers < FEWEST_BUYERS:
        return Difference(*known, None, None, growth)
    reach = float(radius(variance, mixture, error_rate))
    return Difference(*known, value - reach, value + reach, 1.0 if abs(value) > reach else growth)


def radius(variance: float | Array, mixture: float, error_rate: float) -> Array:
    """sqrt(V (V + T) / T * log((V + T) / (V a^2))), for variance V, mixture T and error rate a."""
    ratio = 1 + mixture / variance
    return np.sqrt(variance * ratio / (ratio - 1) * np.log(ratio / error_rate**2))


def victories(found: Sequence[Difference]) -> set[tuple[str, str]]:
    """Each variant and one that it beats: surely better by a metric, and surely worse by none."""
    leads = {
        (leader, one.against if leader == one.variant else one.variant)
        for one in found
        if (leader := one.leader) is not None
    }
    return {(better, worse) for better, worse in leads if (worse, better) not in leads}


def winner(found: Sequence[Difference]) -> str | None:
    """The variant that beats every other."""
    names, won = {name for one in found for name in (one.variant, one.against)}, victories(found)
    return next((a for a in names if all((a, b) in won for b in names - {a})), None)


def is_mismatched(people: Sequence[int], shares: Sequence[float]) -> bool:
    """Whether chance cannot explain how far the split is from its shares."""
    evidence = math.lgamma(SPLIT_PRIOR_PEOPLE) - math.lgamma(SPLIT_PRIOR_PEOPLE + sum(people))
    for count, share in zip(people, shares, strict=True):
        prior = SPLIT_PRIOR_PEOPLE * share
        evidence += math.lgamma(prior + count) - math.lgamma(prior) - count * math.log(share)
    return evidence >= -math.log(SPLIT_ERROR_RATE)
