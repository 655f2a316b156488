"""One field of every item, laid out so that a comparison is a range of small numbers."""

import datetime
from bisect import bisect_left
from collections.abc import Iterable, Mapping, Sequence
from itertools import chain
from typing import Any, TypeAlias

import numpy as np

from alsoliked.data.ids import clean_id
from alsoliked.data.lazy import lazy
from alsoliked.kernels.arrays import Array, Mask

NUMBER, DATE, TEXT = range(3)
Key: TypeAlias = tuple[int, Any]
"""A kind and a value: a number (1 or 0 for a flag), days since 1970, or case-folded text."""
# For more, looking each code up beats comparing it with each range.
FEW_RANGES = 6
_EPOCH = datetime.datetime(1970, 1, 1, tzinfo=datetime.UTC)


def key_of(value: Any) -> Key:
    if isinstance(value, str):
        return TEXT, clean_id(value).casefold()
    if isinstance(value, datetime.datetime):
        return DATE, (value - _EPOCH) / datetime.timedelta(days=1)
    if isinstance(value, datetime.date):
        return DATE, (value - _EPOCH.date()).days
    return NUMBER, value


class Column:
    """An item's code is 1 + the place of its value in `keys`, which are sorted, or 0 for none.

    The entries of lists are apart: the item `owners[i]` has the code `listed[i]`.
    """

    def __init__(self, keys: list[Key], codes: Array, owners: Array, listed: Array) -> None:
        kind = np.min_scalar_type(len(keys) + 1)
        self.keys, self.owners = keys, owners
        self.codes, self.listed = codes.astype(kind, copy=False), listed.astype(kind, copy=False)

    @classmethod
    def of(cls, values: Sequence[Any]) -> "Column":
        """From each item's value, list of values, or None."""
        lists: dict[int, Any] = {}
        if not {list, tuple}.isdisjoint(map(type, values)):
            lists = {n: value for n, value in enumerate(values) if isinstance(value, list | tuple)}
            values = [None if n in lists else value for n, value in enumerate(values)]
        listed = list(chain.from_iterable(lists.values()))
        distinct = {value: key_of(value) for value in {*values, *listed} - {None}}
        keys = sorted(set(distinct.values()))
        places = {key: code for code, key in enumerate(keys, 1)}
        code_of = ({None: 0} | {value: places[key] for value, key in distinct.items()}).__getitem__
        return cls(
            keys,
            np.fromiter(map(code_of, values), np.uint32, len(values)),
            np.array(list(lists), np.int64).repeat(list(map(len, lists.values()))),
            np.fromiter(map(code_of, listed), np.uint32, len(listed)),
        )

    def with_values(self, changes: Mapping[int, Any]) -> "Column":
        """A copy in which these items have these values."""
        items, new = np.array(list(changes), np.int64), Column.of(list(changes.values()))
        places = {key: bisect_left(self.keys, key) for key in new.keys}
        added = [key for key, place in places.items() if self.keys[place : place + 1] != [key]]
        keys = sorted(self.keys + added) if added else self.keys
        old = np.arange(len(self.keys) + 1)
        moved = old + np.searchsorted([places[key] for key in added], old)
        joined = np.array([0, *(bisect_left(keys, key) + 1 for key in new.keys)])
        codes, stays = moved.astype(np.uint32).take(self.codes), ~np.isin(self.owners, items)
        codes[items] = joined[new.codes]
        owners = np.concatenate([self.owners[stays], items[new.owners]])
        listed = np.concatenate([moved[self.listed[stays]], joined[new.listed]])
        return Column(keys, codes, owners, listed)

    def first_from(self, key: tuple[Any, ...]) -> int:
        """The code of the first key that is at least this one."""
        return bisect_left(self.keys, key) + 1

    @lazy
    def kinds(self) -> dict[int, range]:
        """The codes of each kind of value that is here."""
        edges = [self.first_from((kind,)) for kind in range(TEXT + 2)]
        spans = {kind: range(edges[kind], edges[kind + 1]) for kind in (NUMBER, DATE, TEXT)}
        return {kind: span for kind, span in spans.items() if span}

    def having(self, ranges: Iterable[range]) -> Mask:
        """The items whose code, or any of whose codes, is in one of these ranges."""
        ranges = [span for span in ranges if span]
        mask = self._within(self.codes, ranges)
        if len(self.owners):
            mask[self.owners[self._within(self.listed, ranges)]] = True
        return mask

    @lazy
    def numbers(self) -> Array:
        """Each item's number or date; NaN for anything else."""
        values = [np.nan if kind == TEXT else value for kind, value in self.keys]
        return np.array([np.nan, *values], float).take(self.codes)

    def _within(self, codes: Array, ranges: list[range]) -> Mask:
        if not 0 < len(ranges) <= FEW_RANGES:
            wanted = np.zeros(len(self.keys) + 1, bool)
            for span in ranges:
                wanted[span.start : span.stop] = True
            return wanted.take(codes)
        # Codes are unsigned, so those below a range wrap round to above it.
        mask, *rest = (
            codes == span.start if len(span) == 1 else codes - span.start < len(span)
            for span in ranges
        )
        for other in rest:
            mask |= other
        return np.asarray(mask)
