import numpy as np
import pytest
from scipy import integrate, stats

from alsoliked.live.outcomes import statistics, verdicts
from alsoliked.live.outcomes.settings import DAY, Experiment
from alsoliked.live.outcomes.statistics import Sample
from benchmarks.experiments import CASES, simulate


def sample(people, buyers, each=0.0):
    return Sample(people, buyers, np.full(buyers if each else 0, each))


def compare(days=10, **samples):
    shares = (1 / len(samples),) * len(samples)
    experiment = Experiment(dict.fromkeys(samples), shares, "purchase", 0, 0, 0)
    return verdicts.compare(experiment, samples, days * DAY)


def test_at_the_intervals_end_the_mixed_likelihood_ratio_is_one_over_the_error_rate():
    end = statistics.radius(0.25, 4, 0.05)
    mixed, _ = integrate.quad(
        lambda x: stats.norm.pdf(end, x, 0.5) * stats.norm.pdf(x, 0, 2), -9, 9
    )
    assert mixed / stats.norm.pdf(end, 0, 0.5) == pytest.approx(20)


@pytest.mark.parametrize("people", [(900, 100), (870, 130), (850, 150), (840, 160), (945, 55)])
def test_the_split_is_judged_by_its_bayes_factor(people):
    factor = stats.betabinom.pmf(people[0], 1000, 90, 10) / stats.binom.pmf(people[0], 1000, 0.9)
    assert statistics.is_mismatched(people, (0.9, 0.1)) == (factor >= 1000)


def test_daily_looks_find_a_rise_and_seldom_find_what_is_not_there():
    assert simulate(CASES["rise"], 60)[1] >= 0.75
    assert simulate(CASES["no-difference"], 60)[2] <= 0.05


def test_the_verdict_says_by_how_much_from_the_winners_side():
    better, worse = sample(30_000, 1080), sample(30_000, 900)
    for result in (compare(new=better, old=worse), compare(old=worse, new=better)):
        assert result.verdict == (
            '"new" is better. With "new" 20% more people buy than with "old": '
            "0.60 more in every 100 (likely range 0.14 to 1.06)."
        )


def test_after_the_wait_that_it_gives_the_same_gap_has_a_winner():
    days = 10 + compare(a=sample(10_000, 300), b=sample(10_000, 360)).days_to_wait
    winners = [
        compare(a=sample(1000 * n, 30 * n), b=sample(1000 * n, 36 * n)).winner
        for n in (days - 2, days)
    ]
    assert winners == [None, "b"]
    assert "over a year" in compare(a=sample(10_000, 300), b=sample(10_000, 301)).verdict
    assert "Too few" in compare(a=sample(0, 0), b=sample(3, 3, 5)).verdict


def test_one_large_customer_decides_nothing_and_hides_nothing():
    whale = Sample(30_000, 900, np.array([10.0] * 899 + [1e7]))
    assert compare(a=whale, b=sample(30_000, 900, 10)).winner is None
    assert compare(a=whale, b=sample(30_000, 900, 15)).winner == "b"


def test_more_buyers_with_less_revenue_is_no_win():
    result = compare(a=sample(30_000, 900, 30), b=sample(30_000, 1200, 10))
    assert (result.outcome, result.winner) == ("mixed", None)


def test_a_winner_must_beat_every_other_variant():
    result = compare(a=sample(30_000, 600), b=sample(30_000, 1000), c=sample(30_000, 1010))
    assert result.winner is None and result.verdict.count('than with "a"') == 2
