"""How the lines of delimited text split into cells."""

import re
from collections.abc import Iterator
from dataclasses import dataclass
from functools import cached_property
from typing import NamedTuple

from alsoliked.errors import InputError

# Polars and CleverCSV take one-byte separators only, so this stands for a longer one.
STAND_IN = "\x1f"
SEPARATOR_NAMES = {"tab": "\t", "\\t": "\t", "space": " ", "comma": ",", "semicolon": ";"}
_CANDIDATES = (",", ";", "\t", "|", STAND_IN)
_SAMPLE_LINES, _SAMPLE_BYTES = 100, 10_000


class Record(NamedTuple):
    cells: list[bytes]
    start: int
    end: int
    unclosed: bool
    """A cell opens a quote that nothing on its line closes."""


@dataclass(frozen=True)
class Dialect:
    separator: str
    quote: str = '"'
    backslashes: bool = False

    @property
    def byte(self) -> str:
        return self.separator if len(self.separator.encode()) == 1 else STAND_IN

    @cached_property
    def regular(self) -> str:
        """A pattern for one line that Polars reads rightly: quotes only round whole cells."""
        mark = f"\\x{ord(self.byte):02x}"
        banned = r'"\n' + ("\\\\" if self.backslashes else "")
        quoted = f'"(?:[^{banned}]|"")*"|' if self.quote == '"' else ""
        bare = f"[^{banned}{self.quote}{mark}]{'+' if self.byte == ' ' else '*'}"
        return f"(?:(?:{quoted}{bare})(?:{mark}(?:{quoted}{bare}))*)?"

    @cached_property
    def _cell(self) -> re.Pattern[bytes]:
        mark, quote = re.escape(self.byte), self.quote
        pad = "[ ]*+" if self.byte == "\t" else "" if self.byte == " " else "[ \t]*+"
        end = r"(?: *\n| +)" if self.byte == " " else rf"[{mark}\n]"
        inside = rf"[^{quote}\\]++|\\." if self.backslashes else f"[^{quote}]++"
        quoted = f"{pad}{quote}((?:{inside}|{quote}{quote})*+){quote}{pad}"
        bare = rf"(?:\\.|[^{mark}\n])*+" if self.backslashes else rf"[^{mark}\n]*+"
        return re.compile(f"{quoted}{end}|({bare}){end}".encode(), re.DOTALL)

    def record(self, block: bytes, start: int) -> Record:
        """Split the record at `start`. A quote that does not enclose a whole cell is just text."""
        cells, at, unclosed = [], start, False
        quote = self.quote.encode()
        while self.byte == " " and block[at] == ord(" "):
            at += 1
        while found := self._cell.match(block, at):
            if found[1] is not None:
                cell = found[1].replace(quote * 2, quote)
            else:
                cell = found[2]
                unclosed |= cell.lstrip().startswith(b'"') and cell.count(b'"') == 1
            if self.backslashes:
                cell = re.sub(rb"\\([\\\"',;|\t])", rb"\1", cell)
            cells.append(cell)
            at = found.end()
            if block[at - 1] == ord("\n"):
                return Record(cells, start, at, unclosed)
        return Record(cells, start, len(block), True)

    def records(self, block: bytes) -> Iterator[Record]:
        at = 0
        while at < len(block):
            yield (record := self.record(block, at))
            at = record.end

    def texts(self, record: Record) -> list[str]:
        return [cell.decode().replace(self.byte, self.separator).strip() for cell in record.cells]


def find_dialect(head: bytes, separator: str | None, name: str, ragged: bool) -> Dialect:
    import clevercsv

    sample = head[:_SAMPLE_BYTES].decode(errors="ignore").replace("::", STAND_IN)
    lines = [line for line in sample.split("\n")[:-1] or [sample] if line.strip()][:_SAMPLE_LINES]
    if separator is not None:
        separator = SEPARATOR_NAMES.get(separator.lower(), separator)
        if not separator or set(separator) & set('"\r\n'):
            raise InputError(f"The separator cannot be {separator!r}.")
        candidates = [Dialect(separator).byte]
    else:
        # A separator is on most lines, though baskets of one item have none.
        least = 1 if ragged else len(lines) / 3
        candidates = [mark for mark in _CANDIDATES if sum(mark in line for line in lines) >= least]
    sample = "\n".join(lines)
    found = clevercsv.Detector().detect(sample, delimiters=candidates or [" "])
    if separator is None and not (found and found.delimiter) and len(candidates) > 1:
        raise InputError(f"Cannot tell what separates the columns of {name}. Pass --separator.")
    mark = (found and found.delimiter) or (candidates or [" "])[0]
    return Dialect(
        separator or mark.replace(STAND_IN, "::"),
        quote="'" if found and found.quotechar == "'" and '"' not in sample else '"',
        backslashes=bool(found and found.escapechar == "\\"),
    )
