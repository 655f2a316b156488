"""The speed of EASE and ALS beside their peers, through the public API, on two threads.

Run as: python -m benchmarks.models [JOB ...] [--sets ml-1m gowalla 10m] [--rounds 3]
"""

import argparse
import contextlib
import io
import logging
import sys
import warnings

import numpy as np
import polars as pl
import scipy.sparse
from implicit.cpu.als import AlternatingLeastSquares
from implicit.nearest_neighbours import CosineRecommender
from irspack import DenseSLIMRecommender, IALSRecommender
from threadpoolctl import threadpool_limits

import alsoliked
from benchmarks import datasets, peer_script, splits
from benchmarks.timing import median_call, peak_megabytes, race, report

FACTORS, ITERATIONS = 64, 15


def ones(name):
    return datasets.matrix(name).sign()


def scorer_of(recommender):
    return recommender._snapshot.engine.scorer


def als(name, rounds):
    """All three minimise the same loss. The 10M set has no tastes to find, so it is only timed."""
    if name == "10m":
        matrix, test = ones(name), None
    else:
        train, test = splits.split(name)
        matrix = scipy.sparse.csr_matrix((np.ones(len(train), "f4"), train.to_numpy().T))

    def ours():
        return alsoliked.fit(
            matrix, alsoliked.ALS(factors=FACTORS, iterations=ITERATIONS), threads=2
        )

    confidence, ridge = scorer_of(ours()).loss

    def with_implicit():
        with threadpool_limits(1, "blas"):
            model = AlternatingLeastSquares(
                FACTORS, ridge, 1 + confidence, iterations=ITERATIONS, num_threads=2, random_state=0
            )
            model.fit(matrix, show_progress=False)
        return model.user_factors, model.item_factors

    def with_irspack():
        loss = {
            "alpha0": 1 / confidence,
            "reg": ridge / confidence,
            "nu": 0,
            "loss_type": "ORIGINAL",
        }
        model = IALSRecommender(matrix, FACTORS, **loss, train_epochs=ITERATIONS, n_threads=2)
        with contextlib.redirect_stdout(io.StringIO()):
            model.learn()
        return model.get_user_embedding(), model.get_item_embedding()

    seconds, fitted = race(
        {"ours": ours, "implicit": with_implicit, "irspack": with_irspack}, rounds
    )
    met = report(f"{name} ALS", seconds, 2)
    if test is None:
        return met
    mine = splits.ndcg(fitted.pop("ours"), test)
    theirs = {
        peer: splits.ndcg_and_recall(best_by_factors(matrix, *factors), test)[0]
        for peer, factors in fitted.items()
    }
    print(f"  NDCG@10: ours {mine:.4f}", *(f"{who} {value:.4f}" for who, value in theirs.items()))
    return met and mine >= max(theirs.values())


def best_by_factors(matrix, users, items):
    model = AlternatingLeastSquares(FACTORS)
    model.user_factors, model.item_factors = users.copy(), items.copy()
    best, _ = model.recommend(np.arange(len(users)), matrix)
    owners, places = np.indices(best.shape).reshape(2, -1)
    return pl.DataFrame({"user": owners, "item": best.ravel(), "rank": places + 1})


def ease(name, rounds):
    if name == "gowalla":
        return True
    matrix = ones(name)
    contenders = {
        "ours": lambda: alsoliked.fit(matrix, threads=2),
        "irspack": lambda: DenseSLIMRecommender(matrix, 300).learn(),
    }
    alsoliked.fit(matrix[:4000, :2500])
    return report(f"{name} EASE", race(contenders, rounds)[0], 2)


def serving(name, rounds):
    """The peers are given the default model's own table."""
    matrix = ones(name)
    recommender = alsoliked.fit(matrix, threads=2)
    rows, labels = scorer_of(recommender).table, np.array(recommender.items)
    table = scipy.sparse.csr_matrix((rows.values, (rows.per_entry(labels), labels[rows.columns])))
    penalised = peer_script.with_seen_pushed_down(table)
    contenders = {
        "ours": lambda: recommender.recommend_all(10),
        "sparse_dot_topn": lambda: peer_script.top_ten(matrix, penalised),
    }
    seconds, lists = race(contenders, 2 * rounds + 1)
    shared = lists["sparse_dot_topn"][lists["ours"]["user"], lists["ours"]["item"]]
    assert (shared > 0).mean() > 0.99
    met = report(f"{name} recommend_all", seconds, 4)

    peer, histories = CosineRecommender(), matrix.astype(float)
    peer.fit(histories[:10], show_progress=False)
    peer.similarity = table.astype(float)
    peer.scorer = type(peer.scorer)(peer.similarity)
    users = np.random.default_rng(0).integers(matrix.shape[0], size=3000).tolist()
    assert recommender.recommend(users[0])[0].id == peer.recommend(0, histories[users[0]])[0][0]
    seconds = {
        "ours": median_call(recommender.recommend, users),
        "implicit": median_call(lambda user: peer.recommend(user, histories[user]), users),
    }
    return report(f"{name} one recommend call", seconds, 4) and met


def whole_process(name, rounds):
    if name != "10m":
        return True
    source, output = datasets.events_csv(), datasets.CACHE / "lists.csv"
    ours = [sys.executable, "-m", "alsoliked", "recommend", source, "--all", "--output", output]
    theirs = [sys.executable, "-m", "benchmarks.weak_peer_script", source, output]
    contenders = {"ours": lambda: peak_megabytes(ours), "implicit": lambda: peak_megabytes(theirs)}
    seconds, memory = race(contenders, rounds)
    print(
        f"  peak memory: ours {memory['ours']:.0f} MB (at most 1,500), {memory['implicit']:.0f} MB"
    )
    return report(f"{name} CSV to CSV, no options", seconds, 2.5) and memory["ours"] <= 1500


# A child's peak memory starts from its parent's, so the process is measured first.
JOBS = {"process": whole_process, "als": als, "ease": ease, "serving": serving}

if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("jobs", nargs="*", default=JOBS, help=", ".join(JOBS))
    parser.add_argument("--sets", nargs="+", default=["ml-1m", "gowalla", "10m"])
    parser.add_argument("--rounds", type=int, default=3)
    given = parser.parse_args()
    logging.disable(logging.WARNING)
    warnings.simplefilter("ignore")
    missed = [not JOBS[job](name, given.rounds) for job in given.jobs for name in given.sets]
    sys.exit(any(missed))
