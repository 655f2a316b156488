"""Every question, under every model, on shapes that nothing was tuned on. It looks for cliffs.

Run as: python -m benchmarks.width [SHAPE ...] [--models ease item-knn ...]
"""

import argparse
import logging
import statistics
import time

import numpy as np
import polars as pl

import alsoliked

# Users, items, events, and how steeply popularity falls.
SHAPES = {
    "small": (2_000, 3_000, 60_000, 0.8),
    "medium": (20_000, 8_000, 600_000, 0.8),
    "dense": (30_000, 100, 1_000_000, 0.3),
    "sparse": (300_000, 500_000, 2_000_000, 0.6),
    "crowd": (2_000_000, 20_000, 6_000_000, 1.1),
}


def shop(users, items, events, slope):
    """Ratings under long text ids, and a catalogue of a hundred categories."""
    random = np.random.default_rng(7)
    appeal = np.arange(1, items + 1) ** -slope
    frame = pl.DataFrame(
        {
            "user": random.integers(users, size=events),
            "item": random.choice(items, events, p=appeal / appeal.sum()),
            "rating": random.choice([2, 4, 5], events),
        }
    )
    catalog = frame.select(pl.col("item").unique()).with_columns(
        category=pl.format("c{}", pl.col("item") % 100), group=pl.col("item") // 3
    )
    named = {name: pl.format(f"urn:example:shop:{name}:{{}}", name) for name in ("user", "item")}
    return frame.with_columns(**named), catalog.with_columns(item=named["item"])


def questions(fitted):
    return {
        "recommend": lambda user, item: fitted.recommend(user),
        "explain": lambda user, item: fitted.recommend(user, explain=True),
        "exclude": lambda user, item: fitted.recommend(user, exclude=[item]),
        "1% category": lambda user, item: fitted.recommend(user, category="c7"),
        "per group": lambda user, item: fitted.recommend(user, max_per_group=1),
        "page 50": lambda user, item: fitted.recommend(user, offset=500),
        "cart": lambda user, item: fitted.recommend(items=[item]),
        "stranger": lambda user, item: fitted.recommend("stranger"),
        "similar items": lambda user, item: fitted.similar_items(item),
        "similar users": lambda user, item: fitted.similar_users(user),
        "predict": fitted.predict,
    }


def timed(work, *arguments):
    started = time.perf_counter()
    result = work(*arguments)
    return time.perf_counter() - started, result


def survey(frame, catalog, model):
    pairs = frame.sample(41, seed=0).select("user", "item").rows()
    seconds, fitted = timed(lambda: alsoliked.fit(frame, model, catalog=catalog))
    print(f"  {model}: fit {seconds:.2f} s")
    for name, ask in questions(fitted).items():
        first, *rest = (timed(ask, *pair)[0] for pair in pairs)
        print(f"    {name}: {statistics.median(rest) * 1e6:,.0f} us (first {first:.2f} s)")
    for name, work in {
        "recommend_all": fitted.recommend_all,
        "recommend_all, 1% category": lambda: fitted.recommend_all(category="c7"),
        "similar_items_all": fitted.similar_items_all,
    }.items():
        print(f"    {name}: {timed(work)[0]:.2f} s", flush=True)


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("shapes", nargs="*", help=", ".join(SHAPES))
    parser.add_argument("--models", nargs="+", default=["ease", "item-knn", "user-knn", "als"])
    arguments = parser.parse_args()
    logging.disable()
    for name in arguments.shapes or SHAPES:
        print(name)
        frame, catalog = shop(*SHAPES[name])
        for model in arguments.models:
            survey(frame, catalog, model)


if __name__ == "__main__":
    main()
