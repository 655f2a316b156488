"""The ids of users and baskets, cleaned but not yet numbered.

A chunk may hold nearly as many people as events, so numbering them there would cost more than all
the rest of a fit. They are numbered once, in the block that has all of a person's events.
"""

import numpy as np
import polars as pl

from alsoliked.data.ids import MAX_ID_LENGTH, WHOLE_FLOAT, clean_id
from alsoliked.files.columns.interning import Interner
from alsoliked.files.columns.labels import as_text
from alsoliked.kernels.arrays import Array
from alsoliked.spark.statistics import IdFormat

ROLES = ("user", "basket")


def cleaned(given: pl.Series) -> tuple[pl.Series, pl.Series]:
    """Each row's id or null, and a column of few values with the same blanks and faults."""
    if given.dtype.is_integer():
        return given, given * 0
    if given.dtype.is_float():
        distinct = given.unique()
        texts = given.replace_strict(distinct, as_text(distinct, False), return_dtype=pl.String)
    else:
        texts = as_text(given, False)
    suspect = texts.str.contains(r"^[\x00-\x1f]") | (texts.str.len_bytes() > MAX_ID_LENGTH)
    stand_in = texts.zip_with(suspect, texts.str.head(1))
    if len(odd := texts.filter(texts.str.contains("[^ -~]")).unique()):
        texts = texts.replace(odd, pl.Series(list(map(clean_id, odd))))
    return texts.replace("", None), stand_in


def format_of(ids: pl.Series, given: pl.DataType) -> IdFormat:
    """Of some clean ids, from a column of this type."""

    def all_like(pattern: str) -> bool:
        texts = (some.cast(pl.String) for some in (ids[:100], ids))
        return all(some.str.contains(f"^(?:{pattern})$").all() for some in texts)

    if given.is_integer():
        return IdFormat(integer=True, whole_floats=False)
    # A longer number may not fit the 64 bits of the results' column.
    integer = given.is_numeric() and all_like("-?[0-9]{1,18}")
    return IdFormat(integer, all_like(WHOLE_FLOAT.pattern))


def numbered(ids: pl.Series) -> tuple[pl.Series, Array]:
    """The distinct ids in order as text, and each row's place among them."""
    codes, distinct = Interner().add(ids)
    texts = distinct.cast(pl.String)
    order = texts.arg_sort().to_numpy()
    places = np.empty(len(order), np.int32)
    places[order] = np.arange(len(order))
    return texts.gather(order), places[codes]
