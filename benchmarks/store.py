"""The live store beside the bare driver: `python -m benchmarks.store DATABASE [JOB ...]`.

The `import` job makes the store that the others use, and keeps it in the temporary folder.
"""

import argparse
import random
import sqlite3
import statistics
import subprocess
import sys
import time
from contextlib import closing, contextmanager
from pathlib import Path

import numpy as np
import polars as pl

import alsoliked
from alsoliked.data.events import Events
from benchmarks import datasets
from benchmarks.timing import median_call, race, report
from tests.servers import Postgres

FETCH = "SELECT item, type, value, time FROM alsoliked_events WHERE person = ?"
OPEN = "import sys, alsoliked; assert alsoliked.connect(sys.argv[1]).recommend(sys.argv[2])"


def events_file(size):
    """Shuffled rows of user, item, type and time."""

    def write(path):
        pairs, chance = datasets.matrix(size).tocoo(), np.random.default_rng(0)
        kinds = pl.Series(["view", "purchase", "play"]).gather(chance.integers(0, 3, pairs.nnz))
        frame = pl.DataFrame({"user": pairs.row, "item": pairs.col}).select(
            user=pl.format("user-{}", "user"),
            item=pl.format("sku-{}", "item"),
            type=kinds,
            time=pl.Series(chance.integers(1_700_000_000, 1_760_000_000, pairs.nnz)),
        )
        frame.sample(fraction=1, shuffle=True, seed=0).write_csv(path)

    return datasets.cached(f"store-{size}.csv", write)


class SQLite:
    placeholder = "?"

    def __init__(self, folder=datasets.CACHE):
        self.folder = folder

    def target(self, name, new=False):
        if new:
            self.remove(name)
        return str(self.folder / f"{name}.db")

    def remove(self, name):
        for path in self.folder.glob(f"{name}.db*"):
            path.unlink()

    def bare(self, target):
        connection = sqlite3.connect(target, isolation_level=None)
        connection.execute("PRAGMA synchronous = FULL")
        return connection

    def load(self, connection, table, columns, rows):
        connection.execute("PRAGMA cache_size = -256000")
        marks = ", ".join("?" * len(columns))
        connection.executemany(f"INSERT INTO {table} ({', '.join(columns)}) VALUES ({marks})", rows)


class PostgreSQL:
    placeholder = "%s"

    def __init__(self, server):
        self.server = server

    def target(self, name, new=False):
        name = name.replace("-", "_")
        if new:
            self.remove(name)
            self.server.execute(f"CREATE DATABASE {name}")
        return self.server.url(name)

    def remove(self, name):
        self.server.execute(f"DROP DATABASE IF EXISTS {name.replace('-', '_')}")

    def bare(self, target):
        import psycopg

        return psycopg.connect(target, autocommit=True)

    def load(self, connection, table, columns, rows):
        statement = f"COPY {table} ({', '.join(columns)}) FROM STDIN (FORMAT BINARY)"
        with connection.cursor().copy(statement) as copy:
            types = {"person": "int8", "value": "float8", "time": "float8"}
            copy.set_types([types.get(name, "text") for name in columns])
            for row in rows:
                copy.write_row(row)


def importing(database, size):
    """Ours reads the CSV as well. The driver is handed rows that are already made and sorted."""
    path = events_file(size)
    with alsoliked.connect(database.target(f"store-{size}", new=True), auto_refresh=False) as shop:
        started = time.perf_counter()
        shop.import_events(path, refresh=False)
        ours = time.perf_counter() - started
    frame = pl.read_csv(path).with_columns(person=(pl.col("user").hash() // 2).cast(pl.Int64))
    frame = frame.sort("person").select("person", "item", "type", pl.col("time").cast(pl.Float64))
    rows, target = frame.rows(), database.target("bare", new=True)
    alsoliked.connect(target).close()
    with closing(database.bare(target)) as connection:
        started = time.perf_counter()
        connection.execute("BEGIN")
        database.load(connection, "alsoliked_events", frame.columns, rows)
        connection.execute("COMMIT")
        bare = time.perf_counter() - started
    database.remove("bare")
    return report("import", {"ours": ours, "bare": bare}, 0.5)


def first_refresh(database, size):
    with opened(database, size) as shop:
        started = time.perf_counter()
        shop.refresh(full=True)
        print(f"refresh from the rows: {time.perf_counter() - started:.3g} s")
    return True


def opened(database, size):
    return alsoliked.connect(database.target(f"store-{size}"), create=False, auto_refresh=False)


def some_events(shop, count):
    users, items = shop.users, shop.items
    return [(random.choice(users), random.choice(items)) for _ in range(count)]


def alternating(ours, bare, arguments):
    """Median seconds of a call, taking turns of 100 calls."""
    times = {"ours": [], "bare": []}
    for start in range(0, len(arguments), 100):
        for name, call in (("ours", ours), ("bare", bare)):
            times[name].append(median_call(call, arguments[start : start + 100]))
    return {name: statistics.median(medians) for name, medians in times.items()}


def writing(database, size):
    with (
        opened(database, size) as shop,
        closing(database.bare(database.target(f"store-{size}"))) as connection,
    ):
        marks = ", ".join([database.placeholder] * 4)
        insert = f"INSERT INTO alsoliked_events (person, item, type, time) VALUES ({marks})"
        keys = [random.randrange(1 << 62) for _ in range(1000)]
        events = [(*pair, key) for pair, key in zip(some_events(shop, 1000), keys, strict=True)]
        seconds = alternating(
            lambda event: shop.record(event[0], event[1], "view"),
            lambda event: connection.execute(insert, (event[2], event[1], "view", time.time())),
            events,
        )
        delete = f"DELETE FROM alsoliked_events WHERE person = {database.placeholder}"
        for key in keys:
            connection.execute(delete, (key,))
        batch = [{"user": u, "item": i, "type": "view"} for u, i in some_events(shop, 5000)]
        batches = [batch[start : start + 1000] for start in range(0, len(batch), 1000)]
        rate = 1000 / median_call(shop.record_many, batches)
        print(f"batches of 1,000: {rate:,.0f} events a second")
    return report("one durable write", seconds, 0.5)


def reading(database, size):
    with (
        opened(database, size) as shop,
        closing(database.bare(database.target(f"store-{size}"))) as connection,
    ):
        query, cursor = FETCH.replace("?", database.placeholder), connection.cursor()
        keys = dict(cursor.execute("SELECT name, person FROM alsoliked_people").fetchall())

        def fetch(user):
            return cursor.execute(query, (keys[user],)).fetchall()

        met = True
        for job in ("recommend", "recommend, just after the user's own write"):
            events = some_events(shop, 2000)
            if job != "recommend":
                shop.record_many({"user": u, "item": i, "type": "view"} for u, i in events)
            users = [user for user, _ in events]
            # Once for the system's file cache, which would otherwise favour whoever came second.
            alternating(shop.recommend, fetch, users)
            met &= report(job, alternating(shop.recommend, fetch, users), 0.5)
    return met


def opening(database, size):
    with opened(database, size) as shop:
        shop.refresh()
        line = [sys.executable, "-c", OPEN, database.target(f"store-{size}"), shop.users[0]]
    seconds = median_call(lambda _: subprocess.run(line, check=True), range(3))
    print(f"start Python, open and answer: {seconds:.2f} s (target 2 s)")
    return seconds <= 2


def refreshing(database, size):
    with opened(database, size) as shop:
        # Other jobs leave changes to far more people than 1,000 events do.
        shop.refresh()
        events, model = shop.events(), shop.model
        # Loads the kernels for both.
        alsoliked.fit(Events.from_columns(*zip(*some_events(shop, 500), strict=True)), model)

        def write():
            pairs = some_events(shop, 1000)
            shop.record_many({"user": u, "item": i, "type": "purchase"} for u, i in pairs)

        contenders = {
            "write": write,
            "ours": shop.refresh,
            "fit": lambda: alsoliked.fit(events, model),
        }
        seconds, results = race(contenders, rounds=2 if size == "10m" else 5)
    del seconds["write"]
    started, fitted = time.perf_counter(), results["fit"]
    fitted.similar_items(fitted.items[0]), fitted.trending()
    print(f"similar items and trending, which fit leaves: {time.perf_counter() - started:.3g} s")
    return report(f"refresh of {model.name} after 1,000 events", seconds, round(1 / 1.2, 2))


JOBS = {
    "import": importing,
    "first-refresh": first_refresh,
    "read": reading,
    "write": writing,
    "refresh": refreshing,
    "open": opening,
}


@contextmanager
def database_named(name):
    datasets.CACHE.mkdir(exist_ok=True)
    if name == "sqlite":
        yield SQLite()
        return
    (folder := Path(f"{datasets.CACHE}-postgres")).mkdir(exist_ok=True)
    server = Postgres(folder, {})
    server.start()
    try:
        yield PostgreSQL(server)
    finally:
        server.stop()


def main():
    sys.stdout.reconfigure(line_buffering=True)
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("database", choices=["sqlite", "postgres"])
    parser.add_argument("jobs", nargs="*", metavar="JOB", help=", ".join(JOBS))
    parser.add_argument("--size", choices=["10m", "ml-1m"], default="10m")
    parser.add_argument("--model", help="Set the store's model first.")
    arguments = parser.parse_args()
    met = True
    with database_named(arguments.database) as database:
        for job in arguments.jobs or JOBS:
            if arguments.model and job != "import":
                with opened(database, arguments.size) as shop:
                    shop.configure(arguments.model)
            met &= JOBS[job](database, arguments.size)
    sys.exit(not met)


if __name__ == "__main__":
    main()
