"""The data that benchmarks run on. Generated sets are kept in a temporary folder."""

import os
import tempfile
from pathlib import Path

import numpy as np
import polars as pl
import scipy.sparse

from benchmarks.synthetic import ratings_matrix

DATA = Path(os.environ.get("ALSOLIKED_DATA", Path(__file__).parents[2] / "shared" / "data"))
CACHE = Path(tempfile.gettempdir()) / "alsoliked-benchmarks"


def cached(name, write):
    """The path of a generated file, made by `write(path)` if it is not there yet."""
    path = CACHE / name
    if not path.exists():
        CACHE.mkdir(exist_ok=True)
        partial = path.with_name(f"{os.getpid()}-{name}")
        write(partial)
        partial.replace(path)
    return path


def matrix(name):
    """A users x items matrix of ratings (ones for Gowalla): ml-1m, gowalla or 10m."""
    if name == "10m":
        path = cached("10m.npz", lambda to: scipy.sparse.save_npz(to, ratings_matrix(), False))
        return scipy.sparse.load_npz(path)
    file = {"ml-1m": "ml-1m/ratings.parquet", "gowalla": "splits/gowalla.train.parquet"}[name]
    frame = pl.read_parquet(DATA / file)
    user, item = (np.unique(frame[:, side].to_numpy(), return_inverse=True)[1] for side in (0, 1))
    values = frame[:, 2].to_numpy() if frame.width > 2 else np.ones(len(frame))
    return scipy.sparse.csr_matrix((values.astype(np.float32), (user, item)))


def events_csv():
    """The 10M set as shuffled `user,item` rows with text ids."""

    def write(path):
        pairs = matrix("10m").tocoo()
        frame = pl.DataFrame({"user": pairs.row, "item": pairs.col})
        frame = frame.select(user=pl.format("user-{}", "user"), item=pl.format("sku-{}", "item"))
        frame.sample(fraction=1, shuffle=True, seed=0).write_csv(path)

    return cached("10m.csv", write)
