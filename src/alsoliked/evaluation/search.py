"""Searching settings one at a time from where they stand, against validation parts."""

from collections import deque
from collections.abc import Callable, Sequence
from dataclasses import replace
from typing import NamedTuple

from alsoliked.data.options import changed
from alsoliked.data.preferences import Preferences
from alsoliked.evaluation.budget import Budget
from alsoliked.evaluation.heldout import HeldOut, afresh
from alsoliked.evaluation.metrics import Estimate, ndcg
from alsoliked.evaluation.space import Candidate, Knob
from alsoliked.kernels.threads import OutOfTime, time_limit

# More people than this make a trial slower and hardly surer.
MOST_PEOPLE = 50_000
# Smaller steps would only fit the validation part's noise.
SMALLEST_STEP = 0.25
# A change is kept if it gains this share of its interval's margin, about half a standard error,
SHARE_OF_MARGIN = 0.25
# and this share of the score, so that nobody gets a table twice the size for nothing.
SHARE_OF_SCORE = 0.001
ROUGH_MEGABYTES = 16
# The time kept back for a full trial, in trials like the first.
SPARE = 2


class Trial(NamedTuple):
    candidate: Candidate
    ndcg: float
    seconds: float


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
                    done = [*done, self._on(part, candidate)]
            self._estimates[key] = done
            seconds = (self._budget.spent - started) * len(done) / len(parts)
            self.trials[key] = Trial(candidate, Estimate.across(done).value, seconds)
            self._tell()
        return self.found(candidate)

    def found(self, candidate: Candidate) -> Estimate:
        """The score of a candidate that has been tried."""
        return Estimate.across(self._estimates[repr(candidate)])

    def offer(self, candidate: Candidate) -> None:
        if not candidate.rough and self._beats(candidate, self.best):
            self.best = candidate

    def climb(self, candidate: Candidate, knobs: Sequence[Knob], spare: float = 0) -> Candidate:
        """Turn each knob while that helps, and halve its step when neither way does.

        Ends when every step is small, or only `spare` seconds are left.
        """
        steps = deque((knob, 1.0) for knob in knobs)
        while steps and self._budget.left > spare:
            (knob, size), before = steps.popleft(), candidate
            for step in (size, -size):
                while self._budget.left > spare and self._beats(
                    turned := knob.turn(candidate, step), candidate
                ):
                    self.offer(candidate := turned)
                if candidate is not before:
                    steps.append((knob, step))
                    break
            else:
                if abs(size) > SMALLEST_STEP:
                    steps.append((knob, size / 2))
        return candidate

    def climb_roughly(self, candidate: Candidate, knobs: Sequence[Knob]) -> Candidate:
        """Climb on the approximation if it is much quicker, then check the result in full."""
        rough = candidate._replace(rough=True)
        self.score(rough)
        if 2 * self.seconds(rough) > self.seconds(candidate):
            return candidate
        found = self.climb(rough, knobs, SPARE * self.seconds(candidate))._replace(rough=False)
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
            for other, _, seconds in self.trials.values()
            if (other.model.name, other.rough) == (candidate.model.name, candidate.rough)
        ]
        # A lone trial may have been spent compiling kernels.
        return min(times) if len(times) > 1 else 0

    def _on(self, part: HeldOut, candidate: Candidate) -> Estimate:
        train, preferences = part.train, part.train.preferences
        if candidate.half_life != train.rules.half_life and train.events is not None:
            rules = changed(train.rules, half_life=candidate.half_life)
            preferences = Preferences.from_events(train.events, rules, quiet=True)
        if candidate.rough:
            rules = changed(preferences.rules, memory_budget=ROUGH_MEGABYTES)
            preferences = replace(preferences, rules=rules)
        part = replace(part, train=afresh(train, preferences, train.events))
        every = -(-len(part.people) // MOST_PEOPLE)
        ranked = part.rank(part.fit(candidate.model), self._n, slice(None, None, every))
        return Estimate.of_mean(ndcg(ranked, self._n), ranked.people, len(train.users))
