"""An import's rows beside the stored events of the same people, as columns.

Most rows are plainly new or plainly there already. The few others are `contested`, and are left to
a `Reconciliation`.
"""

from collections.abc import Sequence
from typing import Any

import numpy as np
import polars as pl

from alsoliked.data.event_types import REFUND, meaning_of
from alsoliked.data.events import UNTYPED, Events
from alsoliked.data.lazy import lazy
from alsoliked.files.report import Reading
from alsoliked.kernels.arrays import Array, Mask
from alsoliked.live.db import events as sql
from alsoliked.live.db import people
from alsoliked.live.db.session import Session
from alsoliked.live.events.identity import CLEARS, TICKS, ZONE_SECONDS, is_ordered
from alsoliked.live.imports.rows import ImportRows
from alsoliked.live.refresh import training_data
from alsoliked.live.refresh.event_columns import Columns

_PAIR, _LINE = ["person", "item"], ["person", "item", "basket"]
_CONTENT = [*_LINE, "type", "value", "time"]
_FIELDS = {"value": np.float32, "time": np.float64, "position": np.float64, "revenue": np.float64}
_BLANK = {
    **{name: pl.col(name).is_nan() for name in ("value", "time")},
    "basket": pl.col("basket") == 0,
    "type": pl.col("is_untyped"),
}


class Duplicates:
    """`repeated` and `contested` are masks that share no row, within `wanted`.

    `doubtful` rows are new, unless the store has them under another number.
    """

    def __init__(
        self,
        session: Session,
        reading: Reading,
        rows: ImportRows,
        wanted: Mask,
        unread: set[str] | None,
    ) -> None:
        self._session, self._reading, self._rows, self._wanted = session, reading, rows, wanted
        self._people = np.unique(rows.keys[np.bincount(rows.owner[wanted], minlength=1).nonzero()])
        self._is_first_import = not sql.last_arrival(session)
        self.repeated, self.contested, self.doubtful = np.zeros((3, len(rows)), bool)
        if rows.ids:
            self._compare_ids()
        if not (wanted & ~self.repeated).any():
            return
        if len(reading.report.sources) > 1:
            self._mark(self.repeated, self._in_earlier_files())
        if len(self._stored):
            self._mark(self.repeated, self._in_store())
            self._compare_lines()
            self._compare_returns()
            plain = ~pl.col("is_line")
            if (is_implied := reading.type_is_implied).any():
                untyped = self._stored.filter(plain, _BLANK["type"])
                self._contest(self._open(is_implied), untyped, [*_LINE, "value", "time"])
            if unread is not None:
                blanks = [pl.col("value").is_in([0.0, -1.0])]
                blanks += [_BLANK[name] for name in unread]
                older = self._stored.filter(plain, pl.any_horizontal(blanks))
                self._contest(self._open(), older, [*_LINE, *{"time"} - unread])
        if not CLEARS.keys().isdisjoint(rows.events.types):
            marks = self._open().filter("is_mark")
            self._mark(self.contested, marks.filter(pl.len().over(_PAIR) > 1))
            self._contest(marks, self._stored.filter("is_mark"))
        if pairs := sql.pairs_with_tombstones(session, self._people.tolist()):
            person, item = zip(*pairs, strict=True)
            items = _positions(item, rows.items)
            self._contest(self._open(), pl.DataFrame({"person": person, "item": items}))

    @staticmethod
    def _mark(mask: Mask, found: pl.LazyFrame) -> None:
        mask[found.select("row").collect()["row"].to_numpy()] = True

    def _contest(self, given: pl.LazyFrame, held: pl.DataFrame, on: list[str] = _PAIR) -> None:
        if len(held):
            self._mark(self.contested, given.join(held.lazy(), on=on, how="semi"))

    @lazy
    def _given(self) -> pl.DataFrame:
        rows, events = self._rows, self._rows.events
        baskets = None if events.basket is None else rows.basket_keys[events.basket]
        frame = _frame(events, rows.person, events.item, baskets, events.types)
        return frame.with_row_index("row").with_columns(has_id=rows.has_id)

    def _open(self, among: Mask | bool = True) -> pl.LazyFrame:
        """The rows that are not yet known to be repeats."""
        return self._given.lazy().filter(pl.Series(self._wanted & ~self.repeated & among))

    @lazy
    def _stored(self) -> pl.DataFrame:
        return self._stored_of(self._people[:0] if self._is_first_import else self._people)

    def _stored_of(self, keys: Array) -> pl.DataFrame:
        stored = training_data.events_of(self._session, keys)
        person = np.repeat(stored.people, stored.sizes)
        item = _positions(stored.items, self._rows.items)[stored.item]
        return _frame(stored, person, item, stored.basket, self._rows.events.types)

    def _in_earlier_files(self) -> pl.LazyFrame:
        """Identical rows are counted: a file with three of them adds one to a file with two."""
        source = pl.lit(pl.Series(self._reading.source_numbers)).gather("row")
        return (
            self._open()
            .filter(~pl.col("has_id"))
            .with_columns(source=source)
            .with_columns(copy=pl.int_range(pl.len()).over("source", *_CONTENT))
            .filter(~pl.struct("copy", *_CONTENT).is_first_distinct())
        )

    def _in_store(self) -> pl.LazyFrame:
        held = self._stored.lazy().filter(~pl.col("is_line")).group_by(_CONTENT).len("held")
        return (
            self._open()
            .filter(~pl.col("has_id"), ~pl.col("is_line"))
            .join(held, on=_CONTENT)
            .filter(pl.int_range(pl.len()).over(_CONTENT) < pl.col("held"))
        )

    def _compare_lines(self) -> None:
        """An order line that is stored is repeated whole, or else contested whole."""
        if not self._rows.baskets:
            return
        hashes = {"line": pl.struct(_LINE).hash(), "details": pl.struct("type", *_FIELDS).hash()}
        stored, rows = pl.collect_all(
            frame.filter("is_line").select(*_PAIR, "time", *own, **hashes)
            for frame, own in ((self._stored.lazy(), ()), (self._open(), ("row", "has_id")))
        )
        held = stored.group_by("line").agg(held=pl.col("details").sum())
        given = rows.group_by("line").agg(pl.col("details").sum(), pl.col("has_id").any())
        is_same = (pl.col("details") == pl.col("held")) & ~pl.col("has_id")
        lines = given.join(held, on="line").select("line", is_same=is_same)
        found = rows.join(lines, on="line", how="left").lazy()
        self._mark(self.repeated, found.filter("is_same"))
        self._mark(self.contested, found.filter(~pl.col("is_same")))
        if len(lines) < min(len(given), len(held)):
            # Here an order is a hash, so any other that is not older may be another spelling of it.
            others = stored.lazy().join(lines.lazy(), on="line", how="anti").group_by(_PAIR)
            latest = others.agg(latest=pl.col("time").fill_nan(np.inf).max())
            is_near = pl.col("time").fill_nan(-np.inf) < pl.col("latest") + ZONE_SECONDS * TICKS
            new = found.filter(pl.col("is_same").is_null()).join(latest, on=_PAIR)
            self._mark(self.doubtful, new.filter(is_near.any().over("line")))

    def _compare_returns(self) -> None:
        """A stored return that no row repeats may be a row's, as it was recorded."""
        if len(held := self._stored.filter("is_return").group_by(_PAIR).len()):
            given = self._given.with_columns(repeated=self.repeated).filter("is_return")
            spare = given.join(held, on=_PAIR).filter(
                pl.col("repeated").sum().over(_PAIR) < pl.col("len")
            )
            self._mark(
                self.doubtful,
                self._open().filter("is_return").join(spare.lazy(), on=_PAIR, how="semi"),
            )

    def _compare_ids(self) -> None:
        rows, chosen = self._rows, np.flatnonzero(self._rows.has_id & self._wanted)
        hashes = pl.Series(rows.id_hashes, dtype=pl.String).gather(chosen)
        is_known, is_same = hashes.is_duplicated().to_numpy(), np.zeros(len(chosen), bool)
        if sql.has_any_ids(self._session):
            columns = ["id_hash", *{*rows.filled_columns} - {"id", "id_hash"}]
            held = sql.columns_by_id(self._session, columns, hashes.to_list())
            is_same[:] = [row in held for row in rows.values(columns, chosen)]
            is_same &= ~is_known
            others, stored = hashes.filter(~is_same), [row[0] for row in held]
            known = [*stored, *sql.spent_among(self._session, others.to_list())]
            is_known = (
                is_known | hashes.is_in(pl.Series(known, dtype=pl.String).implode()).to_numpy()
            )
        self.repeated[chosen[is_same]] = True
        self.contested[chosen[is_known & ~is_same]] = True

    def count_but_for(self, fields: set[str], lacking: set[str], rows: Mask, new: Mask) -> int:
        """How many of `rows` are stored, but for these fields, as events without the `lacking`.

        A stored event that one of the rows that are not `new` has matched cannot match another.
        """
        stored = self._stored
        if "person" in fields:
            stored = self._stored_of(np.array(people.everyone(self._session)))
        content = [pl.col(name) for name in _CONTENT if name not in fields]
        fits = pl.all_horizontal(
            pl.col("item").is_not_null(),
            *(_BLANK[name] for name in lacking & {"value", "time", "basket"}),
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


def _frame(
    events: Events | Columns, person: Array, item: Array, basket: Array | None, types: Sequence[str]
) -> pl.DataFrame:
    """`identity`'s `content` and its kinds of event. A type is a position in `types`."""

    def filled(values: Array | None, absent: float, kind: Any) -> Array:
        return (
            np.full(len(item), absent, kind) if values is None else values.astype(kind, copy=False)
        )

    def of_type(each: Any) -> Array:
        return np.asarray(each)[kind]

    kind, basket = filled(events.type, 0, np.int16), filled(basket, 0, np.int64)
    names = events.types or [UNTYPED]
    fields = {name: filled(getattr(events, name), np.nan, _FIELDS[name]) for name in _FIELDS}
    is_bought, is_negative = of_type(list(map(is_ordered, names))), fields["value"] < 0
    is_refund = of_type([meaning_of(name) == REFUND for name in names])
    return pl.DataFrame(
        {
            "person": person,
            "item": item,
            "basket": basket,
            "type": of_type(_positions(names, types)),
            **(fields | {"time": (fields["time"] * TICKS).round()}),
            "is_line": is_bought & (basket != 0) & ~is_negative,
            "is_return": is_refund | (is_bought & is_negative),
            "is_mark": of_type([name in CLEARS for name in names]) & (person > 0),
            "is_untyped": of_type([name == UNTYPED for name in names]),
        }
    )
