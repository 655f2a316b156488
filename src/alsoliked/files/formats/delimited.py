"""Delimited text as a table. Polars parses it in blocks, after any odd lines are rewritten."""

import re
from collections.abc import Callable, Iterable, Iterator, Sequence
from dataclasses import dataclass
from itertools import chain, islice

import numpy as np
import polars as pl

from alsoliked.data.options import changed
from alsoliked.errors import InputError
from alsoliked.files.formats.dialects import SEPARATOR_NAMES, STAND_IN, Dialect, find_dialect
from alsoliked.files.formats.headers import filled_width, find_layout, is_basket_header, known_names
from alsoliked.files.formats.table import (
    SAMPLE_ROWS,
    Batch,
    Table,
    ahead,
    basket_table,
    column_names,
)
from alsoliked.files.limits import MAX_LINE_BYTES
from alsoliked.files.options import ReadOptions
from alsoliked.files.vocabulary import Vocabulary
from alsoliked.notices import notice

_DECLARED = re.compile(rb'\s*"?sep=([ -~\t])"?[,;\t ]*(?=\n)', re.IGNORECASE)
# Stands for a line end inside a cell. Text with a NUL has been refused by now.
_NEWLINE = b"\0"


@dataclass
class _Block:
    """Lines that Polars reads rightly, one record each."""

    data: bytes
    broken: dict[int, str]
    """By line, from 0."""


def delimited_table(
    blocks: Iterator[bytes],
    name: str,
    form: dict[str, str],
    vocabulary: Vocabulary,
    options: ReadOptions,
) -> Table:
    head = next(blocks, b"")
    if declared := _DECLARED.match(head):
        options = changed(options, separator=options.separator or declared[1].decode())
        head = b"\n" * declared[0].count(b"\n") + head[declared.end() :]
    dialect = find_dialect(
        head, name, options, lambda cells: known_names(cells, vocabulary, options) >= 2
    )
    spelt = {mark: word for word, mark in SEPARATOR_NAMES.items() if word.isalpha()}
    form["separator"] = spelt.get(dialect.separator, dialect.separator)
    head = _one_byte_separators(head, dialect)
    rest = (_one_byte_separators(block, dialect) for block in blocks)
    # A basket may be wider than any table, and a header is all there is to find among them.
    top = head[:10_000] + b"\n" if options.baskets else head
    records = list(islice(dialect.records(top), SAMPLE_ROWS))
    rows = [dialect.texts(record) for record in records]

    def batches(start: int, parse: Callable[[_Block], Batch]) -> Iterator[Batch]:
        offset = records[start - 1].end if start else 0
        line = 1 + head.count(b"\n", 0, offset)
        for batch in ahead(parse, _regular_blocks(chain([head[offset:]], rest), dialect)):
            yield Batch(batch.frame, line, {line + at: why for at, why in batch.broken.items()})
            line += len(batch.frame)

    if options.baskets:
        first = next((at for at, row in enumerate(rows) if any(row)), 0)
        start = first + 1 if rows and is_basket_header(rows[first], options) else 0
        baskets = batches(start, lambda block: _baskets(block, dialect))
        table = basket_table(name, baskets, form, "line")
        table.sheet_like = True
        return table

    layout = find_layout(rows, vocabulary, options)
    columns = column_names(layout.header or [], layout.width, name)
    sample = rows[layout.start :]
    longer = [row for row in sample if filled_width(row) > layout.width]
    if layout.header is None and len(set(map(len, longer))) > 1 and 5 * len(longer) > len(sample):
        raise InputError(
            f"The lines of {name} have different numbers of values. "
            "If each line is a basket, pass --baskets; if not, pass --separator or add a header."
        )
    # Where every line ends in spare separators, they make columns that must stay empty.
    spare = [len(row) - layout.width for row in sample if filled_width(row) <= layout.width]
    width = layout.width + min(max([0, *spare]), 100)
    if layout.titles:
        notice(f"Left out {layout.titles} title line(s) at the top of {name}.")

    def peek(column: str) -> pl.Series:
        at = columns.index(column)
        cells = [row[at] if at < len(row) else None for row in sample if any(row)]
        return pl.Series(cells, dtype=pl.String)

    def read(wanted: Sequence[str], spread: bool) -> Iterator[Batch]:
        return batches(layout.start, lambda block: _parse(block, dialect, columns, width))

    named = layout.header is not None
    return Table(name, columns, peek, read, form, "line", named, sheet_like=True)


def _one_byte_separators(block: bytes, dialect: Dialect) -> bytes:
    if dialect.byte == dialect.separator:
        return block
    return block.replace(dialect.separator.encode(), STAND_IN.encode())


def _regular_blocks(blocks: Iterable[bytes], dialect: Dialect) -> Iterator[_Block]:
    """Each record stays on the line where it starts, so that a row's position gives its line."""
    rest = b""
    for block in blocks:
        regular, rest = _regularise(rest + block, dialect, final=False)
        if regular.data:
            yield regular
    if rest:
        yield _regularise(rest, dialect, final=True)[0]


def _regularise(block: bytes, dialect: Dialect, final: bool) -> tuple[_Block, bytes]:
    """Also returns the end of the block, if a quoted cell there runs on into the next."""
    quoted = b'"' in block or dialect.quote.encode() in block
    special = quoted or (dialect.backslashes and b"\\" in block)
    if not special and dialect.byte != " ":
        return _Block(block, {}), b""
    if (
        dialect == Dialect(dialect.separator)
        and dialect.byte != " "
        and _quotes_enclose_cells(block, dialect)
    ):
        return _Block(block, {}), b""
    text = pl.Series([block.decode()])
    if not special:
        text = text.str.replace_all("  +", " ").str.replace_all("(?m)^ | $", "")
        return _Block(text.item().encode(), {}), b""
    odd = ~text.str.split("\n").explode().str.contains(f"^{dialect.regular}$")
    return _rewrite(_Block(block, {}), odd.arg_true().to_list(), dialect, final)


def _quotes_enclose_cells(block: bytes, dialect: Dialect) -> bool:
    """Whether every line matches `dialect.regular`, found several times faster than by matching."""
    codes = np.frombuffer(block, np.uint8)
    places = np.flatnonzero((codes == ord('"')) | (codes == ord("\n")))
    quotes = np.flatnonzero(codes[places] == ord('"'))
    opening, closing = quotes[0::2], quotes[1::2]
    if not np.array_equal(opening + 1, closing):
        return False
    # A doubled quote closes and opens again. Before the first byte comes the last, a line end.
    beside = np.concatenate([codes[places[opening] - 1], codes[places[closing] + 1]])
    return not beside.tobytes().translate(None, f'"\n{dialect.byte}'.encode())


def _rewrite(
    block: _Block, odd: list[int], dialect: Dialect, final: bool, width: int | None = None
) -> tuple[_Block, bytes]:
    data, broken = block.data, dict(block.broken)
    starts = np.append(0, np.flatnonzero(np.frombuffer(data, np.uint8) == ord("\n")) + 1)
    pieces, done = [], 0
    for number, start in zip(odd, starts[odd].tolist(), strict=True):
        if start < done:
            continue
        record = dialect.record(data, start)
        pieces.append(data[done:start])
        cells = record.cells
        if record.runs_on and not final and len(data) - start < MAX_LINE_BYTES:
            return _Block(b"".join(pieces), broken), data[start:]
        if record.unclosed and dialect.byte in ",; ":
            broken[number], cells = "a quote is opened and never closed", []
        elif width is not None and any(cell.strip() for cell in cells[width:]):
            broken[number] = (
                f"{len(cells)} values where {width} are expected "
                "(a value that holds the separator needs quotes)"
            )
            cells = []
        quoted = (b'"' + cell.replace(b'"', b'""') + b'"' for cell in cells[:width])
        pieces.append(dialect.byte.encode().join(quoted).replace(b"\n", _NEWLINE))
        pieces.append(b"\n" * data.count(b"\n", start, record.end))
        done = record.end
    return _Block(b"".join([*pieces, data[done:]]), broken), b""


def _parse(block: _Block, dialect: Dialect, columns: list[str], width: int) -> Batch:
    try:
        frame = _read_csv(block.data, dialect, width)
    except pl.exceptions.ComputeError:
        marks = _lines(block).str.count_matches(dialect.byte, literal=True)
        long = (marks >= len(columns)).arg_true().to_list()
        block = _rewrite(block, long, Dialect(dialect.separator), True, len(columns))[0]
        frame = _read_csv(block.data, dialect, width)
    if width > len(columns):
        spare = pl.nth(range(len(columns), width)).str.strip_chars() != ""
        if frame.select(pl.any_horizontal(spare).any()).item():
            return _parse(block, dialect, columns, len(columns))
        frame = frame[:, : len(columns)]
    frame.columns = columns
    return Batch(frame.select(_restored(pl.all(), block, dialect)), 0, block.broken)


def _read_csv(data: bytes, dialect: Dialect, width: int) -> pl.DataFrame:
    # Polars takes the width from the first line, which must not be a short or blank one.
    names = [str(position) for position in range(width)]
    return pl.read_csv(
        dialect.byte.join(names).encode() + b"\n" + data,
        separator=dialect.byte,
        quote_char='"' if b'"' in data else None,
        schema=dict.fromkeys(names, pl.String),
    )


def _restored(cells: pl.Expr, block: _Block, dialect: Dialect) -> pl.Expr:
    if _NEWLINE in block.data:
        cells = cells.str.replace_all("\0", "\n", literal=True)
    if dialect.byte != dialect.separator and b'"' in block.data:
        cells = cells.str.replace_all(STAND_IN, dialect.separator, literal=True)
    return cells


def _lines(block: _Block) -> pl.Series:
    return pl.Series([block.data[:-1].decode()]).str.split("\n").explode()


def _baskets(block: _Block, dialect: Dialect) -> Batch:
    lines, cell = _lines(block), pl.element()
    if b'"' in block.data:
        items = lines.str.extract_all(f'"(?:[^"]|"")*"|[^\\x{ord(dialect.byte):02x}]+')
        cell = cell.str.strip_prefix('"').str.strip_suffix('"')
        items = items.list.eval(_restored(cell.str.replace_all('""', '"'), block, dialect))
    else:
        items = lines.str.split(dialect.byte)
    return Batch(items.to_frame(), 0, block.broken)
