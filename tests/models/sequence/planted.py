"""Generated events whose structure in time is known."""

from datetime import UTC, datetime

import numpy as np

DAY = 86_400
START = datetime(2025, 1, 1, tzinfo=UTC).timestamp()


def event(user, item, day, type="purchase"):
    return {"user": f"u{user}", "item": f"i{item}", "type": type, "time": START + day * DAY}


def chains(people=400, items=60, steps=8):
    """After item k comes k + 1, four times in five."""
    random, rows = np.random.default_rng(0), []
    for user in range(people):
        item = random.integers(items)
        for step in range(steps):
            rows.append({"user": f"u{user}", "item": f"i{item}", "position": step})
            item = (item + 1) % items if random.random() < 0.8 else random.integers(items)
    return rows


def fashions(people=600, items=300, likes=20, spread=12):
    """Item k is in fashion round day k. People keep to the items of their own third."""
    random, rows = np.random.default_rng(1), []
    for user in range(people):
        for day in random.uniform(0, items, likes):
            item = int(np.clip(random.normal(day, spread), 0, items - 1)) // 3 * 3 + user % 3
            rows.append(event(user, item, day))
    return rows


def drifting(people=600, genres=15, likes=24):
    """Everyone moves to another genre twice, at times of their own. No item is ever in fashion."""
    random, rows = np.random.default_rng(2), []
    for user in range(people):
        tastes, turns = random.integers(genres, size=3), np.sort(random.uniform(0, 100, 2))
        for day in random.uniform(0, 100, likes):
            rows.append(
                event(user, tastes[turns.searchsorted(day)] * 30 + random.integers(30), day)
            )
    return rows


def groceries(people=200, weeks=30):
    """A weekly order: always i0, i1 every fourth week, i2 every sixth, and two things at random."""
    random, rows = np.random.default_rng(3), []
    for user in range(people):
        for week in range(weeks):
            due = [item for item, gap in enumerate((1, 4, 6)) if (week + user) % gap == 0]
            rows += [event(user, item, 7 * week) for item in (*due, *random.integers(3, 400, 2))]
    return rows
