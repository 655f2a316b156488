"""Sending a Python function to the executors, with all that it holds."""

import functools
import gc
import hashlib
import os
import pickle
import tempfile
import uuid
from collections.abc import Callable, Iterable, Iterator
from pathlib import Path
from typing import Any

from pyspark.serializers import CloudPickleSerializer
from pyspark.sql import DataFrame, is_remote
from pyspark.sql.types import StructType

from alsoliked.spark.failures import explained, for_the_driver

Batches = Iterable[Any]

# Spark Connect sends a query with all its functions as one message, of 128 MB at most.
MOST_BYTES_IN_A_QUERY = 16 * 2**20


def mapped(
    frame: DataFrame, run: Callable[[Batches], Iterator[Any]], schema: str | StructType
) -> DataFrame:
    """`run` turns the Arrow batches of each partition into others."""
    # Spark Connect pickles a task again for each query, and finds what it has persisted only if
    # the bytes are the same. They would change as soon as the driver filled in a lazy attribute.
    pickled: bytes = CloudPickleSerializer().dumps(run)  # type: ignore[no-untyped-call]
    file = None
    if is_remote() and len(pickled) > MOST_BYTES_IN_A_QUERY:
        pickled, file = b"", _uploaded(frame, pickled)

    def task(batches: Batches) -> Iterator[Any]:
        from pyspark import SparkFiles

        # A task has one core. Polars reads this when it first needs its threads.
        os.environ.setdefault("POLARS_MAX_THREADS", "1")
        with for_the_driver():
            content = Path(SparkFiles.get(file)).read_bytes() if file else pickled
            yield from pickle.loads(content)(batches)
        _stop_tracing_imports()

    # Were two plans alike, Spark would answer from the first's cache, though the files had changed.
    task.__qualname__ = f"task_{uuid.uuid4().hex}"
    return frame.mapInArrow(task, schema)


def _uploaded(frame: DataFrame, content: bytes) -> str:
    """The name of a file that every executor has, until the session ends."""
    with tempfile.TemporaryDirectory() as folder, explained():
        file = Path(folder, f"alsoliked-{hashlib.sha256(content).hexdigest()}")
        file.write_bytes(content)
        frame.sparkSession.addArtifacts(str(file), file=True)
    return file.name


@functools.cache
def _stop_tracing_imports() -> None:
    """PySpark collects garbage after every task, and walking Numba's objects is most of a task."""
    gc.collect()
    gc.freeze()
