"""Python rows as tables: tuples, and dicts that may hold further dicts and lists."""

import datetime
import enum
from collections.abc import Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass, field, is_dataclass
from dataclasses import fields as dataclass_fields
from itertools import chain, groupby, repeat, zip_longest
from numbers import Integral
from typing import Any

import numpy as np
import polars as pl
from numpy.typing import NDArray

from alsoliked.errors import InputError
from alsoliked.files.escapes import quoted
from alsoliked.files.headers import known_names
from alsoliked.files.limits import MAX_COLUMNS, MAX_NESTING
from alsoliked.files.names import Vocabulary
from alsoliked.files.options import ReadOptions
from alsoliked.files.tables import (
    LIST_MARK,
    NAN_TEXT,
    SAMPLE_ROWS,
    Batch,
    Table,
    basket_table,
    column_names,
    in_lists,
    with_first,
)

ROWS_AT_ONCE = 20_000
_NONE = type(None)
_LISTS = (list, tuple, set, frozenset, np.ndarray)
_MAPPINGS = (dict, Mapping)

Path = tuple[Any, ...]


@dataclass
class Rows:
    """Some rows as Python gave them."""

    values: list[Any]
    places: NDArray[np.int64]
    broken: dict[int, str] = field(default_factory=dict)


def numbered(rows: Iterable[Any]) -> Iterator[Rows]:
    for number, values in enumerate(in_lists(rows, ROWS_AT_ONCE)):
        yield Rows(values, np.arange(len(values)) + number * ROWS_AT_ONCE + 1)


def row_tables(
    parts: Iterator[Rows],
    name: str,
    form: dict[str, str],
    unit: str,
    vocabulary: Vocabulary,
    options: ReadOptions,
) -> Iterator[Table]:
    first, parts = with_first(parts)
    if first is None:
        yield Table(name, [], pl.Series, lambda wanted, spread: iter(()), form)
        return
    example: Any = next((row for row in first.values if row is not None), {})
    if not isinstance(example, _LISTS) or hasattr(example, "_fields"):
        yield from _document_tables(parts, name, form, unit)
    elif options.baskets:
        yield basket_table(name, map(_basket_batch, _only(parts, _LISTS, "a list")), form, unit)
    else:
        parts = _only(parts, _LISTS, "a tuple or list, as the first row is")
        yield _tuple_table(parts, name, form, unit, vocabulary, options)


def _only(parts: Iterable[Rows], kinds: tuple[type, ...], wanted: str) -> Iterator[Rows]:
    for part in parts:
        if not all(issubclass(kind, kinds) for kind in set(map(type, part.values))):
            fits = [isinstance(row, kinds) for row in part.values]
            for row, place, fit in zip(part.values, part.places.tolist(), fits, strict=True):
                if not fit and row is not None:
                    part.broken[place] = f"{quoted(row)} is not {wanted}"
            part.values = [row for row in part.values if isinstance(row, kinds)]
            part.places = part.places[fits]
        yield part


def _basket_batch(part: Rows) -> Batch:
    items = series_of(list(chain.from_iterable(part.values)))
    places = np.repeat(part.places, list(map(len, part.values)))
    return Batch(items.to_frame("item").select(pl.concat_list("item")), places, part.broken)


def _tuple_table(
    parts: Iterator[Rows],
    name: str,
    form: dict[str, str],
    unit: str,
    vocabulary: Vocabulary,
    options: ReadOptions,
) -> Table:
    first = next(parts)
    top = [str(cell) for cell in first.values[0]]
    named = options.header
    if named is None:
        named = known_names(top, vocabulary, options) >= 2
    if named:
        first = Rows(first.values[1:], first.places[1:], first.broken)
    width = len(top) if named else max(map(len, first.values))
    columns = column_names(top if named else [], width, name)

    def batch(part: Rows) -> Batch:
        cells = list(zip_longest(*part.values))
        if len(cells) > width:
            for at, row in enumerate(part.values):
                if len(row) > width:
                    reason = f"{len(row)} values where {width} are expected"
                    part.broken[int(part.places[at])], part.values[at] = reason, ()
            return batch(part)
        cells += [(None,) * len(part.values)] * (width - len(cells))
        frame = pl.DataFrame(dict(zip(columns, map(series_of, cells), strict=True)))
        return Batch(frame, part.places, part.broken)

    head = batch(first)
    return Table(
        name,
        columns,
        lambda column: head.frame[column].head(SAMPLE_ROWS),
        lambda wanted, spread: chain([head], map(batch, parts)),
        form,
        unit,
        named,
    )


def _as_dict(row: Any) -> Any:
    if hasattr(row, "_asdict"):
        return row._asdict()
    if is_dataclass(row):
        return {each.name: getattr(row, each.name) for each in dataclass_fields(row)}
    return dict(row) if hasattr(row, "keys") else row


def _document_tables(
    parts: Iterable[Rows], name: str, form: dict[str, str], unit: str
) -> Iterator[Table]:
    """A field that first appears late starts a new table, so that it is not overlooked."""
    shape = Shape(name)

    def as_dicts(part: Rows) -> Rows:
        if set(map(type, part.values)) != {dict}:
            part.values = list(map(_as_dict, part.values))
        return part

    def field_count(part: Rows) -> int:
        shape.learn(part.values)
        return len(shape.paths)

    documents = _only(map(as_dicts, parts), (dict,), "a row with named fields")
    for _, run in groupby(documents, field_count):
        yield shape.table(run, form, unit)


class Shape:
    """The dotted paths that documents have been seen to hold."""

    def __init__(self, name: str) -> None:
        self.name = name
        self.paths: dict[str, Path] = {}
        self._lists: set[Path] = set()

    def learn(self, values: list[Any], path: Path = (), depth: int = 0) -> None:
        if depth > MAX_NESTING:
            raise too_deep(self.name)
        kinds = set(map(type, values)) - {_NONE}
        if any(issubclass(kind, _LISTS) for kind in kinds):
            self._lists.add(path)
            return self.learn(_spread(values)[0], path, depth + 1)
        inner = []
        if not path:
            inner = values
        elif any(issubclass(kind, Mapping) for kind in kinds):
            inner = [value for value in values if isinstance(value, Mapping)]
            inner = [value for value in inner if not _is_wrapped(value)]
        keys = dict.fromkeys(chain.from_iterable(inner))
        if len(keys) > MAX_COLUMNS and not path:
            raise InputError(f"{self.name} has more than {MAX_COLUMNS:,} different fields.")
        # An object with this many different keys is a map of values, not a record of fields.
        if path and len(keys) > 200:
            keys = {}
        if path and (not keys or len(inner) + values.count(None) < len(values)):
            self.paths.setdefault(".".join(map(str, path)), path)
        for key in keys:
            self.learn([value.get(key) for value in inner], (*path, key), depth + 1)
        return None

    def table(self, parts: Iterator[Rows], form: dict[str, str], unit: str) -> Table:
        first = next(parts)
        lists = {}
        for column, path in self.paths.items():
            for end in range(1, len(path) + 1):
                if path[:end] in self._lists:
                    lists[column] = ".".join(map(str, path[:end]))

        def peek(column: str) -> pl.Series:
            sample = Rows(first.values[:SAMPLE_ROWS], first.places[:SAMPLE_ROWS])
            return self.batch(sample, [column], True).frame[column]

        def read(wanted: Sequence[str], spread: bool) -> Iterator[Batch]:
            return (self.batch(part, wanted, spread) for part in chain([first], parts))

        return Table(self.name, list(self.paths), peek, read, form, unit, lists=lists)

    def batch(self, part: Rows, wanted: Sequence[str], spread: bool) -> Batch:
        paths = {column: self.paths[column] for column in wanted}
        if spread:
            cells, owners = self._rows(part.values, paths, ())
        else:
            owners = None
            cells = {
                column: [_joined(row, path) for row in part.values]
                for column, path in paths.items()
            }
        frame = pl.DataFrame({column: series_of(values) for column, values in cells.items()})
        return Batch(frame, part.places if owners is None else part.places[owners], part.broken)

    def _rows(
        self, values: list[Any], paths: dict[str, Path], here: Path
    ) -> tuple[dict[str, list[Any]], NDArray[np.int64] | None]:
        """The cells under `values` and, if a list made more rows, the value each came from."""
        owners = None
        if here in self._lists:
            values, owners = _spread(values)
        cells = {column: values for column, path in paths.items() if path == here}
        spread: tuple[dict[str, list[Any]], NDArray[np.int64]] | None = None
        for key in dict.fromkeys(path[len(here)] for path in paths.values() if path != here):
            below = (*here, key)
            inner = [row.get(key) if isinstance(row, _MAPPINGS) else None for row in values]
            wanted = {column: path for column, path in paths.items() if path[: len(below)] == below}
            found, inner_owners = self._rows(inner, wanted, below)
            if inner_owners is None:
                cells |= found
            elif spread is None:
                spread = found, inner_owners
            else:
                raise InputError(
                    f"{self.name}: {next(iter(spread[0]))} and {next(iter(found))} are in "
                    'different lists. Name columns from one list, or set one to "none".'
                )
        if spread is None:
            return cells, owners
        found, rows = spread
        positions = rows.tolist()
        found |= {column: [outer[at] for at in positions] for column, outer in cells.items()}
        return found, rows if owners is None else owners[rows]


def too_deep(name: str) -> InputError:
    return InputError(f"{name} is nested more than {MAX_NESTING} levels deep.")


def _spread(values: list[Any]) -> tuple[list[Any], NDArray[np.int64]]:
    lists = [
        value if isinstance(value, _LISTS) else () if value is None else (value,)
        for value in values
    ]
    owners = np.repeat(np.arange(len(lists)), np.fromiter(map(len, lists), np.int64))
    return list(chain.from_iterable(lists)), owners


def _joined(value: Any, path: Path) -> Any:
    if isinstance(value, _LISTS):
        found = filter(None, map(_text, map(_joined, value, repeat(path))))
        return LIST_MARK.join(found)
    if not path:
        return value
    return _joined(value.get(path[0]), path[1:]) if isinstance(value, Mapping) else None


def _is_wrapped(value: Mapping[Any, Any]) -> bool:
    return len(value) == 1 and str(next(iter(value))).startswith("$")


def _scalar(value: Any) -> Any:
    """A value of Python's own types, from NumPy's or from MongoDB's extended JSON."""
    if isinstance(value, enum.Enum):
        return value.value
    if isinstance(value, np.datetime64):
        return value.astype("datetime64[us]").item()
    if isinstance(value, np.generic):
        return value.item()
    if not (isinstance(value, Mapping) and _is_wrapped(value)):
        return value
    ((kind, inner),) = value.items()
    try:
        if kind in ("$numberLong", "$numberInt"):
            return int(inner)
        if kind in ("$numberDouble", "$numberDecimal"):
            return float(inner)
        if kind == "$date" and not isinstance(inner, str):
            return datetime.datetime(1970, 1, 1) + datetime.timedelta(milliseconds=_scalar(inner))
    except (ValueError, TypeError, OverflowError):
        return str(inner)
    if kind in ("$binary", "$timestamp") and isinstance(inner, Mapping):
        return next(iter(inner.values()), None)
    return inner


def _text(value: Any) -> str | None:
    if value is None or isinstance(value, str):
        return value
    value = _scalar(value)
    if isinstance(value, float) and value.is_integer() and abs(value) < 2**53:
        return str(int(value))
    if isinstance(value, bytes | memoryview):
        return value.hex()
    if isinstance(value, (Mapping, *_LISTS)):
        return LIST_MARK + str(value)[:100]
    # Missing values as NumPy and pandas write them.
    if type(value).__name__ in ("NAType", "NaTType", "NoneType"):
        return None
    return NAN_TEXT if isinstance(value, float) and value != value else str(value)


def series_of(values: Sequence[Any]) -> pl.Series:
    """Integers or floats if all are, else text. Nothing is rounded on the way."""
    kinds = set(map(type, values)) - {_NONE}
    if not kinds <= {str, int, float}:
        values = list(map(_scalar, values))
        kinds = set(map(type, values)) - {_NONE}
    try:
        if kinds <= {str}:
            return pl.Series(values, dtype=pl.String)
        if bool not in kinds and all(issubclass(kind, Integral) for kind in kinds):
            return pl.Series(values, dtype=pl.Int64)
        if kinds <= {int, float}:
            numbers = pl.Series(values, dtype=pl.Float64, strict=False)
            if int not in kinds or not (numbers.drop_nans().abs() >= 2**53).any():
                return numbers
    except (OverflowError, TypeError, UnicodeError):
        pass
    texts = (
        text and text.encode(errors="backslashreplace").decode() for text in map(_text, values)
    )
    return pl.Series(list(texts), dtype=pl.String)
