"""Every question, under every model, on shapes that nothing was tuned on. It looks for cliffs.

Each job is timed beside a peer, or else a floor, and again at a tenth of the size.
Run as: python -m benchmarks.width [SHAPE ...] [--models ease item-knn ... measures features]
[--no-bulk]
"""

import argparse
import itertools
import logging
import statistics
import time
import warnings
from functools import partial
from resource import RUSAGE_SELF, getrusage

import numpy as np
import polars as pl

import alsoliked
from alsoliked.models.measures import MEASURES

# Users, items, events, and how steeply popularity falls.
SHAPES = {
    "small": (2_000, 3_000, 60_000, 0.8),
    "medium": (20_000, 8_000, 600_000, 0.8),
    "dense": (30_000, 100, 1_000_000, 0.3),
    "sparse": (300_000, 500_000, 2_000_000, 0.6),
    "crowd": (2_000_000, 20_000, 6_000_000, 1.1),
}
CALLS = 200
NEED_A_CATALOGUE = ("1% category", "per group")
# Comparing every person with every other, or with every item, is left out past this.
MOST_SECONDS = 100
SHELVES = {
    "home": {
        "where": "price < 50",
        "diversity": 0.3,
        "boost": [{"where": "brand = 'b7'", "by": 2}],
    },
    "yours": {},
    "similar": {"ask": "similar_items"},
    "rising": {"ask": "trending"},
}


def shop(users, items, events, slope):
    """Ratings under long text ids, and a catalogue of a hundred categories."""
    random = np.random.default_rng(7)
    appeal = np.arange(1, items + 1) ** -slope
    frame = pl.DataFrame(
        {
            "user": random.integers(users, size=events),
            "item": random.choice(items, events, p=appeal / appeal.sum()),
            "rating": random.choice([2, 4, 5], events),
        }
    )
    catalog = frame.select(pl.col("item").unique()).with_columns(
        category=pl.format("c{}", pl.col("item") % 100), group=pl.col("item") // 3
    )
    named = {name: pl.format(f"urn:example:shop:{name}:{{}}", name) for name in ("user", "item")}
    return frame.with_columns(**named), catalog.with_columns(item=named["item"])


def dated_shop(users, items, events, slope):
    """The same as a year of views and orders, with fields for the items and for the people."""
    frame, catalog = shop(users, items, events, slope)
    random, is_bought = np.random.default_rng(8), pl.col("rating") == 5
    frame = frame.with_columns(time=1_700_000_000 + np.arange(events) * (365 * 86_400 // events))
    frame = frame.with_columns(
        type=pl.when(is_bought).then(pl.lit("purchase")).otherwise(pl.lit("view")),
        basket=pl.when(is_bought).then(pl.format("{}/{}", "user", pl.col("time") // 2_600_000)),
    )
    catalog = catalog.sort("item").with_columns(
        title=pl.format("Book {} of w{}", "group", pl.col("group") % 5000),
        price=random.lognormal(3, 1, len(catalog)).round(2),
        brand=pl.format("b{}", pl.col("group") % 300),
    )
    people = frame.select(pl.col("user").unique().sort())
    people = people.with_columns(country=pl.format("n{}", pl.int_range(pl.len()) % 40))
    return frame.drop("rating"), catalog, people


def feature_questions(fitted, some_items):
    prices = (20 + step / 1000 for step in itertools.count())
    for name, settings in SHELVES.items():
        fitted.set_shelf(name, **settings)
    return {
        "recommend": lambda user, item: fitted.recommend(user),
        "up_next": lambda user, item: fitted.up_next(user),
        "up_next, a visit": lambda user, item: fitted.up_next(items=[*some_items[:2], item]),
        "buy_again": lambda user, item: fitted.buy_again(user),
        "trending": lambda user, item: fitted.trending(),
        "trending, 1% category": lambda user, item: fitted.trending(category="c7"),
        "history": lambda user, item: fitted.history(user, 10, types=["view"]),
        "where, fields": lambda user, item: fitted.recommend(
            user, where="price < 20", fields=["price", "brand"]
        ),
        "a new where": lambda user, item: fitted.recommend(
            user, where="price < :top", values={"top": next(prices)}
        ),
        "where, by the item": lambda user, item: fitted.similar_items(
            item, where="price < item.price"
        ),
        "diversity": lambda user, item: fitted.recommend(user, diversity=0.3),
        "rank 100": lambda user, item: fitted.rank(user, some_items),
        "audience": lambda user, item: fitted.audience(item, 100),
        "user_fields": lambda user, item: fitted.recommend(user_fields={"country": "n7"}),
        "similar_items, for a user": lambda user, item: fitted.similar_items(item, user=user),
        "similar_items, by basket": lambda user, item: fitted.similar_items(item, by="basket"),
        "similar_items, by content": lambda user, item: fitted.similar_items(item, by="content"),
        "a shelf with rules": lambda user, item: fitted.shelf("home", user),
        "three shelves": lambda user, item: fitted.shelves(
            ["similar", "yours", "rising"], user, items=[item]
        ),
    }


def features(shape, peer_of=None):
    """No peer has these. A call is set against a plain `recommend`, and a first one the fit."""
    frame, catalog, people = dated_shop(*shape)
    seconds, fitted = timed(partial(alsoliked.fit, frame, catalog=catalog, users=people, threads=2))
    rows, fit = {"fit": (seconds, None)}, ("the fit", seconds)
    pairs = frame.sample(CALLS, seed=0).select("user", "item").rows()
    firsts = {"first similar_items": (timed(fitted.similar_items, pairs[0][1])[0], fit)}
    asks = feature_questions(fitted, catalog["item"].sample(100, seed=0).to_list())
    for name, ask in asks.items():
        if (first := timed(ask, *pairs[0])[0]) > seconds / 20:
            firsts[f"first {name}"] = first, fit
        ours, plain = each_call([ask, asks["recommend"]], pairs)
        rows[name] = ours, ("recommend", plain)
    rows["recommend_all"] = (everyone := timed(fitted.recommend_all)[0]), fit
    for name, work in {
        "up_next_all": fitted.up_next_all,
        "buy_again_all": fitted.buy_again_all,
        "recommend_all, where": partial(fitted.recommend_all, where="price < 20", fields=["price"]),
        "recommend_all, diversity": partial(fitted.recommend_all, diversity=0.3),
    }.items():
        rows[name] = timed(work)[0], ("recommend_all", everyone)
    return rows | firsts


def questions(fitted):
    return {
        "recommend": lambda user, item: fitted.recommend(user),
        "explain": lambda user, item: fitted.recommend(user, explain=True),
        "exclude": lambda user, item: fitted.recommend(user, exclude=[item]),
        "1% category": lambda user, item: fitted.recommend(user, category="c7"),
        "per group": lambda user, item: fitted.recommend(user, max_per_group=1),
        "page 50": lambda user, item: fitted.recommend(user, offset=500),
        "cart": lambda user, item: fitted.recommend(items=[item]),
        "stranger": lambda user, item: fitted.recommend("stranger"),
        "similar items": lambda user, item: fitted.similar_items(item),
        "similar users": lambda user, item: fitted.similar_users(user),
        "predict": fitted.predict,
    }


def timed(work, *arguments):
    started = time.perf_counter()
    result = work(*arguments)
    return time.perf_counter() - started, result


def each_call(calls, pairs):
    """The median seconds of each function, taking turns. Each has a first call to warm up."""
    times = [[timed(call, *pair)[0] for call in calls] for pair in pairs]
    return [statistics.median(column) for column in zip(*times[1:], strict=True)]


def counted(work):
    """As `timed`, and then the page faults and the system's share of the processors' time."""
    before, timing, after = getrusage(RUSAGE_SELF), timed(work), getrusage(RUSAGE_SELF)
    user, system = after.ru_utime - before.ru_utime, after.ru_stime - before.ru_stime
    share = system / max(user + system, 1e-9)
    return *timing, f"{after.ru_minflt - before.ru_minflt:,} faults, {share:.0%} system"


def survey(shape, model, peer_of=None, bulk=True):
    """For each job: our seconds, the name and seconds of what it is set against, any counters."""
    frame, catalog = shop(*shape)
    pairs, rows = frame.sample(CALLS, seed=0).select("user", "item").rows(), {}
    peer = peer_of(frame, catalog, model) if peer_of else None

    def once(name, work, floor=None):
        seconds, result, counters = counted(work)
        theirs = peer and peer.whole_jobs.get(name)
        against = (theirs[0], timed(theirs[1])[0]) if theirs else floor and (floor, rows[floor][0])
        rows[name] = seconds, against, counters
        return result

    fitted = once("fit", lambda: alsoliked.fit(frame, model, threads=2))
    with_catalog = partial(alsoliked.fit, frame, model, catalog=catalog, threads=2)
    described = once("fit with a catalogue", with_catalog, "fit")
    once("first similar items", partial(described.similar_items, pairs[0][1]), "fit")
    once("first predict", partial(fitted.predict, *pairs[0]), "fit")
    asks = questions(fitted) | {name: questions(described)[name] for name in NEED_A_CATALOGUE}
    for name, ask in asks.items():
        floor = "recommend", asks["recommend"]
        who, theirs = peer.questions.get(name, floor) if peer else floor
        ours, other = each_call([ask, theirs], pairs)
        rows[name] = ours, (who, other)
    filtered, users = partial(described.recommend_all, category="c7"), len(fitted.users)
    some_pairs = frame.select("user", "item").head(100_000)
    for name, work, single, floor in (
        ("recommend_all", fitted.recommend_all, "recommend", "fit"),
        ("recommend_all, 1% category", filtered, "1% category", "recommend_all"),
        ("similar_items_all", described.similar_items_all, None, "fit"),
        ("similar_users_all", fitted.similar_users_all, "similar users", "fit"),
        ("predict 100,000 pairs", partial(fitted.predict_all, some_pairs), "predict", "fit"),
    ):
        count = len(some_pairs) if single == "predict" else users
        is_all_pairs = model in ("als", "user-knn")
        if bulk and not (single and is_all_pairs and rows[single][0] * count / 2 > MOST_SECONDS):
            once(name, work, floor)
    return rows


def measures(shape, peer_of=None):
    frame, _ = shop(*shape)
    against = peer_of and ("similaripy's cosine", timed(peer_of.table_of_ratings, frame)[0])
    return {
        name: (timed(partial(alsoliked.fit, frame, measure=name, threads=2))[0], against)
        for name in MEASURES
    }


def show(rows, smaller):
    for name, (seconds, against, *counters) in rows.items():
        cells = [f"    {name:34}{seconds * 1000:12,.3f} ms"]
        before, against_before = smaller.get(name, (None, None))[:2]
        if before:
            cells.append(f"{seconds / before:6.1f}x a tenth")
        if against:
            cells.append(f"{seconds / against[1]:8.2f}x the time of {against[0]}")
        if against and against_before and against[0] == against_before[0]:
            cells.append(f"({against[1] / against_before[1]:.1f}x a tenth)")
        print(*cells, *counters, flush=True)


def main():
    from benchmarks.width_peers import Peer

    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("shapes", nargs="*", help=", ".join(SHAPES))
    models = ["ease", "item-knn", "user-knn", "als", "blend", "measures", "features"]
    parser.add_argument("--models", nargs="+", default=models)
    parser.add_argument("--no-bulk", action="store_true", help="Leave out everyone's lists.")
    arguments = parser.parse_args()
    logging.disable()
    warnings.simplefilter("ignore")
    for model in arguments.models:
        others = {"measures": measures, "features": features}
        run = others.get(model, partial(survey, model=model, bulk=not arguments.no_bulk))
        run((300, 3_000, 9_000, 1.1), peer_of=Peer)  # Compiles and imports.
        for name in arguments.shapes or SHAPES:
            print(f"{model}, {name}", flush=True)
            users, items, events, slope = SHAPES[name]
            smaller = run((users // 10, max(100, items // 10), events // 10, slope), peer_of=Peer)
            show(run(SHAPES[name], peer_of=Peer), smaller)


if __name__ == "__main__":
    main()
