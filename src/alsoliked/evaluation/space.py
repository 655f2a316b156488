"""What tuning may try: the models to compare, and the settings to turn on each."""

from collections.abc import Callable, Collection, Iterator
from typing import NamedTuple

import numpy as np

from alsoliked.data.options import changed
from alsoliked.models.als.settings import ALS
from alsoliked.models.dataset import Dataset
from alsoliked.models.ease.settings import EASE
from alsoliked.models.knn.settings import KNN, Blend, Input, ItemKNN, UserKNN
from alsoliked.models.popularity.settings import Popular
from alsoliked.models.registry import DEFAULT_MODEL
from alsoliked.models.settings import Model

# User-kNN compares people for every list, which is too slow to choose for more than these.
MOST_PEOPLE_FOR_USER_KNN = 20_000


class Candidate(NamedTuple):
    model: Model
    half_life: float | None
    rough: bool = False
    """Fitted with so little memory that EASE takes its quick approximation. Never the answer."""

    def having(self, **settings: object) -> "Candidate":
        return self._replace(model=changed(self.model, **settings))


class Knob(NamedTuple):
    name: str
    turn: Callable[[Candidate, float], Candidate]
    """The candidate moved by some steps, or as it was where the setting can go no further."""


def rivals(data: Dataset) -> Iterator[Model]:
    """Cheapest first."""
    yield from (Popular(), DEFAULT_MODEL(), ItemKNN(measure="rp3beta", shrink=0), ItemKNN())
    if data.events is not None:
        inputs = [Input()]
        if data.events.basket is not None and len(data.events.users):
            inputs.append(Input(by="basket", weight=0.5))
        if data.terms is not None:
            inputs.append(Input(by="content", weight=0.25))
        if len(inputs) > 1:
            yield Blend(inputs=tuple(inputs))
    if len(data.users) <= MOST_PEOPLE_FOR_USER_KNN:
        yield UserKNN()
    yield ALS()


def knobs_of(model: Model, data: Dataset, by_time: bool, fixed: Collection[str]) -> list[Knob]:
    """Those that can matter on this data, those that gain most for their cost first."""
    knobs = list(_own_knobs(model, data))
    sizes = np.abs(data.preferences.histories.felt.values)
    ages = data.preferences.histories.ages if by_time and data.events is not None else None
    may_differ = ages is not None or (len(sizes) and sizes.min() < sizes.max())
    if isinstance(model, EASE | ALS) and may_differ:
        knobs.insert(2, _added("strength", 0.25, 0.01, 1))
    if ages is not None and not isinstance(model, Popular):
        knobs.insert(0, _fading(float(np.fmax.reduce(ages, initial=0))))
    return [knob for knob in knobs if knob.name not in fixed]


def _own_knobs(model: Model, data: Dataset) -> Iterator[Knob]:
    if isinstance(model, EASE):
        yield _added("popularity_discount", 0.1, -1, 1)
        yield _multiplied("ridge", 2.5, 0.1, 1e5)
        yield _added("dropout", 0.15, 0, 0.95)
        if data.terms is not None:
            yield _multiplied("content_weight", 3, 0.01, 1e4)
        yield _added("history_discount", -0.1, -1, 1)
        yield _added("activity_discount", 0.1, 0, 1)
        # Last, since these make every later trial slower.
        yield _low_rank(int(np.clip(len(data.items) // 80, 32, 512)))
        yield _multiplied("neighbors", 2, 20, 1200)
        yield _multiplied("rank", 2, 4, 1024)
    elif isinstance(model, ALS):
        yield _multiplied("regularization", 2, 1e-3, 100)
        yield _multiplied("factors", 2, 4, 512)
        yield _multiplied("confidence", 2, 0.01, 1e4, unset=10)
    elif isinstance(model, KNN | Blend):
        if isinstance(model, Blend):
            yield from map(_input_weight, range(1, len(model.inputs or ())))
        else:
            yield from (_parameter(*one) for one in _PARAMETERS.get(str(model.measure), ()))
        yield _multiplied("neighbors", 2, 5, 1200)
        yield _multiplied("shrink", 3, 0.1, 1e4)


# For each: its usual value, a step and its highest value.
_PARAMETERS = {
    "rp3beta": (("beta", 0.4, 0.15, 1.5), ("alpha", 1.0, -0.25, 2.0)),
    "bm25": (("k1", 1.2, 0.5, 100.0), ("b", 0.75, -0.2, 1.0)),
}


def _within(value: float, low: float, high: float) -> float:
    """Three digits, which is all that the data can tell and makes a readable file."""
    return float(f"{round(min(max(value, low), high), 6):.3g}") + 0.0


def _added(name: str, step: float, low: float, high: float) -> Knob:
    def turn(candidate: Candidate, steps: float) -> Candidate:
        value = getattr(candidate.model, name) + step * steps
        return candidate.having(**{name: _within(value, low, high)})

    return Knob(name, turn)


def _multiplied(name: str, step: float, low: float, high: float, unset: float = 0) -> Knob:
    """A setting that is 0, or is no number, stays so unless `unset` gives it somewhere to start."""

    def turn(candidate: Candidate, steps: float) -> Candidate:
        now = getattr(candidate.model, name)
        if isinstance(now, str) or not (now or unset):
            return candidate
        value = _within((now or unset) * step**steps, low, high)
        return candidate.having(**{name: round(value) if isinstance(now, int) else value})

    return Knob(name, turn)


def _low_rank(rank: int) -> Knob:
    """Takes EASE's low-rank term from off to ever more weight."""

    def turn(candidate: Candidate, steps: float) -> Candidate:
        model = candidate.model
        assert isinstance(model, EASE)
        weight = _within((model.rank_weight if model.rank else 0) + 0.15 * steps, 0, 10)
        if not weight:
            return candidate.having(rank=0) if model.rank else candidate
        return candidate.having(rank=model.rank or rank, rank_weight=weight)

    return Knob("rank_weight", turn)


def _parameter(name: str, usual: float, step: float, high: float) -> Knob:
    def turn(candidate: Candidate, steps: float) -> Candidate:
        assert isinstance(candidate.model, KNN)
        given = candidate.model.parameters or {}
        value = _within(given.get(name, usual) + step * steps, 0, high)
        return candidate.having(parameters={**given, name: value})

    return Knob("parameters", turn)


def _input_weight(place: int) -> Knob:
    def turn(candidate: Candidate, steps: float) -> Candidate:
        assert isinstance(candidate.model, Blend)
        inputs = list(candidate.model.inputs or ())
        weight = _within(inputs[place].weight * 2.5**steps, -1e9, 1e9)
        inputs[place] = changed(inputs[place], weight=weight)
        return candidate.having(inputs=tuple(inputs))

    return Knob("inputs", turn)


def _fading(days: float) -> Knob:
    """Each step fades three times as fast, from not at all over data that spans `days`."""

    def turn(candidate: Candidate, steps: float) -> Candidate:
        half_life = (candidate.half_life or days) / 3**steps
        if half_life >= days:
            return candidate._replace(half_life=None)
        return candidate._replace(half_life=_within(half_life, max(days / 1000, 1e-5), days))

    return Knob("half_life", turn)
