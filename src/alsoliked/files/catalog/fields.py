"""The other columns of a catalogue or of a file of people, each with the type that it holds."""

import re
from itertools import repeat

import polars as pl

from alsoliked.data.fields import Fields
from alsoliked.files.columns.item_lists import bracketed_names
from alsoliked.files.columns.numbers import BLANK_WORDS, Numbers, readings
from alsoliked.files.columns.samples import list_separator
from alsoliked.files.columns.times import Times, is_date
from alsoliked.files.escapes import FORMULA, JSON_STRING, printable, quoted
from alsoliked.files.formats.table import LIST_MARK, MARKS, Table
from alsoliked.files.options import ReadOptions
from alsoliked.files.vocabulary import CODE, PRICE, plain_name
from alsoliked.notices import notice

_FLAGS = {"true": True, "yes": True, "y": True, "false": False, "no": False, "n": False}
_JSON_NAMES = rf"^\[ *(?:{JSON_STRING}(?: *, *{JSON_STRING})*)? *\]$"
_BRACKETED = r"^(\[.*\]|\{[^:]*\})$"
# A leading zero or plus, or more digits than a number keeps.
_DIGITS_OF_AN_ID = r"^(0[0-9]+|\+[0-9 ]{8,}|[0-9]{16,})$"
_SAMPLE = 200


def names_in(cells: pl.Series, table: Table, marks: str) -> pl.Series:
    """Each cell as a list: `['a', 'b']`, or split at the first of `marks` that the column has."""
    filled = cells.drop_nulls()
    if cells.name in table.lists:
        lists = cells.str.split(LIST_MARK)
    elif filled.str.contains(_JSON_NAMES).all():
        lists = cells.str.json_decode(pl.List(pl.String))
    elif filled.str.contains(_BRACKETED).all():
        lists = bracketed_names(cells)
    else:
        marks = LIST_MARK + marks + " " * cells.name.endswith("_seq")
        present = (mark for mark in marks if cells.str.contains(mark, literal=True).any())
        lists = cells.str.split(next(present, LIST_MARK))
    name = pl.element().str.strip_chars()
    return lists.list.eval(name.filter(~name.is_in(["", "(no genres listed)"])))


def typed(cells: pl.Series, table: Table, options: ReadOptions) -> pl.Series:
    """A column as flags, numbers, dates, lists or text, whichever all its values are."""
    if cells.dtype.is_float() or cells.dtype.is_decimal():
        # By way of text, 4.1 in 32 bits stays 4.1.
        numbers = (cells.cast(pl.String) if cells.dtype == pl.Float32 else cells).cast(pl.Float64)
        return numbers.set(~numbers.is_finite().fill_null(False), None)
    if cells.dtype == pl.Datetime:
        return cells.dt.epoch("us").cast(pl.Datetime("us", "UTC"))
    if cells.dtype != pl.String or cells.null_count() == len(cells):
        return cells
    sample = cells.drop_nulls().head(_SAMPLE)
    bracketed = all(texts.str.contains(_BRACKETED).all() for texts in (sample, cells))
    if cells.name in table.lists or cells.name.endswith("_seq") or bracketed:
        return names_in(cells, table, "")
    texts = [text for text in sample if text.lower() not in BLANK_WORDS]
    if texts and all(text.lower() in _FLAGS for text in texts):
        words = cells.str.to_lowercase()
        if words.is_in([*_FLAGS, *BLANK_WORDS]).all():
            return words.replace_strict(_FLAGS, default=None, return_dtype=pl.Boolean)
    found = None
    if 2 * sum(bool(readings(text)) for text in texts) > len(texts):
        found = _numbers(cells, table, options)
    elif texts and is_date(texts[0]):
        found = _dates(cells, table, options)
    elif plain_name(cells.name).endswith("s") and (mark := list_separator(texts, "|;,")):
        found = names_in(cells, table, mark)
    return cells.str.strip_chars(MARKS) if found is None else found


def _numbers(cells: pl.Series, table: Table, options: ReadOptions) -> pl.Series | None:
    name = plain_name(cells.name)
    if CODE.search(name) or cells.str.contains(_DIGITS_OF_AN_ID).any():
        return None
    is_price = PRICE.search(name) or cells.head(_SAMPLE).str.contains("[$€£¥]").any()
    if not is_price and (whole := cells.cast(pl.Int64, strict=False)).count() == cells.count():
        return whole
    numbers = Numbers("price" if is_price else "field", options.decimal_mark, table, precise=True)
    numbers.add(cells)
    for fault in numbers.finish(nan_is_blank=True):
        what = f"{table.name}: {printable(cells.name)} {quoted(fault.values[0])} {fault.complaint}"
        if not is_price:
            if fault.fix:
                notice(f"{what}, so the column is kept as text. {fault.fix}")
            return None
        notice(f"{what}, so {len(fault.rows):,} row(s) have none.")
    return pl.Series(numbers.values, nan_to_null=True)


def _dates(cells: pl.Series, table: Table, options: ReadOptions) -> pl.Series | None:
    times = Times(options, [options.date_order] if options.date_order else [])
    times.add(cells)
    for fault in times.finish(None):
        notice(
            f"{table.name}: {printable(cells.name)} {quoted(fault.values[0])} {fault.complaint}, "
            f"so the column is kept as text. {fault.fix or ''}".strip()
        )
        return None
    ticks = (pl.Series(times.values, nan_to_null=True) * 1e6).round().cast(pl.Int64)
    moments = ticks.cast(pl.Datetime("us", "UTC"))
    # A workbook gives every date a time of day.
    timed = (times.values % 86_400 > 0).any() or cells.str.contains(r":00(Z|[+-].*)$").any()
    return moments if timed else moments.dt.date()


def as_dicts(frame: pl.DataFrame) -> list[Fields]:
    """The fields of each row, without its blanks; or no rows, if there are no fields."""
    frame = pl.DataFrame([column for column in frame if column.null_count() < len(column)])
    frame = frame.rename(lambda name: name[1:] if re.match(f"'{FORMULA[1:]}", name) else name)
    values = zip(*(column.to_list() for column in frame), strict=True)
    dicts = list(map(dict, map(zip, repeat(frame.columns), values)))
    for column in frame:
        blank = column.list.len().fill_null(0) == 0 if column.dtype == pl.List else column.is_null()
        name = column.name
        for row in blank.arg_true().to_list():
            del dicts[row][name]
    return dicts
