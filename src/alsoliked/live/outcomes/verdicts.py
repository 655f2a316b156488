"""An experiment's result in plain words."""

import math
from collections.abc import Mapping, Sequence

from alsoliked.data.event_types import PURCHASE
from alsoliked.live.outcomes import statistics
from alsoliked.live.outcomes.results import Comparison, Variant
from alsoliked.live.outcomes.settings import DAY, Experiment
from alsoliked.live.outcomes.statistics import Difference, Sample

LONGEST_WAIT_DAYS = 365


def compare(experiment: Experiment, samples: Mapping[str, Sample], now: float) -> Comparison:
    shares = dict(zip(samples, experiment.shares, strict=True))
    variants = [_variant(name, shares[name], sample) for name, sample in samples.items()]
    found = statistics.differences(samples)
    facts = experiment.goal, experiment.started, experiment.stopped, variants, found
    if statistics.is_mismatched([one.people for one in variants], experiment.shares):
        return Comparison("fault", _fault(variants), None, None, *facts)
    won, sure = statistics.victories(found), [one for one in found if one.leader]
    if (winner := statistics.winner(found)) is not None:
        gains = (_gain(one, experiment.goal) for one in sure if one.leader == winner)
        verdict = (
            f'"{winner}" is {"better" if len(variants) == 2 else "the best"}. {" ".join(gains)}'
        )
        return Comparison("winner", verdict, winner, None, *facts)
    known = [_gain(one, experiment.goal) for one in sure]
    beaten = {loser for _, loser in won}
    best, *others = sorted(variants, key=lambda one: (one.name in beaten, -one.conversion))
    rival = next(one for one in others if (best.name, one.name) not in won)
    between = [one for one in found if {one.variant, one.against} == {best.name, rival.name}]
    if any(one.leader for one in between):
        verdict = " ".join(["The result is mixed, so the choice is yours.", *known])
        return Comparison("mixed", verdict, None, None, *facts)
    days = _days_to_wait(between, now - experiment.started) if experiment.stopped is None else None
    words = [
        "There is no winner yet." if experiment.stopped is None else "It ended with no winner."
    ]
    words += [*known, _gap(between[0])]
    if days is not None:
        wait = "about a day more" if days == 1 else f"about {days} more days"
        words.append(f"If the gap so far is real, it will take {wait} to show.")
    elif experiment.stopped is None and between[0].low is not None:
        words.append("A gap as small as the one so far would take over a year to show.")
    return Comparison("undecided", " ".join(words), None, days, *facts)


def _variant(name: str, share: float, sample: Sample) -> Variant:
    people, converted, revenue = sample.people, sample.converted, float(sample.revenues.sum())
    each = max(1, people)
    return Variant(name, share, people, converted, converted / each, revenue, revenue / each)


def _fault(variants: Sequence[Variant]) -> str:
    everyone = sum(one.people for one in variants)
    split = ", ".join(
        f'"{one.name}" has {one.people / everyone:.1%} for {one.share:.1%}' for one in variants
    )
    return (
        f"Fault: the split of {everyone:,} people does not match its shares ({split}), so the "
        "variants cannot be compared. Look for a cache in front of the shelf, a variant that "
        "fails, or ids that change with the variant. Then start the experiment again."
    )


def _gain(one: Difference, goal: str) -> str:
    """Of a difference that is sure, from the side of its leader."""
    assert one.low is not None and one.high is not None
    low, high = sorted([abs(one.low), abs(one.high)])
    if one.value > 0:
        other, change = one.against, one.change
    else:
        assert one.change is not None
        other, change = one.variant, -one.change / (1 + one.change) if one.change > -1 else None
    more = "more" if change is None else f"{change:.0%} more"
    if one.metric == "revenue":
        return (
            f'With "{one.leader}" a person spends {more} than with "{other}": '
            f"{_amount(abs(one.value))} more (likely range {_amount(low)} to {_amount(high)})."
        )
    deed = "buy" if goal == PURCHASE else f'have a "{goal}"'
    return (
        f'With "{one.leader}" {more} people {deed} than with "{other}": {100 * abs(one.value):.2f} '
        f"more in every 100 (likely range {100 * low:.2f} to {100 * high:.2f})."
    )


def _amount(money: float) -> str:
    return f"{money:,.2f}" if money >= 0.1 else f"{money:.2g}"


def _gap(conversion: Difference) -> str:
    if conversion.low is None or conversion.high is None:
        return "Too few people have converted to tell."
    return (
        f"Of every 100 people, between {-100 * conversion.low:.2f} fewer and "
        f'{100 * conversion.high:.2f} more convert with "{conversion.variant}" than with '
        f'"{conversion.against}".'
    )


def _days_to_wait(between: Sequence[Difference], seconds: float) -> int | None:
    """At the rate at which people have entered so far."""
    growth = min((one.growth for one in between if one.growth), default=math.inf)
    days = (growth - 1) * max(seconds, 1) / DAY
    return max(1, math.ceil(days)) if days <= LONGEST_WAIT_DAYS else None
