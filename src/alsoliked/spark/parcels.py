"""Moving blocks of arrays round a cluster. Spark sees only rows of a key and some bytes.

A row for each event would cost the JVM far more than the kernels take. Steps between two shuffles
are chained in Python, so that a task is one call through Arrow.
"""

import gc
import math
import os
import uuid
from collections import defaultdict
from collections.abc import Callable, Iterable, Iterator, Sequence
from dataclasses import dataclass, replace
from functools import cache, reduce
from typing import Any, Generic, TypeVar

import polars as pl
import pyarrow as pa
from pyspark import StorageLevel
from pyspark.sql import Column, DataFrame
from pyspark.sql import functions as sql

from alsoliked.errors import InputError
from alsoliked.spark.encoding import decoded, encoded
from alsoliked.spark.sessions import explained

T = TypeVar("T")
U = TypeVar("U")
V = TypeVar("V")
Keyed = Iterable[tuple[int, T]]
Batches = Iterable[Any]

BATCH_BYTES = 8 * 2**20
# More values than this are combined on executors before they go to the driver.
MOST_TO_COLLECT = 32
MOST_TASKS = 1_000_000
_SQL_TYPES = {pl.Int64: "long", pl.Int32: "int", pl.Float32: "float", pl.String: "string"}


class Store:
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
class Parcels(Generic[T]):
    """Values of one `kind`, each under a key below `keys`. Nothing runs until it must."""

    source: DataFrame
    make: Callable[[Batches], Keyed[T]] | None
    """The values in a partition of `source`; None where it holds them as `key` and `data`."""
    kind: type[T]
    keys: int

    def map(self, work: Callable[[int, T], U], kind: type[U]) -> "Parcels[U]":
        return self.send(lambda key, value: [(key, work(key, value))], kind, self.keys)

    def send(self, work: Callable[[int, T], Keyed[U]], kind: type[U], keys: int) -> "Parcels[U]":
        """Turn each value into any number of others, under new keys."""
        values = self._values()

        def make(batches: Batches) -> Keyed[U]:
            for key, value in values(batches):
                yield from work(key, value)

        return Parcels(self.source, make, kind, keys)

    def gather(self, work: Callable[[list[T]], U], kind: type[U]) -> "Parcels[U]":
        """One value from all those under a key."""
        routes = [(self, sql.col("key"))]
        return _meet(routes, self.keys, lambda key, own: [(key, work(own[key]))], kind, self.keys)

    def join(
        self, other: "Parcels[U]", work: Callable[[list[T], list[U]], Iterable[V]], kind: type[V]
    ) -> "Parcels[V]":
        """Meet the other's values that have the same key, if it has any."""

        def meet(key: int, own: Any, others: Any) -> Keyed[V]:
            return ((key, value) for value in (work(own[key], others[key]) if own else ()))

        routes: Any = [(self, sql.col("key")), (other, sql.col("key"))]
        return _meet(routes, self.keys, meet, kind, self.keys)

    def cross(
        self,
        other: "Parcels[U]",
        work: Callable[[list[T], int, list[U]], Iterable[V]],
        kind: type[V],
    ) -> "Parcels[V]":
        """A task for each key here with each key there. Results take the key they had here."""
        key, width = sql.col("key"), other.keys

        def meet(task: int, own: Any, others: Any) -> Keyed[V]:
            if own and others:
                here, there = divmod(task, width)
                yield from ((here, value) for value in work(own[here], there, others[there]))

        routes: Any = [
            (self, sql.explode(_each(width, lambda there: key * width + there))),
            (other, sql.explode(_each(self.keys, lambda here: here * width + key))),
        ]
        return _meet(routes, self.keys * width, meet, kind, self.keys)

    def pairs(
        self, work: Callable[[dict[int, list[T]]], Keyed[U]], kind: type[U], keys: int
    ) -> "Parcels[U]":
        """A task for each key alone, and one for every two keys."""
        count = self.keys

        def task_of(other: Column) -> Column:
            low, high = sql.least("key", other), sql.greatest("key", other)
            # The pairs of two go first: they take twice as long.
            two = (high * (high - 1) / 2).cast("int") + low
            return sql.when(low == high, low + math.comb(count, 2)).otherwise(two)

        def meet(task: int, sides: Any) -> Keyed[U]:
            return work(sides) if len(sides) == 2 or task >= math.comb(count, 2) else ()

        routes = [(self, sql.explode(_each(count, task_of)))]
        return _meet(routes, math.comb(count + 1, 2), meet, kind, keys)

    def kept(self, store: Store) -> "Parcels[T]":
        """The same values, made once however often they are used."""
        return replace(self, source=store.keep(self._rows()), make=None)

    def noted(
        self, store: Store, note: Callable[[int, T], U], kind: type[U]
    ) -> "tuple[Parcels[T], Parcels[U]]":
        """`kept`, and a small note on each value that is read without the value."""
        rows = store.keep(self._rows(note))
        notes = rows.select("key", sql.col("note").alias("data"))
        kept = replace(self, source=rows.select("key", "data"), make=None)
        return kept, Parcels(notes, None, kind, self.keys)

    def counted(self) -> "Parcels[T]":
        """For kept values whose number was not known."""
        with explained():
            return replace(self, keys=self.source.count())

    def collect(self) -> list[T]:
        """All the values, on the driver, by key."""
        with explained():
            table = self._rows().toArrow()
        return _in_order(_grouped(_unpacked(table.to_batches(), self.kind)))

    def total(self, combine: Callable[[list[T]], T]) -> T:
        """The values combined, always in the same order."""
        if self.keys <= MOST_TO_COLLECT:
            return combine(self.collect())
        count = math.isqrt(self.keys)

        def meet(task: int, own: Any) -> Keyed[T]:
            return [(task, combine(_in_order(own)))]

        routes = [(self, sql.col("key") % count)]
        return _meet(routes, count, meet, self.kind, count).total(combine)

    def frame(self, work: Callable[[T], pl.DataFrame], like: pl.DataFrame) -> DataFrame:
        """An ordinary Spark frame with the columns of `like`."""
        values = self._values()

        def run(batches: Batches) -> Iterator[Any]:
            for _, value in values(batches):
                if len(rows := work(value)):
                    table = rows.to_arrow(compat_level=pl.CompatLevel.oldest())
                    kinds = [
                        pa.string() if k == pa.large_string() else k for k in table.schema.types
                    ]
                    schema = pa.schema(zip(table.column_names, kinds, strict=True))
                    for start in range(0, len(table), 100_000):
                        yield from table.slice(start, 100_000).cast(schema).to_batches()

        columns = (f"{name} {_SQL_TYPES[type(kind)]}" for name, kind in like.schema.items())
        return self.source.mapInArrow(_as_task(run), ", ".join(columns))

    def _values(self) -> Callable[[Batches], Keyed[T]]:
        kind = self.kind
        return self.make or (lambda batches: _unpacked(batches, kind))

    def _rows(self, note: Callable[[int, T], object] | None = None) -> DataFrame:
        if self.make is None and note is None:
            return self.source
        values, names = self._values(), ["key", "data", "note"][: 3 if note else 2]

        def run(batches: Batches) -> Iterator[Any]:
            rows: list[tuple[Any, ...]] = []
            size = 0
            for key, value in values(batches):
                notes = [encoded(note(key, value))] if note else []
                rows.append((key, encoded(value), *notes))
                if (size := size + len(rows[-1][1])) >= BATCH_BYTES:
                    yield _batch(rows, names)
                    rows, size = [], 0
            if rows:
                yield _batch(rows, names)

        schema = ", ".join(f"{name} {'int' if name == 'key' else 'binary'}" for name in names)
        return self.source.mapInArrow(_as_task(run), schema)


def _meet(
    routes: Sequence[tuple[Parcels[Any], Column]],
    tasks: int,
    work: Callable[..., Keyed[V]],
    kind: type[V],
    keys: int,
) -> Parcels[V]:
    """Shuffle each of some parcels to the tasks that its column names.

    `work` gets the task's number and, for each route, its values by key.
    """
    if tasks > MOST_TASKS:
        raise InputError(
            f"This would take {tasks:,} Spark tasks, and the limit is {MOST_TASKS:,}. "
            "Raise block_size (--block-size), or ask for fewer neighbours or shorter lists."
        )
    kinds = [parcels.kind for parcels, _ in routes]
    sent = [
        parcels._rows().select("key", "data", task.alias("task"), sql.lit(route).alias("route"))
        for route, (parcels, task) in enumerate(routes)
    ]

    def make(batches: Batches) -> Keyed[V]:
        task, arrived = None, [defaultdict[int, list[Any]](list) for _ in kinds]
        for batch in batches:
            columns = (batch[name].to_pylist() for name in ("task", "route", "key"))
            for task, route, key, data in zip(*columns, batch["data"], strict=True):  # noqa: B007
                arrived[route][key].append(decoded(data.as_buffer(), kinds[route]))
        return () if task is None else work(task, *arrived)

    together = reduce(lambda first, second: first.union(second), sent)
    return Parcels(together.repartitionById(tasks, "task"), make, kind, keys)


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


def _grouped(values: Keyed[T]) -> dict[int, list[T]]:
    by_key = defaultdict(list)
    for key, value in values:
        by_key[key].append(value)
    return by_key


def _in_order(by_key: dict[int, list[T]]) -> list[T]:
    return [value for key in sorted(by_key) for value in by_key[key]]


def _as_task(run: Callable[[Batches], Iterator[Any]]) -> Callable[[Batches], Iterator[Any]]:
    def task(batches: Batches) -> Iterator[Any]:
        # A task has one core. Polars reads this when it first needs its threads.
        os.environ.setdefault("POLARS_MAX_THREADS", "1")
        yield from run(batches)
        _stop_tracing_imports()

    # Were two plans alike, Spark would answer from the first's cache, though the files had changed.
    task.__qualname__ = f"task_{uuid.uuid4().hex}"
    return task


@cache
def _stop_tracing_imports() -> None:
    """PySpark collects garbage after every task, and walking Numba's objects is most of a task."""
    gc.collect()
    gc.freeze()
