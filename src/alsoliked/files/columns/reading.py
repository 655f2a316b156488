"""Read every table of a source, and tell the user what was guessed or left out."""

from dataclasses import replace
from typing import Any

import numpy as np

from alsoliked.data.events import Events
from alsoliked.errors import InputError
from alsoliked.files.columns import baskets as basket_names
from alsoliked.files.columns.assembly import Part, merge, part_of, tidy, void_lines
from alsoliked.files.columns.item_lists import with_a_row_an_item
from alsoliked.files.columns.lookup import Roles, listed
from alsoliked.files.columns.parsing import ParsedTable, bad_row
from alsoliked.files.columns.ratings import with_unrated_apart
from alsoliked.files.columns.revisions import drop_revised_lines, fingerprint
from alsoliked.files.columns.roles import MOST_SAMPLED, event_columns
from alsoliked.files.columns.samples import kind_of
from alsoliked.files.formats.opening import open_tables
from alsoliked.files.formats.table import Table
from alsoliked.files.options import ReadOptions
from alsoliked.files.report import Reading, Report, SourceReport
from alsoliked.files.vocabulary import EVENT_NAMES
from alsoliked.notices import notice


def collect(
    source: Any,
    options: ReadOptions,
    ids_only: bool = False,
    to_store: bool = False,
    revenue: bool = False,
) -> Reading:
    date_orders: list[str] = [options.date_order] if options.date_order else []
    read: list[ParsedTable] = []
    empty: list[SourceReport] = []
    with open_tables(source, EVENT_NAMES, options) as tables:
        for table in tables:
            if not table.columns:
                empty.append(_without_columns(table, options))
                continue
            roles = None if table.named else _inherited(table, read)
            roles = roles or event_columns(table, options, ids_only, revenue)
            remarks = [] if ids_only else unused_numbers(table, roles)
            whole, roles = table.read, with_a_row_an_item(table, roles)
            has_item_lists = table.read is not whole
            del whole
            read.append(ParsedTable(table, roles, options, date_orders, to_store))
            read[-1].report.remarks += remarks
            read[-1].report.has_item_lists = has_item_lists
    report = Report([parsed.report for parsed in read] + empty)
    for parsed in read:
        parsed.finish()
        if to_store:
            parsed.report.fingerprint = fingerprint(parsed)
    if not options.baskets:
        drop_revised_lines(read)
    void = [lines for parsed in read if to_store for lines in void_lines(parsed)]
    # One at a time, so that each table's columns are freed as its events are made.
    parts = [part_of(read.pop(0), options) for _ in range(len(read))]
    parts = [part for part in parts if len(part.events)]
    if not parts and not void:
        raise no_rows(report)
    tell(report)
    if not parts:
        return Reading(Events.from_columns([], []), report, void=void)
    parts = _baskets_apart(parts, options.baskets, to_store)
    events = merge([part.events for part in parts])
    if options.unrated is not None or any("rating" in each.columns for each in report.sources):
        events = tidy(with_unrated_apart(events, options, _names(report)))
    return Reading(events, report, lambda: _event_ids(parts), void)


def _inherited(table: Table, earlier: list[ParsedTable]) -> Roles | None:
    """An export cut into parts has its header in the first alone."""
    last = next((rows for rows in reversed(earlier) if rows.table.named), None)
    if last is None or len(last.table.columns) != len(table.columns):
        return None
    if any(table.form.get(key) != last.table.form.get(key) for key in ("format", "separator")):
        return None
    if table.name != last.table.name:
        notice(f"{table.name} has no header, so it is read with that of {last.table.name}.")
    places = dict(zip(last.table.columns, table.columns, strict=True))
    return {role: places[column] for role, column in last.roles.items() if column in places}


def _without_columns(table: Table, options: ReadOptions) -> SourceReport:
    """An empty file, or rows of which none could be taken apart."""
    report = SourceReport(table.name, table.form)
    if not table.sheet_like:
        for batch in table.read([], True):
            for place, reason in sorted(batch.broken.items()):
                bad_row(table, place, reason, options)
                report.skipped["unreadable"] += 1
    return report


def unused_numbers(table: Table, roles: Roles) -> list[str]:
    """A rating under a name we do not know must not vanish without a word."""
    if roles.keys() & {"rating", "amount", "value", "outcome"}:
        return []
    unused = [column for column in table.columns[:MOST_SAMPLED] if column not in roles.values()]
    if not (numeric := [column for column in unused if kind_of(table, column) == "numbers"]):
        return []
    return [
        f"Did not use {listed(map(table.label, numeric))}. "
        "For ratings or amounts, pass --rating-column or --amount-column."
    ]


def _baskets_apart(parts: list[Part], by_line: bool, to_store: bool) -> list[Part]:
    meets_users = to_store or not all(part.names_no_one for part in parts)

    def apart(part: Part, number: int) -> Events:
        if by_line and to_store:
            return basket_names.lines_by_content(part.events)
        if by_line and len(parts) > 1:
            return basket_names.lines_of_file(part.events, number)
        return (
            basket_names.orders(part.events) if part.names_no_one and meets_users else part.events
        )

    return [replace(part, events=apart(part, number)) for number, part in enumerate(parts, 1)]


def _event_ids(parts: list[Part]) -> list[str | None] | None:
    found = [part.event_ids() for part in parts]
    if not any(found):
        return None
    blanks = ([None] * len(part.events) for part in parts)
    return [id for ids, blank in zip(found, blanks, strict=True) for id in ids or blank]


def _names(report: Report) -> str:
    names = list(dict.fromkeys(source.name for source in report.sources)) or ["the data"]
    return names[0] if len(names) == 1 else f"{len(names):,} files"


def _reasons(report: Report) -> str:
    return ", ".join(f"{count:,} {reason}" for reason, count in report.reasons.most_common())


def no_rows(report: Report) -> InputError:
    if report.skipped:
        return InputError(f"No usable rows in {_names(report)}. Skipped: {_reasons(report)}.")
    return InputError(f"There are no rows in {_names(report)}.")


def tell(report: Report) -> None:
    for remark in dict.fromkeys(each for source in report.sources for each in source.remarks):
        notice(f"{_names(report)}: {remark}")
    if report.skipped:
        notice(
            f"Skipped {report.skipped:,} of {report.rows + report.skipped:,} rows in "
            f"{_names(report)}: {_reasons(report)}."
        )
    if report.without_user:
        notice(
            f"{report.without_user:,} row(s) in {_names(report)} have an order but no user. "
            "They count only as baskets."
        )


def pairs_of(reading: Reading) -> tuple[list[str], list[str]]:
    events = reading.events
    users, items = (np.array(ids.texts, object) for ids in (events.users, events.items))
    return users[events.user].tolist(), items[events.item].tolist()
