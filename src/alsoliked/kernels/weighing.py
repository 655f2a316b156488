"""Events to preferences: the one kernel that files and stores share."""

import math

import numpy as np

from alsoliked.kernels.arrays import Array
from alsoliked.kernels.jit import lean_kernel

# What a type of event means.
PLAIN, UNTYPED, RATING, DISLIKE = range(4)
# What is known of a pair: seen; never to be shown; disliked or rated low; met again.
SEEN, BLOCKED, AGAINST, REPEATED = 1, 2, 4, 16


@lean_kernel
def weigh(
    starts: Array,
    items: Array,
    types: Array,
    values: Array,
    times: Array,
    roles: Array,
    weights: Array,
    type_flags: Array,
    like_threshold: float,
    newest: float,
    amounts: Array,
    preferences: Array,
    flags: Array,
    ratings: Array,
    ages: Array,
) -> int:
    """Merge each user's events for an item, which lie together in the order they came.

    `starts` and `items` are rewritten to describe the pairs, whose number is returned. An empty
    array stands for a column that is missing or not wanted. `amounts` is zeroed room for each type.
    """
    pairs = event = 0
    # With no column but the item, every event that stands alone weighs the same.
    is_bare, alone = not (len(types) or len(values) or len(times) or len(ratings)), -1
    for user in range(len(starts) - 1):
        end = starts[user + 1]
        while event < end:
            item, first = items[event], event
            is_alone = is_bare and (event + 1 == end or items[event + 1] != item)
            if is_alone and alone >= 0:
                items[pairs], preferences[pairs], flags[pairs] = (
                    item,
                    preferences[alone],
                    flags[alone],
                )
                pairs, event = pairs + 1, event + 1
                continue
            alone = pairs if is_alone else alone
            pair_flags, disliked, in_set, met = 0, False, False, 0
            rating, rated_at, rating_weight, latest = math.nan, -math.inf, 0.0, -math.inf
            while event < end and items[event] == item:
                kind = types[event] if len(types) else 0
                value = np.float64(values[event]) if len(values) else math.nan
                time = times[event] if len(times) and not math.isnan(times[event]) else -math.inf
                event += 1
                pair_flags |= type_flags[kind]
                met += weights[kind] > 0
                latest = time if time > latest else latest
                disliked |= roles[kind] == DISLIKE
                if roles[kind] == RATING:
                    if time >= rated_at and not math.isnan(value):
                        rating, rated_at, rating_weight = value, time, weights[kind]
                elif not math.isnan(value):
                    amounts[kind] += value
                elif roles[kind] == UNTYPED and time == -math.inf:
                    amounts[kind] += not in_set
                    in_set = True
                else:
                    amounts[kind] += 1
            # Without branches, since likes and low ratings come in no order.
            against = disliked | (rating < like_threshold)
            preference = rating_weight * (not against)
            for again in range(first, event):
                kind = types[again] if len(types) else 0
                amount, amounts[kind] = amounts[kind], 0
                if amount > 0 and (roles[kind] == DISLIKE or not against):
                    preference += weights[kind] * (1 if amount == 1 else math.log2(1 + amount))
            items[pairs], preferences[pairs] = item, preference
            flags[pairs] = pair_flags | (AGAINST | BLOCKED) * against | REPEATED * (met > 1)
            if len(ratings):
                ratings[pairs] = rating
            if len(ages):
                ages[pairs] = (newest - latest) / 86400 if latest > -math.inf else math.nan
            pairs += 1
        starts[user + 1] = pairs
    return pairs
