"""Every operation of a store at two sizes ten times apart, each beside a bare floor.

Run as: python -m benchmarks.store_width [--databases ...] [--shapes ...] [--scale 0.2]

An operation is marked where it grows more than twice as fast as its job. `fetch` is an indexed
fetch of one person's events, `commit` an insert and commit, `load` is executemany or COPY of as
many rows, `scan` fetches every event, and `pipeline` sends a ZADD for each list.
"""

import argparse
import logging
import os
import statistics
import sys
import tempfile
import time
from contextlib import ExitStack, closing
from pathlib import Path

import numpy as np
import polars as pl
import redis

import alsoliked
from benchmarks.store import FETCH, PostgreSQL, SQLite
from benchmarks.width import questions, shop, timed
from tests.servers import running_postgres, running_redis

EVENTS = 200_000
# Events for each user, and how steeply popularity falls.
SHAPES = {"regulars": (30, 0.8), "crowd": (3, 1.1)}
CALLS = 15
START, SPAN = 1.7e9, 1e7
HEAVY, BLOCKBUSTER = "urn:example:shop:user:heavy", "urn:example:shop:item:blockbuster"
MARKS = ("like", "dislike", "hide", "bookmark")
LISTS = ["recommendations", "similar_items", "popular"]


def events_of_shape(shape, count):
    """The shop's ratings, with an item that half its people like and one person in 20 events."""
    each, slope = SHAPES[shape]
    frame, catalog = shop(max(count // each, 200), max(count // 50, 200), count, slope)
    fans = frame["user"].unique().sort().gather_every(2)
    parts = [
        frame.select("user", "item", type=pl.lit("rating"), value="rating"),
        fans.to_frame().with_columns(item=pl.lit(BLOCKBUSTER), type=pl.lit("like")),
        frame.head(count // 20).select(user=pl.lit(HEAVY), item="item", type=pl.lit("play")),
    ]
    frame = pl.concat(parts, how="diagonal")
    times = np.random.default_rng(1).uniform(START, START + SPAN, len(frame)).round()
    return frame.with_columns(time=times), catalog


class Survey:
    """`found` has each operation's seconds, its floor's name, and how much its job grows."""

    def __init__(self, database, target, folder, frame, catalog):
        self.database, self.target, self.folder = database, target, Path(folder)
        self.frame, self.catalog, self.found = frame, catalog, {}
        ratings = frame.filter(type="rating")
        self.pairs = ratings.unique("user").sort("user").sample(CALLS, seed=0)[:, :2].rows()
        self.batch = ratings.sample(1000, seed=1).select("user", "item", type=pl.lit("view"))
        self.rare = ratings["item"].value_counts().sort("count", "item")["item"][:CALLS]

    def once(self, name, work, floor=None, job=10):
        seconds, result = timed(work)
        self.found[name] = seconds, floor, job
        return result

    def each(self, name, work, floor=None, job=1, before=None):
        """Over some people, each with one of their items. The lower quartile leaves out stalls."""
        times = []
        for pair in self.pairs:
            if before:
                before(*pair)
            times.append(timed(work, *pair)[0])
        self.found[name] = statistics.quantiles(times)[0], floor, job

    def run(self, redis_url):
        with alsoliked.connect(self.target, auto_refresh=False) as self.store:
            self.importing()
            self.floors()
            self.reading()
            self.publishing(redis_url)
            self.recording()
            self.marking()
            self.editing()
            self.removing()
        return self.found

    def importing(self):
        store, path = self.store, self.folder / "events.csv"
        self.frame.write_csv(path)
        self.once("import", lambda: store.import_events(path, refresh=False), "load")
        self.once(
            "import a catalogue",
            lambda: store.import_events(catalog=self.catalog, refresh=False),
        )
        self.once("refresh from the rows", store.refresh, "scan")
        self.once("import again", lambda: store.import_events(path, refresh=False), "scan")
        self.once("export", lambda: store.export(self.folder / "all.parquet"), "scan")
        self.once("export the catalogue", lambda: store.export_catalog(self.folder / "items.csv"))
        self.once("events", store.events, "scan")
        self.once("save", lambda: store.save(self.folder / "shop.model"))
        self.each("export one", lambda user, _: store.export(user=user), "fetch")

        def open_and_answer():
            with alsoliked.connect(self.target, auto_refresh=False) as other:
                other.recommend(self.pairs[0][0])

        self.once("open and answer", open_and_answer, "scan")

    def floors(self):
        mark = self.database.placeholder
        with closing(self.database.bare(self.target)) as bare:
            keys = dict(bare.execute("SELECT name, person FROM alsoliked_people").fetchall())
            fetch = FETCH.replace("?", mark)
            self.each("fetch", lambda user, _: bare.execute(fetch, [keys[user]]).fetchall())
            self.each(
                "heavy fetch", lambda *_: bare.execute(fetch, [keys[HEAVY]]).fetchall(), job=10
            )
            scan = "SELECT person, item, type, value, time FROM alsoliked_events"
            rows = self.once("scan", lambda: bare.execute(scan).fetchall())
        with closing(self.database.bare(self._spare_store())) as bare:

            def load(some):
                bare.execute("BEGIN")
                self.database.load(bare, "alsoliked_events", columns, some)
                bare.execute("COMMIT")

            columns = ["person", "item", "type", "value", "time"]
            self.once("load", lambda: load(rows))
            self.each("load 1,000", lambda *_: load(rows[:: len(rows) // 1000][:1000]))
            insert = f"INSERT INTO alsoliked_events (person, item, type) VALUES ({mark},{mark},'')"
            self.each("commit", lambda user, item: bare.execute(insert, [keys[user], item]))

    def _spare_store(self):
        alsoliked.connect(target := self.database.target("width-bare", new=True)).close()
        return target

    def reading(self):
        store = self.store
        # Lists are chosen from every item, and there are ten times as many.
        for name, ask in questions(store).items():
            self.each(name, ask, "fetch", job=10)
        for name, ask in {
            "popular": lambda *_: store.popular(),
            "popular, last 30 days": lambda *_: store.popular(days=30),
            "top_rated": lambda *_: store.top_rated(),
            "users": lambda *_: store.users,
            "items": lambda *_: store.items,
            "catalog": lambda *_: store.catalog(),
            "vote_counts, blockbuster": lambda *_: store.vote_counts(BLOCKBUSTER),
        }.items():
            self.each(name, ask, "fetch", job=10)
        for name, ask in {
            "history": lambda user, _: store.history(user),
            "events_of": lambda user, _: store.events_of(user),
            "shared_items": lambda user, _: store.shared_items(user, self.pairs[0][0]),
            "rating": store.rating,
            "item": lambda _, item: store.item(item),
            "find_item": lambda _, item: store.find_item(item),
            "status": lambda *_: store.status(),
            "liked_by, blockbuster": lambda *_: store.liked_by(BLOCKBUSTER, 10),
            "has_liked, heavy user": lambda _, item: store.has_liked(HEAVY, BLOCKBUSTER),
        }.items():
            self.each(name, ask, "fetch")
        for name, ask in {
            "recommend, heavy user": lambda *_: store.recommend(HEAVY),
            "history, heavy user": lambda *_: store.history(HEAVY),
            "10 events_of, heavy user": lambda *_: store.events_of(HEAVY, 10),
            "likes, heavy user": lambda *_: store.likes(HEAVY),
        }.items():
            self.each(name, ask, "heavy fetch", job=10)
        self.once("recommend_all", store.recommend_all, "scan")
        self.once("similar_items_all", store.similar_items_all, "scan")
        self.once("similar_users_all", store.similar_users_all, "scan", job=100)
        self.once("predict_all", lambda: store.predict_all(self.frame[:, :2]), "scan")

    def publishing(self, redis_url):
        store = self.store
        working = timed(lambda: (store.recommend_all(20), store.similar_items_all(20)))
        lists = {}
        for frame in working[1]:
            for owner, member, score in frame.select(pl.nth(0, 1), "score").iter_rows():
                lists.setdefault(owner, {})[member] = score

        def pipeline():
            with redis.Redis.from_url(redis_url) as client, client.pipeline(False) as pipe:
                for owner, members in lists.items():
                    pipe.zadd(owner, members)
                pipe.execute()

        self.once("pipeline", pipeline)
        with closing(self.database.bare(to := self.database.target("width-lists", True))) as bare:
            rows = [(owner, *entry) for owner in lists for entry in lists[owner].items()]
            bare.execute(
                "CREATE TABLE lists (owner TEXT, item TEXT, value FLOAT, PRIMARY KEY (owner, item))"
            )
            bare.execute("BEGIN")
            columns = ["owner", "item", "value"]
            self.once("load lists", lambda: self.database.load(bare, "lists", columns, rows))
            bare.execute("COMMIT")
        for name, url, floor in (("Redis", redis_url, "pipeline"), ("SQL", to, "load lists")):
            for again in ("", ", again"):
                seconds = timed(lambda url: alsoliked.publish(store, url, lists=LISTS), url)[0]
                self.found[f"publish to {name}{again}"] = seconds, floor, 10
        with redis.Redis.from_url(redis_url) as client:
            client.flushall()

    def recording(self):
        store, rows = self.store, self.batch.to_dicts()

        def view(user, item):
            store.record(user, item, "view")

        def with_ids():
            return [row | {"id": os.urandom(8).hex()} for row in rows]

        self.each("record", view, "commit")
        self.each(
            "recommend after a write", lambda user, _: store.recommend(user), "fetch", 10, view
        )
        self.each(
            "the same, heavy user",
            lambda *_: store.recommend(HEAVY),
            "heavy fetch",
            job=10,
            before=lambda _, item: view(HEAVY, item),
        )
        for name, write in {
            "record with an id": lambda user, item: store.record(user, item, id=user),
            "record, a retry": lambda user, item: store.record(user, item, id=user),
            "undo": lambda user, _: store.undo(user),
            "record, an item like 7.0": lambda user, _: store.record(user, f"{len(user)}.0"),
            "rate": lambda user, item: store.rate(user, item, 4),
            "unrate": store.unrate,
            "add_basket": lambda user, _: store.add_basket(self.rare[:5], id=user, user=user),
            "undo a basket": lambda user, _: store.undo(user),
            "remove": store.remove,
            "like, heavy user": lambda _, item: store.like(HEAVY, item),
        }.items():
            self.each(name, write, "commit")
        self.each("record_many", lambda *_: store.record_many(rows), "load 1,000")
        self.each("record_many with ids", lambda *_: store.record_many(with_ids()), "load 1,000")
        likes = [row | {"type": "like"} for row in rows]
        self.once("record_many likes", lambda: store.record_many(likes), "load 1,000", job=1)
        new = self.batch.with_columns(time=time.time())
        self.once("import 1,000", lambda: store.import_events(new, refresh=False), "load 1,000", 1)
        self.each("status, with changes", lambda *_: store.status(), "fetch")
        self.once("refresh", store.refresh, "scan")

    def marking(self):
        store, other = self.store, self.pairs[0][0]
        for mark in MARKS:
            self.each(mark, lambda *pair, mark=mark: store.mark(*pair, mark), "commit")
            for name, ask in {
                "test": store.has_mark,
                "list or count": lambda user, _, mark: store.marked(user, mark),
                "list a category": lambda user, _, mark: store.marked(user, mark, "c7"),
                "in common": lambda user, _, mark: store.marked_in_common(user, other, mark),
                "who": lambda _, item, mark: store.marked_by(item, mark, 10),
            }.items():
                self.each(f"{mark}: {name}", lambda *p, ask=ask, m=mark: ask(*p, m), "fetch")
            self.each(f"un{mark}", lambda *pair, mark=mark: store.unmark(*pair, mark), "commit")

    def editing(self):
        store = self.store

        def retitle(user, item):
            store.set_item(item, title=os.urandom(8).hex())

        def withdraw(user, item):
            store.set_available(item, not store.item(item).available)

        def ask(user, item):
            store.recommend(user, category="c7")

        self.each("set_item", retitle, "commit")
        self.each("recommend after set_item", ask, "fetch", 10, retitle)
        self.each("set_available", withdraw, "commit")
        self.each("recommend after set_available", ask, "fetch", 10, withdraw)
        self.each("configure", lambda user, _: store.configure(weights={user[-9:]: 1}), "commit")
        entries = {item: {"text": "new"} for item in self.catalog["item"]}
        self.once("set_items", lambda: store.set_items(entries))

    def removing(self):
        store, rare = self.store, iter(self.rare)
        self.each("delete_item", lambda *_: store.delete_item(next(rare)), "commit")
        self.each("merge", lambda user, _: store.merge(user, f"{user}!"), "commit")
        self.each("forget", lambda user, _: store.forget(f"{user}!"), "commit")
        self.each(
            "recommend after forget",
            lambda user, _: store.recommend(user),
            "fetch",
            job=10,
            before=lambda user, _: store.forget(user),
        )
        self.each("prune nothing", lambda *_: store.prune(before=START), "scan", job=10)
        self.once("prune 1%", lambda: store.prune(before=START + SPAN / 100), "scan")
        self.once("delete the blockbuster", lambda: store.delete_item(BLOCKBUSTER), "scan")
        self.once("forget the heavy user", lambda: store.forget(HEAVY), "heavy fetch")


def show(small, large):
    print(f"  {'':32}{'small, ms':>11}{'large, ms':>11}{'growth':>8}{'job':>5}  beside its floor")
    for name, (seconds, floor, job) in large.items():
        growth = seconds / small[name][0]
        beside = f"{seconds / large[floor][0]:.2f}x {floor}" if floor else ""
        print(
            f"  {name:32}{small[name][0] * 1e3:11.3f}{seconds * 1e3:11.3f}{growth:8.1f}{job:5}  "
            f"{beside}{'  GROWS' * (growth > 2 * job)}"
        )


def main():
    sys.stdout.reconfigure(line_buffering=True)
    parser = argparse.ArgumentParser(description=__doc__)
    databases = ["sqlite", "postgres"]
    parser.add_argument("--databases", nargs="+", choices=databases, default=databases)
    parser.add_argument("--shapes", nargs="+", choices=SHAPES, default=list(SHAPES))
    parser.add_argument("--scale", type=float, default=1, help=f"1 is {EVENTS:,} events.")
    arguments = parser.parse_args()
    logging.disable()
    large = max(int(EVENTS * arguments.scale), 10_000)
    with ExitStack() as stack:
        folder = stack.enter_context(tempfile.TemporaryDirectory())
        redis_url = stack.enter_context(running_redis())

        def survey(database, shape, count):
            target = database.target("width", new=True)
            return Survey(database, target, folder, *events_of_shape(shape, count)).run(redis_url)

        # Loads the kernels.
        survey(SQLite(Path(folder)), "crowd", 2000)
        for name in arguments.databases:
            if name == "sqlite":
                database = SQLite(Path(folder))
            else:
                database = PostgreSQL(stack.enter_context(running_postgres()))
            for shape in arguments.shapes:
                print(f"{name}, {shape}: {large // 10:,} and {large:,} events")
                show(*(survey(database, shape, count) for count in (large // 10, large)))


if __name__ == "__main__":
    main()
