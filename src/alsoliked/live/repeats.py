"""Which rows of an import the store has already."""

from collections.abc import Sequence
from itertools import repeat
from typing import Any

import numpy as np
import polars as pl

from alsoliked.data.events import Events
from alsoliked.errors import InputError
from alsoliked.files.report import Reading
from alsoliked.kernels.arrays import Array, Mask
from alsoliked.live import material, rivals, writing
from alsoliked.live.columns import Columns
from alsoliked.live.session import Session, in_chunks
from alsoliked.live.state import nonce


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
    has_any = session.rows("SELECT 1 FROM {events} WHERE receipt IS NOT NULL LIMIT 1")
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
        session.remove_events("receipt IN ?", [session.many(chunk)], nonce())
    return retries


def _is_edited(events: Events, position: int, value: float | None, time: float | None) -> bool:
    """Whether the row gives another value, and is not from before the stored one."""
    if events.value is None or np.isnan(given := events.value[position]):
        return False
    is_older = events.time is not None and time is not None and events.time[position] < time - 1e-6
    return not is_older and (value is None or bool(given != np.float32(value)))


def by_content(
    session: Session,
    reading: Reading,
    person: Array,
    items: list[str],
    basket_keys: Array,
    unnamed: Mask,
) -> Mask:
    """The rows with no id that the store, or an earlier file, has already.

    Identical rows are counted: a file with three of them adds one to a store that has two.
    """
    events, repeats = reading.events, np.zeros(len(person), bool)
    stored = Columns.empty()
    if session.rows("SELECT 1 FROM {events} LIMIT 1"):
        stored = material.events_of(session, np.unique(person[unnamed]))
    if not len(stored.item) and len(reading.report.sources) == 1:
        return repeats
    baskets = None if events.basket is None else basket_keys[events.basket]
    new = _content(person, events.item, events.type, events.value, events.time, baskets)
    old = _content(
        np.repeat(stored.people, stored.sizes),
        _positions(stored.items, items)[stored.item],
        _positions(stored.types, events.types)[
            np.zeros(len(stored.item), int) if stored.type is None else stored.type
        ],
        stored.value,
        stored.time,
        stored.basket,
    )
    content = old.columns
    found = (
        new.lazy()
        .with_row_index("position")
        .with_columns(source=reading.source_numbers)
        .filter(pl.Series(unnamed))
        .with_columns(copy=pl.int_range(pl.len()).over("source", *content))
        .with_columns(is_first=pl.struct("copy", *content).is_first_distinct())
        .join(old.lazy().group_by(content).len("held"), on=content, how="left")
        .filter(~pl.col("is_first") | (pl.col("copy") < pl.col("held").fill_null(0)))
        .select("position")
        .collect()
    )
    repeats[found["position"].to_numpy()] = True
    return repeats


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
