"""Moving blocks of arrays round a cluster. Spark sees only rows of a key and some bytes.

A row for each event would cost the JVM far more than the kernels take. Steps between two shuffles
are chained in Python, so that a task is one call through Arrow.
"""

import functools
import math
from collections import defaultdict
from collections.abc import Callable, Iterable, Iterator, Sequence
from dataclasses import dataclass, replace
from itertools import groupby
from operator import itemgetter
from typing import Any, Generic, TypeVar

import polars as pl
import pyarrow as pa
from pyspark import StorageLevel
from pyspark.sql import Column, DataFrame
from pyspark.sql import functions as sql

from alsoliked.errors import InputError
from alsoliked.spark.failures import explained
from alsoliked.spark.serialization import decoded, encoded
from alsoliked.spark.tasks import Batches, mapped

T = TypeVar("T")
U = TypeVar("U")
V = TypeVar("V")
Keyed = Iterable[tuple[int, T]]

BATCH_BYTES = 8 * 2**20
# More values than this are combined on executors before they go to the driver.
MOST_TO_COLLECT = 32
MOST_TASKS = 1_000_000
_TYPES = {pl.Int64: "int64", pl.Int32: "int32", pl.Float32: "float", pl.String: "string"}
_SQL_TYPES = {"int64": "long", "int32": "int"}


class Cache:
    """What a model has left on executors' disks."""

    def __init__(self) -> None:
        self._frames: list[DataFrame] = []

    def keep(self, frame: DataFrame) -> DataFrame:
        self._frames.append(frame.persist(StorageLevel.DISK_ONLY))
        return frame

    def clear(self) -> None:
        while self._frames:
            self._frames.pop().unpersist()


@dataclass(frozen=True)
class Distributed(Generic[T]):
    """Values of one `kind`, each under a key below `keys`. Nothing runs until it must."""

    source: DataFrame
    make: Callable[[Batches], Keyed[T]] | None
    """The values in a partition of `source`; None where it holds them as `key` and `data`."""
    kind: type[T]
    keys: int

    def map(self, work: Callable[[int, T], U], kind: type[U]) -> "Distributed[U]":
        return self.flat_map(lambda key, value: [(key, work(key, value))], kind, self.keys)

    def flat_map(
        self, work: Callable[[int, T], Keyed[U]], kind: type[U], keys: int
    ) -> "Distributed[U]":
        """Turn each value into any number of others, under new keys."""
        values = self._values()

        def make(batches: Batches) -> Keyed[U]:
            for key, value in values(batches):
                yield from work(key, value)

        return Distributed(self.source, make, kind, keys)

    def group(self, work: Callable[[list[T]], U], kind: type[U]) -> "Distributed[U]":
        """One value from all those under a key."""
        inputs, keys = [(self, sql.col("key"))], self.keys
        return _shuffle(inputs, keys, lambda key, own: [(key, work(own[key]))], kind, keys)

    def streamed(
        self, tasks: int, work: Callable[[int, Iterator[T]], Keyed[U]], kind: type[U], keys: int
    ) -> "Distributed[U]":
        """Task `key % tasks` is given its values one by one in order of key, and so holds few."""

        def run(task: int, pairs: Keyed[T]) -> Keyed[U]:
            return work(task, map(itemgetter(1), pairs))

        return self._in_order(tasks, sql.col("key") % tasks, run, kind, keys)

    def join(
        self,
        other: "Distributed[U]",
        work: Callable[[list[T], list[U]], Iterable[V]],
        kind: type[V],
    ) -> "Distributed[V]":
        """With the other's values that have the same key, if it has any."""

        def run(key: int, own: Any, others: Any) -> Keyed[V]:
            return ((key, value) for value in (work(own[key], others[key]) if own else ()))

        inputs: Any = [(self, sql.col("key")), (other, sql.col("key"))]
        return _shuffle(inputs, self.keys, run, kind, self.keys)

    def cross(
        self,
        other: "Distributed[U]",
        work: Callable[[list[T], int, list[U]], Iterable[V]],
        kind: type[V],
    ) -> "Distributed[V]":
        """A task for each key here with each key there. Results take the key they had here."""
        key, width = sql.col("key"), other.keys

        def run(task: int, own: Any, others: Any) -> Keyed[V]:
            if own and others:
                here, there = divmod(task, width)
                yield from ((here, value) for value in work(own[here], there, others[there]))

        inputs: Any = [
            (self, sql.explode(_each(width, lambda there: key * width + there))),
            (other, sql.explode(_each(self.keys, lambda here: here * width + key))),
        ]
        return _shuffle(inputs, self.keys * width, run, kind, self.keys)

    def pairs(
        self, count: int, work: Callable[[list[int], Keyed[T]], Keyed[U]], kind: type[U], keys: int
    ) -> "Distributed[U]":
        """A task for each of `count` sides alone, and for every two. It is told which they are.

        A value is on side `key % count`, and comes as in `streamed`.
        """
        twos = math.comb(count, 2)

        def task_of(other: Column) -> Column:
            side = sql.col("key") % count
            low, high = sql.least(side, other), sql.greatest(side, other)
            # The pairs of two go first: they take twice as long.
            two = (high * (high - 1) / 2).cast("int") + low
            return sql.when(low == high, low + twos).otherwise(two)

        def run(task: int, values: Keyed[T]) -> Keyed[U]:
            high = (1 + math.isqrt(1 + 8 * task)) // 2
            return work([task - math.comb(high, 2), high] if task < twos else [task - twos], values)

        return self._in_order(twos + count, sql.explode(_each(count, task_of)), run, kind, keys)

    def persist(self, cache: Cache) -> "Distributed[T]":
        """The same values, made once however often they are used."""
        return replace(self, source=cache.keep(self._rows()), make=None)

    def summarised(
        self, cache: Cache, summary: Callable[[int, T], U], kind: type[U]
    ) -> "tuple[Distributed[T], Distributed[U]]":
        """`persist`, and a small summary of each value that is read without the value."""
        rows = cache.keep(self._rows(summary))
        summaries = rows.select("key", sql.col("summary").alias("data"))
        kept = replace(self, source=rows.select("key", "data"), make=None)
        return kept, Distributed(summaries, None, kind, self.keys)

    def counted(self) -> "Distributed[T]":
        """For persisted values whose number was not known."""
        with explained():
            return replace(self, keys=len(self.source.select("key").toArrow()))

    def collect(self) -> list[T]:
        """All the values, on the driver, by key."""
        with explained():
            table = self._rows().toArrow()
        values = _unpacked(table.to_batches(), self.kind)
        return [value for _, value in sorted(values, key=itemgetter(0))]

    def reduce(self, combine: Callable[[list[T]], T]) -> T:
        """The values combined, always in the same order."""
        if self.keys <= MOST_TO_COLLECT:
            return combine(self.collect())
        count = math.isqrt(self.keys)

        def run(task: int, own: Any) -> Keyed[T]:
            return [(task, combine([value for key in sorted(own) for value in own[key]]))]

        inputs = [(self, sql.col("key") % count)]
        return _shuffle(inputs, count, run, self.kind, count).reduce(combine)

    def to_frame(self, work: Callable[[T], pl.DataFrame], like: pl.DataFrame) -> DataFrame:
        """An ordinary Spark frame with the columns of `like`."""
        values, schema = self._values(), [(n, _TYPES[type(k)]) for n, k in like.schema.items()]

        def run(batches: Batches) -> Iterator[Any]:
            for _, value in values(batches):
                for rows in work(value).iter_slices(100_000):
                    yield from rows.to_arrow().cast(pa.schema(schema)).to_batches()

        columns = (f"{name} {_SQL_TYPES.get(kind, kind)}" for name, kind in schema)
        return mapped(self.source, run, ", ".join(columns))

    def _in_order(
        self,
        tasks: int,
        task: Column,
        work: Callable[[int, Keyed[T]], Keyed[U]],
        kind: type[U],
        keys: int,
    ) -> "Distributed[U]":
        _check_tasks(tasks)
        own, rows = self.kind, self._rows().withColumn("task", task)

        def make(batches: Batches) -> Keyed[U]:
            for task, some in groupby(filter(len, batches), lambda batch: batch["task"][0].as_py()):
                yield from work(task, _unpacked(some, own))

        rows = rows.repartitionById(tasks, "task").sortWithinPartitions("key")
        return Distributed(rows, make, kind, keys)

    def _values(self) -> Callable[[Batches], Keyed[T]]:
        kind = self.kind
        return self.make or (lambda batches: _unpacked(batches, kind))

    def _rows(self, summary: Callable[[int, T], object] | None = None) -> DataFrame:
        if self.make is None and summary is None:
            return self.source
        values, names = self._values(), ["key", "data", "summary"][: 3 if summary else 2]

        def run(batches: Batches) -> Iterator[Any]:
            rows: list[tuple[Any, ...]] = []
            size = 0
            for key, value in values(batches):
                summaries = [encoded(summary(key, value))] if summary else []
                rows.append((key, encoded(value), *summaries))
                if (size := size + len(rows[-1][1])) >= BATCH_BYTES:
                    yield _batch(rows, names)
                    rows, size = [], 0
            if rows:
                yield _batch(rows, names)

        schema = ", ".join(f"{name} {'int' if name == 'key' else 'binary'}" for name in names)
        return mapped(self.source, run, schema)


def _shuffle(
    inputs: Sequence[tuple[Distributed[Any], Column]],
    tasks: int,
    work: Callable[..., Keyed[V]],
    kind: type[V],
    keys: int,
) -> Distributed[V]:
    """Shuffle each of some collections to the tasks that its column names.

    `work` gets the task's number and, for each input, its values by key.
    """
    _check_tasks(tasks)
    kinds = [values.kind for values, _ in inputs]
    sent = [
        values._rows().select("key", "data", task.alias("task"), sql.lit(input_).alias("input"))
        for input_, (values, task) in enumerate(inputs)
    ]

    def make(batches: Batches) -> Keyed[V]:
        task, arrived = None, [defaultdict[int, list[Any]](list) for _ in kinds]
        for batch in batches:
            columns = (batch[name].to_pylist() for name in ("task", "input", "key"))
            for task, input_, key, data in zip(*columns, batch["data"], strict=True):  # noqa: B007
                arrived[input_][key].append(decoded(data.as_buffer(), kinds[input_]))
        return () if task is None else work(task, *arrived)

    together = functools.reduce(lambda first, second: first.union(second), sent)
    return Distributed(together.repartitionById(tasks, "task"), make, kind, keys)


def _check_tasks(tasks: int) -> None:
    if tasks > MOST_TASKS:
        raise InputError(
            f"This would take {tasks:,} Spark tasks, and the limit is {MOST_TASKS:,}. "
            "Raise block_size (--block-size), or ask for fewer neighbours or shorter lists."
        )


def _each(count: int, task_of: Callable[[Column], Column]) -> Column:
    return sql.transform(sql.sequence(sql.lit(0), sql.lit(count - 1)), task_of)


def _batch(rows: list[tuple[Any, ...]], names: list[str]) -> Any:
    keys, *others = zip(*rows, strict=True)
    columns = [pa.array(keys, pa.int32()), *(pa.array(other, pa.binary()) for other in others)]
    return pa.record_batch(columns, names)


def _unpacked(batches: Batches, kind: type[T]) -> Keyed[T]:
    for batch in batches:
        for key, data in zip(batch["key"].to_pylist(), batch["data"], strict=True):
            yield key, decoded(data.as_buffer(), kind)
