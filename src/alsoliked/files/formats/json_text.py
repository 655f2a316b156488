"""JSON and JSON Lines, as Python rows."""

import re
from collections.abc import Iterable, Iterator

import msgspec
import numpy as np

from alsoliked.errors import InputError
from alsoliked.files.formats.documents import Records, too_deep
from alsoliked.files.formats.flat_json import flat_rows
from alsoliked.files.formats.mappings import mapping_rows
from alsoliked.files.formats.records import ROWS_AT_ONCE, numbered
from alsoliked.files.formats.table import ahead, in_lists
from alsoliked.files.formats.text import whole_lines
from alsoliked.files.limits import MAX_JSON_BYTES
from alsoliked.files.vocabulary import Vocabulary

_STARTS_AS_JSON = re.compile(rb'\s*(\[\s*[{\["\d\]-]|\{\s*["}])')
# The first line is a whole value, and another follows it.
_STARTS_AS_LINES = re.compile(rb"\s*(\{[^\n]*\}|\[[^\n]*\])[ \t]*\n\s*[^\s,\]]")
_ONE_A_LINE = bytes.maketrans(b"\n\0", b" \n")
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


def line_rows(chunks: Iterable[bytes], name: str) -> Iterator[Records]:
    return _block_rows(whole_lines(chunks, name), name)


def _block_rows(blocks: Iterable[bytes], name: str) -> Iterator[Records]:
    first = 1
    for block, flat in ahead(lambda block: (block, flat_rows(block)), blocks):
        if flat is not None:
            flat.places += first
            first += len(flat.places) + block.count(b"\n", block.rindex(b"}")) - 1
            yield flat
            continue
        for lines in in_lists(block.split(b"\n")[:-1], ROWS_AT_ONCE):
            yield _decoded(lines, first, name)
            first += len(lines)


def _decoded(lines: list[bytes], first: int, name: str) -> Records:
    part = Records([], np.arange(len(lines)) + first)
    for number, line in enumerate(lines, first):
        try:
            part.values.append(_decode(line))
        except RecursionError:
            raise too_deep(name) from None
        except msgspec.DecodeError as error:
            part.values.append(None)
            if line.strip():
                part.broken[number] = _reason(error)
    return part


def _as_lines(records: list[msgspec.Raw]) -> bytes:
    # Valid JSON holds no NUL, and line ends only where a space would do.
    return b"\0".join([*records, b""]).translate(_ONE_A_LINE)


def whole_rows(chunks: Iterable[bytes], name: str, vocabulary: Vocabulary) -> Iterator[Records]:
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
            records = msgspec.json.decode(text, type=list[msgspec.Raw])
            yield from _block_rows(map(_as_lines, in_lists(records, ROWS_AT_ONCE)), name)
        else:
            whole = _decode(text)
            rows = mapping_rows(whole, name, vocabulary) if isinstance(whole, dict) else [whole]
            yield from numbered(rows)
    except RecursionError:
        raise too_deep(name) from None
    except msgspec.DecodeError as error:
        # msgspec gives the place in its message alone. Failing that, the last line is named.
        at = re.search(r"\(byte (\d+)\)", str(error))
        line = 1 + text.count(b"\n", 0, int(at[1]) if at else len(text.rstrip()))
        raise InputError(f"{name}, line {line}: {_reason(error)}.") from None


def _reason(error: msgspec.DecodeError) -> str:
    detail = re.sub(r"^JSON is malformed: | \(byte \d+\)", "", str(error))
    return f"this is not valid JSON ({detail[:1].lower()}{detail[1:]})"
