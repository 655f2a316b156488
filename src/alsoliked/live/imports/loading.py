"""Bringing a reading's events into a store, without counting twice what is already there."""

import re
from collections import defaultdict
from contextlib import nullcontext
from typing import NamedTuple

import numpy as np

from alsoliked.data.events import Events
from alsoliked.errors import InputError
from alsoliked.files.columns.statuses import UNSETTLED
from alsoliked.files.options import ReadOptions
from alsoliked.files.report import Reading, SourceReport
from alsoliked.kernels.arrays import Array, Mask
from alsoliked.kernels.sparse import grouped
from alsoliked.live.db import events as sql
from alsoliked.live.db import imports, people
from alsoliked.live.db.session import Session
from alsoliked.live.db.state import State, note_changes, read_state
from alsoliked.live.events import writing
from alsoliked.live.events.identity import IdClash
from alsoliked.live.events.reconciliation import Reconciliation
from alsoliked.live.imports import column_mappings, stand_ins
from alsoliked.live.imports.duplicates import Duplicates
from alsoliked.live.imports.rows import ImportRows
from alsoliked.notices import notice, progress

ROWS_AT_ONCE = 50_000
# For fewer rows, bringing PostgreSQL's statistics up to date would be most of the work.
FEWEST_IN_BULK = 10_000


class Counts(NamedTuple):
    added: int = 0
    repeated: int = 0
    forgotten: int = 0


def load(session: Session, reading: Reading, how: ReadOptions, force: bool) -> Counts:
    session.take_turn("import")
    state = read_state(session)
    replays = _replays(session, state, reading)
    if cancelled := sum(_cancel(session, state, void, all(replays)) for void in reading.void):
        notice(f"Removed {cancelled:,} event(s) of orders that no longer stand.")
    if not len(reading.events):
        return Counts()
    last = sql.last_arrival(session)
    rows = ImportRows(session, state, reading.events, reading.event_ids)
    erased = people.enrol(session, rows.names, people.PRESENT)
    rows.follow_departures(session)
    is_forgotten = rows.owner < 0
    is_past, is_nameless = rows.before(cutoffs := sql.cutoffs(session)), stand_ins.nameless(rows)
    if "" in cutoffs:
        is_past = is_past | rows.of_pruned_orders(session, is_nameless)
    is_past = is_past & ~is_forgotten
    wanted = ~is_forgotten & ~is_past
    unread = column_mappings.unread_in_format_1(session, reading, how)
    stand_ins.find_customers(session, rows, wanted & is_nameless & rows.in_orders)
    if last:
        stand_ins.drop(session, rows, wanted)
    if unread is not None:
        _drop_misread(session, rows, reading.report.sources)
    found = Duplicates(session, reading, rows, wanted, unread)
    new, contested = wanted & ~found.repeated & ~found.contested, found.contested
    column_mappings.check(session, reading, how, found, new, rows.has_id, force)
    new, contested = new & ~found.doubtful, contested | found.doubtful
    del found

    is_replay, is_implied = replays[reading.source_numbers], reading.type_is_implied
    outcomes = [
        _reconcile(session, rows, chosen, is_implied, replay, unread)
        for replay in (True, False)
        for chosen in _by_person(rows, contested & (is_replay == replay))
    ]
    added = _insert(session, rows, new) + sum(outcome[0] for outcome in outcomes)
    returned = (key for key in erased if sql.has_events(session, key))
    people.write_names(session, {key: rows.names[key] for key in returned})
    if session.dialect == "postgresql" and "imported" in rows.filled_columns:
        # Others went on recording meanwhile, and saw none of these rows.
        people.enrol(session, rows.names, people.IN_TURN)
        recorded = sql.recorded_after(session, last)
        writing.reconcile_stored(session, (one for one in recorded if one.person in rows.names))
    if taken_back := np.count_nonzero(is_past) + sum(outcome[1] for outcome in outcomes):
        notice(f"Left out {taken_back:,} event(s) that were undone, removed, pruned or cancelled.")
    forgotten = int(np.count_nonzero(is_forgotten))
    return Counts(added, len(rows) - added - forgotten, forgotten)


def _cancel(session: Session, state: State, void: Events, is_replay: bool) -> int:
    rows = ImportRows(session, state, void)
    rows.follow_departures(session)
    is_final = ~void.of_types(UNSETTLED) & (rows.owner >= 0)
    lines = rows.lines(is_final, rows.person)
    stand_ins.find_customers(session, rows, stand_ins.nameless(rows) & (rows.owner >= 0))
    removed = writing.cancel(session, lines | rows.lines(is_final, rows.person), is_final=True)
    if not is_replay:
        stand_ins.drop(session, rows, rows.owner >= 0)
        lines = rows.lines(~is_final & (rows.owner >= 0), rows.person)
        # With no time to go by, the order may be from after its person left and came back.
        lines |= rows.lines(
            (rows.person != rows.named_person) | (rows.owner < 0), rows.named_person
        )
        removed += writing.cancel(session, lines, is_final=False)
    return removed


def _drop_misread(session: Session, rows: ImportRows, sources: list[SourceReport]) -> None:
    """Format 1 took NA for a customer, and a list of items for an item. These rows replace them."""
    nobodies = {rows.state.user_key(name) for source in sources for name in source.nobodies}
    everything, wrong = np.arange(len(rows)), []
    if held := [one for key in nobodies - {*rows.names} for one in sql.of_person(session, key)]:
        given = set(rows.values(["item", "time"], everything))
        given |= {(item, None) for item in rows.items}
        wrong += [one.arrival for one in held if (one.item, one.time) in given]
    if any(source.has_item_lists for source in sources):
        parts, items = defaultdict(list), set(rows.items)
        for row in rows.values(["person", "basket", "time", "item"], everything):
            parts[row[:3]].append(row[3])
        for person in {place[0] for place in parts}:
            for one in sql.of_person(session, person):
                named = parts.get((person, one.basket, one.time))
                if named and one.item not in items and _lists(one.item, named):
                    wrong.append(one.arrival)
    sql.delete_rows(session, wrong)


def _lists(cell: str, items: list[str]) -> bool:
    """Whether it holds some of these items, with nothing else but counts and punctuation."""
    rest = cell
    for item in sorted(items, key=len, reverse=True):
        rest = rest.replace(item, "\0")
    return re.fullmatch(r"(?=.*\0)[\W\dx]+", rest, re.DOTALL) is not None and not cell.isalnum()


def _replays(session: Session, state: State, reading: Reading) -> Mask:
    """Which sources with orders or ids were imported before, just as they are now."""
    return np.array(
        [
            bool(source.columns.keys() & {"basket", "id"})
            and imports.note_fingerprint(session, state.user_key(str(source.fingerprint)))
            for source in reading.report.sources
        ]
    )


def _by_person(rows: ImportRows, chosen: Mask) -> list[Array]:
    """Positions in batches that part no one's rows. The sort is stable."""
    if not chosen.any():
        return []
    positions = np.arange(len(rows), dtype=np.int32)
    owner = np.where(chosen, rows.owner, -1)
    groups = grouped(owner, positions, positions.view(np.float32), len(rows.keys))
    ends = np.cumsum(groups.sizes)
    cuts = ends[np.searchsorted(ends, np.arange(ROWS_AT_ONCE, ends[-1], ROWS_AT_ONCE))]
    return [batch for batch in np.split(groups.columns, cuts) if len(batch)]


def _reconcile(
    session: Session,
    rows: ImportRows,
    chosen: Array,
    is_implied: Mask,
    is_replay: bool,
    unread: set[str] | None,
) -> tuple[int, int]:
    """Returns how many were added, and how many had been taken back."""
    arrivals = set((-1 - chosen[is_implied[chosen]]).tolist())
    outcome = Reconciliation(is_replay, arrivals, unread)
    try:
        events = writing.without_retries(session, outcome, rows.as_stored(chosen))
    except IdClash as clash:
        raise InputError(
            f'Nothing was imported: "{clash.args[0].id}" is the id of two different events. '
            "If that column does not name events, pass --id-column none."
        ) from None
    writing.consider(session, outcome, {event[:2] for event in events})
    outcome.receive(events)
    writing.write(session, outcome)
    left_out = outcome.repeated + outcome.overruled + outcome.taken_back
    return len(chosen) - left_out, outcome.taken_back


def _insert(session: Session, rows: ImportRows, new: Mask) -> int:
    """By person, so that one's rows share pages."""
    columns = rows.filled_columns
    sizes = np.bincount(rows.owner[new], minlength=len(rows.keys))
    count = int(sizes.sum())
    tuning = session.in_bulk() if count >= FEWEST_IN_BULK else nullcontext()
    with tuning, progress("Importing", count) as advance:
        for chosen in _by_person(rows, new):
            session.insert("events", columns, rows.values(columns, chosen))
            advance(len(chosen))
    note_changes(
        session, dict(zip(rows.keys[sizes > 0].tolist(), sizes[sizes > 0].tolist(), strict=True))
    )
    return count
