"""A sheet of a workbook as a table."""

import io
import re
import zipfile
import zlib
from collections.abc import Iterable, Iterator, Sequence

import fastexcel
import polars as pl

from alsoliked.errors import InputError, suggestion
from alsoliked.files.formats.headers import Layout, find_layout, is_basket_header
from alsoliked.files.formats.table import SAMPLE_ROWS, Batch, Table, basket_table, column_names
from alsoliked.files.limits import MAX_WORKBOOK_BYTES, MAX_WORKBOOK_CELLS
from alsoliked.files.options import ReadOptions
from alsoliked.files.vocabulary import Vocabulary, roles_of
from alsoliked.notices import notice

# A sheet's rectangle may have this many cells, and so many more for each that is filled.
_SPARE_CELLS, _SPARSEST = 5_000_000, 30


def workbook_table(data: bytes, name: str, vocabulary: Vocabulary, options: ReadOptions) -> Table:
    try:
        if data.startswith(b"PK"):
            data = _checked(data, name)
        sheet, grid = _choose_sheet(fastexcel.read_excel(data), name, vocabulary, options)
    except (fastexcel.FastExcelError, zipfile.BadZipFile, zlib.error, RuntimeError) as error:
        reason = str(error).splitlines()[0]
        raise InputError(f"{name} is not a workbook that can be read ({reason}).") from None
    form = {"format": "workbook", "sheet": sheet}
    if options.baskets:
        start = int(len(grid) > 0 and is_basket_header(_top(grid)[0], options))
        lists = grid[start:].select(pl.concat_list(pl.all()))
        return basket_table(name, [Batch(lists, start + 1)] if len(grid) else [], form, "row")
    layout = find_layout(_top(grid), vocabulary, options)
    if layout.titles:
        notice(f"Left out {layout.titles} title row(s) at the top of {name}.")
    # Cells cannot slip into the next column here, so a table may start in any of them.
    used = [column.name for column in grid if column.null_count() < len(grid)]
    header = [
        cell for cell, column in zip(layout.header or [], grid, strict=False) if column.name in used
    ]
    body = grid[layout.start :].select(used)
    body.columns = column_names(header, len(used), name)

    def read(wanted: Sequence[str], spread: bool) -> Iterator[Batch]:
        yield Batch(body, layout.start + 1)

    peek, named = body.head(SAMPLE_ROWS).get_column, layout.header is not None
    return Table(name, body.columns, peek, read, form, named=named, sheet_like=True)


def _checked(data: bytes, name: str) -> bytes:
    """The workbook, if it is within the limits, with any error cells turned into text."""
    with zipfile.ZipFile(io.BytesIO(data)) as archive:
        parts = archive.infolist()
        if not any(part.filename.startswith(("xl/", "content.xml")) for part in parts):
            raise InputError(f"{name} is a zip archive, not a workbook. Unpack it first.")
        if sum(part.file_size for part in parts) > MAX_WORKBOOK_BYTES:
            raise InputError(
                f"{name} unpacks to more than {MAX_WORKBOOK_BYTES >> 30} GiB. Save it as CSV."
            )
        mended = {}
        for part in parts:
            if part.filename.startswith("xl/worksheets/") and part.filename.endswith(".xml"):
                _check_extent(sheet := archive.read(part), name)
                # fastexcel would hand over #DIV/0! as a blank, and so as an amount of 1.
                if b' t="e"' in sheet:
                    mended[part] = re.sub(rb'(<c [^>]*\bt=)"e"', rb'\1"str"', sheet)
        if not mended:
            return data
        with zipfile.ZipFile(copy := io.BytesIO(), "w") as new:
            for part in parts:
                new.writestr(part.filename, mended.get(part) or archive.read(part))
        return copy.getvalue()


def _check_extent(sheet: bytes, name: str) -> None:
    """A sheet is loaded as a full rectangle, so one stray far cell can ask for all memory."""
    allowed = min(_SPARE_CELLS + _SPARSEST * sheet.count(b"</c>"), MAX_WORKBOOK_CELLS)
    rows = re.findall(rb' r="[A-Z]+(\d+)"', sheet[-100_000:])
    wide = re.findall(rb' r="([A-Z]{2,3})\d', sheet)
    if _extent([b"Z", *wide], rows) <= allowed:
        return
    # Formatting alone, however far it goes, takes no room.
    filled = re.findall(rb'[<:]c (?:[^>]* )?r="([A-Z]+)(\d+)"[^>]*(?<!/)>', sheet)
    if filled and _extent(*zip(*filled, strict=True)) > allowed:
        far = max(filled, key=lambda cell: _extent(cell[:1], cell[1:]))
        raise InputError(
            f"A sheet of {name} spans more than {allowed:,} cells, out to "
            f"{b''.join(far).decode()}. Delete any such stray cell, or save it as CSV."
        )


def _extent(columns: Iterable[bytes], rows: Iterable[bytes]) -> int:
    letters = max(set(columns), key=lambda column: (len(column), column))
    width = sum((letter - 64) * 26**place for place, letter in enumerate(reversed(letters)))
    return int(width) * max(map(int, rows), default=0)


def _top(grid: pl.DataFrame) -> list[list[str]]:
    return [[(cell or "").strip() for cell in row] for row in grid.head(SAMPLE_ROWS).rows()]


def _choose_sheet(
    book: fastexcel.ExcelReader, name: str, vocabulary: Vocabulary, options: ReadOptions
) -> tuple[str, pl.DataFrame]:
    """The sheet named, else the only one with the columns needed, or with anything in it."""
    names = book.sheet_names
    if options.sheet is not None:
        matching = [sheet for sheet in names if sheet.casefold() == options.sheet.casefold()]
        if not (names := matching):
            hint = suggestion(options.sheet, book.sheet_names)
            raise InputError(f'{name} has no sheet "{options.sheet}". {hint}')
    grids = {}
    for title in names:
        sheet = book.load_sheet(title, header_row=None, skip_rows=0, dtypes="string")
        if sheet.height and (sheet.visible == "visible" or options.sheet is not None):
            grids[title] = pl.DataFrame(sheet)
    layouts = {title: find_layout(_top(grid), vocabulary, options) for title, grid in grids.items()}
    choices = (
        [title for title, layout in layouts.items() if _has_ids(layout, vocabulary)]
        or [title for title, layout in layouts.items() if layout.width > 1]
        or list(grids)
    )
    if len(choices) > 1:
        raise InputError(
            f"{name} has several sheets that could serve: {', '.join(choices)}. "
            "Choose one with --sheet."
        )
    return (choices[0], grids[choices[0]]) if choices else ("", pl.DataFrame())


def _has_ids(layout: Layout, vocabulary: Vocabulary) -> bool:
    roles = set().union(*(roles_of(cell, vocabulary) for cell in layout.header or []))
    if "user" in vocabulary:
        return "item" in roles and bool(roles & {"user", "basket"})
    return "catalog_item" in roles and len(roles) > 1
