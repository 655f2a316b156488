"""What a person's orders say of each item in them, and the chance that the next holds it."""

import numpy as np

from alsoliked.kernels.arrays import Array
from alsoliked.kernels.jit import kernel, step

# The facts of a pair. Times count back from the person's latest order, as do their orders.
ORDERS, FIRST, LAST, ORDERS_SINCE_FIRST, ORDERS_SINCE_LAST, SMALLNESS = range(6)
# And of its person: all their orders, their lines, the time they span, and the time since.
ALL_ORDERS, LINES, SPAN, IDLE, FACTS = range(6, 11)
# What is known of an item: its usual gap, and the logarithms of four factors.
USUAL_GAP, ITEM_FEATURES = 0, 4
OWN_FEATURES = 7


@kernel
def pair_facts(starts: Array, items: Array, is_had: Array, steps: Array, ages: Array) -> Array:
    """A row for each pair of some timelines. An order is a step at which something was had."""
    facts, pair = np.zeros((len(items), FACTS), np.float32), -1
    for person in range(len(starts) - 1):
        first, last, first_pair = starts[person], starts[person + 1], pair + 1
        sizes = np.zeros(last - first, np.int32)
        holders, places = np.full(last - first, -1, np.int32), np.zeros(last - first, np.int32)
        newest, oldest = np.inf, -np.inf
        for event in range(first, last):
            if is_had[event]:
                sizes[steps[event]] += holders[steps[event]] != items[event]
                holders[steps[event]] = items[event]
                if not np.isnan(ages[event]):
                    newest, oldest = min(newest, ages[event]), max(oldest, ages[event])
        if newest > oldest:
            newest = oldest = 0
        orders = lines = 0
        for taken in range(len(sizes)):
            places[taken], holders[taken] = orders, -1
            orders, lines = orders + (sizes[taken] > 0), lines + sizes[taken]
        for event in range(first, last):
            pair += event == first or items[event] != items[event - 1]
            if is_had[event] and holders[steps[event]] != items[event]:
                holders[steps[event]], own = items[event], facts[pair]
                # An order with no time is taken for the oldest.
                age = (oldest if np.isnan(ages[event]) else ages[event]) - newest
                _add_order(own, age, places[steps[event]], sizes[steps[event]])
        for own in facts[first_pair : pair + 1]:
            own[ALL_ORDERS], own[LINES], own[SPAN], own[IDLE] = (
                orders,
                lines,
                oldest - newest,
                newest,
            )
    return facts[: pair + 1]


@step
def _add_order(facts: Array, age: float, since: int, size: int) -> None:
    if not facts[ORDERS] or since < facts[ORDERS_SINCE_LAST]:
        facts[LAST], facts[ORDERS_SINCE_LAST] = age, since
    if not facts[ORDERS] or since > facts[ORDERS_SINCE_FIRST]:
        facts[FIRST], facts[ORDERS_SINCE_FIRST] = age, since
    facts[ORDERS] += 1
    # Rounded, so that the sum is exact in any order.
    facts[SMALLNESS] += np.ceil(4096 / np.sqrt(size)) / 4096


@kernel
def pair_features(facts: Array, items: Array, of_items: Array, usual_pace: float) -> Array:
    """Logarithms: of the item's factors and the person's, then how often, then how due."""
    features = np.zeros((len(facts), ITEM_FEATURES + OWN_FEATURES), np.float32)
    for pair, own in enumerate(facts):
        if own[ORDERS]:
            item, row = of_items[items[pair]], features[pair]
            pace = (own[SPAN] + np.float32(usual_pace)) / own[ALL_ORDERS]
            gap = (abs(own[FIRST] - own[LAST]) + item[USUAL_GAP]) / own[ORDERS]
            for feature in range(ITEM_FEATURES):
                row[feature] = item[1 + feature]
            row[4], row[5], row[6] = (
                np.log(own[ALL_ORDERS]),
                np.log(own[LINES] / own[ALL_ORDERS]),
                1,
            )
            row[7] = np.log(own[ORDERS])
            row[8] = np.log(own[ORDERS_SINCE_LAST] + np.float32(1))
            row[9] = np.log(own[LAST] / pace + np.float32(1))
            row[10] = np.log(min((own[LAST] + max(pace, own[IDLE])) / gap, np.float32(1)))
    return features


@kernel
def chances(
    facts: Array,
    items: Array,
    preferences: Array,
    of_items: Array,
    usual_pace: float,
    weights: Array,
) -> Array:
    """For each pair, by a logistic regression on its features. 0 unless it was had and liked."""
    features = pair_features(facts, items, of_items, usual_pace)
    found = np.zeros(len(facts), np.float32)
    for pair in range(len(facts)):
        odds = np.float32(0)
        for feature in range(len(weights)):
            odds += features[pair, feature] * weights[feature]
        found[pair] = (facts[pair, ORDERS] > 0 and preferences[pair] > 0) / (1 + np.exp(-odds))
    return found
