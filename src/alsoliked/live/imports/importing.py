"""Bringing a reading into a store, without counting twice what is already there."""

from collections.abc import Iterator
from contextlib import nullcontext
from typing import Any, NamedTuple

import numpy as np
import polars as pl

from alsoliked.data.events import Events
from alsoliked.files.options import ReadOptions
from alsoliked.files.report import Reading
from alsoliked.kernels.arrays import Array
from alsoliked.kernels.sparse import grouped
from alsoliked.live.db import events as sql
from alsoliked.live.db.session import Row, Session
from alsoliked.live.db.state import State, nonce, note_changes, read_state
from alsoliked.live.events import exclusive_marks as rivals
from alsoliked.live.events import people
from alsoliked.live.events.checking import EARLIEST
from alsoliked.live.events.items import known_items
from alsoliked.live.imports import readings, repeats
from alsoliked.notices import notice, progress

ROWS_AT_ONCE = 50_000
# For fewer rows, bringing PostgreSQL's statistics up to date would be most of the work.
FEWEST_IN_BULK = 10_000


class Counts(NamedTuple):
    added: int
    repeated: int
    forgotten: int


def add(session: Session, reading: Reading, how: ReadOptions, force: bool) -> Counts:
    session.take_turn("import")
    state, events = read_state(session), reading.events
    if withdrawn := sum(_withdraw(session, state, lines) for lines in reading.void):
        notice(f"Removed {withdrawn:,} event(s) of orders that no longer stand.")
    items = known_items(session, events.items.texts)
    basket_keys = _keys([state.basket_key(name) for name in _baskets(events)])
    keys, names, owner = _owners(session, state, events, basket_keys)
    erased = sql.enrol(session, names, people.PRESENT)
    keys, owner = _after_departures(session, keys, owner, events.time)
    wanted = owner >= 0
    forgotten = len(events) - np.count_nonzero(wanted)
    person = keys[owner]
    ids, receipts = reading.event_ids, None
    unnamed = wanted.copy()
    if ids is not None:
        receipts = [own_id and state.receipt(own_id) for own_id in ids]
        unnamed &= np.array([not own_id for own_id in ids])
        wanted &= ~repeats.by_id(session, events, person, items, ids, receipts, wanted)
    held = repeats.Comparison(session, reading, person, items, basket_keys, unnamed)
    wanted &= ~held.repeats()
    readings.admit(session, reading, how, held, wanted, force)
    del held

    # By person, so that one's rows share pages; the sort is stable, so ties keep their order.
    positions = np.arange(len(events), dtype=np.int32)
    by_owner = grouped(
        np.where(wanted, owner, -1), positions, positions.view(np.float32), len(keys)
    )
    sizes = {key: n for key, n in zip(keys.tolist(), by_owner.sizes.tolist(), strict=True) if n}
    people.write_names(session, {key: names[key] for key in erased if key in sizes})
    columns: dict[str, Any] = {
        "person": person,
        "item": (items, events.item),
        "type": (events.types, events.type),
        "value": events.value,
        "time": events.time,
        "basket": events.baskets and ([*events.baskets.texts, None], events.basket),
        "id": ids and (ids, positions),
        "id_hash": receipts and (receipts, positions),
    }
    _insert(session, columns, by_owner.columns)
    note_changes(session, sizes)
    if {"like", "dislike", "hide"}.intersection(events.types):
        rivals.settle(session, [key for key in sizes if key > 0])
    added = len(by_owner.columns)
    return Counts(added, int(len(events) - added - forgotten), int(forgotten))


def _withdraw(session: Session, state: State, lines: Events) -> int:
    assert lines.basket is not None
    items, baskets = known_items(session, lines.items.texts), _baskets(lines)
    keys, _, owner = _owners(session, state, lines, _keys(list(map(state.basket_key, baskets))))
    keys, owner = _after_departures(session, keys, owner, None)
    columns = zip(owner.tolist(), lines.item.tolist(), lines.basket.tolist(), strict=True)
    void = {
        (int(keys[who]), items[item], baskets[order]) for who, item, order in columns if who >= 0
    }
    held = {row[1:3] for row in sql.events_among(session, {line[:2] for line in void})}
    condition = "person = ? AND item = ? AND basket = ?"
    return sum(
        sql.remove_events(session, condition, line, nonce()) for line in void if line[:2] in held
    )


def _baskets(events: Events) -> list[str]:
    return events.baskets.texts if events.baskets else []


def _keys(keys: list[int]) -> Array:
    """With a 0 at the end, where a number of -1 lands."""
    return np.array([*keys, 0], np.int64)


def _owners(
    session: Session, state: State, events: Events, basket_keys: Array
) -> tuple[Array, dict[int, str], Array]:
    """Keys, the names of those that have events, and each event's position among the keys."""
    users = [people.known_user(session, state, user) for user in events.users.texts]
    keys = np.concatenate([np.array(list(map(state.user_key, users)), np.int64), basket_keys[:-1]])
    owner = events.user
    if events.basket is not None:
        owner = np.where(owner < 0, events.basket + len(users), owner)
    texts, used = users + _baskets(events), np.zeros(len(keys), bool)
    used[owner] = True
    return keys, {int(keys[n]): texts[n] for n in np.flatnonzero(used).tolist()}, owner


def _after_departures(
    session: Session, keys: Array, owner: Array, times: Array | None
) -> tuple[Array, Array]:
    """Sorted keys and new owners: a guest's old rows go to the account, the forgotten's to -1."""
    left = found = people.departures(session, keys.tolist())
    while heirs := [heir for heir, _ in found.values() if heir is not None and heir not in left]:
        found = people.departures(session, heirs)
        left = left | found
    heirs = [heir for heir, _ in left.values() if heir is not None]
    everyone = np.union1d(keys, np.array(heirs, np.int64))
    owner = np.searchsorted(everyone, keys).astype(np.int32)[owner]
    cutoffs, successors = np.full(len(everyone), -np.inf), np.full(len(everyone), -1, np.int32)
    for key, (heir, cutoff) in left.items():
        place = np.searchsorted(everyone, key)
        cutoffs[place] = cutoff
        successors[place] = -1 if heir is None else np.searchsorted(everyone, heir)
    # A row with no time may be as old as any. Each step is to a later departure, so it ends.
    moving = np.flatnonzero(np.isfinite(cutoffs)[owner])
    since = np.full(len(moving), EARLIEST) if times is None else np.fmax(times[moving], EARLIEST)
    while len(moving):
        is_old = since <= cutoffs[owner[moving]] + 1e-6
        moving = moving[is_old]
        since, owner[moving] = cutoffs[owner[moving]] + 2e-6, successors[owner[moving]]
        moving, since = moving[owner[moving] >= 0], since[owner[moving] >= 0]
    return everyone, owner


def _insert(session: Session, columns: dict[str, Any], order: Array) -> None:
    """A column is numbers, or texts with each event's position among them (None for the first)."""
    present = {name: column for name, column in columns.items() if isinstance(column, np.ndarray)}
    texts = {
        name: (np.array(column[0], object), column[1])
        for name, column in columns.items()
        if isinstance(column, tuple)
    }

    def rows(chosen: Array) -> Iterator[Row]:
        values = [_plain(column[chosen]) for column in present.values()]
        for names, numbers in texts.values():
            values.append(
                [names[0]] * len(chosen) if numbers is None else names[numbers[chosen]].tolist()
            )
        return zip(*values, strict=True)

    tuning = session.in_bulk() if len(order) >= FEWEST_IN_BULK else nullcontext()
    with tuning, progress("Importing", len(order)) as advance:
        for start in range(0, len(order), ROWS_AT_ONCE):
            chosen = order[start : start + ROWS_AT_ONCE]
            session.insert("events", [*present, *texts], rows(chosen))
            advance(len(chosen))


def _plain(numbers: Array) -> list[Any]:
    """None for NaN, and a float32 as the decimal it was written as: 4.1, not 4.0999999."""
    if numbers.dtype == np.int64:
        return numbers.tolist()  # type: ignore[no-any-return]
    series = pl.Series(numbers, nan_to_null=True)
    if numbers.dtype == np.float32:
        series = series.cast(pl.String).cast(pl.Float64)
    return series.to_list()
