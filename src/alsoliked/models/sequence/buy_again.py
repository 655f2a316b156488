"""What is due again: the chance that a person's next order holds an item that they have had."""

import copy

import numpy as np

from alsoliked.data.histories import Histories
from alsoliked.data.lazy import lazy
from alsoliked.data.preferences import Preferences
from alsoliked.kernels import repurchases as kernel
from alsoliked.kernels.arrays import CSR, Array
from alsoliked.kernels.dense import one_blas_thread
from alsoliked.kernels.lists import Lists
from alsoliked.kernels.sparse import row_sums, where
from alsoliked.models.dataset import Dataset
from alsoliked.models.scorer import Contributions, Scorer, TableRanker, Wanted
from alsoliked.models.sequence import learning
from alsoliked.models.sequence.clock import Clock

# A logistic regression on the logarithms of: the item's rate of repeats, its people, its rise and
# the smallness of its orders; the person's orders and their size; a constant; the pair's orders;
# the orders and the time since its last; and how much of its usual gap has passed.
FIXED = np.array([0.3, 0.1, 0.4, 0.8, -0.3, 0.1, -2, 1.2, -0.2, -0.2, 0.4])
PRECISIONS = np.array([10, 10, 10, 10, 10, 10, 0.01, 10, 10, 10, 10])
# The features from here on tell how due it is, and not how often it is bought.
DUE = 8
PEOPLE, MOST_ROWS, NEWTON_STEPS = 3000, 100_000, 12
# Added to sums, so that they have logarithms. It is the usual gap where nothing was had twice.
LEAST = 1e-3


class BuyAgain(Scorer):
    """Scores histories that have their timelines."""

    source = "buy-again"

    def __init__(self, data: Dataset, own_items: TableRanker) -> None:
        self.width, preferences = len(data.items), data.preferences.for_tables
        self._ranker = own_items
        if "buy_again.weights" not in data.kept:
            everyone = preferences.histories._replace(timelines=preferences.timelines)
            of_items, pace = _of_items(everyone, _facts(everyone), self.width)
            own = {"items": of_items, "pace": np.array([pace]), "weights": _learnt(preferences)}
            data.kept.update({f"buy_again.{name}": array for name, array in own.items()})
        self._of_items, self._pace = (
            data.kept["buy_again.items"],
            data.kept["buy_again.pace"].item(),
        )
        self.weights = data.kept["buy_again.weights"].astype(np.float32)
        self._knows_gaps = bool((self._of_items[:, kernel.USUAL_GAP] > np.float32(LEAST)).any())

    def among(self, numbers: Array, own_items: TableRanker) -> "BuyAgain":
        """For these items, numbered anew. A -1 is a new item, which is taken for a usual one."""
        some = copy.copy(self)
        some.width, some._ranker = len(numbers), own_items
        some._of_items = np.tile(self._usual_item, (len(numbers), 1))
        some._of_items[numbers >= 0] = self._of_items[numbers[numbers >= 0]]
        return some

    @lazy
    def _usual_item(self) -> Array:
        known = self._of_items if self.width else np.eye(1, self._of_items.shape[1], dtype="f4")
        return np.asarray(np.median(known, axis=0))

    def best(self, histories: Histories, wanted: Wanted) -> Lists:
        starts, _, items, preferences = histories[:4]
        fitted = self._of_items, self._pace, self.weights
        chances = kernel.chances(_facts(histories), items, preferences, *fitted)
        return self._ranker.best(CSR(starts, items, chances), histories, wanted)

    def explain(self, history: Histories, items: Array) -> list[list[Contributions]]:
        """The chance that an item would have just after it was bought, and what time has added."""
        facts = _facts(history)
        features = kernel.pair_features(facts, history.items, self._of_items, self._pace)
        scores = dict(zip(items.tolist(), self.score(history, items).tolist(), strict=True))
        # As if it had been in the last order, with a tenth of its usual gap gone by.
        features[:, DUE:] = 0, 0, np.log(0.1)
        chances = np.where(self._is_due(history, facts), _chances(features, self.weights), 1)
        habits = dict(zip(history.items.tolist(), chances, strict=True))
        found = []
        for item, score in scores.items():
            habit = min(score, habits.get(item, 0))
            parts = {"bought": habit, "due": score - habit}
            found.append(
                [
                    Contributions(kind, np.array([item]), np.array([part]))  # type: ignore[arg-type]
                    for kind, part in parts.items()
                    if part > 0
                ]
            )
        return found

    def _is_due(self, history: Histories, facts: Array) -> Array:
        """Whether half of each item's usual gap has gone by now, and not only by the next order.

        There is no usual gap until someone has had something again.
        """
        now = facts.copy()
        now[:, kernel.SPAN] = 0
        features = kernel.pair_features(now, history.items, self._of_items, 1e-6)
        has_gap = self._knows_gaps | (facts[:, kernel.FIRST] != facts[:, kernel.LAST])
        return np.asarray(has_gap & (features[:, -1] >= np.log(0.5)))

    def steps(self, histories: Histories) -> float:
        return 200 * len(histories.items) + 1000 * histories.height


def _facts(histories: Histories) -> Array:
    assert histories.timelines is not None
    _, starts, items, is_had, _, ages, steps = histories.timelines
    if steps is None:
        # With no order, each event of a pair is taken for another order.
        pairs = histories.timelines.pair_starts
        steps = CSR(pairs, items, items).ranks
    return kernel.pair_facts(
        starts, items, is_had, steps, steps.astype("f4") if ages is None else ages
    )


def _chances(features: Array, weights: Array) -> Array:
    return np.asarray(1 / (1 + np.exp(-(features @ weights))))


def _of_items(histories: Histories, facts: Array, width: int) -> tuple[Array, float]:
    """What `pair_features` needs of each item, and the usual time between a person's orders."""
    is_had = facts[:, kernel.ORDERS] > 0
    owners = histories.weighted.per_entry(np.arange(histories.height))[is_had]
    items, facts = histories.items[is_had], facts[is_had].T
    orders, people = facts[kernel.ORDERS], np.bincount(items, minlength=width)

    def usual(above: Array, below: Array) -> float:
        return float((above.sum(dtype=float) + LEAST) / max(below.sum(dtype=float), 1))

    def shrunk(above: Array, below: Array, weight: float) -> Array:
        """Each item's ratio, drawn toward that of all items."""
        sums = np.bincount(items, above, width) + weight * usual(above, below)
        return np.asarray(sums / (np.bincount(items, below, width) + weight))

    chances = facts[kernel.ORDERS_SINCE_FIRST]
    clock = Clock(owners, items, facts[kernel.LAST] + facts[kernel.IDLE], width)
    factors = [
        shrunk(orders - 1, chances, 100) / usual(orders - 1, chances),
        people + 1,
        (clock.counts(max(len(items) / 8, 80)) + 1) / (people + 6),
        shrunk(facts[kernel.SMALLNESS], orders, 3),
    ]
    gaps = shrunk(np.abs(facts[kernel.FIRST] - facts[kernel.LAST]), orders - 1, 3)
    regulars = (np.diff(owners, prepend=-1) > 0) & (facts[kernel.SPAN] > 0)
    paces = facts[kernel.SPAN, regulars] / (facts[kernel.ALL_ORDERS, regulars] - 1).clip(1)
    of_items = np.column_stack([gaps, *np.log(factors)]).astype(np.float32)
    return of_items, float(np.median(paces)) if len(paces) else 1.0


def _learnt(preferences: Preferences) -> Array:
    """From what the last order held, for some people who have three or more."""
    timelines, width = preferences.timelines, len(preferences.items)
    if timelines.steps is None or not len(timelines.items):
        return FIXED
    whole = preferences.histories._replace(timelines=timelines)
    facts, events = _facts(whole), CSR(timelines.starts, timelines.items, timelines.steps)
    people = np.flatnonzero(row_sums(whole.weighted.with_values(facts[:, kernel.ALL_ORDERS] > 2)))
    if len(people) < learning.FEWEST_PEOPLE:
        return FIXED
    # Everything from a judged person's last order on is held out.
    last_orders = np.full(events.height, -1)
    last_orders[people := learning.sample(people, PEOPLE)] = len(timelines.items)
    owners = events.per_entry(np.arange(events.height))
    np.minimum.at(last_orders, owners[timelines.is_had], timelines.steps[timelines.is_had])
    is_held = timelines.steps <= last_orders[owners]
    past = whole.without_events(is_held)
    facts = _facts(past)
    facts[:, kernel.IDLE], of_items = 0, _of_items(past, facts.copy(), width)
    answers = where(events, is_held & timelines.is_had)
    is_hit, sizes = learning.are_in(past.weighted, answers), past.weighted.per_entry(answers.sizes)
    is_judged = (sizes > 0) & (facts[:, kernel.ORDERS] > 0)
    if np.count_nonzero(is_hit & is_judged) < learning.FEWEST_PEOPLE:
        return FIXED
    # Every hit, and a sample of the misses that stands for all of them.
    every = -(-int(np.count_nonzero(is_judged)) // MOST_ROWS)
    kept = is_judged & (is_hit | (np.arange(len(is_hit)) % every == 0))
    features = kernel.pair_features(facts[kept], past.items[kept], *of_items).astype(float)
    shares = np.where(is_hit[kept], 1, every) * 3 / np.minimum(sizes[kept], 10)
    weights = FIXED.copy()
    with one_blas_thread():
        for _ in range(NEWTON_STEPS):
            chances = _chances(features, weights)
            curvature = (features.T * (shares * chances * (1 - chances))) @ features
            slope = features.T @ (shares * (chances - is_hit[kept])) + PRECISIONS * (
                weights - FIXED
            )
            move = np.linalg.solve(curvature + np.diag(PRECISIONS), slope)
            weights -= move / max(1, np.abs(features @ move).max() / 3)
    return weights
