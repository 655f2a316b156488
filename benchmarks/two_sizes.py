"""What the service's and Django's width benchmarks share: a shop at two sizes, and the table."""

import argparse
import statistics
import time
from typing import NamedTuple

import polars as pl

from benchmarks.width import shop, timed

# Users, items and events of the larger shop. Most items are never met, and the first has an
# eighth of the events.
LARGE, SLOPE = (100_000, 500_000, 300_000), 1.1
CALLS, SECONDS_A_JOB = 31, 1.0
BLOCKBUSTER, COLLECTOR = "urn:example:shop:item:0", "urn:example:shop:user:collector"
# At ten times the size, a seek stays well under this.
SUSPECT_GROWTH = 3


class Timing(NamedTuple):
    first: float
    median: float
    floor: float


def options(description):
    parser = argparse.ArgumentParser(description=description)
    parser.add_argument("--scale", type=float, default=1, help="Multiplies both sizes.")
    parser.add_argument("--only", nargs="+", metavar="TEXT", help="Just the jobs with such a name.")
    return parser


def sizes(scale):
    return [[round(count * scale * share) for count in LARGE] for share in (0.1, 1)]


def mixed_shop(users, items, events):
    """Likes, dislikes and ratings, with times and baskets. One person likes 1% of the items."""
    frame, catalog = shop(users, items, events, SLOPE)
    own = catalog.sort("item").gather_every(100).select(user=pl.lit(COLLECTOR), item="item")
    frame = pl.concat([frame, own.with_columns(rating=pl.lit(5, pl.Int64))])
    kind = pl.col("rating").replace_strict({2: "dislike", 4: "rating", 5: "like"})
    frame = frame.with_columns(
        type=kind,
        rating=pl.when(kind == "rating").then(pl.int_range(pl.len()) % 5 + 1),
        time=pl.from_epoch(1_700_000_000 + pl.int_range(pl.len()) * 60),
        basket="user",
    )
    return frame, catalog.with_columns(title=pl.format("The Book of {}", "group"))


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
