"""Training and held-out parts of the public sets, and scoring that shares no code with ours.

With `validation`, the test part is dropped and a seeded share of the training part takes its place.
"""

import numpy as np
import polars as pl

from alsoliked.data.preferences import Preferences
from alsoliked.data.rules import Rules
from alsoliked.files.options import ReadOptions
from alsoliked.files.reading import read_events
from benchmarks.datasets import DATA

SMALL = ["ml-1m", "steam", "lastfm", "online-retail", "citeulike-a", "amazon-beauty"]
RAW = {
    "steam": "steam/steam-200k.csv",
    "lastfm": "lastfm/user_artists.dat",
    "online-retail": "online-retail/all.csv.gz",
    "ml-100k": "ml-100k/u.data",
}
PAIR = ["user", "item"]


def hold_out(pairs, share, seed):
    """A random share of each user's pairs, never all of them, and first the rest."""
    random = np.random.default_rng(seed)
    pairs = pairs.sort(PAIR).with_columns(draw=random.random(len(pairs)))
    rank, size = pl.col("draw").rank("ordinal").over("user"), pl.len().over("user")
    is_held = (rank <= size * share + pl.col("draw").first().over("user")) & (rank < size)
    return pairs.filter(~is_held).drop("draw"), pairs.filter(is_held).drop("draw")


def hold_out_last(pairs, share):
    """The same for each user's last pairs, in the order given."""
    is_held = pl.int_range(pl.len()).over("user") >= (pl.len().over("user") * (1 - share)).ceil()
    return pairs.filter(~is_held), pairs.filter(is_held)


def split(name, validation=False):
    train = pl.read_parquet(DATA / f"splits/{name}.train.parquet")
    if validation:
        return hold_out(train, 0.15, seed=1)
    return train, pl.read_parquet(DATA / f"splits/{name}.test.parquet")


def raw_split(name, validation=False):
    """A file's events without a fifth of its liked pairs; the other liked pairs; and that fifth."""
    events = read_events(DATA / RAW[name], ReadOptions()).events
    events = events.take(events.user >= 0)
    liked = Preferences.from_events(events, Rules(), quiet=True).histories.liked
    pairs = pl.DataFrame({"user": liked.per_entry(np.arange(liked.height)), "item": liked.columns})
    train, test = hold_out(pairs, 0.2, seed=0)
    if validation:
        train, test = hold_out(train, 0.15, seed=1)
    gone, width = pairs.join(train, on=PAIR, how="anti"), len(events.items)
    keys = events.user.astype(np.int64) * width + events.item
    kept = events.take(~np.isin(keys, (gone["user"] * width + gone["item"]).to_numpy()))

    def named(frame):
        users, items = pl.Series(events.users.labels), pl.Series(events.items.labels)
        return pl.DataFrame({"user": users[frame["user"]], "item": items[frame["item"]]})

    return kept, named(train), named(test)


def rating_folds(name, validation=False):
    """The five published folds of ML-100K, or five seeded ones of ML-1M."""
    for fold in range(5):
        if name == "ml-100k":
            train, test = (
                pl.read_csv(
                    DATA / f"ml-100k/u{fold + 1}.{part}",
                    separator="\t",
                    has_header=False,
                    new_columns=[*PAIR, "rating", "time"],
                ).drop("time")
                for part in ("base", "test")
            )
        else:
            ratings = pl.read_parquet(DATA / "ml-1m/ratings.parquet")[:, :3]
            ratings.columns = [*PAIR, "rating"]
            is_held = np.random.default_rng(0).permutation(len(ratings)) % 5 == fold
            train, test = ratings.filter(~is_held), ratings.filter(is_held)
        if validation:
            is_held = np.random.default_rng(1).random(len(train)) < 0.1
            train, test = train.filter(~is_held), train.filter(is_held)
        yield train, test


def ndcg_and_recall(lists, test, k=10):
    """Means over the users in `test`, from a frame of `user, item, rank`."""
    lists, test = (frame.with_columns(pl.col(PAIR).cast(pl.String)) for frame in (lists, test))
    hits = lists.filter(pl.col("rank") <= k).join(test, on=PAIR)
    gains = hits.group_by("user").agg(gain=(1 / (pl.col("rank") + 1).log(2)).sum(), hits=pl.len())
    users = test.group_by("user").len().join(gains, on="user", how="left").fill_null(0)
    sizes, ideal = users["len"].to_numpy(), np.cumsum(1 / np.log2(np.arange(k) + 2))
    ndcg = users["gain"].to_numpy() / ideal[np.minimum(sizes, k) - 1]
    return ndcg.mean(), (users["hits"].to_numpy() / sizes).mean()


def ndcg(recommender, test, **filters):
    return ndcg_and_recall(recommender.recommend_all(10, **filters), test)[0]
