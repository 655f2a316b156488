"""From a file to preferences: clean against bare Polars, messy against clean, and growth.

python -m benchmarks.reading [clean | messy | growth [FORM ...]]
"""

import gzip
import logging
import sys

import numpy as np
import polars as pl

from alsoliked.data.preferences import Preferences
from alsoliked.data.rules import Rules
from alsoliked.files.reading import read_events
from benchmarks.datasets import cached, events_csv
from benchmarks.timing import peak_megabytes, race, report

# Ten times the rows may take this many times the seconds and the memory.
LINEAR = 12
SIZES = (1_000, 1_000_000, 10_000_000)


def preferences(path):
    return Preferences.from_events(read_events(path).events, Rules())


def bare_polars(path):
    return pl.read_csv(path).with_columns(pl.col("user", "item").cast(pl.Categorical))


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


if __name__ == "__main__":
    logging.disable()
    jobs = {"clean": clean, "messy": messy, "growth": growth, "load": preferences}
    if sys.argv[1:]:
        sys.exit(not jobs[sys.argv[1]](*sys.argv[2:]))
    sys.exit(not all([growth(), clean(), messy()]))
