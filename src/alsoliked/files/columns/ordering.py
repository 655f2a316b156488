"""Put a column's distinct ids in order, without a Python object for each until the end."""

import os

import numpy as np
import polars as pl
from numpy.typing import NDArray

from alsoliked.data.ids import MAX_ID_LENGTH, Ids, check_length
from alsoliked.kernels.arrays import Array

_KEY_BYTES = 8


def sorted_ids(texts: pl.Series) -> tuple[Ids, NDArray[np.int32]]:
    """As `Ids.intern`, for texts that are clean and never null."""
    for text in texts.filter(texts.str.len_bytes() > MAX_ID_LENGTH):
        check_length(text)
    order, is_new = _order(texts)
    numbers = np.empty(len(texts), np.int32)
    numbers[order] = is_new.cumsum(dtype=np.int32) - 1
    return Ids(texts.gather(order[is_new]).to_list()), numbers


def _order(texts: pl.Series) -> tuple[Array, Array]:
    """Their positions in order, and at each whether the text is neither blank nor a repeat.

    Comparing texts waits on memory. The first bytes in which they differ, as a number, sort ten
    times as fast, and leave few to be compared.
    """
    least, most = str(texts.min() or ""), str(texts.max() or "")
    shared = len(os.path.commonprefix([least, most]))  # noqa: RUF071
    heads = pl.first().str.slice(shared, _KEY_BYTES).str.pad_end(_KEY_BYTES, "\0").cast(pl.Binary)
    as_number = heads.bin.slice(0, _KEY_BYTES).bin.reinterpret(dtype=pl.UInt64, endianness="big")
    keys = texts.to_frame().select(as_number).to_series().to_numpy()
    order = keys.argsort()
    ordered = keys[order]
    is_new = np.append(True, ordered[1:] != ordered[:-1])[: len(order)]
    if len(tied := np.flatnonzero(~is_new | np.roll(~is_new, -1))):
        order[tied] = order[tied][texts.gather(order[tied]).arg_sort().to_numpy()]
        some = texts.gather(order[tied])
        is_new[tied] = some.ne_missing(some.shift()).to_numpy()
    is_new[:1] &= bool(least)
    return order, is_new
