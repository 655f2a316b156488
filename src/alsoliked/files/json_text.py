"""JSON and JSON Lines, as Python rows."""

import re
from collections.abc import Iterable, Iterator, Mapping
from itertools import chain, islice
from typing import Any

import msgspec
import numpy as np

from alsoliked.errors import InputError
from alsoliked.files.documents import ROWS_AT_ONCE, Rows, numbered, too_deep
from alsoliked.files.limits import MAX_JSON_BYTES
from alsoliked.files.names import Vocabulary, roles_of
from alsoliked.files.tables import in_lists
from alsoliked.files.text import whole_lines

_STARTS_AS_JSON = re.compile(rb'\s*(\[\s*[{\["\d\]-]|\{\s*["}])')
# The first line is a whole value, and another follows it.
_STARTS_AS_LINES = re.compile(rb"\s*(\{[^\n]*\}|\[[^\n]*\])[ \t]*\n\s*[^\s,\]]")
_WRAPPERS = ("data", "rows", "records", "results", "events", "interactions", "value")
_decode = msgspec.json.Decoder().decode


def is_json(head: bytes, suffix: str) -> bool:
    if suffix in (".json", ".jsonl", ".ndjson"):
        return bool(head) and not head.isspace()
    # In a file that says it is delimited, `[1] Doom` is a title.
    return bool(
        re.match(rb'\s*\[?\s*\{\s*"', head)
        if suffix in (".csv", ".tsv")
        else _STARTS_AS_JSON.match(head)
    )


def is_json_lines(head: bytes, suffix: str) -> bool:
    if suffix in (".jsonl", ".ndjson"):
        return not re.match(rb"\s*([{\[]\s*\n|\[\s*\{)", head)
    return _STARTS_AS_LINES.match(head) is not None


def line_rows(chunks: Iterable[bytes], name: str) -> Iterator[Rows]:
    first = 1
    for block in whole_lines(chunks, name):
        for lines in in_lists(block.split(b"\n")[:-1], ROWS_AT_ONCE):
            part = Rows([], np.arange(len(lines)) + first)
            for number, line in enumerate(lines, first):
                try:
                    part.values.append(_decode(line))
                except RecursionError:
                    raise too_deep(name) from None
                except msgspec.DecodeError as error:
                    part.values.append(None)
                    if line.strip():
                        part.broken[number] = _reason(error)
            first += len(lines)
            yield part


def whole_rows(chunks: Iterable[bytes], name: str, vocabulary: Vocabulary) -> Iterator[Rows]:
    text = bytearray()
    for chunk in chunks:
        text += chunk
        if len(text) > MAX_JSON_BYTES:
            raise InputError(f"{name} is over {MAX_JSON_BYTES >> 30} GiB. Save it as JSON Lines.")
    if re.match(rb"\s*\{", text) and re.search(rb"\n\}\s*\{", text):
        # One indented document after another, as `mongoexport --pretty` writes them.
        text = bytearray(b"[" + re.sub(rb"\n\}(?=\s*\{)", b"\n},", text) + b"]")
    try:
        if re.match(rb"\s*\[", text):
            # Left as bytes until needed, the rows take a fraction of the memory.
            rows: Iterable[Any] = map(_decode, msgspec.json.decode(text, type=list[msgspec.Raw]))
        else:
            whole = _decode(text)
            rows = mapping_rows(whole, name, vocabulary) if isinstance(whole, dict) else [whole]
        yield from numbered(rows)
    except RecursionError:
        raise too_deep(name) from None
    except msgspec.DecodeError as error:
        at = re.search(r"\(byte (\d+)\)", str(error))
        line = 1 + text.count(b"\n", 0, int(at[1]) if at else len(text.rstrip()))
        raise InputError(f"{name}, line {line}: {_reason(error)}.") from None


def _reason(error: msgspec.DecodeError) -> str:
    detail = re.sub(r"^JSON is malformed: | \(byte \d+\)", "", str(error))
    return f"this is not valid JSON ({detail[:1].lower()}{detail[1:]})"


def mapping_rows(whole: Mapping[Any, Any], name: str, vocabulary: Vocabulary) -> Iterable[Any]:
    """One object may wrap the rows, hold a column a key, or hold each user's items."""
    values = list(whole.values())
    lists = [key for key, value in whole.items() if isinstance(value, list)]
    if isinstance(whole.get("columns"), list) and isinstance(whole.get("data"), list):
        return chain([whole["columns"]], whole["data"])
    if len(lists) == 1 and (len(whole) == 1 or lists[0] in _WRAPPERS):
        rows: list[Any] = whole[lists[0]]
        if all(isinstance(row, dict | list) for row in rows[:1]):
            return rows
    # One user may be called "player"; two such keys are columns.
    keyed_by_column = sum(bool(roles_of(key, vocabulary)) for key in islice(whole, 100)) > 1
    if all(isinstance(value, Mapping) for value in values):
        if keyed_by_column:
            return ({key: whole[key].get(row) for key in whole} for row in next(iter(values)))
        if "user" not in vocabulary:
            return ({"id": item, **entry} for item, entry in whole.items())
        first = islice(next(iter(values), ()), 100)
        if {"user", "item"} <= {role for key in first for role in roles_of(key, vocabulary)}:
            return values
        if not any(isinstance(inner, Mapping) for rated in values for inner in rated.values()):
            return ((user, *entry) for user, rated in whole.items() for entry in rated.items())
    if "user" not in vocabulary and not keyed_by_column and not lists:
        return whole.items()
    if all(hasattr(value, "__len__") and not isinstance(value, str | Mapping) for value in values):
        # Lists of one length under a name such as user_id are columns, whatever the others' names.
        named = any("user" in roles_of(key, vocabulary) for key in islice(whole, 100))
        if not keyed_by_column and not (named and len(set(map(len, values))) == 1 < len(whole)):
            return ((user, item) for user, items in whole.items() for item in items)
        if len(set(map(len, values))) > 1:
            raise InputError(f"The columns of {name} differ in length.")
        return (dict(zip(whole, row, strict=True)) for row in zip(*values, strict=True))
    return [whole]
