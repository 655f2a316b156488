"""One standalone cluster for all these tests, and a driver in this process."""

import importlib.util
import os
import shutil

import pytest

NEEDS = {
    "PySpark": importlib.util.find_spec("pyspark") is not None,
    "Java": bool(shutil.which("java") or os.environ.get("JAVA_HOME")),
}


@pytest.fixture(scope="session", autouse=True)
def _spark_is_here():
    if missing := [name for name, found in NEEDS.items() if not found]:
        stop = pytest.fail if os.environ.get("CI") == "true" else pytest.skip
        stop(f"needs {' and '.join(missing)}")


@pytest.fixture(scope="module")
def cluster(tmp_path_factory):
    from benchmarks.standalone import Standalone

    with Standalone(tmp_path_factory.mktemp("cluster")) as running:
        yield running


@pytest.fixture(scope="module")
def spark(cluster):
    from benchmarks.standalone import HOST, SMALL_JVM, free_port

    return cluster.session(
        {
            "spark.driver.extraJavaOptions": SMALL_JVM,
            "spark.executor.extraJavaOptions": SMALL_JVM,
            "spark.plugins": "org.apache.spark.sql.connect.SparkConnectPlugin",
            "spark.connect.grpc.binding.address": HOST,
            "spark.connect.grpc.binding.port": free_port(),
            "spark.locality.wait": 0,
            "spark.sql.shuffle.partitions": 2,
        }
    )


@pytest.fixture(autouse=True)
def _two_blocks(monkeypatch):
    """However few the events, cut them as for two cores: answers must come from pairs of blocks."""
    monkeypatch.setattr("alsoliked.spark.sizing.WORTH_A_TASK", 1)
