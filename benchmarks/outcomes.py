"""What counting costs, and how long a report takes. A URL must be of an empty database.

python -m benchmarks.outcomes serving [URL]   # a shelf with counting, and without
python -m benchmarks.outcomes http            # a shelf beside FastAPI with implicit; needs wrk
python -m benchmarks.outcomes prepare [URL]   # a store of 10M lists shown, once
python -m benchmarks.outcomes report [URL]
"""

import copy
import statistics
import sys
import time
from collections import Counter
from contextlib import contextmanager
from functools import partial

import numpy as np
from msgspec.structs import replace

import alsoliked
from alsoliked.live.db import credits
from alsoliked.live.db.state import read_state, save_settings
from alsoliked.live.outcomes import tallying
from alsoliked.live.outcomes.list_ids import shelf_key
from alsoliked.live.outcomes.settings import DAY
from alsoliked.ranking.shelves.shelving import Shelving
from benchmarks import service
from benchmarks.datasets import cached
from benchmarks.timing import race
from tests.server.running import serving as served

LISTS, PEOPLE, ITEMS, DAYS = 10_000_000, 1_000_000, 10_000, 30
CLICK_RATE, BUYS_AFTER_A_CLICK, OTHER_PURCHASES = 0.05, 0.05, 75_000
VARIANTS = {"control": {}, "other": {}}


def verdict(job, figure, is_met):
    print(f"{job}: {figure}, {'met' if is_met else 'MISSED'}", flush=True)


@contextmanager
def movielens(url):
    with service.fresh_store() as path:
        if url:
            with alsoliked.connect(path) as store:
                store.copy(url)
        with alsoliked.connect(url or path) as store:
            store.set_shelf("home")
            store.set_shelf("split")
            store.experiment("split", VARIANTS)
            yield store


def serving(url=None):
    """Wall time for every person in turn, the writing of the counts included."""
    users = [f"user-{number}" for number in range(service.USERS)]
    with movielens(url) as store:

        def serve(ask):
            for user in users:
                ask(user)
            store.flush()

        # The same store, with the plain `served` of a fitted model.
        plain = copy.copy(store)
        plain.served = partial(Shelving.served, plain)
        ways = {
            "recommend": store.recommend,
            "uncounted": partial(plain.shelf, "home"),
            "counted": partial(store.shelf, "home"),
            "in an experiment": partial(store.shelf, "split"),
        }
        seconds, _ = race(
            {name: partial(serve, ask) for name, ask in ways.items()}, 3 if url else 5
        )
        assert store.report("home").total.people == len(users)
    print(", ".join(f"{name} {each / len(users) * 1e6:.0f} us" for name, each in seconds.items()))
    for name in ("counted", "in an experiment"):
        ratio = seconds[name] / seconds["uncounted"]
        verdict(name, f"{ratio:.2f}x the same shelf uncounted (target 1.3x)", ratio <= 1.3)


def http(seconds=2):
    with movielens(None) as store, served(store.address.location) as ours, service.peer() as peer:
        urls = [f"{ours.url}/v1/shelf?name=split", f"{ours.url}/v1/recommend"]
        urls += [f"{peer}/{kind}/recommend" for kind in ("async", "def")]
        runs = [[service.load(url, int(seconds))[0] for url in urls] for _ in range(3)]
    shelf, plain, *peers = map(statistics.median, zip(*runs, strict=True))
    figure = f"{shelf:,.0f} requests/s, {shelf / max(peers):.2f}x the peer's {max(peers):,.0f}"
    verdict("A shelf in an experiment", f"{figure} (target 2.5x)", shelf >= 2.5 * max(peers))
    print(f"recommend: {plain:,.0f} requests/s")


def fill(target):
    """Each day's counts go in as one batch. Some people come far more often than others."""
    random, shelf = np.random.default_rng(0), shelf_key("home")
    keys, first = random.integers(1, 2**63, PEOPLE), int(time.time() // DAY) - DAYS
    activity = random.lognormal(0, 1, PEOPLE)

    def items(count):
        return [f"sku-{number}" for number in (ITEMS * random.random(count) ** 3).astype(int)]

    def write_day(session, day):
        visits = random.choice(keys, LISTS // DAYS // 3 + 1, p=activity / activity.sum())
        people, counts = (each.tolist() for each in np.unique(visits, return_counts=True))
        batch, now = tallying.Batch(), float(day * DAY)
        for key, n in zip(people, counts, strict=True):
            source = shelf, 0, (experiment.seed, key % 2), True
            batch.views[source, day][key] = now, 3 * n, 30 * n, n
        batch.items[shelf, day] = Counter({f"sku-{n}": 10**5 // (n + 1) for n in range(ITEMS)})
        tallying.write(session, batch)
        clickers = random.choice(visits, int(3 * len(visits) * CLICK_RATE)).tolist()
        clicks = list(zip(clickers, items(len(clickers)), strict=True))
        lists = np.sort(random.integers(-(2**63), 2**63 - 1, len(clicks))).tolist()
        turn, rows = int(now * 1e6), zip(lists, clicks, strict=True)
        credits.add(session, [(shelf, day, own, 0, turn, *click, now, None) for own, click in rows])
        others = random.choice(visits, OTHER_PURCHASES // DAYS).tolist()
        bought = clicks[: int(len(clicks) * BUYS_AFTER_A_CLICK)]
        bought += zip(others, items(len(others)), strict=True)
        events = [(*click, "click", now, None) for click in clicks]
        events += [(*line, "purchase", now + 60, random.lognormal(3, 1)) for line in bought]
        session.insert("events", ("person", "item", "type", "time", "revenue"), events)

    def backdate(session):
        old = read_state(session, lock=True).settings
        new = replace(old.experiments["home"], started=float(first * DAY))
        save_settings(session, old, replace(old, experiments={"home": new}))
        return new

    def write_all(session):
        with session.in_bulk():
            for day in range(first, first + DAYS):
                write_day(session, day)

    with alsoliked.connect(target) as store:
        store.set_shelf("home")
        store.experiment("home", VARIANTS)
        experiment = store._database.write(backdate)
        store._database.write(write_all)
        store._database.use(lambda on: on.dialect == "sqlite" or on.run("VACUUM ANALYZE"))


def prepare(url=None):
    return fill(url) if url else cached("outcomes-10m.db", fill)


def kept_bytes(session):
    tables = [
        session.prefix + name for name in ["tallies", "viewers", "exposures", "credits", "entrants"]
    ]
    query = (
        "SELECT sum(pgsize) FROM dbstat JOIN sqlite_master USING (name) WHERE tbl_name IN ?"
        if session.dialect == "sqlite"
        else "SELECT sum(pg_total_relation_size(oid))::int8 FROM pg_class WHERE relname IN ?"
    )
    return session.column(query, session.many(tables))[0]


def report(url=None):
    with alsoliked.connect(url or prepare(), auto_refresh=False) as store:
        seconds, found = race({"": partial(store.report, "home")})
        total, size = found[""].total, store._database.use(kept_bytes)
    print(total, f"{size / total.lists:.1f} bytes a list", sep="\n")
    verdict("A report with its experiment", f"{seconds['']:.2f} s (target 2 s)", seconds[""] <= 2)


if __name__ == "__main__":
    {job.__name__: job for job in (serving, http, prepare, report)}[sys.argv[1]](*sys.argv[2:])
