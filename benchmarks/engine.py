"""The engine beside its peers, through the public API, on two threads.

Run as: python -m benchmarks.engine [JOB ...] [--sets ml-1m gowalla 10m] [--rounds 3]
"""

import argparse
import logging
import os
import sys
import warnings

import numba
import numpy as np
import polars as pl
import scipy.sparse
import similaripy
import surprise
from implicit.nearest_neighbours import CosineRecommender
from sparse_dot_topn import sp_matmul_topn

import alsoliked
from benchmarks import datasets, peer_script
from benchmarks.timing import median_call, peak_megabytes, race, report

K = 100
PLAIN_COSINE = {"measure": "cosine", "shrink": 0, "neighbors": K}


def binary(name):
    return datasets.matrix(name).astype(bool).astype(np.float32)


def as_matrix(frame, shape):
    return scipy.sparse.csr_matrix((frame["score"], (frame[:, 0], frame[:, 1])), shape=shape)


def check_same_scores(ours, theirs, sample=400):
    """Tied neighbours may differ, so each sampled row's sorted scores are compared."""
    for row in np.random.default_rng(0).choice(ours.shape[0], sample):
        mine, peers = (np.sort(side[[row]].data)[::-1] for side in (ours, theirs))
        np.testing.assert_allclose(mine, peers[peers > 0][:K], rtol=2e-4, err_msg=f"row {row}")


def table(matrix, axis, label, target, rounds):
    vectors = matrix.T.tocsr() if axis == "items" else matrix
    columns = vectors.T.tocsr()

    def ours():
        if axis == "items":
            return alsoliked.fit(matrix, **PLAIN_COSINE, threads=2).similar_items_all(K)
        return alsoliked.fit(matrix, "user-knn", **PLAIN_COSINE, threads=2).similar_users_all(K)

    # The peers count a vector as its own neighbour, so they are asked for one more.
    def with_sparse_dot_topn():
        unit = similaripy.normalization.normalize(vectors, "l2")
        return sp_matmul_topn(unit, unit.T.tocsr(), top_n=K + 1, sort=True, n_threads=2)

    def with_implicit():
        model = CosineRecommender(K=K + 1, num_threads=2)
        model.fit(columns, show_progress=False)
        return model.similarity

    contenders = {
        "ours": ours,
        "similaripy": lambda: similaripy.cosine(
            vectors, columns, k=K + 1, verbose=False, num_threads=2
        ),
        "sparse_dot_topn": with_sparse_dot_topn,
        "implicit": with_implicit,
    }
    seconds, results = race(chosen(contenders), rounds)
    peer = min(results.keys() - {"ours"}, key=seconds.get)
    theirs = results[peer].tocsr()
    theirs.setdiag(0)
    check_same_scores(as_matrix(results["ours"], theirs.shape), theirs)
    return report(f"{label} cosine table, {axis}", seconds, target)


def chosen(contenders):
    """BENCHMARK_PEERS=similaripy leaves out the slower peers, for a quick look."""
    names = os.environ.get("BENCHMARK_PEERS", ",".join(contenders)).split(",")
    return {name: run for name, run in contenders.items() if name in ("ours", *names)}


def binary_table(axis):
    return lambda name, rounds: table(
        binary(name), axis, f"{name} binary", 3 if name == "gowalla" else 6, rounds
    )


def ratings_table(axis):
    return lambda name, rounds: (
        name == "gowalla" or table(datasets.matrix(name), axis, f"{name} ratings", 2, rounds)
    )


@numba.njit
def count_pairs(starts, people, their_starts, items, counts):
    for item in range(len(starts) - 1):
        for person in people[starts[item] : starts[item + 1]]:
            for place in range(their_starts[person], their_starts[person + np.uint32(1)]):
                counts[items[place]] += 1


def limit(name, rounds):
    """The table on one thread, beside a bare counter update for each pair that shares a user."""
    by_user = binary(name)
    by_item, counts = by_user.T.tocsr(), np.zeros(by_user.shape[1], np.int32)
    arrays = [a.astype(np.uint32) for m in (by_item, by_user) for a in (m.indptr, m.indices)]
    data = alsoliked.fit(by_user, "popular", threads=1).snapshot().data
    similarity = data.given.between_items(alsoliked.ItemKNN().resolved_measure(), 0)
    contenders = {"ours": lambda: similarity.table(K), "bare": lambda: count_pairs(*arrays, counts)}
    seconds, pairs = (
        race(contenders, rounds)[0],
        np.square(by_user.getnnz(axis=1), dtype=float).sum(),
    )
    each = ", ".join(f"{who} {value / pairs * 1e9:.2f} ns" for who, value in seconds.items())
    print(f"{name}, for each of {pairs:,.0f} pairs: {each}", flush=True)
    return True


def fitted_with_table(matrix):
    recommender = alsoliked.fit(matrix, **PLAIN_COSINE, threads=2)
    return recommender, as_matrix(recommender.similar_items_all(K), (matrix.shape[1],) * 2)


def everyone(name, rounds):
    matrix = binary(name)
    recommender, neighbours = fitted_with_table(matrix)
    penalised = peer_script.with_seen_pushed_down(neighbours)
    contenders = {
        "ours": lambda: recommender.recommend_all(10),
        "sparse_dot_topn": lambda: peer_script.top_ten(matrix, penalised),
    }
    seconds, results = race(contenders, 2 * rounds + 1)
    check_same_scores(as_matrix(results["ours"], matrix.shape), results["sparse_dot_topn"])
    return report(f"{name} recommend_all", seconds, 4)


def one_user(name, rounds):
    matrix = binary(name)
    recommender, neighbours = fitted_with_table(matrix)
    peer = CosineRecommender(K=K)
    peer.fit(matrix[:10], show_progress=False)
    peer.similarity = neighbours.astype(np.float64)
    peer.scorer = type(peer.scorer)(peer.similarity)
    rows = matrix.astype(np.float64)
    users = np.random.default_rng(0).integers(matrix.shape[0], size=3000).tolist()
    for user in users[:100]:
        scores = [result.score for result in recommender.recommend(user)]
        np.testing.assert_allclose(scores, peer.recommend(user, rows[user])[1], rtol=2e-4)
    calls = {
        "ours": recommender.recommend,
        "implicit": lambda user: peer.recommend(user, rows[user]),
    }
    turns = [{who: median_call(call, users) for who, call in calls.items()} for _ in range(rounds)]
    seconds = {who: np.median([turn[who] for turn in turns]) for who in calls}
    return report(f"{name} one recommend call", seconds, 4)


def against_user_knn(name, rounds):
    if name != "10m":
        return True
    matrix = binary(name)
    users = np.random.default_rng(0).integers(matrix.shape[0], size=500).tolist()
    seconds = {
        who: median_call(alsoliked.fit(matrix, model, threads=2).recommend, users)
        for who, model in (("ours", "item-knn"), ("user-knn", "user-knn"))
    }
    return report(f"{name} item-kNN for one user", seconds, 10)


def ratings(measure, model):
    """Fit, with every neighbour list worked out, then predict a held-out fifth."""

    def job(name, rounds):
        if name != "ml-1m":
            return True
        entries = datasets.matrix(name).tocoo()
        frame = pl.DataFrame({"user": entries.row, "item": entries.col, "rating": entries.data})
        frame = frame.sample(fraction=1, shuffle=True, seed=0)
        train, test = frame[200_000:], frame[:200_000]
        trainset = surprise.Dataset.load_from_df(train.to_pandas(), surprise.Reader())
        trainset = trainset.build_full_trainset()
        options = {"name": measure, "user_based": model == "user-knn"}

        def ours():
            settings = {"measure": measure, "shrink": 0, "neighbors": 40, "center": "none"}
            fitted = alsoliked.fit(train, model, **settings, threads=2)
            if model == "user-knn":
                fitted.similar_users_all(40)
            return fitted

        def theirs():
            return surprise.KNNBasic(sim_options=options, verbose=False).fit(trainset)

        seconds, fitted = race({"ours": ours}, 2 * rounds + 1)
        peer_seconds, peer = race({"surprise": theirs}, 1)
        met = report(f"{name} {model} {measure} fit", seconds | peer_seconds, 30)
        pairs, some = test.drop("rating"), test[:10_000].rows()
        contenders = {
            "ours": lambda: fitted["ours"].predict_all(pairs)["rating"].to_numpy(),
            "surprise": lambda: [guess.est for guess in peer["surprise"].test(some)],
        }
        seconds, guesses = race(contenders, rounds)
        # Only the choice among tied 40th neighbours differs.
        assert np.abs(guesses["ours"][: len(some)] - guesses["surprise"]).mean() < 0.02
        each = {"ours": seconds["ours"] / len(pairs), "surprise": seconds["surprise"] / len(some)}
        return report(f"{name} {model} {measure}, a prediction", each, 50) and met

    return job


def whole_process(name, rounds):
    if name != "10m":
        return True
    source, outputs = datasets.events_csv(), [datasets.CACHE / f"{n}.csv" for n in ("ours", "peer")]
    ours = ["alsoliked", "recommend", source, "--all", "--output", outputs[0], "--threads", 2]
    commands = {
        "ours": [*ours, "--measure", "cosine", "--shrink", 0],
        "script": ["benchmarks.peer_script", source, outputs[1]],
    }
    contenders = {
        who: lambda command=command: peak_megabytes([sys.executable, "-m", *command])
        for who, command in commands.items()
    }
    seconds, memory = race(contenders, rounds)
    mine, theirs = (pl.read_csv(output) for output in outputs)
    assert len(mine.join(theirs, on=["user", "item"])) > 0.99 * len(theirs)
    print(f"peak memory: ours {memory['ours']:.0f} MB, script {memory['script']:.0f} MB")
    return report(f"{name} CSV to CSV", seconds, 2) and memory["ours"] <= memory["script"]


JOBS = {
    "binary-items": binary_table("items"),
    "binary-users": binary_table("users"),
    "ratings-items": ratings_table("items"),
    "ratings-users": ratings_table("users"),
    "limit": limit,
    "everyone": everyone,
    "one-user": one_user,
    "user-knn": against_user_knn,
    "msd-items": ratings("msd", "item-knn"),
    "msd-users": ratings("msd", "user-knn"),
    "pearson-items": ratings("pearson", "item-knn"),
    "pearson-users": ratings("pearson", "user-knn"),
    "process": whole_process,
}


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("jobs", nargs="*", help=", ".join(JOBS))
    parser.add_argument("--sets", nargs="+", default=["ml-1m", "gowalla", "10m"])
    parser.add_argument("--rounds", type=int, default=3)
    arguments = parser.parse_args()
    logging.getLogger("alsoliked").setLevel(logging.ERROR)
    warnings.simplefilter("ignore")
    met = [
        JOBS[job](name, arguments.rounds)
        for job in arguments.jobs or JOBS
        for name in arguments.sets
    ]
    sys.exit(not all(met))


if __name__ == "__main__":
    main()
