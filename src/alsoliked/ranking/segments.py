"""What people like a stranger like: everyone's list, lifted by those who share a field's value."""

from collections.abc import Mapping
from itertools import chain
from typing import Any, NamedTuple
from weakref import WeakKeyDictionary

import msgspec
import numpy as np

from alsoliked.data.catalog import BLANK, Entry, fold
from alsoliked.data.columns import TEXT, Column, key_of
from alsoliked.data.fields import Fields
from alsoliked.data.histories import Histories
from alsoliked.data.ids import Id, Ids
from alsoliked.data.lazy import lazy
from alsoliked.data.preferences import Preferences
from alsoliked.errors import InputError, suggestion
from alsoliked.kernels.arrays import Array
from alsoliked.models.dataset import Dataset
from alsoliked.models.popularity.scorer import Popularity
from alsoliked.models.scorer import Contributions
from alsoliked.ranking.where.comparing import read_as

# A smaller segment, or a smaller count of likes within one, would point at people.
FEWEST_PEOPLE, FEWEST_LIKERS = 10, 3
# A number or a date that too few share, such as an age, stands for one of this many bands.
BANDS = 5
BYTES_OF_LISTS = 64 << 20


class Profiles:
    """People's fields, by id. A store reads them from its database instead."""

    def __init__(self, fields: Mapping[str, Fields] | None = None) -> None:
        self._fields = fields or {}
        self._segments: WeakKeyDictionary[Dataset, Segments] = WeakKeyDictionary()

    def everyone(self) -> Mapping[str, Fields]:
        return self._fields

    def of(self, user: Id) -> Fields:
        number = self._users.find(user)
        return {} if number < 0 else self.everyone()[self._users.texts[number]]

    def segments(self, data: Dataset) -> "Segments":
        if (segments := self._segments.get(data)) is None:
            segments = self._segments[data] = Segments(data.preferences, self.everyone())
        return segments

    def packed(self) -> bytes:
        """As entries, whose dates come back as dates."""
        people = self.everyone().items()
        return msgspec.msgpack.encode({user: BLANK.with_fields(own) for user, own in people})

    @lazy
    def _users(self) -> Ids:
        return Ids(sorted(self.everyone()))


class PackedProfiles(Profiles):
    """As they are saved. Only a stranger's list needs them, so they are decoded on first use."""

    def __init__(self, packed: bytes) -> None:
        super().__init__()
        self._packed = packed

    def everyone(self) -> Mapping[str, Fields]:
        return self._unpacked

    @lazy
    def _unpacked(self) -> Mapping[str, Fields]:
        people = msgspec.msgpack.decode(self._packed, type=dict[str, Entry])
        return {user: entry.fields for user, entry in people.items()}


class _Segment(NamedTuple):
    name: str
    codes: range | None
    """None for all the texts that too few people share."""
    label: str


class PeopleLikeYou(Popularity):
    source = "people-like-you"

    def __init__(self, everyone: Popularity, lifts: Array, label: str) -> None:
        super().__init__((everyone.scores * lifts).astype(np.float32))
        self.everyone, self.label = everyone, label

    def explain(self, history: Histories, items: Array) -> list[list[Contributions]]:
        """The score before the lift, which is a reason of its own."""
        return self.everyone.explain(history, items)


class Segments:
    def __init__(self, preferences: Preferences, fields: Mapping[str, Fields]) -> None:
        self._preferences, self._fields = preferences, fields
        self.names = {
            fold(name): name for name in dict.fromkeys(chain.from_iterable(fields.values()))
        }
        self._columns: dict[str, tuple[Column, Array]] = {}
        self._rare_people: dict[str, Array] = {}
        self._lists: dict[Any, Popularity] = {}

    def list_for(self, everyone: Popularity, fields: Fields, strict: bool) -> Popularity:
        """Segments are never intersected or joined, so no difference of two lists is one person."""
        found: set[_Segment] = set()
        for given, value in fields.items():
            if (name := self.names.get(fold(given))) is not None:
                values = value if isinstance(value, list) else [] if value is None else [value]
                found.update(filter(None, (self._segment(name, each) for each in values)))
            elif strict:
                hint = "Pass users (--users FILE)."
                hint = suggestion(given, self.names.values()) if self.names else hint
                raise InputError(f"No person has the field {given!r:.100}. {hint}")
        if not found:
            return everyone
        segments = sorted(found, key=lambda segment: segment.label)
        if (known := self._lists.get(key := (everyone, *segments))) is None:
            if len(self._lists) * everyone.width * 9 > BYTES_OF_LISTS or len(self._lists) > 1000:
                self._lists.clear()
            lifts = sum(map(self._lifts, segments)) / len(segments)
            label = ", ".join(segment.label for segment in segments)
            known = self._lists[key] = PeopleLikeYou(everyone, np.asarray(lifts), label)
        return known

    def prepare_as(self, other: "Segments") -> None:
        """Work out now what has been asked of the other."""
        for name in list(other._columns):
            self._column(name)

    def _segment(self, name: str, value: Any) -> _Segment | None:
        column, up_to = self._column(name)
        for kind, whole in column.kinds.items():
            if (read := read_as(kind, value)) is None:
                continue
            code = column.first_from(key := key_of(read))
            codes = range(code, code + (column.keys[code - 1 : code] == [key]))
            if kind != TEXT and up_to[codes.stop - 1] - up_to[code - 1] < FEWEST_PEOPLE:
                codes = _band(up_to, whole, min(code, whole[-1]))
            if up_to[codes.stop - 1] - up_to[codes.start - 1] >= FEWEST_PEOPLE:
                return _Segment(name, codes, f"{name} = {value}")
            if kind == TEXT and np.count_nonzero(self._rare(name)) >= FEWEST_PEOPLE:
                return _Segment(name, None, f"a rare {name}")
        return None

    def _rare(self, name: str) -> Array:
        """The people whose one text, such as a small country, is no segment of its own."""
        if name not in self._rare_people:
            column, up_to = self._column(name)
            is_rare = np.diff(up_to, prepend=0) < FEWEST_PEOPLE
            is_rare[: column.kinds[TEXT].start] = False
            self._rare_people[name] = is_rare[column.codes]
        return self._rare_people[name]

    def _column(self, name: str) -> tuple[Column, Array]:
        """Over the people who like anything; and how many of them have each code or a lower."""
        if name not in self._columns:
            users, values = (
                self._preferences.users,
                list[Any]([None] * len(self._preferences.users)),
            )
            for user, own in self._fields.items():
                if (number := users.find(user)) >= 0 and self._likes_any[number]:
                    values[number] = own.get(name)
            column = Column.of(values)
            # A person counts once for a value, however often their list repeats it.
            listed = np.unique(column.owners << 32 | column.listed) & 0xFFFFFFFF
            counts = np.bincount(np.append(column.codes, listed), minlength=len(column.keys) + 1)
            self._columns[name] = column, counts.cumsum()
        return self._columns[name]

    def _lifts(self, segment: _Segment) -> Array:
        """The segment's share of likers over everyone's, shrunk toward 1 as James and Stein would.

        It keeps only the part of its difference from everyone that chance does not explain.
        """
        name, codes, _ = segment
        members = self._rare(name) if codes is None else self._column(name)[0].having([codes])
        people = np.flatnonzero(members)
        liked, size = self._preferences.histories.take(people).liked, len(people)
        counts = np.bincount(liked.columns, minlength=len(self._preferences.items))
        theirs, overall = counts / size, self._shares
        chance = (theirs * (1 - theirs)).sum() / (size - 1)
        difference = np.square(theirs - overall).sum()
        # Some of everyone's list always stays, so that a segment's list is never short.
        weight = np.clip(1 - chance / max(difference, 1e-12), 0, size / (size + 1))
        is_told = counts >= FEWEST_LIKERS
        ratios = np.divide(theirs, overall, out=np.zeros(len(counts)), where=is_told)
        return np.asarray(1 - weight + weight * ratios)

    @lazy
    def _likes_any(self) -> Array:
        return self._preferences.histories.liked.sizes > 0

    @lazy
    def _shares(self) -> Array:
        return np.asarray(self._preferences.popularity / np.count_nonzero(self._likes_any))


def _band(up_to: Array, whole: range, code: int) -> range:
    """The codes of the fifth of people among whom this one falls. The bands are fixed."""
    before = up_to[whole.start - 1 : whole.stop - 1] - up_to[whole.start - 1]
    bands = before * BANDS // (up_to[whole[-1]] - up_to[whole.start - 1])
    first, stop = np.searchsorted(bands, bands[code - whole.start] + np.arange(2)).tolist()
    return range(whole.start + first, whole.start + stop)
