"""Read a table's columns by their roles, and decide which rows are kept."""

from bisect import bisect_right
from collections.abc import Iterator

import numpy as np
import polars as pl

from alsoliked.data.event_types import PURCHASE, meaning_of
from alsoliked.data.events import UNTYPED, clean_type, order_numbers
from alsoliked.errors import InputError
from alsoliked.files.columns.footers import Tail
from alsoliked.files.columns.interning import Fault
from alsoliked.files.columns.labels import Labels, as_text, visitor_ids
from alsoliked.files.columns.lookup import Roles, listed
from alsoliked.files.columns.numbers import Numbers
from alsoliked.files.columns.roles import FALLBACKS
from alsoliked.files.columns.statuses import Statuses
from alsoliked.files.columns.times import Times
from alsoliked.files.columns.types import types_of
from alsoliked.files.escapes import NULL_WORD, printable, quoted
from alsoliked.files.formats.table import Batch, Table
from alsoliked.files.options import ReadOptions
from alsoliked.files.report import SourceReport
from alsoliked.files.vocabulary import is_store_export
from alsoliked.kernels.arrays import Array, Mask
from alsoliked.notices import notice

# How many times the orders of the best real customer it takes to be everyone with no account.
GUEST_FACTOR = 3
GUEST_WORD = f"{NULL_WORD}|^(?i:guest|anonymous|undefined|unknown)$"
_MAYBE_GUEST = f"^(0|-1)?$|{GUEST_WORD}"
# These never decide a list, so a value that cannot be read is a blank unless its column was named.
_PRECISE = ("position", "revenue", "price", "order_total")


def bad_row(table: Table, place: int, what: str, options: ReadOptions) -> str:
    """Stop the read, or return the words for a notice if bad rows are to be skipped."""
    message = f"{table.at(place)}: {what}."
    if not options.skip_bad_rows:
        raise InputError(f"{message} Fix the row, or pass --skip-bad-rows.")
    return message


class ParsedTable:
    """Reads every batch when made. `finish` waits until all tables have shown their dates."""

    def __init__(
        self,
        table: Table,
        roles: Roles,
        options: ReadOptions,
        date_orders: list[str],
        to_store: bool = False,
    ) -> None:
        self.table, self.roles, self._options = table, roles, options
        self.is_exact = exact = is_store_export(table.columns)
        doubted = {"user": _MAYBE_GUEST} if "visitor" in roles else {}
        self.labels: dict[str, Labels] = {
            role: Labels(table.sheet_like, exact, doubted.get(role))
            for role in ("item", "user", "type", "basket")
            if role in roles
        }
        self._fallbacks = {
            role: Labels(table.sheet_like) for role in FALLBACKS if FALLBACKS[role] in roles
        }
        self.numbers: dict[str, Numbers] = {
            role: Numbers(
                role, options.decimal_mark, table, role in _PRECISE or (exact and to_store)
            )
            for role in roles
            if role.startswith(("rating", "amount", "value", "outcome", *_PRECISE))
        }
        self.times = Times(options, date_orders) if "time" in roles else None
        self.own_ids: list[pl.Series] = []
        self.length = 0
        self.kept: Mask | None = None
        self.void: dict[str, Mask] = {}
        """The rows that were left out for their status, by reason."""
        self.report = SourceReport(
            table.name,
            table.form,
            dict(roles),
            [column for column in table.columns if column not in roles.values()],
        )
        self._starts: list[int] = []
        self._places: list[int | Array] = []
        self._empty: list[Array] = []
        self._broken: dict[int, str] = {}
        self._tail = Tail()
        self._statuses = Statuses(roles, table.sheet_like) if "status" in roles else None
        for batch in table.read(list(dict.fromkeys(roles.values())), True):
            self._add(batch)
        # The table's closures hold its first block.
        del table.read, table.peek

    def _add(self, batch: Batch) -> None:
        frame, roles = batch.frame, self.roles
        for place in sorted(batch.broken):
            self._broken[place] = bad_row(self.table, place, batch.broken[place], self._options)
        blank = {role: labels.add(frame[roles[role]]) for role, labels in self.labels.items()}
        for role, labels in self._fallbacks.items():
            values = frame[roles[FALLBACKS[role]]]
            needed = (rows := blank[role]) is not None and rows.any()
            labels.add(values if needed else pl.Series(dtype=pl.Boolean).clear(len(values)))
        for role, numbers in self.numbers.items():
            numbers.add(frame[roles[role]])
        if self.times is not None:
            times = frame[roles["time"]]
            if "clock" in roles:
                day = as_text(times, False).str.replace(r"[ T]00:00:00(\.0+)?$", "")
                times = day + " " + as_text(frame[roles["clock"]], False)
            self.times.add(times)
        if "id" in roles:
            self.own_ids.append(frame[roles["id"]])
        if self._statuses is not None:
            self._statuses.add(frame)
        if self.table.sheet_like:
            self._note_edges(frame, blank["item"])
        self._starts.append(self.length)
        self._places.append(batch.places)
        self.length += len(frame)

    def _note_edges(self, frame: pl.DataFrame, no_item: Mask | None) -> None:
        """Find the empty rows, which are no rows at all, and the last that have anything."""
        empty = np.arange(0) if no_item is None else np.flatnonzero(no_item)
        if len(empty):
            blank = pl.all().cast(pl.String).fill_null("").str.strip_chars() == ""
            empty = empty[frame[empty].select(pl.all_horizontal(blank)).to_series().to_numpy()]
            self._empty.append(empty + self.length)
        self._tail.add(frame, self.length, empty)

    def place(self, row: int) -> int:
        batch = bisect_right(self._starts, row) - 1
        places, offset = self._places[batch], row - self._starts[batch]
        return places + offset if isinstance(places, int) else int(places[offset])

    def skip(self, rows: Array | None, reason: str | None) -> None:
        """Leave out rows, given as a mask or positions. Each counts under its first reason."""
        if rows is None or not (rows.any() if rows.dtype == bool else len(rows)):
            return
        if self.kept is None:
            self.kept = np.ones(self.length, bool)
        if reason is not None and (count := int(self.kept[rows].sum())):
            self.report.skipped[reason] += count
        self.kept[rows] = False

    def finish(self) -> None:
        faults = [(role, labels.finish()) for role, labels in self.labels.items()]
        # In pandas, NaN is how a rating is left out of a row that has something else to say.
        telling = self.roles.keys() & {"type", "rating", "amount", "value", "outcome"}
        for role, numbers in self.numbers.items():
            found = numbers.finish(
                role in _PRECISE or (self.table.nan_is_blank and len(telling) > 1)
            )
            if role not in _PRECISE or getattr(self._options, f"{role}_column", None):
                faults.append((role, found))
        for rows in self._empty:
            self.skip(rows, None)
        if self.table.sheet_like:
            self._skip_closing()
            self.skip(self._repeated_headers(), "repeated header")
        if not self.is_exact and (self.table.sheet_like or "user" in self._fallbacks):
            self._blank_guests()
        if "user" in self.labels:
            self.report.nobodies = self.labels["user"].blanked
        for role, labels in self._fallbacks.items():
            labels.finish()
            labels.texts = visitor_ids(labels.texts) if role == "user" else labels.texts
            self.labels[role].fill_blanks(labels)
        if self._statuses is not None:
            self._skip_void(self._statuses)
        nobody = [self.labels[role].blank() for role in ("user", "basket") if role in self.labels]
        if all(mask is not None for mask in nobody):
            who = "user" if "user" in self.labels else "basket"
            self.skip(np.logical_and.reduce(nobody), f"blank {who}")  # type: ignore[arg-type]
        self.skip(self.labels["item"].blank(), "blank item")
        if self.times is not None:
            faults.append(("time", self.times.finish(self.kept)))
        self._judge([(role, fault) for role, found in faults for fault in found])
        self.types, self.kind = types_of(
            self.table, self.roles, self._options, self.labels.get("type"), self.numbers
        )
        if "type" not in self.roles or self._options.type:
            given = [clean_type(self._options.type)] if "type" in self.roles else self.types
            self.report.implied_types = set(given) - {UNTYPED}

    def purchases(self) -> Mask:
        """Which rows are purchases, or may be."""
        rated = "rating" in self.roles and "amount" not in self.roles
        meanings = (PURCHASE,) if rated else (PURCHASE, UNTYPED)
        chosen = np.array([meaning_of(name) in meanings for name in self.types], bool)
        return np.full(self.length, chosen[0]) if self.kind is None else chosen[self.kind]

    def _skip_closing(self) -> None:
        owners = self.labels["user" if "user" in self.labels else "basket"]
        width = len({self.roles[role] for role in self.roles.keys() - FALLBACKS.values()})
        rows = np.array(self._tail.closing(owners, self.labels["item"], width), int)
        self.skip(rows[:1], "totals row")
        self.skip(rows[1:], "footer line")

    def _skip_void(self, statuses: Statuses) -> None:
        # On Spark, other partitions' numbers may follow the rows' own, to settle the decimal mark.
        amounts = self.numbers["amount"].values[: self.length] if "amount" in self.numbers else None
        before = self.report.skipped.total()
        for reason, rows in statuses.void(self._orders(), self.labels["item"].codes, amounts):
            rows = rows if self.kept is None else rows & self.kept
            self.skip(rows, reason)
            self.void[reason] = self.void.get(reason, False) | rows
        if self.report.skipped.total() > before:
            self.report.remarks.append(
                f"Left out the orders that did not stand, going by {listed(statuses.columns)}. "
                "To count them, pass --status-column none."
            )

    def _orders(self) -> Array:
        """A hash of each row's order, or of its user where there are none."""
        users, baskets = self.labels.get("user"), self.labels.get("basket")
        keys = [each.hashes()[each.codes] for each in (baskets, users) if each is not None]
        if users is not None and baskets is not None:
            user, basket = np.where(keys[1], users.codes, -1), np.where(keys[0], baskets.codes, -1)
            shared = order_numbers(user, basket, len(baskets.texts)) != basket
            keys[0][shared] += keys[1][shared] * np.uint64(3)
        return keys[0]

    def _blank_guests(self) -> None:
        """Shops give every guest's order to one customer: 0 in WooCommerce, NULL in a dump."""
        users, orders = self.labels.get("user"), self.labels.get("basket")
        if users is None:
            return
        suspect = users.texts.str.contains(GUEST_WORD) & ~users.escaped
        if visitors := "user" in self._fallbacks:
            users.make_blank(suspect)
            suspect &= False
        # Where there are no orders or visitors, 0 is usually just the first user.
        suspect |= users.texts.is_in(["0", "-1"]) & (orders is not None or visitors)
        if not suspect.any():
            return
        owners, unit = users.codes, "rows"
        if orders is not None:
            owners, unit = np.zeros(len(orders.texts), np.int32), "orders"
            owners[orders.codes] = users.codes
        counts = np.bincount(owners, minlength=len(users.texts))
        others = counts[(~suspect & (users.texts != "")).to_numpy()].max(initial=1)
        for name in users.texts.filter(suspect).unique().sort():
            named = suspect & (users.texts == name)
            if (guests := int(counts[named.to_numpy()].sum())) > GUEST_FACTOR * others:
                users.make_blank(named)
                self.report.remarks.append(
                    f"Took customer {name}, who has {guests:,} {unit}, for guests."
                )

    def _repeated_headers(self) -> Mask | None:
        """Left by joining files end to end."""
        if not self.table.named or len(self.labels) < 2:
            return None
        masks = []
        for role, labels in self.labels.items():
            if (mask := labels.where(labels.texts == self.roles[role])) is None:
                return None
            masks.append(mask)
        return np.logical_and.reduce(masks)  # type: ignore[no-any-return]

    def _examples(self, faults: list[tuple[str, Fault]]) -> Iterator[tuple[int, str, Fault]]:
        for role, fault in faults:
            live = np.arange(len(fault.rows))
            live = live if self.kept is None else live[self.kept[fault.rows]]
            if len(live):
                at = int(live[fault.rows[live].argmin()])
                column = printable(self.table.label(self.roles[role]))
                value = quoted(fault.values[at])
                yield self.place(int(fault.rows[at])), f"{column} {value} {fault.complaint}", fault

    def _judge(self, faults: list[tuple[str, Fault]]) -> None:
        messages = self._broken
        if messages:
            self.report.skipped["unreadable"] += len(messages)
        for place, what, fault in sorted(self._examples(faults), key=lambda found: found[0]):
            if fault.fix is not None:
                raise InputError(f"{self.table.at(place)}: {what}. {fault.fix}")
            messages.setdefault(place, bad_row(self.table, place, what, self._options))
            self.skip(fault.rows, "unreadable")
        for place in sorted(messages)[:5]:
            notice(f"Skipped {messages[place]}")
