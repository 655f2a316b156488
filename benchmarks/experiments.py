"""How often experiments name a winner, by seeded simulation of 30 daily looks.

Run as: python -m benchmarks.experiments [CASE...]
"""

import sys
from typing import NamedTuple

import numpy as np

from alsoliked.live.outcomes import statistics
from alsoliked.live.outcomes.statistics import Sample

DAYS = 30
VERY_ACTIVE = 0.01
"""The share of buyers who order about twice a day."""


class Case(NamedTuple):
    people: int
    shares: tuple[float, ...]
    conversions: tuple[float, ...]


CASES = {
    "no-difference": Case(60_000, (0.5, 0.5), (0.03, 0.03)),
    "small": Case(3_000, (0.5, 0.5), (0.03, 0.03)),
    "90-10": Case(60_000, (0.9, 0.1), (0.03, 0.03)),
    "four-variants": Case(60_000, (0.25,) * 4, (0.03,) * 4),
    "rise": Case(60_000, (0.5, 0.5), (0.03, 0.036)),
}


def looks_at(random, arrivals, conversion):
    """One variant on each day. People arrive evenly, and a buyer comes back on later days.

    An order's size is Pareto with index 1.5, so its variance is infinite.
    """
    entered = np.arange(DAYS).repeat(random.binomial(arrivals, conversion))
    rates = np.where(random.random(len(entered)) < VERY_ACTIVE, 2, 0.02)
    buyers = np.arange(len(entered))
    again = buyers.repeat(random.poisson(rates * (DAYS - entered)))
    who = np.concatenate([buyers, again])
    when = np.concatenate([entered, random.integers(entered[again], DAYS)])
    spent = np.bincount(
        when * len(buyers) + who, 20 * (1 + random.pareto(1.5, len(who))), DAYS * len(buyers)
    )
    totals = spent.reshape(DAYS, -1).cumsum(axis=0)
    counts = np.searchsorted(entered, np.arange(DAYS), "right").tolist()
    people = arrivals.cumsum().tolist()
    return [Sample(people[day], n, totals[day, :n]) for day, n in enumerate(counts)]


def simulate(case, runs, seed=0):
    """The shares of experiments that ever named a winner, the last variant, any gap, a fault."""
    random, found = np.random.default_rng(seed), np.zeros((runs, 4), bool)
    for run in range(runs):
        arrivals = random.multinomial(case.people // DAYS, case.shares, DAYS).T
        variants = [
            looks_at(random, *each) for each in zip(arrivals, case.conversions, strict=True)
        ]
        for samples in zip(*variants, strict=True):
            differences = statistics.differences({str(n): one for n, one in enumerate(samples)})
            is_faulty = statistics.is_mismatched([one.people for one in samples], case.shares)
            winner = None if is_faulty else statistics.winner(differences)
            has_gap = any(one.leader for one in differences)
            found[run] |= winner is not None, winner == str(len(samples) - 1), has_gap, is_faulty
    return found.mean(axis=0)


def main():
    met = []
    for name in sys.argv[1:] or CASES:
        winner, last, gap, fault = simulate(CASES[name], 1000)
        met.append(last >= 0.8 if name == "rise" else gap <= 0.05)
        figure = (
            f"found in {last:.1%} (target 80%"
            if name == "rise"
            else f"a winner in {winner:.1%}, any gap in {gap:.1%} (target 5%"
        )
        print(
            f"{name}: {figure}, {'met' if met[-1] else 'MISSED'}); faults {fault:.1%}", flush=True
        )
    sys.exit(not all(met))


if __name__ == "__main__":
    main()
