"""Bringing a reading into a store, without counting twice what is already there."""

from collections.abc import Iterator, Sequence
from itertools import repeat
from typing import Any, NamedTuple

import numpy as np
import polars as pl

from alsoliked.data.events import RATING, Events
from alsoliked.data.rules import Rules
from alsoliked.errors import InputError
from alsoliked.files.report import Reading
from alsoliked.kernels.arrays import Array, Mask
from alsoliked.kernels.sparse import grouped
from alsoliked.live import material, people, rivals, writing
from alsoliked.live.checking import EARLIEST, LARGEST_VALUE, LATEST, check_rating, optional_id
from alsoliked.live.columns import Columns
from alsoliked.live.database import Row, Session, in_chunks
from alsoliked.live.errors import EventError
from alsoliked.live.items import known_items
from alsoliked.live.settings import StoredSettings
from alsoliked.live.state import State, nonce, note_changes, read_state
from alsoliked.notices import progress

ROWS_AT_ONCE = 50_000
# On a real scale of 10 or 100, far more ratings than this are past the top of the next one down.
STRAY_SHARE = 0.15


class Counts(NamedTuple):
    added: int
    repeated: int
    forgotten: int


def check(reading: Reading) -> None:
    """What can be refused before a store is opened, or made."""
    events = reading.events
    texts = {
        "user": events.users.texts,
        "item": events.items.texts,
        "type": events.types,
        "basket": events.baskets.texts if events.baskets else [],
        "id": reading.event_ids or [],
    }
    for field, values in texts.items():
        for value in values:
            try:
                optional_id(value, field)
            except EventError as error:
                raise InputError(
                    f"Cannot store the {field} {value!r:.50}: {error.problem}"
                ) from None
    ownerless = events.user < 0
    if events.basket is not None:
        ownerless &= events.basket < 0
    if ownerless.any() or events.item.min() < 0:
        raise InputError("Every event needs an item, and a user or a basket.")
    if events.value is not None and (np.abs(events.value) > LARGEST_VALUE).any():
        raise InputError(f"An event's value is beyond ±{LARGEST_VALUE:g}. Fix or remove it.")
    if events.time is not None and ((events.time < EARLIEST) | (events.time > LATEST)).any():
        raise InputError("An event's time is outside the years 1000 to 3000. Fix or remove it.")


def admitting(settings: StoredSettings, events: Events) -> StoredSettings:
    """The settings with these events' types declared and, if it was still open, the scale."""
    settings = settings.with_types(events.types)
    if RATING not in events.types or events.value is None:
        return settings
    ratings = events.value[events.of_types([RATING])]
    if not len(ratings := ratings[~np.isnan(ratings)]):
        return settings
    lowest, highest = float(ratings.min()), float(ratings.max())
    if not settings.scale_is_fixed:
        settings = settings.with_scale(_scale_of(ratings, highest))
    if settings.lowest_rating is None:
        settings = settings.with_scale(settings.scale, min(0.0, lowest))
    try:
        check_rating(settings, lowest)
        check_rating(settings, highest)
    except EventError as error:
        raise InputError(f"Nothing was imported: {error.problem}") from None
    return settings


def _scale_of(ratings: Array, highest: float) -> float:
    top = Rules().top_rating(highest)
    for lower in (5, 10):
        if 0 < (above := np.count_nonzero(ratings > lower)) < STRAY_SHARE * len(ratings):
            raise InputError(
                f"Nothing was imported: only {above:,} of {len(ratings):,} ratings are above "
                f"{lower}, up to {highest:g}. Fix them, or set scale (--scale {top:g})."
            )
    return top


def add(session: Session, reading: Reading) -> Counts:
    session.take_turn("import")
    state, events = read_state(session), reading.events
    items = known_items(session, events.items.texts)
    basket_keys = _keys([state.basket_key(name) for name in _baskets(events)])
    keys, names, owner = _owners(session, state, events, basket_keys)
    erased = session.enrol(names, people.PRESENT)
    keys, owner = _after_departures(session, keys, owner, events.time)
    wanted = owner >= 0
    forgotten = len(events) - np.count_nonzero(wanted)
    person = keys[owner]
    ids, receipts = reading.event_ids, None
    unnamed = wanted.copy()
    if ids is not None:
        receipts = [own_id and state.receipt(own_id) for own_id in ids]
        unnamed &= np.array([not own_id for own_id in ids])
        wanted &= ~_retries(session, events, person, items, ids, receipts, wanted)
    if unnamed.any():
        wanted &= ~_repeats(session, reading, person, items, basket_keys, unnamed)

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
        "receipt": receipts and (receipts, positions),
    }
    _insert(session, columns, by_owner.columns)
    note_changes(session, sizes)
    if {"like", "dislike", "hide"}.intersection(events.types):
        rivals.settle(session, [key for key in sizes if key > 0])
    added = len(by_owner.columns)
    return Counts(added, int(len(events) - added - forgotten), int(forgotten))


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


def _retries(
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


def _repeats(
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

    with session.in_bulk(), progress("Importing", len(order)) as advance:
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
