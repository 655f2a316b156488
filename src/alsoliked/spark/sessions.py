"""Starting Spark, and turning what goes wrong around it into plain messages."""

import os
import re
import shutil
import socket
import sys
from contextlib import ExitStack, suppress
from pathlib import Path

from pyspark.sql import DataFrame, SparkSession, is_remote
from pyspark.sql.functions import spark_partition_id

from alsoliked.errors import AlsolikedError, InputError
from alsoliked.spark.failures import GET_JAVA, explained

WAIT_SECONDS = 10
_MASTER = re.compile(r"local(\[.+\])?|yarn|k8s://.+|spark://(?P<hosts>[^/,]+:\d+(,[^/,]+:\d+)*)")
_CONNECT = re.compile(r"sc://(?P<host>\[[^]]+]|[^/:]+)(:(?P<port>\d+))?(/.*)?")
CONNECT_PORT = 15002
_INFERENCE = "spark.sql.sources.partitionColumnTypeInference.enabled"


def session(master: str | None = None) -> SparkSession:
    """The running session, or a new one on `master`, such as `spark://host:7077` or `local[*]`.

    An `sc://` URL is that of a Spark Connect server, and needs no Java here.
    """
    if master is not None and (server := _CONNECT.fullmatch(master)):
        # The rest of the URL may hold a token.
        address = f"{server['host']}:{server['port'] or CONNECT_PORT}"
        _check_answers([address], f"Spark Connect server answers at {address}")
        with explained():
            return SparkSession.Builder().remote(master).getOrCreate()
    if (running := SparkSession.getActiveSession()) is not None:
        if master not in (None, actual := running.conf.get("spark.master", None)):
            raise InputError(
                f"This process already runs Spark on {actual}, so cannot use {master}."
            )
        return running
    builder = SparkSession.Builder().appName("alsoliked")
    if master is not None:
        _check_master(master)
        builder = builder.master(master)
    if "SPARK_REMOTE" not in os.environ:
        _check_java()
    if master is not None and re.match(r"local|spark://(localhost|127\.)", master):
        # Executors on this machine can use the very environment that holds this package.
        os.environ.setdefault("PYSPARK_PYTHON", sys.executable)
    with explained():
        return builder.getOrCreate()


def _check_master(master: str) -> None:
    if not (form := _MASTER.fullmatch(master)):
        raise InputError(
            f'"{master}" is not the URL of a Spark master. '
            "Give spark://HOST:PORT, sc://HOST, local[*], yarn or k8s://URL."
        )
    if form["hosts"]:
        _check_answers(form["hosts"].split(","), f"Spark master answers at {master}")


def _check_answers(addresses: list[str], what: str) -> None:
    """Spark itself would knock for minutes, and then print a page of Java."""
    for address in addresses:
        host, port = address.rsplit(":", 1)
        with suppress(OSError, OverflowError, UnicodeError):
            socket.create_connection((host.strip("[]"), int(port)), WAIT_SECONDS).close()
            return
    raise InputError(f"No {what}. Check the host and the port.")


def _check_java() -> None:
    if home := os.environ.get("JAVA_HOME"):
        if not shutil.which("java", path=Path(home, "bin")):
            raise AlsolikedError(f"Spark needs Java, and JAVA_HOME ({home}) has none. {GET_JAVA}")
    elif not shutil.which("java"):
        raise AlsolikedError(f"Spark needs Java, and there is none. {GET_JAVA}")


def cores_of(spark: SparkSession) -> int:
    if not is_remote():
        return spark.sparkContext.defaultParallelism
    # A range has a partition for each core, and Spark Connect has no other way to ask.
    with explained():
        return int(spark.range(1_000_000).select(spark_partition_id()).tail(1)[0][0]) + 1


def read_parquet(master: str | None, path: str) -> DataFrame:
    is_ours = SparkSession.getActiveSession() is None
    spark = session(master)
    with explained(), ExitStack() as stack:
        if is_ours:
            spark.conf.set("spark.sql.legacy.parquet.nanosAsLong", "true")
        if is_ours and not is_remote():
            # Spark would log a page of Java for a mistyped path, above our one line.
            spark.sparkContext.setLogLevel("OFF")
            stack.callback(spark.sparkContext.setLogLevel, "WARN")
        # A folder `user=007` is not the user 7.
        stack.callback(spark.conf.set, _INFERENCE, spark.conf.get(_INFERENCE) or "true")
        spark.conf.set(_INFERENCE, "false")
        # Spark passes over other subfolders unless told, and then takes none for a column.
        files = spark.read.schema("a int").parquet(path, recursiveFileLookup=True).inputFiles()
        has_keys = any(re.search(r"/[^/=]+=[^/]*/", file) for file in files)
        reader = spark.read.options(mergeSchema=True, recursiveFileLookup=not has_keys)
        # Spark Connect looks at the files anew for each query, when the setting is as it was.
        return reader.schema(reader.parquet(path).schema).parquet(path)
