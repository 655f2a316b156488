"""Every operation of a store at two sizes ten times apart, each beside a bare floor.

Run as: python -m benchmarks.store_width [--features] [--databases ...] [--shapes ...] [--scale 0.2]

`--features` has time, fields and shelves instead. A question's floor is then `saved`: the same
question of the same model in memory, and a `fetch`.

An operation is marked where it grows more than twice as fast as its job. `fetch` is an indexed
fetch of one person's events, `commit` an insert and commit, `load` is executemany or COPY of as
many rows, `scan` fetches every event, and `pipeline` sends a ZADD for each list.
"""

import argparse
import itertools
import logging
import os
import statistics
import sys
import tempfile
import time
from contextlib import ExitStack, closing
from functools import partial
from pathlib import Path

import numpy as np
import polars as pl
import redis

import alsoliked
from benchmarks.store import FETCH, PostgreSQL, SQLite
from benchmarks.width import dated_shop, feature_questions, questions, shop, timed
from tests.servers import running_postgres, running_redis

EVENTS = 200_000
# Events for each user and for each item, and how steeply popularity falls.
SHAPES = {
    "regulars": (30, 50, 0.8),
    "crowd": (3, 50, 1.1),
    "devotees": (500, 100, 0.5),
    "long-tail": (5, 2, 0.6),
}
CALLS = 15
START, SPAN = 1.7e9, 1e7
HEAVY, BLOCKBUSTER = "urn:example:shop:user:heavy", "urn:example:shop:item:blockbuster"
MARKS = ("like", "dislike", "hide", "bookmark")
LISTS = ["recommendations", "similar_items", "popular"]


def sizes_of(shape, count):
    of_user, of_item, slope = SHAPES[shape]
    return max(count // of_user, 2 * CALLS), max(count // of_item, 200), count, slope


def events_of_shape(shape, count):
    """The shop's ratings, with an item that half its people like and one person in 20 events."""
    frame, catalog = shop(*sizes_of(shape, count))
    fans = frame["user"].unique().sort().gather_every(2)
    parts = [
        frame.select("user", "item", type=pl.lit("rating"), value="rating"),
        fans.to_frame().with_columns(item=pl.lit(BLOCKBUSTER), type=pl.lit("like")),
        frame.head(count // 20).select(user=pl.lit(HEAVY), item="item", type=pl.lit("play")),
    ]
    frame = pl.concat(parts, how="diagonal")
    times = np.random.default_rng(1).uniform(START, START + SPAN, len(frame)).round()
    return frame.with_columns(time=times), catalog


class Timer:
    """`found` has each operation's seconds, its floor's name, and how much its job grows."""

    def __init__(self, database, folder, events):
        self.database, self.target = database, database.target("width", new=True)
        self.folder, self.found = Path(folder), {}
        firsts = events.unique("user", keep="first").sort("user")
        self.pairs = firsts.sample(CALLS, seed=0)[:, :2].rows()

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

    def bare_floors(self):
        mark = self.database.placeholder
        with closing(self.database.bare(self.target)) as bare:
            keys = dict(bare.execute("SELECT name, person FROM alsoliked_people").fetchall())
            fetch = FETCH.replace("?", mark)
            self.each("fetch", lambda user, _: bare.execute(fetch, [keys[user]]).fetchall())
        with closing(self.database.bare(self._spare_store())) as bare:
            insert = f"INSERT INTO alsoliked_events (person, item, type) VALUES ({mark},{mark},'')"
            self.each("commit", lambda user, item: bare.execute(insert, [keys[user], item]))
        return keys

    def _spare_store(self):
        alsoliked.connect(target := self.database.target("width-bare", new=True)).close()
        return target


class Features(Timer):
    def __init__(self, database, folder, shape, count):
        self.frame, self.catalog, self.people = dated_shop(*sizes_of(shape, count))
        super().__init__(database, folder, self.frame)

    def run(self, _):
        with alsoliked.connect(self.target, auto_refresh=False) as self.store:
            self.store.import_events(self.frame, catalog=self.catalog, users=self.people)
            self.store.save(path := self.folder / "shop.model")
            self.bare_floors()
            items = self.catalog["item"].sample(100, seed=0).to_list()
            asks = feature_questions(self.store, items)
            for name, ask in feature_questions(alsoliked.load(path), items).items():
                for call in (ask, asks[name]):
                    self.each(name, call)
                self.each(floor := f"_{name}", ask)
                self.found[floor] = self.found[floor][0] + self.found["fetch"][0], None, 10
                self.each(name, asks[name], floor, 10)
            self.after_writes(asks)
        with alsoliked.connect(self.target) as site:
            ask = lambda _, item: site.audience(item, 100)  # noqa: E731
            buy = lambda user, item: site.record(user, item, "purchase")  # noqa: E731
            self.each("audience, on a live site", ask, "_audience", 10, buy)
        return self.found

    def after_writes(self, asks):
        store, prices = self.store, itertools.count()
        writes = {
            "a view": lambda user, item: store.record(user, item, "view"),
            "set_item": lambda _, item: store.set_item(item, fields={"price": next(prices)}),
            "set_user": lambda user, _: store.set_user(user, fields={"age": next(prices)}),
            "a new item": lambda user, _: store.record(user, f"new {next(prices)}", "purchase"),
        }
        for write, names in {
            "a view": ["up_next", "buy_again", "history", "rank 100", "three shelves"],
            "set_item": ["recommend", "where, fields", "diversity", "trending", "three shelves"],
            "set_user": ["recommend", "user_fields"],
            "a new item": ["history", "buy_again"],
        }.items():
            self.each(f"write {write}", writes[write], "commit")
            for name in names:
                self.each(f"{name} after {write}", asks[name], f"_{name}", 10, writes[write])
        self.each("set_shelf", lambda *_: store.set_shelf("new", n=next(prices)), "commit", 10)
        # The fit's own growth is for `benchmarks.width` to judge.
        fit = partial(alsoliked.fit, store.events(), catalog=self.catalog)
        self.once("fit and save", lambda: fit().save(self.folder / "fitted.model"), job=1000)
        self.once("refresh", store.refresh, "fit and save", 1000)
        for name in ("recommend", "user_fields", "where, fields", "a shelf with rules"):
            self.once(f"first {name}", partial(asks[name], *self.pairs[0]), "refresh")


class Survey(Timer):
    def __init__(self, database, folder, shape, count):
        self.frame, self.catalog = events_of_shape(shape, count)
        ratings = self.frame.filter(type="rating")
        super().__init__(database, folder, ratings)
        self.batch = ratings.sample(1000, seed=1).select("user", "item", type=pl.lit("view"))
        self.rare = ratings["item"].value_counts().sort("count", "item")["item"][:CALLS]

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
        keys, fetch = self.bare_floors(), FETCH.replace("?", self.database.placeholder)
        with closing(self.database.bare(self.target)) as bare:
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
    print(f"  {'':34}{'small, ms':>11}{'large, ms':>11}{'growth':>8}{'job':>5}  beside its floor")
    for name, (seconds, floor, job) in large.items():
        if name[0] == "_":
            continue
        growth, floors = seconds / small[name][0], "saved" if floor and floor[0] == "_" else floor
        beside = f"{seconds / large[floor][0]:.2f}x {floors}" if floor else ""
        print(
            f"  {name:34}{small[name][0] * 1e3:11.3f}{seconds * 1e3:11.3f}{growth:8.1f}{job:5}  "
            f"{beside}{'  GROWS' * (growth > 2 * job)}"
        )


def main():
    sys.stdout.reconfigure(line_buffering=True)
    parser = argparse.ArgumentParser(description=__doc__)
    databases = ["sqlite", "postgres"]
    parser.add_argument("--databases", nargs="+", choices=databases, default=databases)
    parser.add_argument("--shapes", nargs="+", choices=SHAPES, default=list(SHAPES))
    parser.add_argument("--scale", type=float, default=1, help=f"1 is {EVENTS:,} events.")
    parser.add_argument("--features", action="store_true")
    arguments = parser.parse_args()
    logging.disable()
    large = max(int(EVENTS * arguments.scale), 10_000)
    with ExitStack() as stack:
        folder = stack.enter_context(tempfile.TemporaryDirectory())
        redis_url = stack.enter_context(running_redis())

        def survey(database, shape, count):
            kind = Features if arguments.features else Survey
            return kind(database, folder, shape, count).run(redis_url)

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
