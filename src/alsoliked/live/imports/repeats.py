"""Which rows of an import the store has already."""

from collections.abc import Sequence
from itertools import repeat
from typing import Any

import numpy as np
import polars as pl

from alsoliked.data.events import Events
from alsoliked.data.lazy import lazy
from alsoliked.errors import InputError
from alsoliked.files.report import Reading
from alsoliked.kernels.arrays import Array, Mask
from alsoliked.live.db import events as sql
from alsoliked.live.db.session import Session, in_chunks
from alsoliked.live.db.state import nonce
from alsoliked.live.events import exclusive_marks as rivals
from alsoliked.live.events import writing
from alsoliked.live.refresh import training_data as material


def by_id(
    session: Session,
    events: Events,
    person: Array,
    items: list[str],
    ids: Sequence[str | None],
    receipts: Sequence[str | None],
    wanted: Mask,
) -> Mask:
    """The rows whose id is in the store, or earlier in the reading.

    One whose value has been edited since is no retry: the stored event makes way for it.
    """
    has_any = session.rows("SELECT 1 FROM {events} WHERE id_hash IS NOT NULL LIMIT 1")
    known = writing.recorded_under(session, list(filter(None, receipts))) if has_any else {}
    has_marks = not rivals.CLEARS.keys().isdisjoint(events.types)
    spent = rivals.spent_among(session, filter(None, receipts)) if has_marks else ()
    outdated = []
    retries, chosen = np.zeros(len(events), bool), np.flatnonzero(wanted)
    kinds = repeat(0) if events.type is None else events.type[chosen].tolist()
    columns = (chosen.tolist(), person[chosen].tolist(), events.item[chosen].tolist(), kinds)
    for position, key, item, kind in zip(*columns, strict=False):
        if (receipt := receipts[position]) in spent:
            retries[position] = True
        elif receipt:
            event = key, items[item], events.types[kind]
            if (earlier := known.setdefault(receipt, event)) is not event:
                if earlier[:3] != event:
                    raise InputError(
                        f'Nothing was imported: "{ids[position]}" is the id of two different '
                        "events. If that column does not name events, pass --id-column none."
                    )
                if len(earlier) > 3 and _is_edited(events, position, *earlier[3:]):
                    known[receipt] = event
                    outdated.append(receipt)
                else:
                    retries[position] = True
    for chunk in in_chunks(outdated):
        sql.remove_events(session, "id_hash IN ?", [session.many(chunk)], nonce())
    return retries


def _is_edited(events: Events, position: int, value: float | None, time: float | None) -> bool:
    """Whether the row gives another value, and is not from before the stored one."""
    if events.value is None or np.isnan(given := events.value[position]):
        return False
    is_older = events.time is not None and time is not None and events.time[position] < time - 1e-6
    return not is_older and (value is None or bool(np.float32(given) != np.float32(value)))


class Comparison:
    """The rows of a reading beside the stored events of the same people, by what they say."""

    def __init__(
        self,
        session: Session,
        reading: Reading,
        person: Array,
        items: list[str],
        basket_keys: Array,
        unnamed: Mask,
    ) -> None:
        self._session, self._reading, self._person = session, reading, person
        self._items, self._basket_keys, self.unnamed = items, basket_keys, unnamed

    @lazy
    def _given(self) -> pl.DataFrame:
        events = self._reading.events
        baskets = None if events.basket is None else self._basket_keys[events.basket]
        return _content(self._person, events.item, events.type, events.value, events.time, baskets)

    @lazy
    def _stored(self) -> pl.DataFrame:
        has_any = self._session.rows("SELECT 1 FROM {events} LIMIT 1")
        return self._stored_of(np.unique(self._person if has_any else self._person[:0]))

    def _stored_of(self, people: Array) -> pl.DataFrame:
        stored = material.events_of(self._session, people)
        kinds = np.zeros(len(stored.item), int) if stored.type is None else stored.type
        return _content(
            np.repeat(stored.people, stored.sizes),
            _positions(stored.items, self._items)[stored.item],
            _positions(stored.types, self._reading.events.types)[kinds],
            stored.value,
            stored.time,
            stored.basket,
        )

    def repeats(self) -> Mask:
        """The rows with no id that the store, or an earlier file, has already.

        Identical rows are counted: a file with three of them adds one to a store that has two.
        """
        reading, repeats = self._reading, np.zeros(len(self._person), bool)
        if not self.unnamed.any() or (not len(self._stored) and len(reading.report.sources) == 1):
            return repeats
        content = self._stored.columns
        found = (
            self._given.lazy()
            .with_row_index("position")
            .with_columns(source=reading.source_numbers)
            .filter(pl.Series(self.unnamed))
            .with_columns(copy=pl.int_range(pl.len()).over("source", *content))
            .with_columns(is_first=pl.struct("copy", *content).is_first_distinct())
            .join(self._stored.lazy().group_by(content).len("held"), on=content, how="left")
            .filter(~pl.col("is_first") | (pl.col("copy") < pl.col("held").fill_null(0)))
            .select("position")
            .collect()
        )
        repeats[found["position"].to_numpy()] = True
        return repeats

    def count_but_for(self, fields: set[str], lacking: set[str], rows: Mask, new: Mask) -> int:
        """How many of `rows` are stored, but for these fields, as events without the `lacking`.

        A stored event that one of the rows that are not `new` has matched cannot match another.
        """
        stored = self._stored
        if "person" in fields:
            stored = self._stored_of(np.array(self._session.column("SELECT person FROM {people}")))
        content = [pl.col(name) for name in stored.columns if name not in fields]
        blanks = {name: pl.col(name).is_nan() for name in ("value", "time")}
        blanks["basket"] = pl.col("basket") == 0
        fits = pl.all_horizontal(
            pl.col("item").is_not_null(), *(blanks[name] for name in lacking & blanks.keys())
        )
        key = pl.struct(*content, always=pl.col("item") * 0).alias("key")
        theirs = stored.group_by(key).agg(held=pl.len().cast(int), fitting=fits.sum())
        ours = self._given.with_columns(asked=rows, matched=~new).group_by(key)
        both = ours.agg(pl.col("asked", "matched").sum()).join(theirs, on="key")
        spare = (pl.col("held") - pl.col("matched")).clip(0)
        return int(both.select(pl.min_horizontal("asked", "fitting", spare).sum()).item())


def _positions(names: Sequence[str], among: Sequence[str]) -> Array:
    numbers = {name: number for number, name in enumerate(among)}
    return np.array([numbers.get(name, -1) for name in names], np.int32)


def _content(
    person: Array,
    item: Array,
    kind: Array | None,
    value: Array | None,
    time: Array | None,
    basket: Array | None,
) -> pl.DataFrame:
    """What makes two rows the same. Times are compared to the microsecond, as files hold them."""

    def column(values: Array | None, absent: float, kind: Any) -> Array:
        return (
            np.full(len(item), absent, kind) if values is None else values.astype(kind, copy=False)
        )

    return pl.DataFrame(
        {
            "person": person,
            "item": item,
            "type": column(kind, 0, np.int32),
            "value": column(value, np.nan, np.float32),
            "time": (column(time, np.nan, np.float64) * 1e6).round(),
            "basket": column(basket, 0, np.int64),
        }
    )
