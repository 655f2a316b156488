"""What the service's and Django's width benchmarks share: a shop at two sizes, and the table."""

import argparse
import statistics
import time
from typing import NamedTuple

import polars as pl

from benchmarks.width import shop, timed

# Users, items and events of each larger shop, and how steeply the items' appeal falls. In the
# first, most items are never met, and one has an eighth of the events. The second's people come
# back every week.
SHAPES = {"library": (100_000, 500_000, 300_000, 1.1), "grocer": (4_000, 30_000, 800_000, 0.8)}
CALLS, SECONDS_A_JOB = 31, 1.0
BLOCKBUSTER, COLLECTOR = "urn:example:shop:item:0", "urn:example:shop:user:collector"
# At ten times the size, a seek stays well under this.
SUSPECT_GROWTH = 3
CHEAP = {"where": "price < :top and brand != 'b7'", "values": {"top": 30}}
RULES = {"boost": [{"where": "brand = 'b3'", "by": 1.5}], "diversity": 0.3, **CHEAP}
SHELVES = {
    "home": {},
    "split": {},
    "ruled": {**RULES, "public_fields": ["price"]},
    "similar": {"ask": "similar_items", "fill": ["trending"], "public_fields": ["price"]},
    "recent": {"ask": "history"},
}
VARIANTS = {"control": {}, "rising": {"ask": "trending"}}


class Timing(NamedTuple):
    first: float
    median: float
    floor: float


def options(description):
    parser = argparse.ArgumentParser(description=description)
    parser.add_argument("--shape", choices=SHAPES, default="library")
    parser.add_argument("--scale", type=float, default=1, help="Multiplies both sizes.")
    parser.add_argument("--only", nargs="+", metavar="TEXT", help="Just the jobs with such a name.")
    return parser


def shops(arguments):
    """The smaller shop and then the larger: its events, its catalogue and its people's fields."""
    *large, slope = SHAPES[arguments.shape]
    for share in (0.1, 1):
        size = [round(count * arguments.scale * share) for count in large]
        print("Up to {:,} users and {:,} items; {:,} events".format(*size), flush=True)
        yield mixed_shop(*size, slope, has_orders=arguments.shape == "grocer")


def mixed_shop(users, items, events, slope, has_orders):
    """Marks and ratings, or else views and weekly orders. One person likes 1% of the items."""
    frame, catalog = shop(users, items, events, slope)
    catalog, number = catalog.sort("item"), pl.int_range(pl.len())
    kinds = ("view", "rating", "purchase") if has_orders else ("dislike", "rating", "like")
    kind = pl.col("rating").replace_strict([2, 4, 5], kinds)
    own = catalog.gather_every(100).select(user=pl.lit(COLLECTOR), item="item", type=pl.lit("like"))
    frame = pl.concat([frame.select("user", "item", type=kind), own])
    seconds = 1_700_000_000 + number * 60
    frame = frame.with_columns(
        rating=pl.when(pl.col("type") == "rating").then(number % 5 + 1),
        time=pl.from_epoch(seconds),
        basket=pl.format("{}/{}", "user", seconds // 604_800) if has_orders else "user",
    )
    catalog = catalog.with_columns(
        title=pl.format("The Book of {}", "group"),
        price=(number * 37 % 1000) / 10,
        brand=pl.format("b{}", pl.col("group") % 300),
    )
    people = frame.select(pl.col("user").unique().sort())
    return frame, catalog, people.with_columns(country=pl.format("land {}", number % 20))


def stock(store, frame, catalog, people):
    """With shelves, and a report in which a tenth of the people were served and some clicked."""
    store.import_events(frame, catalog=catalog, users=people)
    for name, settings in SHELVES.items():
        store.set_shelf(name, **settings)
    store.experiment("split", VARIANTS)
    pages = {user: store.shelf("split", user) for user in people["user"].gather_every(10)}
    store.record_many(
        {"user": user, "item": page[0].id, "type": "purchase", "recommendation": page.id}
        for user, page in list(pages.items())[::10]
    )
    store.flush()
    store.refresh()


def pairs(frame):
    """A person and an item for each call, none twice, so that each delete has work to do."""
    usual = frame.filter(pl.col("user") != COLLECTOR, pl.col("item") != BLOCKBUSTER)
    drawn = (usual[role].unique().sort().sample(2 * CALLS, seed=0) for role in ("user", "item"))
    return list(zip(*drawn, strict=True))


def beside(call, floor, arguments):
    """The two take turns, so that noise hits both. A slow job gets fewer calls."""
    ours, floors, deadline = [], [], None
    for given in arguments[:CALLS]:
        ours.append(timed(call, *given)[0])
        floors.append(timed(floor, *given)[0])
        deadline = deadline or time.perf_counter() + SECONDS_A_JOB
        if len(ours) > 1 and time.perf_counter() > deadline:
            break
    return Timing(ours[0], *(statistics.median(times[1:] or times) for times in (ours, floors)))


def is_chosen(name, only):
    return not only or any(text in name for text in only)


def show(small, large):
    print(f"{'':44}{'small, ms':>10}{'x floor':>9}{'large, ms':>11}{'x floor':>9}", end="")
    print(f"{'first, ms':>11}{'growth':>8}")
    for name, after in large.items():
        before = small[name]
        growth = after.median / before.median
        cells = (
            f"{one.median * 1e3:10.2f}{one.median / one.floor:9.1f}" for one in (before, after)
        )
        flag = "  grows" * (growth > SUSPECT_GROWTH)
        print(f"{name:44}{' '.join(cells)}{after.first * 1e3:11.1f}{growth:8.1f}{flag}")
