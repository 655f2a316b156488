"""Searching settings one at a time from where they stand, against validation parts."""

import time
from collections import deque
from collections.abc import Callable, Sequence
from dataclasses import replace
from typing import NamedTuple

from alsoliked.data.options import changed
from alsoliked.data.preferences import Preferences
from alsoliked.evaluation.heldout import HeldOut, unfitted
from alsoliked.evaluation.metrics import Estimate, coverage, ndcg
from alsoliked.evaluation.space import Candidate, Dimension
from alsoliked.kernels.threads import OutOfTime, time_limit

# More people than this make a trial slower and hardly surer.
MOST_PEOPLE = 50_000
# Smaller steps would only fit the validation part's noise.
SMALLEST_STEP = 0.25
# A change is kept if it gains this share of its interval's margin, about half a standard error,
SHARE_OF_MARGIN = 0.25
# and this share of the score, so that nobody gets a table twice the size for nothing.
SHARE_OF_SCORE = 0.001
APPROXIMATE_MEGABYTES = 16
# The time kept back for a full trial, in trials like the first.
SPARE = 2


class Budget:
    """A length of time that is being spent."""

    def __init__(self, seconds: float) -> None:
        self.seconds, self._started = seconds, time.monotonic()

    @property
    def spent(self) -> float:
        return time.monotonic() - self._started

    @property
    def left(self) -> float:
        return self.seconds - self.spent


class Trial(NamedTuple):
    candidate: Candidate
    ndcg: float
    seconds: float
    coverage: float
    """On the last validation part."""


class Search:
    """Holds the best candidate so far. The first one tried is the best until another beats it."""

    def __init__(
        self, part: HeldOut, n: int, budget: Budget, start: Candidate, tell: Callable[[], None]
    ) -> None:
        self._parts, self._n, self._budget, self._tell = [part], n, budget, tell
        self.best = start
        self.trials: dict[str, Trial] = {}
        self._estimates: dict[str, list[Estimate]] = {}

    def add(self, part: HeldOut) -> None:
        """One more validation part to average over."""
        self._parts.append(part)

    def score(self, candidate: Candidate) -> Estimate:
        """NDCG over the parts. Raises `OutOfTime` if it cannot be had within the budget."""
        key = repr(candidate)
        done = self._estimates.get(key, [])
        if parts := self._parts[len(done) :]:
            if self._budget.left < self._least_seconds(candidate):
                raise OutOfTime
            started = self._budget.spent
            with time_limit(self._budget.left):
                for part in parts:
                    estimate, covered = self._on(part, candidate)
                    done = [*done, estimate]
            self._estimates[key] = done
            seconds = (self._budget.spent - started) * len(done) / len(parts)
            self.trials[key] = Trial(candidate, Estimate.across(done).value, seconds, covered)
            self._tell()
        return self.found(candidate)

    def found(self, candidate: Candidate) -> Estimate:
        """The score of a candidate that has been tried."""
        return Estimate.across(self._estimates[repr(candidate)])

    def offer(self, candidate: Candidate) -> None:
        if not candidate.is_approximate and self._beats(candidate, self.best):
            self.best = candidate

    def climb(
        self, candidate: Candidate, dimensions: Sequence[Dimension], spare: float = 0
    ) -> Candidate:
        """Move each setting while that helps, and halve its step when neither way does.

        Ends when every step is small, or only `spare` seconds are left.
        """
        steps = deque((dimension, 1.0) for dimension in dimensions)
        while steps and self._budget.left > spare:
            (dimension, size), before = steps.popleft(), candidate
            for step in (size, -size):
                while self._budget.left > spare and self._beats(
                    moved := dimension.moved(candidate, step), candidate
                ):
                    self.offer(candidate := moved)
                if candidate is not before:
                    steps.append((dimension, step))
                    break
            else:
                if abs(size) > SMALLEST_STEP:
                    steps.append((dimension, size / 2))
        return candidate

    def climb_approximately(
        self, candidate: Candidate, dimensions: Sequence[Dimension]
    ) -> Candidate:
        """Climb on the approximation if it is much quicker, then check the result in full."""
        approximate = candidate._replace(is_approximate=True)
        self.score(approximate)
        if 2 * self.seconds(approximate) > self.seconds(candidate):
            return candidate
        found = self.climb(approximate, dimensions, SPARE * self.seconds(candidate))._replace(
            is_approximate=False
        )
        self.offer(found)
        return found if self._beats(found, candidate) else candidate

    def seconds(self, candidate: Candidate) -> float:
        return self.trials[repr(candidate)].seconds

    def compare(self, candidates: Sequence[Candidate], seconds: float) -> list[Candidate]:
        """Try candidates for about this long, and give those that were tried, best first."""
        until = self._budget.spent + seconds
        for candidate in candidates:
            if self._budget.spent < until:
                self.offer(candidate)
        tried = [one for one in candidates if repr(one) in self.trials]
        return sorted(tried, key=lambda one: -self.trials[repr(one)].ndcg)

    def _beats(self, candidate: Candidate, other: Candidate) -> bool:
        new, old = self.score(candidate), self.score(other)
        gain = new - old
        return gain.value > max(SHARE_OF_MARGIN * gain.margin, SHARE_OF_SCORE * old.value)

    def _least_seconds(self, candidate: Candidate) -> float:
        """A trial is not begun without the time that the quickest of its kind took."""
        times = [
            seconds
            for other, _, seconds, _ in self.trials.values()
            if (other.model.name, other.is_approximate)
            == (candidate.model.name, candidate.is_approximate)
        ]
        # A lone trial may have been spent compiling kernels.
        return min(times) if len(times) > 1 else 0

    def _on(self, part: HeldOut, candidate: Candidate) -> tuple[Estimate, float]:
        """NDCG and coverage."""
        train, preferences = part.train, part.train.preferences
        if candidate.half_life != train.rules.half_life and train.events is not None:
            rules = changed(train.rules, half_life=candidate.half_life)
            preferences = Preferences.from_events(train.events, rules, quiet=True)
        if candidate.is_approximate:
            rules = changed(preferences.rules, memory_budget=APPROXIMATE_MEGABYTES)
            preferences = replace(preferences, rules=rules)
        part = replace(part, train=unfitted(train, preferences, train.events))
        every = -(-len(part.people) // MOST_PEOPLE)
        ranked = part.rank(part.fit(candidate.model), self._n, every=every)
        estimate = Estimate.of_mean(ndcg(ranked, self._n), ranked.people, part.histories.height)
        return estimate, coverage(part, ranked).value
