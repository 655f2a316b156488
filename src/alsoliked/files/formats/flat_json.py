"""JSON Lines of flat, regular records, which Polars reads without making Python objects.

Polars would take 7 for "7", drop a key it was not told of, and keep the first of two equal keys.
So it gets a block only if a pattern shows every line to be laid out and typed as the first are.

The manual's ratios for JSON depend on this. Without it, JSON Lines take three times as long.
"""

import io
from itertools import islice
from types import NoneType
from typing import Any

import msgspec
import numpy as np
import polars as pl

from alsoliked.files.escapes import JSON_STRING
from alsoliked.files.formats.documents import Records
from alsoliked.files.formats.table import SAMPLE_ROWS

# By the Python types of a field: its column's type, and the values which that holds exactly.
_TEXT = pl.String, JSON_STRING
_DECIMAL = pl.Float64, r"-?(?:0|[1-9][0-9]{0,14})(?:\.[0-9]{1,20})?(?:[eE]-[0-9]{1,2})?"
_KINDS: dict[frozenset[type], tuple[Any, str]] = {
    frozenset(): _TEXT,
    frozenset({str}): _TEXT,
    frozenset({bool}): (pl.Boolean, "true|false"),
    frozenset({int}): (pl.Int64, "-?(?:0|[1-9][0-9]{0,17}|[1-8][0-9]{18})"),
    frozenset({float}): _DECIMAL,
    frozenset({int, float}): _DECIMAL,
}
# Over all layouts. A longer pattern takes more time to compile than it saves.
_MOST_FIELDS = 200
_GAP = r"[ \t]*"
_decode_lines = msgspec.json.Decoder(dict[str, Any]).decode_lines


def flat_rows(block: bytes) -> Records | None:
    """The block's records with places from 0, or None if any line needs a closer look."""
    try:
        sample = _decode_lines(b"".join(islice(io.BytesIO(block), SAMPLE_ROWS)))
    except (msgspec.DecodeError, RecursionError):
        return None
    examples = dict(zip(map(tuple, sample), sample, strict=True))
    if not 0 < sum(map(len, examples)) <= _MOST_FIELDS:
        return None
    schema, fields = {}, {}
    for key in dict.fromkeys(key for layout in examples for key in layout):
        types = frozenset({type(record.get(key)) for record in sample} - {NoneType})
        if types not in _KINDS:
            return None
        schema[key], value = _KINDS[types]
        name = pl.escape_regex(msgspec.json.encode(key).decode())
        fields[key] = f"{_GAP}{name}{_GAP}:{_GAP}(?:{value}|null){_GAP}"
    layouts = "|".join(",".join(fields[key] for key in layout) for layout in examples)
    pattern = rf"\A(?:{_GAP}\{{(?:{layouts})\}}{_GAP}\n)+\n*\z"
    if not pl.Series([block]).cast(pl.String).str.contains(pattern).item():
        return None
    frame = pl.read_ndjson(block, schema=schema)
    return Records(list(examples.values()), np.arange(len(frame)), frame=frame)
