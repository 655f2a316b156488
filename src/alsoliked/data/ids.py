"""The user's own ids, and the inner numbers that stand for them."""

import math
import re
import unicodedata
from bisect import bisect_left
from collections.abc import Iterable, Mapping, Sequence
from itertools import compress, count, repeat
from numbers import Integral, Real
from operator import lt
from typing import Any, TypeAlias

import numpy as np
from numpy.typing import NDArray

from alsoliked.data.lazy import lazy
from alsoliked.errors import InputError

Id: TypeAlias = str | int

MAX_ID_LENGTH = 4096
SEARCHES_WITHOUT_A_DICT = 4
# What a whole number gains on a trip through a spreadsheet or a float column.
POINT_ZERO = ".0"
WHOLE_FLOAT = re.compile(f"-?[0-9]+{re.escape(POINT_ZERO)}")
WHOLE_NUMBER = f"^(-?[0-9]+)(?:{re.escape(POINT_ZERO)})?$"


def without_point_zero(text: str) -> str:
    """`17850` for `17850.0`. An id that is not known as it is written is looked up like this."""
    whole = text.removesuffix(POINT_ZERO)
    return whole if whole != text and WHOLE_FLOAT.fullmatch(text) else text


def clean_id(value: object) -> str:
    """An id as trimmed, composed text; "" where it is missing."""
    if isinstance(value, str):
        return unicodedata.normalize("NFC", value.strip())
    if isinstance(value, Integral):
        return str(int(value))
    if value is None:
        return ""
    if isinstance(value, Real):
        number = float(value)
        return "" if math.isnan(number) else str(int(number) if number.is_integer() else number)
    if isinstance(value, Iterable):
        raise InputError(f"An id is text or a whole number, not a {type(value).__name__}.")
    return clean_id(str(value))


def check_length(text: str) -> None:
    if len(text) > MAX_ID_LENGTH:
        raise InputError(f'The id "{text[:40]}..." is longer than {MAX_ID_LENGTH:,} characters.')


class Ids:
    """Distinct ids sorted as text, so that a tie broken by number is a tie broken by id."""

    def __init__(self, texts: list[str], integer: bool = False) -> None:
        self.texts = texts
        self.integer = integer
        self._searches = 0

    @classmethod
    def intern(
        cls, values: Sequence[Any], *, column: bool = True
    ) -> tuple["Ids", NDArray[np.int32]]:
        """Clean and number `values`; a missing one gets -1. Fastest when sorted and distinct.

        With `column`, the values are a whole column: if all are like `17850.0` they lose the `.0`.
        """
        kinds = set(map(type, values)) - {type(None)}
        if kinds == {int} and None not in values:
            texts, integer = list(map(str, values)), True
        else:
            plain = kinds == {str} and None not in values and "".join(values).isascii()
            texts = list(map(str.strip if plain else clean_id, values))
            numeric = bool(kinds) and all(issubclass(kind, Real) for kind in kinds)
            integer = numeric and all(text.lstrip("-").isdigit() for text in texts if text)
            if column and all(WHOLE_FLOAT.fullmatch(text) for text in texts if text):
                texts = list(map(without_point_zero, texts))
        check_length(max(texts, key=len, default=""))
        if texts and texts[0] and all(map(lt, texts, texts[1:])):
            return cls(texts, integer), np.arange(len(texts), dtype=np.int32)
        ids = cls(sorted(set(texts) - {""}), integer)
        return ids, ids.numbers_of(texts)

    def __len__(self) -> int:
        return len(self.texts)

    @lazy
    def labels(self) -> Sequence[Id]:
        """The ids as the user gave them: integers from an integer column, else text."""
        return list(map(int, self.texts)) if self.integer else self.texts

    @lazy
    def _numbers(self) -> dict[str, int]:
        return dict(zip(self.texts, range(len(self.texts)), strict=True))

    @lazy
    def _by_label(self) -> Mapping[Any, int]:
        return dict(zip(self.labels, count())) if self.integer else self._numbers

    def find(self, value: object) -> int:
        """The number of an id in any of its spellings, or -1."""
        if self.integer and type(value) is int and (number := self._by_label.get(value, -1)) >= 0:
            return number
        number_of = self._number_of
        plain = str(value) if type(value) is int else value
        if isinstance(plain, str) and (number := number_of(plain, -1)) >= 0:
            return number
        text = clean_id(value)
        number = number_of(text, -1)
        return number if number >= 0 else number_of(without_point_zero(text), -1)

    def _number_of(self, text: str, unknown: int) -> int:
        """By halving at first, since a command may ask only once. Then a dict takes its place."""
        self._searches += 1
        number = bisect_left(self.texts, text)
        # Only a hit is certain: a store's ids need not be sorted.
        if self._searches <= SEARCHES_WITHOUT_A_DICT and self.texts[number : number + 1] == [text]:
            return number
        vars(self)["_number_of"] = self._numbers.get
        return self._numbers.get(text, unknown)

    def find_all(self, values: Iterable[object]) -> NDArray[np.int32]:
        return np.fromiter(map(self.find, values), np.int32)

    def find_list(self, values: Sequence[object]) -> list[int]:
        """The same, and quicker where they are all spelt as the ids are."""
        is_plain = set(map(type, values)) <= {str, int}
        found = list(
            map(self._by_label.get, values if is_plain else [""] * len(values), repeat(-1))
        )
        if -1 not in found:
            return found
        return [self.find(v) if n < 0 else n for n, v in zip(found, values, strict=True)]

    def numbers_in(self, other: "Ids") -> NDArray[np.int32]:
        """`other.find_all` of these ids, but quicker."""
        if self.texts == other.texts:
            return np.arange(len(self), dtype=np.int32)
        numbers = other.numbers_of(self.texts)
        missing = np.flatnonzero(numbers < 0).tolist()
        numbers[missing] = other.numbers_of([without_point_zero(self.texts[at]) for at in missing])
        return numbers

    def numbers_of(self, texts: Sequence[str]) -> NDArray[np.int32]:
        """The numbers of ids that are already clean, with -1 for the unknown."""
        return np.fromiter(map(self._numbers.get, texts, repeat(-1)), np.int32, len(texts))

    def union(self, other: "Ids") -> "Ids":
        """These ids and the other's, which take this side's spelling and type where they can."""
        new = list(compress(other.texts, other.numbers_in(self) < 0))
        if not new:
            return self
        plain = all(re.fullmatch(r"0|-?[1-9][0-9]*", text) for text in new)
        integer = self.integer and plain if self.texts else other.integer
        return Ids(sorted(self.texts + new), integer)
