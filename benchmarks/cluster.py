"""Spark, on a standalone cluster of two one-core workers.

python -m benchmarks.cluster quality                    the default model, beside one machine
python -m benchmarks.cluster als                        the default model, against MLlib's ALS
python -m benchmarks.cluster shuffle                    what is shuffled, at three sizes
python -m benchmarks.cluster peers --events 1000000     item-kNN, against a self-join and MLlib
python -m benchmarks.cluster growth --events 100000000  item-kNN's time, shuffle and memory
"""

import argparse
import signal
import sys
import tempfile
import threading
import time
import warnings
from contextlib import contextmanager, suppress
from functools import partial
from pathlib import Path

import numpy as np
import polars as pl
import psutil

import alsoliked
import alsoliked.spark
from benchmarks import spark_peers, tasks
from benchmarks.datasets import DATA, cached
from benchmarks.splits import ndcg_and_recall, split
from benchmarks.standalone import Standalone, kill
from benchmarks.synthetic import ratings_matrix
from benchmarks.timing import peak_megabytes, race, report

NEAREST = 50
TARGET = 5
ALS_TARGET, LEAST_SHARE_OF_NDCG = 3, 0.98
ROOMY = {
    "spark.executor.memory": "5g",
    "spark.driver.memory": "2g",
    "spark.serializer": "org.apache.spark.serializer.KryoSerializer",
    "spark.sql.shuffle.partitions": 8,
}
ONE_MACHINE = """
import sys, time, alsoliked
started = time.perf_counter()
model = alsoliked.fit(sys.argv[1], alsoliked.ItemKNN(neighbors=int(sys.argv[3])))
seconds = time.perf_counter() - started
model.similar_items_all(int(sys.argv[3])).write_parquet(sys.argv[2])
open(sys.argv[2] + ".seconds", "w").write(str(seconds))
"""


def movie_like(count, items=10_700):
    """Distinct pairs, shaped like MovieLens 10M: 143 to a user."""

    def write(path):
        pairs = ratings_matrix(count // 143, items, count).tocoo()
        frame = pl.DataFrame({"user": pairs.row, "item": pairs.col})
        frame.sample(fraction=1, shuffle=True, seed=0).write_parquet(path)

    return str(cached(f"movie-like-{count}-{items}.parquet", write))


def shop_like(count, items=100_000, rows_a_file=2_500_000):
    """Events in no order, 50 to a user, with heavy tails on both sides. Some repeat."""

    def write(folder):
        random, files = np.random.default_rng(0), -(-count // rows_a_file)
        activity, names = random.lognormal(0, 1, count // 50), random.permutation(items)
        folder.mkdir()
        for file in range(files):
            counts = random.multinomial(count // files, activity / activity.sum())
            user = random.permutation(np.repeat(np.arange(len(activity)), counts))
            item = names[(random.random(len(user)) ** 3 * items).astype(int)]
            pl.DataFrame({"user": user, "item": item}).write_parquet(folder / f"{file}.parquet")

    return cached(f"shop-like-{count}-{items}", write)


def default_lists(events, n, **options):
    with alsoliked.spark.fit(events, **options) as model:
        return pl.DataFrame(model.recommend_all(n).toArrow())


def quality(cluster, arguments):
    spark, met = cluster.session(ROOMY), True
    for name, (train, answers), k, options in [
        ("Online Retail, the future", tasks.future("online-retail"), 10, {}),
        ("Online Retail", split("online-retail"), 10, {}),
        ("Online Retail, too large to invert", split("online-retail"), 10, {"memory_budget": 8}),
        ("Gowalla", split("gowalla"), 20, {}),
    ]:
        lists = default_lists(spark.createDataFrame(train.to_arrow()), k, **options)
        there, here = (
            ndcg_and_recall(each, answers, k)[0]
            for each in (lists, alsoliked.fit(train, **options).recommend_all(k))
        )
        met &= (is_close := there >= LEAST_SHARE_OF_NDCG * here)
        verdict = "met" if is_close else "MISSED"
        print(f"{name}: NDCG@{k} {there:.4f}, and {here:.4f} on one machine: {verdict}", flush=True)
    return met


def als(cluster, arguments):
    """From Parquet to everyone's top 20 on Gowalla. Both warm up on a small set first.

    Java is still compiling in the first round, which slows both.
    """
    spark, (_, answers) = cluster.session(ROOMY), split("gowalla")
    events = spark.read.parquet(str(DATA / "splits/gowalla.train.parquet"))
    small = spark.read.parquet(movie_like(20_000, 300))
    default_lists(small, 20)
    spark_peers.unseen_lists(spark_peers.als(small, 8), small, 20).toArrow()

    def theirs(rank):
        started, model = time.perf_counter(), spark_peers.als(events, rank)
        print(f"ALS of rank {rank} was fitted in {time.perf_counter() - started:.1f} s", flush=True)
        return pl.DataFrame(spark_peers.unseen_lists(model, events, 20).toArrow())

    def measured(name, work):
        started, lists = time.perf_counter(), work()
        seconds, ndcg = time.perf_counter() - started, ndcg_and_recall(lists, answers, 20)[0]
        print(f"{name}: {seconds:.1f} s, NDCG@20 {ndcg:.4f}", flush=True)
        return seconds, ndcg

    met = True
    for turn in range(1, arguments.rounds + 1):
        ours, our_ndcg = measured("ours", lambda: default_lists(events, 20))
        for rank in arguments.rank:
            seconds, ndcg = measured(f"ALS of rank {rank}", partial(theirs, rank))
            met &= report(f"Gowalla, round {turn}", {"ours": ours, "ALS": seconds}, ALS_TARGET)
            met &= our_ndcg > ndcg
    return met


def shuffled_bytes(spark):
    """So far, by Spark's own count."""
    spark.sparkContext._jsc.sc().listenerBus().waitUntilEmpty()
    executors = spark.sparkContext._jsc.sc().statusStore().executorList(True)
    return sum(executors.apply(at).totalShuffleWrite() for at in range(executors.size()))


def shuffle(cluster, arguments):
    """For each step, the bytes an event: they must not grow with the events."""
    spark, per_event = cluster.session(ROOMY | {"spark.ui.liveUpdate.period": 0}), []

    def run(lists):
        lists.write.format("noop").mode("overwrite").save()
        marks.append(shuffled_bytes(spark))

    for count in arguments.events:
        marks, folder = [shuffled_bytes(spark)], shop_like(count, arguments.items)
        # With too little memory to invert all the items, as for a large catalogue.
        with alsoliked.spark.fit(
            folder, block_size=arguments.block_size, memory_budget=64
        ) as model:
            marks.append(shuffled_bytes(spark))
            run(model.recommend_all())
            run(model.similar_items_all(NEAREST))
        per_event.append(np.diff(marks) / count)
        people, items = model._people.blocks.keys, model._by["user"].vectors.matrix.block_count
        print(
            f"{count:,} events, in {people} blocks of people and {items} of items. Bytes an event: "
            "{:.1f} to form the blocks, {:.1f} for the default model, {:.1f} for item-kNN".format(
                *per_event[-1]
            ),
            flush=True,
        )
    return (per_event[-1] <= 1.1 * per_event[0]).all()


def peers(cluster, arguments):
    spark = cluster.session(ROOMY)
    model = alsoliked.ItemKNN(measure="cosine", shrink=0, neighbors=NEAREST)

    def ours(path):
        with alsoliked.spark.fit(spark.read.parquet(path), model) as fitted:
            return pl.DataFrame(fitted.similar_items_all(NEAREST).toArrow())

    def theirs(name, path, items=10_700):
        if name == "self-join":
            return spark_peers.self_join(spark.read.parquet(path), NEAREST)
        return spark_peers.column_similarities(spark.read.parquet(path), items)

    def check(name, found, expected):
        found, expected = (each.sort("item", "score")["score"] for each in (found, expected))
        if len(found) != len(expected) or not np.allclose(found, expected, rtol=1e-5):
            raise SystemExit(f"{name} found other neighbours")

    met, small = True, movie_like(20_000, 300)
    for name in arguments.peer:
        # Both warm up on a small set, where their answers can also be compared in full.
        found = theirs(name, small, 300)
        found = found if name == "self-join" else spark_peers.nearest_in(found, NEAREST)
        check(name, found, ours(small))
        for path in map(movie_like, arguments.events):
            seconds, results = race({"ours": lambda path=path: ours(path)})
            once, found = race({name: lambda path=path, name=name: theirs(name, path)}, rounds=1)
            if name == "self-join":
                check(name, found[name], results["ours"])
            events = pl.scan_parquet(path).select(pl.len()).collect().item()
            met &= report(f"Top {NEAREST} of {events:,} events", seconds | once, TARGET)
    return met


@contextmanager
def capped(cluster, megabytes):
    """Yield the peak memory of any executor with its Python, and end one that passes the cap."""
    peak, done = [0.0], threading.Event()

    def watch():
        while not done.wait(0.2):
            for worker in cluster.workers:
                with suppress(psutil.Error):
                    own = psutil.Process(worker.pid).children(recursive=True)
                    used = sum(process.memory_info().rss for process in own) / 2**20
                    peak[0] = max(peak[0], used)
                    if used > megabytes:
                        print(f"An executor took {used:,.0f} MB, and was killed.", flush=True)
                        for each in cluster.workers:
                            kill(each)
                        cluster.cancel_jobs()

    threading.Thread(target=watch, daemon=True).start()
    try:
        yield peak
    finally:
        done.set()


def growth(cluster, arguments):
    spark = cluster.session(
        {
            "spark.executor.memory": f"{arguments.heap}m",
            "spark.executorEnv.MALLOC_ARENA_MAX": 2,
            "spark.sql.shuffle.partitions": 8,
        }
    )
    model = alsoliked.ItemKNN(neighbors=NEAREST)

    def spent():
        """Seconds on the clock, CPU seconds on executors, and bytes shuffled, so far."""
        own = [p for w in cluster.workers for p in psutil.Process(w.pid).children(recursive=True)]
        shuffled = shuffled_bytes(spark)
        return np.array([time.perf_counter(), sum(sum(p.cpu_times()[:4]) for p in own), shuffled])

    def table(folder, output):
        with alsoliked.spark.fit(folder, model, block_size=arguments.block_size) as fitted:
            fitted.similar_items_all(NEAREST).write.parquet(str(output))

    met = True
    with tempfile.TemporaryDirectory() as scratch:
        table(shop_like(600_000, 1000), Path(scratch, "warm"))
        for count in arguments.events:
            folder = shop_like(count, arguments.items)
            there, here = Path(scratch, f"{count}"), Path(scratch, "here")
            before = spent()
            with capped(cluster, arguments.cap) as peak:
                table(folder, there)
            seconds, processor, shuffled = spent() - before
            print(
                f"{count:,} events on Spark: {seconds:.0f} s, {processor:.0f} CPU s, "
                f"{shuffled / 1e6:,.0f} MB shuffled, {peak[0]:,.0f} MB an executor "
                f"(cap {arguments.cap:,} MB)",
                flush=True,
            )
            line = [sys.executable, "-c", ONE_MACHINE, folder / "*.parquet", here, NEAREST]
            megabytes, seconds = peak_megabytes(line), float(Path(f"{here}.seconds").read_text())
            found, expected = (
                pl.read_parquet(path).sort("item", "rank") for path in (there / "*.parquet", here)
            )
            met &= (same := found.equals(expected))
            verdict = "the same table" if same else "A DIFFERENT TABLE"
            print(f"  on one machine: {seconds:.1f} s, {megabytes:,.0f} MB, {verdict}", flush=True)
            if count >= 100_000_000:
                met &= (below := arguments.cap < megabytes)
                print(f"  cap below one machine's need: {'met' if below else 'MISSED'}")
    return met


def main():
    parser = argparse.ArgumentParser(
        description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter
    )
    jobs = parser.add_subparsers(required=True)
    jobs.add_parser("quality").set_defaults(run=quality)
    one = jobs.add_parser("als")
    one.add_argument("--rank", type=int, nargs="+", default=[10])
    one.add_argument("--rounds", type=int, default=2)
    one.set_defaults(run=als)
    one = jobs.add_parser("shuffle")
    one.add_argument("--events", type=int, nargs="+", default=[3_000_000, 6_000_000, 12_000_000])
    one.add_argument("--items", type=int, default=8000)
    one.add_argument("--block-size", type=int, default=500_000)
    one.set_defaults(run=shuffle)
    one = jobs.add_parser("peers")
    one.add_argument("--events", type=int, nargs="+", default=[1_000_000])
    names = ["self-join", "columnSimilarities"]
    one.add_argument("--peer", nargs="+", choices=names, default=names)
    one.set_defaults(run=peers)
    one = jobs.add_parser("growth")
    one.add_argument("--events", type=int, nargs="+", default=[10_000_000, 30_000_000])
    one.add_argument("--items", type=int, default=100_000)
    one.add_argument("--block-size", type=int, default=6_000_000)
    one.add_argument("--heap", type=int, default=700, help="MB of Java heap for an executor")
    one.add_argument("--cap", type=int, default=2048, help="MB for an executor and its Python")
    one.set_defaults(run=growth)
    arguments = parser.parse_args()
    # So that the cluster is taken down too.
    signal.signal(signal.SIGTERM, lambda *_: sys.exit(1))
    warnings.filterwarnings("ignore", "PySpark does not yet fully support pandas")
    with tempfile.TemporaryDirectory() as folder, Standalone(folder) as cluster:
        return 0 if arguments.run(cluster, arguments) else 1


if __name__ == "__main__":
    sys.exit(main())
