"""Small things that many tests need."""

import os
import subprocess
import sys

import numpy as np
import pytest


def ids(results):
    return [result.id for result in results]


def assert_list(results, expected, tolerance=1e-4):
    """These ids, in this order, with these scores."""
    assert ids(results) == list(expected)
    assert [r.score for r in results] == pytest.approx(list(expected.values()), abs=tolerance)


def command(*arguments, **options):
    """Run the command line as a user would."""
    environment = {**os.environ, **options.pop("env", {})}
    line = [sys.executable, "-m", "alsoliked", *map(str, arguments)]
    return subprocess.run(line, capture_output=True, text=True, env=environment, **options)


def random_ratings(seed, users=60, items=45, density=0.2):
    """Rows of user, item and half-star rating, some items far more popular than others."""
    random = np.random.default_rng(seed)
    chance = density * 2 * random.random(items) ** 1.5 + 0.02
    pairs = np.argwhere(random.random((users, items)) < chance)
    return [
        {"user": f"u{user}", "item": f"i{item}", "rating": int(random.integers(1, 11)) / 2}
        for user, item in pairs
    ]
