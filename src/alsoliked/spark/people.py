"""Everyone's history, in blocks of people whose ids follow one another as text.

So a person's number is the one that a single machine would give, and sums run in the same order.
"""

from collections.abc import Callable, Iterable
from dataclasses import dataclass, replace
from typing import TypeVar

import msgspec
import numpy as np
import polars as pl

from alsoliked.data.ids import Ids
from alsoliked.data.lazy import lazy
from alsoliked.data.preferences import Preferences
from alsoliked.kernels.arrays import CSR, Array, Mask, starts_of
from alsoliked.models.rating.baselines import ITEM_RIDGE, ROUNDS, Baselines
from alsoliked.spark.blocks import (
    Block,
    Counts,
    Partitioner,
    Shared,
    changed_meanwhile,
    counts_of,
    weighed,
)
from alsoliked.spark.chunks import Chunk
from alsoliked.spark.reading import Reading
from alsoliked.spark.shuffle import Cache, Distributed
from alsoliked.spark.sizing import Sizing
from alsoliked.spark.statistics import sample_of

T = TypeVar("T")


class Sums(msgspec.Struct):
    """Of a matrix's values: each item's count and total, another sum, and the extremes."""

    sizes: Array
    values: Array
    sums: Array
    lowest: float
    highest: float

    @staticmethod
    def of(rows: CSR, summed: Array, width: int) -> "Sums":
        return Sums(
            np.bincount(rows.columns, minlength=width),
            np.bincount(rows.columns, rows.values, width).astype(float),
            np.bincount(rows.columns, summed, width).astype(float),
            float(rows.values.min(initial=np.inf)),
            float(rows.values.max(initial=-np.inf)),
        )

    @staticmethod
    def of_all(parts: list["Sums"]) -> "Sums":
        return Sums(
            np.sum([part.sizes for part in parts], axis=0),
            np.sum([part.values for part in parts], axis=0),
            np.sum([part.sums for part in parts], axis=0),
            min(part.lowest for part in parts),
            max(part.highest for part in parts),
        )


@dataclass(frozen=True)
class People:
    """People, or baskets in their place. In `blocks`, histories carry their numbers among all."""

    blocks: Distributed[Block]
    firsts: Array
    """The number of each block's first person, and then the count of all."""
    integer: bool
    counts: Counts
    shared: Shared
    sizing: Sizing

    @classmethod
    def of(
        cls, reading: Reading, role: str, shared: Shared, sizing: Sizing, cache: Cache
    ) -> "People":
        sample, id_formats = reading.stats.samples[role], reading.stats.id_formats
        lasts = sample_of(*sample, sizing.batches(int(sample.events.sum()))).texts.unique().sort()
        partitioner = Partitioner(
            role, lasts, pl.Series(shared.items.texts), id_formats, shared.summary
        )
        id_format = id_formats[role]
        blocks, by_block = (
            reading.chunks.flat_map(partitioner.cut, Chunk, len(lasts))
            .group(lambda chunks: weighed(chunks, id_format, shared), Block)
            .summarised(cache, lambda key, block: counts_of(key, block, shared), Counts)
        )
        counts = by_block.reduce(Counts.of_all)
        firsts = starts_of(np.array([counts.people.get(key, 0) for key in range(len(lasts))]))

        def with_numbers(key: int, block: Block) -> Block:
            users = np.arange(firsts[key], firsts[key + 1], dtype=np.int32)
            if len(users) != len(block.ids):
                raise changed_meanwhile()
            return Block(block.ids, block.histories._replace(users=users), block.repeats)

        return cls(
            blocks.map(with_numbers, Block), firsts, id_format.integer, counts, shared, sizing
        )

    @property
    def count(self) -> int:
        return int(self.firsts[-1])

    def batch(self, entries_a_row: float) -> int:
        """How many people to take at once, given what each needs besides their history."""
        return self.sizing.rows(max(entries_a_row, self.counts.entries / self.count))

    def each(self, work: Callable[[Preferences], T], kind: type[T]) -> Distributed[T]:
        """A value from each block's people."""
        shared = self.shared
        return self.blocks.map(lambda _, block: work(shared.preferences(block)), kind)

    def sums(self, of_block: Callable[[Block], tuple[CSR, Array]]) -> Sums:
        """From each block's rows, and what to add up for each of their entries."""
        width = len(self.shared.items)
        parts = self.blocks.map(lambda _, block: Sums.of(*of_block(block), width), Sums)
        return parts.reduce(Sums.of_all)

    def marked(self, ids: Iterable[object]) -> Mask:
        """Which people have one of these ids."""
        wanted = list(ids)

        def find(_: int, block: Block) -> list[int]:
            places = Ids(block.ids.to_list()).find_all(wanted)
            return list(map(int, block.histories.users[places[places >= 0]]))

        marks = np.zeros(self.count, bool)
        for numbers in self.blocks.map(find, list[int]).collect():
            marks[numbers] = True
        return marks

    @lazy
    def with_baselines(self) -> "People":
        """The rounds of `Baselines.of`, each a pass over the blocks."""
        shared = self.shared

        def summed(baselines: Baselines | None) -> Sums:
            def of_block(block: Block) -> tuple[CSR, Array]:
                rows = shared.basis.values(block.histories)
                biases = None if baselines is None else rows.per_entry(baselines.users(rows))
                return rows, rows.values if biases is None else biases

            return self.sums(of_block)

        totals = summed(None)
        mean = totals.sums.sum() / max(1, totals.sizes.sum())
        baselines = None
        for _ in range(ROUNDS):
            explained = 0 if baselines is None else summed(baselines).sums
            left = totals.sums - mean * totals.sizes - explained
            baselines = Baselines((mean + left / (ITEM_RIDGE + totals.sizes)).astype(np.float32))
        return replace(self, shared=shared._replace(baselines=baselines))
