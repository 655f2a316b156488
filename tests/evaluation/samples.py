"""Data whose right verdict is known."""

import numpy as np

import alsoliked

JACCARD = alsoliked.ItemKNN(measure="jaccard", shrink=0, neighbors="all")
DAY = 86400
START = 1_700_000_000


def tastes(seed=0, users=120, groups=4, each=8, timed=False):
    """Each person takes some of their own group's 15 items, which popularity cannot know."""
    random = np.random.default_rng(seed)
    return [
        {"user": f"u{user}", "item": f"i{user % groups * 15 + item}"}
        | ({"time": START + int(random.integers(100 * DAY))} if timed else {})
        for user in range(users)
        for item in random.choice(15, each, replace=False)
    ]


def noise(seed, users=150, items=60, each=8):
    """Everyone draws from the same items, so a history says nothing."""
    random = np.random.default_rng(seed)
    return [
        (f"u{user}", f"i{item}")
        for user in range(users)
        for item in random.choice(items, each, replace=False)
    ]


def fashions(seed=0, users=300, each=10):
    """Every 30 days ten other items are in fashion, and everyone takes only those."""
    random = np.random.default_rng(seed)
    return [
        {"user": f"u{user}", "item": f"i{int(day / 30) * 10 + random.integers(10)}", "time": time}
        for user in range(users)
        for day in random.uniform(0, 120, each)
        for time in [START + int(day * DAY)]
    ]


def walks(seed=0, users=150, items=40, each=6):
    """Everyone walks round one ring of items, mostly one place at a time."""
    random = np.random.default_rng(seed)
    return [
        {"user": f"u{user}", "item": f"i{place % items}", "position": step}
        for user in range(users)
        for step, place in enumerate(user + random.choice([1, 1, 1, 2], each).cumsum())
    ]


def orders(seed=0, users=80, each=5):
    """Weekly orders of three items, from the six that a person's group of four buys."""
    random = np.random.default_rng(seed)
    return [
        {"user": f"u{user}", "item": f"i{user % 4 * 6 + item}", "order": f"o{user}-{week}"}
        | {"time": START + week * 7 * DAY + user * 60}
        for user in range(users)
        for week in range(each)
        for item in random.choice(6, 3, replace=False, p=np.arange(1, 7) / 21)
    ]


def write_csv(path, rows):
    lines = [",".join(rows[0]), *(",".join(map(str, row.values())) for row in rows)]
    path.write_text("\n".join(lines) + "\n")
    return path
