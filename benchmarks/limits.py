"""Start-up times, and memory on data made to be awkward. Run as: python -m benchmarks.limits"""

import os
import subprocess
import sys
import tempfile

import numpy as np
import polars as pl

from benchmarks import datasets
from benchmarks.timing import peak_megabytes, race

ALSOLIKED = [sys.executable, "-m", "alsoliked"]


def within(job, value, limit, unit):
    print(f"{job}: {value:.3g} {unit} (limit {limit}, {'met' if value <= limit else 'MISSED'})")
    return value <= limit


def seconds(command, rounds):
    return race({"ours": lambda: subprocess.run(command, capture_output=True, check=True)}, rounds)[
        0
    ]["ours"]


def write_crowd_and_bot(path):
    """200,000 people who all share one item, and a bot with 50,000."""
    people, random = np.arange(200_000), np.random.default_rng(0)
    user = np.concatenate([people, people, np.full(50_000, -1)])
    item = np.concatenate([people * 0, random.integers(50_000, size=200_000), np.arange(50_000)])
    pl.DataFrame({"user": user, "item": item}).write_parquet(path)


def main():
    os.environ.pop("PYTHONDONTWRITEBYTECODE", None)
    met = []
    with tempfile.TemporaryDirectory() as folder:
        crowd = datasets.cached("crowd.parquet", write_crowd_and_bot)
        for model in ("item-knn", "user-knn", "ease"):
            peak = peak_megabytes([*ALSOLIKED, "fit", crowd, "--model", model, "-o", f"{folder}/m"])
            met.append(within(f"a crowd and a bot, {model}", peak / 1024, 2, "GB"))
        os.environ["NUMBA_CACHE_DIR"] = folder
        met.append(within("the first demo", seconds([*ALSOLIKED, "demo"], 1), 4, "s"))
        met.append(within("demo", seconds([*ALSOLIKED, "demo"], 5), 1, "s"))
    met.append(within("--help", seconds([*ALSOLIKED, "--help"], 5), 0.3, "s"))
    met.append(within("import", seconds([sys.executable, "-c", "import alsoliked"], 5), 0.3, "s"))
    sys.exit(not all(met))


if __name__ == "__main__":
    main()
