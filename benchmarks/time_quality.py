"""Quality on the tasks in time and order, with no options, through the public interface.

python -m benchmarks.time_quality [future] [next-item] [visit] [next-order] [--validation]
"""

import sys
from statistics import mean

import polars as pl

import alsoliked
from benchmarks import tasks

# For the next item HR and NDCG at 10, and for a visit HR and MRR at 20.
TARGETS = {"beauty": (0.105, 0.066), "ml-1m": (0.3, 0.175), "lastfm": (0, 0.058)}
VISIT_TARGET = 0.545, 0.195


def ndcg(lists, task):
    return tasks.scores(lists, task.answers)["ndcg"]


def verdict(*met):
    return "met" if all(met) else "MISSED"


def future(validation):
    ratios = []
    for name in tasks.FUTURE:
        task = tasks.future(name, validation)
        ours, taste = (
            ndcg(alsoliked.fit(task.train, m).recommend_all(), task) for m in (None, "ease")
        )
        trending = tasks.best_trending(task)[0]
        ratios.append(ours / max(taste, trending))
        print(f"{name}: {ours:.4f}, EASE {taste:.4f}, trending {trending:.4f}: {ratios[-1]:.2f}x")
    print(f"The future: mean {mean(ratios):.2f}x, {verdict(mean(ratios) >= 1.3, min(ratios) >= 1)}")


def next_item(validation):
    for name, (hr, gain) in TARGETS.items():
        task = tasks.next_item(name, validation)
        found = tasks.scores(alsoliked.fit(task.train).up_next_all(), task.answers)
        met = verdict(found["hr"] >= hr, found["ndcg"] >= gain)
        print(f"The next item, {name}: HR {found['hr']:.4f}, NDCG {found['ndcg']:.4f}, {met}")


def visit(validation):
    task = tasks.visits(validation)
    shop = alsoliked.fit(task.train)
    rows = [
        (user, result.id, rank)
        for user, items in task.answers.select("user", "items").iter_rows()
        for rank, result in enumerate(shop.up_next(items=items, n=20, include_seen=True), 1)
    ]
    found = tasks.scores(
        pl.DataFrame(rows, ["user", "item", "rank"], orient="row"), task.answers, 20
    )
    met = verdict(found["hr"] >= VISIT_TARGET[0], found["mrr"] >= VISIT_TARGET[1])
    print(f"A visit: HR {found['hr']:.4f}, MRR {found['mrr']:.4f}, {met}")


def next_order(validation):
    ratios = []
    for name in tasks.NEXT_ORDER:
        task = tasks.next_order(name, validation)
        ours = ndcg(alsoliked.fit(task.train, "popular").buy_again_all(), task)
        ratios.append(ours / (usual := ndcg(tasks.most_bought(task), task)))
        print(f"{name}: {ours:.4f}, most bought {usual:.4f}: {ratios[-1]:.3f}x")
    met = verdict(mean(ratios) >= 1.1, min(ratios) >= 1.05)
    print(f"The next order: mean {mean(ratios):.3f}x, {met}")


JOBS = {"future": future, "next-item": next_item, "visit": visit, "next-order": next_order}

if __name__ == "__main__":
    for job in [name for name in sys.argv[1:] if name in JOBS] or JOBS:
        JOBS[job]("--validation" in sys.argv)
