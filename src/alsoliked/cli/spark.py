"""`--spark`: the commands that make every list, `fit` and `publish`, on a cluster."""

import os
import warnings
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, NamedTuple

import typer

from alsoliked.cli.flags import Given
from alsoliked.errors import InputError
from alsoliked.notices import notice
from alsoliked.ranking.signature import is_saved_model

if TYPE_CHECKING:
    from pyspark.sql import DataFrame

    from alsoliked.spark import SparkRecommender

Master = Annotated[
    str | None,
    typer.Option(
        "--spark", metavar="MASTER_URL", help="Run on this Spark cluster, on a folder of Parquet."
    ),
]
BlockSize = Annotated[
    int | None,
    typer.Option(metavar="N", help="With --spark: entries in a block. Fewer take less memory."),
]
# Text, since a Path would turn s3a://bucket into s3a:/bucket.
Output = Annotated[
    str | None,
    typer.Option(
        "--output",
        "-o",
        metavar="FILE",
        help="Write here; the extension sets the format. With --spark, a new folder of Parquet.",
    ),
]


class Job(NamedTuple):
    model: "SparkRecommender"
    output: str

    def write(self, lists: "DataFrame") -> None:
        from alsoliked.spark.failures import explained

        with explained(), self.model:
            lists.write.mode("errorifexists").parquet(self.output)
        notice(f"Wrote the lists to {self.output}.")


def wanted(master: str | None, block_size: int | None) -> bool:
    if master is None and block_size is not None:
        raise InputError("--block-size is for Spark. Add --spark MASTER_URL, or leave it out.")
    return master is not None


def check_offered(*names: str) -> None:
    """Of a question and its options, before a cluster is asked for anything."""
    for name in {"buy_again", "diversity"}.intersection(names):
        raise InputError(f"{name} does not run on Spark.")


def fitted(
    master: str | None, block_size: int | None, source: str, given: Given
) -> "SparkRecommender":
    if is_saved_model(source):
        raise InputError(f"{source} is a saved model. --spark reads events, from Parquet.")
    # PySpark says so at every step, though no data goes through pandas here.
    warnings.filterwarnings("ignore", "PySpark does not yet fully support pandas")
    import alsoliked.spark

    return alsoliked.spark.fit(source, master=master, block_size=block_size, **given)


def job(
    master: str | None,
    block_size: int | None,
    source: str,
    given: Given,
    everyone: bool,
    output: str | None,
    format: str | None,
) -> Job:
    """Check where the lists are to go, and only then fit."""
    if not everyone:
        raise InputError(
            "--spark makes every list, so it needs --all. For one item or cart, save a model "
            "with `alsoliked fit --spark` and ask that."
        )
    if output is None or output == "-":
        raise InputError("--spark writes a folder of Parquet. Name it with --output FOLDER.")
    if format not in (None, "parquet") or Path(output).suffix in (".csv", ".json", ".jsonl"):
        raise InputError("--spark writes only Parquet. Leave out --format, and name a folder.")
    if os.path.lexists(output):
        raise InputError(f"{output} exists, and --spark replaces nothing. Name a new folder.")
    return Job(fitted(master, block_size, source, given), output)
