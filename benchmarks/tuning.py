"""`tune` against its targets: python -m benchmarks.tuning [SPLIT ...] [--budget SECONDS].

Tuning sees only the training file. The test file is read once the settings are chosen.
"""

import argparse
import statistics
import time

import alsoliked
from alsoliked.evaluation.inputs import non_defaults
from benchmarks.datasets import DATA

# NDCG@10 of plain EASE with its best ridge picked on the test set.
BEST_EASE = {
    "ml-1m": 0.3367,
    "steam": 0.5049,
    "lastfm": 0.2374,
    "online-retail": 0.2860,
    "citeulike-a": 0.2716,
    "amazon-beauty": 0.0767,
}
MEAN_RATIO = 1.03
GOWALLA_RECALL, GOWALLA_NDCG, GOWALLA_FIT_SECONDS = 0.1941, 0.1617, 120


def tuned(name, budget, n, split=None):
    """The test figures of the tuned settings, and the seconds that a fit with them takes."""
    train, test = (DATA / "splits" / f"{name}.{part}.parquet" for part in ("train", "test"))
    tuning = alsoliked.tune(train, budget=budget, n=n, split=split, reserve=False)
    started = time.perf_counter()
    fitted = alsoliked.fit(train, config=tuning.config)
    seconds = time.perf_counter() - started
    print(
        f"{name}: {len(tuning.trials)} trials in {tuning.seconds:.0f} s, validation "
        f"{tuning.before:.4f} to {tuning.after:.4f}; "
        f"{tuning.model.name} {non_defaults(tuning.model)}"
    )
    return alsoliked.evaluate(fitted, test=test, n=n), seconds


def told(text, met):
    print(f"{text}: {'met' if met else 'MISSED'}", flush=True)
    return met


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("splits", nargs="*", default=[*BEST_EASE, "gowalla"])
    parser.add_argument("--budget", type=float, help="by default 45, and 170 for Gowalla")
    arguments, ratios, met = parser.parse_args(), [], []
    for name in arguments.splits:
        if name == "gowalla":
            # Settings chosen on a random part carry over less well to this set's test file.
            found, seconds = tuned(name, arguments.budget or 170, 20, "latest")
            recall, ndcg = found["recall"].value, found["ndcg"].value
            met += [
                told(
                    f"  Recall@20 {recall:.4f}, target {GOWALLA_RECALL}", recall >= GOWALLA_RECALL
                ),
                told(f"  NDCG@20 {ndcg:.4f}, target {GOWALLA_NDCG}", ndcg >= GOWALLA_NDCG),
                told(f"  fit {seconds:.0f} s", seconds < GOWALLA_FIT_SECONDS),
            ]
        else:
            ndcg = tuned(name, arguments.budget or 45, 10)[0]["ndcg"].value
            ratios.append(ndcg / BEST_EASE[name])
            print(f"  NDCG@10 {ndcg:.4f}, {ratios[-1]:.3f}x the best EASE", flush=True)
    if len(ratios) == len(BEST_EASE):
        mean = statistics.mean(ratios)
        met.append(told(f"Mean {mean:.3f}x, target {MEAN_RATIO}x", mean >= MEAN_RATIO))
    raise SystemExit(not all(met))


if __name__ == "__main__":
    main()
