"""On executors: chunks of events become blocks of people, each with its counts."""

import math
from itertools import pairwise
from operator import attrgetter
from typing import NamedTuple

import msgspec
import numpy as np
import polars as pl

from alsoliked.data.events import Events
from alsoliked.data.histories import Histories
from alsoliked.data.ids import Ids
from alsoliked.data.options import changed
from alsoliked.data.preferences import Absent, Preferences, Summary
from alsoliked.data.rules import Rules
from alsoliked.data.timelines import Timelines
from alsoliked.errors import InputError
from alsoliked.kernels.arrays import Array, starts_of
from alsoliked.models.dataset import Basis, Dataset
from alsoliked.models.rating.baselines import Baselines
from alsoliked.spark.chunks import ROW, Chunk
from alsoliked.spark.ids import numbered
from alsoliked.spark.shuffle import Keyed
from alsoliked.spark.statistics import IdFormat

NO_PROFILES = Histories.of_cart(np.empty(0, np.int32)).part(0, 0)
BOTS_NAMED = 5


class Block(msgspec.Struct):
    ids: pl.Series
    histories: Histories
    repeats: Timelines | None
    """Their events, where those tell more of the order than the histories do."""


class Counts(msgspec.Struct):
    people: dict[int, int]
    """How many each block holds."""
    entries: int
    likers: Array
    bot_count: int
    bots: list[str]
    likers_for_tables: Array
    """Without the likes that are cut from bots' histories."""
    people_with_likes: int
    ages_of_likes: tuple[float, float]
    is_dated: bool
    has_order: bool

    @property
    def absent(self) -> Absent:
        newest, oldest = self.ages_of_likes
        return Absent(self.is_dated, newest < oldest, self.has_order)

    @staticmethod
    def of_all(parts: list["Counts"]) -> "Counts":
        newest, oldest = zip(*(part.ages_of_likes for part in parts), strict=True)
        return Counts(
            {key: count for part in parts for key, count in part.people.items()},
            sum(part.entries for part in parts),
            np.sum([part.likers for part in parts], axis=0),
            sum(part.bot_count for part in parts),
            sorted(bot for part in parts for bot in part.bots)[:BOTS_NAMED],
            np.sum([part.likers_for_tables for part in parts], axis=0),
            sum(part.people_with_likes for part in parts),
            (min(newest), max(oldest)),
            any(part.is_dated for part in parts),
            any(part.has_order for part in parts),
        )


class Shared(NamedTuple):
    """What every task needs to treat its block as one machine would treat the whole."""

    items: Ids
    summary: Summary
    rules: Rules
    baselines: Baselines | None = None

    def preferences(self, block: Block | None = None) -> Preferences:
        if block is None:
            return Preferences(Ids([]), self.items, NO_PROFILES, self.summary, self.rules)
        users, histories = Ids(block.ids.to_list()), block.histories
        return Preferences(users, self.items, histories, self.summary, self.rules, block.repeats)

    @property
    def basis(self) -> Basis:
        basis = Dataset(self.preferences()).given
        vars(basis)["baselines"] = self.baselines
        return basis


class Partitioner(NamedTuple):
    """Cuts a chunk by block, and gives its items and types their numbers among all."""

    role: str
    lasts: pl.Series
    """The last id of each block."""
    items: pl.Series
    id_formats: dict[str, IdFormat]
    summary: Summary

    def cut(self, _: int, chunk: Chunk) -> Keyed[Chunk]:
        if (ids := chunk.ids.get(self.role)) is None or (stats := chunk.stats) is None:
            return
        numbers = {
            "item": _numbers(self.items, self.id_formats["item"].normalised(stats.items)),
            "type": _numbers(pl.Series(self.summary.types), pl.Series(stats.types)),
        }
        columns = chunk.columns | {name: numbers[name][chunk.columns[name]] for name in numbers}
        is_ordered = columns.keys() & {"time", "position"}
        if is_ordered and self.role == "user" and (baskets := chunk.ids.get("basket")) is not None:
            # An order is one step, and for that it need only be told from the person's others.
            hashes = baskets.cast(pl.String).hash().to_numpy() >> 1
            columns["basket"] = np.where(baskets.is_null().to_numpy(), -1, hashes.view(np.int64))
        count = len(self.lasts)
        blocks = self.lasts[:-1].search_sorted(ids.cast(pl.String)).to_numpy().astype(np.uint16)
        # Events with no id go past the last block.
        blocks[ids.is_null().to_numpy()] = count
        order = np.argsort(blocks, kind="stable")
        starts = starts_of(np.bincount(blocks, minlength=count)[:count]).tolist()
        for key, (start, stop) in enumerate(pairwise(starts)):
            if len(own := order[start:stop]):
                some = {name: column[own] for name, column in columns.items()}
                yield key, Chunk(chunk.place, {"user": ids.gather(own)}, some)


def _numbers(ordered: pl.Series, texts: pl.Series) -> Array:
    places = ordered.search_sorted(texts).clip(0, len(ordered) - 1)
    if not ordered.gather(places).equals(texts, check_names=False):
        raise changed_meanwhile()
    return places.to_numpy().astype(np.int32)


def changed_meanwhile() -> InputError:
    return InputError("The events changed while Spark was reading them. Fit on a fixed copy.")


def weighed(chunks: list[Chunk], id_format: IdFormat, shared: Shared) -> Block:
    chunks.sort(key=attrgetter("place"))
    ids, users = numbered(pl.concat([chunk.ids["user"] for chunk in chunks]))
    order: Array | slice = slice(None)
    if ROW in chunks[0].columns:
        rows = np.concatenate([chunk.columns[ROW] for chunk in chunks])
        order = np.append(np.argsort(rows, kind="stable"), len(rows))

    def column(name: str, last: float, kind: type) -> Array:
        """One more event, of nobody's, tells the block the newest time of all."""
        blank = -1 if name == "basket" else math.nan
        parts = (
            columns[name] if name in columns else np.full(len(columns["item"]), blank, kind)
            for columns in (chunk.columns for chunk in chunks)
        )
        return np.concatenate([*parts, np.array([last], kind)], dtype=kind)[order]

    summary, present = shared.summary, {name for chunk in chunks for name in chunk.columns}
    baskets = None
    if "basket" in present:
        baskets = np.unique(column("basket", -1, np.int64), return_inverse=True)[1] - 1
    events = Events(
        Ids(ids.to_list()),
        shared.items,
        np.append(users, np.int32(-1))[order],
        column("item", 0, np.int32),
        summary.types,
        column("type", 0, np.int16),
        column("value", math.nan, np.float32) if "value" in present else None,
        None if summary.newest is None else column("time", summary.newest, np.float64),
        basket=None if baskets is None else baskets.astype(np.int32),
        position=column("position", math.nan, np.float64) if "position" in present else None,
    )
    rules = changed(summary.with_bottom(shared.rules), scale=summary.top_rating)
    preferences = Preferences.from_events(events, rules, quiet=True)
    histories, repeats = preferences.histories, preferences.repeats
    is_telling = repeats and repeats.steps is not None and len(repeats.items) > len(histories.items)
    return Block(id_format.normalised(ids), histories, repeats if is_telling else None)


def counts_of(key: int, block: Block, shared: Shared) -> Counts:
    preferences, width = shared.preferences(block), len(shared.items)
    histories, for_tables = preferences.histories, preferences.for_tables.histories.liked
    bots = np.flatnonzero(np.diff(histories.starts) > shared.rules.max_history)
    return Counts(
        {key: histories.height},
        len(histories.items),
        np.bincount(histories.liked.columns, minlength=width),
        len(bots),
        block.ids.gather(bots[:BOTS_NAMED]).to_list(),
        np.bincount(for_tables.columns, minlength=width),
        int(np.count_nonzero(for_tables.sizes)),
        preferences.ages_of_likes,
        preferences.is_dated,
        preferences.has_order,
    )
