"""Dicts that may hold further dicts and lists, as a table with a column for each dotted path."""

from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, field
from itertools import chain, repeat
from types import NoneType
from typing import Any

import numpy as np
import polars as pl
from numpy.typing import NDArray

from alsoliked.errors import InputError
from alsoliked.files.formats.cells import LISTS, is_wrapped, series_of, text_of
from alsoliked.files.formats.table import LIST_MARK, SAMPLE_ROWS, Batch, Table
from alsoliked.files.limits import MAX_COLUMNS, MAX_NESTING

Path = tuple[Any, ...]


@dataclass
class Records:
    """Some rows as Python gave them."""

    values: list[Any]
    places: NDArray[np.int64]
    broken: dict[int, str] = field(default_factory=dict)
    frame: pl.DataFrame | None = None
    """Flat documents that are columns already. `values` are then just enough to show each field."""

    def as_python(self) -> "Records":
        return self if self.frame is None else Records(self.frame.to_dicts(), self.places)


class Shape:
    """The dotted paths that documents have been seen to hold."""

    def __init__(self, name: str) -> None:
        self.name = name
        self.paths: dict[str, Path] = {}
        self._lists: set[Path] = set()
        # Fields that a document has both outside and inside one list, each with that list.
        self._apart: set[tuple[Path, Path]] = set()

    def learn(self, values: list[Any], path: Path = (), depth: int = 0) -> None:
        if depth > MAX_NESTING:
            raise too_deep(self.name)
        kinds = set(map(type, values)) - {NoneType}
        if any(issubclass(kind, LISTS) for kind in kinds):
            self._lists.add(path)
            return self.learn(_spread(values)[0], path, depth + 1)
        inner = []
        if not path:
            inner = values
        elif any(issubclass(kind, Mapping) for kind in kinds):
            inner = [value for value in values if isinstance(value, Mapping)]
            inner = [value for value in inner if not is_wrapped(value)]
        keys = dict.fromkeys(chain.from_iterable(inner))
        if len(keys) > MAX_COLUMNS and not path:
            raise InputError(f"{self.name} has more than {MAX_COLUMNS:,} different fields.")
        # An object with this many different keys is a map of values, not a record of fields.
        if path and len(keys) > 200:
            keys = {}
        if path and (not keys or len(inner) + values.count(None) < len(values)):
            self.paths.setdefault(".".join(map(str, path)), path)
        for key in keys:
            self.learn(children := _field(inner, key), below := (*path, key), depth + 1)
            if below in self._lists:
                holders = [value for value, child in zip(inner, children, strict=True) if child]
                filled = {name for value in holders for name in value if value[name] is not None}
                self._apart.update(((*path, name), below) for name in filled)
        return None

    def _aliases(self) -> dict[str, str]:
        """A view has `product_id` where an order has `products.product_id`: they are one column."""
        columns = {path: column for column, path in self.paths.items()}
        return {
            columns[outer]: column
            for path, column in columns.items()
            if path[:-1] in self._lists
            and (outer := (*path[:-2], path[-1])) in columns
            and (outer, path[:-1]) not in self._apart
        }

    def table(self, parts: Iterator[Records], form: dict[str, str], unit: str) -> Table:
        first = next(parts)
        lists = {}
        for column, path in self.paths.items():
            for end in range(1, len(path) + 1):
                if path[:end] in self._lists:
                    lists[column] = ".".join(map(str, path[:end]))

        def peek(column: str) -> pl.Series:
            frame = None if first.frame is None else first.frame.head(SAMPLE_ROWS)
            sample = Records(first.values[:SAMPLE_ROWS], first.places[:SAMPLE_ROWS], frame=frame)
            return self.batch(sample, [column], True).frame[column]

        def read(wanted: Sequence[str], spread: bool) -> Iterator[Batch]:
            return (self.batch(part, wanted, spread) for part in chain([first], parts))

        aliases = self._aliases()
        columns = [column for column in self.paths if column not in aliases]
        return Table(self.name, columns, peek, read, form, unit, lists=lists, aliases=aliases)

    def batch(self, part: Records, wanted: Sequence[str], spread: bool) -> Batch:
        paths = {column: self.paths[column] for column in wanted}
        if part.frame is not None and not any(
            len(path) > 1 or path in self._lists for path in paths.values()
        ):
            columns = {column: _column(part.frame, path[0]) for column, path in paths.items()}
            return Batch(pl.DataFrame(columns), part.places)
        part = part.as_python()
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
            wanted = {column: path for column, path in paths.items() if path[: len(below)] == below}
            children = _field(values, key)
            if below in self._lists and any(len(path) > len(below) for path in wanted.values()):
                # A record with no such list stands as its only entry.
                own = [
                    path[-1] for name in self._aliases() if (path := self.paths[name])[:-1] == here
                ]
                children = [
                    _some(value, own) if child is None and own else child
                    for value, child in zip(values, children, strict=True)
                ]
            found, inner_owners = self._rows(children, wanted, below)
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


def _field(values: list[Any], key: Any) -> list[Any]:
    try:
        return list(map(dict.get, values, repeat(key)))
    except TypeError:
        return [value.get(key) if isinstance(value, Mapping) else None for value in values]


def _some(value: Any, keys: list[Any]) -> dict[Any, Any]:
    return {key: value.get(key) for key in keys} if isinstance(value, Mapping) else {}


def _column(frame: pl.DataFrame, key: str) -> pl.Series:
    """A field of flat documents, as `series_of` would make it."""
    column = frame.get_column(key, default=None)
    if column is None:
        return pl.Series(dtype=pl.String).clear(len(frame))
    return series_of(column.to_list()) if column.dtype == pl.Boolean else column


def _spread(values: list[Any]) -> tuple[list[Any], NDArray[np.int64]]:
    lists = [
        value if isinstance(value, LISTS) else () if value is None else (value,) for value in values
    ]
    owners = np.repeat(np.arange(len(lists)), np.fromiter(map(len, lists), np.int64))
    return list(chain.from_iterable(lists)), owners


def _joined(value: Any, path: Path) -> Any:
    if isinstance(value, LISTS):
        found = filter(None, map(text_of, map(_joined, value, repeat(path))))
        return LIST_MARK.join(found)
    if not path:
        return value
    return _joined(value.get(path[0]), path[1:]) if isinstance(value, Mapping) else None
