"""From the rows of tables to events."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace

import numpy as np
import polars as pl

from alsoliked.data.event_types import PURCHASE, meaning_of
from alsoliked.data.events import RATING, UNTYPED, Events, order_numbers
from alsoliked.data.ids import Ids
from alsoliked.errors import InputError
from alsoliked.files.columns import baskets as basket_names
from alsoliked.files.columns.interning import renumber
from alsoliked.files.columns.labels import as_text
from alsoliked.files.columns.parsing import ParsedTable
from alsoliked.files.columns.ratings import fits_rating_scale
from alsoliked.files.columns.types import blank_idle_zeros
from alsoliked.files.options import ReadOptions
from alsoliked.kernels.arrays import Array, Mask


@dataclass
class Part:
    """The events of one table."""

    events: Events
    own_ids: list[pl.Series]
    sheet_like: bool
    kept: Mask | None
    twice: Mask | None
    """The kept rows that gave two events."""
    guessed: bool
    names_no_one: bool
    """Whether its baskets stand for people."""

    def event_ids(self) -> list[str | None] | None:
        if not self.own_ids:
            return None
        texts = pl.concat([as_text(part, self.sheet_like) for part in self.own_ids])
        texts = texts if self.kept is None else texts.filter(self.kept)
        texts = texts.set(texts == "", None)
        if self.twice is not None:
            texts = texts.gather(np.repeat(np.arange(len(texts)), 1 + self.twice))
            second = np.flatnonzero(self.twice) + np.arange(1, self.twice.sum() + 1)
            texts = texts.scatter(second, texts.gather(second) + f":{RATING}")
        pairs = pl.DataFrame({"id": texts, "user": self.events.user, "item": self.events.item})
        if self.guessed and pairs.drop_nulls().n_unique() > texts.drop_nulls().n_unique():
            # A column just called `id` that is shared by different events is something else's.
            return None
        return None if texts.null_count() == len(texts) else texts.to_list()


def _settle_unnamed_number(rows: ParsedTable, options: ReadOptions) -> None:
    """With event types it is their amount. Alone, it is a rating if it looks like one."""
    if "value" not in rows.numbers:
        return
    numbers = rows.numbers.pop("value")
    column = rows.report.columns.pop("value")
    values = numbers.values if rows.kept is None else numbers.values[rows.kept]
    lowest, highest = (
        np.fmin.reduce(values, initial=np.inf),
        np.fmax.reduce(values, initial=-np.inf),
    )
    # The store's export always has a type column, so its untyped values stay amounts.
    typed = rows.kind is not None or rows.types != [UNTYPED] or options.rating_column is not None
    is_idle = not typed and lowest == highest == 0 and len(values) > 2
    if (
        is_idle
        or lowest > highest
        or (typed and options.amount_column is not None and RATING not in rows.types)
    ):
        rows.report.unused.append(column)
        return
    if not typed and not fits_rating_scale(lowest, highest):
        raise InputError(
            f"{rows.table.name}: {rows.table.label(column)} runs from {lowest:.10g} to "
            f"{highest:.10g}, which is no rating scale of at most 10. Say what it is with "
            f"--rating-column {column}, --amount-column {column} or --time-column {column}."
        )
    role = "amount" if typed else "rating"
    rows.numbers[role], rows.report.columns[role] = numbers, column
    if not typed:
        rows.report.remarks.append(
            f"Took {rows.table.label(column)} as ratings. "
            f"If it counts something, pass --amount-column {column}."
        )


def _kept(column: Array | None, rows: ParsedTable) -> Array | None:
    return column if column is None or rows.kept is None else column[rows.kept]


def _actions(
    rows: ParsedTable, options: ReadOptions
) -> tuple[list[str], Array | None, Array | None, Array | None]:
    """Type names; and each row's type, value, and rating if that is an event besides."""
    names, kind = rows.types, rows.kind
    _settle_unnamed_number(rows, options)
    rating, value = (
        rows.numbers[role].values if role in rows.numbers else None for role in ("rating", "amount")
    )
    if kind is not None and value is not None and not rows.is_exact:
        blank_idle_zeros(names, kind, value)
    if rating is None and RATING not in names:
        return names, kind, value, None
    if rating is not None and kind is None and value is None and names == [UNTYPED]:
        rows.skip(np.isnan(rating), "blank rating")
        return [RATING], None, rating, None
    kind = np.zeros(rows.length, np.int16) if kind is None else kind
    value = np.full(rows.length, np.nan, np.float32) if value is None else value
    is_rating = np.array([name == RATING for name in names], bool)[kind]
    if rating is not None:
        # A row with no type and no amount has only its rating to give.
        is_rating |= np.array([name == UNTYPED for name in names], bool)[kind] & np.isnan(value)
        names = [*names, RATING]
        kind[is_rating] = len(names) - 1
        value = np.where(is_rating & ~np.isnan(rating), rating, value)
        rating[is_rating] = np.nan
    rows.skip(is_rating & np.isnan(value), "blank rating")
    return names, kind, value, rating


def _revenue(rows: ParsedTable) -> Array | None:
    numbers = {role: each.values for role, each in rows.numbers.items()}
    if "price" in numbers and "revenue" not in numbers:
        quantity = np.nan_to_num(numbers["amount"], nan=1) if "amount" in numbers else 1
        numbers["revenue"] = np.round(numbers["price"] * quantity, 4)
    if "order_total" in numbers:
        # Until `_shared` divides it among the order's lines.
        numbers["revenue"] = numbers["order_total"]
    if "revenue" not in numbers or rows.is_exact:
        return numbers.get("revenue")
    return np.where(rows.purchases(), numbers["revenue"], np.nan)


def _shared(events: Events) -> Array:
    """Each order's total, which one or all of its lines hold, divided among them by quantity."""
    assert events.revenue is not None and events.basket is not None and events.baskets is not None
    numbers = order_numbers(events.user, events.basket, len(events.baskets))
    # A line of no order is one by itself.
    numbers = np.where(numbers < 0, -1 - np.arange(len(events)), numbers)
    orders = np.unique(numbers, return_inverse=True)[1]
    totals = np.full(len(events), np.nan)
    np.fmax.at(totals, orders, events.revenue)
    sizes = np.ones(len(events)) if events.value is None else np.nan_to_num(events.value, nan=1)
    sizes = np.abs(sizes) * events.of_types([n for n in events.types if meaning_of(n) == PURCHASE])
    with np.errstate(invalid="ignore"):
        shares = np.where(sizes > 0, sizes / np.bincount(orders, sizes)[orders], np.nan)
    return np.asarray(totals[orders] * shares)


def part_of(rows: ParsedTable, options: ReadOptions) -> Part:
    revenue = _revenue(rows)
    names, *columns = _actions(rows, options)
    kept = rows.kept
    kind, value, rating = (_kept(column, rows) for column in columns)
    time = _kept(rows.times.values if rows.times else None, rows)
    ids = {role: labels.ids(kept) for role, labels in rows.labels.items() if role != "type"}
    baskets, basket = ids.get("basket", (None, None))
    # Where nobody is named at all, each basket stands for a person.
    users, user = ids.get("user") or ids["basket"]
    items, item = ids["item"]
    if rows.table.sheet_like:
        users.integer = False
    events = Events(users, items, user, item, tuple(names), kind, value, time, baskets, basket)
    position = rows.numbers["position"].values if "position" in rows.numbers else None
    events = replace(events, position=_kept(position, rows), revenue=_kept(revenue, rows))
    if "order_total" in rows.numbers:
        events = replace(events, revenue=_shared(events))
    rows.report.rows = len(events)
    if "user" in ids and basket is not None:
        rows.report.without_user = int(np.count_nonzero(user < 0))
    twice = None
    if rating is not None and not np.isnan(rating).all():
        twice = ~np.isnan(rating)
        events = _with_ratings_apart(events, twice, rating)
    rows.report.events = len(events)
    sheet_like, names_no_one = rows.table.sheet_like, "user" not in ids
    return Part(
        events, rows.own_ids, sheet_like, kept, twice, options.id_column is None, names_no_one
    )


def void_lines(rows: ParsedTable) -> Iterator[Events]:
    """The user, order and item of each line that did not stand, with the reason as its type."""
    for reason, chosen in rows.void.items() if "basket" in rows.labels else ():
        ids = {role: labels.ids(chosen) for role, labels in rows.labels.items() if role != "type"}
        (baskets, basket), (items, item) = ids["basket"], ids["item"]
        users, user = ids.get("user") or ids["basket"]
        events = Events(users, items, user, item, (reason,), baskets=baskets, basket=basket)
        if len(events := events.take((basket >= 0) & (item >= 0))):
            yield events if "user" in ids else basket_names.orders(events)


def _with_ratings_apart(events: Events, twice: Array, rating: Array) -> Events:
    events = events.take(np.repeat(np.arange(len(events)), 1 + twice))
    second = np.flatnonzero(twice) + np.arange(1, twice.sum() + 1)
    assert events.type is not None and events.value is not None
    events.type[second], events.value[second] = len(events.types) - 1, rating[twice]
    if events.revenue is not None:
        events.revenue[second] = np.nan
    return events


def merge(parts: Sequence[Events]) -> Events:
    """The parts end to end, with one numbering and no column that is wholly empty."""
    if len(parts) == 1:
        return tidy(parts[0])
    users, user = _merge_ids([(part.users, part.user) for part in parts])
    items, item = _merge_ids([(part.items, part.item) for part in parts])
    types = tuple(dict.fromkeys(name for part in parts for name in part.types))

    def filled(part: Events, name: str, blank: float, dtype: type) -> Array:
        column = getattr(part, name)
        return np.full(len(part), blank, dtype) if column is None else column

    def joined(name: str, dtype: type) -> Array | None:
        if all(getattr(part, name) is None for part in parts):
            return None
        return np.concatenate([filled(part, name, np.nan, dtype) for part in parts])

    kinds = [
        np.array(list(map(types.index, part.types)), np.int16)[filled(part, "type", 0, np.int16)]
        for part in parts
    ]
    value, time = joined("value", np.float32), joined("time", np.float64)
    events = Events(users, items, user, item, types, np.concatenate(kinds), value, time)
    position, revenue = joined("position", np.float64), joined("revenue", np.float64)
    events = replace(events, position=position, revenue=revenue)
    if any(part.baskets for part in parts):
        numbered = [
            (part.baskets or Ids([]), filled(part, "basket", -1, np.int32)) for part in parts
        ]
        baskets, basket = _merge_ids(numbered)
        events = replace(events, baskets=baskets, basket=basket)
    return tidy(events)


def _merge_ids(parts: list[tuple[Ids, Array]]) -> tuple[Ids, Array]:
    texts = {text for ids, _ in parts for text in ids.texts}
    whole = Ids(sorted(texts), all(ids.integer for ids, _ in parts if len(ids)))
    numbers = [np.append(whole.numbers_of(ids.texts), np.int32(-1))[codes] for ids, codes in parts]
    return whole, np.concatenate(numbers)


def tidy(events: Events) -> Events:
    """Without the types that do not occur, or the columns that are wholly empty."""
    if events.type is not None:
        used = np.zeros(len(events.types), bool)
        used[events.type] = True
        types = tuple(sorted({name for name, use in zip(events.types, used, strict=True) if use}))
        places = np.array([types.index(name) if name in types else 0 for name in events.types])
        kind = renumber(events.type, places) if len(types) > 1 else None
        events = replace(events, types=types, type=kind)
    for name in ("value", "time", "position", "revenue"):
        column = getattr(events, name)
        if column is not None and np.isnan(column[0]) and np.isnan(column).all():
            events = replace(events, **{name: None})  # type: ignore[arg-type]
    return events if events.baskets else replace(events, baskets=None, basket=None)
