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


def write_csv(path, rows):
    lines = [",".join(rows[0]), *(",".join(map(str, row.values())) for row in rows)]
    path.write_text("\n".join(lines) + "\n")
    return path
