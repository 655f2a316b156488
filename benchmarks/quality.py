"""How good the lists and predictions are on public data, against their targets.

Run as: python -m benchmarks.quality [JOB ...] [--validation] [--set NAME=VALUE ...]

With --validation no test part is scored. That, with --set, is how the defaults are chosen.
"""

import argparse
import functools
import logging
import sys
import time

import numpy as np
import polars as pl
import scipy.sparse
from sklearn.feature_extraction.text import TfidfVectorizer

import alsoliked
from benchmarks import splits
from benchmarks.datasets import CACHE, DATA
from benchmarks.splits import ndcg, ndcg_and_recall
from benchmarks.timing import peak_megabytes

# NDCG@10 of plain EASE, unpruned, with the best of its ridges picked on each test file.
BEST_EASE = dict(zip(splits.SMALL, (0.3367, 0.5049, 0.2374, 0.2860, 0.2716, 0.0767), strict=True))
TAGS = DATA / "citeulike-a/tags.parquet"


class Run:
    def __init__(self, validation, settings):
        self.validation, self.settings, self.missed = validation, settings, 0
        self.fit = functools.partial(alsoliked.fit, **settings)
        self.split = functools.partial(splits.split, validation=validation)

    def check(self, name, value, least=-np.inf, most=np.inf):
        """The targets are for the test parts."""
        met = self.validation or least <= value <= most
        bound = f"at least {least:.4g}" if most == np.inf else f"at most {most:.4g}"
        verdict = "" if self.validation else f" ({bound}: {'met' if met else 'MISSED'})"
        print(f"{name}: {value:.4f}{verdict}", flush=True)
        self.missed += not met


def small(run):
    ratios = []
    for name, best in BEST_EASE.items():
        train, test = run.split(name)
        value = ndcg(run.fit(train), test)
        run.check(f"{name} NDCG@10", value, 0.97 * best)
        ratios.append(value / best)
    run.check("mean ratio to the best EASE on the test files", np.mean(ratios), 1)


def raw(run):
    for name in splits.RAW:
        events, pairs, test = splits.raw_split(name, run.validation)
        ratio = ndcg(run.fit(events), test) / ndcg(run.fit(pairs), test)
        run.check(f"{name}, raw events against plain pairs", ratio, 0.98)


def category(run):
    """Ten categories drawn at random, and ten made of a random item's nearest neighbours."""
    for name in ("ml-1m", "steam", "online-retail"):
        train, test = run.split(name)
        pruned, whole = run.fit(train), run.fit(train, neighbors="all")
        items, random = pruned.items, np.random.default_rng(0)
        size = len(items) // 100
        kinds = {
            "random": [random.choice(items, size, replace=False).tolist() for _ in range(10)],
            "themed": [
                [result.id for result in pruned.similar_items(seed, size, fallback=True)]
                for seed in random.choice(items, 10).tolist()
            ],
        }
        for kind, categories in kinds.items():
            totals = np.zeros(2)
            for members in categories:
                own = test.filter(pl.col("item").is_in(members))
                for user, held in own.group_by("user", maintain_order=True):
                    totals += [one_ndcg(model, *user, members, held) for model in (pruned, whole)]
            run.check(f"{name}, {kind} 1% categories against unpruned", np.divide(*totals), 0.95)


def one_ndcg(recommender, user, members, held):
    gains, liked = 1 / np.log2(np.arange(10) + 2), set(held["item"])
    hits = [result.id in liked for result in recommender.recommend(user, only=members)]
    return gains[: len(hits)] @ hits / gains[: len(liked)].sum()


def gowalla(run):
    """As a process of its own, from the file to everyone's top 20."""
    train, test = run.split("gowalla")
    CACHE.mkdir(exist_ok=True)
    source, output = CACHE / "gowalla.parquet", CACHE / "gowalla-lists.parquet"
    train.write_parquet(source)
    flags = [f"--{name.replace('_', '-')}={value}" for name, value in run.settings.items()]
    command = ["-m", "alsoliked", "recommend", source, "--all", "-n", 20, "-o", output, *flags]
    started = time.perf_counter()
    run.check("Gowalla megabytes", peak_megabytes([sys.executable, *command]), most=2000)
    run.check("Gowalla seconds", time.perf_counter() - started, most=30)
    value, recall = ndcg_and_recall(pl.read_parquet(output), test, 20)
    run.check("Gowalla Recall@20", recall, 0.185)
    run.check("Gowalla NDCG@20", value, 0.153)


def ratings(run):
    for name, target in (("ml-100k", 0.910), ("ml-1m", 0.850)):
        errors = []
        for train, test in splits.rating_folds(name, run.validation):
            predicted = run.fit(train).predict_all(test.drop("rating"))["rating"]
            errors.append(((predicted - test["rating"]) ** 2).mean() ** 0.5)
        run.check(f"{name} RMSE", np.mean(errors), most=target)


def tags(run):
    train, test = run.split("citeulike-a")
    ratio = ndcg(run.fit(train, catalog=TAGS), test) / ndcg(run.fit(train), test)
    run.check("citeulike-a NDCG@10, with tags against without", ratio, 1.05)


def new_items(run):
    """A tenth of the items lose all their events, and are then ranked among themselves."""
    pairs = splits.split("citeulike-a")[0]
    texts = pl.read_parquet(TAGS).sort("item")["tags"]
    # The two tenths share no item.
    draws = np.random.default_rng(1).random(len(texts))
    new = np.flatnonzero(draws < 0.1 if run.validation else draws > 0.9)
    test, train = (
        pairs.filter(pl.col("item").is_in(new.tolist()) == side) for side in (True, False)
    )
    ours = run.fit(train, catalog=TAGS).recommend_all(20, only=new.tolist())

    vectors = TfidfVectorizer(token_pattern=r"[^|]+").fit_transform(texts)
    shape = pairs["user"].max() + 1, len(texts)
    liked = scipy.sparse.csr_array((np.ones(len(train)), train.to_numpy().T), shape)
    best = new[np.argsort(-(liked @ vectors @ vectors[new].T).toarray())[:, :20]]
    users, ranks = np.indices(best.shape)
    theirs = pl.DataFrame({"user": users.ravel(), "item": best.ravel(), "rank": ranks.ravel() + 1})
    for k in (10, 20):
        recall, peer = (ndcg_and_recall(lists, test, k)[1] for lists in (ours, theirs))
        run.check(f"new items' Recall@{k}, beside scikit-learn's {peer:.4f}", recall, peer)


JOBS = {
    job.__name__.replace("_", "-"): job
    for job in (gowalla, small, raw, category, ratings, tags, new_items)
}


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("jobs", nargs="*", help=", ".join(JOBS))
    parser.add_argument("--validation", action="store_true")
    parser.add_argument("--set", nargs="+", default=[], metavar="NAME=VALUE")
    arguments = parser.parse_args()
    logging.getLogger("alsoliked").setLevel(logging.ERROR)
    run = Run(arguments.validation, dict(setting.split("=") for setting in arguments.set))
    for job in arguments.jobs or JOBS:
        JOBS[job](run)
    sys.exit(run.missed > 0)


if __name__ == "__main__":
    main()
