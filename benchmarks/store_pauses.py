"""How long a store makes a caller wait: `python -m benchmarks.store_pauses [small] [prune]`."""

import argparse
import multiprocessing
import statistics
import sys
import tempfile
import time
from pathlib import Path

import numpy as np
import polars as pl

import alsoliked
from benchmarks.store import database_named
from benchmarks.width import timed

# Events, people and items, each close to the most that is still small.
EDGES = {
    "regulars": (32_000, 1_000, 300),
    "many items": (9_000, 1_000, 1_000),
    "a crowd": (18_000, 8_000, 300),
    "long histories": (20_000, 300, 750),
}
START, SPAN = 1.7e9, 3e7
ROUNDS = 7


def purchases(events, people, items):
    random, appeal = np.random.default_rng(0), 1 / (np.arange(items) + 5) ** 0.8
    columns = {
        "user": random.integers(people, size=events),
        "item": random.choice(items, events, p=appeal / appeal.sum()),
        "time": random.uniform(START, START + SPAN, events).round(),
    }
    return pl.DataFrame(columns).with_columns(type=pl.lit("purchase"))


def small(_):
    """The first reads after a write, of which `recommend` rebuilds. There is no target."""
    for name, shape in EDGES.items():
        with tempfile.TemporaryDirectory() as folder, alsoliked.connect(Path(folder, "s")) as shop:
            shop.import_events(purchases(*shape))
            seconds = {question: [] for question in ("recommend", "up_next", "buy_again")}
            for item in range(ROUNDS):
                shop.record(0, item, "purchase")
                for question, times in seconds.items():
                    times.append(timed(getattr(shop, question), 0)[0])
            assert shop.status().small
        medians = (f"{q} {statistics.median(times) * 1e3:.0f} ms" for q, times in seconds.items())
        print(f"{name}, {shape[0]:,} events: {', '.join(medians)}")
    return True


def keep_writing(target, started, finished, longest):
    with alsoliked.connect(target, auto_refresh=False) as shop:
        while not finished.is_set():
            longest.value = max(longest.value, timed(shop.record, 0, 0, "view")[0])
            started.set()
            time.sleep(0.01)


def prune(arguments):
    """A quarter of the events go while another process writes every 10 ms."""
    context = multiprocessing.get_context("spawn")
    started, finished, longest = context.Event(), context.Event(), context.Value("d")
    with database_named(arguments.database) as database:
        target, count = database.target("pruned", new=True), arguments.events
        with alsoliked.connect(target, auto_refresh=False) as shop:
            shop.import_events(purchases(count, count // 100, 10_000), refresh=False)
            writer = context.Process(target=keep_writing, args=(target, started, finished, longest))
            writer.start()
            try:
                assert started.wait(60)
                seconds, removed = timed(lambda: shop.prune(before=START + SPAN / 4))
            finally:
                finished.set()
                writer.join()
        database.remove("pruned")
    is_met = longest.value <= 1 and not writer.exitcode
    print(
        f"prune of {removed:,} in {count:,} events: {seconds:.1f} s; the longest write took "
        f"{longest.value:.2f} s (target 1 s, {'met' if is_met else 'MISSED'})"
    )
    return is_met


def main():
    sys.stdout.reconfigure(line_buffering=True)
    jobs = {job.__name__: job for job in (small, prune)}
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("jobs", nargs="*", help=", ".join(jobs))
    parser.add_argument("--database", choices=["sqlite", "postgres"], default="sqlite")
    parser.add_argument("--events", type=int, default=1_000_000, help="For prune.")
    arguments = parser.parse_args()
    met = [jobs[name](arguments) for name in arguments.jobs or jobs]
    sys.exit(not all(met))


if __name__ == "__main__":
    main()
