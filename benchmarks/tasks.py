"""The tasks in time and order, their baselines, and scoring that shares no code with ours.

A task is events to fit on and answers to find. Lists are frames of `user, item, rank`. With
`validation`, the answers are dropped and the same cut is made once more in what came before them.

    python -m benchmarks.tasks [--validation]   # the baselines
"""

import sys
from typing import NamedTuple

import polars as pl

from benchmarks.datasets import DATA

FUTURE = ["online-retail", "movietweetings", "ml-100k", "beauty-timed", "complete-journey"]
NEXT_ITEM = ["beauty", "lastfm", "ml-1m"]
NEXT_ORDER = ["complete-journey", "online-retail"]
HALF_LIVES = [1, 3, 7, 14, 30, 90, 365]
PAIR = ["user", "item"]
# Folder and file, separator, the places of user, item, rating and time, and the least like.
RATINGS = {
    "movietweetings": ("movietweetings/ratings.dat", ":", [0, 2, 4, 6], 7),
    "ml-100k": ("ml-100k/u.data", "\t", [0, 1, 2, 3], 4),
}


class Task(NamedTuple):
    train: pl.DataFrame
    """`user, item`, and `time` or `position`."""
    answers: pl.DataFrame
    """`user, item`. Visits also have their `items` so far, and `user` numbers the rows."""


def likes(name):
    """A timed set as `user, item, time`, with the ids of its files."""
    if name in RATINGS:
        file, separator, places, least = RATINGS[name]
        frame = pl.read_csv(DATA / file, separator=separator, has_header=False, infer_schema=False)
        user, item, rating, seconds = map(pl.nth, places)
        time = pl.from_epoch(seconds.cast(int))
        return frame.filter(rating.cast(int) >= least).select(user=user, item=item, time=time)
    if name == "online-retail":
        frame = pl.read_csv(DATA / "online-retail/all.csv.gz", infer_schema=False)
        frame = frame.filter(pl.col("CustomerID").is_not_null(), pl.col("Quantity").cast(int) > 0)
        user, time = pl.col("CustomerID").cast(float).cast(int), pl.col("InvoiceDate")
        return frame.select(user=user, item="StockCode", time=time.str.to_datetime())
    if name == "complete-journey":
        frame = pl.read_parquet(DATA / "complete-journey/transactions.parquet")
        return frame.select(user="household_id", item="product_id", time="transaction_timestamp")
    return pl.read_parquet(DATA / f"sequences/{name}.parquet")


def future(name, validation=False):
    """The items that known people first met in the last tenth of the events."""
    events = future(name).train if validation else likes(name)
    is_before = pl.col("time") < events["time"].sort()[int(len(events) * 0.9)]
    train, later = events.filter(is_before), events.filter(~is_before).select(PAIR).unique()
    answers = later.join(train, on="user", how="semi").join(train, on=PAIR, how="anti")
    return Task(train, answers.sort(PAIR))


def next_item(name, validation=False):
    """Each person's last item. Lists leave out what they have seen."""
    events = next_item(name).train if validation else likes(name)
    return _without_last(events, "position", least=2)


def next_order(name, validation=False):
    """The last order of those with three or more. An order is a distinct time."""
    events = next_order(name).train if validation else likes(name)
    return _without_last(events, "time", least=3)


def visits(validation=False):
    """The next item of each unfinished visit to Diginetica. It may be one of the visit's own."""
    train = pl.read_parquet(DATA / "sequences/diginetica.train.parquet")
    if not validation:
        asked = pl.read_parquet(DATA / "sequences/diginetica.test.parquet")
        return Task(train, asked.rename({"next": "item"}).with_row_index("user"))
    # Visits are numbered in order of time.
    is_before = pl.col("user") < train["user"].quantile(0.92)
    train, later = train.filter(is_before), train.filter(~is_before)
    later = later.join(train, on="item", how="semi").sort("user", "position")
    whole = later.group_by("user", maintain_order=True).agg(items="item")
    steps = later.with_columns(step=pl.int_range(pl.len()).over("user")).filter(pl.col("step") > 0)
    asked = steps.join(whole, on="user", maintain_order="left")
    asked = asked.select(pl.col("items").list.head(pl.col("step")), "item")
    return Task(train, asked.with_row_index("user"))


def _without_last(events, order, least):
    steps = pl.col(order)
    is_held = (steps == steps.max().over("user")) & (steps.n_unique().over("user") >= least)
    return Task(events.filter(~is_held), events.filter(is_held).select(PAIR).unique().sort(PAIR))


def scores(lists, answers, k=10):
    """Hit rate, NDCG and reciprocal rank at k, as means over everyone who has an answer."""
    lists, answers = (frame.cast(dict.fromkeys(PAIR, pl.String)) for frame in (lists, answers))
    rank = pl.col("rank")
    hits = lists.filter(rank <= k).join(answers, on=PAIR, how="semi")
    found = hits.group_by("user").agg(gain=(1 / (rank + 1).log(2)).sum(), first=rank.min())
    people = answers.group_by("user").len()
    found = found.join(people, on="user")
    ideal = (1 / pl.Series(range(2, k + 2)).log(2)).cum_sum()
    return {
        "hr": len(found) / len(people),
        "ndcg": (found["gain"] / ideal.gather(found["len"].clip(1, k) - 1)).sum() / len(people),
        "mrr": (1 / found["first"]).sum() / len(people),
    }


def trending(task, half_life=None, k=10):
    """Unseen items by their people, each decayed from their last time. Popular, with no days."""
    met = task.train.group_by(PAIR).agg(pl.col("time").max())
    days = (pl.col("time").max() - pl.col("time")).dt.total_seconds() / 86_400
    met = met.with_columns(weight=0.5 ** (days / half_life) if half_life else 1)
    items = met.group_by("item").agg(pl.col("weight").sort().sum())
    items = items.sort("weight", "item", descending=[True, False]).with_row_index("place")
    reach = task.answers.select("user").unique().join(met.group_by("user").len(), on="user")
    places = pl.int_ranges(pl.col("len") + k, dtype=items["place"].dtype)
    offered = reach.select("user", place=places).explode("place").join(items, on="place")
    return _ranked(offered.join(met, on=PAIR, how="anti").sort("place"), k)


def best_trending(task):
    """The NDCG@10 and half-life of the trending list that does best on the answers."""
    return max((scores(trending(task, days), task.answers)["ndcg"], days) for days in HALF_LIVES)


def most_bought(task, k=10):
    """A person's items by the orders that held them, then by the latest."""
    time = pl.col("time")
    bought = task.train.group_by(PAIR).agg(orders=time.n_unique(), latest=time.max())
    return _ranked(bought.sort("orders", "latest", "item", descending=[True, True, False]), k)


def _ranked(ordered, k):
    lists = ordered.select(*PAIR, rank=pl.int_range(1, pl.len() + 1).over("user"))
    return lists.filter(pl.col("rank") <= k)


def main(validation):
    for name in FUTURE:
        task = future(name, validation)
        popular, (best, days) = scores(trending(task), task.answers)["ndcg"], best_trending(task)
        print(f"The future, {name}: popular {popular:.4f}, trending {best:.4f} at {days} days")
    for name in NEXT_ORDER:
        task = next_order(name, validation)
        ndcg = scores(most_bought(task), task.answers)["ndcg"]
        print(f"The next order, {name}: most bought {ndcg:.4f}")


if __name__ == "__main__":
    main("--validation" in sys.argv)
