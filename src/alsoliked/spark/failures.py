"""What goes wrong on Spark, as plain messages. Its errors are told apart by their conditions."""

import re
from collections import defaultdict
from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from typing import Any

from py4j.protocol import Py4JError, Py4JJavaError  # type: ignore[import-untyped]
from pyspark.errors import PySparkException, PythonException

from alsoliked.errors import AlsolikedError, InputError

GET_JAVA = "Install Java 17 or 21, and put it on the PATH or set JAVA_HOME."
_NO_MEMORY = "Spark ran out of memory. Give it more, or lower block_size (--block-size)."
_NOT_PARQUET = "{path} is not Parquet, which is what --spark reads."
_BY_CONDITION = {
    "PATH_NOT_FOUND": InputError("There is no file or folder {path}."),
    "FAILED_READ_FILE.CANNOT_READ_FILE_FOOTER": InputError(_NOT_PARQUET),
    "UNABLE_TO_INFER_SCHEMA": InputError("There are no Parquet files in the source."),
    "CANNOT_MERGE_SCHEMAS": InputError(
        "The files give one column different types. Cast them in a Spark frame."
    ),
    "JAVA_GATEWAY_EXITED": AlsolikedError(f"Spark's Java process did not start. {GET_JAVA}"),
    "java.lang.OutOfMemoryError": AlsolikedError(_NO_MEMORY),
}
# Of a task's error, Spark brings back only the printed traceback. So ours go between these.
_OPENING, _CLOSING = "[alsoliked: ", " :alsoliked]"


@contextmanager
def for_the_driver() -> Iterator[None]:
    """In a task: put an error so that `explained` finds it."""
    try:
        yield
    except ModuleNotFoundError:
        raise
    except Exception as error:
        message = _NO_MEMORY if isinstance(error, MemoryError) else f"Spark failed: {error!r:.500}"
        message = str(error) if isinstance(error, AlsolikedError) else message
        raise RuntimeError(_OPENING + message + _CLOSING) from error


@contextmanager
def explained() -> Iterator[None]:
    """Spark's own error stays attached as the cause."""
    try:
        yield
    except (PySparkException, Py4JJavaError) as error:
        raise _plainly(error) from error


def _plainly(error: Any) -> AlsolikedError:
    for condition, parameters in _conditions(error):
        if known := _BY_CONDITION.get(condition or ""):
            return type(known)(str(known).format_map(defaultdict(str, parameters)))
    text = str(error)
    if ours := text.partition(_OPENING)[2].partition(_CLOSING)[0]:
        return InputError(ours)
    # The line to show is the last that names an error, above Java's own stack.
    above = re.split(r"^\s+at ", text, maxsplit=1, flags=re.MULTILINE)[0]
    line = [above, *re.findall(r"[\w.]+(?:Error|Exception): .+", above)][-1].strip()[:500]
    if isinstance(error, PythonException):
        return AlsolikedError(
            f"Python failed on the executors, with {line}. Check that alsoliked[spark] and your "
            "own modules are installed there, and that PYSPARK_PYTHON names that Python."
        )
    return AlsolikedError(f"Spark failed: {line}")


def _conditions(error: Any) -> Iterator[tuple[str | None, Mapping[str, str]]]:
    """Each with its parameters. Java's errors have causes, and some have only a class."""
    if isinstance(error, PySparkException):
        yield error.getCondition(), error.getMessageParameters() or {}
    cause = getattr(error, "java_exception", None)
    while cause is not None:
        try:
            yield cause.getCondition(), dict(cause.getMessageParameters())
        except Py4JError:
            yield cause.getClass().getName(), {}
        cause = cause.getCause()
