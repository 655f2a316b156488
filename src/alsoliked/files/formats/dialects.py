"""How the lines of delimited text split into cells."""

import re
from collections.abc import Callable, Iterator
from dataclasses import dataclass
from functools import cached_property
from typing import NamedTuple

from alsoliked.errors import InputError
from alsoliked.files.limits import MAX_COLUMNS
from alsoliked.files.options import ReadOptions

# Polars and CleverCSV take one-byte separators only, so this stands for a longer one.
STAND_IN = "\x1f"
SEPARATOR_NAMES = {"tab": "\t", "\\t": "\t", "space": " ", "comma": ",", "semicolon": ";"}
_CANDIDATES = (",", ";", "\t", "|", STAND_IN)
_SAMPLE_LINES, _SAMPLE_BYTES = 100, 10_000
_OPEN_TO_THE_END = re.compile(rb'\s*"(?:[^"]++|"")*+\Z')


class Record(NamedTuple):
    cells: list[bytes]
    end: int
    unclosed: bool
    """A cell opens a quote that nothing closes."""
    runs_on: bool
    """Unless something after the end of the block does."""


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
        record = self._split(block, start, len(block))
        line_end = block.index(b"\n", start) + 1
        if record.end > line_end:
            # Two stray quotes would swallow the rows between them. Real text is never so even.
            lines = block[start : record.end - 1].split(b"\n")
            mark = self.byte.encode()
            shapes = {(line.count(mark), line.count(mark + b" ")) for line in lines if line}
            if [marks for marks, _ in shapes] == [len(record.cells) - 1]:
                return self._split(block, start, line_end)._replace(runs_on=False)
        return record

    def _split(self, block: bytes, at: int, stop: int) -> Record:
        cells: list[bytes] = []
        unclosed = runs_on = False
        quote = self.quote.encode()
        while self.byte == " " and block[at] == ord(" "):
            at += 1
        while found := self._cell.match(block, at, stop):
            if found[1] is not None:
                cell = found[1].replace(quote * 2, quote)
            elif (cell := found[2]).lstrip().startswith(b'"'):
                unclosed |= cell.count(b'"') == 1
                runs_on |= _OPEN_TO_THE_END.match(block, at, stop) is not None
            if self.backslashes:
                cell = re.sub(rb"\\([\\\"',;|\t])", rb"\1", cell)
            cells.append(cell)
            at = found.end()
            if block[at - 1] == ord("\n"):
                return Record(cells, at, unclosed, runs_on)
            if len(cells) >= MAX_COLUMNS:
                raise InputError(
                    f"A line has more than {MAX_COLUMNS:,} values, which is the limit."
                )
        return Record(cells, stop, True, True)

    def records(self, block: bytes) -> Iterator[Record]:
        at = 0
        while at < len(block):
            yield (record := self.record(block, at))
            at = record.end

    def texts(self, record: Record) -> list[str]:
        return [cell.decode().replace(self.byte, self.separator).strip() for cell in record.cells]


def find_dialect(
    head: bytes, name: str, options: ReadOptions, is_header: Callable[[list[str]], bool]
) -> Dialect:
    sample = head.lstrip()[:_SAMPLE_BYTES].decode(errors="ignore").replace("::", STAND_IN)
    lines = [line for line in sample.split("\n")[:-1] or [sample] if line.strip()][:_SAMPLE_LINES]
    if (separator := options.separator) is not None:
        separator = SEPARATOR_NAMES.get(separator.lower(), separator)
        if not separator or set(separator) & set('"\r\n'):
            raise InputError(f"The separator cannot be {separator!r}.")
        candidates = [Dialect(separator).byte]
    else:
        candidates = _candidates(lines, options.baskets, is_header)
    sample, found = "\n".join(lines), None
    # Importing it takes as long as reading two million rows, so only where there is a choice.
    if len(candidates) > 1 or "'" in sample or '\\"' in sample:
        import clevercsv

        found = clevercsv.Detector().detect(sample, delimiters=candidates)
    if not (found and found.delimiter) and len(candidates) > 1:
        raise InputError(f"Cannot tell what separates the columns of {name}. Pass --separator.")
    mark = (found and found.delimiter) or candidates[0]
    plain = Dialect(separator or mark.replace(STAND_IN, "::"))
    # An apostrophe or a backslash is far more often part of an id than part of the dialect.
    quoted = found and found.quotechar == "'" and '"' not in sample
    wrapped = f"(?m)(^|{re.escape(mark)})'\\w[^'\\n]*'({re.escape(mark)}|$)"
    escaped = found and found.escapechar == "\\" and '\\"' in sample
    return Dialect(
        plain.separator,
        quote="'" if quoted and re.search(wrapped, sample) else '"',
        backslashes=bool(escaped)
        and not all(re.fullmatch(plain.regular, line) for line in lines if '\\"' in line),
    )


def _candidates(
    lines: list[str], ragged: bool, is_header: Callable[[list[str]], bool]
) -> list[str]:
    """The marks that stand between known column names, or else on many lines."""
    marks = [mark for mark in _CANDIDATES if any(mark in line for line in lines)]
    if ragged:
        return marks or [" "]
    top = lines[:10]
    naming = [mark for mark in marks if any(is_header(line.split(mark)) for line in top)]
    common = [mark for mark in marks if 3 * sum(mark in line for line in lines) >= len(lines)]
    # In "Hello, world" and "1 2 3,5" the comma belongs to a value.
    text = "\n".join(lines)
    prose = [mark for mark in ",;" if text.count(mark) == len(re.findall(rf"\S{mark} ", text))]
    decimal = all(re.fullmatch(r"\d+ +\d+ +\d+(,\d+)?( +\d+)?", line) for line in lines)
    common = [] if decimal else [mark for mark in common if mark not in prose] or common
    return naming or common or [" "]
