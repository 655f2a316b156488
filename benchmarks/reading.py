"""Each reader and writer beside the bare library call, and a 10M-row file to preferences.

python -m benchmarks.reading [floors] [NAME ...] [--rows N]    at N rows and a tenth of that
python -m benchmarks.reading clean | messy | growth [FORM ...]
"""

import argparse
import gzip
import logging
import sqlite3
import sys
import tempfile
from contextlib import closing
from functools import partial
from pathlib import Path

import fastexcel
import numpy as np
import pandas as pd
import polars as pl
import scipy.sparse

from alsoliked.data.preferences import Preferences
from alsoliked.data.rules import Rules
from alsoliked.files.catalog.reading import read_catalog
from alsoliked.files.options import ReadOptions
from alsoliked.files.output.writing import FORMATS, write_frame
from alsoliked.files.reading import read_events
from benchmarks.datasets import cached, events_csv
from benchmarks.timing import peak_megabytes, race, report

# Ten times the rows may take this many times the seconds and the memory.
LINEAR = 12
SIZES = (1_000, 1_000_000, 10_000_000)


def preferences(path):
    return Preferences.from_events(read_events(path).events, Rules())


def interned(frame):
    return frame.with_columns(pl.col("user", "item").cast(pl.String).cast(pl.Categorical))


def bare_polars(path):
    return interned(pl.read_csv(path))


def ratings(rows=None):
    """The 10M set with half-star ratings and times to the second."""
    frame = pl.read_csv(events_csv(), n_rows=rows)
    random = np.random.default_rng(0)
    seconds = pl.Series(random.integers(1_500_000_000, 1_700_000_000, len(frame)))
    return frame.with_columns(
        rating=random.integers(1, 11, len(frame)) / 2, time=pl.from_epoch(seconds)
    )


def write_dated(path):
    ratings().write_csv(path, datetime_format="%Y-%m-%d %H:%M:%S")


def write_messy(path):
    """The rows of `write_dated` as a European spreadsheet user might hand them over."""
    row = pl.int_range(pl.len())
    frame = ratings().with_columns(
        user=pl.when(row % 7 == 0).then(" " + pl.col("user") + " ").otherwise("user"),
        item=pl.when(row % 5 == 0).then('"' + pl.col("item") + '"').otherwise("item"),
        rating=pl.col("rating").cast(pl.String).str.replace(".", ",", literal=True),
    )
    frame.columns = ["Customer ID", "Product", "Stars", "Date"]
    with path.open("wb") as file:
        file.write("sep=;\r\nÉvaluations\r\n\r\n".encode("cp1252"))
        for number, part in enumerate(frame.iter_slices(10_000)):
            text = part.write_csv(
                separator=";",
                line_terminator="\r\n",
                quote_style="never",
                include_header=not number,
                datetime_format="%d/%m/%Y %H:%M:%S",
            )
            file.write(text.encode() + b";;;\r\n;sku-1;3;\r\n")
        file.write(b"Total;;27500000;\r\n")


def write_gzip(frame, path):
    with gzip.open(path, "wb", compresslevel=1) as file:
        file.write(frame.write_csv().encode())


FORMS = {
    "csv": lambda frame, path: frame.write_csv(path),
    "tsv": lambda frame, path: frame.write_csv(path, separator="\t"),
    "dat": lambda frame, path: path.write_text(frame.write_csv().replace(",", "::")),
    "csv.gz": write_gzip,
    "parquet": lambda frame, path: frame.write_parquet(path),
    "jsonl": lambda frame, path: frame.write_ndjson(path),
    "json": lambda frame, path: frame.write_json(path),
}


def saved_as(form, rows):
    return cached(f"{rows}.{form}", lambda to: FORMS[form](ratings(rows).drop("time"), to))


def save(form):
    return [saved_as(form, rows) for rows in SIZES]


def clean():
    met = []
    files = {
        "ids": events_csv(),
        "ids and ratings": saved_as("csv", SIZES[-1]),
        "ids, ratings and dates": cached("10m-dated.csv", write_dated),
    }
    for job, path in files.items():
        contenders = {
            "ours": lambda p=path: preferences(p),
            "polars": lambda p=path: bare_polars(p),
        }
        met.append(report(f"Clean CSV of {job}", race(contenders)[0], target=0.5))
    return all(met)


def messy():
    tidy, untidy = cached("10m-dated.csv", write_dated), cached("10m-messy.csv", write_messy)
    one, other = (read_events(path).events for path in (tidy, untidy))
    assert (one.users.texts, one.items.texts) == (other.users.texts, other.items.texts)
    for column in ("user", "item", "value", "time"):
        assert np.array_equal(getattr(one, column), getattr(other, column))
    del one, other
    seconds, _ = race({"ours": lambda: preferences(untidy), "clean": lambda: preferences(tidy)})
    return report("Messy CSV", seconds, target=0.5)


def growth(*forms):
    """The memory is a whole process's, less that of one which reads a thousand rows."""
    met = []
    for form in forms or FORMS:
        paths, load = save(form), [sys.executable, "-m", "benchmarks.reading", "load"]
        least, *peaks = (peak_megabytes([*load, path]) for path in paths)
        seconds, _ = race({path: lambda path=path: len(preferences(path).users) for path in paths})
        small, large = (
            np.array([seconds[path], peak - least])
            for path, peak in zip(paths[1:], peaks, strict=True)
        )
        met.append(all(large <= LINEAR * small))
        print(
            f"{form}: 1M rows {small[0]:.2f} s, {small[1]:.0f} MB; 10M rows {large[0]:.2f} s, "
            f"{large[1]:.0f} MB ({'linear' if met[-1] else 'MISSED'})",
            flush=True,
        )
    return all(met)


def made_up(rows):
    """Ratings by a user for every twenty rows, of an item for every hundred."""
    random = np.random.default_rng(0)
    ids = {"user": random.integers(rows // 20 + 1, size=rows)}
    ids["item"] = random.integers(rows // 100 + 1, size=rows)
    frame = pl.DataFrame({**ids, "rating": random.integers(1, 11, rows) / 2})
    return frame.with_columns(user=pl.format("user-{}", "user"), item=pl.format("sku-{}", "item"))


# Each of these prepares a job on a frame, and returns our call and the bare one.


def file_job(write, bare, frame, path):
    write(frame, path)
    return lambda: read_events(path), lambda: interned(bare(path))


def bare_workbook(path):
    return pl.DataFrame(fastexcel.read_excel(path).load_sheet(0))


def memory_job(convert, bare, frame, path):
    source = convert(frame)
    return lambda: read_events(source), lambda: bare(source)


def query_job(frame, path):
    query = "select * from ratings"
    with closing(sqlite3.connect(path)) as database, database:
        database.execute("create table ratings (user, item, rating)")
        database.executemany("insert into ratings values (?, ?, ?)", frame.iter_rows())

    def bare():
        with closing(sqlite3.connect(path)) as database:
            return bare_tuples(database.execute(query).fetchall())

    return lambda: read_events(f"sqlite:///{path}", ReadOptions(query=query)), bare


def bare_tuples(rows):
    return interned(pl.DataFrame(rows, ["user", "item", "rating"], orient="row"))


def bare_pandas(frame):
    return pd.factorize(frame["user"]), pd.factorize(frame["item"])


def as_matrix(frame):
    places = tuple(frame[name].rank("dense").to_numpy() for name in ("user", "item"))
    return scipy.sparse.csr_array((frame["rating"].to_numpy(), places))


def catalog_job(frame, path):
    number = pl.int_range(pl.len())
    frame.select(
        item=pl.format("sku-{}", number),
        title=pl.format("Product number {}", number),
        categories=pl.format("c{}|d{}", number % 100, number % 7),
        available=number % 9 > 0,
    ).write_csv(path)
    split = pl.col("categories").str.split("|")
    return lambda: read_catalog(path), lambda: pl.read_csv(path).with_columns(split).rows()


def baskets_job(frame, path):
    lines = frame.group_by(pl.int_range(pl.len()) // 5).agg(pl.col("item").str.join(","))
    path.write_text("\n".join(lines["item"]))

    def bare():
        lines = pl.read_csv(path, separator="\t", has_header=False).to_series()
        return lines.str.split(",").explode().cast(pl.Categorical)

    return lambda: read_events(path, ReadOptions(baskets=True)), bare


def writing_job(format, frame, path):
    """The frame is as `recommend_all` gives it. A table's floor is CSV, having no bare call."""
    ids = [pl.col(name).cast(pl.Enum(frame[name].unique())) for name in ("user", "item")]
    frame = frame.select(*ids, rank=pl.int_range(pl.len()) % 10 + 1)
    frame = frame.with_columns(score=np.random.default_rng(0).random(len(frame), np.float32))
    bare = FORMS.get(format, FORMS["csv"])
    return lambda: write_frame(frame, path, format), lambda: bare(frame, path)


JOBS = {
    "csv": partial(file_job, FORMS["csv"], pl.read_csv),
    "csv.gz": partial(file_job, write_gzip, pl.read_csv),
    "parquet": partial(file_job, FORMS["parquet"], pl.read_parquet),
    "jsonl": partial(file_job, FORMS["jsonl"], pl.read_ndjson),
    "json": partial(file_job, FORMS["json"], pl.read_json),
    "xlsx": partial(file_job, pl.DataFrame.write_excel, bare_workbook),
    "sql": query_job,
    "polars": partial(memory_job, pl.DataFrame, interned),
    "pandas": partial(memory_job, pl.DataFrame.to_pandas, bare_pandas),
    "dicts": partial(memory_job, pl.DataFrame.to_dicts, lambda rows: interned(pl.DataFrame(rows))),
    "tuples": partial(memory_job, pl.DataFrame.rows, bare_tuples),
    "matrix": partial(memory_job, as_matrix, lambda matrix: matrix.tocoo(copy=True)),
    "catalog": catalog_job,
    "baskets": baskets_job,
    **{f"write-{format}": partial(writing_job, format) for format in FORMATS},
}
# The share of the rows that these jobs get.
SMALLER = {"xlsx": 0.1, "catalog": 0.5}


def floors(*names, rows):
    for name in names or JOBS:
        figures = []
        for size in (int(rows * SMALLER.get(name, 1)) // part for part in (10, 1)):
            with tempfile.TemporaryDirectory() as folder:
                ours, bare = JOBS[name](made_up(size), Path(folder, f"data.{name}"))
                ours()
                seconds, _ = race({"ours": ours, "bare": bare})
            ratio = seconds["ours"] / seconds["bare"]
            figures.append(f"{size:>10,} rows {seconds['ours']:6.3f} s, {ratio:4.1f}x bare")
        print(f"{name:<14}{';'.join(figures)}", flush=True)
    return True


def main():
    parser = argparse.ArgumentParser(usage=__doc__)
    parser.add_argument("words", nargs="*", metavar="NAME", help=", ".join(JOBS))
    parser.add_argument("--rows", type=int, default=1_000_000)
    arguments = parser.parse_args()
    logging.disable()
    jobs = {"clean": clean, "messy": messy, "growth": growth, "load": preferences}
    jobs["floors"], words = partial(floors, rows=arguments.rows), arguments.words
    job = jobs[words.pop(0) if words and words[0] in jobs else "floors"]
    sys.exit(not job(*words))


if __name__ == "__main__":
    main()
