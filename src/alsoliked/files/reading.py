"""The one way in: events from any source. Polars is imported only for sources that need it."""

from typing import Any

from alsoliked.data.events import Events
from alsoliked.errors import InputError
from alsoliked.files.columns.matrices import matrix_events
from alsoliked.files.options import DEFAULTS, ReadOptions
from alsoliked.files.report import Reading

__all__ = ["Reading", "read_events", "read_pairs"]


def read_events(
    source: Any, options: ReadOptions = DEFAULTS, to_store: bool = False, revenue: bool = False
) -> Reading:
    """Read a path, glob, "-", database URL, frame, SciPy matrix, iterable, or a list of sources.

    With `to_store`, the events will meet those of other readings, and there may be none but
    void ones. Revenue is read for a store, with `revenue`, or where an option names its column.
    """
    if isinstance(source, Events):
        if not len(source):
            raise InputError("There are no rows in the data.")
        return Reading.of(source, "the events", "events")
    if hasattr(source, "tocsr"):
        return Reading.of(matrix_events(source, options), "the matrix", "sparse matrix")
    from alsoliked.files.columns.reading import collect

    return collect(source, options, to_store=to_store, revenue=revenue or to_store)


def read_pairs(source: Any, options: ReadOptions = DEFAULTS) -> tuple[list[str], list[str]]:
    """The user and item of each row, in order. Other columns are not read."""
    from alsoliked.files.columns.reading import collect, pairs_of

    return pairs_of(collect(source, options, ids_only=True))
