"""Compile the kernels that the service needs, by using each model on made-up events."""

import tempfile
from pathlib import Path

import numpy as np
import polars as pl

import alsoliked
from alsoliked.server.warming import warm

MODELS = [
    None,
    alsoliked.ItemKNN(),
    alsoliked.UserKNN(),
    alsoliked.ALS(iterations=1),
]


def made_up(count, items):
    """Orders, some of them rated."""
    random = np.random.default_rng(0)
    user = random.integers(0, count // 20, count)
    day = random.integers(0, 60, count)
    columns = {
        "user": pl.Series(user).cast(pl.String) + "u",
        "item": pl.Series((random.random(count) ** 3 * items).astype(int)).cast(pl.String) + "i",
        "order_id": user * 10 + day // 6,
        "time": 1_700_000_000 + day * 86_400,
        "rating": random.integers(1, 6, count),
    }
    return pl.DataFrame(columns)


def main():
    events = made_up(20_000, 400)
    catalog = pl.DataFrame({"item": ["0i", "1i"], "title": ["Red tent", "Blue tent"]})
    for model in MODELS:
        for some in (events, events.drop("rating"), events.select("user", "item")):
            fitted = alsoliked.fit(some, model, catalog=catalog)
            warm(fitted)
            fitted.recommend_all()
    # The default model has other ways for many people and for many items, whose numbers also take
    # a wider type past 65,536.
    warm(alsoliked.fit(made_up(4_000, 1_000)))
    warm(alsoliked.fit(made_up(400_000, 200_000).select("user", "item")))
    with tempfile.TemporaryDirectory() as folder:
        events.write_csv(export := Path(folder, "events.csv"))
        with alsoliked.connect(Path(folder, "shop.db")) as store:
            warm(store)
            store.import_events(export)
            store.record("new", "0i", "view")
            warm(store)


if __name__ == "__main__":
    main()
