"""What time and order cost: the fit beside plain EASE's, and each question beside `recommend`.

python -m benchmarks.time_speed [fit] [memory] [calls] [--sets NAME ...]
"""

import argparse
import logging
import sys
import warnings

import numpy as np
import polars as pl
import scipy.sparse
from implicit.nearest_neighbours import CosineRecommender

import alsoliked
from benchmarks import datasets, tasks
from benchmarks.timing import median_call, peak_megabytes, race

LONG_HISTORY = 5000


def events_of(name):
    """A Parquet file of `user, item, time`. The generated set's times are drawn at random."""

    def write(path):
        if name != "10m":
            return tasks.likes(name).write_parquet(path)
        pairs = datasets.matrix(name).tocoo()
        seconds = np.random.default_rng(0).integers(1_600_000_000, 1_700_000_000, pairs.nnz)
        frame = pl.DataFrame({"user": pairs.row, "item": pairs.col, "time": seconds})
        return frame.write_parquet(path)

    return datasets.cached(f"timed-{name}.parquet", write)


def say(job, ratio, limit):
    print(
        f"{job}: {ratio:.2f} times (at most {limit:.2f}, {'met' if ratio <= limit else 'MISSED'})"
    )


def fit(name):
    path, models = events_of(name), {"default": None, "ease": "ease"}
    contenders = {
        key: lambda model=model: alsoliked.fit(path, model) for key, model in models.items()
    }
    seconds, _ = race(contenders, 1 if name == "10m" else 3)
    say(f"{name} fit, {seconds['default']:.2f} s", seconds["default"] / seconds["ease"], 2)


def memory(name):
    program = "import alsoliked, sys; alsoliked.fit(*sys.argv[1:])"
    command = [sys.executable, "-c", program, events_of(name)]
    ours, plain = peak_megabytes(command), peak_megabytes([*command, "ease"])
    say(f"{name} memory, {ours:.0f} MB", ours / plain, 1.3)


def calls(name):
    """With one more person, who has a long history."""
    events = pl.read_parquet(events_of(name)).cast({"user": pl.String})
    long = events.unique("item", maintain_order=True).head(LONG_HISTORY)
    shop = alsoliked.fit(pl.concat([events, long.with_columns(user=pl.lit("long"))]))
    data, table = shop.snapshot().data, shop.snapshot().engine.scorer.taste()
    people = np.random.default_rng(0).choice(shop.users, 1000).tolist()
    for label, users in (("", people), (f", {len(long):,} items", ["long"] * 50)):
        questions = {ask: getattr(shop, ask) for ask in ("recommend", "up_next", "buy_again")}
        for question in questions.values():
            question("long")
        seconds = {ask: median_call(question, users) for ask, question in questions.items()}
        for ask in ("up_next", "buy_again"):
            say(
                f"{name} {ask}{label}, {seconds[ask] * 1e6:.0f} µs",
                seconds[ask] / seconds["recommend"],
                2,
            )
    width, liked = len(data.items), data.preferences.histories.liked
    matrix = scipy.sparse.csr_matrix(liked[::-1], (liked.height, width), dtype=float)
    peer = CosineRecommender()
    peer.fit(matrix[:10], show_progress=False)
    peer.similarity = scipy.sparse.csr_matrix(table[::-1], (width, width), dtype=float)
    peer.scorer = type(peer.scorer)(peer.similarity)
    theirs = median_call(
        lambda n: peer.recommend(n, matrix[n]), data.users.find_all(people).tolist()
    )
    ours = median_call(shop.recommend, people)
    verdict = "met" if theirs >= 3 * ours else "MISSED"
    print(f"{name} recommend, {ours * 1e6:.0f} µs: {theirs / ours:.1f}x implicit (3x, {verdict})")


JOBS = {"memory": memory, "fit": fit, "calls": calls}

if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("jobs", nargs="*", default=JOBS, help=", ".join(JOBS))
    parser.add_argument("--sets", nargs="+", default=[*tasks.FUTURE, "10m"])
    given = parser.parse_args()
    logging.disable(logging.WARNING)
    warnings.simplefilter("ignore")
    for job in given.jobs:
        for name in given.sets:
            JOBS[job](name)
