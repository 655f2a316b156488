"""What tuning may try: the models to compare, and the settings to vary on each."""

from collections.abc import Callable, Collection, Iterator
from typing import NamedTuple

import numpy as np

from alsoliked.data.options import changed
from alsoliked.evaluation.plan import TaskName
from alsoliked.models.als.settings import ALS
from alsoliked.models.configuration import settings_from
from alsoliked.models.dataset import Dataset
from alsoliked.models.ease.low_rank import with_rank_settled
from alsoliked.models.ease.settings import EASE
from alsoliked.models.knn.settings import KNN, Blend, Input, ItemKNN, UserKNN
from alsoliked.models.popularity.settings import Popular
from alsoliked.models.settings import Model

# User-kNN compares people for every list, which is too slow to choose for more than these.
MOST_PEOPLE_FOR_USER_KNN = 20_000


class Candidate(NamedTuple):
    model: Model
    half_life: float | None
    is_approximate: bool = False
    """Fitted with so little memory that EASE takes its quick approximation. Never the answer."""

    def having(self, **settings: object) -> "Candidate":
        return self._replace(model=changed(self.model, **settings))


class Dimension(NamedTuple):
    name: str
    moved: Callable[[Candidate, float], Candidate]
    """The candidate moved by some steps, or as it was where the setting can go no further."""


def models_for(task: TaskName, data: Dataset) -> Iterator[Model]:
    """Those that would answer the task's question differently, cheapest first."""
    default, neighbours = settings_from().model, [ItemKNN(measure="rp3beta", shrink=0), ItemKNN()]
    if task == "next-item":
        yield default
    elif task == "bought-together":
        yield from neighbours
        yield from (ItemKNN(measure=name, shrink=0) for name in ("jaccard", "loglikelihood"))
    elif task == "recommend":
        yield from (Popular(), default, *neighbours, *_slower_models(data))


def _slower_models(data: Dataset) -> Iterator[Model]:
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


def dimensions_of(
    task: TaskName, model: Model, data: Dataset, in_order: bool, fixed: Collection[str]
) -> list[Dimension]:
    """Those that can matter to the task on this data, those that gain most for their cost first.

    `in_order` says that what is held out came after the rest.
    """
    # `buy_again` uses no model, `up_next` only EASE's table, and "bought together" a measure.
    used = {"recommend": Model, "next-item": EASE, "bought-together": KNN}.get(task, ())
    if not isinstance(model, used):
        return []
    dimensions, preferences = list(_own_dimensions(model, data)), data.preferences
    sizes = np.abs(preferences.histories.felt.values)
    may_fade = task == "recommend" and in_order and data.events is not None
    learns_time = isinstance(model, EASE) and model.learn_time and data.rules.half_life is None
    # A half-life would switch off what the model learns of time.
    ages = preferences.histories.ages if may_fade and not learns_time else None
    if isinstance(model, EASE | ALS) and (ages is not None or (len(sizes) and np.ptp(sizes))):
        dimensions.insert(2, _added("strength", 0.25, 0.01, 1))
    if ages is not None and not isinstance(model, Popular):
        dimensions.insert(0, _fading(float(np.fmax.reduce(ages, initial=0))))
    # Both questions read only the start of a row.
    unused = () if task == "recommend" else ("neighbors",)
    return [one for one in dimensions if one.name not in (*fixed, *unused)]


def _own_dimensions(model: Model, data: Dataset) -> Iterator[Dimension]:
    if isinstance(model, EASE):
        yield _added("popularity_discount", 0.1, -1, 1)
        yield _multiplied("ridge", 2.5, 0.1, 1e5)
        yield _added("dropout", 0.15, 0, 0.95)
        if data.terms is not None:
            yield _multiplied("content_weight", 3, 0.01, 1e4)
        yield _added("history_discount", -0.1, -1, 1)
        yield _added("activity_discount", 0.1, 0, 1)
        # Last, since these make every later trial slower.
        yield _settled(_low_rank(int(np.clip(len(data.items) // 80, 32, 512))), data)
        yield _multiplied("neighbors", 2, 20, 1200)
        yield _settled(_multiplied("rank", 2, 4, 1024), data)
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


def _added(name: str, step: float, low: float, high: float) -> Dimension:
    def moved(candidate: Candidate, steps: float) -> Candidate:
        value = getattr(candidate.model, name) + step * steps
        return candidate.having(**{name: _within(value, low, high)})

    return Dimension(name, moved)


def _multiplied(name: str, step: float, low: float, high: float, unset: float = 0) -> Dimension:
    """A setting that is 0, or is no number, stays so unless `unset` gives it somewhere to start."""

    def moved(candidate: Candidate, steps: float) -> Candidate:
        now = getattr(candidate.model, name)
        if isinstance(now, str) or not (now or unset):
            return candidate
        value = _within((now or unset) * step**steps, low, high)
        return candidate.having(**{name: round(value) if isinstance(now, int) else value})

    return Dimension(name, moved)


def _settled(dimension: Dimension, data: Dataset) -> Dimension:
    """Moves from what `rank="auto"` stands for, if it can move at all."""

    def moved(candidate: Candidate, steps: float) -> Candidate:
        assert isinstance(candidate.model, EASE)
        start = candidate._replace(model=with_rank_settled(candidate.model, data.population))
        return candidate if (end := dimension.moved(start, steps)) == start else end

    return Dimension(dimension.name, moved)


def _low_rank(rank: int) -> Dimension:
    """Takes EASE's low-rank term from off to ever more weight."""

    def moved(candidate: Candidate, steps: float) -> Candidate:
        model = candidate.model
        assert isinstance(model, EASE)
        weight = _within((model.rank_weight if model.rank else 0) + 0.15 * steps, 0, 10)
        if not weight:
            return candidate.having(rank=0) if model.rank else candidate
        return candidate.having(rank=model.rank or rank, rank_weight=weight)

    return Dimension("rank_weight", moved)


def _parameter(name: str, usual: float, step: float, high: float) -> Dimension:
    def moved(candidate: Candidate, steps: float) -> Candidate:
        assert isinstance(candidate.model, KNN)
        given = candidate.model.parameters or {}
        value = _within(given.get(name, usual) + step * steps, 0, high)
        return candidate.having(parameters={**given, name: value})

    return Dimension("parameters", moved)


def _input_weight(place: int) -> Dimension:
    def moved(candidate: Candidate, steps: float) -> Candidate:
        assert isinstance(candidate.model, Blend)
        inputs = list(candidate.model.inputs or ())
        weight = _within(inputs[place].weight * 2.5**steps, -1e9, 1e9)
        inputs[place] = changed(inputs[place], weight=weight)
        return candidate.having(inputs=tuple(inputs))

    return Dimension("inputs", moved)


def _fading(days: float) -> Dimension:
    """Each step fades three times as fast, from not at all over data that spans `days`."""

    def moved(candidate: Candidate, steps: float) -> Candidate:
        half_life = (candidate.half_life or days) / 3**steps
        if half_life >= days:
            return candidate._replace(half_life=None)
        return candidate._replace(half_life=_within(half_life, max(days / 1000, 1e-5), days))

    return Dimension("half_life", moved)
