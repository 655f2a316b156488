"""What is refused before any Java starts."""

import socket
import subprocess
import sys
import traceback

import pytest

import alsoliked
from tests.helpers import command


def refusal(*arguments, **options):
    done = command(*arguments, **options)
    assert done.returncode == 1
    assert "Traceback" not in done.stderr
    return done.stderr


@pytest.mark.parametrize("model", ["als", "popular"])
def test_a_model_that_does_not_run_on_spark_is_told_which_do(model):
    import alsoliked.spark

    with pytest.raises(alsoliked.InputError, match=f"{model} does not .* ease, item-knn, user-knn"):
        alsoliked.spark.fit("events", model)


def test_data_on_this_machine_is_sent_to_the_plain_fit():
    from alsoliked import spark

    with pytest.raises(alsoliked.InputError, match=r"not a list.*use alsoliked\.fit"):
        spark.fit([("a", "b")], "item-knn")


def test_missing_java_is_one_line(tmp_path):
    line = "fit", tmp_path, "--spark", "local[1]", "--output", tmp_path / "model"
    message = refusal(*line, env={"PATH": str(tmp_path), "JAVA_HOME": ""})
    assert "Spark needs Java, and there is none. Install Java 17" in message


def test_missing_pyspark_says_how_to_install_it(tmp_path):
    hidden = "import sys; sys.modules['pyspark'] = None; from alsoliked.cli import main; main()"
    line = [sys.executable, "-c", hidden, "fit", ".", "--spark", "local", "--output", "model"]
    done = subprocess.run(line, capture_output=True, text=True, cwd=tmp_path)
    assert done.returncode == 1
    assert done.stderr.count("\n") == 1
    assert "needs pyspark" in done.stderr and "[spark]" in done.stderr


@pytest.mark.parametrize(
    ("url", "expected"),
    [
        ("spark://{}", "No Spark master answers at spark://{}."),
        ("sc://{}/;token=secret", "No Spark Connect server answers at {}."),
    ],
)
def test_a_master_that_does_not_answer_is_refused_at_once(tmp_path, url, expected):
    with socket.socket() as bound:
        bound.bind(("127.0.0.1", 0))
        address = f"127.0.0.1:{bound.getsockname()[1]}"
        url = url.format(address)
        message = refusal("fit", tmp_path, "--spark", url, "--output", tmp_path / "model")
    assert expected.format(address) in message and "secret" not in message


@pytest.mark.parametrize(
    ("flags", "message"),
    [
        (["--user", "ada", "--output", "new"], "needs --all"),
        (["--all", "--diversity", "0.3"], "diversity does not run on Spark"),
        (["--all"], "Name it with --output"),
        (["--all", "--output", "new.csv"], "only Parquet"),
        (["--all", "--output", "."], "replaces nothing"),
    ],
)
def test_the_output_is_checked_before_the_fit(tmp_path, flags, message):
    assert message in refusal("recommend", ".", "--spark", "local", *flags, cwd=tmp_path)


@pytest.mark.parametrize(
    ("error", "message"),
    [
        (MemoryError(), "^Spark ran out of memory.* lower block_size"),
        (KeyError("OutOfMemoryError"), r"^Spark failed: KeyError\('OutOfMemoryError'\)$"),
        (ModuleNotFoundError("No module named 'mine'"), "named 'mine'. Check .*PYSPARK_PYTHON"),
    ],
)
def test_the_traceback_of_a_task_becomes_one_line(error, message):
    from pyspark.errors import PythonException

    from alsoliked.spark.failures import explained, for_the_driver

    with pytest.raises((RuntimeError, ImportError)) as in_task, for_the_driver():
        raise error
    with pytest.raises(alsoliked.AlsolikedError, match=message), explained():
        raise PythonException("".join(traceback.format_exception(in_task.value)))
